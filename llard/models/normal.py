"""Normal: the backbone alone, trained on BPR."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

from torch import Tensor

from llard.models.backbone import Encoder
from llard.models.losses import bpr
from llard.models.method import Batch, Method, MethodSettings, Problem
from llard.models.ranker import Ranker
from llard.settings import inherited


@dataclass(frozen=True, kw_only=True)
class NormalSettings(MethodSettings):
    # BPR alone improves slowly, so the paper's rate and a short patience would understate it.
    learning_rate: float = inherited(MethodSettings, "learning_rate", 3e-3)


S = TypeVar("S", bound=MethodSettings)


class Normal(Method[S]):
    """Also the base of the methods that change its loss and keep its ranking."""

    label = "Normal"
    settings_type: ClassVar[type[MethodSettings]] = NormalSettings
    usual_patience = 50

    def __init__(self, problem: Problem, settings: S) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder.backbone(problem, settings)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {"ranking": batch.mean(bpr(self.encoder(batch.nodes))), "l2": self.encoder.penalty(batch)}

    def ranker(self) -> Ranker:
        return Ranker.from_embeddings(self.encoder(), self.problem.interactions)
