import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from tests.building import dataset_of, trainer_for


def sampler_for(log, method="normal", **settings):
    return trainer_for(method, dataset=dataset_of(log), knowledge=Knowledge(), **settings).sampler


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8)), st.integers(1, 9))
def test_an_epoch_visits_each_pair_once_with_an_item_that_the_user_lacks(log, batch_size):
    expected = np.argwhere(log & ~log.all(1, keepdims=True))
    assume(len(expected))
    batches = list(sampler_for(log, batch_size=batch_size).epoch())
    users, items, negatives = torch.cat([batch.nodes[:, batch.mask] for batch in batches], 1).numpy()

    assert sorted(zip(users, items - len(log), strict=True)) == list(map(tuple, expected))
    assert not log[users, negatives - len(log)].any()
    assert len({batch.nodes.shape for batch in batches}) == 1
    assert all(batch.mean(batch.mask.float()) == pytest.approx(1) for batch in batches)


def test_a_user_with_every_item_is_skipped_and_one_who_lacks_one_always_gets_it():
    users, _, negatives = next(sampler_for([[1, 1, 1], [1, 0, 1]]).epoch()).nodes
    assert users.tolist() == [1, 1]
    assert negatives.tolist() == [2 + 1] * 2
    with pytest.raises(LlardError, match="nothing to learn"):
        sampler_for([[1, 1, 1]])


@pytest.mark.parametrize(("method", "expected"), [("normal", [1, 0, 1, 0, 1, 1]), ("wbpr", [3, 0, 1, 0, 0, 2])])
def test_negatives_follow_their_distribution(method, expected):
    log = [[1, 0, 0, 0, 0, 1], [0, 1, 0, 1, 0, 0], [1, 1, 1, 0, 0, 0], [1, 0, 0, 1, 0, 1]]
    negatives = sampler_for(log, method).nodes(torch.full([20_000], 2))[2] - 4  # Pair 2 is user 1's.
    shares = torch.bincount(negatives, minlength=6).numpy() / 20_000
    assert shares == pytest.approx(np.divide(expected, sum(expected)), abs=0.015)
    assert ((shares == 0) == np.equal(expected, 0)).all()
