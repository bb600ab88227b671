"""The gate in CUDA: cuBLAS, through torch, for the products per node, and one pass over the edges each way."""

import torch
from torch import Tensor

from llard_kernels._graph import Graph
from llard_kernels.gpu._cuda import dense
from llard_kernels.gpu._rows import Team, sum_rows, walk


def forward(graph: Graph, x: Tensor, sides: Tensor, b1: Tensor, w2: Tensor) -> tuple[Tensor, Tensor]:
    team = Team.holding(len(b1))
    # Giving `out` keeps autocast from handing the kernel float16.
    left, right = torch.bmm(x.expand(2, -1, -1), sides, out=x.new_empty((2, graph.nodes, team.width)))
    scores = x.new_empty(graph.edges)
    passed = x.new_empty((graph.edges, team.lanes, -(-team.floats // 8)), dtype=torch.uint8)
    inputs = dense(graph.columns), left, right, dense(b1), dense(w2)
    walk(graph, team, "edge_gate.cu", "score_edges", *inputs, scores, passed)
    return scores, passed


def backward(
    graph: Graph, x: Tensor, sides_times_w2: Tensor, passed: Tensor, grad: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    _, d, hidden = sides_times_w2.shape
    # S₀ and S₁ lie side by side, so that each product below is one plain matrix product, which cuBLAS can split
    # along the nodes.
    sums = x.new_empty((graph.nodes, 2 * hidden))
    inputs = dense(graph.reverse), dense(passed), dense(grad)
    sum_rows(graph, Team.holding(hidden), "edge_gate.cu", "sum_passed", *inputs, out=sums, copies=2)
    grad_x = sums @ sides_times_w2.mT.reshape(2 * hidden, d)
    products = (x.T @ sums).view(d, 2, hidden).transpose(0, 1)
    return grad_x, products, sums[:, :hidden].sum(0)
