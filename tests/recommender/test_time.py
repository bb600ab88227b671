"""What the methods make of times, order, repeats, event types and dislikes."""

import numpy as np
import pandas as pd
import pytest

from llard import LlardError, Recommender
from tests.planted import shop_events, walks

SHOP, WALKS = shop_events(), walks()


def numbers(lists):
    return lists["item"].str.lstrip("i").astype(int)


@pytest.fixture(scope="module")
def shop():
    return Recommender(dim=16, epochs=3).fit(SHOP)


def test_the_default_lists_what_is_in_fashion_now_and_with_repeats_the_staples(shop):
    assert (numbers(shop.recommend(k=3)).between(85, 99)).mean() > 0.9
    own = shop.recommend(k=3, repeats=True).merge(SHOP[numbers(SHOP) >= 100].drop_duplicates(["user", "item"]))
    assert own["user"].nunique() > 290
    assert shop.recommend(k=30).merge(SHOP).empty


def test_a_log_of_few_users_follows_fashion_too():
    assert numbers(Recommender(dim=16, epochs=3).fit(shop_events(70)).recommend(k=3)).between(80, 99).mean() > 0.7


def test_an_unknown_user_gets_what_is_popular_now(shop):
    fashion = numbers(shop.recommend(history=[], k=3, only=[f"i{item}" for item in range(100)]))
    assert fashion.min() >= 85


@pytest.mark.parametrize("repeats", [False, True])
def test_a_list_is_the_start_of_a_longer_one_also_after_saving(shop, repeats, tmp_path):
    shop.save(tmp_path / "m")
    whole = Recommender.load(tmp_path / "m").recommend("u1", k=500, repeats=repeats)
    assert whole["item"].is_unique
    assert len(whole) == 120 - (0 if repeats else SHOP.query("user == 'u1'")["item"].nunique())
    pd.testing.assert_frame_equal(shop.recommend("u1", k=5, repeats=repeats), whole[:5])
    pd.testing.assert_frame_equal(shop.recommend(history={"u1": []}, k=5, repeats=repeats), whole[:5])


def test_fit_points_to_repeats_only_where_there_are_many(capsys):
    for log, has_many in ((SHOP, True), (WALKS, False)):
        Recommender("popular").fit(log)
        assert ("--repeats" in capsys.readouterr().err) == has_many


@pytest.mark.parametrize(
    ("method", "settings"), [("llard-plus", {}), ("sasrec", {"dropout": 0.1, "learning_rate": 0.01})]
)
def test_the_order_of_a_history_decides_what_comes_next(method, settings, tmp_path):
    Recommender(method, dim=16, epochs=20, batch_size=256, **settings).fit(WALKS).save(tmp_path / "m")
    model = Recommender.load(tmp_path / "m")
    last = WALKS.groupby("user")["item"].last()
    lists = model.recommend(k=2)
    assert ((numbers(lists) - last[lists["user"].astype(int)].to_numpy()) % 60).isin([1, 2]).mean() > 0.8
    walk = [30, 32, 33, 35, 36, 38, 39]
    assert numbers(model.recommend(history=walk, k=1))[0] in (40, 41)
    assert numbers(model.recommend(history=walk[::-1], k=1))[0] not in (40, 41)


def test_purchases_count_for_more_than_views():
    """Each user buys in one topic and views as much in another."""
    random, rows = np.random.default_rng(0), []
    for user in range(400):
        for topic, event in zip(random.choice(8, 2, False), ("purchase", "view"), strict=True):
            rows += [(user, item, event) for item in topic + 8 * np.flatnonzero(random.random(20) < 0.3)]
    log = pd.DataFrame(rows, columns=["user", "item", "event"])
    bought = log.query("event == 'purchase'").groupby("user")["item"].first().reindex(range(400)) % 8

    def share(**settings):
        lists = Recommender(dim=16, epochs=8, **settings).fit(log).recommend(k=3)
        return (numbers(lists) % 8 == bought[lists["user"].astype(int)].to_numpy()).mean()

    assert share() > 0.75 > 0.65 > share(use_weights=False)


def test_a_validation_log_from_the_same_period_turns_times_off(capsys):
    is_valid = np.random.default_rng(0).random(len(SHOP)) < 0.2
    model = Recommender(dim=16, epochs=3).fit(SHOP[~is_valid], valid=SHOP[is_valid])
    assert "times are not used" in capsys.readouterr().err
    assert numbers(model.recommend(k=10)).between(85, 99).mean() < 0.5


def test_the_simple_methods_forget():
    log = pd.DataFrame({"user": list("aaaaabcdd"), "item": list("xxxyyxxzz"), "time": [1, 2, 3, 8, 9, 4, 5, 10, 11]})

    def best(method, **settings):
        return "".join(Recommender(method, **settings).fit(log).recommend("a", k=3, repeats=True)["item"])

    assert (best("recent-popular"), best("recent-popular", half_life=0)[0]) == ("zyx", "x")
    assert (best("buy-again", half_life=1, popularity=0), best("buy-again", half_life=0, popularity=0)) == (
        "yxz",
        "xyz",
    )


@pytest.mark.parametrize("method", ["item-knn", "ease"])
def test_a_short_half_life_follows_the_end_of_a_walk(method, tmp_path):
    def ahead(half_life):
        Recommender(method, half_life=half_life).fit(WALKS).save(tmp_path / "m")
        lists = Recommender.load(tmp_path / "m").recommend(k=1)
        ends = WALKS.groupby("user")["item"].agg(["first", "last"]).loc[lists["user"].astype(int)].to_numpy()
        distances = abs((numbers(lists).to_numpy()[:, None] - ends + 30) % 60 - 30)
        return (distances[:, 1] < distances[:, 0]).mean()

    assert ahead(1) > 0.85 > 0.7 > ahead(0)


def test_sasrec_says_that_it_needs_an_order():
    with pytest.raises(LlardError, match="needs the order"):
        Recommender("sasrec").fit(WALKS[["user", "item"]])
