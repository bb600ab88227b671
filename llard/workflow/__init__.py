"""For the Snakemake rules: `config` checks what is asked for, `experiments` lists the runs, and `stages` does them."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_PACKAGED = Path(__file__).with_name("files")
# Holds the Snakefile, workflow/ and config/: inside the package in a wheel, and beside it in a checkout.
FILES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]

# With any of these, `--cores all` would hold a whole cluster to the login node's cores, or overrule the user.
_CHOOSING_CORES = ("--profile", "--workflow-profile", "--executor", "-e", "--jobs", "-j")


def run(args: Sequence[str]) -> int:
    """Run the workflow in the current folder with Snakemake's arguments, and return its exit status.

    It takes all cores unless `args` say otherwise. `config/NAME.yaml` and `workflow/profiles/NAME` mean the packaged
    ones if there are none here.
    """
    snakemake = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(FILES / "Snakefile")]
    is_chosen = "SNAKEMAKE_PROFILE" in os.environ or any(argument.startswith(_CHOOSING_CORES) for argument in args)
    cores = [] if is_chosen else ["--cores", "all"]
    return subprocess.run([*snakemake, *cores, *map(_packaged, args)], check=False).returncode


def show_failures(workflow: Any) -> None:
    """Snakemake names a failed job's log. What the user has to do is at the end of it."""
    for log in filter(Path.exists, sorted(Path(log) for job in workflow.scheduler.failed for log in job.log)):
        print(f"\nThe end of {log}:", *log.read_text(errors="replace").splitlines()[-15:], sep="\n", file=sys.stderr)


def _packaged(argument: str) -> str:
    option, path = re.split(r"(?<==)", argument, maxsplit=1) if re.match(r"--[\w-]+=", argument) else ("", argument)
    is_missing = path.startswith(("config/", "workflow/profiles/")) and not Path(path).exists()
    return f"{option}{FILES / path}" if is_missing and (FILES / path).exists() else argument
