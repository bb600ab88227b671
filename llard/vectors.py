"""Rows of a matrix as vectors. A row of zeros stands for one that is not known."""

import numpy as np
from numpy.typing import ArrayLike

# What is left of a row that equals the mean is rounding error, which must not be scaled up to length 1.
_NEGLIGIBLE = 1e-5
_PAIRS_PER_CHUNK = 2048


def known_rows(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors.any(axis=1))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))[:, None]
    return np.divide(vectors, lengths, out=np.zeros(vectors.shape, np.float32), where=lengths > _NEGLIGIBLE)


def row_dots(left: np.ndarray, left_rows: ArrayLike, right: np.ndarray, right_rows: ArrayLike) -> np.ndarray:
    """left[a]·right[b] for each a and b, without gathering all the rows at once."""
    a, b = np.asarray(left_rows), np.asarray(right_rows)
    dots = np.empty(len(a), np.float32)
    for start in range(0, len(a), _PAIRS_PER_CHUNK):
        chunk = slice(start, start + _PAIRS_PER_CHUNK)
        dots[chunk] = np.einsum("nd,nd->n", left[a[chunk]], right[b[chunk]])
    return dots
