"""A weighted sum of a table's rows, with a learned filter for each place."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from llard_kernels import reference
from llard_kernels._backends import cpu_kernels_for
from llard_kernels._checks import require, require_vectors


def pool(table: Tensor, rows: Tensor, weights: Tensor, filters: Tensor) -> Tensor:
    """Σ_p weights[a, p] · filters[p] ⊙ table[rows[a, p]] for each a. On a CPU the gathered rows are never stored.

    Args:
        table: (m, d).
        rows: (n, places) int64.
        weights: (n, places). They get no gradient. A place of weight 0 costs nothing on a CPU.
        filters: (places, d).
    """
    require_vectors("table", table)
    require("rows", rows, (None, None), table, torch.int64)
    require("weights", weights, tuple(rows.shape), table)
    require("filters", filters, (rows.shape[1], table.shape[1]), table)
    kernels = cpu_kernels_for("pool", table)
    if kernels is None:
        return reference.pool(table, rows, weights.detach(), filters)
    return _Pool.apply(kernels, table, rows, weights.detach(), filters)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: ModuleType, *tensors: Tensor) -> Tensor:
        ctx.kernels = kernels
        ctx.save_for_backward(*tensors)
        return kernels.forward(*tensors)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None, None, Tensor | None]:
        grad_table, grad_filters = ctx.kernels.backward(*ctx.saved_tensors, grad, ctx.needs_input_grad[4])
        return None, grad_table, None, None, grad_filters
