"""What Figure 4, the paired test and the learning curves need of a row. It is small, and holds no ids."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from llard.errors import LlardError
from llard.evaluation import Evaluation
from llard.files import Format

_FORMAT = Format("row details", 1)
_GROUPS = 5
GROUP_METRICS = ("recall@20", "ndcg@20")
PAIRED_METRIC = "recall@20"


@dataclass(frozen=True)
class Details:
    """
    Attributes:
        scores: Each test user's PAIRED_METRIC, averaged over seeds.
        users: One hash of all their ids and history lengths. Rows can be paired only if it is the same.
        groups: What `by_history` gives.
        validation: Recall@20 after each epoch of the first seed. A refit has none.
    """

    scores: np.ndarray
    users: str
    groups: list[dict[str, float]]
    validation: list[float]

    @classmethod
    def from_evaluations(cls, paths: Sequence[Path]) -> Self:
        """From the evaluation file of each seed."""
        seeds = [Evaluation.load(path) for path in paths]
        users = {_hash(seed.per_user[["user", "history"]]) for seed in seeds}
        if len(users) > 1:
            raise LlardError(f"These seeds of one row were scored on different users: {', '.join(map(str, paths))}")
        means = {metric: np.mean([seed.per_user[metric] for seed in seeds], axis=0) for metric in GROUP_METRICS}
        curve = [round(epoch["validation"], 4) for epoch in seeds[0].model["history"] if "validation" in epoch]
        groups = by_history(seeds[0].per_user.assign(**means))
        return cls(means[PAIRED_METRIC].astype(np.float32), users.pop(), groups, curve)

    def save(self, path: Path) -> None:
        facts = {name: value for name, value in vars(self).items() if name != "scores"}
        _FORMAT.write_table(path, pd.DataFrame({PAIRED_METRIC: self.scores}), facts)

    @classmethod
    def load(cls, path: Path) -> Self:
        per_user, facts = _FORMAT.read_table(path)
        return cls(per_user[PAIRED_METRIC].to_numpy(), **facts)


def by_history(per_user: pd.DataFrame) -> list[dict[str, float]]:
    """Five groups of about equal size. Users of one history length go where the middle one of them would."""
    places = (per_user["history"].rank() - 0.5) / len(per_user)
    groups = per_user.groupby(np.floor(places * _GROUPS).rank(method="dense").astype(int).rename("group"))
    sizes = groups["history"].agg(fewest_pairs="min", most_pairs="max", users="size")
    return sizes.join(groups[list(GROUP_METRICS)].mean()).reset_index().to_dict("records")


def _hash(frame: pd.DataFrame) -> str:
    return hashlib.sha256(frame.to_csv(index=False, lineterminator="\n").encode()).hexdigest()[:16]
