"""Each user's events in order, by row number: what a method reads if it wants more than pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

_LEAST_TIMED = 0.5  # If fewer of the events have a time, none counts.


@dataclass(frozen=True)
class Histories:
    """User u's events are those from offsets[u] to offsets[u + 1], oldest first, with repeats.

    Attributes:
        times: All 0 in a log without times. An event that lacks one counts as its user's oldest.
        weights: Above 0 for a like, and below 0 for a dislike.
    """

    offsets: np.ndarray
    items: np.ndarray
    times: np.ndarray
    weights: np.ndarray
    item_count: int

    @classmethod
    def of(cls, events: pd.DataFrame, shape: tuple[int, int]) -> Self:
        """From columns user, item, time and weight. Rows of one time keep their order."""
        users, items, times = (events[name].to_numpy() for name in ("user", "item", "time"))
        if not len(times) or np.isfinite(times).mean() < _LEAST_TIMED or np.nanmin(times) == np.nanmax(times):
            times, order = np.zeros(len(users)), np.lexsort((items, users))
        else:
            is_timed, oldest = ~np.isnan(times), np.full(shape[0], np.nan)
            np.fmin.at(oldest, users, times)
            times = np.where(is_timed, times, np.nan_to_num(oldest, nan=np.nanmin(times))[users])
            order = np.lexsort((is_timed, times, users))
        offsets, weights = _offsets(np.bincount(users, minlength=shape[0])), events["weight"].to_numpy(np.float32)
        return cls(offsets, items[order].astype(np.int32), times[order], weights[order], shape[1])

    @classmethod
    def of_matrix(cls, pairs: csr_array) -> Self:
        """One like for each entry, in the order in which they are stored."""
        events = pairs.indices.astype(np.int32), np.zeros(pairs.nnz), np.ones(pairs.nnz, np.float32)
        return cls(pairs.indptr.astype(np.int64), *events, pairs.shape[1])

    @classmethod
    def of_lists(cls, lists: Sequence[np.ndarray], item_count: int, after: float) -> Self:
        """One like for each item of each list, a moment apart, and all later than `after`."""
        offsets, items = _offsets(np.array(list(map(len, lists)), int)), np.concatenate([*lists, []]).astype(np.int32)
        times = after + 1 + np.arange(len(items)) - np.repeat(offsets[:-1], np.diff(offsets))
        return cls(offsets, items, times.astype(np.float64), np.ones(len(items), np.float32), item_count)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.item_count

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def users(self) -> np.ndarray:
        """Of each event."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.lengths)

    @property
    def is_ordered(self) -> bool:
        return bool(self.times.any())

    @property
    def likes(self) -> "Histories":
        return self._without_dislikes or self

    @cached_property
    def _without_dislikes(self) -> "Histories | None":
        return None if (self.weights > 0).all() else self.where(self.weights > 0)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The events sorted by pair and then by time, and where each pair starts among them."""
        keys = self.users.astype(np.int64) * self.item_count + self.items
        order = np.argsort(keys, kind="stable").astype(np.int32)
        return order, np.flatnonzero(np.diff(keys[order], prepend=-1)).astype(np.int32)

    @cached_property
    def pairs(self) -> csr_array:
        """1 at each item that a user has an event with. "For each pair" below means in the order of its entries."""
        order, starts = self._distinct
        offsets = np.searchsorted(starts, self.offsets).astype(np.int32)
        return csr_array((np.ones(len(starts), np.float32), self.items[order[starts]], offsets), self.shape)

    def matrix(self, values: np.ndarray) -> csr_array:
        """From one value for each pair."""
        return csr_array((values.astype(np.float32), self.pairs.indices, self.pairs.indptr), self.shape)

    def summed(self, values: np.ndarray) -> np.ndarray:
        """From one value for each event, to their sum for each pair."""
        order, starts = self._distinct
        return np.add.reduceat(values[order], starts)

    @cached_property
    def strengths(self) -> np.ndarray:
        """For each pair of likes, the root of its greatest weight."""
        order, starts = self._distinct
        return np.sqrt(np.maximum.reduceat(self.weights[order], starts))

    @property
    def first_events(self) -> np.ndarray:
        order, starts = self._distinct
        return order[starts]

    @property
    def last_events(self) -> np.ndarray:
        order, starts = self._distinct
        return order[np.append(starts, len(order))[1:] - 1]

    def pair_of_events(self) -> np.ndarray:
        order, starts = self._distinct
        pairs = np.empty(len(order), np.int32)
        pairs[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
        return pairs

    def at_first(self, values: np.ndarray) -> np.ndarray:
        """Of one value for each event, that of each user's first, or 0 if they have none."""
        return np.append(values, 0)[np.where(self.lengths, self.offsets[:-1], -1)]

    def at_last(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, 0)[np.where(self.lengths, self.offsets[1:] - 1, -1)]

    def steps_back(self) -> np.ndarray:
        """For each event, how many of its user's events follow it."""
        return np.repeat(self.offsets[1:] - 1, self.lengths) - np.arange(len(self.items))

    def visits_back(self) -> np.ndarray:
        """The same in visits. A visit is all of a user's events that have one time, such as a basket."""
        visit = np.cumsum(np.diff(self.times, prepend=self.times[:1]) != 0)
        return visit[np.repeat(self.offsets[1:] - 1, self.lengths)] - visit

    def without_times(self) -> Self:
        return replace(self._taken(self._distinct[0], self.offsets), times=np.zeros(len(self.items)))

    def where(self, is_kept: np.ndarray) -> Self:
        return self._taken(is_kept, _offsets(is_kept)[self.offsets])

    def spans(self, starts: np.ndarray, stops: np.ndarray) -> Self:
        """One history for each of these runs of events."""
        offsets = _offsets(stops - starts)
        return self._taken(np.repeat(starts - offsets[:-1], stops - starts) + np.arange(offsets[-1]), offsets)

    def rows(self, users: np.ndarray) -> Self:
        return self.spans(self.offsets[users], self.offsets[users + 1])

    def followed_by(self, later: "Histories") -> Self:
        """Row by row."""
        order = np.argsort(np.concatenate([self.users, later.users]), kind="stable")
        parts: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(later, name)])[order]
            for name in ("items", "times", "weights")
        }
        return replace(self, offsets=self.offsets + later.offsets, **parts)

    def _taken(self, events: np.ndarray, offsets: np.ndarray) -> Self:
        return type(self)(offsets, self.items[events], self.times[events], self.weights[events], self.item_count)


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
