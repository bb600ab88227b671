"""What each kind of job asks for, on this host or on a cluster. `workflow` is Snakemake's object of that name."""

import math
import os
import shlex
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from llard.settings import SettingError
from llard.workflow import FILES
from llard.workflow.gpus import visible_gpus

# Snakemake limits OpenMP and BLAS to a job's threads. Left alone, numba and the tokenizer would take every core.
_THREADS = "NUMBA_NUM_THREADS=$OMP_NUM_THREADS RAYON_NUM_THREADS=$OMP_NUM_THREADS"
# Jobs import as Snakemake does, from beside the Snakefile and not from the current folder, so that they run the
# source that was hashed.
_PATH = f"PYTHONPATH={shlex.quote(str(FILES))}${{PYTHONPATH:+:$PYTHONPATH}}"
PYTHON = f"{_THREADS} {_PATH} {shlex.quote(sys.executable)} -P"
# Few partitions allow more. Whatever runs this long goes on from its checkpoint or cache at the next attempt.
_MOST_MINUTES = 24 * 60


class JobKind(NamedTuple):
    """These are generous guesses, since a scheduler kills the job that takes more.

    Attributes:
        megabytes, minutes: A base, and the rise for each GB of input and each million rows in Parquet.
        threads: On a cluster. On one host, jobs of more than one thread divide its cores instead.
        gpu: `training` follows the config's `device`. `any` takes a GPU wherever there is one.
    """

    megabytes: tuple[int, int, int]
    minutes: tuple[int, int, int]
    threads: int = 1
    gpu: Literal["none", "training", "any"] = "none"


LIGHT = JobKind((2000, 4000, 200), (15, 10, 1))
READING = JobKind((2500, 12_000, 300), (15, 20, 1))
ENCODING = JobKind((3000, 8000, 1000), (30, 3000, 30), 4, "any")
ASKING = JobKind((2000, 20_000, 2000), (120, 0, 3000))
TRAINING = JobKind((3500, 4000, 1000), (30, 0, 600), 4, "training")
SEARCHING = TRAINING._replace(minutes=(120, 0, 2400))
RANKING = JobKind(TRAINING.megabytes, (15, 10, 10), 2)
BENCHMARKS = JobKind((10_000, 0, 0), (60, 0, 0), 8, "any")


class Machine:
    """
    Attributes:
        seats: The GPU of each job that may run at once. None gets a second job until all have one.
        may_train_on_gpu: This is the same however Snakemake was started, since it shapes the hash of a job's code.
    """

    def __init__(self, workflow: Any, device: str) -> None:
        self._workflow = workflow
        # A job on a cluster reads the Snakefile again, and must come to the threads that it was submitted with.
        self.is_cluster = workflow.nodes is not None or workflow.remote_exec
        here = visible_gpus()
        gpus = [] if self.is_cluster else here  # A cluster hands out its own.
        if not self.is_cluster:
            if device == "cuda" and not gpus:
                raise SettingError("is cuda, but torch finds no GPU", "device")
            if workflow.global_resources.get("gpu").value is None:
                workflow.register_resource("gpu", 1)
        self.seats = (
            [gpus[seat % len(gpus)] for seat in range(workflow.global_resources.get("gpu").value)] if gpus else []
        )
        has_gpu = device == "cuda" or bool(gpus)
        self._gpus = {"none": 0, "any": int(has_gpu), "training": int(has_gpu and device != "cpu")}
        self.may_train_on_gpu = device != "cpu" and (device == "cuda" or bool(here))

    def resources(self, kind: JobKind) -> dict[str, Any]:
        return {
            "mem_mb": lambda wildcards, input, attempt: amount(kind.megabytes, input, attempt),
            "runtime": lambda wildcards, input, attempt: min(amount(kind.minutes, input, attempt), _MOST_MINUTES),
            "gpu": self._gpus[kind.gpu],
        }

    def threads(self, kind: JobKind) -> int | Callable[..., int]:
        return kind.threads if self.is_cluster or kind.threads == 1 else self._share_of_cores

    def _share_of_cores(self, wildcards: Any, rulename: str) -> int:
        """The cores, divided among the rule's jobs that this command has to run.

        Jobs side by side get more done than threads within a job. Finished jobs still count, so that the threads, and
        with them the results, do not depend on timing.
        """
        jobs = sum(job.rule.name == rulename for job in self._workflow.dag.needrun_jobs(exclude_finished=False))
        return max((self._workflow.resource_settings.cores or 1) // max(jobs, 1), 1)


def amount(rates: tuple[int, int, int], inputs: Iterable[str], attempt: int) -> int:
    """Each attempt gets twice as much as the last. A missing file raises, which Snakemake shows as TBD."""
    total, per_gb, per_million_rows = map(float, rates)
    for file in (file for path in map(Path, inputs) for file in (path.iterdir() if path.is_dir() else [path])):
        total += per_gb * file.stat().st_size / 1e9
        with suppress(pa.ArrowException, OSError):  # The job says what is wrong with a file.
            total += (
                per_million_rows * pq.read_metadata(file.absolute()).num_rows / 1e6 if file.suffix == ".parquet" else 0
            )
    return math.ceil(total * 2 ** (attempt - 1))


def host_megabytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 10**6
