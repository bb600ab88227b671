import numpy as np
import pandas as pd
import pytest

from llard import LlardError, Recommender
from llard.cli import main
from llard.comparison import contest
from tests.planted import shop_events, walks

SHOP, DATE = shop_events(), "2024-04-02"
QUICK = {"dim": 16, "epochs": 2, "trials": 2}


def test_the_command_names_the_winner_and_writes_a_page(tmp_path, capsys):
    SHOP.to_csv(log := tmp_path / "<b>.csv", index=False)
    settings = [part for key, value in QUICK.items() for part in ("--set", f"{key}={value}")]
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(log), "--repeats", "--report", str(tmp_path / "page.html"), *settings])
    text, page = capsys.readouterr().out, (tmp_path / "page.html").read_text("utf-8")
    rows = [line.split()[0] for line in text.splitlines()[4:11]]
    assert sorted(rows) == ["als", "buy-again", "ease", "item-knn", "llard-plus", "popular", "recent-popular"]
    assert rows[0] == "llard-plus"
    assert "llard-plus wins" in text
    assert "llard-plus wins" in page
    assert "data:image/png" in page


def test_nothing_after_the_cut_off_reaches_a_model(monkeypatch):
    """The future gets other items, a new item, more days, and dislikes of what was liked before."""

    def trained(log):
        models = []
        monkeypatch.setattr(contest, "train", lambda *a, **k: models.append(train(*a, **k)) or models[-1])
        Recommender().compare(log, test_from=DATE, repeats=True, **QUICK)
        return [(model.run, model.ranker.as_arrays()) for model in models]

    train, log = contest.train, SHOP.assign(event="purchase")
    is_later = log["time"] >= DATE
    changed = log.assign(item=log["item"].mask(is_later, np.where(log.index % 2, "i3", "brand new")))
    returns = log[:500].assign(time=log["time"].max() + pd.Timedelta(days=9), event="refund")
    first, second = trained(log), trained(pd.concat([returns, changed]))
    assert len(first) > 7
    np.testing.assert_equal(first, second)


def test_the_scores_are_those_of_a_fit_on_the_past():
    model, is_later = Recommender(dim=16, epochs=2), SHOP["time"] >= DATE
    table = model.compare(SHOP, test_from=DATE, baselines=False).table
    assert table.loc["llard-plus", "ndcg@10"] == model.fit(SHOP[~is_later]).evaluate(SHOP[is_later])["ndcg@10"]


@pytest.mark.parametrize(
    ("log", "about"),
    [(SHOP, "the events from 2024-04-01"), (walks(), "last event"), (SHOP[["user", "item"]], "random")],
)
def test_the_split_suits_the_log(log, about):
    assert about in Recommender("popular").compare(log, baselines=False).about


def test_a_small_dated_log_is_still_split_by_time():
    assert "events from" in Recommender("popular").compare(shop_events(100), baselines=False).about


def test_a_test_log_from_the_same_period_turns_times_off():
    found = Recommender("popular").compare(SHOP[::2], test=SHOP[1::2], baselines=False, methods="recent-popular")
    assert "times are not used" in found.about
    assert found.table["difference"].tolist() == [0, 0]


def test_with_nothing_to_tune_on_the_baselines_keep_their_defaults():
    found = Recommender("popular").compare(walks(100, length=2), baselines=False, methods="item-knn")
    assert "too little before the test part to tune on" in found.about
    assert found.table["settings"].to_dict() == {"popular": "", "item-knn": ""}


def test_methods_that_give_the_same_lists_tie():
    found = Recommender("popular").compare(SHOP[["user", "item"]], baselines=False, methods="recent-popular")
    assert (found.winner, found.table["difference"].tolist()) == (None, [0, 0])
    assert "It is a tie between popular and recent-popular" in found.verdict


def test_without_a_refit_the_validation_event_still_joins_the_history():
    found = Recommender(dim=16, epochs=15).compare(walks(), baselines=False, refit=False, metrics="hit_rate@2")
    assert found.table.loc["llard-plus", "hit_rate@2"] > 0.8
    assert found.by_history().index.tolist() == ["7"]


@pytest.mark.parametrize(
    ("log", "settings", "message"),
    [
        (SHOP, {"test_from": "03/04/2024"}, "a date such as"),
        (SHOP, {"test_from": "2030-01-01"}, "no later than 2024-04-09"),
        (walks(), {"test_from": "2024-01-01"}, "a number, as the log's times are"),
        (SHOP, {"test_from": DATE, "split": "random"}, "goes with a split by time"),
        (SHOP[["user", "item"]], {"split": "time"}, "needs times"),
        (SHOP, {"methods": ["sasrek"]}, "Did you mean 'sasrec'"),
        (SHOP.assign(event="view"), {"targets": "purchase"}, "unknown event type 'purchase'"),
        (SHOP, {"metrics": ["coverage@10"]}, "for each user"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(log, settings, message):
    with pytest.raises(LlardError, match=message):
        Recommender().compare(log, **settings)
