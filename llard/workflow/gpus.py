"""Gives each job on a host its own GPU. Snakemake only counts them, and does not say which one is free."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from llard.progress import say

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_LOCKS = Path(".snakemake/llard-gpus")


def visible_gpus() -> list[str]:
    """By the names that CUDA_VISIBLE_DEVICES takes."""
    import torch

    count = torch.cuda.device_count()
    names = os.environ[_VISIBLE].split(",") if _VISIBLE in os.environ else map(str, range(count))
    return [name.strip() for name in names][:count]


@contextmanager
def on_free_gpu(seats: Sequence[str]) -> Iterator[None]:
    """Hide all GPUs from this process but that of a free seat. A killed job's seat is free at once."""
    _LOCKS.mkdir(parents=True, exist_ok=True)
    # Only a second workflow in this folder, run with --nolock, can have taken them all.
    for seat in itertools.cycle(range(len(seats))):
        with suppress(Timeout):
            lock = FileLock(_LOCKS / str(seat)).acquire(timeout=0.1)
            break
    os.environ[_VISIBLE] = seats[seat]
    say(f"This job has GPU {seats[seat]}.")
    with lock:
        yield
