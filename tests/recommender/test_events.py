"""A model keeps its log's events and schema, and reads later files by them."""

import pandas as pd
import pytest

from llard import LlardError, Recommender
from tests.shop import QUICK, shop

LOG, ITEMS, TEST = shop()


def saved(model, folder):
    model.save(folder)
    return Recommender.load(folder)


def test_events_are_kept_with_their_times_kinds_and_repeats(tmp_path):
    log = pd.DataFrame({"user": "u", "item": list("aab"), "event": ["view", "buy", "refund"], "time": [10**9] * 3})
    events = saved(Recommender("popular").fit(log), tmp_path).events
    assert events.dtypes.astype(str).tolist() == ["category", "category", "float64", "category", "float32"]
    assert events[["item", "time", "kind"]].to_numpy().tolist() == log[["item", "time", "event"]].to_numpy().tolist()
    assert events["weight"].tolist() == pytest.approx([0.2, 1, -1])


def test_later_files_are_read_by_the_columns_of_the_log(encoded, tmp_path):
    def with_both(table, column):
        return table.rename(columns={column: "sku"}).assign(product_id=lambda table: "p" + table["sku"])

    fitted = Recommender(epochs=8, **QUICK).fit(LOG.rename(columns={"item": "sku"}), items=with_both(ITEMS, "id"))
    model = saved(fitted, tmp_path)
    assert model.evaluate(with_both(TEST, "item")) == model.evaluate(TEST)
    model.add_items(with_both(pd.DataFrame({"id": ["i0", "new"], "title": "Sailing boats"}), "id"))
    assert model.items[80:].tolist() == ["new"]


def test_later_files_are_read_by_the_meaning_of_the_logs_event_types(tmp_path):
    log = pd.concat([LOG.assign(event="A"), TEST[:1].assign(event="B")])
    model = saved(Recommender("ease", event_weights="A=1,B=-1").fit(log), tmp_path)
    assert model.evaluate(TEST.assign(event=["A"] * 20 + ["B"] * 220))["users"] == 10


def test_a_test_file_about_other_ids_is_refused_with_one_of_each(model):
    for role in ("user", "item"):
        with pytest.raises(LlardError, match=rf"shares 0 of its \d+ {role}s with the model.*'x.\d+'.*'{role[0]}0'"):
            model.evaluate(TEST.assign(**{role: "x" + TEST[role]}))


def test_a_user_who_has_only_dislikes_keeps_them(tmp_path):
    popular = LOG["item"].value_counts().index[:2]
    log = pd.concat([LOG.assign(rating=5), pd.DataFrame({"user": "grump", "item": popular, "rating": [1, 0]})])
    model = saved(Recommender("ease").fit(log), tmp_path)
    lists = model.recommend(["u1", "grump", "u2"], k=80)
    assert lists["user"].unique().tolist() == ["u1", "grump", "u2"]
    for table in (lists[lists["user"] == "grump"], model.recommend("grump", k=80, history=[])):
        assert set(table["item"]) == set(LOG["item"]) - set(popular)
    assert not set(model.recommend("grump", k=80, history=["i0"])["item"]) & set(popular)


def test_unclear_times_do_not_stop_a_fit(capsys):
    model = Recommender("popular").fit(LOG.assign(date="01/02/2024"))
    assert model.events["time"].isna().all()
    assert "The times are not used" in capsys.readouterr().err
