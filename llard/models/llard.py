"""LLaRD (Wang et al., WWW 2025): an information bottleneck between the log and what an LLM knows about it.

    L = L_rec + α (w_prf L_prf + w_rel L_rel + w_own L̂_rec) + β L_comp

The denoised view H′ ranks. It is pulled towards the text vectors and the relation view Ĥ, and pushed
towards independence from the original view H. docs/method.md has every term.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from llard.knowledge.records import Relations
from llard.models.backbone import Encoder
from llard.models.gate import Gate
from llard.models.losses import bpr, distinct
from llard.models.method import Batch, Method, MethodSettings, Problem
from llard.models.ranker import Ranker
from llard.models.text import TextProjection
from llard.settings import setting
from llard_kernels import hsic, info_nce

TEXT_HIDDEN = 64


@dataclass(frozen=True, kw_only=True)
class LlardSettings(MethodSettings):
    alpha: float = setting(0.1, "α, the weight of all knowledge terms.", at_least=0)
    beta: float = setting(5.0, "β, the weight of the compression (HSIC) term.", at_least=0)
    preference_weight: float = setting(0.01, "Inside α: InfoNCE against the text vectors.", at_least=0)
    relation_weight: float = setting(0.01, "Inside α: InfoNCE against the relation view.", at_least=0)
    relation_ranking_weight: float = setting(1.0, "Inside α: the relation view's own ranking loss.", at_least=0)
    temperature: float = setting(0.2, "τ, of InfoNCE.", above=0)
    bandwidth: float = setting(0.5, "Of HSIC's Gaussian kernel.", at_least=0.01)
    gate_temperature: float = setting(0.2, "τ_g, of the gate's sigmoid. The paper's text has 1e-4.", above=0)
    gate_floor: float = setting(
        0.5, "The least weight that the gate gives an edge. The paper's text has 0.", at_least=0
    )


class Llard(Method[LlardSettings]):
    label = "LLaRD"
    settings_type = LlardSettings
    uses_vectors = uses_relations = True

    def __init__(self, problem: Problem, settings: LlardSettings) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder.backbone(problem, settings)
        graph, relations = self.encoder.graph, problem.knowledge.relations
        self.gate = None if graph is None else Gate(graph, settings.dim, settings.gate_floor, settings.gate_temperature)
        # A term of weight 0 is not built, so an ablation costs only what it keeps.
        text = problem.text_vectors() if settings.alpha * settings.preference_weight else None
        self.text = None if text is None else TextProjection(text, TEXT_HIDDEN, settings.dim)
        self.relation_encoder = None
        if relations is not None and settings.alpha * settings.relation_weight:
            self.relation_encoder = Encoder(
                problem.nodes, settings, problem.graph_of(relation_pairs(problem, relations))
            )

    def denoised(self, nodes: Tensor | None, noisy: bool) -> Tensor:
        """H′."""
        return self.encoder(nodes, None if self.gate is None else self.gate(self.encoder.table, noisy))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings = self.settings
        denoised = self.denoised(batch.nodes, noisy=True)
        terms = {"ranking": batch.mean(bpr(denoised)), "l2": self.encoder.penalty(batch)}
        if self.text is not None:
            text = self.text(batch.nodes)
            terms["preference"] = settings.alpha * settings.preference_weight * self._align(denoised, text, batch)
        if self.relation_encoder is not None:
            related = self.relation_encoder(batch.nodes)
            own = batch.mean(bpr(related)) + self.relation_encoder.penalty(batch)
            terms["relation"] = settings.alpha * settings.relation_weight * self._align(denoised, related, batch)
            terms["relation_ranking"] = settings.alpha * settings.relation_ranking_weight * own
        if settings.beta:
            views = zip(self.encoder(batch.nodes[:2]), denoised, distinct(batch, self.problem.nodes), strict=False)
            users, items = (hsic(original, gated, settings.bandwidth, mask) for original, gated, mask in views)
            terms["compression"] = settings.beta * (users + items)
        return terms

    def _align(self, x: Tensor, y: Tensor, batch: Batch) -> Tensor:
        """InfoNCE, summed over the batch's users, positives and negatives."""
        users, positives, negatives = (
            info_nce(rows, others, self.settings.temperature, mask=batch.mask)
            for rows, others in zip(x, y, strict=True)
        )
        return users + positives + negatives

    def ranker(self) -> Ranker:
        return Ranker.from_embeddings(self.denoised(None, noisy=False), self.problem.interactions)


def relation_pairs(problem: Problem, relations: Relations) -> np.ndarray:
    """The edges of G_rel = (E − E_noise) + E_collab + E_interest, as (2, edges) nodes."""
    noise, interests = (
        frame[["user", "item"]].to_numpy(np.int64).T + np.array([[0], [problem.users]])
        for frame in (relations.noise, relations.interests)
    )
    as_key = np.array([problem.nodes, 1])
    kept = problem.pairs[:, ~np.isin(as_key @ problem.pairs, as_key @ noise)]
    return np.hstack([kept, relations.similar_users[["user", "other"]].to_numpy(np.int64).T, interests])
