"""A model's lists for the test users. They are kept, so that another metric needs neither the model nor torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.files import Format

if TYPE_CHECKING:
    from llard.training import TrainedModel

_FORMAT = Format("ranked lists", 1)


@dataclass(frozen=True)
class Ranking:
    """
    Attributes:
        users: Row numbers, in order.
        items: The best items of each, without their training items. A list that runs out ends in −1.
        model: The model's `facts()`.
    """

    users: np.ndarray
    items: np.ndarray
    model: dict[str, Any]

    @classmethod
    def of(
        cls, model: "TrainedModel", dataset: Dataset, test_pairs: pd.DataFrame, length: int, repeats: bool = False
    ) -> Self:
        """`dataset` is what the model trained on. Of the test pairs, which hold ids, only the users are read."""
        users = np.setdiff1d(dataset.numbers(test_pairs)[0], -1)
        items = (
            model.ranker.top_k(users, dataset.train_matrix, length, repeats=repeats)[0]
            if len(users)
            else np.empty((0, 0))
        )
        return cls(users, items.astype(np.int32), model.facts())

    def save(self, path: Path) -> None:
        _FORMAT.write_arrays(path, {"users": self.users, "items": self.items}, self.model)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, model = _FORMAT.read_arrays(path)
        return cls(**arrays, model=model)
