import pytest
import torch
from torch.nn.functional import normalize, pdist
from torch.testing import assert_close

from llard.models.bod import uniformity, weighted_losses
from llard.models.losses import bpr
from llard.models.memorising import estimate_noise_rate, top_half_hits
from tests.building import method_and_batch, trainer_for

BACKBONES = pytest.mark.parametrize("backbone", ["gmf", "lightgcn"])


def test_bod_weighs_each_triple_by_its_own_weight():
    embeddings, weights = torch.randn(3, 6, 4), torch.rand(2, 6)
    distances = (normalize(embeddings[0]) - normalize(embeddings[1])).square().sum(1)
    assert_close(weighted_losses(embeddings, torch.ones(2, 6)), (bpr(embeddings), distances), atol=1e-3, rtol=0)
    assert_close(weighted_losses(embeddings, weights)[1], weights[0] * distances)


@pytest.mark.parametrize("counted", [1, 2, 7])
def test_uniformity_counts_each_pair_of_real_rows(counted):
    rows = torch.randn(9, 4)
    expected = pdist(normalize(rows[:counted])).square().mul(-2).exp().mean().log() if counted > 1 else torch.zeros(())
    assert_close(uniformity(rows, torch.arange(9) < counted), expected)


@BACKBONES
def test_bod_inner_steps_move_the_table_and_outer_steps_the_generator(backbone):
    trainer = trainer_for("bod", backbone)
    method = trainer.method

    def moved_by(action):
        before = {name: tensor.clone() for name, tensor in method.state_dict().items()}
        action()
        return {name.split(".")[0] for name, now in method.state_dict().items() if not torch.equal(now, before[name])}

    for _ in range(2):
        assert moved_by(lambda: trainer.stepper(next(trainer.sampler.epoch()))) == {"encoder"}
        assert moved_by(lambda: method.end_epoch(1, trainer.sampler)) == {"generator"}
    assert 0 < method.disagreement(trainer.sampler.nodes(trainer.sampler.usable)) < 2 * 2 * 8


def test_a_hit_is_a_positive_in_the_better_half_of_its_users_scores():
    users = torch.tensor([0, 0, 2, 3, 3, 3])
    scores = torch.tensor([[5.0, 1, 0, 9, 8, 1], [2, 0, 4, 7, 0, 0]])
    assert top_half_hits(users, scores).tolist() == [True, False, False, True, True, False]


def test_the_noise_rate_is_the_share_of_high_losses():
    margins = torch.tensor([3.0, 3, 3, -3]).repeat(50) + torch.linspace(0, 0.1, 200)
    rate = estimate_noise_rate(torch.arange(200) // 4, torch.stack([margins, torch.zeros(200)]))
    assert rate == pytest.approx(0.25, abs=0.01)


def test_sgdl_memorises_for_half_its_window_and_then_starts_weighing():
    trainer = trainer_for("sgdl", window=6, memorising_epochs=3)
    method, untouched = trainer.method, trainer.method.weigher[0].weight.clone()
    for epoch in (1, 2):
        trainer.run_epoch(epoch)
        assert len(method.memorised()) == 0
        assert method.warming_up()
    trainer.run_epoch(3)
    assert not method.warming_up()
    assert torch.equal(method.weigher[0].weight, untouched)
    trainer.run_epoch(4)
    assert not torch.equal(method.weigher[0].weight, untouched)


@BACKBONES
def test_sgdl_shortcut_equals_differentiating_through_the_virtual_step(backbone):
    method, batch = method_and_batch("sgdl", backbone, learning_rate=0.5)
    method.double()
    batch, guide, table = batch._replace(weights=batch.weights.double()), batch.nodes.flip(1), method.encoder.table
    networks, graph = [*method.weigher.parameters(), *method.scheduler.parameters()], method.problem.graph
    adjacency = graph.matrix(graph.values).to_dense().double()
    encode = (
        sum(adjacency.matrix_power(n) for n in range(4)) / 4 if backbone == "lightgcn" else adjacency.matrix_power(0)
    )
    losses = bpr((encode @ table)[batch.nodes])
    stepped = (
        table - 0.5 * torch.autograd.grad(batch.mean(method.weights(losses) * losses), table, create_graph=True)[0]
    )
    torch.manual_seed(0)
    expected = torch.autograd.grad(bpr(method.scheduler((encode @ stepped)[guide])).mean(), networks)

    torch.manual_seed(0)
    embeddings = method.encoder(batch.nodes)
    method.find_meta_gradients(embeddings, bpr(embeddings), batch, guide)
    assert_close([parameter.grad for parameter in networks], list(expected), rtol=1e-6, atol=1e-12)
    assert table.grad is None
