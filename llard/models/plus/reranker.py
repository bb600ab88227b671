"""A network with one hidden layer, which adds to a pair's score what the other features say."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from llard_kernels import Adam

_HIDDEN = 48
_STEPS, _GROUPS_PER_STEP = (1000, 3000), 4  # The steps follow the number of groups, between these.
_PAIRS_PER_STEP, _LEARNING_RATE = 8192, 0.02
_WEIGHT_DECAY = 100  # Over all steps together.
_CHECKED_SHARE, _STEPS_BETWEEN_CHECKS, _MOST_CHECKED_PAIRS = 0.1, 100, 100_000
_GROUPS_PER_CHECK = 5  # Each look at few groups is a chance to be fooled by them.
_TOLERANCE = 0.005  # Losses this near count as equal. The later step then wins, but not over the start.
_FARTHEST = 6  # In standard deviations. Beyond what it learned from, the network holds its opinion.

# From the scores of some groups, (groups, pairs), and their labels, to the mean loss.
Loss = Callable[[Tensor, Tensor], Tensor]


class Examples(NamedTuple):
    """
    Attributes:
        features: (queries, places, columns).
        labels: (queries, lists, places). The first list is of new items, and in a log with repeats a second is of all.
            A target has its weight, and other candidates 0. Places that do not count are marked −1.
    """

    features: Tensor
    labels: Tensor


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

        It starts out giving the first column, and ends at the last step at which its loss was about least on some
        groups that it did not learn from. So with little to learn from, it changes little.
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
        usual = int(np.clip(groups // _GROUPS_PER_STEP, *_STEPS))
        steps = min(usual, len(checked) // _GROUPS_PER_CHECK * _STEPS_BETWEEN_CHECKS)
        checked_features, checked_labels = features[checked], labels[checked]
        best, least, first = reranker, np.inf, np.inf
        for step in range(steps + 1):
            if step % _STEPS_BETWEEN_CHECKS == 0:
                now = cls(*(part.detach().clone() for part in reranker))
                value = float(loss(now(checked_features), checked_labels))
                first = value if step == 0 else first
                if step == 0 or value < min(least * (1 + _TOLERANCE), first * (1 - _TOLERANCE)):
                    best, least = now, min(least, value)
            some = taught[torch.randint(len(taught), (size,), generator=random)]
            optimiser.learning_rate = _LEARNING_RATE * (1 - step / (steps + 1))
            loss(reranker(features[some]), labels[some]).backward()
            optimiser.step()
            for weights in (reranker.hidden, reranker.output):
                weights.detach().mul_(1 - _WEIGHT_DECAY / usual * optimiser.learning_rate)
        return best


def fitted_reranker(examples: list[Examples], seed: int) -> Reranker | None:
    """One that has learned to lift the targets among their candidates, if there are any. It uses `examples` up."""
    if not sum(len(labels) for _, labels in examples):
        return None
    features, labels = map(torch.cat, zip(*examples, strict=True))
    examples.clear()
    return Reranker.fit(features, labels, _softmax_loss, seed)


def _softmax_loss(scores: Tensor, labels: Tensor) -> Tensor:
    return -(scores[:, None].masked_fill(labels < 0, -1e4).log_softmax(2) * labels.clamp(min=0)).sum((1, 2)).mean()
