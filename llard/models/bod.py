"""BOD (Wang et al., KDD 2023): a small network weighs each pair, so that two losses agree on where to move.

The backbone trains on weighted BPR, weighted alignment and uniformity. After each epoch the weight generator
takes one step towards making the gradients of the first two point the same way.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor, nn

from llard.models.backbone import rows_of
from llard.models.losses import positive_and_negative_scores
from llard.models.method import Batch, MethodSettings, Problem, Triples
from llard.models.normal import Normal
from llard.models.streams import side_by_side
from llard.settings import inherited, setting
from llard_kernels import Adam
from llard_kernels.reference import unit_rows

_HIDDEN = 64


@dataclass(frozen=True, kw_only=True)
class BodSettings(MethodSettings):
    l2: float = inherited(MethodSettings, "l2", 0.0)
    ranking_weight: float = setting(1.0, "λ_r, the weight of BPR.", at_least=0)
    alignment_weight: float = setting(1.0, "λ_a, the weight of alignment.", at_least=0)
    uniformity_weight: float = setting(0.5, "γ, the weight of uniformity.", at_least=0)
    generator_rate: float = setting(1e-3, "The generator's learning rate. 0 freezes it, as a control.", at_least=0)


def weighted_losses(embeddings: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """L_rank and L_align of each triple. `weights` is (2, size): w(u, i) and w(u, j)."""
    positive, negative = weights * positive_and_negative_scores(embeddings)
    distance = (unit_rows(embeddings[0]) - unit_rows(embeddings[1])).square().sum(1)
    return -torch.log(1e-7 + torch.sigmoid(positive - negative)), weights[0] * distance


def uniformity(rows: Tensor, mask: Tensor) -> Tensor:
    """The log of the mean of exp(−2‖x̄_a − x̄_b‖²) over pairs of different rows, or 0 if there are none."""
    unit, counted = unit_rows(rows), mask.to(rows.dtype)
    kernel = torch.addmm(torch.where(mask, -4.0, -torch.inf).to(rows), unit, unit.T, alpha=4)
    kernel.diagonal().fill_(-torch.inf)
    pairs = counted.sum() * (counted.sum() - 1)
    return torch.log((kernel.exp_().sum(1) @ counted + (pairs == 0)) / pairs.clamp(min=1))


class Bod(Normal[BodSettings]):
    label = "BOD"
    settings_type = BodSettings
    search_space: ClassVar = {"uniformity_weight": (0.2, 0.5, 1.0, 2.0), "ranking_weight": (0.1, 1.0)}
    usual_patience = 10

    def __init__(self, problem: Problem, settings: BodSettings) -> None:
        super().__init__(problem, settings)
        layers = nn.Linear(2 * settings.dim, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.Linear(_HIDDEN, 1)
        self.generator = nn.Sequential(*layers, nn.Sigmoid())

    @cached_property
    def own_optimisers(self) -> tuple[Adam, ...]:
        return (Adam(self.generator.parameters(), self.settings.generator_rate),)

    def weights(self, embeddings: Tensor) -> Tensor:
        return self.generator(torch.cat([embeddings[0].expand(2, -1, -1), embeddings[1:]], 2))[..., 0]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        embeddings = self.encoder(batch.nodes)
        with torch.no_grad():
            weights = self.weights(embeddings)
        ranking, alignment = weighted_losses(embeddings, weights)
        users, positives, negatives = side_by_side(lambda rows: uniformity(rows, batch.mask), embeddings)
        return {
            "ranking": self.settings.ranking_weight * batch.mean(ranking),
            "alignment": self.settings.alignment_weight * batch.mean(alignment),
            "uniformity": self.settings.uniformity_weight * (users / 2 + positives / 4 + negatives / 4),
            "l2": self.encoder.penalty(batch),
        }

    def end_epoch(self, epoch: int, triples: Triples) -> None:
        drawn = torch.randint(len(triples.usable), (self.settings.batch_size,), device=triples.usable.device)
        self.disagreement(triples.nodes(triples.usable[drawn])).backward(inputs=list(self.generator.parameters()))
        self.own_optimisers[0].step()

    def disagreement(self, nodes: Tensor) -> Tensor:
        """Σ (1 − cosine) between the two losses' gradients, column by column, in the users' and the items' tables."""
        embeddings = rows_of(self.encoder(), nodes)
        first, second = (
            torch.autograd.grad(loss.mean(), self.encoder.table, create_graph=True)[0].tensor_split(
                [self.problem.users]
            )
            for loss in weighted_losses(embeddings, self.weights(embeddings))
        )
        cosines = [(a * b).sum(0) / (a.norm(dim=0) * b.norm(dim=0) + 1e-6) for a, b in zip(first, second, strict=True)]
        return (1 - torch.cat(cosines)).sum()
