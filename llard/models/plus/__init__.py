"""llard-plus: several sources pick candidates, and a small re-ranker orders them. See docs/plus.md."""

from llard.models.plus.method import LlardPlus, PlusSettings
from llard.models.plus.ranker import PlusRanker

__all__ = ["LlardPlus", "PlusRanker", "PlusSettings"]
