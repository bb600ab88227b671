"""A network with one hidden layer, which adds to a pair's score what the other features say."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from llard_kernels import Adam

_HIDDEN = 32
_STEPS, _PAIRS_PER_STEP, _LEARNING_RATE = 2000, 8192, 0.02
_CHECKED_SHARE, _STEPS_BETWEEN_CHECKS, _MOST_CHECKED_PAIRS = 0.15, 100, 200_000
_GROUPS_PER_CHECK = 5  # Each look at few groups is a chance to be fooled by them.
_FARTHEST = 6  # In standard deviations. Beyond what it learned from, the network holds its opinion.

# From the scores of some groups, (groups, pairs), and their labels, to the mean loss.
Loss = Callable[[Tensor, Tensor], Tensor]


class Reranker(NamedTuple):
    mean: Tensor
    scale: Tensor
    hidden: Tensor
    bias: Tensor
    output: Tensor
    direct: Tensor  # The weight of the first column, and a constant.

    def __call__(self, features: Tensor) -> Tensor:
        """The score of each row of `features`, which may have any leading shape."""
        standard = ((features - self.mean) * self.scale).clamp(-_FARTHEST, _FARTHEST)
        opinion = functional.silu(functional.linear(standard, self.hidden, self.bias)) @ self.output
        return opinion + self.direct[0] * features[..., 0] + self.direct[1]

    @classmethod
    @torch.enable_grad()
    def fit(cls, features: Tensor, labels: Tensor, loss: Loss, seed: int) -> Self:
        """Learn from `features`, (groups, pairs, columns).

        It starts out giving the first column, and ends where its loss was least on some groups that it did not
        learn from. So with little to learn from, it changes little.
        """
        random, (groups, pairs, columns) = torch.Generator().manual_seed(seed), features.shape
        spread, mean = torch.std_mean(features, (0, 1), correction=0)
        hidden = torch.randn(_HIDDEN, columns, generator=random) / np.sqrt(3 * columns)
        learned = hidden, torch.zeros(_HIDDEN), torch.zeros(_HIDDEN), torch.tensor([1.0, 0.0])
        reranker = cls(mean, 1 / spread.clamp(min=1e-3), *(part.requires_grad_() for part in learned))
        checked, taught = torch.randperm(groups, generator=random).tensor_split(
            [min(int(_CHECKED_SHARE * groups), _MOST_CHECKED_PAIRS // pairs)]
        )
        size, optimiser = min(_PAIRS_PER_STEP // pairs, len(taught)), Adam(learned, _LEARNING_RATE)
        steps = min(_STEPS, len(checked) // _GROUPS_PER_CHECK * _STEPS_BETWEEN_CHECKS)
        checked_features, checked_labels = features[checked], labels[checked]
        best, least = reranker, np.inf
        for step in range(steps + 1):
            if step % _STEPS_BETWEEN_CHECKS == 0:
                now = cls(*(part.detach().clone() for part in reranker))
                if (value := float(loss(now(checked_features), checked_labels))) < least or step == 0:
                    best, least = now, value
            some = taught[torch.randint(len(taught), (size,), generator=random)]
            optimiser.learning_rate = _LEARNING_RATE * (1 - step / (steps + 1))
            loss(reranker(features[some]), labels[some]).backward()
            optimiser.step()
        return best
