"""The retrieval model of llard-plus: LightGCN under a softmax over items, with each item's text as an input.

H = P(Â, E + [0; T W]),   p(i | u) ∝ exp(h̄_u·h̄_i / τ + γ log d_i)
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional

from llard.models.backbone import Encoder
from llard.models.method import Batch, BlockLearner, BlockSettings, Problem
from llard.models.plus.ranker import PlusRanker
from llard.models.ranker import Ranker
from llard.settings import inherited, setting
from llard_kernels import info_nce, linear

_TEXT_SPREAD = 0.15
_TEXT_STEP = 0.2  # W is shared by all items, so it takes smaller steps than an embedding does.


@dataclass(frozen=True, kw_only=True)
class PlusSettings(BlockSettings):
    dim: int = inherited(BlockSettings, "dim", 128)
    layers: int = inherited(BlockSettings, "layers", 2)
    l2: float = inherited(BlockSettings, "l2", 0.0)
    learning_rate: float = inherited(BlockSettings, "learning_rate", 0.01)
    batch_size: int = inherited(BlockSettings, "batch_size", 512)
    max_steps: int | None = inherited(BlockSettings, "max_steps", 32)
    temperature: float = setting(0.2, "τ, of the softmax.", above=0)
    popularity: float = setting(0.5, "γ: the softmax starts from each item's degree to this power.", at_least=0)
    text_input: bool = setting(True, "Add a linear map of each item's text vector to its embedding.")
    text_features: bool = setting(
        True, "Let the re-ranker see how close an item's text is to the history's.", formerly=("text_evidence",)
    )
    rerank: bool = setting(
        True, "Reorder each user's candidates. Without it, the score is a dot product.", formerly=("judge",)
    )


class LlardPlus(BlockLearner[PlusSettings]):
    label = "LLaRD+"
    settings_type = PlusSettings
    ranker_type = PlusRanker
    search_space: ClassVar = {"temperature": (0.15, 0.2, 0.25), "popularity": (0.3, 0.5, 0.7)}
    uses_vectors = learns_from_held_out = ranks_new_items = shows_relations = True
    uses_user_vectors = False
    tables_held = 10  # On a large log, the rows of a step come to about as much as a table.
    usual_patience, least_patience_steps = 4, 64

    def __init__(self, problem: Problem, settings: PlusSettings) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder.backbone(problem, settings)
        vectors, degrees = problem.knowledge.vectors, problem.item_degrees
        self.item_text = vectors.items if vectors is not None and vectors.items.any() else None
        self.text = None
        if self.item_text is not None and settings.text_input:
            self.text = torch.tensor(self.item_text, dtype=torch.float32, device=problem.device)
            self.text_map = nn.Parameter(_TEXT_SPREAD * torch.randn(settings.dim, self.text.shape[1]))
        self.prior = settings.popularity * np.log(degrees.clip(1), dtype=np.float32)
        # A block's softmax runs over its own positives and negatives. Taking off the log of each item's chance of
        # being among them makes it an estimate of the softmax over all items.
        chance = degrees / degrees.sum() + 1 / len(degrees)
        self.bias = torch.tensor(self.prior - np.log(chance), dtype=torch.float32, device=problem.device)

    def embeddings(self, nodes: Tensor | None = None) -> Tensor:
        if self.text is None:
            return self.encoder(nodes)
        from_text = linear(self.text, _TEXT_STEP * self.text_map)
        return self.encoder(nodes, added=functional.pad(from_text, (0, 0, self.problem.users, 0)))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        def softmax(block: Batch, rows: Tensor) -> Tensor:
            users, items = rows.split([1, 2])
            targets = torch.arange(len(block.mask), device=rows.device)
            bias = self.bias[block.nodes[1:].flatten() - self.problem.users]
            return info_nce(users[0], items.flatten(0, 1), self.settings.temperature, targets, bias, block.mask)

        fit = self.over_blocks(softmax, batch, self.embeddings(batch.nodes))
        return {"softmax": fit, "l2": self.encoder.penalty(batch)}

    def ranker(self) -> PlusRanker:
        users, items = np.split(self.embeddings().numpy(force=True), [self.problem.users])
        return PlusRanker.from_retrieval(users, items, self.settings.temperature, self.prior, self.problem.item_degrees)

    def finish(self, ranker: Ranker, held_out: csr_array | None, earlier: Ranker | None, seed: int) -> PlusRanker:
        assert isinstance(ranker, PlusRanker)
        problem, settings = self.problem, self.settings
        ranker = ranker.with_features(problem.item_degrees, self.item_text, settings.text_features)
        if isinstance(earlier, PlusRanker):
            return replace(ranker, reranker=earlier.reranker)
        return (
            ranker.with_reranker(problem.interactions, held_out, seed)
            if settings.rerank and held_out is not None
            else ranker
        )
