"""Scoring and selection fused: BLOCK users at a time, one per lane, so that one comparison tests them all."""

import numpy as np
import torch
from numba import prange
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array
from torch import Tensor

from llard_kernels.cpu.compiling import BLOCK, Csr, array, empty, parallel, routine, threads
from llard_kernels.cpu.simd import above, at, load, zeros
from llard_kernels.cpu.tiles import set_product, set_transposed

_MOST_SCORES_AT_ONCE = 2**28  # 1 GB. Each thread holds a strip of items × BLOCK scores.


def top_k(
    users: Tensor, items: Tensor, k: int, seen: csr_array, neighbours: csr_array | None, allowed: Tensor | None
) -> tuple[Tensor, Tensor]:
    tasks = max(min(threads(), -(-len(users) // BLOCK), _MOST_SCORES_AT_ONCE // (len(items) * BLOCK)), 1)
    best, scores = np.full((len(users), k), -1), np.full((len(users), k), -np.inf, np.float32)
    candidates = np.arange(len(items)) if allowed is None else np.flatnonzero(array(allowed))
    matrices = _arrays(seen), _arrays(csr_array((len(items),) * 2) if neighbours is None else neighbours)
    scratch = empty(tasks, users.shape[1], BLOCK), empty(tasks, len(items), BLOCK), empty(tasks, BLOCK)
    _top_k(array(users), array(items), *matrices[0], *matrices[1], candidates, *scratch, best, scores)
    return torch.from_numpy(best), torch.from_numpy(scores)


def _arrays(matrix: csr_array) -> Csr:
    kinds = zip((matrix.indptr, matrix.indices, matrix.data), (np.int64, np.int32, np.float32), strict=True)
    return Csr(*(np.require(values, kind, ["C", "W"]) for values, kind in kinds))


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
            set_product(strips[task], items, lanes[task])
            seen = Csr(seen_offsets[start : stop + 1], seen_columns, seen_values)
            _apply_histories(strips[task], seen, Csr(near_offsets, near_columns, near_values))
            _select(strips[task], candidates, bars[task], best[start:stop], scores[start:stop])


@routine
def _apply_histories(strip: np.ndarray, seen: Csr, neighbours: Csr) -> None:
    for lane in range(len(seen.offsets) - 1):
        for pair in range(seen.offsets[lane], seen.offsets[lane + 1]):
            item, weight = seen.columns[pair], seen.values[pair]
            strip[item, lane] = -np.inf
            for e in range(neighbours.offsets[item], neighbours.offsets[item + 1]):
                strip[np.uintp(at(neighbours.columns, e)), lane] += weight * at(neighbours.values, e)


@routine
def _select(strip: np.ndarray, candidates: np.ndarray, bar: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
    """Insert into each lane's sorted list whatever beats its last entry, the bar. The earlier item wins a tie."""
    bar[: len(best)], bar[len(best) :] = -np.inf, np.inf
    zero, last = zeros(BLOCK), best.shape[1] - 1
    for item in candidates:
        winners = above(load(strip, (item, 0), zero), load(bar, 0, zero))
        while winners:
            lane = trailing_zeros(winners)
            winners &= winners - np.uint64(1)
            score, place = at(strip, (item, lane)), last
            while place > 0 and at(scores, (lane, place - 1)) < score:
                scores[lane, np.uintp(place)] = at(scores, (lane, place - 1))
                best[lane, np.uintp(place)] = at(best, (lane, place - 1))
                place -= 1
            scores[lane, place], best[lane, place] = score, item
            bar[lane] = scores[lane, last]
