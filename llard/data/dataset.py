"""What a model may learn from. Test pairs are kept apart, so that nothing which takes a `Dataset` can see them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from llard.data.histories import Histories
from llard.files import Format

_FORMAT = Format("dataset", 1)
TABLES = ("users", "items", "train", "valid")
_EVENTS = "histories.parquet"


@dataclass(frozen=True)
class Dataset:
    """Users and items are numbered by their row in `users` and `items`.

    Attributes:
        users: Columns `id` and `text`. Ids are distinct strings; a missing text is "".
        items: Columns `id`, `title` (for people to read) and `text` (for the encoder or the LLM).
        train: One row per distinct pair. `user` and `item` are row numbers; `review` is optional.
        valid: Like `train`, and disjoint from it. It may be empty.
        events: Columns `user`, `item`, `time` and `weight`, if more is known than the pairs: the likes that make them
            up, with repeats, and dislikes. `is_valid` marks those of the validation part.
    """

    users: pd.DataFrame
    items: pd.DataFrame
    train: pd.DataFrame
    valid: pd.DataFrame
    events: pd.DataFrame | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @cached_property
    def train_matrix(self) -> csr_array:
        return pair_matrix(self.train, self.shape)

    @cached_property
    def valid_matrix(self) -> csr_array:
        return pair_matrix(self.valid, self.shape)

    def histories(self) -> Histories:
        """Of the training part. Its likes are the training pairs: one without an event gets one with no time."""
        if self.events is None:
            return Histories.of_matrix(self.train_matrix)
        events = self.events[~self.events["is_valid"]]
        is_like = events["weight"].to_numpy() > 0
        liked = pair_matrix(events[is_like], self.shape)
        if (liked != self.train_matrix).nnz:
            is_trained = self.train_matrix[events["user"].to_numpy(), events["item"].to_numpy()] > 0
            users, items = (self.train_matrix > liked).tocoo().coords
            rest = pd.DataFrame({"user": users, "item": items, "time": np.nan, "weight": 1.0})
            events = pd.concat([events[is_trained | ~is_like], rest])
        return Histories.of(events, self.shape)

    def with_events(self, train: pd.DataFrame, valid: pd.DataFrame | None = None) -> Self:
        """From tables that hold ids. Events of other users and items are left out."""
        parts = []
        for events in (train, *([] if valid is None else [valid])):
            user, item = self.numbers(events)
            part = {"user": np.int32(user), "item": np.int32(item), "is_valid": events is not train}
            table = pd.DataFrame(part | {name: events[name].to_numpy() for name in ("time", "weight")})
            parts.append(table[(user >= 0) & (item >= 0)])
        return replace(self, events=pd.concat(parts, ignore_index=True))

    def numbers(self, pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The row numbers of the `user` and `item` ids in `pairs`, with −1 for an id that is not here."""
        users, items = (pd.Index(table["id"]) for table in (self.users, self.items))
        return users.get_indexer(pairs["user"]), items.get_indexer(pairs["item"])

    def with_ids(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """The reverse of `numbers`."""
        ids = {"user": self.users["id"].array[pairs["user"]], "item": self.items["id"].array[pairs["item"]]}
        return pairs.assign(**ids)

    def merged(self) -> Self:
        """The dataset to refit on: its validation pairs have become training pairs."""
        train = pd.concat([self.train, self.valid], ignore_index=True)
        events = None if self.events is None else self.events.assign(is_valid=False)
        return replace(self, train=train, valid=self.valid.iloc[:0], events=events)

    def save(self, folder: Path) -> None:
        for name in TABLES:
            _FORMAT.write_table(folder / f"{name}.parquet", getattr(self, name))
        if self.events is not None:
            _FORMAT.write_table(folder / _EVENTS, self.events)

    @classmethod
    def load(cls, folder: Path, *, merged: bool = False) -> Self:
        dataset = cls(*(_FORMAT.read_table(folder / f"{name}.parquet")[0] for name in TABLES))
        if (folder / _EVENTS).exists():
            dataset = replace(dataset, events=_FORMAT.read_table(folder / _EVENTS)[0])
        return dataset.merged() if merged else dataset


def pair_matrix(pairs: pd.DataFrame, shape: tuple[int, int]) -> csr_array:
    """The float32 matrix, with sorted indices, that is 1 at each (`user`, `item`) of `pairs`."""
    coordinates = pairs["user"].to_numpy(np.int32), pairs["item"].to_numpy(np.int32)
    return csr_array((np.ones(len(pairs), bool), coordinates), shape=shape).astype(np.float32)


def find_hits(lists: np.ndarray, relevant: csr_array) -> np.ndarray:
    """Whether each entry of `lists` is in the same row of `relevant`. Padding, −1, is never a hit."""
    rows = np.repeat(np.arange(len(lists)), lists.shape[1])
    found = relevant[rows, lists.ravel()] if lists.size else np.zeros(0)
    return (found != 0).reshape(lists.shape) & (lists >= 0)


def pair_keys(users: ArrayLike, items: ArrayLike, item_count: int) -> np.ndarray:
    """One number for each pair of row numbers. They sort by user and then by item."""
    keys = np.multiply(users, item_count, dtype=np.int64)
    keys += np.asarray(items)
    return keys


def save_test_pairs(path: Path, pairs: pd.DataFrame) -> None:
    """Test pairs are stored as ids, not row numbers, since they may name users or items that a model lacks."""
    _FORMAT.write_table(path, pairs[["user", "item"]])


def load_test_pairs(path: Path) -> pd.DataFrame:
    return _FORMAT.read_table(path)[0]
