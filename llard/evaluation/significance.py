"""Whether one model beats another, by a paired t-test over users."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

LEVEL = 0.05


class PairedTest(NamedTuple):
    """The mean difference with its 95% confidence interval, and the two-sided p-value."""

    users: int
    difference: float
    low: float
    high: float
    p_value: float


def paired_test(first: ArrayLike, second: ArrayLike) -> PairedTest:
    """Each holds one score per user, for the same users in the same order. One user gives no interval or p-value."""
    differences = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    users, mean = len(differences), float(differences.mean())
    if users < 2:
        return PairedTest(users, mean, np.nan, np.nan, np.nan)
    error = float(differences.std(ddof=1) / np.sqrt(users))
    margin = float(stdtrit(users - 1, 1 - LEVEL / 2)) * error
    p_value = 2 * stdtr(users - 1, -abs(mean) / error) if error else mean == 0
    return PairedTest(users, mean, mean - margin, mean + margin, float(p_value))
