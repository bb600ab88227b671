"""What can be counted in a log, with no training: which items go together, what is popular now, and who buys again.

With R the users × items matrix of pairs, and D_u and D_i its degrees, the item × item matrices are:

    together = D_i^−½ Rᵀ D_u^−1 R D_i^−½     the linear graph filter of GF-CF (Shen et al., CIKM 2021)
    two_steps = together²
    after[i, j] = Σ 0.7^gap over the times that j came 1 to 6 events after i, over √(d_i d_j). `before` is the reverse.

Each keeps the largest entries of each row.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from llard.data.cut_offs import has_order, horizon_of
from llard.data.histories import Histories
from llard.models.neighbours import as_matrix, largest_of_product, latest
from llard_kernels import product_at, product_top_k

_NEIGHBOURS, _ENTRIES = (50, 200), 10**7  # Of a row at least and at most, and of a matrix between those.
_GAPS, _GAP_DECAY = 6, 0.7
_HALF_LIVES = (0.25, 1, 4, 16)  # In horizons.
_FROM_NEIGHBOURS, _FROM_TREND, _FROM_OWN = 32, 24, 96
_MOST_POPULAR = 1000
_LEAST_SHARE = 0.002  # Of the events, for repeats or dislikes to be worth their features.


class Signals(NamedTuple):
    """What a log has beyond its pairs. It decides the features, so it is the same at every cut-off.

    Attributes:
        horizon: As `horizon_of` gives it. Every span of time is counted in these.
    """

    order: bool = False
    horizon: float = 0
    repeats: bool = False
    dislikes: bool = False
    weights: bool = False

    @classmethod
    def of(cls, log: Histories) -> Self:
        likes, least = log.likes, _LEAST_SHARE * len(log.items)
        repeats, dislikes = len(likes.items) - likes.pairs.nnz, len(log.items) - len(likes.items)
        return cls(has_order(log), horizon_of(log), repeats > least, dislikes > least, bool(np.ptp(likes.weights)))


@dataclass(frozen=True)
class Queries:
    """Histories as they stand at the time `now`, with each of their items weighed in several ways."""

    events: Histories
    signals: Signals
    now: float

    @cached_property
    def likes(self) -> Histories:
        return self.events.likes

    @cached_property
    def disliked(self) -> csr_array:
        return self.events.where(self.events.weights < 0).pairs

    @cached_property
    def weighings(self) -> dict[str, np.ndarray]:
        """Each has one value for each entry of `likes.pairs`."""
        likes, found = self.likes, {"whole": self.likes.strengths}
        if self.signals.order:
            steps, weights = likes.steps_back(), np.sqrt(likes.weights)
            by_event = {"last": 0.1**steps, "latest": 0.75**steps, "visits": 0.9 ** likes.visits_back()}
            if self.signals.horizon:
                by_event |= {"recent": 0.5**self.ages, "season": 0.5 ** (self.ages / 6)}
            found |= {name: likes.summed(weights * values) for name, values in by_event.items()}
        return found

    @cached_property
    def ages(self) -> np.ndarray:
        return (self.now - self.likes.times).clip(0) / self.signals.horizon

    @cached_property
    def totals(self) -> dict[str, np.ndarray]:
        return {name: self.likes.matrix(values).sum(axis=1) for name, values in self.weighings.items()}

    def shares(self, name: str) -> csr_array:
        """A weighing whose rows sum to 1."""
        totals = np.repeat(self.totals[name], np.diff(self.likes.pairs.indptr))
        return self.likes.matrix(self.weighings[name] / totals.clip(1e-30))

    def about_users(self) -> Iterator[np.ndarray]:
        likes = self.likes
        yield from (_log(total, 0.01) for total in self.totals.values())
        if self.signals.repeats:
            yield np.log((1 + likes.lengths) / (1 + np.diff(likes.pairs.indptr)))
        if self.signals.order:
            yield np.log1p(likes.at_first(likes.visits_back()))
        if self.signals.horizon:
            yield from (_log(likes.at_first(self.ages), 0.03), _log(likes.at_last(self.ages), 0.03))

    def about_own(self, items: np.ndarray) -> Iterator[np.ndarray]:
        """How much and how lately the user took each item before. All are 0 for an item that is new to them."""
        likes = self.likes
        counts, last = likes.summed(np.ones(len(likes.items))), likes.last_events
        values = [np.ones(len(counts)), np.log1p(counts), *(np.log1p(10 * each) for each in self.weighings.values())]
        if self.signals.order:
            back = likes.visits_back()
            visits = 1 + likes.at_first(back)[likes.users[last]]
            values += [np.log(2 + back[last]), np.log1p(10 * counts / visits)]
        if self.signals.horizon:
            values += [np.log1p(10 * self.ages[last]), np.log1p(10 * self.ages[likes.first_events])]
        places = product_at(likes.matrix(np.arange(1, len(counts) + 1)), _identity(likes.item_count), items)
        yield from (np.append(0, each).astype(np.float32)[places.astype(np.int64)] for each in values)


@dataclass(frozen=True)
class Statistics:
    """
    Attributes:
        now: The time of the log's last event.
        neighbours: The matrices above, by name.
        about_items: (items, columns) of features.
        trend: Each item's number of new users lately, or ever if the log has no clock.
    """

    signals: Signals
    now: float
    neighbours: dict[str, csr_array]
    about_items: np.ndarray
    trend: np.ndarray

    @classmethod
    def of(cls, log: Histories, signals: Signals, graph: bool) -> Self:
        likes, now = log.likes, float(log.times.max())

        def total(values: np.ndarray | None = None, events: np.ndarray | slice = slice(None)) -> np.ndarray:
            return np.bincount(likes.items[events], None if values is None else values[events], log.item_count)

        trend = degrees = total(events=likes.first_events)
        columns = [np.empty((log.item_count, 0))]
        if signals.repeats:
            columns += [np.log((1 + total()) / (1 + degrees))]
        if signals.weights:
            columns += [(total(np.log(likes.weights)) + np.log(likes.weights).mean()) / (1 + total())]
        if signals.dislikes:
            columns += [np.log((0.5 + np.bincount(log.items[log.weights < 0], None, log.item_count)) / (2 + degrees))]
        if signals.horizon:
            ages = (now - likes.times) / signals.horizon
            for half_life in _HALF_LIVES:
                decayed = 0.5 ** (ages / half_life)
                for counts in [total(decayed, likes.first_events), *([total(decayed)] if signals.repeats else [])]:
                    columns += [_log(counts, 0.3) - _log(counts.sum(), 1)]  # A share, since a log grows.
            oldest, newest = np.zeros(log.item_count), np.full(log.item_count, ages.max())
            np.maximum.at(oldest, likes.items, ages)
            np.minimum.at(newest, likes.items, ages)
            columns += [_log(oldest.clip(max=12), 0.1), _log(newest, 0.03)]
            trend = total(0.5**ages, likes.first_events)
        neighbours = _neighbours(likes, degrees, signals.order) if graph else {}
        return cls(signals, now, neighbours, np.column_stack(columns).astype(np.float32), trend.astype(np.float32))

    def with_new_items(self, count: int) -> Self:
        items = len(self.trend) + count
        grown = {
            name: csr_array((matrix.data, matrix.indices, np.pad(matrix.indptr, (0, count), "edge")), (items, items))
            for name, matrix in self.neighbours.items()
        }
        about_items = np.pad(self.about_items, ((0, count), (0, 0)))
        return replace(self, neighbours=grown, about_items=about_items, trend=np.pad(self.trend, (0, count)))

    def candidates(self, queries: Queries, found: np.ndarray, allowed: np.ndarray, repeats: bool) -> np.ndarray:
        """`found`, and after it the best other items of each source. A place that is left over holds −1."""
        seen, count, clock = queries.likes.pairs, len(self.trend), self.signals.horizon
        sources = []
        if self.neighbours:
            taste = queries.shares("season" if clock else "latest" if self.signals.order else "whole")
            sources += [(taste, self.neighbours["together"], _FROM_NEIGHBOURS, allowed * self.trend**0.25)]
        if "after" in self.neighbours:
            sources += [
                (queries.shares("last"), self.neighbours["after"], _FROM_NEIGHBOURS, allowed * self.trend**0.25)
            ]
        if clock:
            everyone = csr_array(np.ones((len(found), 1), np.float32))
            sources += [(everyone, self._most_popular, _FROM_TREND, allowed)]
        for left, right, k, scale in sources:
            found = np.hstack([found, product_top_k(left, right, k, seen + as_matrix(found, count), scale)[0]])
        if repeats:
            habits = queries.shares("visits" if self.signals.order else "whole")
            scale, nothing = allowed * (1 + self.trend) ** 0.2, csr_array(seen.shape)
            found = np.hstack([found, product_top_k(habits, _identity(count), _FROM_OWN, nothing, scale)[0]])
        return found

    def columns(self, queries: Queries, items: np.ndarray) -> Iterator[np.ndarray]:
        """Features that broadcast to the shape of `items`, (queries, places)."""
        yield from (values[:, None] for values in queries.about_users())
        yield from (values[items] for values in self.about_items.T)
        if self.signals.repeats:
            yield from queries.about_own(items)
        uses = {"together": ("whole", "latest", "season"), "two_steps": ("whole",), "after": ("last", "latest")}
        for name, matrix in self.neighbours.items():
            for weighing in uses.get(name, ("latest",)):
                if weighing in queries.weighings:
                    yield _log(
                        product_at(queries.shares(weighing), matrix, items), 1e-5 if name == "two_steps" else 1e-4
                    )

    @cached_property
    def _most_popular(self) -> csr_array:
        best = np.argsort(-self.trend, kind="stable")[None, :_MOST_POPULAR]
        return as_matrix(best, len(self.trend), self.trend[best])


def _neighbours(likes: Histories, degrees: np.ndarray, order: bool) -> dict[str, csr_array]:
    roots = diags_array(degrees.clip(1) ** -0.5)
    pairs, count = latest(likes).pairs, int(np.clip(_ENTRIES // len(degrees), *_NEIGHBOURS))
    normalised = diags_array(np.diff(pairs.indptr).clip(1) ** -0.5) @ pairs @ roots
    together = largest_of_product(normalised.T, normalised, count)
    found = {"together": together, "two_steps": largest_of_product(together, together, count)}
    if order:
        steps, shape = likes.steps_back(), (likes.item_count,) * 2
        counts = csr_array(shape, dtype=np.float32)
        for gap in range(1, _GAPS + 1):
            events = np.flatnonzero(steps >= gap)
            ends = likes.items[events], likes.items[events + gap]
            counts += csr_array((np.full(len(events), _GAP_DECAY**gap, np.float32), ends), shape)
        for name, matrix in (("after", counts), ("before", counts.T)):
            found[name] = largest_of_product(roots, matrix @ roots, count)
    return found


def _identity(count: int) -> csr_array:
    return eye_array(count, dtype=np.float32, format="csr")


def _log(values: np.ndarray, floor: float) -> np.ndarray:
    return np.log(values + floor, dtype=np.float32)
