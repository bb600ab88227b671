"""LLaRD (Wang et al., WWW 2025): an information bottleneck between the log and what an LLM knows about it.

    L = L_rec + α (w_prf L_prf + w_rel L_rel + w_own L̂_rec) + β L_comp

The denoised view H′ ranks. It is pulled towards the text vectors and the relation view Ĥ, and pushed
towards independence from the original view H. docs/method.md has every term.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import Tensor

from llard.data.dataset import pair_keys
from llard.data.knowledge import Relations
from llard.models.backbone import Encoder
from llard.models.gate import Gate
from llard.models.losses import aligned, bpr, distinct
from llard.models.method import Batch, BlockLearner, BlockSettings, Problem
from llard.models.ranker import Ranker
from llard.models.streams import branches, side_by_side
from llard.models.text import TextProjection
from llard.settings import inherited, setting
from llard_kernels import hsic

TEXT_HIDDEN = 64
_LARGE_LOG = 5000


@dataclass(frozen=True, kw_only=True)
class LlardSettings(BlockSettings):
    alpha: float = setting(0.1, "α, the weight of all knowledge terms.", at_least=0)
    beta: float = setting(5.0, "β, the weight of the compression (HSIC) term.", at_least=0)
    small_log: int = setting(512, "With n users or items below this, β is scaled by (n / small_log)².", at_least=1)
    preference_weight: float = setting(0.01, "Inside α: InfoNCE against the text vectors.", at_least=0)
    relation_weight: float | None = setting(
        None,
        "Inside α: InfoNCE against the relation view. Unset, 0.05 from 5,000 users and items, and 0.01 below.",
        at_least=0,
    )
    relation_ranking_weight: float = setting(1.0, "Inside α: the relation view's own ranking loss.", at_least=0)
    max_steps: int | None = inherited(BlockSettings, "max_steps", 256)  # Or an epoch costs the square of a large log.
    temperature: float = setting(0.2, "τ, of InfoNCE.", above=0)
    bandwidth: float = setting(0.5, "Of HSIC's Gaussian kernel.", at_least=0.01)
    gate_temperature: float = setting(0.2, "τ_g, of the gate's sigmoid. The paper's text has 1e-4.", above=0)
    gate_floor: float = setting(
        0.5, "The least weight that the gate gives an edge. The paper's text has 0.", at_least=0
    )


class Llard(BlockLearner[LlardSettings]):
    label = "LLaRD"
    settings_type = LlardSettings
    search_space: ClassVar = {"learning_rate": (1e-3, 2e-3), "alpha": (0.1, 0.3, 1.0), "beta": (2.0, 5.0, 10.0, 20.0)}
    uses_vectors = uses_relations = True

    def __init__(self, problem: Problem, settings: LlardSettings) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder.backbone(problem, settings)
        graph, relations = self.encoder.graph, problem.knowledge.relations
        self.gate = None if graph is None else Gate(graph, settings.dim, settings.gate_floor, settings.gate_temperature)
        # HSIC on n rows is about 1/n even between independent views. On a tiny log that outweighs the ranking
        # loss, and is lowered most easily by collapsing every embedding onto one direction.
        self.beta = settings.beta * min(1, min(problem.interactions.shape) / settings.small_log) ** 2
        # On a small log the larger weight keeps the ranking loss on its first plateau until patience runs out.
        by_size = 0.05 if min(problem.interactions.shape) >= _LARGE_LOG else 0.01
        self.relation_weight = by_size if settings.relation_weight is None else settings.relation_weight
        # A term of weight 0 is not built, so an ablation costs only what it keeps.
        text = problem.text_vectors() if settings.alpha * settings.preference_weight else None
        self.text = None if text is None else TextProjection(text, TEXT_HIDDEN, settings.dim)
        self.relation_encoder = None
        if relations is not None and settings.alpha * self.relation_weight:
            self.relation_encoder = Encoder(
                problem.nodes, settings, problem.graph_of(relation_pairs(problem, relations))
            )

    def denoised(self, nodes: Tensor | None, noisy: bool) -> Tensor:
        """H′."""
        return self.encoder(nodes, None if self.gate is None else self.gate(self.encoder.table, noisy))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings, alpha = self.settings, self.settings.alpha
        with branches() as branch:
            with branch():
                denoised = self.denoised(batch.nodes, noisy=True)
            with branch():
                text = None if self.text is None else self.text(batch.nodes)
            with branch():
                related = None if self.relation_encoder is None else self.relation_encoder(batch.nodes)
            original = self.encoder(batch.nodes[:2]) if self.beta else None
        with branches() as branch:
            with branch():
                terms = {"ranking": batch.mean(bpr(denoised))}
            if text is not None:
                with branch():
                    agreement = self.over_blocks(self._aligned, batch, denoised, text)
                    terms["preference"] = alpha * settings.preference_weight * agreement
            if related is not None and self.relation_encoder is not None:
                with branch():
                    agreement = self.over_blocks(self._aligned, batch, denoised, related)
                    terms["relation"] = alpha * self.relation_weight * agreement
                with branch():
                    own = batch.mean(bpr(related)) + self.relation_encoder.penalty(batch)
                    terms["relation_ranking"] = alpha * settings.relation_ranking_weight * own
            if original is not None:
                with branch():
                    terms["compression"] = self.beta * self.over_blocks(self._dependence, batch, original, denoised)
            # Last, so that its sparse gradient comes first, and autograd can add the dense ones in place.
            terms["l2"] = self.encoder.penalty(batch)
        return terms

    def _aligned(self, block: Batch, denoised: Tensor, other: Tensor) -> Tensor:
        return aligned(denoised, other, self.settings.temperature, block)

    def _dependence(self, block: Batch, original: Tensor, denoised: Tensor) -> Tensor:
        bandwidth, once = self.settings.bandwidth, distinct(block, self.problem.nodes)
        users, items = side_by_side(lambda x, y, mask: hsic(x, y, bandwidth, mask), original, denoised[:2], once)
        return users + items

    def ranker(self) -> Ranker:
        return Ranker.from_embeddings(self.denoised(None, noisy=False), self.problem.item_degrees)


def relation_pairs(problem: Problem, relations: Relations) -> np.ndarray:
    """The edges of G_rel = (E − E_noise) + E_collab + E_interest, as (2, edges) nodes."""
    noise, interests = (
        frame[["user", "item"]].to_numpy(np.int64).T + np.array([[0], [problem.users]])
        for frame in (relations.noise, relations.interests)
    )
    trained, noisy = (pair_keys(users, items, problem.nodes) for users, items in (problem.pairs, noise))
    kept = problem.pairs[:, ~np.isin(trained, noisy)]
    return np.hstack([kept, relations.similar_users[["user", "other"]].to_numpy(np.int64).T, interests])
