"""RLMRec-Con (Ren et al., WWW 2024): BPR, plus agreement between each embedding and its text profile."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from llard.errors import LlardError
from llard.models.losses import aligned
from llard.models.method import Batch, Problem
from llard.models.normal import Normal, NormalSettings
from llard.models.text import TextProjection
from llard.settings import setting


@dataclass(frozen=True, kw_only=True)
class RlmRecSettings(NormalSettings):
    contrast_weight: float = setting(0.01, "λ, the weight of InfoNCE against the text vectors.", at_least=0)
    temperature: float = setting(0.2, "τ, of InfoNCE.", above=0)
    keep_rate: float = setting(0.8, "The chance that a step keeps an entry of Â.", above=0, at_most=1)


class RlmRec(Normal[RlmRecSettings]):
    label = "RLMRec"
    settings_type = RlmRecSettings
    search_space: ClassVar = {"contrast_weight": (0.003, 0.01, 0.03, 0.1), "l2": (1e-4, 1e-3)}
    uses_vectors = needs_vectors = True

    def __init__(self, problem: Problem, settings: RlmRecSettings) -> None:
        super().__init__(problem, settings)
        text = problem.text_vectors()
        if text is None:
            raise LlardError("RLMRec needs preference knowledge, and so text about the items or users.")
        self.text = TextProjection(text, (text.shape[1] + settings.dim) // 2, settings.dim)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        graph, keep_rate = self.encoder.graph, self.settings.keep_rate
        kept = None if graph is None or keep_rate == 1 else torch.rand_like(graph.values).lt_(keep_rate)
        embeddings = self.encoder(batch.nodes, kept)
        contrast = aligned(embeddings, self.text(batch.nodes), self.settings.temperature, batch)
        return self.ranking_terms(embeddings, batch) | {"contrast": self.settings.contrast_weight * contrast}
