"""WBPR (Gantner et al., 2012): BPR with negatives drawn by popularity, since skipping a popular item says more."""

import numpy as np

from llard.models.normal import Normal, NormalSettings


class Wbpr(Normal[NormalSettings]):
    label = "WBPR"

    def negative_weights(self) -> np.ndarray:
        return self.problem.item_degrees
