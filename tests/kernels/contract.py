"""Inputs for the kernels, and the comparison of a kernel with its float64 reference."""

from itertools import zip_longest

import numpy as np
import torch
from hypothesis import strategies as st

from llard_kernels import Graph
from llard_kernels.reference import NORM_EPSILON

# Both backends compile for a width, so there are few: one column, odd, off every vector size, and the usual one.
widths = st.sampled_from([64, 20, 7, 1])
# Above every tile's width, and not a multiple of any.
WIDE = 132
# Padded to 128, the widest that Hopper multiplies whole.
MIDDLING = 100
row_counts = st.sampled_from([1, 2, 63, 64, 65, 129]) | st.integers(0, 150)
seeds = st.integers(0, 2**16)
oddities = st.sampled_from(["plain", "zero rows", "repeated rows", "mixed lengths"])
layouts = st.sampled_from(["contiguous", "every other", "column-major", "off alignment"])


def needs(tensors):
    """Which of so many tensors need a gradient."""
    return st.just((True,) * tensors) | st.tuples(*[st.booleans()] * tensors)


def normal(rng, *shape):
    return torch.tensor(rng.standard_normal(shape), dtype=torch.float32)


def vectors(rng, rows, width, oddity="plain"):
    x = normal(rng, rows, width)
    if oddity == "zero rows":
        x[::3] = 0
    elif oddity == "repeated rows":
        x = x[rng.integers(0, rows // 4 + 1, rows)]
    elif oddity == "mixed lengths":
        x *= 10 ** (2 * normal(rng, rows, 1))
    return x


def random_mask(rng, rows, share):
    return None if share is None else torch.tensor(rng.random(rows) < share)


def random_graph(rng, nodes, edges):
    """Heavy-tailed, with some loops. The last node is isolated, unless it is the only one."""
    joined = max(1, nodes - 1)
    return Graph.from_edges(nodes, (joined * rng.random(edges) ** 4).astype(int), rng.integers(0, joined, edges))


def hub_graph(degrees=(2100, 1025, 1024, 65, 64)):
    """Its first nodes have these degrees, which lie on each side of where the GPU kernels share a row out."""
    hubs = np.repeat(np.arange(len(degrees)), degrees)
    leaves = len(degrees) + np.concatenate([np.arange(degree) for degree in degrees])
    return Graph.from_edges(leaves.max() + 2, hubs, leaves)


def adjacency(graph, values=None):
    """The dense float64 matrix with these values, or else the graph's own."""
    values = graph.values.double() if values is None else values
    return values.new_zeros(graph.nodes, graph.nodes).index_put(tuple(graph.endpoints), values)


def lay_out(tensor, layout, device):
    """The same values on `device`, lying in memory as `layout` says."""
    if tensor is None:
        return None
    tensor = tensor.to(device)
    if layout == "every other":
        return torch.stack([torch.ones_like(tensor), tensor], -1)[..., 1]
    if layout == "column-major" and tensor.dim() == 2:
        return tensor.T.contiguous().T
    if layout == "off alignment":
        return torch.cat([tensor.new_ones(1), tensor.flatten()])[1:].view(tensor.shape)
    return tensor


def differentiate(operation, inputs, needed):
    """The result, and the gradient of each input (None if not `needed`) under a random upstream gradient."""
    inputs = [
        x.detach().requires_grad_(bool(need)) if torch.is_tensor(x) else x for x, need in zip_longest(inputs, needed)
    ]
    result = operation(*inputs)
    if result.requires_grad:
        upstream = normal(np.random.default_rng(result.numel()), *result.shape)
        result.backward(lay_out(upstream.to(result.dtype), "every other", result.device))
    return [result.detach(), *(None if x is None else x.grad for x in inputs[: len(needed)])]


def run_both(operation, inputs, needed, device, layout="contiguous"):
    """`differentiate` on the kernels and on the float64 reference, as pairs. The inputs in `needed` come first."""
    placed = [x.to(device) if isinstance(x, Graph) else lay_out(x, layout, device) for x in inputs]
    before = [x.clone() for x in placed if torch.is_tensor(x)]
    actual = differentiate(operation, placed, needed)
    torch.testing.assert_close([x for x in placed if torch.is_tensor(x)], before, rtol=0, atol=0)
    assert actual[0].dtype == torch.float32
    assert actual[0].device == device
    exact = [x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in inputs]
    return list(zip(actual, differentiate(operation, exact, needed), strict=True))


def assert_near(actual, expected, *, tolerance=1e-5, terms=0.0):
    """The error is within `tolerance` of the largest entry, or of the size of the `terms` that may have cancelled."""
    if expected is None:
        assert actual is None
        return
    size = max(terms, expected.abs().max().item() if expected.numel() else 0)
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=0, atol=tolerance * size)


def assert_near_on_sphere(actual, expected, x, **limits):
    """For the gradient of a function of x̄. It is 1 / ‖x‖ times as large, so short rows would hide the others."""
    if expected is not None:
        norms = (x.double().square().sum(1, keepdim=True) + NORM_EPSILON).sqrt()
        actual, expected = actual.cpu() * norms, expected * norms
    assert_near(actual, expected, **limits)
