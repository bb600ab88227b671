from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

from llard.data.histories import Histories
from llard.knowledge import Knowledge
from llard.models import Batch, Run
from llard.models.plus import features
from llard.models.plus.ranker import CANDIDATES
from llard.models.plus.reranker import Reranker, fitted_reranker
from llard.training import TrainedModel, fit_with_validation, train
from llard.training.validation import validation_recall
from tests.building import method_and_batch, total, trainer_for
from tests.planted import neighbourly_dataset

DATASET = neighbourly_dataset()
SEEN, USERS = DATASET.train_matrix, np.arange(40)
RUN = Run.of("llard-plus", None, {"dim": 8, "max_epochs": 3})


@pytest.fixture(scope="module")
def model():
    return fit_with_validation(RUN, DATASET, Knowledge())


def test_the_loss_is_a_softmax_over_the_block_corrected_for_how_items_are_drawn():
    method, batch = method_and_batch("llard-plus", "gmf", popularity=0.3, rerank=False, temperature=0.2)
    table, (users, *nodes) = method.embeddings(), batch.nodes - torch.tensor([[0], [30], [30]])
    others = torch.tensor(method.problem.interactions.toarray())[users].scatter(1, nodes[0][:, None], 0)
    items, degrees = torch.cat(nodes), torch.tensor(method.problem.item_degrees).float()
    bias = 0.3 * degrees.clamp(min=1).log() - (degrees / 120 + 1 / degrees.count_nonzero()).log()
    logits = normalize(others @ table) @ normalize(table[items]).T / 0.2 + bias[items]
    assert_close(total(method.losses(batch)), -logits.log_softmax(1).diagonal().mean())


def test_a_step_of_several_batches_has_the_mean_of_their_losses():
    trainer = trainer_for("llard", "gmf", max_steps=1)
    (batch,) = trainer.sampler.epoch()
    expected = 0
    for block in map(Batch, *(part.split(50, -1) for part in batch)):
        share = block.weights.sum()
        expected += share * total(trainer.method.losses(block._replace(weights=block.weights / share)))
    assert len(batch.mask) == 120
    assert_close(total(trainer.method.losses(batch)), expected)


def test_the_reranker_lifts_pairs_that_it_did_not_learn_from(model):
    others = replace(DATASET, valid=DATASET.valid[DATASET.valid["user"] % 2 == 0])
    taught = replace(DATASET, valid=DATASET.valid[DATASET.valid["user"] % 2 == 1]).valid_matrix
    misleading = model.ranker.item_vectors.copy()
    misleading[:, -1] += np.random.default_rng(0).normal(0, 2, 400)
    plain = replace(model.ranker, reranker=None, item_vectors=misleading)
    examples = plain.examples(*map(Histories.of_matrix, (SEEN, taught)))
    score = validation_recall(others.valid_matrix, SEEN)
    assert score(replace(plain, reranker=fitted_reranker([examples], 0))) > score(plain) + 0.1
    assert model.validation == validation_recall(DATASET.valid_matrix, SEEN)(model.ranker)


def test_nothing_is_learned_from_the_validation_pairs(model):
    unvalidated = train(RUN, replace(DATASET, valid=DATASET.valid[:0]), Knowledge())
    np.testing.assert_equal(unvalidated.ranker.as_arrays(), model.ranker.as_arrays())


def test_a_reranker_with_nothing_to_check_on_changes_nothing():
    columns = torch.randn(4, 30, 5, generator=torch.Generator().manual_seed(0))
    reranker = Reranker.fit(columns, torch.zeros(4, 30), lambda scores, _: scores.mean(), 0)
    assert_close(reranker(columns), columns[..., 0])


def test_a_short_list_is_the_start_of_a_long_one_and_holds_each_unseen_item_once(model):
    items, scores = model.ranker.top_k(USERS, SEEN, 400)
    for k in (1, 20, CANDIDATES + 40):
        np.testing.assert_equal(model.ranker.top_k(USERS, SEEN, k)[0], items[:, :k])
    assert (scores[:, :-1] >= scores[:, 1:]).all()
    for user, row in enumerate(items):
        assert sorted(row[row >= 0]) == np.flatnonzero(SEEN[[user]].toarray() == 0).tolist()


def test_a_list_of_few_allowed_items_ends_early_with_the_same_scores(model):
    (best,), (scores,) = model.ranker.top_k(USERS[:1], SEEN, 9)
    (few,), (again,) = model.ranker.top_k(USERS[:1], SEEN, 200, np.isin(np.arange(400), best[[8, 2]]))
    assert few.tolist() == [best[2], best[8]] + [-1] * 198
    np.testing.assert_allclose(again, [scores[2], scores[8]] + [-np.inf] * 198, rtol=1e-5)


def test_a_history_ranks_as_its_user_does(model):
    lists = model.ranker.top_k_for_histories(Histories.of_matrix(SEEN[USERS]), 20)
    np.testing.assert_equal(lists, model.ranker.top_k(USERS, SEEN, 20))


def test_a_saved_model_ranks_the_same(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = TrainedModel.load(tmp_path / "m").ranker
    np.testing.assert_equal(loaded.top_k(USERS, SEEN, 20), model.ranker.top_k(USERS, SEEN, 20))


def test_density_counts_the_most_popular_other_items():
    space = features.Space.of(np.ones((4, 1)), np.array([1, 5, 0, 3]), 2)
    np.testing.assert_allclose(space.density[:, 0], [2, 1, 2, 1], rtol=1e-5)
