"""Argument checks. Compiled kernels trust shapes and types, so every public function checks them first."""

import torch
from torch import Tensor


def require(
    name: str,
    tensor: Tensor | None,
    shape: tuple[int | None, ...],
    like: Tensor,
    dtype: torch.dtype | None = None,
) -> None:
    """`tensor` must have `shape` (None is any size), `like`'s device, and `dtype` or else `like`'s."""
    if tensor is None:
        return
    if tensor.dim() != len(shape) or any(n not in (None, m) for n, m in zip(shape, tensor.shape, strict=True)):
        wanted = ", ".join("any" if n is None else str(n) for n in shape)
        raise ValueError(f"{name} must have shape ({wanted}), not {tuple(tensor.shape)}")
    if tensor.dtype != (dtype or like.dtype):
        raise TypeError(f"{name} must be {dtype or like.dtype}, not {tensor.dtype}")
    if tensor.device != like.device:
        raise ValueError(f"{name} must be on {like.device}, not {tensor.device}")


def require_vectors(name: str, tensor: Tensor, rows: int | None = None) -> None:
    require(name, tensor, (rows, None), tensor)
    if not tensor.is_floating_point() or tensor.shape[1] == 0:
        raise TypeError(f"{name} must be floating point, with at least one column")


def require_positive(name: str, value: float) -> None:
    if not value > 0:
        raise ValueError(f"{name} must be above 0, not {value}")
