"""A linear layer on chosen rows of a tall matrix, such as a table of text vectors."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from llard_kernels._backends import cpu_kernels_for
from llard_kernels._checks import require, require_vectors


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, rows: Tensor | None = None) -> Tensor:
    """x[rows] · weightᵀ + bias. On a CPU the rows are gathered a tile at a time, and never stored.

    Args:
        x: (n, d).
        weight: (outputs, d).
        bias: (outputs,).
        rows: int64, repeats allowed. By default, all.
    """
    require_vectors("x", x)
    require("weight", weight, (None, x.shape[1]), x)
    require("bias", bias, (len(weight),), x)
    require("rows", rows, (None,), x, torch.int64)
    kernels = cpu_kernels_for("linear", x)
    if rows is not None and (kernels is None or x.requires_grad):
        x, rows = x.index_select(0, rows), None
    if kernels is None:
        return functional.linear(x, weight, bias)
    product = _Product.apply(kernels, x, weight, rows)
    return product if bias is None else product + bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: ModuleType, x: Tensor, weight: Tensor, rows: Tensor | None) -> Tensor:
        ctx.kernels = kernels
        ctx.save_for_backward(x, weight, rows)
        return kernels.product(x, rows, weight.T)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None, None]:
        x, weight, rows = ctx.saved_tensors
        grad_x = ctx.kernels.product(grad, None, weight) if ctx.needs_input_grad[1] else None
        grad_weight = ctx.kernels.transposed_product(x, rows, grad).T if ctx.needs_input_grad[2] else None
        return None, grad_x, grad_weight, None
