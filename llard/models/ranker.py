"""What is left of any method after training: enough to rank items, on a CPU, with no graph and no text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from llard.vectors import unit_rows
from llard_kernels import top_k

_CSR_PARTS = ("data", "indices", "indptr")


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

    def top_k(
        self,
        users: np.ndarray,
        seen: csr_array,
        k: int,
        allowed: np.ndarray | None = None,
        device: torch.device | str = "cpu",
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best k items and their scores for each of `users`, best first. A short list ends in −1 and −inf.

        Args:
            users: Row numbers.
            seen: All users × items: the training pairs, which are left out.
            k: It is cut to the number of items.
            allowed: One boolean per item.
            device: Where to compute.
        """
        return self._top_k(self.user_vectors[users], seen[users], k, allowed, device)

    def top_k_for_histories(
        self, histories: csr_array, k: int, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `top_k`, for new users. Each row of `histories` is 1 at one user's items."""
        return self._top_k(self._users_of(histories), histories, k, allowed, "cpu")

    def _users_of(self, histories: csr_array) -> np.ndarray:
        scale = diags_array(np.diff(histories.indptr).clip(1) ** -0.5)
        return (scale @ histories).astype(np.float32) @ self.history_vectors

    def _top_k(
        self, vectors: np.ndarray, seen: csr_array, k: int, allowed: np.ndarray | None, device: torch.device | str
    ) -> tuple[np.ndarray, np.ndarray]:
        users, items = (torch.as_tensor(rows, device=device) for rows in (vectors, self.item_vectors))
        allowed_there = None if allowed is None else torch.tensor(allowed, device=device)
        best, scores = top_k(users, items, k, seen, self.neighbours, allowed_there)
        return best.numpy(force=True), scores.numpy(force=True)

    def as_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in ("user_vectors", "item_vectors", "history_vectors")}
        if self.neighbours is not None:
            arrays |= {f"neighbours.{part}": getattr(self.neighbours, part) for part in _CSR_PARTS}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        items, neighbours = arrays["item_vectors"], None
        if "neighbours.data" in arrays:
            neighbours = csr_array(tuple(arrays[f"neighbours.{part}"] for part in _CSR_PARTS), (len(items),) * 2)
            neighbours.check_format()  # The kernel trusts the indices.
        return cls(arrays["user_vectors"], items, arrays["history_vectors"], neighbours)
