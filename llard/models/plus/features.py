"""The few numbers that speak for or against a pair of a user and an item.

In a space of unit vectors v, and with k(i, j) = exp((v_i·v_j − 1) / t) at each temperature t:

    density(i) = Σ_j k(i, j) over the catalogue
    closeness(u, i) = Σ_j k(i, j) / density(j) over u's other items: how often a step from one of them lands on i
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array

from llard_kernels import closeness

TEMPERATURES = (0.05, 0.15)
LANDMARKS = 65_536  # Density counts this many of the most popular items, so that its cost grows in line with them.
_NOTHING = 1e-13  # Stands in for an empty sum under a logarithm.


@dataclass(frozen=True)
class Space:
    """One vector for each item, of length 1 or 0, and its density at each temperature."""

    vectors: np.ndarray
    density: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, degrees: np.ndarray, most: int = LANDMARKS, known: "Space | None" = None) -> Self:
        """`known` is this space before items without any pair were added at its end."""
        vectors = np.require(vectors, np.float32, ["C", "W"])
        items = np.arange(0 if known is None else len(known.vectors), len(vectors))
        popular = np.argsort(-degrees, kind="stable")[: min(most, np.count_nonzero(degrees))]
        landmarks = csr_array((np.ones(len(popular)), np.sort(popular), [0, len(popular)]), (1, len(vectors)))
        plain = cls(vectors, np.ones((len(vectors), len(TEMPERATURES)), np.float32))
        density = plain.closeness(landmarks, np.zeros_like(items), items)[0]
        return cls(vectors, density if known is None else np.vstack([known.density, density]))

    def closeness(
        self, histories: csr_array, users: np.ndarray, items: np.ndarray, weighings: Sequence[np.ndarray] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, its closeness at each temperature, and the user's two other items that are nearest.

        Each of `weighings` has a weight for each entry of `histories`, and adds as many columns again.
        """
        pairs = torch.tensor(users, dtype=torch.int64), torch.tensor(items, dtype=torch.int64)
        weights = 1 / self.density[histories.indices]
        weights = np.hstack([weights, *(weights * values[:, None] for values in weighings)], dtype=np.float32)
        temperatures, vectors = TEMPERATURES * (1 + len(weighings)), torch.from_numpy(self.vectors)
        sums, nearest = closeness(vectors, histories, *pairs, torch.from_numpy(weights), temperatures, by_entry=True)
        return sums.numpy() + np.float32(_NOTHING), nearest.numpy()


@dataclass(frozen=True)
class Features:
    """
    Attributes:
        degrees: Each item's number of training pairs.
        spaces: The items' embeddings, and then their text if that counts.
    """

    degrees: np.ndarray
    spaces: tuple[Space, ...]

    def columns(
        self, histories: csr_array, users: np.ndarray, items: np.ndarray, weighings: Sequence[np.ndarray] = ()
    ) -> Iterator[np.ndarray]:
        """Each has a value for each pair. `users` are rows of `histories`."""
        sizes = [1 + self.degrees[items], 1 + np.diff(histories.indptr)[users]]
        for space in self.spaces:
            sizes += [*space.closeness(histories, users, items, weighings)[0].T, *space.density[items].T]
        return (np.log(size, dtype=np.float32) for size in sizes)

    def against(self, disliked: csr_array, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """How close each item is to what its user dislikes."""
        return np.log(self.spaces[0].closeness(disliked, users, items)[0][:, -1] + np.float32(1e-5))
