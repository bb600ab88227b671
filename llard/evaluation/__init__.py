"""Ranking every item for the test users, and measuring those lists."""

from llard.evaluation.metrics import METRICS, Lists
from llard.evaluation.ranking import Ranking
from llard.evaluation.scoring import Evaluation, evaluate

__all__ = ["METRICS", "Evaluation", "Lists", "Ranking", "evaluate"]
