"""What the two Triton losses share: unit rows, float32-accurate tile products, and the way back through the norm.

Tensor cores do not multiply float32. Every factor here lies within ±2, so it is scaled up and cut into two
float16 halves, high + low, which together hold 22 bits. Three float16 products then stand for one in float32.
That is the accuracy of tf32x3 in half the instructions, and rows are cut once, not again for every tile.

Every buffer is padded with zeros to whole tiles and to a power-of-two width, so tiles are read without masks.
"""

# Triton reads a kernel's annotations as part of its signature, so only the constants have them.
# ruff: noqa: ANN001, ANN202
# mypy: allow-untyped-defs

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from llard_kernels import reference

# A program owns this many rows, and meets the other side's rows a tile at a time.
BLOCK = tl.constexpr(64)
# Lifts the low halves out of float16's subnormal range. Twice this still fits float16.
SCALE = tl.constexpr(2.0**14)
# Fused multiply-adds are Triton's default only up to 3.9. Told no limit, the assembler may spill to save registers.
OPTIONS = {"num_stages": 2, "enable_fp_fusion": True, "maxnreg": 255}
_NORM_EPSILON = tl.constexpr(reference.NORM_EPSILON)
# Two programs for each multiprocessor of an H100. It is fixed, so that the order of the sums is too.
_PROGRAMS = 264


class UnitRows(NamedTuple):
    """x̄, padded.

    Attributes:
        halves: (rows, 2, width) float16, the high and the low half of x̄ × SCALE.
        inverse_norms: (rows,).
    """

    halves: Tensor
    inverse_norms: Tensor

    @property
    def rows(self) -> int:
        return self.halves.shape[0]

    @property
    def width(self) -> int:
        return self.halves.shape[2]

    def part(self, start: int, stop: int) -> "UnitRows":
        return UnitRows(self.halves[start:stop], self.inverse_norms[start:stop])


def padded(rows: int) -> int:
    return -(-rows // BLOCK.value) * BLOCK.value


def is_hopper(device: torch.device) -> bool:
    """Hopper multiplies tiles straight from shared memory, which leaves it the registers for larger ones."""
    return torch.cuda.get_device_capability(device)[0] == 9


def sweep_tiling(width: int, tile: int, on_hopper: bool) -> dict[str, int]:
    """The constants and options of a sweep that meets `tile` rows at a time."""
    # Whole rows of 128 leave no shared memory to fetch a third tile ahead.
    options = OPTIONS | {"num_stages": 3} if on_hopper and width != 128 else OPTIONS
    features = min(width, 128 if on_hopper else 64)
    return {"WIDTH": width, "PIECE": _piece_width(width, on_hopper), "SLICE": features, "TILE": tile, **options}


def _piece_width(width: int, on_hopper: bool) -> int:
    """How many features `cosines` multiplies at once. With whole rows, a program loads its own only once."""
    if width <= (128 if on_hopper else 64):
        return width
    return min(64, width // 4)  # With only two pieces the loop is unrolled, and then spills registers.


def strip_rows(width: int) -> int:
    """How many rows a program takes in the kernels that hold whole rows. It divides BLOCK."""
    return max(1, 1024 // width)


def split(own_rows: int, other_rows: int, copies: int = 1) -> tuple[int, int]:
    """Share the other side's rows among enough programs to fill the device: how many shares, and rows in each.

    `copies` programs work on each pair of a block and a share.
    """
    own_blocks, other_blocks = own_rows // BLOCK.value, other_rows // BLOCK.value
    # A share of one block would spend as long on its partial sums as on its work.
    shares = max(1, min(_PROGRAMS // (own_blocks * copies), other_blocks // 2))
    span = -(-other_blocks // shares)
    return -(-other_blocks // span), span * BLOCK.value


def normalise(x: Tensor, y: Tensor, mask: Tensor | None) -> tuple[UnitRows, Tensor]:
    """The unit rows of x and then those of y, each padded to whole blocks, and the number of x's rows that count."""
    width = max(16, 1 << (max(x.shape[1], y.shape[1]) - 1).bit_length())
    rows, strip = padded(len(x)) + padded(len(y)), strip_rows(width)
    units = UnitRows(x.new_empty((rows, 2, width), dtype=torch.float16), x.new_empty(rows))
    count = x.new_empty((), dtype=torch.float64)
    _normalise[(rows // strip,)](
        x, *x.shape, *x.stride(), y, *y.shape, *y.stride(), mask, *units, count, WIDTH=width, STRIP=strip, **OPTIONS
    )
    return units, count


def finish(loss_parts: Tensor, grad_parts: Tensor | None, units: UnitRows) -> tuple[Tensor, Tensor]:
    """Add up the loss, and turn any (shares, rows, width) parts of x̄'s gradient into x's padded gradient."""
    strip = strip_rows(units.width)
    loss = units.inverse_norms.new_empty(())
    grad = loss.new_empty((0 if grad_parts is None else units.rows, units.width))
    programs, shares = (1, 0) if grad_parts is None else (units.rows // strip, len(grad_parts))
    _finish[(programs,)](
        loss_parts, loss_parts.numel(), loss, grad_parts, shares, *units, grad,
        WIDTH=units.width, STRIP=strip, **OPTIONS,
    )  # fmt: skip
    return loss, grad


@triton.jit
def program_rows(ROWS: tl.constexpr):
    return tl.program_id(0) * ROWS + tl.arange(0, ROWS)


@triton.jit
def counts(mask, rows, n):
    """Which of `rows` are neither padding nor masked out."""
    counted = rows < n
    if mask is not None:
        counted = tl.load(mask + rows, mask=counted, other=0) != 0
    return counted


@triton.jit
def total(values, size):
    """The sum of an array, in float64 and in a fixed order."""
    sums = tl.full((1024,), 0, tl.float64)
    for start in range(0, size, 1024):
        places = start + tl.arange(0, 1024)
        sums += tl.load(values + places, mask=places < size, other=0).to(tl.float64)
    return tl.sum(sums)


@triton.jit
def cells(matrix, rows, features, WIDTH: tl.constexpr):
    """Pointers to a tile of a row-major matrix, which may have more cells than int32 can count."""
    return matrix + rows.to(tl.int64)[:, None] * WIDTH + features[None, :]


@triton.jit
def _cut(values):
    scaled = values * SCALE
    high = scaled.to(tl.float16)
    return high, (scaled - high.to(tl.float32)).to(tl.float16)


@triton.jit
def unit_rows(halves, first, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    """Pointers to ROWS rows from `first` on. One address and constant offsets take the fewest registers."""
    return halves + tl.cast(first, tl.int64) * (2 * WIDTH) + tl.arange(0, ROWS) * (2 * WIDTH)


@triton.jit
def _load_halves(rows, features, WIDTH: tl.constexpr):
    high = rows[:, None] + features[None, :]
    return tl.load(high), tl.load(high + WIDTH)


@triton.jit
def load_units(halves, rows, WIDTH: tl.constexpr):
    high, low = _load_halves(halves + rows.to(tl.int64) * (2 * WIDTH), tl.arange(0, WIDTH), WIDTH)
    return (high.to(tl.float32) + low.to(tl.float32)) * (1 / SCALE)


@triton.jit
def _product(left_high, left_low, right_high, right_low):
    # Tensor cores truncate their running sum. So the small terms go first, and long sums are kept outside.
    result = tl.dot(left_low, right_high)
    result = tl.dot(left_high, right_low, result)
    return tl.dot(left_high, right_high, result)


@triton.jit
def _scaled_cosines(own, other, features, WIDTH: tl.constexpr):
    own_high, own_low = _load_halves(own, features, WIDTH)
    other_high, other_low = _load_halves(other, features, WIDTH)
    return _product(own_high, own_low, tl.trans(other_high), tl.trans(other_low))


@triton.jit
def cosines(own, other, WIDTH: tl.constexpr, PIECE: tl.constexpr):
    """The tile of cosines between two sets of `unit_rows`. Wide rows are multiplied piece by piece."""
    if WIDTH == PIECE:
        result = _scaled_cosines(own, other, tl.arange(0, WIDTH), WIDTH)
    else:
        result = tl.full((own.shape[0], other.shape[0]), 0, tl.float32)
        for start in range(0, WIDTH, PIECE):
            result += _scaled_cosines(own, other, start + tl.arange(0, PIECE), WIDTH)
    return result * (1 / (SCALE * SCALE))


@triton.jit
def program_features(WIDTH: tl.constexpr, SLICE: tl.constexpr):
    """The features of the gradient that this program sums. A wide row would not fit one program's registers."""
    features = tl.arange(0, SLICE)
    if WIDTH != SLICE:
        features += tl.program_id(2) * SLICE
    return features


@triton.jit
def weighted_sum(weights, other, features, WIDTH: tl.constexpr):
    """The tile `weights`, which lie within ±2, times these features of the `unit_rows` that its columns stand for."""
    weights_high, weights_low = _cut(weights)
    other_high, other_low = _load_halves(other, features, WIDTH)
    return _product(weights_high, weights_low, other_high, other_low) * (1 / (SCALE * SCALE))


@triton.jit
def through_norm(unit_grad, units, inverse_norms):
    """The gradient of x from that of x̄ = x / sqrt(‖x‖² + ε)."""
    along = tl.sum(unit_grad * units, 1)
    return (unit_grad - along[:, None] * units) * inverse_norms[:, None]


@triton.jit
def _load_padded(matrix, rows, n, d, row_stride, stride, WIDTH: tl.constexpr):
    features = tl.arange(0, WIDTH).to(tl.int64)
    inside = (rows < n)[:, None] & (features < d)[None, :]
    return tl.load(matrix + rows.to(tl.int64)[:, None] * row_stride + features[None, :] * stride, mask=inside, other=0)


# Left alone, Triton compiles a kernel again for a size that is 1, and again for one that 16 divides.
@triton.jit(do_not_specialize=["n", "m"])
def _normalise(
    x, n, x_width, x_row_stride, x_stride, y, m, y_width, y_row_stride, y_stride, mask,
    halves, inverse_norms, count, WIDTH: tl.constexpr, STRIP: tl.constexpr,
):  # fmt: skip
    rows = program_rows(STRIP)
    y_start = tl.cdiv(n, BLOCK) * BLOCK
    if tl.program_id(0) * STRIP < y_start:
        vectors = _load_padded(x, rows, n, x_width, x_row_stride, x_stride, WIDTH)
    else:
        vectors = _load_padded(y, rows - y_start, m, y_width, y_row_stride, y_stride, WIDTH)
    inverse = tl.rsqrt(tl.sum(vectors * vectors, 1) + _NORM_EPSILON)
    high, low = _cut(vectors * inverse[:, None])
    places = cells(halves, rows, tl.arange(0, WIDTH), 2 * WIDTH)
    tl.store(places, high)
    tl.store(places + WIDTH, low)
    tl.store(inverse_norms + rows, inverse)
    if tl.program_id(0) == 0:
        if mask is None:
            tl.store(count, n.to(tl.float64))
        else:
            tl.store(count, total(mask, n))


@triton.jit(do_not_specialize=["loss_size", "shares"])
def _finish(
    loss_parts, loss_size, loss, grad_parts, shares, halves, inverse_norms, grad,
    WIDTH: tl.constexpr, STRIP: tl.constexpr,
):  # fmt: skip
    if tl.program_id(0) == 0:
        tl.store(loss, total(loss_parts, loss_size).to(tl.float32))
    if grad_parts is not None:
        rows, features = program_rows(STRIP), tl.arange(0, WIDTH)
        all_rows = tl.num_programs(0) * STRIP
        unit_grad = tl.full((STRIP, WIDTH), 0, tl.float32)
        for share in tl.range(shares, loop_unroll_factor=4):
            unit_grad += tl.load(cells(grad_parts, share * all_rows + rows, features, WIDTH))
        result = through_norm(unit_grad, load_units(halves, rows, WIDTH), tl.load(inverse_norms + rows))
        tl.store(cells(grad, rows, features, WIDTH), result)
