"""SGDL (Gao et al., SIGIR 2022): the pairs that a model memorises first teach it how to weigh all the others.

Phase I trains on BPR until the memorised pairs are as many as the clean ones are estimated to be. In Phase II
a weigher turns each loss into a weight, and learns from whether a step with those weights would help on
memorised pairs, which a scheduler picks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.func import functional_call

from llard.models.losses import bpr, positive_and_negative_scores
from llard.models.memorising import estimate_noise_rate, top_half_hits
from llard.models.method import Batch, Problem, Triples
from llard.models.normal import Normal, NormalSettings
from llard.settings import inherited, setting
from llard_kernels import Adam

_META_EPSILON = 1e-16  # The small networks' gradients start near 1e-9, where Adam's usual ε would freeze them.
_LSTM_UNITS = 10


@dataclass(frozen=True, kw_only=True)
class SgdlSettings(NormalSettings):
    l2: float = inherited(NormalSettings, "l2", 0.0)
    window: int = setting(10, "h: a pair is memorised once it ranks well in half of this many epochs.", at_least=1)
    memorising_epochs: int = setting(100, "Phase I ends here at the latest.", at_least=1)
    weigher_rate: float = setting(5e-4, "The weigher's learning rate.", at_least=0)
    scheduler_rate: float = setting(5e-3, "The scheduler's learning rate.", at_least=0)
    temperature: float = setting(1.0, "τ, of the scheduler's Gumbel-softmax.", above=0)


class Scheduler(nn.Module):
    """Resamples a batch of memorised triples, by their losses."""

    def __init__(self, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature
        self.of_loss, self.of_cosines = (nn.LSTM(inputs, _LSTM_UNITS, bidirectional=True) for inputs in (1, 2))
        self.head = nn.Sequential(nn.Linear(4 * _LSTM_UNITS, 2 * _LSTM_UNITS), nn.Tanh(), nn.Linear(2 * _LSTM_UNITS, 1))

    def forward(self, embeddings: Tensor) -> Tensor:
        losses = bpr(embeddings.detach())
        # The paper's other input, the cosines of gradients before and after a trial step, is 1 to twelve digits.
        cosines = self.of_cosines(losses.new_ones(1, 1, 2))[0][0].expand(len(losses), -1)
        logits = self.head(torch.cat([self.of_loss(losses[None, :, None])[0][0], cosines], 1))[:, 0]
        # Gumbel noise is −log(−log U).
        drawn = (
            logits - torch.rand(len(losses), len(losses), device=losses.device).clamp_(min=1e-20).log_().neg_().log_()
        )
        soft = torch.softmax(drawn / self.temperature, 1)
        straight_through = (soft - soft.detach()) @ embeddings.detach()
        return embeddings.index_select(1, soft.argmax(1)) + straight_through


class Sgdl(Normal[SgdlSettings]):
    label = "SGDL"
    settings_type = SgdlSettings
    search_space: ClassVar = {"window": (5, 10, 20), "l2": (0.0, 1e-4, 1e-3), "weigher_rate": (5e-5, 5e-4)}

    def __init__(self, problem: Problem, settings: SgdlSettings) -> None:
        super().__init__(problem, settings)
        self.weigher = nn.Sequential(nn.Linear(1, 100), nn.ReLU(), nn.Linear(100, 1), nn.Sigmoid())
        self.scheduler = Scheduler(settings.temperature)
        self.hits = nn.Buffer(torch.zeros(settings.window, problem.interactions.nnz, dtype=torch.bool))
        self.guided = nn.Buffer(torch.tensor(False))
        self.guide: Tensor | None = None  # This step's memorised triples, in Phase II.

    @cached_property
    def own_optimisers(self) -> tuple[Adam, ...]:
        rates = {self.weigher: self.settings.weigher_rate, self.scheduler: self.settings.scheduler_rate}
        return tuple(Adam(network.parameters(), rate, _META_EPSILON) for network, rate in rates.items())

    def warming_up(self) -> bool:
        return not self.guided

    def learning_rate(self) -> float:
        return self.settings.learning_rate / (1 if self.guided else 5)

    def memorised(self) -> Tensor:
        return (2 * self.hits.sum(0) >= self.settings.window).nonzero()[:, 0]

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        if self.guided:
            memorised, size = self.memorised(), min(self.settings.batch_size, len(triples.usable))
            cycled = torch.randperm(len(memorised)).repeat(-(-triples.steps * size // len(memorised)))
            self.guides = iter(triples.nodes(memorised[cycled[: triples.steps * size]]).split(size, 1))
            if self.guide is None:
                self.guide = memorised.new_empty(3, size)

    def start_step(self) -> bool:
        if self.guide is not None:
            self.guide.copy_(next(self.guides))
        return self.guide is not None

    @torch.no_grad()
    def end_epoch(self, epoch: int, triples: Triples) -> None:
        if self.guided:
            return
        nodes, embeddings = triples.nodes(triples.usable), self.encoder()
        scores = torch.cat([positive_and_negative_scores(embeddings[part]) for part in nodes.split(2**16, 1)], 1)
        self.hits[epoch % self.settings.window, triples.usable] = top_half_hits(nodes[0], scores)
        share = len(self.memorised()) / len(triples.usable)
        is_late = epoch >= self.settings.memorising_epochs
        self.guided.fill_(share > 0 and (is_late or share >= 1 - estimate_noise_rate(nodes[0], scores)))

    def weights(self, losses: Tensor) -> Tensor:
        return self.weigher(losses.detach()[:, None])[:, 0]

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        embeddings = self.encoder(batch.nodes)
        losses = bpr(embeddings)
        if self.guide is not None:
            self.find_meta_gradients(embeddings, losses, batch, self.guide)
            for optimiser in self.own_optimisers:
                optimiser.step()
            losses = self.weights(losses).detach() * losses
        return {"ranking": batch.mean(losses), "l2": self.encoder.penalty(batch)}

    def find_meta_gradients(self, embeddings: Tensor, losses: Tensor, batch: Batch, guide: Tensor) -> None:
        """Of the guide triples' loss after a virtual SGD step, for the weigher and the scheduler.

        The weigher's needs no second derivative: with v the gradient at the stepped table, it is that of
        −η · mean(w · q), where q is each training loss's slope along v.
        """
        table, rate, weights = self.encoder.table, self.settings.learning_rate, self.weights(losses)
        (gradient,) = torch.autograd.grad(batch.mean(weights.detach() * losses), table, retain_graph=True)
        stepped = table.detach().sub(gradient, alpha=rate).requires_grad_()
        bpr(self.scheduler(functional_call(self.encoder, {"table": stepped}, guide))).mean().backward()
        with torch.no_grad():
            assert stepped.grad is not None
            user, positive, negative = embeddings
            along = functional_call(self.encoder, {"table": stepped.grad.to_dense()}, batch.nodes)
            margin_slope = (along[0] * (positive - negative) + user * (along[1] - along[2])).sum(1)
            slopes = torch.expm1(-losses) * margin_slope  # σ(−margin) = 1 − exp(−loss).
        (-rate * batch.mean(weights * slopes)).backward()
