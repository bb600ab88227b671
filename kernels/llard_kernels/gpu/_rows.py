"""Sharing a graph's rows among threads, so that the longest row does not set the time. _rows.cuh is the other half.

A team of up to 32 threads holds one vector. A short row is one team's task, and a longer one is a whole block's.
A hub is cut into several blocks' tasks: the first writes the row, the others write to an overflow buffer, and
a second launch adds that in. Nothing is atomic, so every sum has a fixed order.
"""

from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from llard_kernels._graph import Graph
from llard_kernels.gpu import _cuda

_TEAM_EDGES = 64
_BLOCK_EDGES = 1024


class Team(NamedTuple):
    """How `lanes` threads hold a vector of `width` floats: each has `floats` of them, and loads `pack` at once."""

    width: int
    pack: int
    lanes: int
    floats: int

    @classmethod
    def holding(cls, width: int) -> Self:
        pack = 4 if width % 4 == 0 else 1
        lanes = min(32, 1 << (width // pack - 1).bit_length())
        return cls(width, pack, lanes, pack * -(-width // (pack * lanes)))


class _Plan(NamedTuple):
    """The tasks of one graph, as _rows.cuh declares them.

    Attributes:
        tasks: (tasks, 4) int32, the longest first, so that none starts late and a warp's teams end together.
        block_tasks: How many of them take a whole block.
        hubs: (hubs, 3) int32.
        overflow_rows: The number of hubs' tasks that are not their row's first.
    """

    tasks: Tensor
    block_tasks: int
    hubs: Tensor
    overflow_rows: int


_plans: WeakKeyDictionary[Graph, _Plan] = WeakKeyDictionary()


def walk(graph: Graph, team: Team, file: str, name: str, *arguments: _cuda.Argument, copies: int = 1) -> None:
    """Launch a kernel over all the graph's edges, `copies` times side by side."""
    plan = _plan_of(graph)
    team_tasks = len(plan.tasks) - plan.block_tasks
    blocks = plan.block_tasks + -(-team_tasks // (_cuda.THREADS // team.lanes))
    _cuda.launch(_source(team, file), name, (blocks, copies), plan.tasks, plan.block_tasks, len(plan.tasks), *arguments)


def sum_rows(
    graph: Graph, team: Team, file: str, name: str, *arguments: _cuda.Argument, out: Tensor, copies: int = 1
) -> Tensor:
    """Walk with a kernel that sums each row's edges into `out`. Its last parameters are `out` and the overflow."""
    plan, width = _plan_of(graph), out.shape[1]
    overflow = out.new_empty((plan.overflow_rows, width)) if plan.overflow_rows else None
    walk(graph, team, file, name, *arguments, out, overflow, copies=copies)
    if overflow is not None:
        _cuda.launch(_source(team, file), "add_overflow", (len(plan.hubs),), plan.hubs, overflow, width, out)
    return out


def _source(team: Team, file: str) -> str:
    return _cuda.source("_rows.cuh", file, WIDTH=team.width, PACK=team.pack, LANES=team.lanes, FLOATS=team.floats)


def _plan_of(graph: Graph) -> _Plan:
    """Only a graph's first use waits for the host."""
    if graph not in _plans:
        _plans[graph] = _make_plan(graph.offsets)
    return _plans[graph]


def _make_plan(offsets: Tensor) -> _Plan:
    starts = offsets.cpu().numpy().astype(np.int64)
    # A row with no edges has a task too, which writes it.
    pieces = np.maximum(1, -(-np.diff(starts) // _BLOCK_EDGES))
    rows = np.repeat(np.arange(len(pieces)), pieces)
    piece = np.arange(len(rows)) - (pieces.cumsum() - pieces)[rows]
    first = starts[rows] + piece * _BLOCK_EDGES
    edges = np.minimum(starts[rows + 1] - first, _BLOCK_EDGES)
    overflow_row = np.where(piece > 0, (piece > 0).cumsum() - 1, -1)
    tasks = np.stack([rows, first, edges, overflow_row], 1)[np.argsort(-edges, kind="stable")]
    hubs = np.stack([rows, overflow_row, pieces[rows] - 1], 1)[piece == 1]
    return _Plan(
        tasks=torch.tensor(tasks, dtype=torch.int32, device=offsets.device),
        block_tasks=int((edges > _TEAM_EDGES).sum()),
        hubs=torch.tensor(hubs, dtype=torch.int32, device=offsets.device),
        overflow_rows=int((piece > 0).sum()),
    )
