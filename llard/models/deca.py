"""DeCA (Wang et al., WWW 2022): the backbone must agree with a second model, and explain the log through noise.

f is the backbone's probability that a pair is liked, and g a second opinion. The channels are
a = P(observed | not liked) and b = P(observed | liked). Steps doubt the positives and the negatives in turn.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from llard.models.backbone import Encoder
from llard.models.losses import positive_and_negative_scores
from llard.models.method import Batch, MethodSettings, Problem, Triples
from llard.models.normal import Normal, NormalSettings
from llard.models.streams import side_by_side
from llard.settings import inherited, setting

_AUXILIARY = MethodSettings(dim=32)


@dataclass(frozen=True, kw_only=True)
class DecaSettings(NormalSettings):
    l2: float = inherited(NormalSettings, "l2", 1.0)  # Here λ, on the whole table and over the number of users.
    # The backbones have no bias, so from C₁ = 10 C₂ on they learn little but to score everything low.
    negative_cost: float = setting(200.0, "C₁, the cost of liking an unobserved pair.", at_least=0)
    positive_cost: float = setting(100.0, "C₂, the cost of not liking an observed pair.", at_least=0)
    direction: float = setting(0.5, "α: agreement is α KL(g‖f) + (1 − α) KL(f‖g).", at_least=0, at_most=1)


def _log(x: Tensor) -> Tensor:
    return torch.log(x + 1e-5)


def _divergence(p: Tensor, q: Tensor) -> Tensor:
    return p * (_log(p) - _log(q)) + (1 - p) * (_log(1 - p) - _log(1 - q))


class Deca(Normal[DecaSettings]):
    label = "DeCA"
    settings_type = DecaSettings
    search_space: ClassVar = {
        "negative_cost": (100.0, 200.0, 300.0),
        "direction": (0.0, 0.5, 1.0),
        "l2": (0.1, 1.0, 3.0),
        "spread": (0.01, 0.5),
    }

    def __init__(self, problem: Problem, settings: DecaSettings) -> None:
        super().__init__(problem, settings)
        self.opinion, self.if_disliked, self.if_liked = (Encoder(problem.nodes, _AUXILIARY, None) for _ in range(3))

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        self.doubts_positives = (epoch - 1) * triples.steps % 2 == 1  # As the step before this epoch left it.

    def start_step(self) -> bool:
        self.doubts_positives = not self.doubts_positives
        return self.doubts_positives

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The idle channel gets no gradient, so Adam leaves it alone."""
        settings, doubts_positives = self.settings, self.doubts_positives
        models = self.encoder, self.opinion, self.if_disliked if doubts_positives else self.if_liked
        f, g, channel = side_by_side(lambda model: positive_and_negative_scores(model(batch.nodes)).sigmoid(), models)
        surprise = -_log(torch.stack([channel[0], 1 - channel[1]]))
        if doubts_positives:
            cost = ((1 - f) * surprise).sum(0) + settings.negative_cost * f[1]
        else:
            cost = (f * surprise).sum(0) + settings.positive_cost * (1 - f[0])
        agreement = settings.direction * _divergence(g, f) + (1 - settings.direction) * _divergence(f, g)
        return {
            "likelihood": batch.mean(cost),
            "agreement": batch.mean(agreement.sum(0)),
            "l2": settings.l2 / (2 * self.problem.users) * self.encoder.table.square().sum(),
        }
