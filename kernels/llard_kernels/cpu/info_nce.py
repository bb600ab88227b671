"""InfoNCE and its gradients in one pass.

A thread takes BLOCK rows of x at a time, one per lane, and fills a strip with their logits against all of y.
The strip gives the true maximum and the softmax, and is then multiplied out into both gradients, so that
no logit is computed twice.
"""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from llard_kernels.cpu.compiling import BLOCK, NARROW, array, empty, parallel, require_indices, routine, threads
from llard_kernels.cpu.simd import at, exp, load, maximum, store, total, zeros
from llard_kernels.cpu.tiles import UnitRows, add_product, set_product, set_transposed


def info_nce(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None,
    *,
    temperature: float,
    targets: Tensor,
    mask: Tensor | None,
    with_grads: bool,
) -> tuple[Tensor, tuple[Tensor | None, ...]]:
    rows, candidates = UnitRows.of(x, mask), UnitRows.of(y)
    (n, width), m = rows.unit.shape, len(y)
    positives = array(targets)[rows.rows]
    require_indices("targets", positives, m)
    tasks = min(threads(), max(-(-n // BLOCK), 1))
    losses, grad_x = np.empty(n), empty(1, n, width)
    grad_y, grad_bias = empty(tasks, m * with_grads, width), np.zeros((tasks, m * with_grads), np.float32)
    shifts = np.zeros(m, np.float32) if bias is None else array(bias)
    scratch = empty(tasks, m, BLOCK), empty(tasks, width, BLOCK), empty(tasks, BLOCK, width), empty(tasks, 2, BLOCK)
    _info_nce(
        rows.unit, candidates.unit, shifts, positives, 1 / temperature, losses, grad_x[0], grad_y, grad_bias, *scratch
    )
    mean = 1 / max(n, 1)
    loss = torch.scalar_tensor(losses.sum() * mean, dtype=torch.float32)
    if not with_grads:
        return loss, ()
    return loss, (
        rows.backward(grad_x, mean / temperature),
        candidates.backward(grad_y, mean / temperature),
        None if bias is None else torch.from_numpy(grad_bias.sum(0) * np.float32(mean)),
    )


@parallel
def _info_nce(
    x: np.ndarray,
    y: np.ndarray,
    bias: np.ndarray,
    targets: np.ndarray,
    sharpness: float,
    losses: np.ndarray,
    grad_x: np.ndarray,
    grad_y: np.ndarray,
    grad_bias: np.ndarray,
    strips: np.ndarray,
    x_lanes: np.ndarray,
    x_weighted: np.ndarray,
    row_facts: np.ndarray,
) -> None:
    for task in prange(len(strips)):
        strip, facts = strips[task], row_facts[task]
        grad_y[task].fill(0)
        for start in range(task * BLOCK, len(x), len(strips) * BLOCK):
            stop = start + BLOCK
            set_transposed(x_lanes[task], x[start:stop], sharpness)
            set_product(strip, y, x_lanes[task])
            _softmax(strip, bias, targets[start:stop], losses[start:stop], facts)
            if grad_y.shape[1]:
                _gradients(
                    strip,
                    facts[1],
                    x[start:stop],
                    y,
                    x_weighted[task],
                    grad_x[start:stop],
                    grad_y[task],
                    grad_bias[task],
                )


@routine
def _softmax(strip: np.ndarray, bias: np.ndarray, targets: np.ndarray, losses: np.ndarray, facts: np.ndarray) -> None:
    """Find each lane's loss. Leaves Z · (softmax − one-hot) in the strip, and 1 / Z in facts[1]."""
    zero = zeros(BLOCK)
    for lane, target in enumerate(targets):
        losses[lane] = -(strip[target, lane] + bias[target])
    peak, z = zero - np.inf, zero
    for j in range(len(strip)):
        peak = maximum(peak, load(strip, (j, 0), zero) + at(bias, j))
    for start in range(0, len(strip), BLOCK):
        part = zero  # Summing in two levels keeps a long strip accurate.
        for j in range(start, min(start + BLOCK, len(strip))):
            weight = exp(load(strip, (j, 0), zero) + at(bias, j) - peak)
            store(strip, (j, 0), weight)
            part += weight
        z += part
    store(facts, (0, 0), peak)
    store(facts, (1, 0), z)
    for lane, target in enumerate(targets):
        losses[lane] += np.log(np.float64(facts[1, lane])) + facts[0, lane]
        strip[target, lane] -= facts[1, lane]
    for lane in range(BLOCK):
        facts[1, lane] = 1 / facts[1, lane] if lane < len(targets) else 0


@routine
def _gradients(
    strip: np.ndarray,
    inverse_z: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    x_weighted: np.ndarray,
    grad_x: np.ndarray,
    grad_y: np.ndarray,
    grad_bias: np.ndarray,
) -> None:
    """With P = softmax − one-hot: dx̄ = P ȳ, dȳ += Pᵀ x̄, and d bias += P's column sums."""
    _weigh_rows(x_weighted, x, inverse_z)
    grad_x.fill(0)
    weights = load(inverse_z, 0, zeros(BLOCK))
    for start in range(0, len(y), BLOCK):
        tile = strip[start : start + BLOCK]
        add_product(grad_x, tile.T[: len(x)], y[start : start + BLOCK])
        add_product(grad_y[start:], tile, x_weighted[: len(x)])
        for j in range(len(tile)):
            grad_bias[start + j] += total(load(tile, (j, 0), weights) * weights)
    _weigh_rows(grad_x, grad_x, inverse_z)


@routine
def _weigh_rows(out: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    for i in range(len(rows)):
        for column in range(0, rows.shape[1], NARROW):
            store(out, (i, column), load(rows, (i, column), zeros(NARROW)) * weights[i])
