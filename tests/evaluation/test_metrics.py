import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from llard.errors import LlardError
from llard.evaluation import Evaluation, evaluate
from llard.evaluation.metrics import ndcg, recall
from llard.evaluation.validation import validation_recall
from llard.knowledge.records import Knowledge
from llard.models import Ranker, Run
from llard.training import TrainedModel
from tests.building import dataset_of, relations_of

TREC_NAMES = {"recall@10": "recall_10", "recall@20": "recall_20", "ndcg@10": "ndcg_cut_10", "ndcg@20": "ndcg_cut_20"}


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
    trec = pytrec_eval.RelevanceEvaluator(truth, {"recall.10,20", "ndcg_cut.10,20"}).evaluate(ranking)
    expected = {ours: np.mean([user[name] for user in trec.values()]) for ours, name in TREC_NAMES.items()}

    assert evaluate(model, dataset, ids(*held_out)).means == pytest.approx(expected)
    score = validation_recall(dataset.valid_matrix, dataset.train_matrix)
    assert score(model.ranker) == pytest.approx(expected["recall@20"])


def test_hand_worked_lists():
    hits = np.array([[0, 1, 0, 1], [1, 1, 1, 1], [1, 0, 0, 0]], bool)
    relevant = np.array([2, 9, 1])
    assert recall(hits, relevant, 3).tolist() == [1 / 2, 3 / 9, 1]
    assert ndcg(hits, relevant, 3).tolist() == [pytest.approx(1 / (np.log2(3) + 1)), 1, 1]


@pytest.mark.parametrize("relevant", range(1, 30, 4))
def test_a_perfect_list_has_an_ndcg_of_exactly_one(relevant):
    assert ndcg(np.arange(25)[None] < relevant, np.array([relevant]), 20) == 1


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
