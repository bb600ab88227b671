"""The knowledge that training reads. Every source writes these same types and files."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

Source = Literal["none", "encoder", "published", "llm"]


@dataclass(frozen=True)
class TextVectors:
    """Preference knowledge: a frozen float32 row t_v per user and per item, centred and of length 1.

    A row is zero where nothing is known.
    """

    source: Source
    users: np.ndarray
    items: np.ndarray


@dataclass(frozen=True)
class Relations:
    """Relation knowledge. Users and items are row numbers, and `reason` is "" where the source gives none.

    Attributes:
        ratings: Step 1. Columns `user`, `item`, `rating` (High, Medium or Low) and `reason`.
        noise: Step 2, E_noise. Columns `user`, `item` and `reason`; each is a training pair.
        similar_users: Step 3, E_collab. Columns `user`, `other` and `reason`.
        interests: Step 4, E_interest. Columns `user`, `item` and `reason`.
    """

    source: Source
    ratings: pd.DataFrame
    noise: pd.DataFrame
    similar_users: pd.DataFrame
    interests: pd.DataFrame


@dataclass(frozen=True)
class Knowledge:
    """Either part is None where its source is `none`."""

    vectors: TextVectors | None = None
    relations: Relations | None = None

    @property
    def sources(self) -> tuple[Source, Source]:
        """Of the preference and of the relation knowledge."""
        return (
            self.vectors.source if self.vectors else "none",
            self.relations.source if self.relations else "none",
        )
