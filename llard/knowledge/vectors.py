"""Preference knowledge: from texts to the centred unit vectors t_v."""

import numpy as np

from llard.data.dataset import Dataset
from llard.data.knowledge import Source, TextVectors
from llard.knowledge.encoder import Encode
from llard.knowledge.settings import KnowledgeSettings
from llard.vectors import known_rows, unit_rows


def own_user_texts(dataset: Dataset, settings: KnowledgeSettings) -> list[str]:
    return dataset.users["text"].tolist() if settings.user_text else [""] * len(dataset.users)


def encode_dataset(source: Source, dataset: Dataset, encode: Encode, users: list[str], items: list[str]) -> TextVectors:
    """From one text per user and per item, of which any may be blank."""
    vectors = encode(users + items)
    return centred_vectors(source, dataset, vectors[: len(users)], vectors[len(users) :])


def centred_vectors(source: Source, dataset: Dataset, users: np.ndarray, items: np.ndarray) -> TextVectors:
    """A user whose own row is zero gets the mean of their training items."""
    users, items = unit_rows(users), unit_rows(items)
    without_text = np.flatnonzero(~known_rows(users))
    users[without_text] = unit_rows(dataset.train_matrix[without_text] @ items)
    return _with_centred_items(source, centred(users, _centre(users)), items)


def of_items_alone(source: Source, dataset: Dataset, items: np.ndarray) -> TextVectors:
    """The users' rows have no columns."""
    return _with_centred_items(source, np.empty((len(dataset.users), 0), np.float32), unit_rows(items))


def _with_centred_items(source: Source, users: np.ndarray, item_units: np.ndarray) -> TextVectors:
    centre = _centre(item_units)
    return TextVectors(source, users, centred(item_units, centre), centre)


def centred(units: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """It overwrites `units`."""
    return unit_rows(np.subtract(units, centre, out=units, where=known_rows(units)[:, None]))


def _centre(units: np.ndarray) -> np.ndarray:
    return (units.sum(axis=0, dtype=np.float64) / max(known_rows(units).sum(), 1)).astype(np.float32)
