import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llard.data.cut_offs import cut_offs, horizon_of
from llard.data.histories import Histories
from llard.data.splits import split, with_earlier_events
from tests.planted import shop_events, walks

EVENTS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(0, 5), st.sampled_from([0.2, 1, 4])))


def histories_of(log):
    (users, user_ids), (items, item_ids) = pd.factorize(log["user"]), pd.factorize(log["item"])
    table = pd.DataFrame({"user": users, "item": items, "time": log["time"], "weight": 1})
    times = table["time"].astype("int64") if table["time"].dtype.kind == "M" else table["time"]
    return Histories.of(table.assign(time=times.astype(float)), (len(user_ids), len(item_ids)))


@given(EVENTS)
def test_histories_agree_with_pandas(rows):
    table = pd.DataFrame([*rows, (3, 0, 6, 1), (3, 0, 7, 1)], columns=["user", "item", "time", "weight"])
    log, table = Histories.of(table, (5, 5)), table.sort_values(["user", "time"], kind="stable", ignore_index=True)
    pairs = table.reset_index().groupby(["user", "item"])
    assert log.items.tolist() == table["item"].tolist()
    assert list(zip(*log.pairs.tocoo().coords, strict=True)) == list(pairs.groups)
    assert (log.first_events.tolist(), log.last_events.tolist()) == tuple(
        pairs["index"].agg(f).tolist() for f in ("min", "max")
    )
    np.testing.assert_allclose(log.strengths**2, pairs["weight"].max(), rtol=1e-6)
    np.testing.assert_allclose(log.summed(log.times), pairs["time"].sum())
    assert log.visits_back().tolist() == (table.groupby("user")["time"].rank("dense", ascending=False) - 1).tolist()
    early = log.times < 3
    assert log.where(early).followed_by(log.where(~early)).items.tolist() == log.items.tolist()
    assert log.rows(np.array([4, 3])).items.tolist() == table.query("user == 3")["item"].tolist()


def test_a_log_with_a_clock_is_cut_at_dates_and_nothing_later_is_in_a_query():
    log = histories_of(shop_events())
    cuts = cut_offs(log, 0)
    assert len(cuts) == 6
    for cut in cuts:
        assert cut.queries.times.max() <= log.times[cut.is_past].max() < cut.targets.times.min()


@pytest.mark.parametrize("times", ["places", "rows", "sessions"])
def test_a_log_with_only_an_order_is_cut_before_the_last_events(times):
    table = walks()
    seconds = {"places": table["time"], "rows": table.index, "sessions": 10**9 + 3600 * table["user"] + table["time"]}
    log = histories_of(table.assign(time=seconds[times]))
    (cut,) = cut_offs(log, 0)
    assert horizon_of(log) == 0
    assert set(log.steps_back()[~cut.is_past]) == {0}
    assert cut.targets.items.tolist() == log.items[~cut.is_past].tolist()
    assert 0.85 < (cut.queries.lengths == 7).mean() < 1


def test_a_log_without_times_holds_out_new_items_and_repeats():
    log = histories_of(shop_events().assign(time=np.nan))
    (cut,) = cut_offs(log, 0)
    again = (cut.targets.pairs * cut.queries.pairs).nnz
    assert 50 < again < cut.targets.pairs.nnz - 50
    assert len(cut.targets.items) == np.count_nonzero(~cut.is_past)


def test_a_split_by_time_keeps_later_repeats_from_training():
    events = shop_events().assign(weight=1.0)
    events["time"] = events["time"].astype("int64").astype(float)
    pairs = events.drop_duplicates(["user", "item"])
    dataset, _ = split(pairs, "time")
    log = with_earlier_events(dataset, pairs, events, "time").histories()
    assert log.times.max() < pairs.merge(dataset.with_ids(dataset.valid))["time"].min()
    assert len(log.items) == (events["time"] <= log.times.max()).sum() > len(dataset.train)


def test_some_missing_times_leave_the_clock_and_dropped_rows_do_not_make_one():
    shop, places = shop_events(), walks(600, length=12)
    seconds = shop["time"].astype("int64").astype(float)
    assert horizon_of(histories_of(shop.assign(time=seconds.mask(shop.index % 7 == 0)))) > 0
    assert horizon_of(histories_of(places.sample(frac=0.8, random_state=0))) == 0
