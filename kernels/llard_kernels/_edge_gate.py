"""LLaRD's gate: a small network that weighs every directed edge from the embeddings at its two ends."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from llard_kernels import reference
from llard_kernels._backends import kernels_for
from llard_kernels._checks import require, require_positive, require_vectors
from llard_kernels._graph import Graph


def edge_gate(
    graph: Graph,
    x: Tensor,
    w1: Tensor,
    b1: Tensor,
    w2: Tensor,
    b2: Tensor,
    *,
    floor: float = 0.0,
    temperature: float = 1.0,
    noise: Tensor | None = None,
) -> Tensor:
    """For each edge (a, b), floor + sigmoid((λ + noise) / temperature), with λ = w2·relu(w1 [x_a ; x_b] + b1) + b2.

    No edges × hidden matrix of floats is stored.

    Args:
        graph: Gives the edges and their order.
        x: (nodes, d).
        w1: (hidden, 2d).
        b1: (hidden,).
        w2: (hidden,).
        b2: A scalar.
        floor: The least weight that an edge can have.
        temperature: The lower it is, the closer the sigmoid is to a step.
        noise: (edges,).
    """
    require_vectors("x", x, graph.nodes)
    require("the graph", graph.values, (None,), x, torch.float32)
    require("w1", w1, (None, 2 * x.shape[1]), x)
    require("b1", b1, (len(w1),), x)
    require("w2", w2, (len(w1),), x)
    require("b2", b2, (), x)
    require("noise", noise, (graph.edges,), x)
    require_positive("temperature", temperature)
    kernels = kernels_for("edge_gate", x)
    if kernels is None or graph.edges == 0 or len(w1) == 0:
        scores = reference.edge_scores(graph, x, w1, b1, w2)
    else:
        # w1 [x_a ; x_b] = (x left)_a + (x right)_b: two products per node in place of one per edge.
        sides = w1.unflatten(1, (2, -1)).permute(1, 2, 0).contiguous()
        scores = _EdgeScores.apply(kernels, graph, x, sides, b1, w2)
    logits = scores + b2
    return floor + (logits if noise is None else logits.add_(noise)).mul_(1 / temperature).sigmoid_()


class _EdgeScores(torch.autograd.Function):
    """w2·relu((x sides[0])_a + (x sides[1])_b + b1) for each edge (a, b). `sides` is (2, d, hidden).

    The forward kernel keeps one bit per edge and hidden unit: whether the relu passed it. The backward kernel
    sums grad × bit over the edges of each row into S₀, and over those of each column into S₁, both
    (nodes, hidden). It returns the gradient of x, the products xᵀS₀ and xᵀS₁, and the column sums of S₀.
    """

    @staticmethod
    def forward(
        ctx: Any, kernels: ModuleType, graph: Graph, x: Tensor, sides: Tensor, b1: Tensor, w2: Tensor
    ) -> Tensor:
        scores, passed = kernels.forward(graph, x, sides, b1, w2)
        ctx.kernels, ctx.graph = kernels, graph
        ctx.save_for_backward(x, sides, b1, w2, passed)
        return scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, sides, b1, w2, passed = ctx.saved_tensors
        grad_x, products, totals = ctx.kernels.backward(ctx.graph, x, sides * w2, passed, grad)
        # Where the relu passes it is linear, so w2's gradient follows from the same sums.
        grad_w2 = (sides * products).sum((0, 1)) + b1 * totals
        return None, None, grad_x, products * w2, totals * w2, grad_w2
