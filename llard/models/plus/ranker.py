"""Ranking in two stages: a dot product and the log's statistics pick candidates, and the re-ranker orders them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import softmax
from torch import Tensor

from llard.data.histories import Histories
from llard.models.neighbours import as_matrix
from llard.models.plus.features import Features, Space
from llard.models.plus.reranker import Examples, Reranker
from llard.models.plus.retrieval import sequence_vectors
from llard.models.plus.statistics import Queries, Signals, Statistics
from llard.models.ranker import HistoryRanker, Lists, blocks, matrix_arrays, matrix_from
from llard.vectors import known_rows, row_dots, unit_rows
from llard_kernels import top_k

CANDIDATES = 128
_TEXT_NEIGHBOURS, _NEIGHBOUR_TEMPERATURE = 20, 0.07
_NEW_ITEMS_WEIGHT = 0.05  # Items without pairs share the prior of this many rare items per item with pairs.
_OPTIONAL_ARRAYS = ("sequence_vectors", "filters", "shares", "text")


@dataclass(frozen=True)
class PlusRanker(HistoryRanker):
    """A user's vector is [their taste and sequence, mixed; 1], and an item's is [v̄_i / τ, γ log d_i].

    Attributes:
        history_vectors, sequence_vectors, filters: V + A, V + B and F.
        shares: Of the taste and the sequence in a user's vector.
        features: None while the embeddings are in training.
        text: The items' text vectors, if they have any.
        reranker: Without one, the dot product is the score.
    """

    sequence_vectors: np.ndarray | None = None
    filters: np.ndarray | None = None
    shares: np.ndarray | None = None
    features: Features | None = None
    statistics: Statistics | None = None
    text: np.ndarray | None = None
    reranker: Reranker | None = None

    @classmethod
    def from_retrieval(
        cls, log: Histories, items: np.ndarray, tastes: np.ndarray, temperature: float, prior: np.ndarray
    ) -> Self:
        items = np.column_stack([unit_rows(items) / np.float32(temperature), prior])
        return cls(items[:0], items, tastes, log=log)

    @property
    def is_dot_product(self) -> bool:
        return self.reranker is None

    def item_directions(self) -> np.ndarray:
        return unit_rows(self.item_vectors[:, :-1])

    def with_features(
        self,
        degrees: np.ndarray,
        text: np.ndarray | None,
        text_counts: bool,
        statistics: Statistics | None,
        landmarks: int,
    ) -> Self:
        ranker = replace(self, text=text, statistics=statistics)._placed_by_text(degrees)
        vectors = [ranker.item_directions(), *([text] if text is not None and text_counts else [])]
        return replace(
            ranker, features=Features(degrees, tuple(Space.of(rows, degrees, landmarks) for rows in vectors))
        )

    def with_new_items(self, text: np.ndarray) -> Self:
        assert self.features is not None and self.text is not None
        more = (0, len(text)), (0, 0)
        degrees, all_text = np.pad(self.features.degrees, more[0]), np.vstack([self.text, text])
        tables: dict[str, Any] = {name: np.pad(table, more) for name, table in self._tables().items()}
        ranker = replace(
            self,
            text=all_text,
            log=self.log and replace(self.log, item_count=len(degrees)),
            statistics=self.statistics and self.statistics.with_new_items(len(text)),
            **tables,
        )._placed_by_text(degrees)
        spaces = zip((ranker.item_directions(), all_text), self.features.spaces, strict=False)
        return replace(
            ranker, features=Features(degrees, tuple(Space.of(rows, degrees, known=old) for rows, old in spaces))
        )

    def _tables(self) -> dict[str, np.ndarray]:
        names = ("item_vectors", "history_vectors", "sequence_vectors")
        return {name: table for name in names if (table := getattr(self, name)) is not None}

    def _placed_by_text(self, degrees: np.ndarray) -> Self:
        """An item without pairs takes the mean embedding of the items that have pairs and the nearest text."""
        if self.text is None:
            return self
        has_text = known_rows(self.text)
        new, old = np.flatnonzero(has_text & (degrees == 0)), np.flatnonzero(has_text & (degrees > 0))
        if not len(new) or not len(old):
            return self
        texts = torch.from_numpy(self.text[new]), torch.from_numpy(self.text[old])
        nearest, cosines = (part.numpy() for part in top_k(*texts, _TEXT_NEIGHBOURS, csr_array((len(new), len(old)))))
        mixing = as_matrix(old[nearest], len(degrees), softmax(cosines / _NEIGHBOUR_TEMPERATURE, 1))
        tables = {name: table.copy() for name, table in self._tables().items()}
        for table in tables.values():
            table[new] = mixing @ table
        items = tables["item_vectors"]
        items[new, :-1] = unit_rows(items[new, :-1]) * np.linalg.norm(items[old[0], :-1])
        items[new, -1] = min(np.log(_NEW_ITEMS_WEIGHT * len(old) / len(new)), 0)
        return replace(self, **tables)  # type: ignore[arg-type]

    def examples(self, histories: Histories, targets: Histories) -> Examples:
        """The candidates of those histories for which any is a target."""
        assert self.features is not None and self.statistics is not None
        parts, repeats = [], self.statistics.signals.repeats
        for rows in blocks(histories.lengths):
            block, coming = histories.rows(rows), targets.rows(rows)
            heads = self._heads(block)
            items = self._candidates(self._queries(block), self._mixed(heads), self.features.degrees > 0, repeats)
            wanted, is_own = coming.matrix(coming.strengths**2), _found(block.likes.pairs, items) > 0
            lists = [(wanted - wanted * block.likes.pairs, ~is_own), *([(wanted, items >= 0)] if repeats else [])]
            labels = np.stack(
                [np.where(counts & (items >= 0), _found(each, items) / _votes(each), -1) for each, counts in lists],
                1,
            )
            useful = np.flatnonzero((labels > 0).any((1, 2)))
            block, heads = block.rows(useful), heads[useful]
            features = self._features(self._queries(block), heads, self._mixed(heads), items[useful])
            parts.append((features, torch.from_numpy(labels[useful]).float()))
        return Examples(*map(torch.cat, zip(*parts, strict=True)))

    def features_for(self, seen: csr_array, users: np.ndarray, items: np.ndarray) -> Tensor:
        """(pairs, columns): those of `features` alone, for users that were trained on `seen`."""
        assert self.features is not None
        distinct, rows = np.unique(users, return_inverse=True)
        scores = row_dots(self.vectors_of(distinct), rows, self.item_vectors, items)
        return torch.from_numpy(np.column_stack([scores, *self.features.columns(seen, users, items)]))

    def vectors_for(self, histories: Histories) -> np.ndarray:
        return self._mixed(self._heads(histories))

    def top_k(
        self,
        users: np.ndarray,
        seen: csr_array,
        k: int,
        allowed: np.ndarray | None = None,
        device: torch.device | str = "cpu",
        repeats: bool = False,
    ) -> Lists:
        if self.reranker is None:
            return super().top_k(users, seen, k, allowed, device, repeats)
        vectors = self.user_vectors[users] if self.log is None else None
        return self._reranked(self.histories_of(users, seen), k, allowed, repeats, vectors)

    def top_k_for_histories(
        self, histories: Histories, k: int, allowed: np.ndarray | None = None, repeats: bool = False
    ) -> Lists:
        if self.reranker is None:
            return super().top_k_for_histories(histories, k, allowed, repeats)
        return self._reranked(histories, k, allowed, repeats)

    def _heads(self, histories: Histories) -> np.ndarray:
        """(users, 1 or 2, width): ā, and b̄ if the model has it."""
        likes = histories.likes
        heads = [likes.matrix(likes.strengths) @ self.history_vectors]
        if self.sequence_vectors is not None:
            events = np.append(likes.items, 0), np.sqrt(np.append(likes.weights, np.float32(0)))  # Never empty.
            arrays = self.sequence_vectors, self.filters, *events, likes.offsets[:-1], likes.offsets[1:]
            heads += [sequence_vectors(*map(torch.from_numpy, arrays)).numpy()]
        return np.stack([unit_rows(head) for head in heads], 1)

    def _mixed(self, heads: np.ndarray) -> np.ndarray:
        return np.pad(heads[:, 0] if self.shares is None else self.shares @ heads, ((0, 0), (0, 1)), constant_values=1)

    def _queries(self, histories: Histories) -> Queries:
        signals, now = (self.statistics.signals, self.statistics.now) if self.statistics else (Signals(), 0)
        return Queries(histories, signals, now)

    def _reranked(
        self, histories: Histories, k: int, allowed: np.ndarray | None, repeats: bool, vectors: np.ndarray | None = None
    ) -> Lists:
        """Past the candidates, items keep the dot product's order, so a short list is the start of a longer one."""
        count = len(self.item_vectors)
        shape = histories.shape[0], min(k, count)
        best, best_scores = np.empty(shape, np.int64), np.empty(shape, np.float32)
        for rows in blocks(histories.lengths):
            queries = self._queries(histories.rows(rows))
            heads = self._heads(queries.events)
            users = self._mixed(heads) if vectors is None else vectors[rows]
            items = self._candidates(queries, users, allowed, repeats)
            scores = self._scores(queries, heads, users, items, allowed is not None)
            if ((items >= 0).sum(1) < shape[1]).any():
                taken = as_matrix(items, count) + (0 if repeats else queries.likes.pairs)
                rest, dots = self._top_k(users, taken, k, allowed, "cpu")
                lowest = np.nan_to_num(np.where(items < 0, np.inf, scores).min(1, keepdims=True), posinf=0)
                below = dots - np.nan_to_num(dots[:, :1], neginf=0) + lowest
                items, scores = np.hstack([items, rest]), np.hstack([scores, below])
            order = np.argsort(-scores, 1, kind="stable")[:, : shape[1]]
            best[rows], best_scores[rows] = np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
        return best, best_scores

    def _candidates(self, queries: Queries, users: np.ndarray, allowed: np.ndarray | None, repeats: bool) -> np.ndarray:
        """(users, places), with −1 in places that are left over."""
        statistics = self.statistics
        has_own_source = repeats and statistics is not None and statistics.signals.repeats
        items = self._top_k(users, queries.likes.pairs, CANDIDATES, allowed, "cpu", repeats and not has_own_source)[0]
        if statistics is None:
            return items
        allowed = np.ones(len(self.item_vectors), bool) if allowed is None else allowed
        return statistics.candidates(queries, items, allowed, has_own_source)

    def _scores(
        self, queries: Queries, heads: np.ndarray, users: np.ndarray, items: np.ndarray, is_filtered: bool
    ) -> np.ndarray:
        """An item without pairs has a borrowed embedding, whose features would mislead the re-ranker.

        It moves from its dot product as far as those of the user's unfiltered candidates do on average.
        """

        def moves(candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            assert self.reranker is not None and self.features is not None
            features = self._features(queries, heads, users, candidates)
            is_reranked = (candidates >= 0) & (self.features.degrees[candidates] > 0)
            return self.reranker(features).numpy(), features[..., 0].numpy(), is_reranked

        usual = scores, dots, is_reranked = moves(items)
        if is_filtered and (is_reranked != (items >= 0)).any():
            usual = moves(self._candidates(queries, users, None, False))
        shifts = np.where(usual[2], usual[0] - usual[1], 0).sum(1) / usual[2].sum(1).clip(1)
        return np.where(is_reranked, scores, np.where(items < 0, -np.inf, dots + shifts[:, None])).astype(np.float32)

    def _features(self, queries: Queries, heads: np.ndarray, users: np.ndarray, items: np.ndarray) -> Tensor:
        """(users, places, columns), of which the first is the dot product. At a −1 they are finite and mean nothing."""
        assert self.features is not None
        items, owners = items.clip(0), np.repeat(np.arange(len(items)), items.shape[1])
        rows = torch.from_numpy(self.item_vectors)[torch.from_numpy(items)]
        vectors = [users[:, None], *([np.pad(heads, ((0, 0), (0, 0), (0, 1)))] if heads.shape[1] > 1 else [])]
        dots, *of_heads = (rows @ torch.from_numpy(np.hstack(vectors)).mT).numpy().transpose(2, 0, 1)
        names = (
            ("last", "latest", "visits", "season")
            if queries.signals.order
            else ("whole",) * bool(queries.signals.weights)
        )
        weighings = [queries.shares(name).data for name in names if name in queries.weighings]
        columns = [dots, *self.features.columns(queries.likes.pairs, owners, items.ravel(), weighings), *of_heads]
        if queries.signals.dislikes:
            columns += [self.features.against(queries.disliked, owners, items.ravel())]
        if self.statistics is not None:
            columns += [*self.statistics.columns(queries, items)]
        features = np.empty((len(columns), *items.shape), np.float32)
        for place, column in enumerate(columns):
            features[place] = column.reshape(items.shape) if column.ndim == 1 else column
        return torch.from_numpy(features).permute(1, 2, 0).contiguous()

    def as_arrays(self) -> dict[str, np.ndarray]:
        arrays = super().as_arrays()
        arrays |= {name: part for name in _OPTIONAL_ARRAYS if (part := vars(self)[name]) is not None}
        if self.features is not None:
            arrays["degrees"] = self.features.degrees
            arrays["density"] = np.stack([space.density for space in self.features.spaces])
        if (statistics := self.statistics) is not None:
            arrays["signals"] = np.array([statistics.now, *statistics.signals], np.float64)
            arrays |= {"about_items": statistics.about_items, "trend": statistics.trend}
            for name, matrix in statistics.neighbours.items():
                arrays |= matrix_arrays(name, matrix)
        if self.reranker is not None:
            arrays |= {f"reranker.{name}": part.numpy() for name, part in self.reranker._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        ranker, count = super().from_arrays(arrays), len(arrays["item_vectors"])
        parts: dict[str, Any] = {name: arrays.get(name) for name in _OPTIONAL_ARRAYS}
        if "density" in arrays:
            spaces = map(Space, (ranker.item_directions(), arrays.get("text", np.empty(0))), arrays["density"])
            parts["features"] = Features(arrays["degrees"], tuple(spaces))
        if "signals" in arrays:
            now, *signals = arrays["signals"].tolist()
            names = ("together", "two_steps", "after", "before")
            neighbours = {name: matrix for name in names if (matrix := matrix_from(arrays, name, count)) is not None}
            parts["statistics"] = Statistics(Signals(*signals), now, neighbours, arrays["about_items"], arrays["trend"])
        if "reranker.mean" in arrays:
            parts["reranker"] = Reranker(*(torch.tensor(arrays[f"reranker.{name}"]) for name in Reranker._fields))
        return replace(ranker, **parts)


def _votes(targets: csr_array) -> np.ndarray:
    """What each row is divided by. A user with more targets teaches more, but not in proportion."""
    return np.sqrt(targets.sum(axis=1) * targets.max(axis=1).toarray().ravel()).clip(1e-9)[:, None]


def _found(matrix: csr_array, items: np.ndarray) -> np.ndarray:
    return matrix[np.repeat(np.arange(len(items)), items.shape[1]), items.clip(0).ravel()].reshape(items.shape)
