"""R-CE (Wang et al., WSDM 2021): cross-entropy in which a sample counts less the less the model believes it."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from llard.models.losses import pointwise_losses, positive_and_negative_scores
from llard.models.method import Batch
from llard.models.normal import Normal
from llard.models.pointwise import PointwiseSettings
from llard.settings import setting


@dataclass(frozen=True, kw_only=True)
class ReweightedSettings(PointwiseSettings):
    exponent: float = setting(0.2, "β: a sample's weight is the probability of its label, to this power.", at_least=0)


class ReweightedCe(Normal[ReweightedSettings]):
    label = "R-CE"
    backbones = ("gmf",)
    settings_type = ReweightedSettings
    search_space: ClassVar = {"exponent": (0.05, 0.1, 0.2, 0.3), "learning_rate": (1e-3, 3e-3), "l2": (0.0, 1e-3, 1e-2)}

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        losses = pointwise_losses(positive_and_negative_scores(self.encoder(batch.nodes)))
        positive, negative = ((-self.settings.exponent * loss.detach()).exp() * loss for loss in losses)
        return {"reweighted": batch.mean(positive + negative) / 2, "l2": self.encoder.penalty(batch)}
