"""Timing rivals in turns, so that a machine's drift falls on all of them alike."""

import ctypes
import platform
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from llard.benchmarks.measurement import Measurement
from llard_kernels import tuned_for

Call = Callable[[], Any]
_CPU = torch.device("cpu")
_TURNS = 3


def race(
    case: str, size: str, calls: Mapping[str, Call], device: torch.device = _CPU, seconds: float = 0.6
) -> list[Measurement]:
    """Time calls that are already warm, each for about `seconds`. One that outlasts that runs just once.

    The allocator settings of training apply to all of them: without those, page faults would slow the rivals most.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    with tuned_for(device):
        for turn in range(1, _TURNS + 1):
            for name, call in calls.items():
                while sum(times[name]) < seconds * turn / _TURNS:
                    times[name].append(_time(call, device))
    return [
        Measurement(case, size, name, *np.percentile(found, [50, 20, 80]).tolist(), repeats=len(found))  # type: ignore[misc]
        for name, found in times.items()
    ]


def _time(call: Call, device: torch.device) -> float:
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda _: None
    wait(device)
    started = time.perf_counter()
    call()
    wait(device)
    return time.perf_counter() - started


def peak_megabytes(call: Call, device: torch.device = _CPU) -> float | None:
    """From torch's allocator on a GPU, and from the resident size on Linux, which sees every library's memory."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        call()
        return (torch.cuda.max_memory_allocated(device) - before) / 1e6
    if platform.libc_ver()[0] != "glibc" or not Path("/proc/self/clear_refs").exists():
        return None
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _high_water_bytes()
    call()
    return (_high_water_bytes() - before) / 1e6


def _high_water_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
