"""Normal: the backbone alone, trained on BPR."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor

from llard.models.backbone import Encoder
from llard.models.losses import bpr
from llard.models.method import Batch, L, Learner, MethodSettings, Problem
from llard.models.ranker import Ranker
from llard.settings import Settings, inherited


@dataclass(frozen=True, kw_only=True)
class NormalSettings(MethodSettings):
    # BPR alone improves slowly, so the paper's rate and a short patience would understate it.
    learning_rate: float = inherited(MethodSettings, "learning_rate", 3e-3)


class Normal(Learner[L]):
    """Also the base of the methods that change its loss and keep its ranking."""

    label = "Normal"
    settings_type: ClassVar[type[Settings]] = NormalSettings
    search_space: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "learning_rate": (1e-3, 3e-3, 1e-2),
        "l2": (1e-4, 3e-4, 1e-3, 1e-2),
    }
    usual_patience = 40

    def __init__(self, problem: Problem, settings: L) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder.backbone(problem, settings)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.ranking_terms(self.encoder(batch.nodes), batch)

    def ranking_terms(self, embeddings: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"ranking": batch.mean(bpr(embeddings)), "l2": self.encoder.penalty(batch)}

    def ranker(self) -> Ranker:
        return Ranker.from_embeddings(self.encoder(), self.problem.item_degrees)
