"""What the training loop gives a method, and what it asks of one."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from llard.data.histories import Histories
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
    read_histories: Callable[[], Histories] | None = None
    seed: int = 0

    @cached_property
    def histories(self) -> Histories:
        """The events behind the pairs, with their times, repeats and weights, and the dislikes."""
        return self.read_histories() if self.read_histories else Histories.of_matrix(self.interactions)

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

    def epoch(self) -> Iterator[Batch]: ...


S = TypeVar("S", bound=Settings)
L = TypeVar("L", bound=MethodSettings)
B = TypeVar("B", bound=BlockSettings)


class Method(Generic[S]):
    """A way to find a ranker. One that is not a `Learner` finds it in closed form.

    Attributes:
        label: Its name in tables.
        is_in_table: Whether the workflow runs it even if the config does not name it.
        slow_above: With more items than this, `compare` runs it only when it is asked to.
        search_space: The values that tuning may try for each setting.
        search_space_with_times: Those that `compare` tries as well, on a log with times.
        uses_vectors, uses_relations: Which knowledge it reads, where there is any.
        uses_user_vectors: Whether, of the text vectors, it reads the users' too.
        shows_relations: Whether a fit builds the relations that are asked for by name all the same, for `explain`.
        ranks_new_items: Whether its ranker has `with_new_items`.
        needs_vectors: Whether it cannot run without preference knowledge.
        reads_events: Whether it reads `Problem.histories`.
        needs_order: Whether it predicts a user's next event, so that the last ones are what to hold out.
    """

    label: ClassVar[str]
    backbones: ClassVar[tuple[Backbone, ...]] = ("none",)
    settings_type: ClassVar[type[Settings]] = Settings
    ranker_type: ClassVar[type[Ranker]] = Ranker
    search_space: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    search_space_with_times: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    is_in_table: ClassVar[bool] = True
    slow_above: ClassVar[float] = np.inf
    uses_vectors: ClassVar[bool] = False
    uses_user_vectors: ClassVar[bool] = True
    uses_relations: ClassVar[bool] = False
    shows_relations: ClassVar[bool] = False
    ranks_new_items: ClassVar[bool] = False
    needs_vectors: ClassVar[bool] = False
    reads_events: ClassVar[bool] = False
    needs_order: ClassVar[bool] = False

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
    least_patience_steps: ClassVar[int] = 1000  # LLaRD can spend 500 on a plateau before its ranking loss falls.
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

    def triples(self) -> Triples | None:
        """For a method that draws its own batches."""
        return None

    def pairs_per_step(self) -> int:
        return self.settings.batch_size

    def negative_weights(self) -> np.ndarray | None:
        """Whole numbers, one per item, in proportion to which negatives are drawn. None is uniform."""
        return None

    def learning_rate(self) -> float:
        """For the coming step. A GPU records the step again for each new value."""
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


class StagedLearner(BlockLearner[B]):
    """A learner that needs no validation pairs. It trains for a set number of epochs, and then goes on by itself.

    Its learning rate falls in a straight line to 0, over those epochs and again in each later stage.
    """

    replayable = False
    reads_events = True
    epochs: int  # The method sets the usual number, which the loop may change.
    _step, _steps = 0, 1

    def finish(self, train: Callable[[Any], None]) -> Ranker:
        """Called once, after the epochs. `train(triples)` runs a stage of one epoch."""
        raise NotImplementedError

    def start_epoch(self, epoch: int, triples: Triples) -> None:
        self.schedule((epoch - 1) * triples.steps, self.epochs * triples.steps)

    def schedule(self, step: int, steps: int) -> None:
        self._step, self._steps = step, steps

    def start_step(self) -> None:
        self._step += 1

    def learning_rate(self) -> float:
        return self.settings.learning_rate * max(1 - self._step / self._steps, 0)

    def warming_up(self) -> bool:
        """Only a patience that was asked for cuts the schedule short."""
        return self.settings.patience is None
