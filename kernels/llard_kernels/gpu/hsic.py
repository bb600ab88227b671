"""HSIC in Triton: one sweep for the row sums of K and M, and one over their centred tiles.

(CKC)_ab = K_ab − c_a − c_b, where the centre c_a is the mean of K's row a less half the mean of K. The loss is
then the plain sum of CKC ⊙ CMC, with no large terms to cancel, and x̄_a's gradient is proportional to
Σ_b K_ab (CMC)_ab x̄_b. Sums are float32 along one row of a tile, and float64 from there on.
"""

# Triton reads a kernel's annotations as part of its signature, so only the constants have them.
# ruff: noqa: ANN001, ANN202
# mypy: allow-untyped-defs

import torch
import triton
import triton.language as tl
from torch import Tensor

from llard_kernels.gpu._tiles import (
    BLOCK,
    OPTIONS,
    cells,
    cosines,
    counts,
    finish,
    is_hopper,
    normalise,
    program_features,
    program_rows,
    split,
    sweep_tiling,
    total,
    unit_rows,
    weighted_sum,
)


def hsic(
    x: Tensor, y: Tensor, *, bandwidth: float, mask: Tensor | None, with_grads: bool
) -> tuple[Tensor, tuple[Tensor, ...]]:
    n, sharpness = len(x), float(bandwidth) ** -2
    mask = None if mask is None else mask.contiguous()
    with torch.cuda.device_of(x):
        units, count = normalise(x, y, mask)
        rows, tiling = units.rows // 2, _tiling(units.width, is_hopper(x.device))
        blocks = rows // BLOCK.value

        shares, span = split(rows, rows, 2)
        row_sums, block_sums = count.new_empty((2, shares, rows)), count.new_empty((2, shares, blocks))
        _sum_rows[blocks, shares, 2](
            units.halves, mask, n, span, sharpness, row_sums, block_sums, units.width, tiling["PIECE"], **OPTIONS
        )
        centres = x.new_empty((2, rows))
        _find_centres[blocks, 2](row_sums, block_sums, shares, count, centres, **OPTIONS)

        slices = units.width // tiling["SLICE"] if with_grads else 1
        shares, span = split(rows, rows, slices)
        loss_parts = count.new_empty((shares, blocks))
        grad_parts = x.new_empty((shares, units.rows, units.width)) if with_grads else None
        _sweep_centred[blocks, shares, slices](
            units.halves, centres, mask, count, n, span, sharpness, loss_parts, grad_parts, **tiling
        )
        loss, grads = finish(loss_parts, grad_parts, units)
    return loss, (grads[:n, : x.shape[1]], grads[rows : rows + n, : y.shape[1]]) if with_grads else ()


def _tiling(width: int, on_hopper: bool) -> dict[str, int]:
    """Hopper's were chosen by timing: its wide forms spill registers, and are still the fastest."""
    hopper_tile = 32 if width <= 128 else 64
    return sweep_tiling(width, hopper_tile if on_hopper else 16, on_hopper)


@triton.jit
def _gaussian(own, other, sharpness, WIDTH: tl.constexpr, PIECE: tl.constexpr):
    """A tile of K. Rounding may put a cosine above 1, which a narrow bandwidth would blow up."""
    exponents = (cosines(own, other, WIDTH, PIECE) - 1) * sharpness
    return tl.exp(tl.minimum(exponents, 0.0, propagate_nan=tl.PropagateNan.ALL))


@triton.jit(do_not_specialize=["n"])
def _sum_rows(halves, mask, n, span, sharpness, row_sums, block_sums, WIDTH: tl.constexpr, PIECE: tl.constexpr):
    """Over one share of the columns, the sums of a block of K's rows and their total. The third axis picks K or M."""
    rows, view, blocks = program_rows(BLOCK), tl.program_id(2), tl.num_programs(0)
    view_start = view * blocks * BLOCK
    own = unit_rows(halves, view_start + tl.program_id(0) * BLOCK, BLOCK, WIDTH)
    sums = tl.full((BLOCK,), 0, tl.float64)
    first = tl.program_id(1) * span
    for start in range(first, tl.minimum(first + span, n), BLOCK):
        columns = start + tl.arange(0, BLOCK)
        k = _gaussian(own, unit_rows(halves, view_start + start, BLOCK, WIDTH), sharpness, WIDTH, PIECE)
        sums += tl.sum(tl.where(counts(mask, columns, n)[None, :], k, 0.0), 1).to(tl.float64)
    part = view * tl.num_programs(1) + tl.program_id(1)
    tl.store(row_sums + part * blocks * BLOCK + rows, sums)
    tl.store(block_sums + part * blocks + tl.program_id(0), tl.sum(tl.where(counts(mask, rows, n), sums, 0.0)))


@triton.jit(do_not_specialize=["shares"])
def _find_centres(row_sums, block_sums, shares, count, centres):
    rows, view, blocks = program_rows(BLOCK), tl.program_id(1), tl.num_programs(0)
    sums = tl.full((BLOCK,), 0, tl.float64)
    for share in tl.range(shares, loop_unroll_factor=4):
        sums += tl.load(row_sums + (view * shares + share) * blocks * BLOCK + rows)
    whole = total(block_sums + view * shares * blocks, shares * blocks)
    n = tl.maximum(tl.load(count), 1.0)
    tl.store(centres + view * blocks * BLOCK + rows, ((sums - whole / (2 * n)) / n).to(tl.float32))


@triton.jit
def _centred(tile, centres, rows, columns, counted):
    centred = tile - tl.load(centres + rows)[:, None] - tl.load(centres + columns)[None, :]
    return tl.where(counted[None, :], centred, 0.0)


@triton.jit(do_not_specialize=["n"])
def _sweep_centred(
    halves, centres, mask, count, n, span, sharpness, loss_parts, grad_parts,
    WIDTH: tl.constexpr, PIECE: tl.constexpr, SLICE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    """Over one share of the columns, a block's part of the loss and of the gradients of x̄ and ȳ."""
    rows, features = program_rows(BLOCK), program_features(WIDTH, SLICE)
    view_rows = tl.num_programs(0) * BLOCK
    own_x = unit_rows(halves, tl.program_id(0) * BLOCK, BLOCK, WIDTH)
    own_y = unit_rows(halves, view_rows + tl.program_id(0) * BLOCK, BLOCK, WIDTH)
    trace = tl.full((BLOCK,), 0, tl.float64)
    x_pull = tl.full((BLOCK, SLICE), 0, tl.float32)
    y_pull = tl.full((BLOCK, SLICE), 0, tl.float32)
    first = tl.program_id(1) * span
    for start in range(first, tl.minimum(first + span, n), TILE):
        columns = start + tl.arange(0, TILE)
        counted = counts(mask, columns, n)
        other_x, other_y = unit_rows(halves, start, TILE, WIDTH), unit_rows(halves, view_rows + start, TILE, WIDTH)
        k = _gaussian(own_x, other_x, sharpness, WIDTH, PIECE)
        m = _gaussian(own_y, other_y, sharpness, WIDTH, PIECE)
        k_centred = _centred(k, centres, rows, columns, counted)
        m_centred = _centred(m, centres + view_rows, rows, columns, counted)
        trace += tl.sum(k_centred * m_centred, 1).to(tl.float64)
        if grad_parts is not None:
            x_pull += weighted_sum(k * m_centred, other_x, features, WIDTH)
            y_pull += weighted_sum(m * k_centred, other_y, features, WIDTH)

    freedom = tl.load(count) - 1
    scale = tl.where(freedom > 0, 1 / (freedom * freedom), 0.0)
    kept = counts(mask, rows, n)
    if tl.program_id(2) == 0:
        part = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
        tl.store(loss_parts + part, tl.sum(tl.where(kept, trace, 0.0)) * scale)
    if grad_parts is not None:
        # K is symmetric, so x̄_a enters through its row and through its column alike.
        factor = 2 * sharpness * scale.to(tl.float32)
        places = tl.program_id(1) * 2 * view_rows + rows
        tl.store(cells(grad_parts, places, features, WIDTH), tl.where(kept[:, None], x_pull * factor, 0.0))
        tl.store(cells(grad_parts, places + view_rows, features, WIDTH), tl.where(kept[:, None], y_pull * factor, 0.0))
