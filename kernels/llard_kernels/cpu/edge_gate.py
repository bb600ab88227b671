"""The gate's network, forward and backward, fused a block of nodes at a time.

Hidden units are padded to groups of WIDE, so that one uint64 records which of a group passed the relu.
"""

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.nn.functional import pad

from llard_kernels._graph import Graph
from llard_kernels.cpu.compiling import BLOCK, NARROW, WIDE, array, empty, padded, parallel, routine, threads, unpadded
from llard_kernels.cpu.linear import product
from llard_kernels.cpu.propagate import reversed_edges
from llard_kernels.cpu.simd import above, at, load, maximum, store, total, where, zeros
from llard_kernels.cpu.tiles import add_product, set_product


def forward(graph: Graph, x: Tensor, sides: Tensor, b1: Tensor, w2: Tensor) -> tuple[Tensor, Tensor]:
    nodes, (left, right), tasks = array(x), padded(sides, WIDE), threads()
    hidden = left.shape[1]
    from_columns = array(product(x, None, torch.from_numpy(right)))
    scores, passed = empty(graph.edges), np.empty((hidden // WIDE, graph.edges), np.uint64)
    weights = left, padded(b1, WIDE), padded(w2, WIDE)
    structure = array(graph.offsets), array(graph.columns)
    _score_edges(*structure, nodes, *weights, from_columns, empty(tasks, BLOCK, hidden), scores, passed)
    return torch.from_numpy(scores), torch.from_numpy(passed)


def backward(graph: Graph, x: Tensor, sides: Tensor, passed: Tensor, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    _, d, hidden = sides.shape
    both, tasks = 2 * WIDE * len(passed), threads()
    stacked = padded(pad(sides, (0, -hidden % WIDE)).transpose(1, 2).reshape(both, d))
    grad_x, products = empty(graph.nodes, d + -d % NARROW), torch.zeros(tasks, d + 1, both, dtype=torch.float32)
    # Reversing in a pass of its own lets many cache misses overlap, which short rows would not.
    own = array(passed), array(grad)
    edges = array(graph.offsets), *own, *(reversed_edges(graph, values) for values in own)
    _spread(*edges, array(x), stacked, empty(tasks, BLOCK, both), grad_x, products.numpy())
    summed = products.sum(0).unflatten(1, (2, -1)).transpose(0, 1)[..., :hidden]
    return unpadded(grad_x, d), summed[:, :d], summed[0, d]


@parallel
def _score_edges(
    offsets: np.ndarray,
    columns: np.ndarray,
    x: np.ndarray,
    left: np.ndarray,
    b1: np.ndarray,
    w2: np.ndarray,
    from_columns: np.ndarray,
    tiles: np.ndarray,
    scores: np.ndarray,
    passed: np.ndarray,
) -> None:
    for task in prange(len(tiles)):
        from_rows, zero = tiles[task], zeros(WIDE)
        for start in range(task * BLOCK, len(x), len(tiles) * BLOCK):
            set_product(from_rows, x[start : start + BLOCK], left)
            for group in range(len(passed)):
                unit = group * WIDE
                for row in range(start, min(start + BLOCK, len(x))):
                    own, outputs = (
                        load(from_rows, (row - start, unit), zero) + load(b1, unit, zero),
                        load(w2, unit, zero),
                    )
                    for e in range(np.uintp(offsets[row]), np.uintp(offsets[row + 1])):
                        hidden = own + load(from_columns, (at(columns, e), unit), zero)
                        passed[group, e] = above(hidden, zero)
                        score = total(maximum(hidden, zero) * outputs)
                        scores[e] = scores[e] + score if group else score


@parallel
def _spread(
    offsets: np.ndarray,
    passed: np.ndarray,
    grad: np.ndarray,
    passed_back: np.ndarray,
    grad_back: np.ndarray,
    x: np.ndarray,
    stacked: np.ndarray,
    tiles: np.ndarray,
    grad_x: np.ndarray,
    products: np.ndarray,
) -> None:
    """With S = [S₀ S₁] for a block of nodes: dx = S · stacked, and products += [x 1]ᵀ S."""
    for task in prange(len(tiles)):
        for start in range(task * BLOCK, len(x), len(tiles) * BLOCK):
            block = x[start : start + BLOCK]
            sums = tiles[task][: len(block)]
            _sum_passed(offsets[start:], passed, grad, sums, np.intp(0), products[task, -1])
            _sum_passed(offsets[start:], passed_back, grad_back, sums, len(passed) * WIDE, products[task, -1])
            set_product(grad_x[start:], sums, stacked)
            add_product(products[task], block.T, sums)


@routine
def _sum_passed(
    offsets: np.ndarray, passed: np.ndarray, grad: np.ndarray, sums: np.ndarray, first: int, totals: np.ndarray
) -> None:
    """Fill the columns of `sums` from `first` on, and add them up in `totals`."""
    for group in range(len(passed)):
        column, bits = first + group * WIDE, passed[group]
        for row in range(len(sums)):
            summed = zeros(WIDE)
            for e in range(offsets[row], offsets[row + 1]):
                summed = where(at(bits, e), summed + at(grad, e), summed)
            store(sums, (row, column), summed)
            store(totals, column, load(totals, column, summed) + summed)
