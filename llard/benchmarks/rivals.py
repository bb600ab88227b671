"""The best other ways to compute each kernel. Each takes the same arguments as the function that it rivals."""

from collections.abc import Callable
from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from llard_kernels import Graph
from llard_kernels.reference import unit_rows

UNRECORDABLE = ("KeOps", "cut-cross-entropy")  # They wait for the host, which a CUDA graph cannot hold.


def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For fixed shapes, which lets the compiler do its best."""
    return torch.compile(function, dynamic=False, fullgraph=True)


def keops_hsic(x: Tensor, y: Tensor, bandwidth: float) -> Tensor:
    from pykeops.torch import Vi, Vj

    k, m = ((((Vi(v) | Vj(v)) - 1) / bandwidth**2).exp() for v in map(unit_rows, (x, y)))
    km, k_rows, m_rows = (k * m).concat(k).concat(m).sum(1).double().T
    n = len(x)
    return ((km.sum() - 2 * (k_rows @ m_rows) / n + k_rows.sum() * m_rows.sum() / n**2) / (n - 1) ** 2).float()


def keops_info_nce(x: Tensor, y: Tensor, temperature: float) -> Tensor:
    from pykeops.torch import Vi, Vj

    x, y = unit_rows(x) / temperature, unit_rows(y)
    return ((Vi(x) | Vj(y)).logsumexp(1)[:, 0] - (x * y).sum(1)).mean()


def cut_info_nce(x: Tensor, y: Tensor, temperature: float) -> Tensor:
    """Its backward pass takes only 16-bit inputs, which shows in its error."""
    from cut_cross_entropy import linear_cross_entropy

    x, y = unit_rows(x) / temperature, unit_rows(y)
    return linear_cross_entropy(x.bfloat16(), y.bfloat16(), torch.arange(len(x), device=x.device))


def gathered_propagate(endpoints: Tensor, values: Tensor, x: Tensor, layers: int) -> Tensor:
    """Gather and scatter, the form that torch.compile can fuse."""
    total = x
    for _ in range(layers):
        x = torch.zeros_like(x).index_add(0, endpoints[0], values[:, None] * x.index_select(0, endpoints[1]))
        total = total + x
    return total / (layers + 1)


class CsrPropagate(torch.autograd.Function):
    """torch.sparse, which is cuSPARSE on a GPU, with Horner's rule and a sampled product for the edges' gradient."""

    @staticmethod
    def forward(ctx: Any, graph: Graph, x: Tensor, layers: int, edge_weights: Tensor | None) -> Tensor:
        values = graph.values if edge_weights is None else graph.values * edge_weights
        matrix, powers = graph.matrix(values), [x]
        for _ in range(layers):
            powers.append(matrix @ powers[-1])
        ctx.graph, ctx.values, ctx.powers = graph, values, powers[:-1]
        total = powers[-1]
        for power in powers[:-1]:
            total += power
        return total.div_(layers + 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None, Tensor | None]:
        graph, is_gated = ctx.graph, ctx.needs_input_grad[3]
        transposed = graph.matrix(ctx.values.index_select(0, graph.reverse) if is_gated else ctx.values)
        edge_grad = graph.matrix(torch.zeros_like(graph.values))
        seed = summed = grad / (len(ctx.powers) + 1)
        for power in reversed(ctx.powers):
            if is_gated:
                edge_grad = torch.sparse.sampled_addmm(edge_grad, summed, power.T)
            summed = torch.addmm(seed, transposed, summed)
        return None, summed, None, edge_grad.values() * graph.values if is_gated else None


class ScipyPropagate(torch.autograd.Function):
    """With fixed weights the operator is symmetric, and so its own backward pass."""

    @staticmethod
    def forward(ctx: Any, matrix: csr_array, x: Tensor, layers: int) -> Tensor:
        ctx.matrix, ctx.layers = matrix, layers
        first = total = x.detach().numpy()
        for _ in range(layers):
            total = matrix @ total
            total += first
        return torch.from_numpy(total).div_(layers + 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, None]:
        return None, ScipyPropagate.apply(ctx.matrix, grad, ctx.layers), None


def factored_gate(endpoints: Tensor, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    """Two products per node in place of one per edge, as in our kernel."""
    left, right = w1.chunk(2, 1)
    hidden = functional.linear(x, left, b1).index_select(0, endpoints[0]) + (x @ right.T).index_select(0, endpoints[1])
    return torch.sigmoid(hidden.relu() @ w2 + b2)
