"""Training triples, drawn on the training device with fixed shapes and no rejection loop."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from llard.errors import LlardError
from llard.models import Batch, Problem


class Sampler:
    """Visits each training pair once per epoch, with a negative from the items that its user lacks.

    Each item has as many tickets as its weight: one, unless `item_weights` says otherwise. A draw picks the
    r-th of the tickets that are free for the user, and a binary search counts the user's own tickets before it.
    A user with no free ticket has no negative, and is skipped.
    """

    def __init__(self, problem: Problem, batch_size: int, item_weights: np.ndarray | None = None) -> None:
        matrix, (users, item_nodes) = problem.interactions, problem.pairs
        tickets = np.ones(matrix.shape[1], np.int64) if item_weights is None else item_weights.astype(np.int64)
        all_tickets, first_ticket = int(tickets.sum()), tickets.cumsum() - tickets
        own_so_far = np.concatenate([[0], tickets[matrix.indices].cumsum()])
        own_start = own_so_far[matrix.indptr[users]]
        free = all_tickets - (own_so_far[matrix.indptr[users + 1]] - own_start)
        if not free.any():
            raise LlardError("There is nothing to learn: no user has both an item and an item that they lack.")
        # How many free tickets precede each pair's item, offset by user so that one sorted array serves all.
        user_offset = users * (all_tickets + 1)
        free_before = user_offset + first_ticket[matrix.indices] - (own_so_far[:-1] - own_start)

        def on_device(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(problem.device)

        self.usable = on_device(np.flatnonzero(free))
        self._users, self._items, self._free = map(on_device, (users, item_nodes, free))
        self._own_so_far, self._own_start = on_device(own_so_far), on_device(own_start)
        self._user_offset, self._free_before = on_device(user_offset), on_device(free_before)
        self._ticket_nodes = on_device(np.repeat(np.arange(problem.users, problem.nodes), tickets))

        size = min(batch_size, len(self.usable))
        self.steps = -(-len(self.usable) // size)
        places = torch.arange(self.steps * size, device=problem.device).view(self.steps, size)
        self._mask, self._places = places < len(self.usable), places % len(self.usable)
        self._weights = self._mask / self._mask.sum(1, keepdim=True)

    def epoch(self) -> Iterator[Batch]:
        # Drawing before shuffling keeps the binary searches in cache.
        nodes = self.nodes(self.usable)
        order = torch.randperm(len(self.usable), device=self.usable.device)[self._places]
        return map(Batch, nodes[:, order].transpose(0, 1).contiguous(), self.usable[order], self._mask, self._weights)

    def nodes(self, pairs: Tensor) -> Tensor:
        """(3, n): the user and item of each of `pairs`, and a fresh negative."""
        place = (torch.rand_like(pairs, dtype=torch.float64) * self._free[pairs]).long()
        passed = torch.searchsorted(self._free_before, self._user_offset[pairs] + place, right=True)
        negatives = self._ticket_nodes[place + self._own_so_far[passed] - self._own_start[pairs]]
        return torch.stack([self._users[pairs], self._items[pairs], negatives])
