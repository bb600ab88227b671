"""Adam in Triton. torch's fused kernel gives a block 65,536 values, so one table leaves most of a GPU idle."""

# Triton reads a kernel's annotations as part of its signature, so only the constants have them.
# ruff: noqa: ANN001, ANN202
# mypy: allow-untyped-defs

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from llard_kernels.gpu._tiles import OPTIONS

_VALUES = 1024


def update(
    grad: Tensor,
    parameter: Tensor,
    mean: Tensor,
    square: Tensor,
    steps: Tensor,
    rate: float,
    betas: tuple[float, float],
    epsilon: float,
) -> None:
    size, decays = parameter.numel(), [1 - beta for beta in betas]
    with torch.cuda.device_of(parameter):
        _update[(triton.cdiv(size, _VALUES),)](
            grad.contiguous(), parameter, mean, square, steps.add_(1), size, float(rate), *decays,
            *map(math.log, betas), float(epsilon), _VALUES, **OPTIONS,
        )  # fmt: skip


@triton.jit
def _unbiased(steps, log_beta):
    """1 − β^steps. It nearly cancels in the first steps, hence float64."""
    return (1 - tl.exp(steps.to(tl.float64) * log_beta)).to(tl.float32)


@triton.jit
def _update(
    grads, parameters, means, squares, steps, size, rate, decay1, decay2, log_beta1, log_beta2, epsilon,
    VALUES: tl.constexpr,
):  # fmt: skip
    places = tl.program_id(0).to(tl.int64) * VALUES + tl.arange(0, VALUES)
    inside, taken = places < size, tl.load(steps)
    grad, parameter = tl.load(grads + places, mask=inside), tl.load(parameters + places, mask=inside)
    mean, square = tl.load(means + places, mask=inside), tl.load(squares + places, mask=inside)
    mean += decay1 * (grad - mean)
    square += decay2 * (grad * grad - square)
    spread = tl.sqrt_rn(square) / tl.sqrt_rn(_unbiased(taken, log_beta2)) + epsilon
    tl.store(parameters + places, parameter - rate / _unbiased(taken, log_beta1) * mean / spread, mask=inside)
    tl.store(means + places, mean, mask=inside)
    tl.store(squares + places, square, mask=inside)
