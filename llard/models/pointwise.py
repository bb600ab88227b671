"""The settings of the methods that classify single pairs, with one negative for each positive."""

from dataclasses import dataclass

from llard.models.normal import NormalSettings
from llard.settings import inherited


@dataclass(frozen=True, kw_only=True)
class PointwiseSettings(NormalSettings):
    batch_size: int = inherited(NormalSettings, "batch_size", 512)  # With their negatives, 1,024 samples.
    l2: float = inherited(NormalSettings, "l2", 0.0)
