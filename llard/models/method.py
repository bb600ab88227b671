"""What the training loop gives a method, and what it asks of one."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from llard.data.knowledge import Knowledge
from llard.models.ranker import Ranker
from llard.models.streams import side_by_side
from llard.settings import Settings, setting
from llard_kernels import Adam, Graph

Backbone = Literal["gmf", "lightgcn", "none"]
_BYTES_PER_PAIR = 200  # In the dataset, the graph and the sampler.


@dataclass(frozen=True, kw_only=True)
class MethodSettings(Settings):
    """The settings that all trained methods share. A method's own class adds to them, and may change their defaults."""

    dim: int = setting(64, "Width of an embedding.", at_least=1, at_most=4096)
    layers: int = setting(3, "Propagation layers of LightGCN.", at_least=0, at_most=64)
    spread: float = setting(0.01, "Standard deviation of the initial embeddings.", above=0)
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


@dataclass(frozen=True, kw_only=True)
class BlockSettings(MethodSettings):
    max_steps: int | None = setting(
        None,
        "The most steps in an epoch. On a larger log a step takes several batches, which share one propagation.",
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
    def item_degrees(self) -> np.ndarray:
        return np.bincount(self.interactions.indices, minlength=self.interactions.shape[1])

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


class Triples(Protocol):
    """The sampler, for methods that need triples outside their batches."""

    usable: Tensor  # The positions in `Problem.pairs` that can be trained on.
    steps: int  # Per epoch.

    def nodes(self, pairs: Tensor) -> Tensor:
        """(3, n): the user and item of each of `pairs`, and a fresh negative."""


S = TypeVar("S", bound=Settings)
L = TypeVar("L", bound=MethodSettings)
B = TypeVar("B", bound=BlockSettings)


class Method(Generic[S]):
    """A way to find a ranker. One that is not a `Learner` finds it in closed form.

    Attributes:
        label: Its name in tables.
        search_space: The values that tuning may try for each setting.
        uses_vectors, uses_relations: Which knowledge it reads, where there is any.
        uses_user_vectors: Whether, of the text vectors, it reads the users' too.
        shows_relations: Whether a fit builds the relations that are asked for by name all the same, for `explain`.
        ranks_new_items: Whether its ranker has `with_new_items`.
        needs_vectors: Whether it cannot run without preference knowledge.
        learns_from_held_out: Whether `Learner.finish` needs held-out pairs, or an earlier ranker that had them.
    """

    label: ClassVar[str]
    backbones: ClassVar[tuple[Backbone, ...]] = ("none",)
    settings_type: ClassVar[type[Settings]] = Settings
    ranker_type: ClassVar[type[Ranker]] = Ranker
    search_space: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    uses_vectors: ClassVar[bool] = False
    uses_user_vectors: ClassVar[bool] = True
    uses_relations: ClassVar[bool] = False
    shows_relations: ClassVar[bool] = False
    ranks_new_items: ClassVar[bool] = False
    needs_vectors: ClassVar[bool] = False
    learns_from_held_out: ClassVar[bool] = False

    def __init__(self, problem: Problem, settings: S) -> None:
        super().__init__()
        self.problem, self.settings = problem, settings

    @classmethod
    def bytes_needed(cls, settings: Any, users: int, items: int, pairs: int) -> int:
        """A low estimate of the peak."""
        return 0

    def ranker(self) -> Ranker:
        """A snapshot of how the method ranks now. It is called without gradients."""
        raise NotImplementedError


class Learner(Method[L], nn.Module):
    """A method that the loop trains with Adam. Its parameters and buffers are the state that a checkpoint keeps.

    Attributes:
        usual_patience: In epochs. On a small log it is stretched to hold `least_patience_steps`.
        replayable: Whether `losses` has fixed shapes and reads no changing value in Python, but for the kind of step,
            so that a GPU may record it as a CUDA graph.
    """

    backbones: ClassVar[tuple[Backbone, ...]] = ("gmf", "lightgcn")
    settings_type: ClassVar[type[Settings]] = MethodSettings
    usual_patience: ClassVar[int] = 10
    least_patience_steps: ClassVar[int] = 1000  # LLaRD can spend 650 on a plateau before its ranking loss falls.
    replayable: ClassVar[bool] = True
    tables_held: ClassVar[int] = 7  # The embeddings, their gradient, Adam's moments, and layers or rankers.

    @classmethod
    def bytes_needed(cls, settings: MethodSettings, users: int, items: int, pairs: int) -> int:
        return 4 * cls.tables_held * (users + items) * settings.dim + _BYTES_PER_PAIR * pairs

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The terms of the loss by name, each already weighted. The names are the same at every step."""
        raise NotImplementedError

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        """Called before each epoch, counted from 1."""

    def start_step(self) -> Hashable:
        """Called before each step, a replayed one too. It returns the kind of step: a GPU records each kind once."""
        return None

    def end_epoch(self, epoch: int, triples: Triples) -> None:
        """Called after each epoch, before validation."""

    def finish(self, ranker: Ranker, held_out: csr_array | None, earlier: Ranker | None, seed: int) -> Ranker:
        """Called once, with the chosen epoch's ranker. In a refit, `earlier` is the one that chose the epochs."""
        return ranker

    def pairs_per_step(self) -> int:
        return self.settings.batch_size

    def negative_weights(self) -> np.ndarray | None:
        """Whole numbers, one per item, in proportion to which negatives are drawn. None is uniform."""
        return None

    def learning_rate(self) -> float:
        """For the coming epoch. A GPU records the step again for each new value."""
        return self.settings.learning_rate

    def warming_up(self) -> bool:
        """Patience does not run while this holds."""
        return False

    @cached_property
    def own_optimisers(self) -> tuple[Adam, ...]:
        """Those that the method steps by itself, for a checkpoint to keep. First read once it is on its device."""
        return ()


class BlockLearner(Learner[B]):
    """A step propagates over the whole graph, so an epoch costs steps × edges. Capping the steps keeps that linear."""

    def pairs_per_step(self) -> int:
        size, most = self.settings.batch_size, self.settings.max_steps
        return size if most is None else size * max(-(-self.problem.interactions.nnz // (size * most)), 1)

    def over_blocks(self, loss: Callable[..., Tensor], batch: Batch, *views: Tensor) -> Tensor:
        """The mean of `loss(block, *its columns of each view)`, for a loss that costs the square of its columns."""
        size = self.settings.batch_size
        if len(batch.mask) <= size:
            return loss(batch, *views)

        def share(block: Batch, *columns: Tensor) -> Tensor:
            return block.weights.sum() * loss(block, *columns)

        blocks = map(Batch, *(part.split(size, -1) for part in batch))
        return torch.stack(side_by_side(share, blocks, *(view.split(size, 1) for view in views))).sum()
