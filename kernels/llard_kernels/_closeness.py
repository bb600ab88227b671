"""How close items lie to the items in users' histories."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from llard_kernels import reference
from llard_kernels._backends import cpu_kernels_for
from llard_kernels._checks import require, require_positive, require_vectors


@torch.no_grad()
def closeness(
    vectors: Tensor,
    histories: csr_array,
    users: Tensor,
    items: Tensor,
    weights: Tensor,
    temperatures: Sequence[float],
    *,
    by_entry: bool = False,
) -> tuple[Tensor, Tensor]:
    """For each pair (u, i) and temperature t, Σ_j weights[j, t] exp((v_i·v_j − 1) / t) over u's items j other than i.

    Args:
        vectors: (m, d), of length 1 at most.
        histories: (any, m). Only the places of its entries are read.
        users, items: (n,) int64. It is fastest when each user's pairs stand together.
        weights: (m, temperatures).
        temperatures: Any positive values.
        by_entry: `weights` has a row for each entry of `histories`, so that an item may count more for one user.

    Returns:
        The sums, (n, temperatures), and the two items j that are nearest to i, (n, 2), or −1 where there are fewer.
    """
    require_vectors("vectors", vectors, histories.shape[1])
    require("users", users, (None,), vectors, torch.int64)
    require("items", items, (len(users),), vectors, torch.int64)
    require("weights", weights, (histories.nnz if by_entry else len(vectors), len(temperatures)), vectors)
    require_positive("each temperature", min(temperatures))
    sharpness = 1 / np.array(temperatures, np.float32)
    kernels = cpu_kernels_for("closeness", vectors) or reference
    histories = histories.tocsr()
    weights = weights if by_entry else weights[torch.tensor(histories.indices, dtype=torch.int64)]
    return kernels.closeness(vectors, histories, users, items, weights, sharpness)
