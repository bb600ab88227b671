import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llard_kernels import hsic, reference
from tests.kernels import contract
from tests.kernels.contract import assert_near, assert_near_on_sphere, random_mask, run_both, vectors


def check(device, x, y, bandwidth=0.5, mask=None, needed=(True, True), layout="contiguous"):
    def operation(x, y, mask):
        return hsic(x, y, bandwidth, mask)

    loss, *grads = run_both(operation, [x, y, mask], needed, device, layout)
    n, sharpness = max(1, len(x) if mask is None else int(mask.sum())), bandwidth**-2
    # A cosine's rounding error reaches the exponent times the sharpness.
    tolerance = 1e-5 * max(1, sharpness / 4)
    assert_near(*loss, tolerance=tolerance, terms=0.03)
    for grad, source in zip(grads, (x, y), strict=True):
        assert_near_on_sphere(*grad, source, tolerance=tolerance, terms=0.2 * sharpness / n)
    return loss


@given(
    seed=contract.seeds,
    n=contract.row_counts,
    x_width=contract.widths,
    y_width=contract.widths,
    bandwidth=st.sampled_from([0.5, 0.1, 3]),
    share=st.sampled_from([None, 0.7, 0.1]),
    oddity=contract.oddities,
    needed=contract.needs(2),
    layout=contract.layouts,
)
def test_matches_the_reference(device, seed, n, x_width, y_width, bandwidth, share, oddity, needed, layout):
    rng = np.random.default_rng(seed)
    x, y = vectors(rng, n, x_width, oddity), vectors(rng, n, y_width, oddity)
    check(device, x, y, bandwidth, random_mask(rng, n, share), needed, layout)


@pytest.mark.parametrize("needed", [(True, True), (False, False)])
@pytest.mark.parametrize(("n", "width"), [(330, 64), (70, contract.MIDDLING), (70, contract.WIDE)])
def test_dependent_views_over_many_tiles(device, rng, n, width, needed):
    x = vectors(rng, n, 3) @ vectors(rng, 3, width)
    loss = check(device, x, x + vectors(rng, n, width), mask=random_mask(rng, n, 0.9), needed=needed)
    assert_near(*loss)


def test_a_small_value_survives_the_cancelling_sums(device, rng):
    x, y = (1 + 0.3 * vectors(rng, 200, 64) for _ in range(2))
    actual, expected = check(device, x, y)
    assert expected < 1e-3
    assert_near(actual, expected, tolerance=1e-3)


def test_one_tensor_as_both_views(device, rng):
    x = vectors(rng, 70, 20)
    for pair in run_both(lambda x: hsic(x, x, 0.5), [x], [True], device):
        assert_near(*pair)


@pytest.mark.parametrize(("n", "counted"), [(0, None), (1, None), (70, 0), (70, 1)])
def test_fewer_than_two_rows_give_zero(device, rng, n, counted):
    mask = None if counted is None else torch.arange(n) < counted
    inputs = [vectors(rng, n, 7), vectors(rng, n, 7), mask]
    for actual, _ in run_both(lambda x, y, mask: hsic(x, y, 0.5, mask), inputs, (True, True), device):
        assert not actual.any()


def test_all_zero_input(device, rng):
    check(device, torch.zeros(70, 7), vectors(rng, 70, 7))


def test_masked_rows_need_only_be_finite(device, rng):
    x, y, mask = vectors(rng, 70, 7), vectors(rng, 70, 7), random_mask(rng, 70, 0.5)
    x[~mask], y[~mask] = 1e30, -1e30
    check(device, x, y, mask=mask)


def test_nan_reaches_the_loss(device, rng):
    x = vectors(rng, 70, 7)
    x[3, 2] = torch.nan
    assert hsic(x.to(device), vectors(rng, 70, 7).to(device), 0.5).isnan()


@pytest.mark.parametrize("share", [None, 0.6])
def test_the_reference_is_the_textbook_formula(rng, share):
    def textbook(x, y):
        views = (x, y) if mask is None else (x[mask], y[mask])
        n = len(views[0])
        units = [view / view.norm(dim=1, keepdim=True) for view in views]
        k, m = (torch.exp(-(u[:, None] - u[None]).square().sum(2) / (2 * 0.7**2)) for u in units)
        centring = torch.eye(n, dtype=torch.float64) - 1 / n
        return torch.trace(centring @ k @ centring @ centring @ m @ centring) / (n - 1) ** 2

    inputs, mask = [vectors(rng, 30, 7).double(), vectors(rng, 30, 5).double()], random_mask(rng, 30, share)
    actual = contract.differentiate(lambda x, y: reference.hsic(x, y, 0.7, mask), inputs, (True, True))
    for pair in zip(actual, contract.differentiate(textbook, inputs, (True, True)), strict=True):
        assert_near(*pair, tolerance=1e-6)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": torch.ones(4)}, ValueError, "x must have shape"),
        ({"x": torch.ones(4, 3, dtype=torch.int64)}, TypeError, "floating point"),
        ({"y": torch.ones(5, 3)}, ValueError, "y must have shape"),
        ({"y": torch.ones(4, 0)}, TypeError, "at least one column"),
        ({"y": torch.ones(4, 3, dtype=torch.float64)}, TypeError, "y must be torch.float32"),
        ({"y": torch.ones(4, 3, device="meta")}, ValueError, "y must be on cpu"),
        ({"mask": torch.ones(4)}, TypeError, "mask must be torch.bool"),
        ({"mask": torch.ones(3, dtype=torch.bool)}, ValueError, "mask must have shape"),
        ({"bandwidth": 0}, ValueError, "bandwidth"),
        ({"bandwidth": float("nan")}, ValueError, "bandwidth"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    with pytest.raises(error, match=message):
        hsic(**{"x": torch.ones(4, 3), "y": torch.ones(4, 2), "bandwidth": 0.5} | change)
