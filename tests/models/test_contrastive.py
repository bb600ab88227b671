import pytest
import torch
from torch.testing import assert_close

from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.models.sgl import dropped_view
from llard.models.simgcl import perturbed
from llard_kernels import info_nce
from tests.building import method_and_batch, table_gradient, total


@pytest.mark.parametrize(("name", "settings"), [("sgl", {}), ("rlmrec", {"keep_rate": 1})])
def test_without_its_contrast_it_is_normal(name, settings):
    (method, batch), (normal, _) = method_and_batch(name, contrast_weight=0, **settings), method_and_batch("normal")
    assert_close(*(table_gradient(each, total(each.losses(batch))) for each in (method, normal)))


def test_sgl_views_are_symmetric_renormalised_parts_of_the_log():
    graph = method_and_batch("sgl")[0].problem.graph
    view = graph.matrix(graph.values * dropped_view(graph, 0.25)).to_dense()
    kept = (view != 0).float()
    degrees = kept.sum(1).clamp(min=1)
    assert kept.sum() == 2 * 90
    assert_close(view, view.T)
    assert_close(view, kept / torch.outer(degrees, degrees).sqrt())
    assert_close(dropped_view(graph, 0), torch.ones(graph.edges))


def test_simgcl_noise_has_its_length_and_changes_no_sign():
    layer = torch.randn(20, 8)
    noisy = perturbed(layer, 0.3)
    assert_close((noisy - layer).norm(dim=1), torch.full([20], 0.3))
    assert torch.equal(noisy.sign(), layer.sign())


def test_simgcl_equals_three_whole_dense_passes(monkeypatch):
    draws = iter([0.1, 0.2, 0.3, 0.4, 0.5, 0.6] * 2)
    monkeypatch.setattr("llard.models.simgcl.perturbed", lambda layer, _: layer + next(draws))
    method, batch = method_and_batch("simgcl", l2=0, contrast_weight=0.1)
    graph = method.problem.graph
    adjacency = graph.matrix(graph.values).to_dense()

    def encode(noisy):
        layers = [method.encoder.table]
        for _ in range(3):
            layers.append(adjacency @ layers[-1] + (next(draws) if noisy else 0))
        return sum(layers[1:]) / 3

    loss = total(method.losses(batch))
    clean, first, second = encode(False), encode(True), encode(True)
    u, i, j = batch.nodes[:, batch.mask]
    contrast = sum(info_nce(first[v.unique()], second[v.unique()], 0.2) for v in (u, i))
    expected = -(clean[u] * (clean[i] - clean[j])).sum(1).sigmoid().log().mean() + 0.1 * contrast
    assert_close(loss, expected)
    assert_close(table_gradient(method, loss), table_gradient(method, expected))
    assert_close(torch.from_numpy(method.ranker().user_vectors), clean[:30])


def test_rlmrec_ranks_without_text_and_cannot_train_without_it():
    method, _ = method_and_batch("rlmrec")
    before = method.ranker().item_vectors
    method.text.vectors.zero_()
    assert (method.ranker().item_vectors == before).all()
    with pytest.raises(LlardError, match="needs preference knowledge"):
        method_and_batch("rlmrec", knowledge=Knowledge())
