"""Parts of a product of two sparse matrices, which is never stored. These take and give SciPy and NumPy arrays."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from llard_kernels import reference
from llard_kernels._backends import cpu_kernels_for


def product_top_k(
    left: csr_array, right: csr_array, k: int, without: csr_array, scale: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k highest positive entries in each row of left · right · diag(scale), leaving out those of `without`.

    Returns:
        Their columns and their values, both (n, k), in no order. A place that is left over holds −1 and 0.
    """
    scale = np.ones(right.shape[1], np.float32) if scale is None else np.require(scale, np.float32, ["C", "W"])
    if k < 1 or without.shape != (left.shape[0], right.shape[1]) or scale.shape != right.shape[1:]:
        raise ValueError("k must be at least 1, without must have the product's shape, and scale its width")
    return _kernels(left, right).product_top_k(left.tocsr(), right.tocsr(), k, without.tocsr(), scale)


def product_at(left: csr_array, right: csr_array, columns: np.ndarray) -> np.ndarray:
    """(left · right)[a, columns[a, p]] for each row a and place p."""
    if columns.ndim != 2 or len(columns) != left.shape[0]:
        raise ValueError("columns must have one row for each row of left")
    return _kernels(left, right).product_at(left.tocsr(), right.tocsr(), np.require(columns, np.int64, ["C", "W"]))


def _kernels(left: csr_array, right: csr_array) -> Any:
    if left.shape[1] != right.shape[0]:
        raise ValueError(f"left has {left.shape[1]} columns, but right has {right.shape[0]} rows")
    return cpu_kernels_for("sparse_product", torch.empty(0, dtype=torch.float32, device="cpu")) or reference
