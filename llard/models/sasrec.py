"""SASRec (Kang and McAuley, ICDM 2018) with a softmax over all items (Klenitskiy and Vasilev, RecSys 2023)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from llard.data.histories import Histories
from llard.errors import LlardError
from llard.models.method import Batch, Learner, MethodSettings, Problem
from llard.models.ranker import HistoryRanker
from llard.settings import inherited, setting

_HEADS, _WIDENING = 2, 4
_PREFIX = "sasrec."


@dataclass(frozen=True, kw_only=True)
class SasrecSettings(MethodSettings):
    layers: int = setting(2, "Transformer blocks.", at_least=1, at_most=64)
    spread: float = inherited(MethodSettings, "spread", 0.02)
    l2: float = inherited(MethodSettings, "l2", 0.0)
    length: int = setting(50, "The most events that the model looks back on.", at_least=1, at_most=4096)
    dropout: float = setting(0.5, "0.2 suits a dense log better.", at_least=0, at_most=0.99)


def encode(weights: Mapping[str, Tensor], items: Tensor, dropout: float = 0) -> Tensor:
    """(sequences, places, width): the user after each event. Sequences are padded at their ends."""

    def normed(x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], weights[f"{name}_scale"], weights[f"{name}_shift"])

    def layer(x: Tensor, name: str) -> Tensor:
        return functional.linear(x, weights[name], weights[f"{name}_bias"])

    x = functional.embedding(items, weights["items"]) + weights["places"][: items.shape[1]]
    x = functional.dropout(normed(x, "input"), dropout)
    for block in range(sum(name.endswith("_qkv") for name in weights)):
        q, k, v = layer(x, f"{block}_qkv").unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, dropout_p=dropout, is_causal=True)
        change = layer(attended.transpose(1, 2).flatten(2), f"{block}_mix")
        x = normed(x + functional.dropout(change, dropout), f"{block}_attended")
        change = layer(functional.gelu(layer(x, f"{block}_up")), f"{block}_down")
        x = normed(x + functional.dropout(change, dropout), f"{block}_output")
    return x


def _padded(items: Tensor, starts: Tensor, lengths: Tensor) -> Tensor:
    places = torch.arange(max(int(lengths.max()), 1), device=items.device)
    return items[(starts[:, None] + places).clamp(max=len(items) - 1)]


@dataclass(frozen=True)
class SasrecRanker(HistoryRanker):
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    @torch.no_grad()
    def vectors_for(self, histories: Histories) -> np.ndarray:
        likes, weights = histories.likes, {name: torch.tensor(values) for name, values in self.weights.items()}
        weights["items"] = torch.from_numpy(self.item_vectors)
        items = torch.from_numpy(np.append(likes.items, 0))
        lengths = torch.from_numpy(likes.lengths.clip(max=len(weights["places"])))
        vectors, stops = torch.zeros(len(lengths), self.item_vectors.shape[1]), torch.from_numpy(likes.offsets[1:])
        for rows in lengths.argsort().split(128):
            users = encode(weights, _padded(items, stops[rows] - lengths[rows], lengths[rows]))
            vectors[rows] = users[torch.arange(len(rows)), lengths[rows] - 1]
        return vectors.numpy()

    def as_arrays(self) -> dict[str, np.ndarray]:
        return super().as_arrays() | {_PREFIX + name: values for name, values in self.weights.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        weights = {name.removeprefix(_PREFIX): values for name, values in arrays.items() if name.startswith(_PREFIX)}
        return replace(super().from_arrays(arrays), weights=weights)


class _Windows:
    """Histories cut into windows from their ends. A batch holds windows of like length, so little of it is padding."""

    def __init__(self, likes: Histories, length: int, size: int, device: torch.device) -> None:
        steps = likes.steps_back()
        before = np.repeat(likes.lengths - 1, likes.lengths) - steps
        last = np.flatnonzero((steps % length == 0) & (before > 0))
        if not len(last):
            raise LlardError("There is nothing to learn: no user has two events.")
        self.lengths = torch.as_tensor(before[last].clip(max=length), device=device)
        self.usable = torch.as_tensor(last, device=device) - self.lengths  # Each window's first event.
        self.ends = np.flatnonzero(np.diff((np.sort(self.lengths.cpu()).cumsum() - 1) // size)) + 1
        self.steps = len(self.ends) + 1

    def epoch(self) -> Iterator[Batch]:
        order = (self.lengths + torch.rand_like(self.lengths, dtype=torch.float64)).argsort()
        batches = order.tensor_split(self.ends.tolist())
        for windows in (batches[number] for number in torch.randperm(self.steps)):
            mask = torch.ones_like(windows, dtype=torch.bool)
            yield Batch(self.nodes(windows), windows, mask, mask / len(windows))

    def nodes(self, pairs: Tensor) -> Tensor:
        return torch.stack([self.usable[pairs], self.lengths[pairs]])


class Sasrec(Learner[SasrecSettings]):
    label = "SASRec"
    backbones = ("none",)
    settings_type = SasrecSettings
    ranker_type = SasrecRanker
    reads_events = needs_order = True
    is_in_table = replayable = False

    def __init__(self, problem: Problem, settings: SasrecSettings) -> None:
        super().__init__(problem, settings)
        self.likes, width = problem.histories.likes, settings.dim
        if not self.likes.is_ordered:
            raise LlardError("sasrec needs the order of events. Name the log's time column, or choose another method.")
        if width % _HEADS:
            raise LlardError(f"sasrec has {_HEADS} heads, so `dim` must be even, not {width}.")
        self.items = torch.as_tensor(self.likes.items, dtype=torch.int64, device=problem.device)
        layers = {"qkv": (3, 1), "mix": (1, 1), "up": (_WIDENING, 1), "down": (1, _WIDENING)}
        blocks = range(settings.layers)
        shapes = {f"{b}_{name}": (rows * width, cols * width) for b in blocks for name, (rows, cols) in layers.items()}
        weights = {f"{name}_bias": torch.zeros(shape[0]) for name, shape in shapes.items()}
        shapes |= {"items": (self.likes.item_count, width), "places": (settings.length, width)}
        weights |= {name: settings.spread * torch.randn(shape) for name, shape in shapes.items()}
        for name in ["input", *(f"{b}_{norm}" for b in blocks for norm in ("attended", "output"))]:
            weights |= {f"{name}_scale": torch.ones(width), f"{name}_shift": torch.zeros(width)}
        self.names, self.tensors = list(weights), nn.ParameterList(weights.values())

    def triples(self) -> _Windows:
        return _Windows(self.likes, self.settings.length, self.settings.batch_size, self.problem.device)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        (starts, lengths), weights = batch.nodes, dict(zip(self.names, self.tensors, strict=True))
        items = _padded(self.items, starts, lengths + 1)
        is_event = torch.arange(items.shape[1] - 1, device=items.device) < lengths[:, None]
        users = encode(weights, items[:, :-1], self.settings.dropout)[is_event]
        terms = {"softmax": functional.cross_entropy(users @ weights["items"].T, items[:, 1:][is_event])}
        if self.settings.l2:
            terms["l2"] = self.settings.l2 / 2 * weights["items"][items].square().sum(2).mean()
        return terms

    def ranker(self) -> SasrecRanker:
        weights = {name: each.numpy(force=True).copy() for name, each in zip(self.names, self.tensors, strict=True)}
        items = weights.pop("items")
        return SasrecRanker(items[:0], items, items[:, :0], log=self.likes, weights=weights)
