import numpy as np
import pytest
from scipy.stats import ttest_rel

from llard.evaluation.significance import paired_test


def test_it_agrees_with_scipy():
    first, second = np.random.default_rng(0).random((2, 30))
    expected = ttest_rel(first, second)
    difference = (first - second).mean()
    assert paired_test(first, second) == pytest.approx(
        (30, difference, *expected.confidence_interval(), expected.pvalue)
    )


@pytest.mark.parametrize(("first", "p_value"), [([0, 0], 1), ([1, 1], 0), ([1], np.nan)])
def test_differences_without_spread(first, p_value):
    assert paired_test(first, np.zeros(len(first))).p_value == pytest.approx(p_value, nan_ok=True)
