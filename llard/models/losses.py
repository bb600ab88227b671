"""Pieces of loss that several methods share."""

import torch
from torch import Tensor
from torch.nn import functional

from llard.models.method import Batch
from llard.models.streams import side_by_side
from llard_kernels import info_nce


def bpr(embeddings: Tensor) -> Tensor:
    """softplus(h_u·h_j − h_u·h_i) for each triple, from (3, size, d) embeddings."""
    user, positive, negative = embeddings
    return functional.softplus((user * (negative - positive)).sum(1))


def positive_and_negative_scores(embeddings: Tensor) -> Tensor:
    """(2, size): h_u·h_i and h_u·h_j for each triple."""
    return (embeddings[0] * embeddings[1:]).sum(2)


def pointwise_losses(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Binary cross-entropy of the positives against 1, and of the negatives against 0."""
    return functional.softplus(-scores[0]), functional.softplus(scores[1])


def distinct(batch: Batch, node_count: int) -> Tensor:
    """(2, size) booleans that mark each user, and each positive item, of the batch once. The shape is fixed."""
    nodes = batch.nodes[:2]
    places = torch.arange(nodes.shape[1], device=nodes.device).expand_as(nodes)
    first = nodes.new_empty(node_count).scatter_reduce_(
        0, nodes.flatten(), places.flatten(), "amin", include_self=False
    )
    return (first[nodes] == places) & batch.mask  # Padding comes last, so it never displaces a real column.


def aligned(x: Tensor, y: Tensor, temperature: float, batch: Batch) -> Tensor:
    """InfoNCE between two (3, size, d) views, summed over the batch's users, positives and negatives."""
    users, positives, negatives = side_by_side(lambda a, b: info_nce(a, b, temperature, mask=batch.mask), x, y)
    return users + positives + negatives
