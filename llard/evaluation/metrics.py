"""Measures of ranked lists, each at any length k. They are named like `recall@20`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from llard.errors import LlardError
from llard.registry import Registry

PAPER_METRICS = ("recall@10", "ndcg@10", "recall@20", "ndcg@20")


@dataclass(frozen=True)
class Lists:
    """The best k items of each test user. A metric takes these, and gives one number for each user or one for all.

    Attributes:
        k: The length that was asked for. The arrays are narrower if the model has fewer items.
        items: Users × places, as row numbers. A list that runs out ends in −1.
        hits: Users × places. Whether the item is among the user's test items.
        relevant: Each user's number of test items.
        popularity: For each item, the share of the training users who have it.
    """

    k: int
    items: np.ndarray
    hits: np.ndarray
    relevant: np.ndarray
    popularity: np.ndarray

    @property
    def ranks(self) -> np.ndarray:
        return np.arange(1, self.hits.shape[1] + 1)


Metric = Callable[[Lists], np.ndarray | float]


def recall(lists: Lists) -> np.ndarray:
    return lists.hits.sum(1) / lists.relevant


def ndcg(lists: Lists) -> np.ndarray:
    """The ideal list has min(k, relevant) hits. Both sums run in the same order, so a perfect list gives exactly 1."""
    ideal = np.minimum(lists.relevant, lists.k)
    discounts = 1 / np.log2(np.arange(max(ideal.max(), len(lists.ranks))) + 2)
    return (lists.hits * discounts[: len(lists.ranks)]).cumsum(1)[:, -1] / discounts.cumsum()[ideal - 1]


def hit_rate(lists: Lists) -> np.ndarray:
    return lists.hits.any(1).astype(float)


def precision(lists: Lists) -> np.ndarray:
    return lists.hits.sum(1) / lists.k


def reciprocal_rank(lists: Lists) -> np.ndarray:
    """Of the first hit, and 0 without one."""
    return (lists.hits / lists.ranks).max(1)


def average_precision(lists: Lists) -> np.ndarray:
    """The precision at each hit, summed, over all the user's test items, as trec_eval has it."""
    return (lists.hits * lists.hits.cumsum(1) / lists.ranks).sum(1) / lists.relevant


def coverage(lists: Lists) -> float:
    """The share of the model's items that are in some list."""
    return len(np.unique(lists.items[lists.items >= 0])) / len(lists.popularity)


def novelty(lists: Lists) -> np.ndarray:
    """The mean of −log₂ popularity, in bits."""
    is_item = lists.items >= 0
    return (-np.log2(lists.popularity)[lists.items] * is_item).sum(1) / is_item.sum(1).clip(1)


def parse_metrics(names: Iterable[str]) -> dict[str, tuple[Metric, int]]:
    """The paper's four and then `names`, each with its function and its k."""
    parsed = {}
    for name in (*PAPER_METRICS, *names):
        if not (parts := re.fullmatch(r"(.+)@([1-9][0-9]{0,8})", str(name).strip())):
            raise LlardError(f"A metric is named with the length of its lists, as in hit_rate@10, not {name!r}.")
        parsed[parts[0]] = METRICS.named(parts[1]), int(parts[2])
    return parsed


METRICS: Registry[Metric] = Registry(
    "metric",
    {
        "recall": recall,
        "ndcg": ndcg,
        "hit_rate": hit_rate,
        "precision": precision,
        "mrr": reciprocal_rank,
        "map": average_precision,
        "coverage": coverage,
        "novelty": novelty,
    },
    "llard.metrics",
)
