"""Propagation in CUDA: one launch for each layer, forward and backward."""

from functools import partial

import torch
from torch import Tensor

from llard_kernels._graph import Graph
from llard_kernels.gpu._cuda import dense
from llard_kernels.gpu._rows import Team, sum_rows


def forward(
    graph: Graph, values: Tensor | None, x: Tensor, layers: int, rows: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    x, values = dense(x), dense(graph.values if values is None else values)
    team = Team.holding(x.shape[1])
    layer = partial(sum_rows, graph, team, "propagate.cu", "forward_layer", dense(graph.columns), values)
    stack = x.new_empty((layers - 1, *x.shape))
    powers = [x]
    for power in stack:
        powers.append(layer(powers[-1], None, None, None, 0, graph.nodes, 1.0, out=power))
    # The last layer takes the mean of the powers as it goes.
    wanted = _marks(graph, rows)
    mean = layer(powers[-1], wanted, x, stack, len(stack), graph.nodes, 1 / (layers + 1), out=x.new_empty(x.shape))
    return mean if rows is None else mean.index_select(0, rows), powers


def backward(
    graph: Graph, values: Tensor | None, grad: Tensor, layers: int, rows: Tensor | None, powers: list[Tensor]
) -> tuple[Tensor, Tensor | None]:
    """With G the gradient that each power gets from the mean, A^k X has the gradient G_k = G + Aᵀ G_(k+1).

    Edge (a, b) of A has the gradient Σ_k G_(k+1)[a] · (A^k X)[b]. Row b of the product with Aᵀ fetches those
    rows of G_(k+1) anyway, so it takes the dot products too, in Aᵀ's order of edges.
    """
    shape = graph.nodes, grad.shape[1]
    if rows is None:
        start = dense(grad / (layers + 1))
    else:
        start = grad.new_zeros(shape).index_add_(0, rows, grad, alpha=1 / (layers + 1))
    transposed = dense(graph.values) if values is None else values.index_select(0, graph.reverse)
    team = Team.holding(shape[1])
    layer = partial(sum_rows, graph, team, "propagate.cu", "backward_layer", dense(graph.columns), transposed)
    dots = grad.new_empty((len(powers), graph.edges))
    grad, live = start, _marks(graph, rows)
    for k in reversed(range(layers)):
        power, power_dots = (dense(powers[k]), dots[k]) if powers else (None, None)
        grad, live = layer(grad, live, start, power, power_dots, out=grad.new_empty(shape)), None
    return grad, dots.sum(0).index_select(0, graph.reverse) if powers else None


def _marks(graph: Graph, rows: Tensor | None) -> Tensor | None:
    return None if rows is None else rows.new_zeros(graph.nodes, dtype=torch.bool).index_fill_(0, rows, True)
