from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from llard import LlardError
from llard.audit import THRESHOLD, Audit, Reasons, audit_pairs, scoring
from llard.audit.chances import beaten_by, noise_chances
from llard.data.noise import with_false_pairs, with_popular_false_pairs
from llard.data.splits import build_dataset
from llard.knowledge import Knowledge
from tests.building import dataset_of, relations_of
from tests.planted import neighbourly_dataset

CLEAN = neighbourly_dataset()


@pytest.mark.parametrize("plant", [with_false_pairs, with_popular_false_pairs])
def test_planted_pairs_are_found_in_whatever_order_they_stand(plant):
    noisy = plant(CLEAN, 0.1)
    noisy = replace(noisy, train=noisy.train.sample(frac=1, random_state=0))
    user, item = noisy.train.to_numpy().T
    is_false, audit = CLEAN.train_matrix[user, item] == 0, audit_pairs(noisy, Knowledge())
    assert is_false.sum() == round(0.1 * len(CLEAN.train))
    assert roc_auc_score(is_false, audit.noise) > 0.95
    assert (audit.noise[is_false] > THRESHOLD).mean() > 0.8
    assert (noisy.train_matrix[np.repeat(user, 2), audit.nearest.ravel()] == 1).all()
    assert (audit.nearest != item[:, None]).all()


def test_a_clean_log_keeps_its_pairs_and_no_model_scores_a_pair_that_it_saw(monkeypatch):
    examine, scored = scoring._examine, []

    def watched(ranker, seen, log, users, items, random):
        assert not seen[users, items].any()
        assert ranker.features.degrees.sum() == seen.nnz
        scored.extend(zip(users, items, strict=True))
        return examine(ranker, seen, log, users, items, random)

    monkeypatch.setattr(scoring, "_examine", watched)
    assert (audit_pairs(CLEAN, Knowledge()).noise > THRESHOLD).mean() < 0.002
    assert sorted(scored) == sorted(CLEAN.train.itertuples(index=False, name=None))


def test_the_score_is_the_chance_that_a_pair_is_random():
    random = np.random.default_rng(0)
    fits, is_random = np.append(random.normal(0, 1, 5000), random.normal(3, 1, 45_000)), np.arange(50_000) < 5000
    noise = noise_chances(beaten_by(fits, random.normal(0, 1, 200_000)))
    for chance in (0.2, 0.5, 0.8):
        assert is_random[abs(noise - chance) < 0.05].mean() == pytest.approx(chance, abs=0.07)


@given(st.integers(0, 999), st.floats(0, 4), st.floats(0.2, 3), st.sampled_from([0, 1, 9]))
@settings(max_examples=8)
def test_scores_lie_between_0_and_1_and_keep_the_order_of_the_fits(seed, mean, spread, decimals):
    random = np.random.default_rng(seed)
    fits = np.sort(random.normal(mean, spread, 500).round(decimals))
    beaten = beaten_by(fits, random.normal(0, 1, 2000).round(decimals))
    noise = noise_chances(beaten)
    assert 0 < noise.min() <= noise.max() <= 1
    assert ((np.diff(noise) < 0) == (np.diff(beaten) < 0))[noise[:-1] < 0.999].all()


@pytest.mark.parametrize(("users", "rows"), [(300, 300), (300, 1500)])
def test_a_log_in_which_nothing_can_be_told_apart_is_left_whole(users, rows):
    items = (np.random.default_rng(0).random(rows) ** 3 * 150).astype(int)
    dataset = build_dataset(pd.DataFrame({"user": np.arange(rows) % users, "item": items}).astype(str))
    assert (audit_pairs(dataset, Knowledge()).noise > THRESHOLD).mean() < 0.01


def test_a_tiny_log_is_refused():
    with pytest.raises(LlardError, match="at least 200"):
        audit_pairs(dataset_of(np.eye(9)), Knowledge())


def test_a_reason_names_the_nearest_items_and_quotes_only_an_llm():
    dataset = dataset_of([[1, 1, 0], [0, 0, 1]])
    dataset.items["title"] = ["Emma\nII", "Dune", ""]
    audit = Audit(np.zeros(3), np.array([0.625, 0.1, 0.0]), np.array([[1, -1], [0, -1], [-1, -1]]))
    ratings = pd.DataFrame({"user": 0, "item": [0, 1], "rating": ["Low", "High"], "reason": ["Dull.", "Sand."]})
    relations = relations_of([(0, 0)])
    relations = replace(relations, source="llm", ratings=ratings, noise=relations.noise.assign(reason="A gift."))
    assert Reasons(dataset, audit, relations).of(np.arange(3)) == [
        "“Emma II” fits worse than 62% of random picks. Nearest in the history: “Dune”. "
        "The LLM called it noise: A gift.",
        "“Dune” fits worse than 10% of random picks. Nearest in the history: “Emma II”. The LLM rated it High: Sand.",
        "“i2” fits worse than 0% of random picks. The history has nothing else.",
    ]
    assert "LLM" not in Reasons(dataset, audit, replace(relations, source="encoder")).of(np.arange(1))[0]
