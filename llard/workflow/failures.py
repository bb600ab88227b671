"""Snakemake names a failed job's log. What the user has to do is at the end of it."""

from pathlib import Path
from typing import Any

from llard.progress import say

_LINES_SHOWN = 15


def show_failures(workflow: Any) -> None:
    for log in sorted(Path(log) for job in workflow.scheduler.failed for log in job.log):
        if log.exists():
            say("\n".join([f"\nThe end of {log}:", *log.read_text(errors="replace").splitlines()[-_LINES_SHOWN:]]))
