"""How jobs share the machine's cores and GPU. `workflow` is Snakemake's object of that name."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

import torch

from llard.settings import SettingError
from llard.workflow import FILES

# Snakemake limits OpenMP and BLAS to a job's threads. Left alone, numba and the tokenizer would take every core.
_THREADS = "NUMBA_NUM_THREADS=$OMP_NUM_THREADS RAYON_NUM_THREADS=$OMP_NUM_THREADS"
# Jobs import as Snakemake does, from beside the Snakefile and not from the current folder, so that they run the
# source that was hashed.
_PATH = f"PYTHONPATH={shlex.quote(str(FILES))}${{PYTHONPATH:+:$PYTHONPATH}}"
PYTHON = f"{_THREADS} {_PATH} {shlex.quote(sys.executable)} -P"


def all_cores(workflow: Any) -> int:
    return workflow.resource_settings.cores or 1


def share_of_cores(workflow: Any) -> Callable[..., int]:
    """A rule's threads function: the cores, divided among the rule's jobs that this command has to run.

    Jobs side by side get more done than threads within a job. Finished jobs still count, so that the threads, and
    with them the results, do not depend on timing.
    """

    def threads(wildcards: Any, rulename: str) -> int:
        jobs = sum(job.rule.name == rulename for job in workflow.dag.needrun_jobs(exclude_finished=False))
        return max(all_cores(workflow) // max(jobs, 1), 1)

    return threads


def gpus_per_job(workflow: Any, device: str) -> int:
    """Also lets just one local job use the GPU at a time, unless `--resources gpu=N` says otherwise."""
    is_local = workflow.nodes is None
    if is_local and device == "cuda" and not torch.cuda.is_available():
        raise SettingError("is cuda, but torch finds no GPU", "device")
    if is_local and workflow.global_resources.get("gpu").value is None:
        workflow.register_resource("gpu", 1)
    return int(device == "cuda" or (device == "auto" and torch.cuda.is_available()))
