"""Fitting with early stopping on the validation pairs: the strict protocol."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import csr_array

from llard.data.dataset import Dataset, find_hits, pair_matrix
from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.models import Ranker, Run
from llard.training.devices import choose_device
from llard.training.loop import train
from llard.training.trained import TrainedModel

STOPPING_CUTOFF = 20
MOST_USERS = 25_000


def fit_with_validation(
    run: Run,
    dataset: Dataset,
    knowledge: Knowledge,
    *,
    device: str | torch.device = "auto",
    checkpoint: Path | None = None,
) -> TrainedModel:
    """Train on `dataset.train`, and keep the epoch with the best Recall@20 on `dataset.valid`."""
    device, pairs = choose_device(device), validation_pairs(dataset)
    validate = validation_recall(pairs, dataset.train_matrix, device)
    return train(run, dataset, knowledge, validate=validate, device=device, checkpoint=checkpoint)


def validation_pairs(dataset: Dataset) -> csr_array:
    """Those of a fixed sample of users. Ranking for all would cost users × items after every epoch."""
    pairs = dataset.valid_matrix
    users = np.flatnonzero(np.diff(pairs.indptr))
    if len(users) <= MOST_USERS:
        return pairs
    sample = np.random.default_rng(0).choice(users, MOST_USERS, replace=False)
    return pair_matrix(dataset.valid[dataset.valid["user"].isin(sample)], dataset.shape)


def validation_recall(
    pairs: csr_array, seen: csr_array, device: torch.device | str = "cpu"
) -> Callable[[Ranker], float]:
    """A function that gives a ranker's mean Recall@20 over the users of `pairs`, with their `seen` items masked."""
    counts = np.diff(pairs.indptr)
    users = np.flatnonzero(counts)
    if len(users) == 0:
        raise LlardError("There are no validation pairs to stop on. Give some, or a fixed number of epochs.")
    relevant = pairs[users]

    def score(ranker: Ranker) -> float:
        lists, _ = ranker.top_k(users, seen, STOPPING_CUTOFF, device=device)
        return float((find_hits(lists, relevant).sum(1) / counts[users]).mean())

    return score
