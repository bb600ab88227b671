"""Launching CUDA source through CuPy, on torch's stream and on torch's memory."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import torch
from torch import Tensor

THREADS = 256

Argument = Tensor | int | float | None


@cache
def source(*names: str, **constants: int) -> str:
    """These files of the package, joined, after the constants that they are compiled for."""
    head = [f"constexpr int {name} = {value};" for name, value in {"THREADS": THREADS, **constants}.items()]
    return "\n".join([*head, *(files(__package__).joinpath(name).read_text("utf-8") for name in names)])


def dense(tensor: Tensor) -> Tensor:
    """The tensor itself if it is contiguous and aligned for 16-byte loads, as torch allocates them, or else a copy."""
    if tensor.is_contiguous() and tensor.data_ptr() % 16 == 0:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def launch(code: str, name: str, grid: tuple[int, ...], *arguments: Argument) -> None:
    """Tensors are passed as pointers, None as a null pointer, and numbers as `int` and `float`."""
    device = next(argument.device for argument in arguments if isinstance(argument, Tensor))
    _enqueue(code, name, grid, tuple(map(_by_value, arguments)), device)


def _by_value(argument: Argument) -> np.generic:
    if argument is None:
        return np.uint64(0)
    if isinstance(argument, Tensor):
        return np.uint64(argument.data_ptr())
    return np.float32(argument) if isinstance(argument, float) else np.int32(argument)


def _enqueue(code: str, name: str, grid: tuple[int, ...], values: Sequence[np.generic], device: torch.device) -> None:
    import cupy

    # CuPy has a current stream of its own. torch's changes while it captures a graph, so it is looked up each time.
    with cupy.cuda.Device(device.index), _in_cupy(torch.cuda.current_stream(device)):
        _kernel(code, name)(grid, (THREADS,), values)


@cache
def _in_cupy(stream: torch.cuda.Stream) -> Any:
    import cupy

    return cupy.cuda.Stream.from_external(stream)


@cache
def _kernel(code: str, name: str) -> Any:
    import cupy

    return cupy.RawKernel(code, name)
