"""Scoring each pair by a model that never saw it, against decoys: the same user with an item drawn at random."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from llard.audit.chances import beaten_by, noise_chances
from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.files import Format
from llard.models import Run
from llard.models.plus import LlardPlus, PlusRanker
from llard.models.plus.reranker import Reranker
from llard.progress import quietly, say
from llard.training import train
from llard.training.devices import torch_defaults

THRESHOLD = 0.2  # The chances err low: of the pairs above this, far more than a fifth are noise.
LEAST_PAIRS = 200
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 10, 3, 1_000_000  # Each fold trains a model.
# Telling a pair from a random one needs coarser embeddings than picking the best 20 items does.
_SETTINGS, _EPOCHS = {"dim": 64, "temperature": 0.25, "learning_rate": 0.006, "rerank": False}, 5
_DECOYS_OF_EACH_KIND = 2
_MOST_EXAMPLES = 50_000  # Of each fold's pairs, this many are given decoys.
_REAL, _DECOY, _NEITHER = 1, 0, -1
_FORMAT = Format("noise audit", 1)


@dataclass(frozen=True)
class Audit:
    """One row for each of a dataset's training pairs, in their order.

    Attributes:
        noise: A low estimate of the chance that the pair is a random one.
        beaten_by: The share of all decoys that fit their user better than the pair does.
        nearest: (pairs, 2). The user's two other items that are nearest in taste, or −1.
    """

    noise: np.ndarray
    beaten_by: np.ndarray
    nearest: np.ndarray

    def save(self, path: Path) -> None:
        _FORMAT.write_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**_FORMAT.read_arrays(path)[0])


class _Fold(NamedTuple):
    """The features for a fold's pairs, their nearest items, and groups of a pair and its decoys with their labels."""

    features: Tensor
    nearest: np.ndarray
    examples: Tensor
    labels: Tensor


@torch_defaults()
def audit_pairs(dataset: Dataset, knowledge: Knowledge, seed: int = 0, device: str = "auto") -> Audit:
    """Of the knowledge, only the items' text vectors are read."""
    pairs, random = dataset.train[["user", "item"]], np.random.default_rng(seed)
    if len(pairs) < LEAST_PAIRS:
        raise LlardError(f"An audit needs at least {LEAST_PAIRS} interactions to learn from, not {len(pairs)}.")
    count = _FOLDS if len(pairs) < _LARGE else _FOLDS_IF_LARGE
    run, fold_of = Run.of(LlardPlus, None, _SETTINGS, seed), random.permutation(len(pairs)) % count
    order, folds = np.lexsort((pairs["user"], fold_of)), []
    for number in range(count):
        say(f"Auditing part {number + 1} of {count}.")
        rest = replace(dataset, train=pairs[fold_of != number], events=None)
        with quietly():
            ranker = cast(PlusRanker, train(run, rest, knowledge, epochs=_EPOCHS, device=device).ranker)
        users, items = pairs.iloc[order[fold_of[order] == number]].to_numpy(np.int64).T
        folds.append(_examine(ranker, rest.train_matrix, dataset.train_matrix, users, items, random))
    examples, labels = torch.cat([fold.examples for fold in folds]), torch.cat([fold.labels for fold in folds])
    classifier = Reranker.fit(examples, labels, _loss, seed)
    decoys = np.concatenate([classifier(fold.examples)[fold.labels == _DECOY].numpy() for fold in folds])
    scores = np.concatenate([classifier(fold.features).numpy() for fold in folds])
    places = np.argsort(order)
    beaten = beaten_by(scores[places], decoys)
    return Audit(noise_chances(beaten).astype(np.float32), beaten, np.vstack([fold.nearest for fold in folds])[places])


def _examine(
    ranker: PlusRanker,
    seen: csr_array,
    log: csr_array,
    users: np.ndarray,
    items: np.ndarray,
    random: np.random.Generator,
) -> _Fold:
    """`ranker` was trained on `seen`, which is `log` without these pairs."""
    assert ranker.features is not None
    used = np.union1d(np.flatnonzero(ranker.features.degrees), items)
    some = np.sort(random.permutation(len(users))[:_MOST_EXAMPLES])
    size = len(some), _DECOYS_OF_EACH_KIND
    # Noise may follow popularity or not, so there are decoys of both kinds.
    groups = np.column_stack([items[some], random.choice(items, size), random.choice(used, size)])
    owners = np.repeat(users[some], groups.shape[1])
    labels = np.where(log[owners, groups.ravel()] > 0, _NEITHER, _DECOY).reshape(groups.shape).astype(np.float32)
    labels[:, 0] = _REAL
    examples = ranker.features_for(seen, owners, groups.ravel()).unflatten(0, groups.shape)
    nearest = ranker.features.spaces[0].closeness(log, users, items)[1].astype(np.int32)
    return _Fold(ranker.features_for(seen, users, items), nearest, examples, torch.from_numpy(labels))


def _loss(scores: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(scores, labels.clamp(min=0), (labels != _NEITHER).float())
