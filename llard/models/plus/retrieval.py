"""The retrieval model of llard-plus: a softmax over items, in which a user is a weighted sum of their history.

items      V = E + T W                          T holds the items' text vectors
taste      a_u = Σ_j √w_j (V + A)_j             over the user's items. In training, over some but the target
sequence   b_u = Σ_p √w_p F_p ⊙ (V + B)_{j_p}   over the last events, where p counts back from the latest
p(i | u) ∝ exp(ā_u·v̄_i / τ + γ log d_i), and likewise for b_u with its own τ
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from llard.data.histories import Histories
from llard.models.method import Batch
from llard_kernels import pool

PLACES = 32
_SAMPLED_ITEMS = 16, 48  # Twice the mean history, between these.


class Past(NamedTuple):
    """The likes that a model may learn from, on its device. A pair is an entry of `Histories.pairs`.

    Attributes:
        starts: Each user's first pair, and at the end their number.
        users, items, strengths, first_events: Of each pair.
        event_starts, event_items, event_strengths: The same for events.
        stock: The items that have a pair.
    """

    starts: Tensor
    users: Tensor
    items: Tensor
    strengths: Tensor
    first_events: Tensor
    event_starts: Tensor
    event_items: Tensor
    event_strengths: Tensor
    stock: Tensor

    @classmethod
    def of(cls, likes: Histories, device: torch.device) -> Self:
        pairs, first = likes.pairs, likes.first_events
        of_pairs = pairs.indptr.astype(np.int64), likes.users[first], pairs.indices, likes.strengths, first
        of_events = likes.offsets, likes.items, np.sqrt(likes.weights)
        stock = np.flatnonzero(np.bincount(likes.items))
        return cls(*(torch.as_tensor(values, device=device) for values in (*of_pairs, *of_events, stock)))

    def tastes(self, table: Tensor, pairs: Tensor) -> Tensor:
        """a_u for each pair, from an even sample of the user's other items. That is quick, and acts as dropout."""
        users = self.users[pairs].long()
        start, size = self.starts[users, None], int(np.clip(2 * len(self.items) // len(self.starts), *_SAMPLED_ITEMS))
        count, places = self.starts[users + 1, None] - start, torch.arange(size, device=pairs.device)
        stride = ((count - 1) / size).clamp(min=1)
        steps = 1 + (places * stride + torch.rand_like(stride) * (stride - 1)).long()
        others = start + (pairs[:, None] - start + steps) % count
        weights = self.strengths[others] * (steps < count)
        return pool(table, self.items[others].long(), weights, table.new_ones(size, table.shape[1]))

    def sequences(self, table: Tensor, filters: Tensor, pairs: Tensor) -> Tensor:
        """b_u as it stood just before each pair's first event."""
        spans = self.event_starts[self.users[pairs].long()], self.first_events[pairs]
        return sequence_vectors(table, filters, self.event_items, self.event_strengths, *spans)


def sequence_vectors(
    table: Tensor, filters: Tensor, items: Tensor, strengths: Tensor, starts: Tensor, stops: Tensor
) -> Tensor:
    """b for each run of the events that have these `items` and `strengths`."""
    events = stops[:, None] - 1 - torch.arange(len(filters), device=stops.device)
    is_event, events = events >= starts[:, None], events.clamp(min=0)
    return pool(table, items[events].long(), strengths[events] * is_event, filters)


def first_filters(width: int) -> Tensor:
    """Each column starts by forgetting at its own rate."""
    return torch.linspace(0.3, 0.98, width) ** torch.arange(PLACES)[:, None]


class Visits:
    """The batches of an epoch, which visits the pairs in `usable` in each of its passes.

    Negatives are drawn from all items in stock.
    """

    def __init__(self, past: Past, usable: Tensor, size: int, passes: int) -> None:
        self.past, self.usable, self.passes, self.steps = past, usable, passes, passes * -(-len(usable) // size)

    def epoch(self) -> Iterator[Batch]:
        orders = (torch.randperm(len(self.usable), device=self.usable.device) for _ in range(self.passes))
        for places in (part for order in orders for part in order.tensor_split(self.steps // self.passes)):
            pairs = self.usable[places]
            mask = torch.ones_like(pairs, dtype=torch.bool)
            yield Batch(self.nodes(pairs), pairs, mask, mask / len(pairs))

    def nodes(self, pairs: Tensor) -> Tensor:
        past, users = self.past, len(self.past.starts) - 1
        negatives = past.stock[torch.randint_like(pairs, len(past.stock))]
        return torch.stack([past.users[pairs].long(), users + past.items[pairs].long(), users + negatives])
