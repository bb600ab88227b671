"""The best k items for each user, without a users × items matrix of scores."""

import torch
from scipy.sparse import csr_array
from torch import Tensor

from llard_kernels import reference
from llard_kernels._backends import cpu_kernels_for
from llard_kernels._checks import require, require_vectors

_LONGEST_SORTED_LIST = 128  # The CPU kernel keeps each list sorted, which loses to a full selection past this.


@torch.no_grad()
def top_k(
    users: Tensor,
    items: Tensor,
    k: int,
    seen: csr_array,
    neighbours: csr_array | None = None,
    allowed: Tensor | None = None,
    keep_seen: bool = False,
) -> tuple[Tensor, Tensor]:
    """The k highest entries in each row of users · itemsᵀ + seen · neighbours, leaving out those of `seen`.

    Args:
        users: (n, d).
        items: (m, d).
        k: It is cut to m.
        seen: (n, m).
        neighbours: (m, m).
        allowed: (m,) booleans. Only these items are ranked.
        keep_seen: Rank the items of `seen` too.

    Returns:
        The items and their scores, both (n, k), best first. A list that runs out ends in −1 and −inf.
    """
    require_vectors("users", users)
    require("items", items, (None, users.shape[1]), users)
    require("allowed", allowed, (len(items),), users, torch.bool)
    if seen.shape != (len(users), len(items)) or (neighbours is not None and neighbours.shape != (len(items),) * 2):
        raise ValueError("seen must be users × items, and neighbours items × items")
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    k = min(k, len(items))
    seen, neighbours = seen.tocsr(), None if neighbours is None else neighbours.tocsr()
    kernels = cpu_kernels_for("top_k", users) if 0 < k <= _LONGEST_SORTED_LIST else None
    return (kernels or reference).top_k(users, items, k, seen, neighbours, allowed, keep_seen)
