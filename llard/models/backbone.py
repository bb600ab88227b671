"""GMF and LightGCN: a table of embeddings, propagated over a graph or not."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from llard.models.method import Batch, MethodSettings, Problem
from llard_kernels import Graph, backend_for, propagate


class Encoder(nn.Module):
    """The table E and its view H = P(Â, E). Without a graph H = E, which is GMF."""

    def __init__(self, nodes: int, settings: MethodSettings, graph: Graph | None) -> None:
        super().__init__()
        self.table = nn.Parameter(settings.spread * torch.randn(nodes, settings.dim))
        self.graph, self.layers, self.l2 = graph, settings.layers, settings.l2

    @classmethod
    def backbone(cls, problem: Problem, settings: MethodSettings) -> "Encoder":
        return cls(problem.nodes, settings, problem.graph if problem.backbone == "lightgcn" else None)

    def forward(
        self, nodes: Tensor | None = None, edge_weights: Tensor | None = None, added: Tensor | None = None
    ) -> Tensor:
        """The rows of H at `nodes`, which may have any shape, or all of H.

        `added` joins E before it is propagated. It is overwritten, which saves a table's memory.
        """
        inputs = self.table if added is None else added.add_(self.table)
        if self.graph is None:
            return inputs if nodes is None else rows_of(inputs, nodes, sparse=added is None)
        if nodes is None:
            return propagate(self.graph, inputs, self.layers, edge_weights)
        return propagate(self.graph, inputs, self.layers, edge_weights, nodes.flatten()).unflatten(0, nodes.shape)

    def rows(self, nodes: Tensor) -> Tensor:
        """The rows of E itself."""
        return rows_of(self.table, nodes, sparse=True)

    def penalty(self, batch: Batch) -> Tensor:
        """The L2 term: l2 · ½ · the squared norms of the batch's rows of E, over the batch size."""
        if not self.l2:
            return self.table.new_zeros(())
        return self.l2 / 2 * batch.mean(self.rows(batch.nodes).square().sum((0, 2)))


def rows_of(table: Tensor, nodes: Tensor, *, sparse: bool = False) -> Tensor:
    """`sparse` allows a sparse gradient, which on a CPU saves filling and adding a whole table of zeros."""
    if sparse and backend_for(table) == "cpu":
        return functional.embedding(nodes, table, sparse=True)
    # On a GPU the backward pass of `embedding` takes longer than three layers of propagation.
    return table.index_select(0, nodes.flatten()).unflatten(0, nodes.shape)
