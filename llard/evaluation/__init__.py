"""All-rank evaluation, and stopping on validation."""

from llard.evaluation.metrics import METRICS
from llard.evaluation.scoring import Evaluation, evaluate
from llard.evaluation.validation import fit_with_validation

__all__ = ["METRICS", "Evaluation", "evaluate", "fit_with_validation"]
