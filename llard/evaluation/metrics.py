"""Recall and NDCG of ranked lists."""

import numpy as np
from scipy.sparse import csr_array

CUTOFFS = (10, 20)
METRICS = tuple(f"{name}@{k}" for k in CUTOFFS for name in ("recall", "ndcg"))


def find_hits(lists: np.ndarray, relevant: csr_array) -> np.ndarray:
    """Whether each entry of `lists` is in the same row of `relevant`. Padding, −1, is never a hit."""
    rows = np.repeat(np.arange(len(lists)), lists.shape[1])
    found = relevant[rows, lists.ravel()] if lists.size else np.zeros(0)
    return (found != 0).reshape(lists.shape) & (lists >= 0)


def recall(hits: np.ndarray, relevant_counts: np.ndarray, k: int) -> np.ndarray:
    return hits[:, :k].sum(1) / relevant_counts


def ndcg(hits: np.ndarray, relevant_counts: np.ndarray, k: int) -> np.ndarray:
    """The ideal list has min(k, relevant) hits. Both sums run in the same order, so a perfect list gives exactly 1."""
    discounts = 1 / np.log2(np.arange(2, k + 2))
    gained = (hits[:, :k] * discounts[: hits.shape[1]]).cumsum(1)[:, -1]
    return gained / discounts.cumsum()[np.minimum(relevant_counts, k) - 1]


def all_metrics(hits: np.ndarray, relevant_counts: np.ndarray) -> dict[str, np.ndarray]:
    """Each of METRICS for each list."""
    return {f"{metric.__name__}@{k}": metric(hits, relevant_counts, k) for k in CUTOFFS for metric in (recall, ndcg)}
