"""The same list for everyone: the items with the most training pairs. Any method should beat it."""

import numpy as np

from llard.models.method import Method
from llard.models.ranker import Ranker
from llard.settings import Settings


class Popular(Method[Settings]):
    label = "Popular"

    def ranker(self) -> Ranker:
        degrees = self.problem.item_degrees.astype(np.float32)[:, None]
        return Ranker(np.ones((self.problem.users, 1), np.float32), degrees, np.ones_like(degrees))
