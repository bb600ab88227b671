"""Ranked lists of items, by row number. A list that runs out ends in −1 and −inf."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from llard.data.dataset import find_hits, pair_matrix
from llard.data.histories import Histories
from llard.errors import LlardError
from llard.models import Ranker
from llard.models.neighbours import as_matrix
from llard.models.ranker import Lists
from llard.models.recent import recent_shares
from llard.recommender.model import Model

_OVERLAP_USERS, _OVERLAP_K = 2000, 20


class ListMaker:
    """`allowed` is one boolean per item, and k is at most their number."""

    def __init__(self, model: Model) -> None:
        self._model, self.ranker, self.seen = model, model.trained.ranker, model.dataset.train_matrix
        events = model.events.passed_over()
        pairs = pd.DataFrame({"user": model.users.numbers(events["user"]), "item": model.items.numbers(events["item"])})
        self.disliked = pair_matrix(pairs[pairs["item"] >= 0], (len(model.users), len(model.items)))

    def for_users(self, users: np.ndarray, k: int, allowed: np.ndarray | None, repeats: bool = False) -> Lists:
        """Those past the end of `seen` liked nothing."""
        trained = users[is_trained := users < self.seen.shape[0]]
        lists = _without(
            self.disliked[trained],
            k,
            lambda rows, length: self.ranker.top_k(trained[rows], self.seen, length, allowed, repeats=repeats),
        )
        if is_trained.all():
            return lists
        others = self._most_popular(self.disliked[users[~is_trained]], k, allowed)
        order = np.argsort(np.argsort(~is_trained, kind="stable"))
        return np.vstack([lists[0], others[0]])[order], np.vstack([lists[1], others[1]])[order]

    def for_histories(
        self, users: np.ndarray, given: list[np.ndarray], k: int, allowed: np.ndarray | None, repeats: bool
    ) -> Lists:
        """The `given` items follow what is known of each user, who is −1 if new. No items bring the popular ones."""
        is_trained = (users >= 0) & (users < self.seen.shape[0])
        known = self.ranker.histories_of(np.where(is_trained, users, 0), self.seen)
        later = Histories.of_lists(given, known.item_count, self.ranker.now)
        histories = known.where(is_trained[known.users]).followed_by(later)
        disliked = as_matrix(users[:, None], self.disliked.shape[0]) @ self.disliked
        items, scores = _without(
            disliked,
            k,
            lambda rows, length: self.ranker.top_k_for_histories(histories.rows(rows), length, allowed, repeats),
        )
        if (empty := histories.likes.lengths == 0).any():
            items[empty], scores[empty] = self._most_popular(disliked[empty], k, allowed)
        return items, scores

    def similar_to(self, items: np.ndarray, k: int, allowed: np.ndarray | None) -> Lists:
        """By the cosine of the items' vectors, or for a method that learns none, by its item-to-item weights."""
        themselves = eye_array(self.seen.shape[1], dtype=np.float32, format="csr")
        if self.ranker.item_vectors.shape[1] > 1:
            return self._cosines.top_k(items, themselves, k, allowed)
        if self.ranker.neighbours is None:
            raise LlardError("This model ranks all items in one order, so it knows no similar ones.")
        return self.ranker.top_k_for_histories(Histories.of_matrix(themselves[items]), k, allowed)

    def vector_overlap(self) -> float:
        ranker, count = self.ranker, self.seen.shape[0]
        users, k = np.random.default_rng(0).permutation(count)[:_OVERLAP_USERS], min(_OVERLAP_K, self.seen.shape[1])
        plain = Ranker(ranker.vectors_of(users), ranker.item_vectors, ranker.history_vectors)
        dots = plain.top_k(np.arange(len(users)), self.seen[users], k)[0]
        lists = self.for_users(users, k, None)[0]
        return float((lists[:, :, None] == dots[:, None]).any(2)[lists >= 0].mean())

    @cached_property
    def has_pairs(self) -> np.ndarray:
        return self.seen.sum(axis=0) > 0

    def _most_popular(self, disliked: csr_array, k: int, allowed: np.ndarray | None) -> Lists:
        ranker = Ranker(np.ones((disliked.shape[0], 1), np.float32), self._shares, self._shares)
        return ranker.top_k(np.arange(disliked.shape[0]), disliked, k, allowed)

    @cached_property
    def _shares(self) -> np.ndarray:
        """The share of users who have each item. With times, it is what recent likes would make that share."""
        return recent_shares(self._model.dataset.with_events(self._model.events.counted()).histories())

    @cached_property
    def _cosines(self) -> Ranker:
        units = self.ranker.item_directions()
        return Ranker(units, units, units)


def _without(unwanted: csr_array, k: int, rank: Callable[[np.ndarray, int], Lists]) -> Lists:
    """Ask `rank(rows, length)` for lists that are long enough to lose each row's unwanted items.

    A ranker cannot leave these out by itself, since what it takes as seen also counts as liked.
    """
    items, scores = np.empty((unwanted.shape[0], k), np.int64), np.empty((unwanted.shape[0], k), np.float32)
    counts = np.diff(unwanted.indptr)
    spares = np.where(counts, 4 ** np.ceil(np.log2(counts.clip(1)) / 2), 0).astype(int)  # Few sizes, so few calls.
    for spare in np.unique(spares):
        rows = np.flatnonzero(spares == spare)
        found, values = rank(rows, k + int(spare))
        if spare:
            lost = find_hits(found, unwanted[rows])
            order = np.argsort(lost, axis=1, kind="stable")[:, :k]
            found, values = (
                np.take_along_axis(np.where(lost, end, part), order, 1)
                for part, end in ((found, -1), (values, -np.inf))
            )
        items[rows], scores[rows] = found, values
    return items, scores
