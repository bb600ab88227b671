import numpy as np
import pandas as pd
import pytest

from llard import LlardError, Recommender
from llard.recommender import UnknownIdWarning
from tests.planted import shop_events
from tests.shop import QUICK, shop, topics


def unseen_dot_products(model):
    scores = model.user_vectors() @ model.item_vectors().T
    for user, item in shop()[0].itertuples(index=False):
        scores.loc[user, item] = -np.inf
    return scores


def test_the_export_reports_how_far_the_vectors_agree_with_the_lists(capsys):
    log = shop_events().drop_duplicates(["user", "item"])
    model = Recommender(epochs=2, **QUICK).fit(log)
    scores = (model.user_vectors() @ model.item_vectors().T).mask(pd.crosstab(log["user"], log["item"]) > 0)
    lists = model.recommend(k=20).groupby("user")["item"]
    shared = np.mean([items.isin(scores.loc[user].nlargest(20).index).mean() for user, items in lists])
    assert shared < 1
    assert f"share {shared:.1%}" in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{"method": "llard"}, {"rerank": False}])
def test_lists_are_the_best_unseen_items_by_the_exported_vectors(settings):
    model = Recommender(epochs=40, **QUICK | settings).fit(shop()[0])
    scores, lists = unseen_dot_products(model), model.recommend(k=5)
    assert list(lists.columns) == ["user", "rank", "item", "score"]
    assert lists["rank"].tolist() == [1, 2, 3, 4, 5] * 120
    assert lists["item"].tolist() == [item for _, row in scores.iterrows() for item in row.nlargest(5).index]
    np.testing.assert_allclose(lists["score"], -np.sort(-scores.to_numpy())[:, :5].ravel(), rtol=1e-4)
    assert (topics(lists["user"]) == topics(lists["item"])).mean() > 0.95


@pytest.mark.parametrize(
    ("filters", "left"),
    [
        ({}, "de"),
        ({"only": list("abcde")}, "de"),
        ({"only": ["a", "e"]}, "e"),
        ({"exclude": "e"}, "d"),
        ({"only": []}, ""),
    ],
)
def test_a_short_list_has_no_padding(filters, left):
    log = pd.DataFrame({"user": list("uuuvw"), "item": list("abcde")})
    lists = Recommender(epochs=1).fit(log).recommend("u", k=10, **filters)
    assert sorted(lists["item"]) == list(left)
    assert np.isfinite(lists["score"]).all()


def test_what_a_user_disliked_is_not_recommended_to_them(model):
    before = model.recommend(["u0", "u1", "u2"], k=12).groupby("user")["item"].agg(list)
    disliked = pd.DataFrame({"user": ["u0"] * 7 + ["u1"], "item": [*before["u0"][:7], before["u1"][1]], "rating": 1})
    rated = Recommender(epochs=12, use_weights=False, **QUICK).fit(pd.concat([shop()[0].assign(rating=5), disliked]))
    after = rated.recommend(["u0", "u1", "u2"], k=3).groupby("user")["item"].agg(list)
    assert after.tolist() == [before["u0"][7:10], [before["u1"][place] for place in (0, 2, 3)], before["u2"][:3]]
    assert len(rated.recommend("u0", k=1000)) == 80 - 10 - 7
    assert len(rated.recommend("u0", k=1000, history=[before["u0"][8]])) == 80 - 10 - 7 - 1


def test_an_unknown_id_is_named_and_the_batch_goes_on(model):
    with pytest.warns(UnknownIdWarning, match="user.*'nobody'"):
        assert model.recommend(["u7", "nobody", "u3", "u7"], k=1)["user"].tolist() == ["u7", "u3"]
    with pytest.warns(UnknownIdWarning, match="'nobody'"):
        assert model.recommend("nobody").empty


def test_a_new_user_gets_the_rest_of_their_cluster(model):
    lists = model.recommend(history={"sailor": ["i0", "i4", "i8"], "baker": ["i1", "i5", "i9"]}, k=17)
    assert topics(lists["item"]).tolist() == [0] * 17 + [1] * 17
    assert not {"i0", "i4", "i8", "i1", "i5", "i9"} & set(lists["item"])
    assert model.recommend(history=["i0", "i4", "i8"], k=17)["item"].tolist() == lists["item"][:17].tolist()


@pytest.mark.filterwarnings("ignore::llard.recommender.UnknownIdWarning")
@pytest.mark.parametrize("history", [[], ["no such item"]])
def test_without_a_known_item_a_new_user_gets_the_most_popular(model, history):
    shares = shop()[0]["item"].value_counts() / 120
    lists = model.recommend(history=history, k=5)
    np.testing.assert_allclose(lists["score"], shares[:5], rtol=1e-5)
    np.testing.assert_allclose(lists["score"], shares[lists["item"]], rtol=1e-5)


@pytest.mark.parametrize("method", ["llard", "ease"])
def test_similar_items_share_a_topic(model, method):
    fitted = model if method == "llard" else Recommender(method).fit(shop()[0])
    lists = fitted.similar_items(k=3)
    assert len(lists) == 240
    assert (topics(lists["item"]) == topics(lists["similar"])).all()
    assert (lists["item"] != lists["similar"]).all()


def test_numbers_find_their_ids():
    fitted = Recommender("popular").fit(pd.DataFrame({"userId": [1, 2, 2], "movieId": [10, 10, 20]}))
    assert fitted.recommend(np.int64(1), only=[20.0])[["user", "item"]].to_numpy().tolist() == [["1", "20"]]


def test_evaluation_agrees_with_the_lists(model):
    test = shop()[2]
    hits = model.recommend(k=10).merge(test)
    result = model.evaluate(pd.concat([test, pd.DataFrame({"user": ["nobody"], "item": ["i0"]})]))
    assert result["recall@10"] == pytest.approx(len(hits) / len(test))
    assert (result["users"], result["unknown_users"]) == (120, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: Recommender().recommend(), "no model yet"),
        (lambda model: model.recommend(k=0), "k must be"),
        (lambda model: model.recommend(["u1", "u2"], history=["i0"]), "One user"),
        (lambda model: model.explain("u1"), "without relation knowledge"),
        (lambda model: Recommender("ease").fit(shop()[0]).item_vectors(), "learns no vectors"),
        (lambda model: Recommender("popular").fit(shop()[0]).similar_items(), "no similar"),
    ],
)
def test_what_cannot_be_answered_is_refused(model, call, message):
    with pytest.raises(LlardError, match=message):
        call(model)


def test_the_default_settings_give_a_new_user_their_cluster():
    lists = Recommender().fit(shop()[0]).recommend(history=["i0", "i4", "i8"], k=17)
    assert topics(lists["item"]).tolist() == [0] * 17
