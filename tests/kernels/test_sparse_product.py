import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from llard_kernels import product_at, product_top_k, use_backend


@given(
    st.integers(0, 2**31),
    st.integers(0, 9),
    st.integers(1, 30),
    st.integers(1, 12),
    st.sampled_from(["cpu", "reference"]),
)
def test_both_equal_the_dense_product(seed, rows, width, k, backend):
    random = np.random.default_rng(seed)
    left, right, without = (
        random.normal(1, 1, shape) * (random.random(shape) < 0.4) for shape in ((rows, 6), (6, width), (rows, width))
    )
    scale, asked = random.random(width).round(1), random.integers(width, size=(rows, 5))
    with use_backend(backend):
        columns, values = product_top_k(csr_array(left), csr_array(right), k, csr_array(without), scale)
        found = product_at(csr_array(left), csr_array(right), asked)

    np.testing.assert_allclose(found, np.take_along_axis(left @ right, asked, 1), atol=1e-5)
    product = np.pad((left @ right * scale * (without == 0)).clip(0), ((0, 0), (0, k)))  # −1 points at a 0.
    np.testing.assert_allclose(np.sort(values), np.sort(product)[:, -k:], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(product, columns, 1), values, atol=1e-5)


def test_shapes_and_columns_that_do_not_fit_are_refused():
    square = csr_array(np.eye(2))
    with pytest.raises(IndexError):
        product_at(square, square, np.array([[0], [2]]))
    with pytest.raises(ValueError, match="3 rows"):
        product_at(square, csr_array(np.eye(3)), np.zeros((2, 1), int))
    with pytest.raises(ValueError, match="without"):
        product_top_k(square, square, 1, csr_array((1, 2)))
