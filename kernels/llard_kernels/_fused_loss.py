"""Autograd for losses whose kernels find the gradients together with the value.

A loss is one number, so its backward pass only scales gradients that are cheapest to compute while each
tile is still in cache.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

# Takes the tensors and `with_grads`. Returns the loss and, if asked, a gradient for each tensor that is not None.
LossKernel = Callable[..., tuple[Tensor, Sequence[Tensor | None]]]


def fused_loss(kernel: LossKernel, *tensors: Tensor | None) -> Tensor:
    if torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors):
        return _FusedLoss.apply(kernel, *tensors)
    return kernel(*tensors, with_grads=False)[0]


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: LossKernel, *tensors: Tensor | None) -> Tensor:
        loss, grads = kernel(*tensors, with_grads=True)
        ctx.save_for_backward(*grads)
        return loss

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        wanted = zip(ctx.saved_tensors, ctx.needs_input_grad[1:], strict=True)
        return None, *(grad * upstream if needed else None for grad, needed in wanted)
