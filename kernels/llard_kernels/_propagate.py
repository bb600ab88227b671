"""LightGCN's propagation over a sparse graph."""

from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from llard_kernels import reference
from llard_kernels._backends import kernels_for
from llard_kernels._checks import require, require_vectors
from llard_kernels._graph import Graph


def propagate(
    graph: Graph, x: Tensor, layers: int, edge_weights: Tensor | None = None, rows: Tensor | None = None
) -> Tensor:
    """(X + AX + … + A^layers X) / (layers + 1), where A is Â times `edge_weights`, edge by edge.

    It is twice differentiable as long as `edge_weights` needs no gradient.

    Args:
        graph: Holds Â.
        x: (nodes, d).
        layers: 0 or more.
        edge_weights: (edges,), in the graph's order.
        rows: (n,) int64, repeats allowed. Only these rows of the result are computed and returned.
    """
    require_vectors("x", x, graph.nodes)
    require("the graph", graph.values, (None,), x, torch.float32)
    require("edge_weights", edge_weights, (graph.edges,), x)
    require("rows", rows, (None,), x, torch.int64)
    if layers < 0:
        raise ValueError(f"layers must be at least 0, not {layers}")
    kernels = kernels_for("propagate", x)
    if kernels is None or layers == 0 or graph.edges == 0 or (rows is not None and len(rows) == 0):
        return reference.propagate(graph, x, layers, edge_weights, rows)
    values = None if edge_weights is None else graph.values * edge_weights
    return _Propagate.apply(_Walk(kernels, graph, layers, rows), x, values)


class _Walk(NamedTuple):
    """What a propagation and its adjoint share."""

    kernels: ModuleType
    graph: Graph
    layers: int
    rows: Tensor | None


class _Propagate(torch.autograd.Function):
    """`values` are A's entries. None stands for Â's own, which are symmetric and so need no transposing."""

    @staticmethod
    def forward(ctx: Any, walk: _Walk, x: Tensor, values: Tensor | None) -> Tensor:
        # powers = [X, AX, …, A^(layers − 1) X], which only the gradient of the values needs.
        result, powers = walk.kernels.forward(walk.graph, values, x, walk.layers, walk.rows)
        ctx.walk = walk
        ctx.save_for_backward(values, *(powers if ctx.needs_input_grad[2] else ()))
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor | None]:
        values, *powers = ctx.saved_tensors
        grad_x, grad_values = _Adjoint.apply(ctx.walk, grad, values, powers)
        return None, grad_x, grad_values


class _Adjoint(torch.autograd.Function):
    """The backward pass as an operation of its own. It is linear, and its own adjoint is the forward pass."""

    @staticmethod
    def forward(
        ctx: Any, walk: _Walk, grad: Tensor, values: Tensor | None, powers: list[Tensor]
    ) -> tuple[Tensor, Tensor | None]:
        ctx.walk = walk
        ctx.save_for_backward(values)
        return walk.kernels.backward(walk.graph, values, grad, walk.layers, walk.rows, powers)

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor | None) -> tuple[None, Tensor, None, None]:
        if ctx.needs_input_grad[2]:
            raise NotImplementedError("propagate is twice differentiable only when edge_weights are fixed")
        return None, _Propagate.apply(ctx.walk, grad, *ctx.saved_tensors), None, None
