"""One id is one id by every route, and what stands for a missing one is none."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llard.data.reading import ReadingSettings, ids, read_inputs, read_log
from llard.data.vocabulary import Vocabulary
from llard.errors import LlardError


def users_of(*values):
    log = read_log(pd.DataFrame({"user": values, "item": [f"i{n}" for n in range(len(values))]}))
    return log.events.table["user"].tolist()


@pytest.mark.parametrize("route", ["csv", "jsonl", "parquet", "xlsx", "frame"])
def test_a_whole_number_is_one_id_by_every_route(tmp_path, route):
    frame, path = (
        pd.DataFrame({"CustomerID": [17850, None, 7], "StockCode": ["a", "b", "c"]}),
        tmp_path / f"log.{route}",
    )
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel, "frame": str}
    writers.get(route, lambda path: frame.to_json(path, orient="records", lines=True))(path)
    assert read_log(frame if route == "frame" else path).pairs["user"].tolist() == ["17850", "7"]


@pytest.mark.parametrize(
    ("values", "read"),
    [
        (["17850.0", "17850", "007", "7.00", "1e+05", "-3.0"], ["17850", "17850", "007", "7", "100000", "-3"]),
        (["1.0", "1.5", "NULL"], ["1.0", "1.5"]),
        (["1.0", "v2"], ["1.0", "v2"]),
        (["1", "NULL", "nan", "None", "NA", r"\N", "2.0"], ["1", "2"]),
        (["ann", "null", "NA", r"\N", "#N/A", "(not set)"], ["ann", "null", "NA"]),
    ],
)
def test_spellings(values, read):
    assert users_of(*values) == read


def test_a_null_among_names_is_pointed_out():
    assert (
        "'NULL' is taken for the id of one user"
        in read_log(pd.DataFrame({"user": ["a", "NULL"], "item": 1})).describe()
    )


@pytest.mark.parametrize(
    "value", ["9.78014E+12", "9.78014E+09", "9,78014E+12", "1.2345678901234568e+16", "1E+12", 2.0**60]
)
def test_an_id_that_has_lost_digits_is_refused(value):
    with pytest.raises(LlardError, match=r"row 2.*has been rounded"):
        users_of("043965548X", value)
    with pytest.raises(LlardError, match="has been rounded"):
        log, items = pd.DataFrame({"user": ["a"], "item": ["b"]}), pd.DataFrame({"item": ["b", value], "title": "B"})
        read_inputs(log, ReadingSettings(), items=items)


def test_a_user_column_that_is_mostly_empty_points_to_the_other():
    frame = pd.DataFrame({"user_id": ["m", None, None], "user_pseudo_id": ["1.10", "2.20", "2.2"], "item_id": 1})
    assert "--set user_column=user_pseudo_id" in read_log(frame).describe()
    assert read_log(frame, ReadingSettings(user_column="user_pseudo_id")).summary()["users"] == 3


def test_files_that_share_no_ids_show_one_of_each():
    log, other = pd.DataFrame({"user": ["a"], "item": ["0012"]}), pd.DataFrame({"user": ["a"], "item": ["12"]})
    with pytest.raises(LlardError, match=r"shares 0 of its 1 items with the log.*'12'.*'0012'"):
        read_inputs(log, ReadingSettings(), valid=other)


@given(st.lists(st.sampled_from(["a", "b", "007", "7", "", "书"]), min_size=1, max_size=30), st.integers(1, 5))
def test_ids_keep_their_numbers_as_more_are_read(monkeypatch, values, rows):
    monkeypatch.setattr(ids, "_ROWS_PER_ROUND", rows)
    monkeypatch.setattr("llard.data.reading.columnar._BATCH_ROWS", 2)
    assert users_of("z", *values) == ["z", *filter(None, values)]


def test_a_vocabulary_only_grows_and_answers_to_both_spellings():
    grown = Vocabulary(["b", "17850.0", "7"]).grown(["a", "17850", "b", "007"])
    assert grown.ids.tolist() == ["b", "17850.0", "7", "a", "007"]
    assert grown.numbers(pd.Index(["17850", "17850.0", "7.0", "007", "c"])).tolist() == [1, 1, 2, 4, -1]
