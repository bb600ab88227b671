"""An undirected graph in the form that the sparse kernels read."""

import warnings
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from torch import Tensor

_INT32_MAX = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Graph:
    """The normalised adjacency matrix Â = D^(-1/2) A D^(-1/2), in CSR form. Build it with `from_edges`.

    Each undirected edge is stored as two directed ones, ordered by row and then by column. Per-edge tensors,
    such as edge weights, follow that order. Edge (a, b) carries column b's vector to row a.

    Attributes:
        offsets: (nodes + 1,) int32. Row a's edges are those from offsets[a] up to offsets[a + 1].
        columns: (edges,) int32.
        values: (edges,) float32, the entries of Â.
        reverse: (edges,) int32, the position of (b, a) for each (a, b). A matrix on these edges is
            transposed by permuting its values with it.
    """

    offsets: Tensor
    columns: Tensor
    values: Tensor
    reverse: Tensor

    @classmethod
    def from_edges(cls, nodes: int, first: ArrayLike, second: ArrayLike) -> Self:
        """Join first[k] and second[k], both ways. An edge that is given more than once counts once."""
        one_way = np.stack([np.asarray(first, np.int64), np.asarray(second, np.int64)])
        if max(nodes, one_way.size) > _INT32_MAX:
            raise ValueError(f"a graph holds at most {_INT32_MAX:,} nodes and as many directed edges")
        rows, columns = np.hstack([one_way, one_way[::-1]])
        adjacency = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(nodes, nodes))
        degrees = np.diff(adjacency.indptr)
        scale = np.maximum(degrees, 1) ** -0.5
        adjacency.data = np.arange(adjacency.nnz, dtype=np.int32)
        return cls(
            offsets=torch.tensor(adjacency.indptr, dtype=torch.int32),
            columns=torch.tensor(adjacency.indices, dtype=torch.int32),
            values=torch.tensor(np.repeat(scale, degrees) * scale[adjacency.indices], dtype=torch.float32),
            reverse=torch.tensor(adjacency.tocsc().data),
        )

    @property
    def nodes(self) -> int:
        return len(self.offsets) - 1

    @property
    def edges(self) -> int:
        """The number of directed edges."""
        return len(self.columns)

    @cached_property
    def endpoints(self) -> Tensor:
        """(2, edges) int64: each edge's row, and its column."""
        rows = torch.repeat_interleave(self.offsets.diff().long(), output_size=self.edges)
        return torch.stack([rows, self.columns.long()])

    def matrix(self, values: Tensor) -> Tensor:
        """The torch CSR matrix that has `values` on these edges."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls CSR a beta feature
            size = self.nodes, self.nodes
            return torch.sparse_csr_tensor(self.offsets, self.columns, values, size, check_invariants=False)

    def to(self, device: torch.device | str) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))
