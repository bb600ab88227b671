"""False pairs among the training pairs, to measure how a method bears noise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset, pair_keys, pair_matrix
from llard.data.movielens import read_movielens
from llard.data.splits import build_dataset
from llard.errors import LlardError

UNIFORM, BY_POPULARITY, DISLIKED = "uniform", "popular", "disliked"
_MOST_ROUNDS, _HIGHEST_DISLIKE = 100, 2


def with_known_noise(clean: Dataset, kind: str, share: float, seed: int) -> tuple[Dataset, np.ndarray]:
    """A dataset, and whether each training pair is noise. DISLIKED is every MovieLens rating as a plain interaction."""
    if kind == DISLIKED:
        log, films = read_movielens()
        noisy = build_dataset(log, items=films)
        true = dict(zip(("user", "item"), noisy.numbers(log[log["rating"] > _HIGHEST_DISLIKE]), strict=True))
        matrix = pair_matrix(pd.DataFrame(true), noisy.shape)
    else:
        plant = with_popular_false_pairs if kind == BY_POPULARITY else with_false_pairs
        noisy, matrix = plant(clean, share, seed), clean.train_matrix
    return noisy, matrix[noisy.train["user"].to_numpy(), noisy.train["item"].to_numpy()] == 0


def with_false_pairs(dataset: Dataset, share: float, seed: int = 0) -> Dataset:
    """Add `share` times as many training pairs, drawn uniformly from those in neither training nor validation.

    With one seed, a larger share holds the pairs of a smaller one. Test pairs are not known here, so by chance a few
    are drawn.
    """
    users, items = dataset.shape
    known = dataset.merged().train
    taken = np.sort(pair_keys(known["user"], known["item"], items))
    count, free = round(share * len(dataset.train)), users * items - len(taken)
    if count > free:
        raise LlardError(f"There is no room for {count:,} false pairs: all but {free:,} pairs are in the log.")
    random, places = np.random.default_rng(seed), np.zeros(0, np.int64)
    while len(places) < count:
        places = pd.unique(np.append(places, random.integers(free, size=len(taken))))
    # The n-th free cell is cell n, moved on by the taken cells that have at most n free ones before them.
    cells = places[:count] + np.searchsorted(taken - np.arange(len(taken)), places[:count], side="right")
    return _with_cells(dataset, cells)


def with_popular_false_pairs(dataset: Dataset, share: float, seed: int = 0) -> Dataset:
    """Likewise, but each item is drawn in proportion to its training pairs, so that popularity gives nothing away."""
    (users, items), count = dataset.shape, round(share * len(dataset.train))
    taken = dataset.train_matrix + dataset.valid_matrix
    random, cells = np.random.default_rng(seed), np.zeros(0, np.int64)
    for _ in range(_MOST_ROUNDS):
        user, item = random.integers(users, size=len(dataset.train)), random.permutation(dataset.train["item"])
        cells = pd.unique(np.append(cells, pair_keys(user, item, items)[taken[user, item] == 0]))
        if len(cells) >= count:
            return _with_cells(dataset, cells[:count])
    raise LlardError(f"There is no room for {count:,} false pairs: most users already have the popular items.")


def _with_cells(dataset: Dataset, cells: np.ndarray) -> Dataset:
    false = pd.DataFrame({"user": cells // len(dataset.items), "item": cells % len(dataset.items)})
    if "review" in dataset.train:
        false["review"] = ""
    # Sorted, so that a pair's place does not give it away.
    return replace(dataset, train=pd.concat([dataset.train, false]).sort_values(["user", "item"], ignore_index=True))
