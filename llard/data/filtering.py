"""Filters on a log: a frame with string columns `user` and `item`, and perhaps `rating`, `time` and `review`."""

import numpy as np
import pandas as pd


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
    users, items = pd.factorize(log["user"])[0], pd.factorize(log["item"])[0]
    rows = np.arange(len(log))
    while True:
        enough = (np.bincount(users)[users] >= k) & (np.bincount(items)[items] >= k)
        if enough.all():
            return log.iloc[rows]
        rows, users, items = rows[enough], users[enough], items[enough]


def pair_codes(log: pd.DataFrame) -> np.ndarray:
    """One integer per row, equal for rows of the same pair."""
    items, distinct_items = pd.factorize(log["item"])
    return pd.factorize(log["user"])[0] * len(distinct_items) + items
