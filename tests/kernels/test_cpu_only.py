"""The operations that have a kernel on the CPU alone."""

import multiprocessing
import os
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from torch.testing import assert_close

from llard_kernels import linear, top_k, use_backend

SEEDS, COUNTS, WIDTHS = st.integers(0, 2**32 - 1), st.integers(0, 140), st.integers(1, 70)
BACKENDS = st.sampled_from(["cpu", "reference"])


@given(SEEDS, COUNTS, COUNTS, WIDTHS, st.integers(1, 150), st.booleans(), st.booleans(), BACKENDS)
def test_top_k_equals_sorting_every_score(monkeypatch, seed, n, m, width, k, has_neighbours, has_allowed, backend):
    monkeypatch.setattr("llard_kernels.cpu.top_k._ITEMS_IN_CACHE", 30)
    random = np.random.default_rng(seed)
    users, items = (random.integers(-3, 4, (width, count)).T for count in (n, m))  # Exact, strided, and with ties.
    seen, allowed = random.random((n, m)) < random.random(), random.random(m) < (0.5 if has_allowed else 1)
    neighbours = random.integers(-3, 4, (m, m)) * (random.random((m, m)) < 0.1) * has_neighbours
    dense = np.where(seen | ~allowed, -np.inf, users @ items.T + seen @ neighbours)
    with use_backend(backend):
        best, scores = top_k(
            torch.tensor(users).float(),
            torch.tensor(items).float(),
            k,
            csr_array(seen.astype(np.float32)),
            csr_array(neighbours.astype(np.float32)) if has_neighbours else None,
            torch.tensor(allowed) if has_allowed else None,
        )

    np.testing.assert_equal(scores.numpy(), -np.sort(-dense)[:, :k])
    for row, (chosen, values) in enumerate(zip(best.numpy(), scores.numpy(), strict=True)):
        real = chosen >= 0
        assert (real == np.isfinite(values)).all()
        assert (dense[row, chosen[real]] == values[real]).all()
        assert len(set(chosen[real])) == real.sum()


@given(SEEDS, st.integers(1, 140), WIDTHS, WIDTHS, st.none() | COUNTS, st.booleans())
def test_linear_equals_float64(seed, n, inputs, outputs, chosen, x_needs_grad):
    torch.manual_seed(seed)
    x, weight, bias = torch.randn(inputs, n).T, torch.randn(outputs, inputs), torch.randn(outputs)
    rows = None if chosen is None else torch.randint(n, [chosen])
    upstream = torch.randn(n if chosen is None else chosen, outputs)

    def results(dtype):
        tensors = [
            x.to(dtype).detach().requires_grad_(x_needs_grad),
            *(t.to(dtype).requires_grad_() for t in (weight, bias)),
        ]
        out = linear(*tensors, rows)
        return [out, *torch.autograd.grad(out, [t for t in tensors if t.requires_grad], upstream.to(dtype))]

    assert_close(results(torch.float32), results(torch.float64), check_dtype=False, rtol=1e-4, atol=1e-4)


def test_linear_refuses_a_row_that_is_not_there():
    with pytest.raises(IndexError):
        linear(torch.ones(2, 3), torch.ones(4, 3), rows=torch.tensor([2]))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_process_ranks_as_its_parent_does():
    arguments = torch.randn(70, 8), torch.randn(30, 8), 5, csr_array((70, 30), dtype=np.float32)
    expected = top_k(*arguments)[0].tolist()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(top_k(*arguments)[0].tolist() != expected)
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0
