"""Pieces of loss that several methods share."""

import torch
from torch import Tensor
from torch.nn import functional

from llard.models.method import Batch


def bpr(embeddings: Tensor) -> Tensor:
    """softplus(h_u·h_j − h_u·h_i) for each triple, from (3, size, d) embeddings."""
    user, positive, negative = embeddings
    return functional.softplus((user * (negative - positive)).sum(1))


def distinct(batch: Batch, node_count: int) -> Tensor:
    """(2, size) booleans that mark each user, and each positive item, of the batch once. The shape is fixed."""
    nodes = batch.nodes[:2]
    places = torch.arange(nodes.shape[1], device=nodes.device).expand_as(nodes)
    first = nodes.new_empty(node_count).scatter_reduce_(
        0, nodes.flatten(), places.flatten(), "amin", include_self=False
    )
    return (first[nodes] == places) & batch.mask  # Padding comes last, so it never displaces a real column.
