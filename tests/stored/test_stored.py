"""What each release stored opens whole. make.py wrote the folders beside this file, each at its release."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from llard import Recommender
from tests.knowledge.conftest import encoded, llm, no_account  # noqa: F401
from tests.stored.make import LLM, METHODS, few_users, inputs


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.mark.parametrize("method", METHODS)
def test_a_model_gives_the_lists_that_it_gave_also_when_saved_again(stored, method):
    expected = pd.read_csv(stored / f"{method}.csv", dtype={"user": str})
    for _ in range(2):
        model = Recommender.load(stored / method)
        pd.testing.assert_frame_equal(model.recommend(k=3), expected, check_dtype=False, rtol=1e-4)
        model.save(stored / method)


def test_a_model_answers_to_the_ids_that_it_has(stored, encoded):  # noqa: F811
    model, (log, _) = Recommender.load(stored / "llard-plus"), inputs()
    lists = [model.recommend(user, k=48) for user in ("7.0", "7", 7)]
    assert all(len(table) == 48 - 10 and table.equals(lists[0]) for table in lists)  # Less 8 likes and 2 dislikes.
    assert model.evaluate(log.assign(rating=5))["users"] == 40
    assert "High: Book" in model.explain(7)
    assert model.audit(top=5)["item"].tolist() == pd.read_csv(stored / "audit.csv")["item"].tolist()
    model.add_items(pd.DataFrame({"item": ["unliked", "new"], "title": "Sailing boats"}))
    assert model.items[48:].tolist() == ["new"]


def test_the_caches_spare_every_call(stored, encoded, llm, monkeypatch):  # noqa: F811
    monkeypatch.setenv("LLARD_CACHE", str(stored / "cache"))
    log, items = few_users()
    Recommender(**LLM, llm_base_url=llm.url).fit(log, items=items)
    assert (llm.requests, encoded) == ([], [])
