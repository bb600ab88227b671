"""What is left of any method after training: enough to rank items, on a CPU, with no graph and no text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from llard.data.histories import Histories
from llard.vectors import unit_rows
from llard_kernels import top_k

_CSR_PARTS = ("data", "indices", "indptr")
_EVENT_PARTS = ("offsets", "items", "times", "weights")
_USERS_AT_ONCE, _EVENTS_AT_ONCE = 512, 2**20

Lists = tuple[np.ndarray, np.ndarray]  # Items and their scores, one row for each list.


@dataclass(frozen=True)
class Ranker:
    """Scores item i for user u as user_vectors[u]·item_vectors[i], plus Σ neighbours[j, i] over u's items j.

    Attributes:
        history_vectors: One per item. A new user's vector is the sum of their items', over the root of their number.
        neighbours: Items × items, or None where the score is a pure dot product.
    """

    user_vectors: np.ndarray
    item_vectors: np.ndarray
    history_vectors: np.ndarray
    neighbours: csr_array | None = None

    @classmethod
    def from_embeddings(cls, embeddings: Tensor, item_degrees: np.ndarray) -> Self:
        """From one row per node. A new user is then what one layer of propagation would make of their items."""
        users, items = np.split(embeddings.numpy(force=True).copy(), [len(embeddings) - len(item_degrees)])
        degrees = item_degrees.clip(1).astype(np.float32)
        return cls(users, items, items / np.sqrt(degrees)[:, None])

    @property
    def is_dot_product(self) -> bool:
        return self.neighbours is None

    def item_directions(self) -> np.ndarray:
        """Unit vectors whose cosines say how alike items are."""
        return unit_rows(self.item_vectors)

    def with_new_items(self, text: np.ndarray) -> Self:
        """Add items that nobody has taken to, by their text vectors. Only for a method that `ranks_new_items`."""
        raise NotImplementedError

    def vectors_of(self, users: np.ndarray) -> np.ndarray:
        return self.user_vectors[users]

    def histories_of(self, users: np.ndarray, seen: csr_array) -> Histories:
        return Histories.of_matrix(seen[users])

    @property
    def now(self) -> float:
        """The time of the last event that it knows."""
        return 0

    def top_k(
        self,
        users: np.ndarray,
        seen: csr_array,
        k: int,
        allowed: np.ndarray | None = None,
        device: torch.device | str = "cpu",
        repeats: bool = False,
    ) -> Lists:
        """The best k items and their scores for each of `users`, best first. A short list ends in −1 and −inf.

        Args:
            users: Row numbers.
            seen: All users × items: the training pairs, which are left out.
            k: It is cut to the number of items.
            allowed: One boolean per item.
            device: Where to compute.
            repeats: Rank the training pairs too.
        """
        return self._top_k(self.vectors_of(users), self._pairs_of(users, seen), k, allowed, device, repeats)

    def _pairs_of(self, users: np.ndarray, seen: csr_array) -> csr_array:
        return seen[users]

    def top_k_for_histories(
        self, histories: Histories, k: int, allowed: np.ndarray | None = None, repeats: bool = False
    ) -> Lists:
        """As `top_k`, for new users."""
        return self._top_k(self.vectors_for(histories), self.pairs_for(histories), k, allowed, "cpu", repeats)

    def vectors_for(self, histories: Histories) -> np.ndarray:
        pairs = histories.likes.pairs
        return (diags_array(np.diff(pairs.indptr).clip(1) ** -0.5) @ pairs).astype(np.float32) @ self.history_vectors

    def pairs_for(self, histories: Histories) -> csr_array:
        """How much each of a history's items counts in the sum over its neighbours."""
        return histories.likes.pairs

    def _top_k(
        self,
        vectors: np.ndarray,
        seen: csr_array,
        k: int,
        allowed: np.ndarray | None,
        device: torch.device | str,
        repeats: bool = False,
    ) -> Lists:
        users, items = (torch.as_tensor(rows, device=device) for rows in (vectors, self.item_vectors))
        allowed_there = None if allowed is None else torch.tensor(allowed, device=device)
        best, scores = top_k(users, items, k, seen, self.neighbours, allowed_there, repeats)
        return best.numpy(force=True), scores.numpy(force=True)

    def as_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in ("user_vectors", "item_vectors", "history_vectors")}
        return arrays | matrix_arrays("neighbours", self.neighbours)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        items = arrays["item_vectors"]
        return cls(
            arrays["user_vectors"], items, arrays["history_vectors"], matrix_from(arrays, "neighbours", len(items))
        )


@dataclass(frozen=True)
class HistoryRanker(Ranker):
    """A user is a function of their history, so it keeps the events of its `log` in place of `user_vectors`.

    A model of version 0.1.0 has no log, and ranks by its vectors.
    """

    log: Histories | None = None

    def vectors_of(self, users: np.ndarray) -> np.ndarray:
        if self.log is None:
            return super().vectors_of(users)
        vectors = np.empty((len(users), self.item_vectors.shape[1]), np.float32)
        for rows in blocks(self.log.lengths[users]):
            vectors[rows] = self.vectors_for(self.log.rows(users[rows]))
        return vectors

    def histories_of(self, users: np.ndarray, seen: csr_array) -> Histories:
        return super().histories_of(users, seen) if self.log is None else self.log.rows(users)

    @cached_property
    def now(self) -> float:
        return 0 if self.log is None else float(self.log.times.max())

    def _pairs_of(self, users: np.ndarray, seen: csr_array) -> csr_array:
        return self.pairs_for(self.histories_of(users, seen))

    def as_arrays(self) -> dict[str, np.ndarray]:
        parts = () if self.log is None else _EVENT_PARTS
        return super().as_arrays() | {f"log.{name}": getattr(self.log, name) for name in parts}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        ranker = super().from_arrays(arrays)
        if "log.items" not in arrays:
            return ranker
        parts = {name: arrays[f"log.{name}"] for name in _EVENT_PARTS}
        return replace(ranker, log=Histories(**parts, item_count=len(ranker.item_vectors)))


def blocks(lengths: np.ndarray) -> list[np.ndarray]:
    """Row numbers, in blocks of few enough histories and events."""
    block = np.arange(len(lengths)) // _USERS_AT_ONCE + (lengths.cumsum() - lengths) // _EVENTS_AT_ONCE
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(block)) + 1) if len(lengths) else []


def matrix_arrays(name: str, matrix: csr_array | None) -> dict[str, np.ndarray]:
    return {} if matrix is None else {f"{name}.{part}": getattr(matrix, part) for part in _CSR_PARTS}


def matrix_from(arrays: dict[str, np.ndarray], name: str, width: int) -> csr_array | None:
    if f"{name}.data" not in arrays:
        return None
    parts = tuple(arrays[f"{name}.{part}"] for part in _CSR_PARTS)
    matrix = csr_array(parts, (len(parts[2]) - 1, width))
    matrix.check_format()  # The kernels trust the indices.
    return matrix
