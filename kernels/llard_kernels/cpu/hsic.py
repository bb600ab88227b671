"""HSIC and its gradients in two tiled passes over one triangle of the symmetric matrices K and M.

The first pass finds ΣK⊙M and the row sums, which give the value. The second recomputes each tile, since
∂HSIC/∂K is the centred M, and the other way round. A tile has rows from one block and lanes from another.
"""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from llard_kernels.cpu.compiling import BLOCK, empty, parallel, routine, threads
from llard_kernels.cpu.simd import at, exp, load, store, total, zeros
from llard_kernels.cpu.tiles import UnitRows, add_product, set_product, set_transposed


def hsic(
    x: Tensor, y: Tensor, *, bandwidth: float, mask: Tensor | None, with_grads: bool
) -> tuple[Tensor, tuple[Tensor, ...]]:
    views = UnitRows.of(x, mask), UnitRows.of(y, mask)
    n, sharpness = len(views[0].rows), bandwidth**-2
    if n < 2:
        return x.new_zeros(()), (torch.zeros_like(x), torch.zeros_like(y))
    blocks = -(-n // BLOCK)
    tasks = min(threads(), blocks)
    lanes = [empty(blocks, view.unit.shape[1], BLOCK) for view in views]
    for view, laid in zip(views, lanes, strict=True):
        _lay_in_lanes(view.unit, sharpness, laid)
    shifts = np.full(blocks * BLOCK, -np.inf, np.float32)  # Lanes past the last row come out as exp(−inf) = 0.
    shifts[:n] = -sharpness
    inputs = views[0].unit, views[1].unit, *lanes, shifts, empty(tasks, 2, BLOCK, BLOCK)

    sums = np.zeros((tasks, 3, blocks * BLOCK))
    _sum_tiles(*inputs, sums)
    k_rows, m_rows, km = sums.sum(0)
    trace = km.sum() - 2 * (k_rows * m_rows).sum() / n + k_rows.sum() * m_rows.sum() / n**2
    loss = torch.scalar_tensor(trace / (n - 1) ** 2, dtype=torch.float32)
    if not with_grads:
        return loss, ()

    # (CKC)_ab = K_ab − centres[0, a] − centres[0, b], and likewise M.
    centres = np.array([rows / n - rows.sum() / (2 * n**2) for rows in (k_rows, m_rows)], np.float32)
    grads = [empty(tasks, *view.unit.shape) for view in views]
    _differentiate_tiles(*inputs, centres, *grads)
    scale = 2 * sharpness / (n - 1) ** 2
    return loss, tuple(view.backward(grad, scale) for view, grad in zip(views, grads, strict=True))


@parallel
def _lay_in_lanes(unit: np.ndarray, sharpness: float, lanes: np.ndarray) -> None:
    for block in prange(len(lanes)):
        set_transposed(lanes[block], unit[block * BLOCK : (block + 1) * BLOCK], sharpness)


@routine
def _tiles_of(task: int, tasks: int, n: int) -> list[tuple[int, int]]:
    """A task's share of the triangle, as the first lane and the first row of each tile."""
    tiles = [(a, b) for a in range(0, n, BLOCK) for b in range(a, n, BLOCK)]
    return tiles[len(tiles) * task // tasks : len(tiles) * (task + 1) // tasks]


@routine
def _set_kernel_tile(tile: np.ndarray, unit: np.ndarray, lanes: np.ndarray, shifts: np.ndarray, a: int, b: int) -> None:
    set_product(tile, unit[b : b + BLOCK], lanes[a // BLOCK])
    shift = load(shifts, a, zeros(BLOCK))
    for j in range(len(tile)):
        store(tile, (j, 0), exp(load(tile, (j, 0), shift) + shift))


@parallel
def _sum_tiles(
    x: np.ndarray,
    y: np.ndarray,
    x_lanes: np.ndarray,
    y_lanes: np.ndarray,
    shifts: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    for task in prange(len(tiles)):
        for a, b in _tiles_of(np.intp(task), len(tiles), len(x)):
            k, m = tiles[task, 0][: len(x) - b], tiles[task, 1][: len(x) - b]
            _set_kernel_tile(k, x, x_lanes, shifts, a, b)
            _set_kernel_tile(m, y, y_lanes, shifts, a, b)
            _add_sums(sums[task], k, m, a, b)


@routine
def _add_sums(sums: np.ndarray, k: np.ndarray, m: np.ndarray, a: int, b: int) -> None:
    """Add a tile to the float64 row sums of K and M, and to a third row that totals ΣK⊙M. Overwrites k."""
    zero = k_lanes = m_lanes = km_lanes = zeros(BLOCK)
    for j in range(len(k)):
        k_row, m_row = load(k, (j, 0), zero), load(m, (j, 0), zero)
        k_lanes += k_row
        m_lanes += m_row
        km_lanes += k_row * m_row
        if a != b:  # The tile also stands for its mirror image.
            sums[0, b + j] += total(k_row)
            sums[1, b + j] += total(m_row)
    for which, lanes in enumerate((k_lanes, m_lanes, km_lanes * (1 if a == b else 2))):
        store(k, (0, 0), lanes)
        into = sums[which, a:]
        for lane in range(BLOCK):
            into[lane] += k[0, lane]


@parallel
def _differentiate_tiles(
    x: np.ndarray,
    y: np.ndarray,
    x_lanes: np.ndarray,
    y_lanes: np.ndarray,
    shifts: np.ndarray,
    tiles: np.ndarray,
    centres: np.ndarray,
    grad_x: np.ndarray,
    grad_y: np.ndarray,
) -> None:
    """dx̄ ∝ (K ⊙ CMC) x̄ and dȳ ∝ (M ⊙ CKC) ȳ."""
    for task in prange(len(tiles)):
        grad_x[task].fill(0)
        grad_y[task].fill(0)
        for a, b in _tiles_of(np.intp(task), len(tiles), len(x)):
            k, m = tiles[task, 0][: len(x) - b], tiles[task, 1][: len(x) - b]
            _set_kernel_tile(k, x, x_lanes, shifts, a, b)
            _set_kernel_tile(m, y, y_lanes, shifts, a, b)
            _weigh_by_the_other(k, m, centres, a, b)
            _add_both_ways(grad_x[task], k, x, a, b)
            _add_both_ways(grad_y[task], m, y, a, b)


@routine
def _weigh_by_the_other(k: np.ndarray, m: np.ndarray, centres: np.ndarray, a: int, b: int) -> None:
    zero = zeros(BLOCK)
    k_centres, m_centres = load(centres, (0, a), zero), load(centres, (1, a), zero)
    for j in range(len(k)):
        k_row, m_row = load(k, (j, 0), zero), load(m, (j, 0), zero)
        store(k, (j, 0), k_row * (m_row - m_centres - at(centres, (1, b + j))))
        store(m, (j, 0), m_row * (k_row - k_centres - at(centres, (0, b + j))))


@routine
def _add_both_ways(grad: np.ndarray, tile: np.ndarray, unit: np.ndarray, a: int, b: int) -> None:
    add_product(grad[b:], tile, unit[a : a + BLOCK])
    if a != b:
        add_product(grad[a:], tile.T, unit[b : b + BLOCK])
