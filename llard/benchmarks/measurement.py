"""What a suite is given, and what it yields."""

from dataclasses import dataclass

import torch

OURS = "llard"


@dataclass(frozen=True)
class Options:
    device: torch.device
    datasets: tuple[str, ...]
    quick: bool
    scales: tuple[float, ...] = ()


@dataclass(frozen=True)
class Measurement:
    """One implementation on one input. Rows with the same `case` and `size` are compared with each other.

    Attributes:
        seconds: The median. `low` and `high` are the 20th and 80th percentiles. None if it could not run.
        peak_mb: The most memory that one call held, beyond what was in use before it.
        error: The largest difference from float64 in the value or any gradient, over that tensor's largest entry.
        recall: Test Recall@20 of the model that was fitted.
        note: Anything else worth reading, such as a rate, or why it could not run.
    """

    case: str
    size: str
    implementation: str = OURS
    seconds: float | None = None
    low: float | None = None
    high: float | None = None
    repeats: int = 1
    peak_mb: float | None = None
    error: float | None = None
    recall: float | None = None
    note: str = ""

    def __str__(self) -> str:
        time = "" if self.seconds is None else f"{self.seconds * 1e3:,.3f} ms "
        return f"{self.case}, {self.size}, {self.implementation}: {time}{self.recall or ''}{self.note}"
