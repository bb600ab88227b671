"""A row of the product at a time, summed in a dense row that each thread keeps and clears."""

import numpy as np
from numba import prange
from scipy.sparse import csr_array

from llard_kernels.cpu.compiling import Csr, csr_arrays, parallel, require_indices, routine, threads
from llard_kernels.cpu.simd import at


def product_top_k(
    left: csr_array, right: csr_array, k: int, without: csr_array, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    columns, values = np.full((left.shape[0], k), -1), np.zeros((left.shape[0], k), np.float32)
    sums = np.zeros((threads(), right.shape[1]), np.float32)
    _top_k(*csr_arrays(left), *csr_arrays(right), *csr_arrays(without)[:2], scale, sums, columns, values)
    return columns, values


def product_at(left: csr_array, right: csr_array, columns: np.ndarray) -> np.ndarray:
    require_indices("columns", columns.ravel(), right.shape[1])
    values, sums = np.empty(columns.shape, np.float32), np.zeros((threads(), right.shape[1]), np.float32)
    _at(*csr_arrays(left), *csr_arrays(right), sums, columns, values)
    return values


@routine
def _add_row(left: Csr, right: Csr, row: int, sums: np.ndarray) -> None:
    for entry in range(left.offsets[row], left.offsets[row + 1]):
        inner, weight = left.columns[entry], left.values[entry]
        for e in range(right.offsets[inner], right.offsets[inner + 1] if weight else 0):
            sums[np.uintp(at(right.columns, e))] += weight * at(right.values, e)


@parallel
def _top_k(
    left_offsets: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_offsets: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    without_offsets: np.ndarray,
    without_columns: np.ndarray,
    scale: np.ndarray,
    all_sums: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    for task in prange(len(all_sums)):
        left, right = Csr(left_offsets, left_columns, left_values), Csr(right_offsets, right_columns, right_values)
        sums = all_sums[task]
        for row in range(task, len(columns), len(all_sums)):
            _add_row(left, right, row, sums)
            for column in without_columns[without_offsets[row] : without_offsets[row + 1]]:
                sums[column] = 0
            best, heap = columns[row], values[row]
            for inner in left_columns[left_offsets[row] : left_offsets[row + 1]]:
                for e in range(right_offsets[inner], right_offsets[inner + 1]):
                    column = at(right_columns, e)
                    value = at(sums, column) * at(scale, column)
                    sums[np.uintp(column)] = 0
                    if value > at(heap, 0):
                        _replace_least(heap, best, value, column)


@routine
def _replace_least(heap: np.ndarray, columns: np.ndarray, value: float, column: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        right = min(child + 1, len(heap) - 1)
        child += heap[np.uintp(right)] < heap[np.uintp(child)]
        if heap[np.uintp(child)] >= value:
            break
        heap[np.uintp(place)], columns[np.uintp(place)] = heap[np.uintp(child)], columns[np.uintp(child)]
        place = child
    heap[place], columns[place] = value, column


@parallel
def _at(
    left_offsets: np.ndarray,
    left_columns: np.ndarray,
    left_values: np.ndarray,
    right_offsets: np.ndarray,
    right_columns: np.ndarray,
    right_values: np.ndarray,
    all_sums: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    for task in prange(len(all_sums)):
        left, right = Csr(left_offsets, left_columns, left_values), Csr(right_offsets, right_columns, right_values)
        sums = all_sums[task]
        for row in range(task, len(columns), len(all_sums)):
            for column in columns[row]:  # Only these are read, so only these are cleared.
                sums[column] = 0
            _add_row(left, right, row, sums)
            for place in range(columns.shape[1]):
                values[row, place] = at(sums, at(columns, (row, place)))
