"""Fused kernels for graph recommenders: numba on a CPU, Triton and CuPy on an NVIDIA GPU.

Each operation has one public function, and the tensors' device picks the path. See docs/kernels.md.
"""

from llard_kernels._adam import Adam
from llard_kernels._backends import Backend, backend_for, tuned_for, use_backend
from llard_kernels._closeness import closeness
from llard_kernels._edge_gate import edge_gate
from llard_kernels._graph import Graph
from llard_kernels._hsic import hsic
from llard_kernels._info_nce import info_nce
from llard_kernels._linear import linear
from llard_kernels._pool import pool
from llard_kernels._propagate import propagate
from llard_kernels._sparse_product import product_at, product_top_k
from llard_kernels._top_k import top_k

__all__ = [
    "Adam",
    "Backend",
    "Graph",
    "backend_for",
    "closeness",
    "edge_gate",
    "hsic",
    "info_nce",
    "linear",
    "pool",
    "product_at",
    "product_top_k",
    "propagate",
    "top_k",
    "tuned_for",
    "use_backend",
]
