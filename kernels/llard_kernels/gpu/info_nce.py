"""InfoNCE in Triton: one sweep along the rows of the logits, and one down their columns.

The row sweep is attention's forward pass with ȳ as both keys and values, so the log-sum-exp and x̄'s gradient
come from the same tiles. The column sweep computes the tiles again for ȳ's gradient. A row's positive is kept
apart from its rivals, the other candidates, so that 1 − p(positive) is a sum and does not cancel when it is small.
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
    load_units,
    normalise,
    padded,
    program_features,
    program_rows,
    split,
    strip_rows,
    sweep_tiling,
    through_norm,
    unit_rows,
    weighted_sum,
)

_INFINITY = tl.constexpr(float("inf"))
# Where a running maximum starts. It is finite, so that a tile of −inf logits gives 0 and not NaN.
_LOWEST = tl.constexpr(torch.finfo(torch.float32).min)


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
    (n, d), m, sharpness = x.shape, len(y), 1 / float(temperature)
    with_bias_grad = bias is not None and bias.requires_grad
    bias, mask = (None if vector is None else vector.contiguous() for vector in (bias, mask))
    targets = targets.contiguous()
    with torch.cuda.device_of(x):
        units, count = normalise(x, y, mask)
        xs, ys = units.part(0, padded(n)), units.part(padded(n), units.rows)
        width, tiling = units.width, sweep_tiling(units.width, BLOCK.value, is_hopper(x.device))
        slices = width // tiling["SLICE"] if with_grads else 1

        shares, span = split(xs.rows, ys.rows, slices)
        peaks, masses = x.new_empty((2, shares, xs.rows))
        pulls = x.new_empty((shares, xs.rows, width)) if with_grads else None
        _sweep_rows[xs.rows // BLOCK.value, shares, slices](
            xs.halves, ys.halves, bias, targets, n, m, span, sharpness, peaks, masses, pulls, **tiling
        )

        losses, log_sums, misses = x.new_empty((3, xs.rows))
        grad_x = x.new_empty((xs.rows, width)) if with_grads else None
        _merge_rows[(xs.rows // strip_rows(width),)](
            *xs, ys.halves, bias, targets, mask, count, n, m, sharpness, peaks, masses, pulls, shares,
            losses, log_sums, misses, grad_x, WIDTH=width, STRIP=strip_rows(width), **OPTIONS,
        )  # fmt: skip
        if grad_x is None:
            return finish(losses, None, ys)[0], ()

        shares, span = split(ys.rows, xs.rows, slices)
        grad_parts = x.new_empty((shares, ys.rows, width))
        bias_parts = x.new_empty((shares, ys.rows)) if with_bias_grad else None
        _sweep_columns[ys.rows // BLOCK.value, shares, slices](
            xs.halves, ys.halves, bias, targets, count, n, m, span, sharpness, log_sums, misses,
            grad_parts, bias_parts, **tiling,
        )  # fmt: skip
        loss, grad_y = finish(losses, grad_parts, ys)
    return loss, (grad_x[:n, :d], grad_y[:m, :d], None if bias_parts is None else bias_parts[:, :m].sum(0))


@triton.jit
def _bias_of(bias, candidates, m):
    """Padding is left out in the same way as a candidate whose bias is −inf."""
    if bias is None:
        result = tl.where(candidates < m, 0.0, -_INFINITY)
    else:
        result = tl.load(bias + candidates, mask=candidates < m, other=-_INFINITY)
    return result


@triton.jit(do_not_specialize=["n", "m"])
def _sweep_rows(
    xs, ys, bias, targets, n, m, span, sharpness, peaks, masses, pulls,
    WIDTH: tl.constexpr, PIECE: tl.constexpr, SLICE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    """Over one share of a row's rivals: the peak logit, the mass Σ e^(s − peak) and the pull Σ e^(s − peak) ȳ."""
    rows, features = program_rows(BLOCK), program_features(WIDTH, SLICE)
    own = unit_rows(xs, tl.program_id(0) * BLOCK, BLOCK, WIDTH)
    positives = tl.load(targets + rows, mask=rows < n, other=0).to(tl.int32)
    peak = tl.full((BLOCK,), _LOWEST, tl.float32)
    mass = tl.full((BLOCK,), 0, tl.float32)
    pull = tl.full((BLOCK, SLICE), 0, tl.float32)
    first = tl.program_id(1) * span
    for start in range(first, tl.minimum(first + span, m), TILE):
        candidates, other = start + tl.arange(0, TILE), unit_rows(ys, start, TILE, WIDTH)
        logits = cosines(own, other, WIDTH, PIECE) * sharpness + _bias_of(bias, candidates, m)[None, :]
        logits = tl.where(positives[:, None] == candidates[None, :], -_INFINITY, logits)
        new_peak = tl.maximum(peak, tl.max(logits, 1))
        weights, decay = tl.exp(logits - new_peak[:, None]), tl.exp(peak - new_peak)
        peak, mass = new_peak, mass * decay + tl.sum(weights, 1)
        if pulls is not None:
            pull = pull * decay[:, None] + weighted_sum(weights, other, features, WIDTH)
    places = tl.program_id(1) * tl.num_programs(0) * BLOCK + rows
    if tl.program_id(2) == 0:
        tl.store(peaks + places, peak)
        tl.store(masses + places, mass)
    if pulls is not None:
        tl.store(cells(pulls, places, features, WIDTH), pull)


@triton.jit(do_not_specialize=["n", "m", "shares"])
def _merge_rows(
    xs, inverse_norms, ys, bias, targets, mask, count, n, m, sharpness, peaks, masses, pulls, shares,
    losses, log_sums, misses, grad, WIDTH: tl.constexpr, STRIP: tl.constexpr,
):  # fmt: skip
    """From a row's shares and its positive: its loss, its log-sum-exp, its miss 1 − p(positive), and x's gradient."""
    rows, features = program_rows(STRIP), tl.arange(0, WIDTH)
    counted = counts(mask, rows, n)
    positives = tl.load(targets + rows, mask=rows < n, other=0)
    exists = (positives >= 0) & (positives < m)
    positives = tl.where(exists, positives, 0)
    units, positive_units = load_units(xs, rows, WIDTH), load_units(ys, positives, WIDTH)
    logit = tl.sum(units * positive_units, 1) * sharpness + _bias_of(bias, positives, m)
    # Raising an error would need the host, so a target that is out of range shows as NaN.
    logit = tl.where(exists, logit, float("nan"))

    peak = tl.maximum(logit, _LOWEST)
    mass = tl.full((STRIP,), 0, tl.float32)
    pull = tl.full((STRIP, WIDTH), 0, tl.float32)
    for share in tl.range(shares, loop_unroll_factor=4):
        places = share * tl.num_programs(0) * STRIP + rows
        share_peak = tl.load(peaks + places)
        new_peak = tl.maximum(peak, share_peak)
        weight, decay = tl.exp(share_peak - new_peak), tl.exp(peak - new_peak)
        peak, mass = new_peak, mass * decay + tl.load(masses + places) * weight
        if pulls is not None:
            pull = pull * decay[:, None] + tl.load(cells(pulls, places, features, WIDTH)) * weight[:, None]

    whole = mass + tl.exp(logit - peak)
    per_row = 1 / tl.maximum(tl.load(count).to(tl.float32), 1.0)
    tl.store(losses + rows, tl.where(counted, (peak - logit + tl.log(whole)) * per_row, 0.0))
    if pulls is not None:
        # With these values for a row that does not count, the column sweep needs no mask.
        tl.store(log_sums + rows, tl.where(counted, peak + tl.log(whole), _INFINITY))
        tl.store(misses + rows, tl.where(counted, mass / whole, 0.0))
        unit_grad = (pull - mass[:, None] * positive_units) * (sharpness * per_row / whole)[:, None]
        result = through_norm(unit_grad, units, tl.load(inverse_norms + rows))
        tl.store(cells(grad, rows, features, WIDTH), tl.where(counted[:, None], result, 0.0))


@triton.jit(do_not_specialize=["n", "m"])
def _sweep_columns(
    xs, ys, bias, targets, count, n, m, span, sharpness, log_sums, misses, grad_parts, bias_parts,
    WIDTH: tl.constexpr, PIECE: tl.constexpr, SLICE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    """Over one share of the rows a, each candidate b's Σ (p_ab − [b is a's positive]) x̄_a. Tiles are transposed."""
    candidates, features = program_rows(BLOCK), program_features(WIDTH, SLICE)
    own, own_bias = unit_rows(ys, tl.program_id(0) * BLOCK, BLOCK, WIDTH), _bias_of(bias, candidates, m)
    pull = tl.full((BLOCK, SLICE), 0, tl.float32)
    mass = tl.full((BLOCK,), 0, tl.float32)
    first = tl.program_id(1) * span
    for start in range(first, tl.minimum(first + span, n), TILE):
        rows, other = start + tl.arange(0, TILE), unit_rows(xs, start, TILE, WIDTH)
        logits = cosines(own, other, WIDTH, PIECE) * sharpness + own_bias[:, None]
        # The two sweeps round differently, and a tiny temperature could turn that into a probability far above 1.
        weights = tl.exp(tl.minimum(logits - tl.load(log_sums + rows)[None, :], 0.0))
        positives = tl.load(targets + rows, mask=rows < n, other=0).to(tl.int32)
        is_positive = candidates[:, None] == positives[None, :]
        weights = tl.where(is_positive, -tl.load(misses + rows)[None, :], weights)
        pull += weighted_sum(weights, other, features, WIDTH)
        if bias_parts is not None:
            mass += tl.sum(weights, 1)
    per_row = 1 / tl.maximum(tl.load(count).to(tl.float32), 1.0)
    places = tl.program_id(1) * tl.num_programs(0) * BLOCK + candidates
    tl.store(cells(grad_parts, places, features, WIDTH), pull * (sharpness * per_row))
    if bias_parts is not None and tl.program_id(2) == 0:
        tl.store(bias_parts + places, mass * per_row)
