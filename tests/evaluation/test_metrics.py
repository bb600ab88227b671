import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.evaluation import Evaluation, Lists, evaluate
from llard.evaluation.metrics import coverage, ndcg, novelty, recall
from llard.models import Ranker, Run
from llard.training import TrainedModel
from llard.training.validation import validation_recall
from tests.building import dataset_of, relations_of

TREC_MEASURES = {"recall": "recall", "ndcg": "ndcg_cut", "precision": "P", "map": "map_cut", "hit_rate": "success"}
TREC_NAMES = {f"{ours}@{k}": f"{theirs}_{k}" for ours, theirs in TREC_MEASURES.items() for k in (1, 7, 10, 20, 99)}
TREC_NAMES["mrr@64"] = "recip_rank"


def model_with(scores):
    items = np.eye(len(scores[0]), dtype=np.float32)
    ranker = Ranker(np.array(scores, np.float32), items, items)
    return TrainedModel(Run.of("llard"), ranker, ("none", "encoder"), [], 1, "epochs")


def ids(*pairs):
    return pd.DataFrame([(f"u{user}", f"i{item}") for user, item in pairs], columns=["user", "item"])


@given(st.integers(0, 2**32 - 1), st.integers(3, 64))
def test_metrics_agree_with_trec_eval(seed, items):
    random = np.random.default_rng(seed)
    part = random.integers(3, size=(6, items))  # 0 is training, 1 is held out.
    part[0, 0], part[1] = 1, 2 * (part[1] > 0)
    scores, held_out = random.permutation(6 * items).reshape(6, items), np.argwhere(part == 1)
    dataset, model = dataset_of(part == 0, valid=held_out), model_with(scores)
    truth = {f"u{u}": {str(i): 1 for i in np.flatnonzero(part[u] == 1)} for u in np.unique(held_out[:, 0])}
    ranking = {f"u{u}": {str(i): float(scores[u, i]) for i in np.flatnonzero(part[u])} for u in range(6)}
    trec = pytrec_eval.RelevanceEvaluator(
        truth, {"recip_rank", *(f"{name}.1,7,10,20,99" for name in TREC_MEASURES.values())}
    ).evaluate(ranking)
    expected = {ours: np.mean([user[name] for user in trec.values()]) for ours, name in TREC_NAMES.items()}

    assert evaluate(model, dataset, ids(*held_out), metrics=list(TREC_NAMES)).means == pytest.approx(expected)
    score = validation_recall(dataset.valid_matrix, dataset.train_matrix)
    assert score(model.ranker) == pytest.approx(expected["recall@20"])


def test_hand_worked_lists():
    items, hits = np.array([[0, 1, 2], [0, 1, 3], [0, -1, -1]]), np.array([[0, 1, 0], [1, 1, 1], [1, 0, 0]], bool)
    lists = Lists(3, items, hits, np.array([2, 9, 1]), np.array([1, 1 / 2, 1 / 4, 1 / 32, 1]))
    assert recall(lists).tolist() == [1 / 2, 3 / 9, 1]
    assert ndcg(lists).tolist() == [pytest.approx(1 / (np.log2(3) + 1)), 1, 1]
    assert (coverage(lists), novelty(lists).tolist()) == (4 / 5, [1, 2, 0])


@pytest.mark.parametrize("relevant", range(1, 30, 4))
def test_a_perfect_list_has_an_ndcg_of_exactly_one(relevant):
    assert ndcg(Lists(20, None, np.arange(20)[None] < relevant, np.array([relevant]), None)) == 1


def test_strange_test_pairs_are_counted(tmp_path):
    dataset, model = dataset_of([[1, 0, 0], [0, 1, 0]]), model_with([[3, 2, 1], [3, 2, 1]])
    test = ids((0, 1), (0, 1), (0, "new"), (0, 0), ("new", 1))
    knowledge = Knowledge(relations=relations_of(interests=[(0, 1), (0, 2), (1, 0)]))
    evaluate(model, dataset, test, knowledge).save(tmp_path / "evaluation")
    found = Evaluation.load(tmp_path / "evaluation")

    assert found.per_user[["user", "history", "recall@10"]].to_numpy().tolist() == [["u0", 1, 0.5]]
    assert (found.proposed_test_pairs, found.unknown_users, found.unknown_item_pairs, found.seen_pairs) == (1, 1, 1, 1)
    with pytest.raises(LlardError, match="nothing to evaluate"):
        evaluate(model, dataset, ids((0, 0)))
