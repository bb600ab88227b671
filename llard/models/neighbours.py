"""Sparse item × item matrices that keep each item's strongest neighbours."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from llard.data.histories import Histories
from llard_kernels import product_top_k

_LONGEST_HISTORY = 1000  # Counting which items go together costs the square of a history's length.


def latest(likes: Histories) -> Histories:
    """Each user's last events, or an even sample of them in a log without times."""
    if likes.lengths.max() <= _LONGEST_HISTORY:
        return likes
    strides = 1 if likes.is_ordered else np.repeat(-(-likes.lengths // _LONGEST_HISTORY), likes.lengths)
    steps, skipped = np.divmod(likes.steps_back(), strides)
    return likes.where((steps < _LONGEST_HISTORY) & (skipped == 0))


def largest_of_product(left: csr_array, right: csr_array, count: int) -> csr_array:
    """The `count` largest entries in each row of a square product, apart from its diagonal."""
    size = left.shape[0]
    columns, values = product_top_k(left, right, min(count, size), eye_array(size, dtype=np.float32, format="csr"))
    return as_matrix(columns, size, values)


def as_matrix(lists: np.ndarray, width: int, values: np.ndarray | None = None) -> csr_array:
    """A row for each list of columns, in which −1 is no entry."""
    is_entry = lists >= 0
    offsets = np.append(0, is_entry.sum(1).cumsum())
    offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)  # SciPy widens the columns to match.
    data = np.ones(offsets[-1], np.float32) if values is None else values[is_entry]
    return csr_array((data, lists[is_entry].astype(np.int32), offsets), (len(lists), width))
