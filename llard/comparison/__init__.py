"""Whether the default method beats the simple ones on a user's own log. See docs/evaluation.md."""

from llard.comparison.contest import compare
from llard.comparison.outcome import Comparison
from llard.comparison.settings import CompareSettings

__all__ = ["CompareSettings", "Comparison", "compare"]
