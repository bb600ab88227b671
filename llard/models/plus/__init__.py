"""llard-plus: a retrieval model picks candidates, and a small re-ranker orders them. See docs/plus.md."""

from llard.models.plus.ranker import PlusRanker
from llard.models.plus.retrieval import LlardPlus, PlusSettings

__all__ = ["LlardPlus", "PlusRanker", "PlusSettings"]
