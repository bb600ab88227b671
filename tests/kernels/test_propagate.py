import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llard_kernels import Graph, propagate
from tests.kernels import contract
from tests.kernels.contract import assert_near, normal, random_graph, run_both, vectors

BOTH = (True, True)


def through(layers):
    return lambda x, weights, graph, rows: propagate(graph, x, layers, weights, rows)


def check(device, graph, x, layers, weights=None, rows=None, needed=BOTH, layout="contiguous", tolerance=1e-5):
    pairs = run_both(through(layers), [x, weights, graph, rows], needed, device, layout)
    for pair in pairs:
        assert_near(*pair, tolerance=tolerance, terms=0.1)
    return [actual for actual, _ in pairs]


@given(
    seed=contract.seeds,
    nodes=st.integers(1, 150),
    edges=st.integers(0, 500),
    width=contract.widths,
    layers=st.sampled_from([3, 1, 2, 4, 0]),
    weighted=st.booleans(),
    picked=st.none() | st.integers(0, 200),
    oddity=contract.oddities,
    needed=contract.needs(2),
    layout=contract.layouts,
)
def test_matches_the_reference(device, seed, nodes, edges, width, layers, weighted, picked, oddity, needed, layout):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, nodes, edges)
    weights = normal(rng, graph.edges) if weighted else None
    rows = None if picked is None else torch.tensor(rng.integers(0, nodes, picked))
    check(device, graph, vectors(rng, nodes, width, oddity), layers, weights, rows, needed, layout)


@pytest.mark.parametrize(
    ("width", "weighted", "rows"), [(7, True, [0, 2, 2, 3, 900]), (20, False, None), (1, True, None)]
)
def test_hubs(device, rng, width, weighted, rows):
    graph = contract.hub_graph()
    weights = normal(rng, graph.edges) if weighted else None
    # A hub's leaves send it thousands of like terms, whose rounding errors in float32 do not average out.
    check(device, graph, vectors(rng, graph.nodes, width), 2, weights, rows and torch.tensor(rows), tolerance=1e-4)


@pytest.mark.parametrize(("width", "layout"), [(64, "off alignment"), (contract.WIDE, "column-major")])
def test_wide_strided_rows(device, rng, width, layout):
    graph = contract.hub_graph((70, 9))
    check(device, graph, vectors(rng, graph.nodes, width), 3, normal(rng, graph.edges), layout=layout)


def test_a_node_whose_edges_all_weigh_zero_keeps_to_itself(device, rng):
    graph = random_graph(rng, 40, 200)
    x, silenced = vectors(rng, 40, 20), (graph.endpoints == 0).any(0)
    result, _, grad_weights = check(device, graph, x, 3, torch.where(silenced, 0, normal(rng, graph.edges)))
    assert torch.equal(result[[0, -1]].cpu(), x[[0, -1]] / 4)
    assert grad_weights.cpu()[silenced].all()


@pytest.mark.parametrize("nodes", [0, 1, 5])
def test_no_edges(device, rng, nodes):
    check(device, Graph.from_edges(nodes, [], []), vectors(rng, nodes, 7), 3, torch.ones(0))


def test_no_rows_picked(device, rng):
    graph = random_graph(rng, 10, 30)
    check(device, graph, vectors(rng, 10, 7), 2, normal(rng, graph.edges), torch.zeros(0, dtype=torch.int64))


@pytest.mark.parametrize("row", [-1, 10])
def test_a_row_out_of_range_is_refused(device, rng, row):
    if device.type == "cuda":
        pytest.skip("torch reports it with a device-side assertion, which ends the CUDA context")
    with pytest.raises((IndexError, ValueError)):
        propagate(random_graph(rng, 10, 30), vectors(rng, 10, 7), 2, rows=torch.tensor([0, row]))


@pytest.mark.parametrize("picked", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_second_derivatives(device, rng, weighted, picked):
    def gradient(x, weights, graph, rows):
        return torch.autograd.grad(propagate(graph, x, 3, weights, rows).sin().sum(), x, create_graph=True)[0]

    graph = random_graph(rng, 40, 200)
    weights = normal(rng, graph.edges) if weighted else None
    rows = torch.tensor(rng.integers(0, 40, 25)) if picked else None
    for pair in run_both(gradient, [vectors(rng, 40, 20), weights, graph, rows], [True], device):
        assert_near(*pair)


def test_second_derivatives_need_fixed_weights(device, rng):
    graph = random_graph(rng, 10, 30).to(device)
    x, weights = (tensor.to(device).requires_grad_() for tensor in (vectors(rng, 10, 7), normal(rng, graph.edges)))
    (grad,) = torch.autograd.grad(propagate(graph, x, 2, weights).square().sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="edge_weights are fixed"):
        grad.sum().backward()


@pytest.mark.parametrize("picked", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_reference_is_the_textbook_formula(rng, weighted, picked):
    def textbook(x, weights, graph, rows):
        matrix = contract.adjacency(graph, None if weights is None else graph.values * weights)
        mean = sum(torch.linalg.matrix_power(matrix, k) for k in range(4)) @ x / 4
        return mean if rows is None else mean[rows]

    graph = random_graph(rng, 20, 60)
    weights = normal(rng, graph.edges).double() if weighted else None
    inputs = [vectors(rng, 20, 7).double(), weights, graph, torch.tensor([3, 19, 3, 0]) if picked else None]
    actual, expected = (contract.differentiate(operation, inputs, BOTH) for operation in (through(3), textbook))
    for pair in zip(actual, expected, strict=True):
        assert_near(*pair, tolerance=1e-12)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": torch.ones(4, 2)}, ValueError, "x must have shape"),
        ({"x": torch.ones(3, 2, device="meta")}, ValueError, "the graph must be on meta"),
        ({"edge_weights": torch.ones(2)}, ValueError, "edge_weights must have shape"),
        ({"edge_weights": torch.ones(4, dtype=torch.float64)}, TypeError, "edge_weights must be torch.float32"),
        ({"rows": torch.ones(3, dtype=torch.bool)}, TypeError, "rows must be torch.int64"),
        ({"layers": -1}, ValueError, "layers"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    with pytest.raises(error, match=message):
        propagate(**{"graph": Graph.from_edges(3, [0, 1], [1, 2]), "x": torch.ones(3, 2), "layers": 2} | change)
