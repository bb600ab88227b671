"""Filters on a log: a frame with string columns `user` and `item`, and perhaps `rating`, `time` and `review`."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from llard.data.dataset import pair_keys


def merge_repeats(log: pd.DataFrame) -> pd.DataFrame:
    """Keep one row per pair: the earliest, or without times the first."""
    pairs = pd.Series(pair_codes(log))
    if np.diff(np.sort(pairs)).all():  # Sorting finds that nothing repeats several times faster than hashing.
        return log
    if "time" in log:
        pairs = pairs.reindex(log["time"].reset_index(drop=True).sort_values(kind="stable").index)
    return log[~pairs.duplicated().sort_index().to_numpy()]


def k_core(log: pd.DataFrame, k: int) -> pd.DataFrame:
    """The largest part of a log of distinct pairs in which every user and every item has at least k rows."""
    users, distinct_users = pd.factorize(log["user"])
    ends = np.stack([users, pd.factorize(log["item"])[0] + len(distinct_users)])
    degrees, kept = np.bincount(ends.ravel()), np.ones(len(log), bool)
    rows_of = csr_array(
        (np.ones(ends.size, bool), (ends.ravel(), np.tile(np.arange(len(log)), 2))), (len(degrees), len(log))
    )
    # A round touches only the rows that go, since a chain of users and items takes as many rounds as it is long.
    falling = np.flatnonzero(degrees < k)
    while len(falling):
        rows = np.unique(rows_of[falling].indices)
        rows = rows[kept[rows]]
        kept[rows] = False
        touched, losses = np.unique(ends[:, rows], return_counts=True)
        degrees[touched] -= losses
        falling = touched[(degrees[touched] < k) & (degrees[touched] > 0)]
    return log[kept]


def pair_codes(log: pd.DataFrame) -> np.ndarray:
    """One integer per row, equal for rows of the same pair."""
    items, distinct_items = pd.factorize(log["item"])
    return pair_keys(pd.factorize(log["user"])[0], items, len(distinct_items))
