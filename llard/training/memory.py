"""Refusing, before any work, a run that cannot fit in memory."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from llard.data.dataset import Dataset
from llard.errors import LlardError
from llard.models import Run

_PROGRAM_BYTES = 5e8  # Python, torch and the kernels.


def require_memory(run: Run, dataset: Dataset, device: torch.device) -> float:
    """Returns the share of memory that it needs. That errs low, so that a run which would just fit is not refused."""
    (users, items), pairs = dataset.shape, len(dataset.train)
    needed = _PROGRAM_BYTES + run.kind.bytes_needed(run.settings, users, items, pairs)
    is_gpu = device.type == "cuda"
    limit = torch.cuda.get_device_properties(device).total_memory if is_gpu else host_memory()
    if needed > limit:
        advice = [f"lower `dim` from {run.settings.dim}"] if hasattr(run.settings, "dim") else ["choose another method"]
        advice += ["drop the users and items that have the fewest interactions"]
        raise LlardError(
            f"Training {run.method} on {pairs:,} interactions of {users:,} users with {items:,} items needs about "
            f"{needed / 1e9:,.1f} GB, but {'the GPU has' if is_gpu else 'this process may use'} {limit / 1e9:,.1f} GB. "
            f"To fit, {', '.join(advice)}, or {'use the device cpu' if is_gpu else 'give it more memory'}."
        )
    return needed / limit


@contextmanager
def explaining_no_memory() -> Iterator[None]:
    """For a run that the estimate let through. torch has no type of its own for this error on a CPU."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise LlardError("Training ran out of memory. Lower `dim`, or give it more.") from error
        raise


def host_memory() -> float:
    """The least of the machine's memory and of the limits that a container, a scheduler or `ulimit -v` has set."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    return min(limit for limit in [*limits, *cgroup_limits()] if limit > 0)


def cgroup_limits(root: Path = Path("/")) -> list[int]:
    """Of this process's control groups and of those above them, in either version of the interface."""
    limits, groups = [], root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            name, own = "memory.limit_in_bytes" if controllers else "memory.max", Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # No limit is a missing file, or the word "max".
                    limits.append(int((root / "sys/fs/cgroup" / controllers / group / name).read_text()))
    return limits
