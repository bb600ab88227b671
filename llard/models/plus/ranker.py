"""Ranking in two stages: a dot product picks candidates, and the re-ranker orders them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import softmax
from torch import Tensor

from llard.models.plus.features import Features, Space
from llard.models.plus.reranker import Reranker
from llard.models.ranker import Ranker
from llard.vectors import known_rows, row_dots, unit_rows
from llard_kernels import top_k

CANDIDATES = 128
_USERS_AT_ONCE = 512
_TEXT_NEIGHBOURS, _NEIGHBOUR_TEMPERATURE = 20, 0.07
_NEW_ITEMS_WEIGHT = 0.05  # Items without pairs share the prior of this many rare items per item with pairs.


@dataclass(frozen=True)
class PlusRanker(Ranker):
    """A user's vector is [h̄_u, 1] and an item's is [h̄_i / τ, γ log d_i].

    Attributes:
        features: None while the embeddings are in training.
        text: The items' text vectors, if they have any.
        reranker: Without one, the dot product is the score.
    """

    features: Features | None = None
    text: np.ndarray | None = None
    reranker: Reranker | None = None

    @classmethod
    def from_retrieval(
        cls, users: np.ndarray, items: np.ndarray, temperature: float, prior: np.ndarray, degrees: np.ndarray
    ) -> Self:
        items = unit_rows(items)
        history_vectors = items / np.sqrt(degrees.clip(1), dtype=np.float32)[:, None]
        return cls(_as_users(users), np.column_stack([items / np.float32(temperature), prior]), history_vectors)

    @property
    def is_dot_product(self) -> bool:
        return self.reranker is None

    def item_directions(self) -> np.ndarray:
        return unit_rows(self.item_vectors[:, :-1])

    def with_features(self, degrees: np.ndarray, text: np.ndarray | None, text_counts: bool = True) -> Self:
        ranker = replace(self, text=text)._placed_by_text(degrees)
        vectors = [ranker.item_directions(), *([text] if text is not None and text_counts else [])]
        return replace(ranker, features=Features(degrees, tuple(Space.of(rows, degrees) for rows in vectors)))

    def with_new_items(self, text: np.ndarray) -> Self:
        assert self.features is not None and self.text is not None
        more = (0, len(text)), (0, 0)
        degrees, text = np.pad(self.features.degrees, more[0]), np.vstack([self.text, text])
        items, history_vectors = np.pad(self.item_vectors, more), np.pad(self.history_vectors, more)
        ranker = replace(self, text=text, item_vectors=items, history_vectors=history_vectors)._placed_by_text(degrees)
        spaces = zip((ranker.item_directions(), text), self.features.spaces, strict=False)
        return replace(ranker, features=Features(degrees, tuple(Space.of(rows, degrees, old) for rows, old in spaces)))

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
        shares, starts = softmax(cosines / _NEIGHBOUR_TEMPERATURE, 1), np.arange(len(new) + 1) * nearest.shape[1]
        mixing = csr_array((shares.ravel(), old[nearest].ravel(), starts), (len(new), len(degrees)))
        items, history_vectors = self.item_vectors.copy(), self.history_vectors.copy()
        history_vectors[new] = unit_rows(mixing @ self.item_directions())
        items[new, :-1] = history_vectors[new] * np.linalg.norm(items[old[0], :-1])
        items[new, -1] = min(np.log(_NEW_ITEMS_WEIGHT * len(old) / len(new)), 0)
        return replace(self, item_vectors=items, history_vectors=history_vectors)

    def with_reranker(self, seen: csr_array, held_out: csr_array, seed: int) -> Self:
        """With a re-ranker that has learned to lift the held-out pairs among their users' candidates."""
        users = np.flatnonzero(np.diff(held_out.indptr))
        items, scores = super()._top_k(self.user_vectors[users], seen[users], CANDIDATES, None, "cpu")
        is_reranked = self._is_reranked(items)
        hits = held_out[np.repeat(users, items.shape[1]), items.ravel()].reshape(items.shape) * is_reranked
        if not (useful := hits.any(1)).any():
            return self
        # A user's pairs share one vote, as they do in recall. Places that do not count are marked −1.
        labels = np.where(is_reranked, hits / np.diff(held_out.indptr)[users, None], -1).astype(np.float32)[useful]
        features = self._features(seen[users[useful]], items[useful], scores[useful])
        return replace(self, reranker=Reranker.fit(features, torch.from_numpy(labels), _softmax_loss, seed))

    def features_for(self, seen: csr_array, users: np.ndarray, items: np.ndarray) -> Tensor:
        """(pairs, columns), for users that were trained on `seen`."""
        assert self.features is not None
        scores = row_dots(self.user_vectors, users, self.item_vectors, items)
        return torch.from_numpy(self.features.about(seen, users, items, scores))

    def _users_of(self, histories: csr_array) -> np.ndarray:
        return _as_users(super()._users_of(histories))

    def _top_k(
        self, vectors: np.ndarray, seen: csr_array, k: int, allowed: np.ndarray | None, device: torch.device | str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Past the candidates, items keep the dot product's order, so a short list is the start of a longer one."""
        if self.reranker is None:
            return super()._top_k(vectors, seen, k, allowed, device)
        k = min(k, len(self.item_vectors))
        best, best_scores = np.empty((len(vectors), k), np.int64), np.empty((len(vectors), k), np.float32)
        for start in range(0, len(vectors), _USERS_AT_ONCE):
            rows = slice(start, start + _USERS_AT_ONCE)
            histories = seen[rows]
            items, scores = super()._top_k(vectors[rows], histories, max(k, CANDIDATES), allowed, device)
            short, dots = items[:, :CANDIDATES], scores[:, :CANDIDATES]
            reranked = self._reranked_scores(vectors[rows], histories, short, dots, allowed is not None)
            order = np.argsort(-reranked, 1, kind="stable")
            reranked = np.take_along_axis(reranked, order, 1)
            scores[:, CANDIDATES:] += np.nan_to_num(reranked[:, -1:], neginf=0) - np.nan_to_num(dots[:, -1:], neginf=0)
            short[:], dots[:] = np.take_along_axis(short, order, 1), reranked
            best[rows], best_scores[rows] = items[:, :k], scores[:, :k]
        return best, best_scores

    def _is_reranked(self, items: np.ndarray) -> np.ndarray:
        """An item without pairs has a borrowed embedding, whose features would mislead the re-ranker."""
        assert self.features is not None
        return (items >= 0) & (self.features.degrees[items] > 0)

    def _reranked_scores(
        self, vectors: np.ndarray, histories: csr_array, items: np.ndarray, dots: np.ndarray, is_filtered: bool
    ) -> np.ndarray:
        """An item that is not reranked moves as far as those of the user's unfiltered candidates do on average."""
        assert self.reranker is not None
        scores, is_reranked = self.reranker(self._features(histories, items, dots)).numpy(), self._is_reranked(items)
        moves, counted = scores - dots, is_reranked
        if is_filtered and (is_reranked != (items >= 0)).any():
            usual, usual_dots = super()._top_k(vectors, histories, CANDIDATES, None, "cpu")
            moves = self.reranker(self._features(histories, usual, usual_dots)).numpy() - usual_dots
            counted = self._is_reranked(usual)
        shifts = np.where(counted, moves, 0).sum(1, keepdims=True) / counted.sum(1, keepdims=True).clip(1)
        return np.where(is_reranked, scores, dots + shifts.astype(np.float32))

    def _features(self, histories: csr_array, items: np.ndarray, scores: np.ndarray) -> Tensor:
        """(users, places, columns). Where a list has ended, the values are finite and mean nothing."""
        assert self.features is not None
        users, scores = np.repeat(np.arange(len(items)), items.shape[1]), np.where(items < 0, 0, scores)
        columns = self.features.about(histories, users, items.clip(0).ravel(), scores.ravel())
        return torch.from_numpy(columns).unflatten(0, items.shape)

    def as_arrays(self) -> dict[str, np.ndarray]:
        arrays = super().as_arrays() | ({} if self.text is None else {"text": self.text})
        if self.features is not None:
            arrays["degrees"] = self.features.degrees
            arrays["density"] = np.stack([space.density for space in self.features.spaces])
        if self.reranker is not None:
            arrays |= {f"reranker.{name}": part.numpy() for name, part in self.reranker._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        ranker = replace(super().from_arrays(arrays), text=arrays.get("text"))
        if "density" in arrays:
            spaces = map(Space, (ranker.item_directions(), arrays.get("text", np.empty(0))), arrays["density"])
            ranker = replace(ranker, features=Features(arrays["degrees"], tuple(spaces)))
        if "reranker.mean" in arrays:
            ranker = replace(
                ranker, reranker=Reranker(*(torch.tensor(arrays[f"reranker.{name}"]) for name in Reranker._fields))
            )
        return ranker


def _as_users(embeddings: np.ndarray) -> np.ndarray:
    return np.pad(unit_rows(embeddings), ((0, 0), (0, 1)), constant_values=1)


def _softmax_loss(scores: Tensor, labels: Tensor) -> Tensor:
    return -(scores.masked_fill(labels < 0, -1e4).log_softmax(1) * labels.clamp(min=0)).sum(1).mean()
