"""An epoch of training triples, drawn on the training device with fixed shapes and no rejection loop."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from llard.errors import LlardError
from llard.models import Batch, Problem


class Sampler:
    """Visits each training pair once per epoch, with a negative drawn uniformly from the user's other items.

    The user's items cut the catalogue into gaps. A draw picks a place r among the items in those gaps, and a
    binary search counts the user's items before it. A user who has every item has no negative, and is skipped.
    """

    def __init__(self, problem: Problem, batch_size: int) -> None:
        matrix, (users, item_nodes) = problem.interactions, problem.pairs
        catalogue = matrix.shape[1]
        first_pair = matrix.indptr[users].astype(np.int64)
        free = catalogue - np.diff(matrix.indptr)[users].astype(np.int64)
        usable = np.flatnonzero(free)
        if len(usable) == 0:
            raise LlardError("There is nothing to learn: no user has both an item and an item that they lack.")
        # For each pair, how many free items precede it, offset by user so that one sorted array serves all.
        free_before = users * (catalogue + 1) + matrix.indices - (np.arange(len(users)) - first_pair)
        self._users, self._items, self._first_pair, self._free, self._free_before, self._usable = (
            torch.from_numpy(values).to(problem.device)
            for values in (users, item_nodes, first_pair, free, free_before, usable)
        )
        self._user_stride, self._first_item_node = catalogue + 1, problem.users
        self.batch_size = min(batch_size, len(usable))
        self.steps = -(-len(usable) // self.batch_size)
        places = torch.arange(self.steps * self.batch_size, device=problem.device).view(self.steps, -1)
        self._mask, self._places = places < len(usable), places % len(usable)
        self._weights = self._mask / self._mask.sum(1, keepdim=True)

    def epoch(self) -> Iterator[Batch]:
        order = self._usable[torch.randperm(len(self._usable), device=self._usable.device)]
        pairs = order[self._places]
        nodes = torch.stack([self._users[pairs], self._items[pairs], self._negatives()[pairs]], 1)
        return map(Batch, nodes, pairs, self._mask, self._weights)

    def _negatives(self) -> Tensor:
        """One per pair. Searching in the pairs' own order keeps the binary searches in cache."""
        place = (torch.rand_like(self._free, dtype=torch.float64) * self._free).long()
        passed = torch.searchsorted(self._free_before, self._users * self._user_stride + place, right=True)
        return self._first_item_node + place + passed - self._first_pair
