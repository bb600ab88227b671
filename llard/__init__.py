"""Train a recommender on a noisy interaction log, and find the noise."""

import os
from typing import TYPE_CHECKING, Any

from llard.errors import LlardError

if TYPE_CHECKING:
    from llard.recommender import Recommender

__all__ = ["LlardError", "Recommender"]

# An idle OpenMP thread spins for milliseconds by default. On a busy machine it then holds the core that the thread it
# waits for needs, and a step slows tenfold. This still spans the gaps within a step. It is read when torch loads.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")


def __getattr__(name: str) -> Any:
    """`Recommender` brings torch, which takes seconds to import."""
    if name == "Recommender":
        from llard.recommender import Recommender

        return Recommender
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
