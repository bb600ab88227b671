"""The logs and knowledge that benchmarks run on."""

from functools import cache

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge, Relations, TextVectors

DATASETS = ("amazon", "yelp", "steam", "movielens", "generated")
TEXT_WIDTH = 384


@cache
def dataset_named(name: str) -> Dataset:
    if name == "generated":
        return generated_dataset(11_000, 9_332, 120_464, tail=0.6)
    if name == "movielens":
        from llard.workflow.datasets import DataSource

        return DataSource.parse({"source": "movielens"}).load()[0]
    from llard.data.published import load_published

    return load_published(name, profiles=False)[0]


def generated_dataset(users: int, items: int, pairs: int, tail: float) -> Dataset:
    """Users and items are drawn with a chance in proportion to rank^−tail, in shuffled order."""
    random = np.random.default_rng(0)

    def draw(count: int) -> np.ndarray:
        chances = random.permutation(np.arange(1, count + 1) ** -tail)
        return random.choice(count, 2 * pairs, p=chances / chances.sum())

    train = pd.DataFrame({"user": draw(users), "item": draw(items)}).drop_duplicates()[:pairs]
    return Dataset(
        users=pd.DataFrame({"id": np.arange(users).astype(str), "text": ""}),
        items=pd.DataFrame({"id": np.arange(items).astype(str), "title": "", "text": ""}),
        train=train,
        valid=train[:0],
    )


def stand_in_knowledge(dataset: Dataset) -> Knowledge:
    """Random text vectors, and the log itself as the relation graph: a step costs what it would with real ones."""
    random = np.random.default_rng(0)
    users, items = (random.standard_normal((n, TEXT_WIDTH), np.float32) * TEXT_WIDTH**-0.5 for n in dataset.shape)
    nothing = pd.DataFrame(columns=["user", "item", "other"], dtype=int)
    return Knowledge(TextVectors("encoder", users, items), Relations("encoder", nothing, nothing, nothing, nothing))
