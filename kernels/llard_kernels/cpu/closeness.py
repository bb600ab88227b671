"""Up to BLOCK items of one user at a time, one per lane, against that user's history a tile at a time."""

import numpy as np
import torch
from numba import prange
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array
from torch import Tensor

from llard_kernels.cpu.compiling import (
    BLOCK,
    array,
    csr_arrays,
    empty,
    parallel,
    require_indices,
    routine,
    serial,
    threads,
)
from llard_kernels.cpu.simd import above, at, exp, load, store, zeros
from llard_kernels.cpu.tiles import gather, set_product, set_transposed


def closeness(
    vectors: Tensor, histories: csr_array, users: Tensor, items: Tensor, weights: Tensor, sharpness: np.ndarray
) -> tuple[Tensor, Tensor]:
    owners, asked, (count, width), tasks = array(users), array(items), vectors.shape, threads()
    require_indices("users", owners, histories.shape[0])
    require_indices("items", asked, count)
    offsets, members, _ = csr_arrays(histories)
    sums, nearest = empty(len(asked), len(sharpness)), np.full((len(asked), 2), -1)
    rows, lanes, tiles = empty(tasks, BLOCK, width), empty(tasks, width, BLOCK), empty(tasks, BLOCK, BLOCK)
    scratch = rows, lanes, tiles, empty(tasks, len(sharpness), BLOCK), empty(tasks, 2, BLOCK)
    pairs = _block_starts(owners), owners, asked
    _closeness(array(vectors), offsets, members, *pairs, array(weights), sharpness, *scratch, sums, nearest)
    return torch.from_numpy(sums), torch.from_numpy(nearest)


@serial
def _block_starts(users: np.ndarray) -> np.ndarray:
    starts, blocks = np.zeros(len(users) + 1, np.int64), 0
    for pair in range(1, len(users) + 1):
        if pair == len(users) or users[pair] != users[pair - 1] or pair - starts[blocks] == BLOCK:
            blocks += 1
            starts[blocks] = pair
    return starts[: blocks + 1]


@parallel
def _closeness(
    vectors: np.ndarray,
    offsets: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    weights: np.ndarray,
    sharpness: np.ndarray,
    rows: np.ndarray,
    lanes: np.ndarray,
    tiles: np.ndarray,
    totals: np.ndarray,
    highest: np.ndarray,
    sums: np.ndarray,
    nearest: np.ndarray,
) -> None:
    for task in prange(len(tiles)):
        for block in range(task, len(starts) - 1, len(tiles)):
            start, stop = starts[block], starts[block + 1]
            asked, history = items[start:stop], members[offsets[users[start]] : offsets[users[start] + 1]]
            set_transposed(lanes[task], gather(rows[task], vectors, asked), 1.0)
            totals[task].fill(0)
            highest[task].fill(np.inf)
            highest[task, :, : len(asked)].fill(-np.inf)
            for first in range(0, len(history), BLOCK):
                some = history[first : first + BLOCK]
                set_product(tiles[task], gather(rows[task], vectors, some), lanes[task])
                _keep_nearest(tiles[task], some, asked, highest[task], nearest[start:stop])
                entry = offsets[users[start]] + first
                _add_terms(tiles[task], weights[entry : entry + len(some)], sharpness, totals[task])
            for lane in range(len(asked)):
                for t in range(len(sharpness)):
                    sums[start + lane, t] = totals[task, t, lane]


@routine
def _keep_nearest(
    tile: np.ndarray, members: np.ndarray, asked: np.ndarray, highest: np.ndarray, nearest: np.ndarray
) -> None:
    """Also strikes out each item's cosine with itself."""
    zero = zeros(BLOCK)
    for place, member in enumerate(members):
        is_asked = False
        for lane in range(len(asked)):
            is_asked |= at(asked, lane) == member
        for lane in range(len(asked) if is_asked else 0):
            if asked[lane] == member:
                tile[place, lane] = -np.inf
        winners = above(load(tile, (place, 0), zero), load(highest, (1, 0), zero))
        while winners:
            won = trailing_zeros(winners)
            winners &= winners - np.uint64(1)
            cosine = at(tile, (place, won))
            if cosine > highest[0, won]:
                highest[1, won], nearest[won, 1] = highest[0, won], nearest[won, 0]
                highest[0, won], nearest[won, 0] = cosine, member
            else:
                highest[1, won], nearest[won, 1] = cosine, member


@routine
def _add_terms(tile: np.ndarray, weights: np.ndarray, sharpness: np.ndarray, totals: np.ndarray) -> None:
    zero = zeros(BLOCK)
    for t in range(len(sharpness)):
        part = zero  # Summing in two levels keeps a long history accurate.
        for place in range(len(weights)):
            part += exp((load(tile, (place, 0), zero) - 1.0) * sharpness[t]) * weights[place, t]
        store(totals, (t, 0), load(totals, (t, 0), zero) + part)
