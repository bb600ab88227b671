from dataclasses import replace

import pytest

from llard.data.noise import with_false_pairs
from llard.errors import LlardError
from tests.planted import planted_dataset


def pairs(frame):
    return set(zip(frame["user"], frame["item"], strict=True))


def test_false_pairs_are_new_distinct_and_in_training_alone():
    clean, _ = planted_dataset()
    noisy = with_false_pairs(clean, 0.2)
    false = pairs(noisy.train) - pairs(clean.train)
    assert len(false) == len(noisy.train) - len(clean.train) == 192
    assert not false & pairs(clean.valid)
    assert noisy.valid.equals(clean.valid)
    assert sum(user % 4 != item % 4 for user, item in false) / len(false) == pytest.approx(60 / 70, abs=0.08)


def test_a_larger_share_holds_a_smaller_one_of_the_same_seed():
    clean, _ = planted_dataset()
    none, few, many = (pairs(with_false_pairs(clean, share).train) for share in (0, 0.05, 0.2))
    assert pairs(clean.train) == none < few < many
    assert not few < pairs(with_false_pairs(clean, 0.2, seed=1).train)


def test_a_dense_log_can_be_filled_and_no_more():
    clean, _ = planted_dataset(users=5, items=14, topics=1, history=8)
    full = with_false_pairs(replace(clean, train=clean.train.assign(review="good")), 0.5)
    assert pairs(full.merged().train) == {(user, item) for user in range(5) for item in range(14)}
    assert full.train["review"].value_counts().to_dict() == {"good": 40, "": 20}
    with pytest.raises(LlardError, match="no room for 24 false pairs"):
        with_false_pairs(clean, 0.6)
