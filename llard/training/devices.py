"""Where to train, and in which of torch's modes."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch

from llard.errors import LlardError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto`: the GPU if there is one that the kernels can run on."""
    kind, _, index = str(name).partition(":")
    if name == "auto":
        kind = "cuda" if torch.cuda.is_available() and not _obstacle(None) else "cpu"
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise LlardError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= torch.cuda.device_count():
        raise LlardError(f"There is no device {name!r}: torch sees {torch.cuda.device_count()} GPUs.")
    device = torch.device("cuda", int(index) if index else torch.cuda.current_device())
    if obstacle := _obstacle(device):
        raise LlardError(obstacle)
    return device


@contextmanager
def torch_defaults() -> Iterator[None]:
    """The caller's program may have set another default type, or be in inference mode."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False):
            yield
    finally:
        torch.set_default_dtype(before)


def _obstacle(gpu: torch.device | None) -> str | None:
    if not all(find_spec(library) for library in ("cupy", "triton")):
        return "Training on a GPU needs Triton and CuPy. Install llard's cuda12 or cuda13 extra."
    if torch.cuda.get_device_capability(gpu) < (8, 0):
        return "The GPU kernels need an Ampere GPU or later (compute capability 8.0). Use the device cpu."
    return None
