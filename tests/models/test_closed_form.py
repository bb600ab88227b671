import numpy as np
import pytest

from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.models import Run
from llard.training import train
from tests.building import dataset_of

LOG = (np.random.default_rng(0).random((30, 7)) < 0.4).astype(float)
PLAIN = {"ridge": 2, "item_exponent": 0, "user_exponent": 0, "dropout": 0}


def ease_weights(**settings):
    return train(Run.of("ease", None, PLAIN | settings), dataset_of(LOG), Knowledge()).ranker.neighbours.toarray()


@pytest.mark.parametrize(("alpha", "beta", "dropout"), [(0, 0, 0), (0.2, 0.3, 0.6)])
def test_each_ease_column_is_a_ridge_regression_on_the_other_items(alpha, beta, dropout):
    weights, degrees = ease_weights(item_exponent=alpha, user_exponent=beta, dropout=dropout), LOG.sum(0)
    scaled = LOG * LOG.sum(1, keepdims=True).clip(1) ** (-beta / 2)
    for item in range(7):
        others, other_degrees = np.delete(scaled, item, 1), np.delete(degrees, item)
        penalty = np.diag(2 + other_degrees * dropout / (1 - dropout))
        fit = np.linalg.solve(others.T @ others + penalty, others.T @ scaled[:, item])
        expected = np.insert(fit * (other_degrees / degrees[item]) ** alpha, item, 0)
        assert weights[:, item] == pytest.approx(expected, abs=1e-5)


def test_ease_keeps_the_largest_weights_of_either_sign():
    whole = ease_weights()
    third_largest = np.sort(abs(whole))[:, -3:-2]
    assert (ease_weights(neighbours=3) == np.where(abs(whole) >= third_largest, whole, 0)).all()


def test_ease_refuses_a_catalogue_that_it_cannot_invert():
    with pytest.raises(LlardError, match="40,000 items, not 40,001"):
        train(Run.of("ease"), dataset_of(np.eye(2, 40_001)), Knowledge())


def test_popular_ranks_unseen_items_by_their_training_pairs():
    dataset = dataset_of([[1, 0, 0, 0], [1, 0, 1, 0], [1, 0, 1, 1]])
    ranker = train(Run.of("popular"), dataset, Knowledge()).ranker
    assert ranker.top_k(np.arange(2), dataset.train_matrix, 3)[0].tolist() == [[2, 3, 1], [3, 1, -1]]
