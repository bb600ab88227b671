"""Scoring a trained model on test pairs, against every item that the user has not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset, find_hits, pair_matrix
from llard.data.knowledge import Knowledge, Relations
from llard.errors import LlardError
from llard.evaluation.metrics import Lists, parse_metrics
from llard.evaluation.ranking import Ranking
from llard.files import Format

if TYPE_CHECKING:
    from llard.training import TrainedModel


def _add_means(per_user: pd.DataFrame, facts: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    return per_user, facts | {"means": per_user.filter(like="@").mean().to_dict()}


_FORMAT = Format("evaluation", 2, {1: _add_means})


@dataclass(frozen=True)
class Evaluation:
    """
    Attributes:
        per_user: For each user with a test pair: `user` (the id), `history` (training pairs) and their metrics.
        means: Every metric, also those that have one value for all users.
        proposed_test_pairs: Test pairs among the new interests that the relation knowledge proposed by itself.
        unknown_users: Test users that the model lacks. They are left out of the means.
        unknown_item_pairs: Test pairs whose item the model lacks. They count as misses.
        seen_pairs: Test pairs that are also training pairs. Unless repeats are listed, they are left out.
        model: The model's `facts()`.
    """

    per_user: pd.DataFrame
    means: dict[str, float]
    proposed_test_pairs: int
    unknown_users: int
    unknown_item_pairs: int
    seen_pairs: int
    model: dict[str, Any]

    def save(self, path: Path) -> None:
        _FORMAT.write_table(path, self.per_user, {name: v for name, v in vars(self).items() if name != "per_user"})

    @classmethod
    def load(cls, path: Path) -> Self:
        per_user, facts = _FORMAT.read_table(path)
        return cls(per_user, **facts)


def evaluate(
    model: "TrainedModel",
    dataset: Dataset,
    test_pairs: pd.DataFrame,
    knowledge: Knowledge | None = None,
    metrics: Sequence[str] = (),
    repeats: bool = False,
) -> Evaluation:
    """`dataset` is what the model trained on, and `test_pairs` holds ids. `metrics` are added to the paper's four."""
    ranking = Ranking.of(model, dataset, test_pairs, longest_list(metrics), repeats)
    relations = knowledge.relations if knowledge is not None and model.sources[1] != "none" else None
    return score(ranking, dataset, test_pairs, relations, metrics, repeats)


def longest_list(metrics: Sequence[str]) -> int:
    return max(k for _, k in parse_metrics(metrics).values())


def score(
    ranking: Ranking,
    dataset: Dataset,
    test_pairs: pd.DataFrame,
    relations: Relations | None,
    metrics: Sequence[str],
    repeats: bool = False,
) -> Evaluation:
    ids = test_pairs[["user", "item"]].drop_duplicates()
    user, item = dataset.numbers(ids)
    known = pair_matrix(pd.DataFrame({"user": user, "item": item})[(user >= 0) & (item >= 0)], dataset.shape)
    relevant = known if repeats else (known > dataset.train_matrix).astype(np.float32)
    missed = np.bincount(user[(user >= 0) & (item < 0)], minlength=dataset.shape[0])
    counts = np.diff(relevant.indptr) + missed
    users = np.flatnonzero(counts)
    if len(users) == 0:
        raise LlardError("There is nothing to evaluate: no test pair is a new pair of a user that the model knows.")
    items = ranking.items[ranking.users.searchsorted(users), : longest_list(metrics)]
    hits, seen = find_hits(items, relevant[users]), dataset.train_matrix
    popularity = np.bincount(seen.indices, minlength=seen.shape[1]).clip(1) / seen.shape[0]
    values = {}
    for name, (metric, k) in parse_metrics(metrics).items():
        values[name] = np.asarray(metric(Lists(k, items[:, :k], hits[:, :k], counts[users], popularity)), float)
        if values[name].shape not in ((), users.shape):
            raise LlardError(f"The metric {name} must give one number for each user, or one for all.")
    about = {"user": dataset.users["id"].to_numpy()[users], "history": np.diff(seen.indptr)[users]}
    return Evaluation(
        per_user=pd.DataFrame(about | {name: each for name, each in values.items() if each.ndim}),
        means={name: float(each.mean()) for name, each in values.items()},
        proposed_test_pairs=0
        if relations is None
        else (pair_matrix(relations.interests, dataset.shape) * relevant).nnz,
        unknown_users=ids["user"][user < 0].nunique(),
        unknown_item_pairs=int(missed.sum()),
        seen_pairs=known.nnz - relevant.nnz,
        model=ranking.model,
    )
