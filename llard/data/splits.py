"""From a log to a numbered `Dataset` and its test pairs.

A log has string columns `user` and `item`, and perhaps `time` and `review`. A catalogue has `id`, `text` and, for
items, perhaps `title`. No result here depends on the order of a log's distinct pairs.
"""

import hashlib
from typing import Literal

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset, pair_keys
from llard.data.filtering import merge_repeats
from llard.errors import LlardError

Strategy = Literal["random", "time", "leave-last-out"]

_TRAIN, _VALID, _TEST = range(3)
_HELD_OUT_SHARE = 0.2  # Of each held-out part, for 3:1:1.


def split(
    log: pd.DataFrame,
    strategy: Strategy = "random",
    seed: int = 0,
    *,
    items: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
) -> tuple[Dataset, pd.DataFrame]:
    """Divide a log into training, validation and test pairs.

    `random` is 3:1:1 by a seeded hash of each pair's ids, so one user's rows never move another's. `time` is 3:1:1 at
    two moments that all users share. `leave-last-out` tests on each user's last pair and validates on the one before.
    """
    log = merge_repeats(_coded(log))
    part = _parts(log, strategy, seed, last=_TEST)
    return given(log[part == _TRAIN], log[part == _VALID], log[part == _TEST], items=items, users=users)


def hold_out(
    log: pd.DataFrame,
    strategy: Strategy = "random",
    seed: int = 0,
    *,
    items: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
) -> Dataset:
    """Like `split`, but 4:1 with no test part, so that `merged()` gives the whole log back."""
    log = merge_repeats(_coded(log))
    part = _parts(log, strategy, seed, last=_VALID)
    return build_dataset(log[part == _TRAIN], log[part == _VALID], items=items, users=users)


def given(
    train: pd.DataFrame,
    valid: pd.DataFrame | None,
    test: pd.DataFrame,
    *,
    items: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
) -> tuple[Dataset, pd.DataFrame]:
    """A split that is already made. A pair that is in several logs stays in the earliest of them alone."""
    dataset = build_dataset(train, valid, items=items, users=users)
    return dataset, unseen_pairs(test, dataset)


def build_dataset(
    train: pd.DataFrame,
    valid: pd.DataFrame | None = None,
    *,
    items: pd.DataFrame | None = None,
    users: pd.DataFrame | None = None,
) -> Dataset:
    """Number the users and items of `train` and `valid` by their sorted ids. Others in a catalogue are left out."""
    if train.empty:
        raise LlardError("There are no interactions to train on.")
    train = merge_repeats(train)
    valid = train.iloc[:0] if valid is None else merge_repeats(valid)
    both = pd.concat([train.filter(["user", "item", "review"]), valid.filter(["user", "item", "review"])])
    user_rows, user_ids = _number(both["user"])
    item_rows, item_ids = _number(both["item"])
    pairs = pd.DataFrame({"user": user_rows, "item": item_rows})
    if "review" in both:
        pairs["review"] = as_text(both["review"]).array
    # The first row of each pair, in sorted order. Training rows come first, so they win.
    rows = np.unique(pair_keys(user_rows, item_rows, len(item_ids)), return_index=True)[1]
    return Dataset(
        users=_describe(user_ids, users, ["text"]),
        items=_describe(item_ids, items, ["title", "text"]),
        train=pairs.iloc[rows[rows < len(train)]].reset_index(drop=True),
        valid=pairs.iloc[rows[rows >= len(train)]].reset_index(drop=True),
    )


def with_earlier_events(dataset: Dataset, log: pd.DataFrame, events: pd.DataFrame, strategy: Strategy) -> Dataset:
    """For a dataset that `split` made of the pairs in `log`. No event is later than the last pair of its part."""
    if strategy == "random":  # What is to be predicted is not the future.
        ours = pd.MultiIndex.from_frame(dataset.with_ids(dataset.merged().train[["user", "item"]]))
        pairs, divided = (pd.MultiIndex.from_frame(each[["user", "item"]]) for each in (events, log))
        return dataset.with_events(events[pairs.isin(ours) | ~pairs.isin(divided)].assign(time=np.nan))
    (users, items), owners = dataset.numbers(log), dataset.numbers(events)[0]
    known, limits = (users >= 0) & (items >= 0), []
    for part in (dataset.train_matrix, dataset.merged().train_matrix):
        times = log["time"][known].where(part[users[known], items[known]] > 0)
        last = times.groupby(users[known]).max().reindex(owners).to_numpy()
        limits.append(events["time"].to_numpy() <= (times.max() if strategy == "time" else last))
    if strategy == "leave-last-out":  # The users share no present.
        events = events.assign(time=events["time"].groupby(owners).rank(method="first"))
    return dataset.with_events(events[limits[0]], events[limits[1] & ~limits[0]])


def unseen_pairs(log: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """The distinct pairs of a log, as ids, that are neither training nor validation pairs of the dataset."""
    user_rows, user_ids = _number(log["user"])
    item_rows, item_ids = _number(log["item"])
    distinct = np.sort(pd.unique(pair_keys(user_rows, item_rows, len(item_ids))))
    user_rows, item_rows = np.divmod(distinct, len(item_ids))
    users = pd.Index(dataset.users["id"]).get_indexer(user_ids)[user_rows]
    items = pd.Index(dataset.items["id"]).get_indexer(item_ids)[item_rows]
    seen = (users >= 0) & (items >= 0)
    if seen.any():
        seen[seen] = (dataset.train_matrix + dataset.valid_matrix)[users[seen], items[seen]] > 0
    return pd.DataFrame({"user": user_ids[user_rows[~seen]], "item": item_ids[item_rows[~seen]]})


def _coded(log: pd.DataFrame) -> pd.DataFrame:
    """With ids as categories, so that their text is hashed once and later steps work on integers."""
    return log.assign(**{column: pd.Categorical.from_codes(*_number(log[column])) for column in ("user", "item")})


def _parts(log: pd.DataFrame, strategy: Strategy, seed: int, last: int) -> np.ndarray:
    """The part of each row, from _TRAIN to `last`."""
    cuts = 1 - _HELD_OUT_SHARE * np.arange(last, 0, -1)
    if strategy == "random":
        drawn = pd.Series(draws(log, seed))
        lowest = drawn == drawn.groupby(pd.factorize(log["user"])[0]).transform("min")
        return np.where(lowest, _TRAIN, np.searchsorted(cuts, drawn))  # Every user keeps a pair to train on.
    if "time" not in log or log["time"].isna().any():
        raise LlardError(f"A {strategy} split needs a time on every row. Name the time column, or split at random.")
    if strategy == "time":
        # Rows of one moment share their rank, so that no cut falls between them.
        return np.searchsorted(cuts * len(log), log["time"].rank(method="min") - 0.5)
    moments = pd.DataFrame({"user": pd.factorize(log["user"])[0], "time": log["time"].array, "tie": draws(log, seed)})
    histories = moments.sort_values(["time", "tie"]).groupby("user")
    from_start, from_end = histories.cumcount(), histories.cumcount(ascending=False)
    return (last - from_end).where((from_end < last) & (from_start > 0), _TRAIN).sort_index().to_numpy()


def draws(log: pd.DataFrame, seed: int) -> np.ndarray:
    """A number in [0, 1] for each row, which depends on the seed and its two ids alone."""
    mixed = np.zeros(len(log), np.uint64)
    for column in ("user", "item"):
        rows, ids = pd.factorize(log[column])
        key = hashlib.sha256(f"{column} {seed}".encode()).hexdigest()[:16]
        hashes = pd.util.hash_array(np.asarray(ids, dtype=object), hash_key=key, categorize=False)
        mixed = pd.util.hash_array(mixed ^ hashes[rows])
    return mixed / 2.0**64


def _number(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among the sorted distinct ids, and those ids."""
    rows, distinct = pd.factorize(ids)
    places, in_order = pd.factorize(distinct.astype(str), sort=True)  # A categorical would sort by its categories.
    return places[rows].astype(np.int64, copy=False), in_order


def _describe(ids: pd.Index, catalogue: pd.DataFrame | None, columns: list[str]) -> pd.DataFrame:
    known = pd.DataFrame() if catalogue is None else catalogue.drop_duplicates("id").set_index("id")
    described = known.reindex(index=ids, columns=columns)
    return pd.DataFrame({"id": ids, **{column: as_text(described[column]).array for column in columns}})


def as_text(column: pd.Series) -> pd.Series:
    """A column of plain strings, with "" for what is missing."""
    return column.astype("string").fillna("").astype(str)
