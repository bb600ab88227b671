"""The methods: what each learns, and from which loss."""

from llard.models.method import Batch, Learner, Method, MethodSettings, Problem, StagedLearner
from llard.models.ranker import Ranker
from llard.models.registry import METHODS
from llard.models.run import Run

__all__ = ["METHODS", "Batch", "Learner", "Method", "MethodSettings", "Problem", "Ranker", "Run", "StagedLearner"]
