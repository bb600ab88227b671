"""The knowledge that training reads. Every source writes these same types and files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from llard.files import Format

Source = Literal["none", "encoder", "published", "llm"]
HIGH, MEDIUM, LOW = RATINGS = ("High", "Medium", "Low")
# Steps 2 to 4, each with the column that names what it picked.
PICKS = {"noise": "item", "similar_users": "other", "interests": "item"}

_VECTORS = Format("text vectors", 1)
_RELATIONS = Format("relation knowledge", 1)


@dataclass(frozen=True)
class TextVectors:
    """Preference knowledge: a frozen float32 row t_v per user and per item, centred and of length 1.

    A row is zero where nothing is known. The users' rows have no columns if they were not asked for.

    Attributes:
        encoder: The local model that gave the vectors, or "".
        item_centre: What was taken off each item's unit vector.
    """

    source: Source
    users: np.ndarray
    items: np.ndarray
    item_centre: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    encoder: str = ""

    def save(self, file: Path) -> None:
        arrays = {"users": self.users, "items": self.items, "item_centre": self.item_centre}
        _VECTORS.write_arrays(file, arrays, {"source": self.source, "encoder": self.encoder})

    @classmethod
    def load(cls, file: Path) -> Self:
        arrays, facts = _VECTORS.read_arrays(file)
        return cls(facts["source"], arrays["users"], arrays["items"], arrays["item_centre"], facts["encoder"])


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

    def save(self, file: Path) -> None:
        """Write one Parquet table, with a `step` column that says which frame a row belongs to."""
        steps = {step: getattr(self, step).rename(columns={"other": "item"}) for step in ("ratings", *PICKS)}
        table = pd.concat([frame.assign(step=step) for step, frame in steps.items()], ignore_index=True)
        _RELATIONS.write_table(file, table.rename(columns={"item": "target"}), {"source": self.source})

    @classmethod
    def load(cls, file: Path) -> Self:
        table, facts = _RELATIONS.read_table(file)

        def frame(step: str) -> pd.DataFrame:
            rows = table[table["step"] == step]
            rating = {"rating": rows["rating"]} if step == "ratings" else {}
            return step_frame(step, rows["user"], rows["target"], **rating, reason=rows["reason"])

        return cls(facts["source"], frame("ratings"), *map(frame, PICKS))


def step_frame(step: str, users: Any, targets: Any, **texts: Any) -> pd.DataFrame:
    """The frame of one field of `Relations`, with the same column types whether it is empty or not."""
    numbers = {"user": users, PICKS.get(step, "item"): targets}
    frame = pd.DataFrame({name: np.asarray(column, np.int64) for name, column in numbers.items()})
    columns = {name: text.array if isinstance(text, pd.Series) else text for name, text in texts.items()}
    return frame.assign(**columns).astype(dict.fromkeys(texts, str))


@dataclass(frozen=True)
class Knowledge:
    """Either part is None where its source is `none`."""

    vectors: TextVectors | None = None
    relations: Relations | None = None

    @classmethod
    def load(cls, vectors: Path | None, relations: Path | None) -> Self:
        """An empty file stands for knowledge that there was no text to build from."""
        return cls(
            TextVectors.load(vectors) if vectors and vectors.stat().st_size else None,
            Relations.load(relations) if relations and relations.stat().st_size else None,
        )

    @property
    def sources(self) -> tuple[Source, Source]:
        """Of the preference and of the relation knowledge."""
        return (
            self.vectors.source if self.vectors else "none",
            self.relations.source if self.relations else "none",
        )
