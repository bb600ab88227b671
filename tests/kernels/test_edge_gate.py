import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llard_kernels import Graph, edge_gate
from tests.kernels import contract
from tests.kernels.contract import assert_near, normal, random_graph, run_both, vectors

ALL = (True,) * 6


def gate(x, w1, b1, w2, b2, noise, graph):
    return edge_gate(graph, x, w1, b1, w2, b2, floor=0.5, temperature=2, noise=noise)


def make_inputs(rng, graph, width, hidden, oddity="plain", noisy=True):
    """The relu's input is exact in float32, or rounding could open a unit that float64 leaves shut. Some are 0."""
    x = (8 * vectors(rng, graph.nodes, width, oddity)).round() / 8
    w1, b1 = (4 * normal(rng, hidden, 2 * width)).round() / 32, normal(rng, hidden).round() / 4
    noise = normal(rng, graph.edges) if noisy else None
    return [x, w1, b1, normal(rng, hidden) / 4, normal(rng), noise, graph]


def check(device, inputs, needed=ALL, layout="contiguous"):
    # A parameter's gradient is a sum over all the edges, of terms with either sign.
    for pair in run_both(gate, inputs, needed, device, layout):
        assert_near(*pair, terms=0.01 * inputs[-1].edges ** 0.5)


@given(
    seed=contract.seeds,
    nodes=st.integers(1, 150),
    edges=st.integers(0, 500),
    width=contract.widths,
    hidden=contract.widths,
    oddity=st.sampled_from(["plain", "zero rows", "repeated rows"]),
    noisy=st.booleans(),
    needed=contract.needs(6),
    layout=contract.layouts,
)
def test_matches_the_reference(device, seed, nodes, edges, width, hidden, oddity, noisy, needed, layout):
    rng = np.random.default_rng(seed)
    check(device, make_inputs(rng, random_graph(rng, nodes, edges), width, hidden, oddity, noisy), needed, layout)


@pytest.mark.parametrize("hidden", [20, 1])
def test_hubs(device, rng, hidden):
    check(device, make_inputs(rng, contract.hub_graph(), 7, hidden))


@pytest.mark.parametrize(("width", "layout"), [(64, "off alignment"), (contract.WIDE, "every other")])
def test_wide_strided_rows(device, rng, width, layout):
    check(device, make_inputs(rng, contract.hub_graph((70, 9)), width, width), layout=layout)


@pytest.mark.parametrize(("nodes", "edges", "hidden"), [(5, 0, 7), (1, 1, 7), (5, 8, 0)])
def test_no_edges_one_loop_and_no_hidden_units(device, rng, nodes, edges, hidden):
    check(device, make_inputs(rng, random_graph(rng, nodes, edges), 7, hidden))


@pytest.mark.parametrize("bias", [-100.0, 0.0])
def test_a_shut_relu_passes_no_gradient(device, rng, bias):
    inputs = make_inputs(rng, random_graph(rng, 20, 60), 7, 20)
    inputs[0], inputs[2] = torch.zeros(20, 7), torch.full((20,), bias)
    _, *grads = run_both(gate, inputs, ALL[:4], device)
    assert not any(actual.any() for actual, _ in grads)


def test_nan_reaches_the_edges_of_its_node(device, rng):
    inputs = make_inputs(rng, random_graph(rng, 20, 60), 7, 20)
    inputs[0][0, 3] = torch.nan
    weights = gate(*(item.to(device) for item in inputs))
    assert torch.equal(weights.isnan().cpu(), (inputs[-1].endpoints == 0).any(0))


def test_the_reference_is_the_textbook_formula(rng):
    def textbook(x, w1, b1, w2, b2, noise, graph):
        pairs = contract.adjacency(graph).nonzero()
        logits = torch.stack([w2 @ torch.relu(w1 @ torch.cat([x[a], x[b]]) + b1) + b2 for a, b in pairs])
        return 0.5 + 1 / (1 + torch.exp(-(logits + noise) / 2))

    *tensors, graph = make_inputs(rng, random_graph(rng, 12, 25), 7, 5)
    inputs = [*(tensor.double() for tensor in tensors), graph]
    actual, expected = (contract.differentiate(operation, inputs, ALL) for operation in (gate, textbook))
    for pair in zip(actual, expected, strict=True):
        assert_near(*pair, tolerance=1e-12)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": torch.ones(4, 2)}, ValueError, "x must have shape"),
        ({"w1": torch.ones(5, 2)}, ValueError, "w1 must have shape"),
        ({"b1": torch.ones(4)}, ValueError, "b1 must have shape"),
        ({"w2": torch.ones(1, 5)}, ValueError, "w2 must have shape"),
        ({"w2": torch.ones(5, dtype=torch.float64)}, TypeError, "w2 must be torch.float32"),
        ({"b2": torch.ones(1)}, ValueError, "b2 must have shape"),
        ({"noise": torch.ones(2)}, ValueError, "noise must have shape"),
        ({"temperature": 0}, ValueError, "temperature"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    network = {"w1": torch.ones(5, 4), "b1": torch.ones(5), "w2": torch.ones(5), "b2": torch.ones(())}
    with pytest.raises(error, match=message):
        edge_gate(**{"graph": Graph.from_edges(3, [0, 1], [1, 2]), "x": torch.ones(3, 2)} | network | change)
