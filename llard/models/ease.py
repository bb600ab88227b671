"""Degree-normalised EASE (Steck, WWW 2019; Park et al., SIGIR 2025): each item as a ridge regression on the rest.

P = (Rᵀ diag(d_u^−β) R + diag(λ + d_i p / (1 − p)))⁻¹,   W_ij = −(P_ij / P_jj) (d_i / d_j)^α,   W_jj = 0
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from torch import Tensor

from llard.errors import LlardError
from llard.models.method import Method
from llard.models.ranker import Ranker
from llard.models.recent import HALF_LIFE, HALF_LIVES, FadingRanker, faded_pairs
from llard.settings import Settings, setting

MOST_ITEMS = 40_000  # Two items × items matrices then take 13 GB.
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, kw_only=True)
class EaseSettings(Settings):
    ridge: float = setting(20.0, "λ.", above=0)
    item_exponent: float = setting(0.2, "α, which favours rarer candidates.", at_least=0)
    user_exponent: float = setting(0.3, "β, which plays down users with long histories.", at_least=0)
    dropout: float = setting(0.6, "p, which adds ridge in proportion to an item's degree.", at_least=0, at_most=0.99)
    neighbours: int = setting(2000, "How many of each item's largest weights are kept.", at_least=1)
    half_life: float = setting(0.0, f"Of the user's history. {HALF_LIFE}", at_least=0)
    log_half_life: float = setting(0.0, "The same for the pairs that W is fitted on.", at_least=0)


class Ease(Method[EaseSettings]):
    label = "EASE"
    settings_type = EaseSettings
    search_space: ClassVar = {
        "ridge": (10.0, 20.0, 50.0),
        "item_exponent": (0.1, 0.2, 0.3),
        "user_exponent": (0.2, 0.3, 0.5),
        "dropout": (0.4, 0.6, 0.7),
    }
    search_space_with_times: ClassVar = {
        "ridge": (5.0, 20.0, 100.0),
        "item_exponent": (0.0, 0.2),
        "half_life": HALF_LIVES,
        "log_half_life": (0.0, 3.0, 10.0, 30.0),
    }
    ranker_type = FadingRanker
    reads_events = True
    slow_above = 20_000

    @classmethod
    def bytes_needed(cls, settings: EaseSettings, users: int, items: int, pairs: int) -> int:
        return 2 * 4 * items**2

    def ranker(self) -> Ranker:
        users, items = self.problem.interactions.shape
        if items > MOST_ITEMS:
            raise LlardError(f"EASE inverts an items × items matrix, so it takes {MOST_ITEMS:,} items, not {items:,}.")
        no_vectors = np.zeros((items, 1), np.float32)
        neighbours = _largest_in_rows(self._weights(), min(self.settings.neighbours, items))
        if self.settings.half_life:
            return FadingRanker.of(self.problem.histories, neighbours, self.settings.half_life, 0.5, no_vectors)
        return FadingRanker(np.zeros((users, 1), np.float32), no_vectors, no_vectors, neighbours)

    def _weights(self) -> Tensor:
        settings, log = self.settings, self.problem.interactions
        if settings.log_half_life:
            log = faded_pairs(self.problem.histories.likes, settings.log_half_life)
        user_weights = diags_array(np.diff(log.indptr).clip(1) ** -settings.user_exponent).astype(np.float32)
        degrees = torch.from_numpy((log * log).sum(axis=0).clip(1)).to(self.problem.device, torch.float32)
        matrix = torch.from_numpy((log.T @ user_weights @ log).toarray()).to(self.problem.device)
        matrix.diagonal().add_(settings.ridge + degrees * settings.dropout / (1 - settings.dropout))
        matrix = torch.linalg.cholesky(matrix)
        matrix = torch.cholesky_inverse(matrix)
        scale = degrees**settings.item_exponent
        return matrix.div_(-matrix.diagonal() * scale).mul_(scale[:, None]).fill_diagonal_(0)


def _largest_in_rows(weights: Tensor, count: int) -> csr_array:
    blocks = weights.split(_ROWS_AT_ONCE)
    columns = torch.cat([block.contiguous().abs().topk(count, sorted=False).indices for block in blocks])
    values, offsets = weights.gather(1, columns).numpy(force=True), np.arange(len(weights) + 1) * count
    return csr_array((values.ravel(), columns.int().numpy(force=True).ravel(), offsets.astype(np.int32)), weights.shape)
