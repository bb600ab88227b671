"""T-CE (Wang et al., WSDM 2021): cross-entropy that drops each batch's worst-fitting positives, more as it goes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor, nn

from llard.models.losses import pointwise_losses, positive_and_negative_scores
from llard.models.method import Backbone, Batch, Problem, Triples
from llard.models.normal import Normal
from llard.models.pointwise import PointwiseSettings
from llard.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class TruncatedSettings(PointwiseSettings):
    drop_rate: float = setting(0.05, "ε_max, as a share of all samples. Only positives go.", at_least=0, at_most=0.5)
    ramp_epochs: int = setting(100, "Epochs until the drop rate reaches ε_max.", at_least=1)


T = TypeVar("T", bound=TruncatedSettings)


class TruncatedCe(Normal[T]):
    label = "T-CE"
    backbones: ClassVar[tuple[Backbone, ...]] = ("gmf", "lightgcn")
    settings_type: ClassVar[type[Settings]] = TruncatedSettings
    search_space: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "drop_rate": (0.01, 0.02, 0.05, 0.1),
        "learning_rate": (1e-3, 3e-3),
        "l2": (0.0, 1e-4, 1e-3),
    }

    def __init__(self, problem: Problem, settings: T) -> None:
        super().__init__(problem, settings)
        self.step = nn.Buffer(torch.zeros((), dtype=torch.float64))

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        self.ramp_steps = max(self.settings.ramp_epochs * triples.steps - 1, 1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        scores = positive_and_negative_scores(self.encoder(batch.nodes))
        positive, negative = pointwise_losses(scores)
        places, suspects = self.rank_suspects(positive.detach(), batch)
        return self.mean_over(positive, places >= suspects, negative, batch)

    def rank_suspects(self, suspicion: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each positive's place, most suspect first, and how many of them this step doubts."""
        positives = batch.mask.sum()
        rate = self.settings.drop_rate * (self.step / self.ramp_steps).clamp(max=1)
        self.step.add_(1)
        places = torch.where(batch.mask, suspicion, -1).argsort(descending=True, stable=True).argsort()
        return places, torch.minimum(2 * positives - ((1 - rate) * 2 * positives).floor(), positives)

    def mean_over(self, positive: Tensor, kept: Tensor, negative: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The mean loss of the kept positives and all negatives."""
        mean = batch.mean(kept * positive + negative) / batch.mean(kept + 1.0)
        return {"truncated": mean, "l2": self.encoder.penalty(batch)}
