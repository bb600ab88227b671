"""Each operation in plain PyTorch: what the kernels are tested against, and the baseline they are timed against."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from llard_kernels._graph import Graph

NORM_EPSILON = 1e-8
_SCORES_AT_ONCE = {"cpu": 2**22, "cuda": 2**27}


def unit_rows(x: Tensor) -> Tensor:
    """x̄ = x / sqrt(‖x‖² + ε), which leaves a zero row at zero."""
    return x * torch.rsqrt(x.square().sum(1, keepdim=True) + NORM_EPSILON)


def _marked(mask: Tensor, *tensors: Tensor) -> list[Tensor]:
    """Indexing by the mask itself would make a GPU wait for each tensor, and sort in the backward pass."""
    rows = mask.nonzero()[:, 0]
    return [tensor.index_select(0, rows) for tensor in tensors]


def hsic(x: Tensor, y: Tensor, bandwidth: float, mask: Tensor | None = None) -> Tensor:
    if mask is not None:
        x, y = _marked(mask, x, y)
    n, sharpness = len(x), bandwidth**-2
    if n < 2:
        return 0 * (x.sum() + y.sum())
    one = x.new_ones(())
    k, m = (torch.addmm(one, v, v.T, beta=-sharpness, alpha=sharpness).exp_() for v in map(unit_rows, (x, y)))
    # tr(CKC · CMC) as three sums. They nearly cancel, hence float64.
    km, k_rows, m_rows = (matrix.sum(1).double() for matrix in (k * m, k, m))
    trace = km.sum() - 2 * (k_rows @ m_rows) / n + k_rows.sum() * m_rows.sum() / n**2
    return (trace / (n - 1) ** 2).to(x.dtype)


def info_nce(
    x: Tensor,
    y: Tensor,
    temperature: float,
    targets: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    if mask is not None:
        x, targets = _marked(mask, x, targets)
    logits = functional.linear(unit_rows(x) / temperature, unit_rows(y), bias)
    return functional.cross_entropy(logits, targets, reduction="sum") / max(len(x), 1)


def propagate(
    graph: Graph, x: Tensor, layers: int, edge_weights: Tensor | None = None, rows: Tensor | None = None
) -> Tensor:
    values = graph.values.to(x.dtype)
    total = x
    for _ in range(layers):
        if edge_weights is None:
            x = _SymmetricProduct.apply(graph.matrix(values), x)
        else:
            row, column = graph.endpoints
            messages = (values * edge_weights)[:, None] * x.index_select(0, column)
            x = torch.zeros_like(x).index_add_(0, row, messages)
        total = total + x
    return (total if rows is None else total.index_select(0, rows)) / (layers + 1)


def edge_scores(graph: Graph, x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor) -> Tensor:
    """w2·relu(w1 [x_a ; x_b] + b1) for each edge (a, b)."""
    ends = torch.cat([x.index_select(0, nodes) for nodes in graph.endpoints], 1)
    return functional.linear(ends, w1, b1).relu() @ w2


class _SymmetricProduct(torch.autograd.Function):
    """A symmetric CSR matrix times a dense one. torch's own backward pass would transpose the matrix."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix @ x.contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, _SymmetricProduct.apply(ctx.matrix, grad)


def pool(table: Tensor, rows: Tensor, weights: Tensor, filters: Tensor) -> Tensor:
    gathered = table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
    return torch.einsum("np,npd->nd", weights, gathered * filters)


def product_top_k(
    left: csr_array, right: csr_array, k: int, without: csr_array, scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    product = (left @ right).toarray().astype(np.float32) * scale
    product[without.tocoo().coords] = 0
    values, columns = torch.from_numpy(np.pad(product.clip(0), ((0, 0), (0, k)))).topk(k)
    return columns.masked_fill(values == 0, -1).numpy(), values.numpy()


def product_at(left: csr_array, right: csr_array, columns: np.ndarray) -> np.ndarray:
    return np.take_along_axis((left @ right).toarray().astype(np.float32), columns, 1)


def top_k(
    users: Tensor,
    items: Tensor,
    k: int,
    seen: csr_array,
    neighbours: csr_array | None,
    allowed: Tensor | None,
    keep_seen: bool = False,
) -> tuple[Tensor, Tensor]:
    scores = users.new_empty(len(users), k)
    best = torch.empty_like(scores, dtype=torch.int64)
    step = max(_SCORES_AT_ONCE["cuda" if users.is_cuda else "cpu"] // max(len(items), 1), 1)
    for start in range(0, len(users), step):
        rows = slice(start, start + step)
        block, history = users[rows] @ items.T, seen[rows]
        if neighbours is not None:
            block += torch.from_numpy((history @ neighbours).toarray()).to(block)
        if not keep_seen:
            block[tuple(torch.tensor(index, device=block.device) for index in history.tocoo().coords)] = -torch.inf
        if allowed is not None:
            block.masked_fill_(~allowed, -torch.inf)
        scores[rows], best[rows] = block.topk(k)
    return best.masked_fill_(scores == -torch.inf, -1), scores


def closeness(
    vectors: Tensor, histories: csr_array, users: Tensor, items: Tensor, weights: Tensor, sharpness: np.ndarray
) -> tuple[Tensor, Tensor]:
    sums, nearest = vectors.new_empty(len(items), len(sharpness)), items.new_empty(len(items), 2)
    owners, counts = users.unique_consecutive(return_counts=True)
    for user, pairs in zip(owners.tolist(), torch.arange(len(items)).split(counts.tolist()), strict=False):
        entries = slice(histories.indptr[user], histories.indptr[user + 1])
        history = torch.tensor(histories.indices[entries]).to(items)
        for some in pairs.split(max(_SCORES_AT_ONCE["cpu"] // max(len(history), 1), 1)):
            cosines = (vectors[items[some]] @ vectors[history].T).masked_fill(items[some, None] == history, -torch.inf)
            for t, factor in enumerate(sharpness.tolist()):
                sums[some, t] = ((cosines - 1) * factor).exp() @ weights[entries, t]
            highest, places = functional.pad(cosines, (0, 2), value=-torch.inf).topk(2)
            nearest[some] = functional.pad(history, (0, 2))[places].masked_fill(highest == -torch.inf, -1)
    return sums, nearest
