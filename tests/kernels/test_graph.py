import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llard_kernels import Graph
from tests.kernels.contract import adjacency

NODES = 12
edge_lists = st.lists(st.tuples(st.integers(0, NODES - 2), st.integers(0, NODES - 2)), max_size=60)


def graph_of(edges):
    return Graph.from_edges(NODES, [a for a, _ in edges], [b for _, b in edges])


@given(edge_lists)
def test_it_is_the_normalised_adjacency_matrix(edges):
    joined = np.zeros((NODES, NODES))
    for a, b in edges:
        joined[a, b] = joined[b, a] = 1
    scale = np.diag([degree**-0.5 if degree else 0 for degree in joined.sum(1)])
    graph = graph_of(edges)
    assert (graph.nodes, graph.edges) == (NODES, joined.sum())
    np.testing.assert_allclose(adjacency(graph), scale @ joined @ scale, rtol=1e-6)
    np.testing.assert_array_equal(graph.matrix(graph.values).to_dense(), adjacency(graph))


@given(edge_lists)
def test_edges_are_ordered_by_row_and_then_by_column(edges):
    both_ways = {*edges, *((b, a) for a, b in edges)}
    assert list(map(tuple, graph_of(edges).endpoints.T.tolist())) == sorted(both_ways)


@given(edge_lists)
def test_reverse_leads_to_the_opposite_edge(edges):
    graph = graph_of(edges)
    assert torch.equal(graph.endpoints[:, graph.reverse.long()], graph.endpoints.flip(0))


def test_an_edge_given_256_times_counts_once():
    assert graph_of([(0, 1)] * 256).values.tolist() == [1, 1]


@pytest.mark.parametrize("edges", [[], [(0, 1)]])
@pytest.mark.parametrize("place", ["cpu", "meta"])
def test_it_has_the_types_that_the_kernels_read(edges, place):
    graph = graph_of(edges).to(place)
    tensors = graph.offsets, graph.columns, graph.reverse, graph.values
    assert [tensor.dtype for tensor in tensors] == [torch.int32] * 3 + [torch.float32]
    assert all(tensor.is_contiguous() and tensor.device.type == place for tensor in tensors)


@pytest.mark.parametrize(
    ("nodes", "first", "second"), [(3, [0], [3]), (3, [-1], [0]), (3, [0, 1], [2]), (2**31, [0], [1])]
)
def test_bad_edges_are_refused(nodes, first, second):
    with pytest.raises(ValueError):
        Graph.from_edges(nodes, first, second)
