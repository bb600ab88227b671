"""Scoring and selection fused: BLOCK users at a time, one per lane, so that one comparison tests them all."""

import numpy as np
import torch
from numba import prange
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array
from torch import Tensor

from llard_kernels.cpu.compiling import BLOCK, Csr, array, csr_arrays, empty, parallel, routine, threads
from llard_kernels.cpu.simd import above, at, load, zeros
from llard_kernels.cpu.tiles import set_product, set_transposed

_MOST_SCORES_AT_ONCE = 2**28  # 1 GB. Each thread holds a strip of items × BLOCK scores.
_ITEMS_IN_CACHE = 1024  # A strip is this short, unless neighbours may add to any item's score.


def top_k(
    users: Tensor,
    items: Tensor,
    k: int,
    seen: csr_array,
    neighbours: csr_array | None,
    allowed: Tensor | None,
    keep_seen: bool,
) -> tuple[Tensor, Tensor]:
    length = min(len(items), _ITEMS_IN_CACHE) if neighbours is None else len(items)
    tasks = max(min(threads(), -(-len(users) // BLOCK), _MOST_SCORES_AT_ONCE // (length * BLOCK)), 1)
    best, scores = np.full((len(users), k), -1), np.full((len(users), k), -np.inf, np.float32)
    candidates = np.arange(len(items)) if allowed is None else np.flatnonzero(array(allowed))
    matrices = csr_arrays(seen), csr_arrays(csr_array((len(items),) * 2) if neighbours is None else neighbours)
    scratch = empty(tasks, users.shape[1], BLOCK), empty(tasks, length, BLOCK), empty(tasks, BLOCK)
    _top_k(array(users), array(items), *matrices[0], *matrices[1], keep_seen, candidates, *scratch, best, scores)
    return torch.from_numpy(best), torch.from_numpy(scores)


@parallel
def _top_k(
    users: np.ndarray,
    items: np.ndarray,
    seen_offsets: np.ndarray,
    seen_columns: np.ndarray,
    seen_values: np.ndarray,
    near_offsets: np.ndarray,
    near_columns: np.ndarray,
    near_values: np.ndarray,
    keep_seen: bool,
    candidates: np.ndarray,
    lanes: np.ndarray,
    strips: np.ndarray,
    bars: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    for task in prange(len(strips)):
        for start in range(task * BLOCK, len(users), len(strips) * BLOCK):
            stop = start + BLOCK
            set_transposed(lanes[task], users[start:stop], 1.0)
            seen = Csr(seen_offsets[start : stop + 1], seen_columns, seen_values)
            bars[task].fill(np.inf)
            bars[task, : len(seen.offsets) - 1].fill(-np.inf)
            for first in range(0, len(items), strips.shape[1]):
                end = first + strips.shape[1]
                set_product(strips[task], items[first:end], lanes[task])
                _apply_histories(strips[task], first, seen, Csr(near_offsets, near_columns, near_values), keep_seen)
                within = candidates[np.searchsorted(candidates, first) : np.searchsorted(candidates, end)]
                _select(strips[task], first, within, bars[task], best[start:stop], scores[start:stop])


@routine
def _apply_histories(strip: np.ndarray, first: int, seen: Csr, neighbours: Csr, keep_seen: bool) -> None:
    """The strip starts at item `first`."""
    for lane in range(len(seen.offsets) - 1):
        for pair in range(seen.offsets[lane], seen.offsets[lane + 1]):
            item, weight = seen.columns[pair], seen.values[pair]
            if not first <= item < first + len(strip):
                continue
            if not keep_seen:
                strip[item - first, lane] = -np.inf
            for e in range(neighbours.offsets[item], neighbours.offsets[item + 1]):
                strip[np.uintp(at(neighbours.columns, e)), lane] += weight * at(neighbours.values, e)


@routine
def _select(
    strip: np.ndarray, first: int, candidates: np.ndarray, bar: np.ndarray, best: np.ndarray, scores: np.ndarray
) -> None:
    """Insert into each lane's sorted list whatever beats its last entry, the bar. The earlier item wins a tie."""
    zero, last = zeros(BLOCK), best.shape[1] - 1
    for item in candidates:
        winners = above(load(strip, (item - first, 0), zero), load(bar, 0, zero))
        while winners:
            lane = trailing_zeros(winners)
            winners &= winners - np.uint64(1)
            score, place = at(strip, (item - first, lane)), last
            while place > 0 and at(scores, (lane, place - 1)) < score:
                scores[lane, np.uintp(place)] = at(scores, (lane, place - 1))
                best[lane, np.uintp(place)] = at(best, (lane, place - 1))
                place -= 1
            scores[lane, place], best[lane, place] = score, item
            bar[lane] = scores[lane, last]
