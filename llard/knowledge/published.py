"""Knowledge that others have published: the LLaRD authors' relations, and the vectors in an RLMRec folder."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.downloads import CHECKSUMS, fetch
from llard.data.knowledge import Relations, TextVectors, step_frame
from llard.data.pickles import load_npy_object, load_pickle
from llard.errors import LlardError
from llard.knowledge.vectors import centred_vectors
from llard.progress import say

RELATION_FILES = ("traindata.npy", "aug_traindata.npy", "uu_data.npy")
VECTOR_FILES = ("usr_emb_np.pkl", "itm_emb_np.pkl")
_Pairs = set[tuple[int, int]]


def published_relations(dataset: Dataset, origin: str | Path) -> Relations:
    """The authors released their graph before and after the LLM's edits. Only the differences are used.

    Both graphs hold the validation pairs, so neither may be trained on.
    """
    files = _relation_files(origin)
    before, after, similar = map(_read_pairs, files)
    train, valid = _as_set(dataset.train), _as_set(dataset.valid)
    if not before <= train | valid:
        raise LlardError(f"{files[0]} lists pairs that this dataset lacks, so it belongs to another split.")
    user_count, item_count = dataset.shape

    def inside(pairs: _Pairs, targets: int) -> _Pairs:
        return {(user, target) for user, target in pairs if 0 <= user < user_count and 0 <= target < targets}

    def frame(step: str, given: _Pairs, usable: _Pairs, flaw: str) -> pd.DataFrame:
        say(f"Published {step.replace('_', ' ')}: kept {len(usable):,}, dropped {len(given - usable):,} {flaw}.")
        return step_frame(step, *np.reshape(sorted(usable), (-1, 2)).T, reason="")

    noise, interests = before - after, after - before
    return Relations(
        "published",
        step_frame("ratings", [], [], rating="", reason=""),
        frame("noise", noise, noise & train, "that are not training pairs"),
        frame("similar_users", similar, inside(similar, user_count), "out of range"),
        frame("interests", interests, inside(interests, item_count), "out of range"),
    )


def has_vectors(folder: Path) -> bool:
    return any((folder / name).exists() for name in VECTOR_FILES)


def rlmrec_vectors(dataset: Dataset, folder: Path) -> TextVectors:
    users, items = (_read_vectors(folder / name, rows) for name, rows in zip(VECTOR_FILES, dataset.shape, strict=True))
    if users.shape[1] != items.shape[1]:
        raise LlardError(f"The user and item vectors in {folder} differ in width: {users.shape[1]}, {items.shape[1]}.")
    return centred_vectors("published", dataset, users, items)


def _relation_files(origin: str | Path) -> list[Path]:
    if isinstance(origin, Path):
        return [origin / name for name in RELATION_FILES]
    if f"{origin}/{RELATION_FILES[0]}" not in CHECKSUMS:
        raise LlardError(f"No relation knowledge was published for {origin}. Use the source encoder, llm or none.")
    return [fetch(f"{origin}/{name}") for name in RELATION_FILES]


def _read_pairs(path: Path) -> _Pairs:
    lists = load_npy_object(path)
    try:
        if isinstance(lists, Mapping):
            return {(int(user), int(target)) for user, targets in lists.items() for target in targets}
    except (TypeError, ValueError):
        pass
    raise LlardError(f"{path} must map each user's row number to a list of row numbers.")


def _as_set(pairs: pd.DataFrame) -> _Pairs:
    return set(zip(pairs["user"].tolist(), pairs["item"].tolist(), strict=True))


def _read_vectors(path: Path, rows: int) -> np.ndarray:
    vectors = load_pickle(path)
    is_matrix = isinstance(vectors, np.ndarray) and vectors.ndim == 2 and vectors.dtype.kind == "f"
    if not (is_matrix and len(vectors) == rows and np.isfinite(vectors).all()):
        raise LlardError(f"{path} must hold an array of finite numbers with {rows:,} rows.")
    return vectors
