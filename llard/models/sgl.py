"""SGL (Wu et al., SIGIR 2021): BPR, plus agreement between two views of the graph that each lack some edges."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from llard.models.losses import distinct
from llard.models.method import Batch, MethodSettings, Problem, Triples
from llard.models.normal import Normal
from llard.models.streams import side_by_side
from llard.settings import inherited, setting
from llard_kernels import Graph, info_nce


@dataclass(frozen=True, kw_only=True)
class SglSettings(MethodSettings):
    learning_rate: float = inherited(MethodSettings, "learning_rate", 5e-3)
    # InfoNCE's gradient grows as embeddings shrink, so from a small start a weight of 0.1 can keep BPR from learning.
    contrast_weight: float = setting(0.02, "λ, the weight of InfoNCE.", at_least=0)
    temperature: float = setting(0.2, "τ, of InfoNCE.", above=0)
    drop_rate: float = setting(0.1, "ρ, the share of interactions that a view lacks.", at_least=0, at_most=1)


def dropped_view(graph: Graph, drop_rate: float) -> Tensor:
    """Edge weights that turn Â into the normalised matrix of a random part of the interactions."""
    pairs = graph.edges // 2  # The users' rows come first, and hold each interaction once.
    chosen = torch.randperm(pairs, device=graph.values.device)[: int((1 - drop_rate) * pairs)]
    kept = torch.zeros_like(graph.values).index_fill_(0, chosen, 1)
    kept += kept[graph.reverse]
    row, column = graph.endpoints
    scale = kept.new_zeros(graph.nodes).index_add_(0, row, kept).clamp(min=1).rsqrt()
    return kept * scale[row] * scale[column] / graph.values


class Sgl(Normal[SglSettings]):
    label = "SGL"
    backbones = ("lightgcn",)
    settings_type = SglSettings
    search_space: ClassVar = {
        "contrast_weight": (0.01, 0.02, 0.05),
        "temperature": (0.2, 0.3),
        "drop_rate": (0.1, 0.3),
    }
    usual_patience = 10

    def __init__(self, problem: Problem, settings: SglSettings) -> None:
        super().__init__(problem, settings)
        self.views = nn.Buffer(torch.ones(2, problem.graph.edges), persistent=False)

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        for view in self.views:
            view.copy_(dropped_view(self.problem.graph, self.settings.drop_rate))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        first, second = side_by_side(lambda view: self.encoder(batch.nodes[:2].flatten(), view), self.views)
        once = distinct(batch, self.problem.nodes).flatten()
        contrast = info_nce(first, second, self.settings.temperature, mask=once)
        return super().losses(batch) | {"contrast": self.settings.contrast_weight * contrast}
