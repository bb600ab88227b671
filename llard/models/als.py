"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky, ICDM 2008), by the library implicit."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch

from llard.models.method import Method
from llard.models.ranker import Ranker
from llard.models.recent import HALF_LIFE, faded
from llard.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class AlsSettings(Settings):
    dim: int = setting(256, "The number of factors.", at_least=1, at_most=4096)
    ridge: float = setting(50.0, "The weight of the factors' squared norms.", above=0)
    confidence: float = setting(20.0, "α: how much more a pair counts than its absence.", above=0)
    iterations: int = setting(15, "Each solves for all users and then all items.", at_least=1)
    half_life: float = setting(0.0, HALF_LIFE, at_least=0)


class Als(Method[AlsSettings]):
    label = "ALS"
    settings_type = AlsSettings
    search_space: ClassVar = {"dim": (64, 256), "ridge": (10.0, 50.0, 200.0), "confidence": (5.0, 20.0, 80.0)}
    search_space_with_times: ClassVar = {"half_life": (0.0, 3.0, 10.0, 30.0)}
    reads_events, is_in_table = True, False

    @classmethod
    def bytes_needed(cls, settings: AlsSettings, users: int, items: int, pairs: int) -> int:
        return 4 * (users + 2 * items) * settings.dim

    def ranker(self) -> Ranker:
        from implicit.cpu.als import AlternatingLeastSquares
        from scipy.sparse import csr_matrix
        from threadpoolctl import threadpool_limits

        settings, likes = self.settings, self.problem.histories.likes
        counts = likes.summed(likes.weights * faded(likes, settings.half_life))
        with threadpool_limits(1, "blas"):  # implicit runs its own threads, which BLAS's would only slow down.
            model = AlternatingLeastSquares(
                settings.dim,
                settings.ridge,
                iterations=settings.iterations,
                num_threads=torch.get_num_threads(),
                random_state=self.problem.seed,
            )
            model.fit(csr_matrix(likes.matrix(1 + settings.confidence * np.log2(1 + counts))), show_progress=False)
        items = model.item_factors
        # The first step of the least squares for a new user.
        histories = np.linalg.solve(items.T @ items + settings.ridge * np.eye(settings.dim), items.T).T
        return Ranker(model.user_factors, items, np.ascontiguousarray(histories, np.float32))
