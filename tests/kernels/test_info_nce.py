import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llard_kernels import info_nce
from tests.kernels import contract
from tests.kernels.contract import assert_near, assert_near_on_sphere, normal, random_mask, run_both, vectors

ALL = (True, True, True)


def at(temperature):
    return lambda x, y, bias=None, targets=None, mask=None: info_nce(x, y, temperature, targets, bias, mask)


def check(device, x, y, temperature=0.2, bias=None, targets=None, mask=None, needed=ALL, layout="contiguous"):
    loss, grad_x, grad_y, grad_bias = run_both(at(temperature), [x, y, bias, targets, mask], needed, device, layout)
    n, sharpness = max(1, len(x) if mask is None else int(mask.sum())), 1 / temperature
    # A cosine's rounding error reaches the exponent times the sharpness.
    tolerance = 1e-5 * max(1, sharpness / 10)
    assert_near(*loss, tolerance=tolerance, terms=1)
    assert_near_on_sphere(*grad_x, x, tolerance=tolerance, terms=sharpness / n)
    assert_near_on_sphere(*grad_y, y, tolerance=tolerance, terms=sharpness / n**0.5)
    assert_near(*grad_bias, tolerance=tolerance, terms=n**-0.5)


@given(
    seed=contract.seeds,
    n=contract.row_counts,
    extra=st.just(0) | st.integers(1, 100),
    width=contract.widths,
    temperature=st.sampled_from([0.2, 0.01, 5]),
    with_bias=st.booleans(),
    share=st.sampled_from([None, 0.7, 0.1]),
    oddity=contract.oddities,
    needed=contract.needs(3),
    layout=contract.layouts,
)
def test_matches_the_reference(device, seed, n, extra, width, temperature, with_bias, share, oddity, needed, layout):
    rng = np.random.default_rng(seed)
    x, y = vectors(rng, n, width, oddity), vectors(rng, n + extra, width, oddity)
    bias = normal(rng, len(y)) if with_bias else None
    check(device, x, y, temperature, bias, None, random_mask(rng, n, share), needed, layout)


@given(
    seed=contract.seeds,
    n=contract.row_counts,
    m=contract.row_counts.filter(bool),
    width=contract.widths,
    temperature=st.sampled_from([0.2, 0.01]),
    left_out=st.sampled_from([None, 0.0, 0.5, 0.98]),
    share=st.sampled_from([None, 0.7]),
    layout=contract.layouts,
)
def test_matches_the_reference_with_targets(device, seed, n, m, width, temperature, left_out, share, layout):
    rng = np.random.default_rng(seed)
    allowed, bias = torch.arange(m), None
    if left_out is not None:
        kept = random_mask(rng, m, 1 - left_out) | (allowed == m - 1)
        allowed, bias = allowed[kept], torch.where(kept, 3 * normal(rng, m), -torch.inf)
    targets = allowed[rng.integers(0, len(allowed), n)]
    x, y = vectors(rng, n, width), vectors(rng, m, width)
    check(device, x, y, temperature, bias, targets, random_mask(rng, n, share), ALL, layout)


@pytest.mark.parametrize("needed", [ALL, (False,) * 3])
@pytest.mark.parametrize(
    ("n", "m", "width"),
    [(270, 270, 64), (3, 1100, 7), (1100, 3, 7), (70, 70, contract.MIDDLING), (70, 70, contract.WIDE)],
)
def test_many_tiles(device, rng, n, m, width, needed):
    x, y, targets = vectors(rng, n, width), vectors(rng, m, width), torch.tensor(rng.integers(0, m, n))
    check(device, x, y, 0.2, normal(rng, m), targets, random_mask(rng, n, 0.9), needed)


@pytest.mark.parametrize("sign", [1, -1])
def test_every_cosine_at_one_extreme(device, rng, sign):
    """At this temperature e^(s − 1/τ) is 0 in float32 for all the candidates that point away."""
    x, y = 1 + 0.1 * vectors(rng, 70, 20), sign + 0.1 * vectors(rng, 70, 20)
    check(device, x, y, 0.01)


def test_positives_that_win_outright(device, rng):
    x = vectors(rng, 70, 64)
    check(device, x, x + 0.1 * vectors(rng, 70, 64), 0.01)


@pytest.mark.parametrize("offset", [-200, 200])
def test_a_bias_beyond_the_range_of_exp(device, rng, offset):
    check(device, vectors(rng, 70, 20), vectors(rng, 70, 20), 0.02, offset + normal(rng, 70))


def test_a_tiny_temperature_stays_finite(device, rng):
    loss, *grads = run_both(at(1e-9), [vectors(rng, 70, 20), vectors(rng, 70, 20)], (True, True), device)
    assert_near(*loss)
    assert all(actual.isfinite().all() for actual, _ in grads)


def test_whole_tiles_of_candidates_left_out(device, rng):
    bias = torch.where(torch.arange(400) < 390, -torch.inf, 0)
    check(device, vectors(rng, 5, 7), vectors(rng, 400, 7), bias=bias, targets=torch.arange(390, 395))


@pytest.mark.parametrize("with_targets", [False, True])
@pytest.mark.parametrize("n", [0, 1, 70])
def test_no_row_counts(device, rng, n, with_targets):
    targets, mask = torch.arange(n) if with_targets else None, torch.zeros(n, dtype=torch.bool)
    inputs = [vectors(rng, n, 7), vectors(rng, n, 7), normal(rng, n), targets, mask]
    for actual, _ in run_both(at(0.2), inputs, ALL, device):
        assert not actual.any()


def test_one_row_with_no_rival(device, rng):
    check(device, vectors(rng, 1, 7), vectors(rng, 1, 7))


def test_all_zero_input(device):
    check(device, torch.zeros(70, 7), torch.zeros(70, 7))


def test_masked_rows_need_only_be_finite(device, rng):
    x, y, mask = vectors(rng, 70, 7), vectors(rng, 70, 7), random_mask(rng, 70, 0.5)
    x[~mask], y[~mask] = 1e30, -1e30
    check(device, x, y, mask=mask)


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@pytest.mark.parametrize("side", [0, 1])
def test_nan_reaches_the_loss(device, rng, side):
    x, y = pair = vectors(rng, 5, 7), vectors(rng, 70, 7)
    pair[side][-1, 2] = torch.nan
    assert info_nce(x.to(device), y.to(device), 0.2).isnan()


@pytest.mark.parametrize("target", [-1, 5, 10**6, 2**32 + 1])
def test_a_target_out_of_range_gives_no_number(device, rng, target):
    """Raising would make a GPU wait for the host, so NaN will do."""
    x, y = (vectors(rng, 5, 7).to(device).requires_grad_() for _ in range(2))
    try:
        loss = info_nce(x, y, 0.2, torch.tensor([0, 1, target, 3, 4], device=device))
    except (IndexError, ValueError):
        return
    assert loss.isnan()


@pytest.mark.parametrize("with_targets", [False, True])
def test_the_reference_is_the_textbook_formula(rng, with_targets):
    mask, targets = random_mask(rng, 12, 0.7), torch.tensor(rng.integers(0, 15, 12)) if with_targets else None

    def textbook(x, y, bias):
        scores = torch.exp(torch.cosine_similarity(x[:, None], y[None], dim=2) / 0.3 + bias)
        candidates = [b for b in range(15) if with_targets or b >= 12 or mask[b]]
        positives = targets if with_targets else range(12)
        shares = [scores[a, positives[a]] / scores[a, candidates].sum() for a in range(12) if mask[a]]
        return -torch.stack(shares).log().mean()

    inputs = [vectors(rng, 12, 7).double(), vectors(rng, 15, 7).double(), normal(rng, 15).double()]
    actual = contract.differentiate(at(0.3), [*inputs, targets, mask], ALL)
    for pair in zip(actual, contract.differentiate(textbook, inputs, ALL), strict=True):
        assert_near(*pair, tolerance=1e-6)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": torch.ones(4)}, ValueError, "x must have shape"),
        ({"y": torch.ones(5, 2)}, ValueError, "y must have shape"),
        ({"y": torch.ones(5, 3, dtype=torch.float64)}, TypeError, "y must be torch.float32"),
        ({"y": torch.ones(3, 3)}, ValueError, "too few"),
        ({"y": torch.ones(0, 3), "targets": torch.zeros(4, dtype=torch.int64)}, ValueError, "too few"),
        ({"targets": torch.zeros(4, dtype=torch.int32)}, TypeError, "targets must be torch.int64"),
        ({"targets": torch.zeros(5, dtype=torch.int64)}, ValueError, "targets must have shape"),
        ({"bias": torch.ones(4)}, ValueError, "bias must have shape"),
        ({"mask": torch.ones(4)}, TypeError, "mask must be torch.bool"),
        ({"temperature": 0}, ValueError, "temperature"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    with pytest.raises(error, match=message):
        info_nce(**{"x": torch.ones(4, 3), "y": torch.ones(5, 3), "temperature": 0.2} | change)
