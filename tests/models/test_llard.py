import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu, softplus
from torch.testing import assert_close

from llard.data.knowledge import Knowledge, TextVectors
from tests.building import dataset_of, method_and_batch, relations_of, total

LOG = [[1, 1, 0], [0, 1, 1], [1, 0, 0]]
TEXT = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
KNOWLEDGE = Knowledge(TextVectors("encoder", TEXT[:3], TEXT[3:]), relations_of([(0, 1)], [(0, 2)], [(2, 2)]))
EDGES = [(0, 3), (0, 4), (1, 4), (1, 5), (2, 3)]
RELATION_EDGES = [(0, 3), (1, 4), (1, 5), (2, 3), (0, 2), (2, 5)]


def normalised(edges):
    matrix = torch.zeros(6, 6, dtype=torch.float64)
    for a, b in edges:
        matrix[a, b] = matrix[b, a] = 1
    return matrix / (matrix.sum(0) * matrix.sum(1, keepdim=True)).sqrt()


def layer_mean(matrix, x):
    return sum(matrix.matrix_power(power) @ x for power in range(4)) / 4


def unit(x):
    return x / (x.square().sum(1, keepdim=True) + 1e-8).sqrt()


def dense_nce(x, y):
    logits = unit(x) @ unit(y).T / 0.2
    return (logits.logsumexp(1) - logits.diagonal()).mean()


def dense_hsic(x, y):
    centring = torch.eye(len(x), dtype=torch.float64) - 1 / len(x)
    k, m = (centring @ ((unit(v) @ unit(v).T - 1) / 0.25).exp() @ centring for v in (x, y))
    return (k @ m).trace() / (len(x) - 1) ** 2 if len(x) > 1 else 0


def dense_gate_logits(weights):
    table = weights["encoder.table"]
    ends = torch.cat([table[:, None].expand(6, 6, -1), table[None].expand(6, 6, -1)], 2)
    hidden = (ends @ weights["gate.hidden.weight"].T + weights["gate.hidden.bias"]).relu()
    return hidden @ weights["gate.output.weight"][0] + weights["gate.output.bias"]


def dense_terms(weights, triples, delta, backbone):
    """The whole objective on 6 × 6 matrices, with none of the product's code."""
    u, i, j = triples
    table, relation_table, adjacency = weights["encoder.table"], weights["relation_encoder.table"], normalised(EDGES)
    original = denoised = table
    if backbone == "lightgcn":
        noise = torch.zeros_like(adjacency).masked_scatter(adjacency != 0, delta.log() - (1 - delta).log())
        gate = 0.5 + ((dense_gate_logits(weights) + noise) / 0.2).sigmoid()
        original, denoised = layer_mean(adjacency, table), layer_mean(adjacency * gate, table)
    related = layer_mean(normalised(RELATION_EDGES), relation_table)
    hidden = leaky_relu(torch.tensor(TEXT).double() @ weights["text.first.weight"].T + weights["text.first.bias"])
    text = hidden @ weights["text.second.weight"].T + weights["text.second.bias"]

    def ranking(h):
        return softplus((h[u] * h[j]).sum(1) - (h[u] * h[i]).sum(1)).mean()

    def l2(e):
        return 1e-4 * 0.5 * e[triples].square().sum() / len(u)

    return {
        "ranking": ranking(denoised),
        "l2": l2(table),
        "preference": 0.1 * 0.01 * sum(dense_nce(denoised[v], text[v]) for v in triples),
        "relation": 0.1 * 0.01 * sum(dense_nce(denoised[v], related[v]) for v in triples),
        "relation_ranking": 0.1 * (ranking(related) + l2(relation_table)),
        "compression": 5 * sum(dense_hsic(original[v.unique()], denoised[v.unique()]) for v in (u, i)),
    }


def llard_on_three_by_three(backbone, **settings):
    return method_and_batch("llard", backbone, dataset_of(LOG), KNOWLEDGE, small_log=1, **settings)


def doubles(method):
    return {name: parameter.detach().double().requires_grad_() for name, parameter in method.named_parameters()}


@pytest.mark.parametrize("backbone", ["gmf", "lightgcn"])
@pytest.mark.parametrize("batch_size", [5, 3, 4], ids=["full", "two left", "one left"])
def test_every_term_and_gradient_equals_a_dense_calculation(backbone, batch_size):
    method, batch = llard_on_three_by_three(backbone, batch_size=batch_size)
    weights = doubles(method)
    torch.manual_seed(3)
    expected = dense_terms(weights, batch.nodes[:, batch.mask], torch.rand(10).double(), backbone)
    torch.manual_seed(3)
    terms = method.losses(batch)

    assert set(terms) == set(expected)
    for name, value in terms.items():
        assert value.item() == pytest.approx(torch.as_tensor(expected[name]).item(), rel=1e-4, abs=1e-9), name
    total(terms).backward()
    total(expected).backward()
    for name, parameter in method.named_parameters():
        scale = weights[name].grad.abs().max().item()
        assert_close(parameter.grad.to_dense().double(), weights[name].grad, rtol=0, atol=1e-3 * scale + 1e-9)


def test_ranking_uses_the_gate_without_noise_or_temperature():
    method, _ = llard_on_three_by_three("lightgcn")
    weights = doubles(method)
    expected = layer_mean(normalised(EDGES) * (0.5 + dense_gate_logits(weights).sigmoid()), weights["encoder.table"])
    ranker = method.ranker()
    assert np.vstack([ranker.user_vectors, ranker.item_vectors]) == pytest.approx(expected.detach().numpy(), abs=1e-5)


def test_the_l2_term_does_not_change_with_the_layers():
    shallow, deep = (llard_on_three_by_three("lightgcn", layers=layers) for layers in (1, 4))
    assert shallow[0].losses(shallow[1])["l2"] == deep[0].losses(deep[1])["l2"] > 0


@pytest.mark.parametrize(
    ("setting", "gone"),
    [
        ("beta", {"compression"}),
        ("alpha", {"preference", "relation", "relation_ranking"}),
        ("preference_weight", {"preference"}),
        ("relation_weight", {"relation", "relation_ranking"}),
    ],
)
def test_a_weight_of_zero_drops_its_terms(setting, gone):
    (whole, batch), (ablated, _) = (llard_on_three_by_three("lightgcn", **change) for change in ({}, {setting: 0}))
    assert set(whole.losses(batch)) - set(ablated.losses(batch)) == gone


def test_the_papers_hard_gate_and_degenerate_rows_stay_finite():
    method, batch = llard_on_three_by_three("lightgcn", gate_temperature=1e-4, gate_floor=0, temperature=0.01)
    with torch.no_grad():
        method.encoder.table[0], method.encoder.table[1] = 0, method.encoder.table[2]
        method.gate.output.bias.fill_(-100)  # Every edge is shut.
    total(method.losses(batch)).backward()
    assert all(parameter.grad.to_dense().isfinite().all() for parameter in method.parameters())
