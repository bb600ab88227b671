import numpy as np

from llard.training import validation
from tests.planted import planted_dataset


def test_a_large_log_is_validated_on_all_the_pairs_of_a_fixed_sample_of_users(monkeypatch):
    monkeypatch.setattr(validation, "MOST_USERS", 50)
    dataset = planted_dataset()[0]
    pairs = validation.validation_pairs(dataset)
    users = np.flatnonzero(pairs.sum(axis=1))
    assert len(users) == 50
    assert (pairs[users] != dataset.valid_matrix[users]).nnz == (pairs != validation.validation_pairs(dataset)).nnz == 0
