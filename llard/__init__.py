"""Train a recommender on a noisy interaction log, and find the noise."""

from typing import TYPE_CHECKING, Any

from llard.errors import LlardError

if TYPE_CHECKING:
    from llard.recommender import Recommender

__all__ = ["LlardError", "Recommender"]


def __getattr__(name: str) -> Any:
    """`Recommender` brings torch, which takes seconds to import."""
    if name == "Recommender":
        from llard.recommender import Recommender

        return Recommender
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
