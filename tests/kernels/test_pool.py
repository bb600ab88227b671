import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from llard_kernels import pool, use_backend


@given(
    st.integers(0, 2**31),
    st.integers(0, 40),
    st.integers(1, 9),
    st.integers(1, 70),
    st.sampled_from(["cpu", "reference"]),
)
def test_pool_and_its_gradients_equal_the_plain_sum(seed, count, places, width, backend):
    random = torch.Generator().manual_seed(seed)
    table, filters = (torch.randn(rows, width, generator=random).requires_grad_() for rows in (7, places))
    rows, weights = (
        torch.randint(7, (count, places), generator=random),
        torch.randn(count, places, generator=random).relu(),
    )
    flow = torch.randn(count, width, generator=random)
    with use_backend(backend):
        found = pool(table, rows, weights, filters)
    expected = (table[rows] * filters * weights[..., None]).sum(1)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert_close(
        *(torch.autograd.grad(each, (table, filters), flow) for each in (found, expected)), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("row", [-1, 2])
def test_a_row_that_is_not_there_is_refused(row):
    with pytest.raises(IndexError):
        pool(torch.eye(2), torch.tensor([[row]]), torch.ones(1, 1), torch.ones(1, 2))
