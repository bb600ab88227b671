"""SimGCL (Yu et al., SIGIR 2022): BPR, plus agreement between two passes that add noise at every layer.

Its encoder is the mean of layers 1 to L: layer 0 is left out.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from llard.models.losses import distinct
from llard.models.method import Batch, MethodSettings
from llard.models.normal import Normal
from llard.models.ranker import Ranker
from llard.models.streams import side_by_side
from llard.settings import inherited, setting
from llard_kernels import info_nce, propagate


@dataclass(frozen=True, kw_only=True)
class SimGclSettings(MethodSettings):
    layers: int = setting(3, "Propagation layers.", at_least=1, at_most=64)
    learning_rate: float = inherited(MethodSettings, "learning_rate", 5e-3)
    # InfoNCE's gradient grows as embeddings shrink, so from a small start a weight of 0.1 can keep BPR from learning.
    contrast_weight: float = setting(0.02, "λ, the weight of InfoNCE.", at_least=0)
    temperature: float = setting(0.2, "τ, of InfoNCE.", above=0)
    noise: float = setting(0.1, "ε, the length of the noise that each row gets at each layer.", at_least=0)


def perturbed(layer: Tensor, length: float) -> Tensor:
    """Each row plus a random vector of that length, which points away from zero in every column."""
    noise = torch.rand_like(layer)
    noise *= length / noise.norm(dim=1, keepdim=True).clamp(min=1e-12)
    return layer.addcmul(noise, layer.sign())


class SimGcl(Normal[SimGclSettings]):
    label = "SimGCL"
    backbones = ("lightgcn",)
    settings_type = SimGclSettings
    search_space: ClassVar = {"contrast_weight": (0.01, 0.02, 0.05), "noise": (0.05, 0.1, 0.2)}
    usual_patience = 10

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        clean = self._clean(batch.nodes)
        # The noise is a constant, so a noisy pass has the clean pass's gradient and needs no backward of its own.
        noisy = side_by_side(self._noisy, [batch.nodes[:2]] * 2)
        first, second = (view + (clean[:2] - clean[:2].detach()) for view in noisy)
        temperature, once = self.settings.temperature, distinct(batch, self.problem.nodes)
        users, items = side_by_side(lambda x, y, mask: info_nce(x, y, temperature, mask=mask), first, second, once)
        return self.ranking_terms(clean, batch) | {"contrast": self.settings.contrast_weight * (users + items)}

    def _clean(self, nodes: Tensor | None) -> Tensor:
        layers, own = self.settings.layers, self.encoder.table if nodes is None else self.encoder.rows(nodes)
        return ((layers + 1) * self.encoder(nodes) - own) / layers

    @torch.no_grad()
    def _noisy(self, nodes: Tensor) -> Tensor:
        rows, layer, layers = nodes.flatten(), self.encoder.table.data, []
        for _ in range(self.settings.layers - 1):
            layer = perturbed(self._hop(layer, None), self.settings.noise)
            layers.append(layer.index_select(0, rows))
        layers.append(perturbed(self._hop(layer, rows), self.settings.noise))
        return torch.stack(layers).mean(0).unflatten(0, nodes.shape)

    def _hop(self, x: Tensor, rows: Tensor | None) -> Tensor:
        """ÂX, from P = (X + ÂX) / 2."""
        return propagate(self.problem.graph, x, 1, rows=rows).mul_(2).sub_(x if rows is None else x[rows])

    def ranker(self) -> Ranker:
        return Ranker.from_embeddings(self._clean(None), self.problem.item_degrees)
