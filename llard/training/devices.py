"""Where to train."""

from importlib.util import find_spec

import torch

from llard.errors import LlardError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto`: the GPU if there is one and its kernels' libraries are installed."""
    has_libraries = torch.cuda.is_available() and all(find_spec(library) for library in ("cupy", "triton"))
    kind, _, index = str(name).partition(":")
    if name == "auto":
        kind = "cuda" if has_libraries else "cpu"
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise LlardError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= torch.cuda.device_count():
        raise LlardError(f"There is no device {name!r}: torch sees {torch.cuda.device_count()} GPUs.")
    if not has_libraries:
        raise LlardError("Training on a GPU needs Triton and CuPy. Install llard's cuda12 or cuda13 extra.")
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())
