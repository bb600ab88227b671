"""Training llard-plus. The retrieval model follows the log through time, and the re-ranker learns from its rehearsals.

At each cut-off the retrieval model has seen only the past. Its candidates there, with what came next, teach the
re-ranker. Then it catches up on the events up to the next cut-off, and after the last one on the whole log.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from llard.data.cut_offs import CutOff, cut_offs
from llard.data.histories import Histories
from llard.models.backbone import rows_of
from llard.models.method import Batch, BlockSettings, Problem, StagedLearner
from llard.models.plus.features import LANDMARKS
from llard.models.plus.ranker import PlusRanker
from llard.models.plus.reranker import fitted_reranker
from llard.models.plus.retrieval import Past, Visits, first_filters
from llard.models.plus.statistics import Signals, Statistics
from llard.models.recent import recent_shares
from llard.progress import say
from llard.settings import inherited, setting
from llard_kernels import info_nce, linear, propagate

_TEXT_SPREAD = 0.15
_SEQUENCE_SHARE_OF_NEXT, _SEQUENCE_SHARE_OF_WINDOW = 0.7, 0.5  # Of a user's vector, by what is to be predicted.
_SHARED_STEP = 0.2  # W and F are shared by all items, so they take smaller steps than an embedding does.
_BATCHES_PER_STEP, _LEAST_STEPS = 8, 16
_LEAST_QUERIES = 200  # A re-ranker that has learned from fewer does as much harm as good.
_TREND, _TREND_FLOOR = 0.5, 3
_SHRINK, _MOST_EPOCHS, _SMALL_LOG = 0.3, 16, 500_000
_CATCH_UP_VISITS, _REPLAYED = 0.4, 0.5


@dataclass(frozen=True, kw_only=True)
class PlusSettings(BlockSettings):
    dim: int = inherited(BlockSettings, "dim", 128)
    layers: int | None = setting(  # type: ignore[assignment]
        None,
        "Layers that smooth the items' embeddings. Unset, a small log without times gets 2, and any other 0.",
        at_least=0,
        at_most=64,
    )
    l2: float = inherited(BlockSettings, "l2", 0.0)
    learning_rate: float = inherited(BlockSettings, "learning_rate", 0.01)
    batch_size: int = inherited(BlockSettings, "batch_size", 512)
    max_steps: int | None = inherited(BlockSettings, "max_steps", 256)
    temperature: float | None = setting(
        None, "τ, of the softmax. Unset, it falls from 0.2 for a small catalogue to 0.1 for a large one.", above=0
    )
    sequence_temperature: float | None = setting(
        None, "The same for a user's last events. Unset, 0.1 or 0.13.", above=0
    )
    popularity: float = setting(0.5, "γ: the softmax starts from each item's degree to this power.", at_least=0)
    use_times: bool = setting(True, "Read the log's times and order, and learn to predict what comes next.")
    use_weights: bool = setting(True, "Read the weights of event types and ratings, and dislikes.")
    sequence: bool = setting(True, "Where the log has an order, also embed each user's last events.")
    graph_features: bool = setting(True, "Count which items go together, for candidates and for the re-ranker.")
    text_input: bool = setting(True, "Add a linear map of each item's text vector to its embedding.")
    text_features: bool = setting(
        True, "Let the re-ranker see how close an item's text is to the history's.", formerly=("text_evidence",)
    )
    rerank: bool = setting(
        True, "Reorder each user's candidates. Without it, the score is a dot product.", formerly=("judge",)
    )


class LlardPlus(StagedLearner[PlusSettings]):
    label = "LLaRD+"
    settings_type = PlusSettings
    ranker_type = PlusRanker
    search_space: ClassVar = {"learning_rate": (0.005, 0.01, 0.02), "popularity": (0.3, 0.5, 0.7)}
    uses_vectors = ranks_new_items = shows_relations = True
    uses_user_vectors = False

    @classmethod
    def bytes_needed(cls, settings: PlusSettings, users: int, items: int, pairs: int) -> int:  # type: ignore[override]
        return super().bytes_needed(settings, 0, 2 * items, pairs // 2)

    def __init__(self, problem: Problem, settings: PlusSettings) -> None:
        super().__init__(problem, settings)
        self.log = _as_read(problem.histories, settings)
        self.signals = Signals.of(self.log)
        cuts = [cut for cut in cut_offs(self.log, problem.seed) if cut.queries.shape[0]] if settings.rerank else []
        self.cut_offs = cuts if sum(cut.queries.shape[0] for cut in cuts) >= _LEAST_QUERIES else []
        self.table = nn.Parameter(settings.spread * torch.randn(self.log.item_count, settings.dim))
        self.taste_table = nn.Parameter(torch.zeros_like(self.table))
        self.has_sequence = self.signals.order and settings.sequence
        if self.has_sequence:
            self.sequence_table = nn.Parameter(torch.zeros_like(self.table))
            self.filters = nn.Parameter(first_filters(settings.dim) / _SHARED_STEP)
        vectors = problem.knowledge.vectors
        self.item_text = vectors.items if vectors is not None and vectors.items.any() else None
        self.text = None
        if self.item_text is not None and settings.text_input:
            self.text = torch.tensor(self.item_text, dtype=torch.float32, device=problem.device)
            self.text_map = nn.Parameter(_TEXT_SPREAD * torch.randn(settings.dim, self.text.shape[1]))
        self._suit_the_log()
        self._move_to(0)

    def _suit_the_log(self) -> None:
        """The values that are left unset. Each rule was chosen on the validation parts of several logs."""
        settings, signals, pairs = self.settings, self.signals, self.problem.interactions.nnz
        is_small = pairs < _SMALL_LOG
        # A small log needs more passes for as many steps: 7 at 100,000 pairs, 3 at a million, 2 from three million.
        # A large one without an order has neither the sequence nor propagation to teach its embeddings.
        passes = 3.4 * (1e6 / pairs) ** 0.3 * (1 if is_small or signals.order else 1.3)
        self.epochs = int(np.clip(round(passes), 2, _MOST_EPOCHS))
        layers = 2 * (is_small and not signals.order) if settings.layers is None else settings.layers
        self.layers = layers if self.problem.backbone == "lightgcn" else 0
        by_size = float(np.clip(0.17 * (10_000 / self.log.item_count) ** 0.3, 0.1, 0.2))
        self.temperature = settings.temperature or by_size
        self.sequence_temperature = settings.sequence_temperature or (0.13 if is_small and not signals.horizon else 0.1)

    def _move_to(self, stage: int) -> None:
        """From here on, learn from what came before that cut-off. After the last one comes the whole log."""
        settings, device = self.settings, self.problem.device
        self.known = self.log.where(self.cut_offs[stage].is_past) if stage < len(self.cut_offs) else self.log
        likes = self.known.likes
        self.past, self.degrees = Past.of(likes, device), np.bincount(likes.pairs.indices, minlength=likes.item_count)
        self.prior = settings.popularity * np.log(self.degrees.clip(1), dtype=np.float32)
        self.graph = replace(self.problem, interactions=likes.pairs).graph if self.layers else None

    def triples(self, pairs: Tensor | None = None, passes: int = 1) -> Visits:
        settings, past = self.settings, self.past
        pairs = torch.arange(len(past.items), device=past.items.device) if pairs is None else pairs
        # A step updates every item's row, so it should hold pairs in proportion to them.
        size = max(min(_BATCHES_PER_STEP * settings.batch_size, len(pairs) // _LEAST_STEPS), len(past.stock) // 4)
        size = max(size, settings.batch_size, -(-len(pairs) // (settings.max_steps or len(pairs))))
        # A block's softmax runs over its own positives and negatives. Taking off the log of each item's chance of
        # being among them makes it an estimate of the softmax over all items.
        chance = torch.bincount(past.items[pairs], minlength=len(self.table)) / len(pairs) + 1 / len(past.stock)
        self.bias = torch.as_tensor(self.prior, device=chance.device) - chance.log()
        return Visits(past, pairs, size, passes)

    def embeddings(self) -> Tensor:
        """V."""
        items = self.table if self.text is None else self.table + linear(self.text, _SHARED_STEP * self.text_map)
        if self.graph is None:
            return items
        users = self.problem.users
        rows = torch.arange(users, users + len(items), device=items.device)
        return propagate(self.graph, functional.pad(items, (0, 0, users, 0)), self.layers, rows=rows)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings, items, nodes = self.settings, self.embeddings(), batch.nodes[1:] - self.problem.users
        candidates = rows_of(items, nodes)

        def softmax(users: Tensor, temperature: float) -> Tensor:
            def of_block(block: Batch, queries: Tensor, rows: Tensor) -> Tensor:
                targets = torch.arange(len(block.mask), device=rows.device)
                bias = self.bias[block.nodes[1:].flatten() - self.problem.users]
                return info_nce(queries[0], rows.flatten(0, 1), temperature, targets, bias)

            return self.over_blocks(of_block, batch, users[None], candidates)

        terms = {"taste": softmax(self.past.tastes(items + self.taste_table, batch.pairs), self.temperature)}
        if self.has_sequence:
            users = self.past.sequences(items + self.sequence_table, _SHARED_STEP * self.filters, batch.pairs)
            terms["sequence"] = softmax(users, self.sequence_temperature)
        if settings.l2:
            terms["l2"] = settings.l2 / 2 * batch.mean(rows_of(self.table, nodes).square().sum((0, 2)))
        return terms

    def ranker(self) -> PlusRanker:
        items = self.embeddings()
        ranker = PlusRanker.from_retrieval(
            self.log,
            _copied(items),
            _copied(items + self.taste_table),
            self.sequence_temperature if self.has_sequence else self.temperature,
            self.prior + self._trend(),
        )
        if not self.has_sequence:
            return ranker
        share = _SEQUENCE_SHARE_OF_WINDOW if self.signals.horizon else _SEQUENCE_SHARE_OF_NEXT
        return replace(
            ranker,
            sequence_vectors=_copied(items + self.sequence_table),
            filters=_copied(_SHARED_STEP * self.filters),
            shares=np.array([1 - share, share], np.float32),
        )

    def _trend(self) -> np.ndarray:
        """The log of how much more each item is taken now than it was overall, where the model is to rank for now."""
        if not self.signals.horizon:
            return np.zeros_like(self.prior)
        recent = recent_shares(self.known)[:, 0] * self.problem.users
        return _TREND * np.log((recent + _TREND_FLOOR) / (self.degrees + _TREND_FLOOR), dtype=np.float32)

    def finish(self, train: Callable[[Visits], None]) -> PlusRanker:
        examples = []
        for stage, cut in enumerate(self.cut_offs, 1):
            say(f"Cut-off {stage} of {len(self.cut_offs)}: ranking for {cut.queries.shape[0]:,} histories.")
            examples.append(self._with_features().examples(cut.queries, cut.targets))
            self._move_to(stage)
            if self.signals.horizon:
                train(self.triples(self._catching_up(cut)))
            else:
                self._shrink()
                train(self.triples(passes=self.epochs))
        del self.past
        reranker = fitted_reranker(examples, self.problem.seed)
        return replace(self._with_features(has_reranker=reranker is not None), reranker=reranker)

    @torch.no_grad()
    def _shrink(self) -> None:
        """Small embeddings learn as freely as new ones, but keep a head start (Ash and Adams, NeurIPS 2020)."""
        for table in (self.table, self.taste_table, *([self.sequence_table] if self.has_sequence else [])):
            table.mul_(_SHRINK)

    def _catching_up(self, cut: CutOff) -> Tensor:
        """The pairs since `cut` several times each, among a sample of all, so that the old ones are not forgotten."""
        likes = self.known.likes
        is_new = likes.times[likes.first_events] > self.log.times[cut.is_past].max()
        new = torch.from_numpy(np.flatnonzero(is_new)).repeat(max(round(_CATCH_UP_VISITS * self.epochs), 1))
        return torch.cat([new, torch.randint(len(is_new), (1 + int(_REPLAYED * len(new)),))]).to(self.problem.device)

    @torch.no_grad()
    def _with_features(self, has_reranker: bool = True) -> PlusRanker:
        settings = self.settings
        statistics = Statistics.of(self.known, self.signals, settings.graph_features) if has_reranker else None
        landmarks = LANDMARKS // (8 if self.signals.horizon else 1)  # It is done again at every cut-off.
        return self.ranker().with_features(self.degrees, self.item_text, settings.text_features, statistics, landmarks)


def _copied(table: Tensor) -> np.ndarray:
    return table.numpy(force=True).copy()


def _as_read(log: Histories, settings: PlusSettings) -> Histories:
    if not settings.use_weights:
        log = replace(log.likes, weights=np.ones(len(log.likes.items), np.float32))
    return log if settings.use_times else log.without_times()
