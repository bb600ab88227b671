import math

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.testing import assert_close

from llard.models.dcf import damp
from tests.building import method_and_batch, table_gradient, total, trainer_for


def scores_and_labels(method, batch):
    user, *items = method.encoder(batch.nodes[:, batch.mask])
    scores = torch.cat([(user * item).sum(1) for item in items])
    return scores, (torch.arange(len(scores)) < len(user)).float()


def assert_same_loss(method, loss, expected):
    assert_close(loss, expected)
    assert_close(table_gradient(method, loss), table_gradient(method, expected))


@pytest.mark.parametrize(
    ("name", "settings"),
    [("r-ce", {"exponent": 0}), ("t-ce", {"drop_rate": 0.4}), ("dcf", {"drop_rate": 0})],
    ids=["no reweighting", "first step", "no dropping"],
)
def test_without_denoising_the_loss_is_cross_entropy(name, settings):
    method, batch = method_and_batch(name, **settings)
    assert_same_loss(method, total(method.losses(batch)), bce(*scores_and_labels(method, batch)))


def test_r_ce_weighs_by_the_labels_probability_without_a_gradient():
    method, batch = method_and_batch("r-ce", exponent=0.3)
    scores, labels = scores_and_labels(method, batch)
    weights = torch.where(labels == 1, scores.sigmoid(), 1 - scores.sigmoid()).detach() ** 0.3
    assert_same_loss(method, total(method.losses(batch)), bce(scores, labels, weights))


@pytest.mark.parametrize(("step", "dropped"), [(15, 6), (1000, 11)], ids=["on the ramp", "after it"])
def test_t_ce_drops_the_lowest_scoring_positives(step, dropped):
    method, batch = method_and_batch("t-ce", drop_rate=0.26, ramp_epochs=10)  # 30 steps, and 40 samples here.
    method.step.fill_(step)
    scores, labels = scores_and_labels(method, batch)
    kept = torch.cat([scores[:20].argsort()[dropped:], torch.arange(20, 40)])
    assert_same_loss(method, total(method.losses(batch)), bce(scores[kept], labels[kept]))


def test_dcf_without_its_corrections_is_t_ce():
    plain = {"window": 1, "discount": 0, "relabel_rate": 0}
    (dcf, batch), (t_ce, _) = method_and_batch("dcf", drop_rate=0.2, **plain), method_and_batch("t-ce", drop_rate=0.2)
    dcf.step.fill_(1000), t_ce.step.fill_(1000)
    assert_close(total(dcf.losses(batch)), total(t_ce.losses(batch)))


def test_dcf_turns_the_worst_suspects_into_negatives():
    method, batch = method_and_batch("dcf", drop_rate=0.1, relabel_rate=0.5, relabel_ramp_epochs=1)
    method.step.fill_(1000)
    scores, labels = scores_and_labels(method, batch)
    worst = scores[:20].argsort()
    labels[worst[:2]] = 0
    kept = torch.cat([worst[:2], worst[4:], torch.arange(20, 40)])
    assert_same_loss(method, total(method.losses(batch)), bce(scores[kept], labels[kept]))


def test_dcf_history_follows_each_pair_through_a_reshuffle():
    trainer = trainer_for("dcf", drop_rate=0)
    method = trainer.method
    for epoch in (1, 2):
        method.start_epoch(epoch, trainer.sampler)
        for batch in trainer.sampler.epoch():
            method.losses(batch)
    user, item = method.encoder(torch.from_numpy(method.problem.pairs))
    expected = damp(-(user * item).sum(1).sigmoid().log())
    assert_close(method.recent[:, :2], expected[:, None].expand(-1, 2))
    assert (method.times_kept == 3).all()


def test_damping_never_raises_a_loss():
    losses = torch.linspace(0.1, 20, 50)
    assert ((damp(losses) > 0) & (damp(losses) <= losses)).all()


def test_deca_costs_at_even_odds():
    method, batch = method_and_batch("deca", negative_cost=40, positive_cost=6)
    for parameter in method.parameters():
        parameter.data.zero_()
    for cost in (40, 6, 40):
        terms = method.losses(batch)
        assert terms["agreement"] == 0
        assert total(terms).item() == pytest.approx(math.log(2) + cost / 2, abs=1e-3)
        method.start_step()


def test_deca_leaves_the_idle_channel_alone():
    trainer = trainer_for("deca")
    method, batch = trainer.method, next(trainer.sampler.epoch())
    for active, idle in [(method.if_disliked, method.if_liked), (method.if_liked, method.if_disliked)] * 2:
        before = active.table.clone(), idle.table.clone()
        trainer.stepper(batch)
        assert not torch.equal(active.table, before[0])
        assert torch.equal(idle.table, before[1])
