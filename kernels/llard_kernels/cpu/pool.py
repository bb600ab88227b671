"""Forward, threads share out the sums. Backward, each owns some rows of the table, so that none needs a lock."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from llard_kernels.cpu.compiling import (
    NARROW,
    array,
    empty,
    padded,
    parallel,
    require_indices,
    routine,
    threads,
    unpadded,
)
from llard_kernels.cpu.simd import at, load, store, zeros


def forward(table: Tensor, rows: Tensor, weights: Tensor, filters: Tensor) -> Tensor:
    values, chosen = padded(table), array(rows)
    require_indices("rows", chosen.ravel(), len(table))
    out = empty(len(rows), values.shape[1])
    threads()
    _forward(values, chosen, array(weights), padded(filters), out)
    return unpadded(out, table.shape[1])


def backward(
    table: Tensor, rows: Tensor, weights: Tensor, filters: Tensor, grad: Tensor, to_filters: bool
) -> tuple[Tensor, Tensor | None]:
    values, width = padded(table), table.shape[1]
    grad_table, shares = torch.zeros(values.shape), torch.zeros(threads(), len(filters), values.shape[1])
    inputs = values, array(rows), array(weights), padded(filters), padded(grad)
    owners = np.arange(len(table), dtype=np.int32) % len(shares)
    _backward(*inputs, to_filters, owners, grad_table.numpy(), shares.numpy())
    return grad_table[:, :width], shares.sum(0)[:, :width] if to_filters else None


@parallel
def _forward(table: np.ndarray, rows: np.ndarray, weights: np.ndarray, filters: np.ndarray, out: np.ndarray) -> None:
    for a in prange(len(rows)):
        _sum_row(table, rows[a], weights[a], filters, out[a])


@routine
def _sum_row(table: np.ndarray, rows: np.ndarray, weights: np.ndarray, filters: np.ndarray, out: np.ndarray) -> None:
    zero = zeros(NARROW)
    for column in range(0, table.shape[1], NARROW):
        total = zero
        for place in range(len(rows)):
            row, weight = at(rows, place), at(weights, place)
            if weight != 0:
                total += load(table, (row, column), zero) * (load(filters, (place, column), zero) * weight)
        store(out, column, total)


@parallel
def _backward(
    table: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    filters: np.ndarray,
    grad: np.ndarray,
    to_filters: bool,
    owners: np.ndarray,
    grad_table: np.ndarray,
    shares: np.ndarray,
) -> None:
    for task in prange(len(shares)):
        _add_gradients(table, rows, weights, filters, grad, to_filters, owners, task, grad_table, shares[task])


@routine
def _add_gradients(
    table: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    filters: np.ndarray,
    grad: np.ndarray,
    to_filters: bool,
    owners: np.ndarray,
    task: int,
    grad_table: np.ndarray,
    share: np.ndarray,
) -> None:
    zero, own = zeros(NARROW), np.empty(rows.shape[1], np.int64)
    for a in range(len(rows)):
        count = 0
        for place in range(rows.shape[1]):  # Without a branch, which would be mispredicted half of the time.
            own[np.uintp(count)] = place
            count += (at(owners, at(rows, (a, place))) == task) & (at(weights, (a, place)) != 0)
        for place in own[:count]:
            row, weight = at(rows, (a, place)), at(weights, (a, place))
            for column in range(0, table.shape[1], NARROW):
                flow = load(grad, (a, column), zero) * weight
                term = flow * load(filters, (place, column), zero)
                store(grad_table, (row, column), load(grad_table, (row, column), zero) + term)
                if to_filters:
                    term = flow * load(table, (row, column), zero)
                    store(share, (place, column), load(share, (place, column), zero) + term)
