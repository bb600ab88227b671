"""The hardware and library versions behind a figure."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = {"llard", "numba", "numpy", "pandas", "scipy", "sentence-transformers", "torch", "triton"}


def environment() -> dict[str, Any]:
    import torch

    installed = {package.name: package.version for package in metadata.distributions()}
    versions = {name: installed[name] for name in installed if name in _PACKAGES or str(name).startswith("cupy")}
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": _cpu_name(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_initialized() else None,  # Only if it was used.
        "versions": {"python": platform.python_version(), **dict(sorted(versions.items()))},
    }


def _cpu_name() -> str:
    facts = Path("/proc/cpuinfo")
    found = facts.exists() and re.search(r"^model name\s*: (.+)", facts.read_text(), re.MULTILINE)
    return found[1] if found else platform.processor()
