"""The methods: what each learns, and from which loss."""

from llard.models.method import Batch, Method, MethodSettings, Problem
from llard.models.ranker import Ranker
from llard.models.registry import METHODS, Run

__all__ = ["METHODS", "Batch", "Method", "MethodSettings", "Problem", "Ranker", "Run"]
