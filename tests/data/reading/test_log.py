"""What a log's columns mean, and which rows count."""

import re

import pandas as pd
import pytest

from llard.data.reading import ReadingSettings, read_inputs, read_log
from llard.data.splits import split
from llard.errors import LlardError


def log_of(settings=None, **columns):
    count = len(next(iter(columns.values())))
    frame = pd.DataFrame({"user": "u", "item": list("abcdefgh"[:count])} | columns)
    return read_log(frame, ReadingSettings(**settings or {}))


def test_rows_without_an_id_are_counted_and_located(tmp_path):
    path = tmp_path / "log.csv"
    path.write_bytes(b"user,item,rating\r\nann,a ,4 \r\n\r\nbob,,5\r\nbob,a,n/a\r\nTotal,,nine\r\n\r\n")
    log = read_log(path)
    assert log.pairs[["user", "item"]].to_numpy().tolist() == [["ann", "a"]]
    assert log.dropped == {f"no item id (first at {path}, line 4)": 2}
    assert log.apart == {f"no rating (first at {path}, line 5)": 1}
    assert log.summary()["rows"] == 4


def test_a_repeated_pair_is_one_edge_in_one_part():
    log = log_of(item=list("aabacd"), time=[3, 1, 4, 2, 5, 6])
    assert log.summary()["dropped"] == {"repeat of a pair": 2}
    assert "Merged 2: repeat of a pair" in log.describe()
    assert log.pairs["time"].tolist() == [1, 4, 5, 6]
    for strategy in ("random", "time", "leave-last-out"):
        dataset, test = split(log.events.table, strategy)
        assert len(dataset.train) + len(dataset.valid) + len(test) == 4


@pytest.mark.parametrize("name", ["rating", "clicked", "any name"])
def test_a_full_table_of_zeros_and_ones_needs_a_threshold(name):
    cells = [(f"u{user}", f"i{item}", int(user == item)) for user in range(4) for item in range(5)]
    frame = pd.DataFrame(cells, columns=["user", "item", name])
    with pytest.raises(LlardError, match="--min-rating 1"):
        read_log(frame)
    log = read_log(frame, ReadingSettings(min_rating=1))
    assert log.pairs[["user", "item"]].to_numpy().tolist() == [[f"u{n}", f"i{n}"] for n in range(4)]
    assert log.events.passed_over().empty


@pytest.mark.parametrize(
    ("columns", "settings", "liked"),
    [
        ({"rating": [0.5, 2.5, 3, 5]}, {}, "cd"),
        ({"Stars": ["2,5", "3,0"]}, {}, "b"),
        ({"rating": [1, 1]}, {}, "ab"),
        ({"rating": [None, None]}, {}, "ab"),
        ({"rating": [2, 7, 10]}, {"min_rating": 7}, "bc"),
        ({"rating": [2, 7, 10]}, {"rating_column": "none"}, "abc"),
        ({"liked": [True, False]}, {"min_rating": 1}, "a"),
        ({"plays": [1, 30]}, {}, "ab"),
        ({"plays": [1, 30], "device": ["x", "y"]}, {"min_rating": 2, "rating_column": "Plays"}, "b"),
    ],
)
def test_which_ratings_count(columns, settings, liked):
    assert "".join(log_of(settings, **columns).pairs["item"]) == liked


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"rating": [2, 7, 10]}, {}, "from 2 to 10.*--min-rating"),
        ({"score": [1, 4, 5]}, {}, "--min-rating"),
        ({"rating": [-1, 5]}, {}, "--min-rating"),
        ({"rating": ["4", "good"]}, {}, "row 2: 'good' in column 'rating' is not a number"),
        ({"rating": ["4", "1,234"]}, {}, "row 2.*thousands separator"),
        ({"rating": [1, 2]}, {"min_rating": 4}, "no row left to use: 2 with rating below 4"),
        ({"time": [1, 2]}, {"min_rating": 4}, "rating_column"),
        ({"time": [1, 2]}, {"user_column": "who"}, "no column 'who'"),
    ],
)
def test_what_is_unclear_is_refused(columns, settings, message):
    with pytest.raises(LlardError, match=message):
        log_of(settings, **columns)


DAYS = pd.to_datetime(["2024-02-01", "2024-03-25"])
SECONDS = [1706745600, 1711324800]


@pytest.mark.parametrize(
    "times",
    [
        SECONDS,
        [seconds * 1000 for seconds in SECONDS],
        DAYS,
        DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        ["2024-02-01T01:00:00+01:00", "2024-03-25 00:00"],
        ["1 February 2024", "Mar 25, 2024"],
        ["2024-02-01 00:00:00 +0000 UTC", "2024-03-25 00:00:00 +0000 UTC"],
        ["2024-02-01 01:00:00 +0100 CET", "2024-03-24 17:00:00.000 -0700 PDT m=+0.01"],
        ["2024-02-01 00:00:00 UTC", "2024-03-25 00:00:00 UTC"],
        ["Thu Feb 01 2024 01:00:00 GMT+0100 (Central European Time)", "Mon Mar 25 00:00:00 +0000 2024"],
        ["2024-02-01 02:00:00 GMT+2", "2024-03-24 18:30:00 UTC-05:30"],
        [45323, 45376.0],
        [45323, SECONDS[1]],
        ["45323,0", "25/03/2024"],
        [20240201, 20240325],
        [20240201000000, 20240325000000],
        *(
            DAYS.strftime(layout)
            for layout in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%m %d, %Y")
        ),
    ],
)
def test_spellings_of_time(times):
    assert log_of(time=times).pairs["time"].tolist() == SECONDS


def test_the_order_of_day_and_month_can_be_given():
    assert log_of({"day_first": True}, time=["01/02/2024"]).pairs["time"].item() == SECONDS[0]
    assert log_of({"day_first": False}, time=["02/01/2024"]).pairs["time"].item() == SECONDS[0]


@pytest.mark.parametrize(
    ("times", "read", "note"),
    [
        (["01/02/2024", "03/02/2024"], [False, False], "not used.*row 1.*day_first"),
        (["13/02/2024", "02/13/2024"], [False, False], "not used.*row 2.*starts with the month"),
        (["soon", "later"], [False, False], "not used: 'soon'"),
        (["08:26:00.000000"], [False], "not used"),
        (["08:26", "09:00"], [False, False], "not used: '08:26'"),
        (["2024-01-02", "soon", "2024-01-03"], [True, False, True], "1 rows have no time.*'soon'.*row 2"),
    ],
)
def test_times_that_are_unclear_are_left_out_and_stop_nothing(times, read, note):
    log = log_of(time=times)
    assert log.pairs["time"].notna().tolist() == read
    assert re.search(note, log.describe())


def test_a_date_and_a_time_of_day_in_two_columns():
    log = log_of(Date=["2024-02-01", "2024-02-01"], Time=["00:00:00", "1:30 PM"])
    assert (log.pairs["time"] - SECONDS[0]).tolist() == [0, 13.5 * 3600]


@pytest.mark.parametrize(
    "name", ["InvoiceDate", "order_date", "purchased_at", "ship_date", "watch_time", "birthdate", "updated_at"]
)
def test_other_names_for_the_time(name):
    is_time = name in ("InvoiceDate", "order_date", "purchased_at")
    assert log_of(**{name: ["2024-02-01"]}).schema.columns.get("time") == (name if is_time else None)


def test_counters_give_an_order_and_a_later_file_goes_on_counting():
    log = log_of(time=[2, 1])
    later = read_log(pd.DataFrame({"user": ["u"], "item": "a", "time": 45000}), None, log.schema)
    assert (log.pairs["time"].tolist(), later.pairs["time"].item()) == ([2, 1], 45000)


def test_a_later_file_keeps_the_order_of_day_and_month():
    later = pd.DataFrame({"user": ["u"], "item": "a", "time": "01/02/2024"})
    assert read_log(later, None, log_of(time=["25/01/2024"]).schema).pairs["time"].item() == SECONDS[0]


def test_a_row_without_a_time_stays():
    assert log_of(time=["2024-02-01", ""]).pairs["time"].isna().tolist() == [False, True]


def test_a_held_out_log_is_held_to_the_same_threshold():
    train = pd.DataFrame({"who": "u", "item": ["a", "b"], "plays": [1, 9]})
    valid = pd.DataFrame({"who": "u", "item": ["c", "b"], "plays": [2, 8]})
    train.loc[2], valid["who"] = ["v", "d", 9], "v"
    plain = pd.DataFrame({"user": "u", "item": ["b"]})
    inputs = read_inputs(train, ReadingSettings(user_column="who", min_rating=5), valid=valid, test=plain)
    assert [log.pairs["item"].iloc[0] for log in (inputs.log, inputs.valid, inputs.test)] == ["b", "b", "b"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"purchased": [1, 0], "device": ["a", "b"]}, "'purchased' runs from 0 to 1"),
        ({"Rating (1-5)": [5, 1], "device": ["a", "b"]}, "'Rating .1-5.' runs from 1 to 5"),
        ({"rate": [5, 1], "operating_system": ["a", "b"]}, "'rate' runs from 1 to 5"),
        ({"bought": [1, 0], "y": [0, 1]}, "any of the columns 'bought', 'y'"),
    ],
)
def test_a_column_that_may_mark_dislikes_is_never_ignored(extra, message):
    frame = pd.DataFrame({"user": ["a", "b"], "item": ["x", "y"]} | extra)
    with pytest.raises(LlardError, match=message):
        read_log(frame)
    assert len(read_log(frame, ReadingSettings(rating_column="none")).pairs) == 2


@pytest.mark.parametrize(
    "text",
    [
        "1 10 5\n2 11 3\n",
        "1 10 5 881250949\n2 11 3 881250950\n",
        "1 10 5 9 0\n2 11 3 8 1\n",
        "1 10 5 881250949 0\n2 11 3 881250950\n",
    ],
)
def test_ratings_without_a_header_are_not_taken_for_lists_of_items(text, tmp_path):
    (tmp_path / "log.txt").write_text(text)
    with pytest.raises(LlardError, match="header="):
        read_log(tmp_path / "log.txt")
