"""DCF (He et al., KDD 2024): T-CE that judges a pair by its recent losses, and relabels the worst as negatives."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from llard.models.losses import pointwise_losses, positive_and_negative_scores
from llard.models.method import Batch, Problem, Triples
from llard.models.t_ce import TruncatedCe, TruncatedSettings
from llard.settings import setting


@dataclass(frozen=True, kw_only=True)
class DcfSettings(TruncatedSettings):
    window: int = setting(3, "v, the epochs over which a pair's losses are averaged.", at_least=1)
    discount: float = setting(1e-4, "κ, which gives a seldom kept pair another chance.", at_least=0, at_most=0.9)
    relabel_rate: float = setting(0.05, "ρ, the share of the suspects that become negatives.", at_least=0, at_most=1)
    relabel_ramp_epochs: int = setting(10, "O, the epochs until that share reaches ρ.", at_least=1)


def damp(loss: Tensor) -> Tensor:
    """φ(ℓ) = log(1 + ℓ + ℓ²/2)."""
    return torch.log1p(loss + loss.square() / 2)


def allowance_at(epoch: int, discount: float) -> float:
    """a = κ (e + κ ln(2e) / e²)."""
    return discount * (epoch + discount * math.log(2 * epoch) / epoch**2)


class Dcf(TruncatedCe[DcfSettings]):
    label = "DCF"
    backbones = ("lightgcn",)
    settings_type = DcfSettings
    search_space: ClassVar = {**TruncatedCe.search_space, "relabel_rate": (0.01, 0.05, 0.09)}

    def __init__(self, problem: Problem, settings: DcfSettings) -> None:
        super().__init__(problem, settings)
        self.recent = nn.Buffer(torch.zeros(problem.interactions.nnz, settings.window))
        self.times_kept = nn.Buffer(torch.ones(problem.interactions.nnz))
        # What depends on the epoch is in tensors, so that one recorded step serves every epoch.
        self.newest = nn.Buffer(torch.zeros(1, dtype=torch.int64), persistent=False)
        self.schedule = nn.Buffer(torch.zeros(3, dtype=torch.float64), persistent=False)

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        super().start_epoch(epoch, triples)
        settings = self.settings
        relabel_rate = settings.relabel_rate * min(1, epoch / settings.relabel_ramp_epochs)
        allowance = allowance_at(epoch, settings.discount)
        self.schedule.copy_(torch.tensor([relabel_rate, allowance, min(epoch, settings.window)], dtype=torch.float64))
        self.newest.fill_((epoch - 1) % settings.window)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        scores = positive_and_negative_scores(self.encoder(batch.nodes))
        positive, negative = pointwise_losses(scores)
        relabel_rate, allowance, remembered = self.schedule
        lower_bound = self._lower_bound(positive.detach(), batch, allowance, remembered)
        places, suspects = self.rank_suspects(lower_bound, batch)
        kept, relabelled = places >= suspects, places < (relabel_rate * suspects).ceil()
        self.times_kept[batch.pairs] += kept & batch.mask
        corrected = torch.where(relabelled, functional.softplus(scores[0]), positive)
        return self.mean_over(corrected, kept | relabelled, negative, batch)

    def _lower_bound(self, loss: Tensor, batch: Batch, allowance: Tensor, remembered: Tensor) -> Tensor:
        """ℓ* = max(0, μ − a / (c − κ)), after adding this epoch's loss to each pair's mean μ."""
        cells = batch.pairs, self.newest
        self.recent[cells] = torch.where(batch.mask, damp(loss), self.recent[cells])
        mean = self.recent[batch.pairs].sum(1) / remembered
        return (mean - allowance / (self.times_kept[batch.pairs] - self.settings.discount)).clamp(min=0)
