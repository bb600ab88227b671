"""Propagation as CSR products that keep each row's sum in registers.

The last layer is computed at the wanted rows only. The backward pass is Horner's rule, V ← G + AᵀV, where
the gradient G stays in compact form, and the same walk over the edges gives their gradients.
"""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from llard_kernels._graph import Graph
from llard_kernels.cpu.compiling import (
    BLOCK,
    NARROW,
    WIDE,
    Csr,
    array,
    chosen_rows,
    empty,
    inlined,
    padded,
    parallel,
    serial,
    threads,
    unpadded,
)
from llard_kernels.cpu.simd import Vector, at, load, store, total, zeros

_NO_ROWS, _NO_SLOTS = np.empty((0, 0), np.float32), np.empty(0, np.int32)


def forward(
    graph: Graph, values: Tensor | None, x: Tensor, layers: int, rows: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    matrix = array(graph.offsets), array(graph.columns), array(graph.values if values is None else values)
    wanted, slots = _find_slots(graph, rows)
    first, tasks = padded(x), threads()
    later = empty(layers - 1, *first.shape)
    powers = [first, *later]
    for source, power in zip(powers, later, strict=False):
        _hop(*matrix, source, power, tasks)
    result = empty(len(wanted), first.shape[1])
    _finish_rows(*matrix, first, later, powers[-1], wanted, slots, result, tasks)
    return unpadded(result, x.shape[1]), [torch.from_numpy(power) for power in powers]


def backward(
    graph: Graph, values: Tensor | None, grad: Tensor, layers: int, rows: Tensor | None, powers: list[Tensor]
) -> tuple[Tensor, Tensor | None]:
    transposed = array(graph.values) if values is None else reversed_edges(graph, array(values))
    wanted, slots = _find_slots(graph, rows)
    seed, tasks, mean = padded(grad), threads(), 1 / (layers + 1)
    if rows is not None:
        incoming, seed = seed, empty(len(wanted) + 1, seed.shape[1])
        _merge_repeats(incoming, wanted, slots, seed)
    matrix = array(graph.offsets), array(graph.columns), transposed
    grad_transposed = np.zeros(graph.edges if powers else 0, np.float32)
    source, source_slots = seed, _NO_SLOTS if rows is None else slots
    for layer in reversed(range(layers)):
        out, below = empty(graph.nodes, seed.shape[1]), array(powers[layer]) if powers else _NO_ROWS
        scale = 1.0 if layer else mean
        _hop_back(*matrix, source, source_slots, seed, slots, below, scale, out, grad_transposed, tasks)
        source, source_slots = out, _NO_SLOTS
    grad_values = torch.from_numpy(reversed_edges(graph, grad_transposed)).mul_(mean) if powers else None
    return unpadded(source, grad.shape[1]), grad_values


def _find_slots(graph: Graph, rows: Tensor | None) -> tuple[np.ndarray, np.ndarray]:
    """The wanted rows, and each node's slot: its first place among them, or one past their end."""
    wanted = chosen_rows(rows, graph.nodes)
    return wanted, _first_places(wanted, graph.nodes)


@serial
def _first_places(wanted: np.ndarray, nodes: int) -> np.ndarray:
    slots = np.empty(nodes, np.int32)
    slots.fill(len(wanted))
    for place in range(len(wanted) - 1, -1, -1):
        slots[wanted[place]] = place
    return slots


@serial
def _merge_repeats(grad: np.ndarray, wanted: np.ndarray, slots: np.ndarray, seed: np.ndarray) -> None:
    """Sum each node's gradients into its slot. The spare last row is the zero gradient of all other nodes."""
    zero = zeros(NARROW)
    seed[-1].fill(0)
    for place, node in enumerate(wanted):
        slot = slots[node]
        for column in range(0, grad.shape[1], NARROW):
            earlier = zero if slot == place else load(seed, (slot, column), zero)
            store(seed, (slot, column), earlier + load(grad, (place, column), zero))


def reversed_edges(graph: Graph, values: np.ndarray) -> np.ndarray:
    """For each edge, the value of its reverse. Edges run along the last axis."""
    result = np.empty_like(values)
    for source, out in zip(np.atleast_2d(values), np.atleast_2d(result), strict=True):
        _permute(source, array(graph.reverse), out)
    return result


@parallel
def _permute(values: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    for e in prange(len(order)):
        out[e] = at(values, at(order, e))


@inlined
def _row_product(matrix: Csr, row: int, x: np.ndarray, column: int, sums: Vector) -> Vector:
    for e in range(at(matrix.offsets, row), at(matrix.offsets, row + 1)):
        sums += at(matrix.values, e) * load(x, (at(matrix.columns, e), column), sums)
    return sums


@parallel
def _hop(
    offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, x: np.ndarray, out: np.ndarray, tasks: int
) -> None:
    """out = A x. Threads take blocks of rows in turn, which evens out heavy rows."""
    for task in prange(tasks):
        matrix, width = Csr(offsets, columns, values), x.shape[1]
        for start in range(task * BLOCK, len(out), tasks * BLOCK):
            for row in range(start, min(start + BLOCK, len(out))):
                for column in range(0, width - NARROW, WIDE):
                    store(out, (row, column), _row_product(matrix, row, x, column, zeros(WIDE)))
                if width % WIDE:
                    store(out, (row, width - NARROW), _row_product(matrix, row, x, width - NARROW, zeros(NARROW)))


@inlined
def _layer_mean(
    matrix: Csr, row: int, first: np.ndarray, later: np.ndarray, last: np.ndarray, column: int, zero: Vector
) -> Vector:
    sums = load(first, (row, column), zero)
    for layer in range(len(later)):
        sums += load(later, (layer, row, column), zero)
    return _row_product(matrix, row, last, column, sums) * (1 / (len(later) + 2))


@parallel
def _finish_rows(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    first: np.ndarray,
    later: np.ndarray,
    last: np.ndarray,
    wanted: np.ndarray,
    slots: np.ndarray,
    out: np.ndarray,
    tasks: int,
) -> None:
    """The last hop and the mean over layers, once for each distinct wanted row."""
    for task in prange(tasks):
        matrix, width = Csr(offsets, columns, values), first.shape[1]
        for start in range(task * BLOCK, len(out), tasks * BLOCK):
            for place in range(start, min(start + BLOCK, len(out))):
                row, tail = wanted[place], width - NARROW
                if slots[row] == place:
                    for column in range(0, tail, WIDE):
                        store(out, (place, column), _layer_mean(matrix, row, first, later, last, column, zeros(WIDE)))
                    if width % WIDE:
                        store(out, (place, tail), _layer_mean(matrix, row, first, later, last, tail, zeros(NARROW)))
    for place, row in enumerate(wanted):
        if slots[row] != place:
            for column in range(0, first.shape[1], NARROW):
                store(out, (place, column), load(out, (slots[row], column), zeros(NARROW)))


@inlined
def _row_back(
    matrix: Csr,
    row: int,
    source: np.ndarray,
    source_slots: np.ndarray,
    below: np.ndarray,
    grad_values: np.ndarray,
    column: int,
    sums: Vector,
) -> Vector:
    own = load(below, (row, column), sums) if len(below) else sums
    for e in range(at(matrix.offsets, row), at(matrix.offsets, row + 1)):
        node = at(matrix.columns, e)
        other = load(source, (at(source_slots, node) if len(source_slots) else node, column), sums)
        sums += at(matrix.values, e) * other
        if len(below):
            grad_values[np.uintp(e)] += total(own * other)
    return sums


@parallel
def _hop_back(
    offsets: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    source: np.ndarray,
    source_slots: np.ndarray,
    seed: np.ndarray,
    slots: np.ndarray,
    below: np.ndarray,
    scale: float,
    out: np.ndarray,
    grad_values: np.ndarray,
    tasks: int,
) -> None:
    """out = scale · (G + Aᵀ V), and d(Aᵀ)_ab += below_a·V_b unless `below` is empty.

    `values` are those of Aᵀ. G is `seed` by `slots`. V is `source`, by `source_slots` unless those are empty.
    """
    for task in prange(tasks):
        matrix, width = Csr(offsets, columns, values), out.shape[1]
        for start in range(task * BLOCK, len(out), tasks * BLOCK):
            for row in range(start, min(start + BLOCK, len(out))):
                slot, tail = slots[row], width - NARROW
                for column in range(0, tail, WIDE):
                    wide = load(seed, (slot, column), zeros(WIDE))
                    wide = _row_back(matrix, row, source, source_slots, below, grad_values, column, wide)
                    store(out, (row, column), wide * scale)
                if width % WIDE:
                    narrow = load(seed, (slot, tail), zeros(NARROW))
                    narrow = _row_back(matrix, row, source, source_slots, below, grad_values, tail, narrow)
                    store(out, (row, tail), narrow * scale)
