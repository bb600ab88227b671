"""What the training loop gives a method, and what it asks of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from llard.knowledge.records import Knowledge
from llard.models.ranker import Ranker
from llard.settings import Settings, setting
from llard_kernels import Graph

Backbone = Literal["gmf", "lightgcn", "none"]


@dataclass(frozen=True, kw_only=True)
class MethodSettings(Settings):
    """The settings that all methods share. A method's own class adds to them, and may change their defaults."""

    dim: int = setting(64, "Width of an embedding.", at_least=1, at_most=4096)
    layers: int = setting(3, "Propagation layers of LightGCN.", at_least=0, at_most=64)
    l2: float = setting(1e-4, "Weight of the squared norms of a batch's embeddings.", at_least=0)
    learning_rate: float = setting(1e-3, "Adam's learning rate.", above=0)
    batch_size: int = setting(1024, "Training pairs per step.", at_least=1)
    max_epochs: int = setting(2000, "Training stops here even if validation is still improving.", at_least=1)
    patience: int | None = setting(
        None,
        "Epochs without a better validation Recall@20 before training stops. Unset, it is the method's usual "
        "patience, or longer on a log so small that those epochs would hold few steps.",
        at_least=1,
    )


@dataclass(frozen=True)
class Problem:
    """All that a method may learn from. Users are nodes 0 to U − 1, and item i is node U + i."""

    interactions: csr_array
    knowledge: Knowledge
    backbone: Backbone
    device: torch.device

    @property
    def users(self) -> int:
        return self.interactions.shape[0]

    @property
    def nodes(self) -> int:
        return sum(self.interactions.shape)

    @cached_property
    def pairs(self) -> np.ndarray:
        """(2, pairs): the user node and the item node of each training pair, ordered by user and then item."""
        users, items = self.interactions.tocoo().coords
        return np.stack([users, items + self.users]).astype(np.int64)

    @cached_property
    def graph(self) -> Graph:
        return self.graph_of(self.pairs)

    def graph_of(self, pairs: np.ndarray) -> Graph:
        return Graph.from_edges(self.nodes, *pairs).to(self.device)

    def text_vectors(self) -> Tensor | None:
        """t_v for every node, if there is preference knowledge."""
        vectors = self.knowledge.vectors
        if vectors is None:
            return None
        return torch.from_numpy(np.vstack([vectors.users, vectors.items])).to(self.device, torch.float32)


class Batch(NamedTuple):
    """Every batch has the same shape, so that a GPU can replay one recorded step. The last is padded.

    Attributes:
        nodes: (3, size). Each column is a user, an item of theirs, and an item that they have not trained on.
        pairs: (size,). Each column's position in `Problem.pairs`.
        mask: (size,). False at padding.
        weights: (size,). 1 / the number of real columns, and 0 at padding.
    """

    nodes: Tensor
    pairs: Tensor
    mask: Tensor
    weights: Tensor

    def mean(self, values: Tensor) -> Tensor:
        """Of one value per column, over the real columns."""
        return values @ self.weights


S = TypeVar("S", bound=MethodSettings)


class Method(nn.Module, Generic[S]):
    """A way to learn a ranker. Its parameters and buffers are all the state that a checkpoint keeps.

    Attributes:
        label: Its name in tables.
        uses_vectors, uses_relations: Which knowledge it reads, where there is any.
        usual_patience: In epochs.
        replayable: Whether `losses` has fixed shapes and reads no tensor's value in Python, so that a GPU may
            record it once as a CUDA graph.
    """

    label: ClassVar[str]
    backbones: ClassVar[tuple[Backbone, ...]] = ("gmf", "lightgcn")
    settings_type: ClassVar[type[MethodSettings]] = MethodSettings
    uses_vectors: ClassVar[bool] = False
    uses_relations: ClassVar[bool] = False
    usual_patience: ClassVar[int] = 10
    replayable: ClassVar[bool] = True

    def __init__(self, problem: Problem, settings: S) -> None:
        super().__init__()
        self.problem, self.settings = problem, settings

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The terms of the loss by name, each already weighted."""
        raise NotImplementedError

    def ranker(self) -> Ranker:
        """A snapshot of how the method ranks now. It is called without gradients."""
        raise NotImplementedError
