"""Whatever the input, every line is read, reported or refused, and a copy lacks only the rows that were named."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llard.data.reading import ReadingSettings, copy_without, read_log, text_file
from llard.errors import LlardError

NOTES = ["fine", "", '"Great', 'the 12"', '"so" so', 'a "b" c', '"', '""', '"quoted"', r"say \"hi\"", " "]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(NOTES) | st.none(), min_size=1, max_size=12),
    st.sampled_from(",;\t|"),
    st.integers(0, 2),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(10, 200),
    st.booleans(),
    st.data(),
)
def test_stray_quotes_never_cost_a_row(monkeypatch, notes, separator, place, end, block_length, unnamed, data):
    """Each line is one row, written with no quoting. None stands for a blank line."""
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", block_length)

    def line(user, item, note):
        return separator.join([*[user, item][:place], note, *[user, item][place:]]) + end

    lines = [end if note is None else line(f"u{n}", str(n), note) for n, note in enumerate(["first", *notes])]
    Path("log.csv").write_bytes(
        "".join([top := line("user", "item", "note").replace(end, separator * unnamed + end), *lines]).encode()
    )
    try:
        log = read_log("log.csv")
    except LlardError as refusal:
        assert re.search(r"line \d+: .*quote", str(refusal))
        log = read_log("log.csv", ReadingSettings(quotes=False))
    numbers = log.events.table["item"].astype(str).astype(int)
    assert numbers.tolist() == [n for n, text in enumerate(lines) if text != end]
    facts = log.summary()
    assert facts["rows"] == facts["interactions"] + sum(facts["dropped"].values()) == len(numbers)
    gone = data.draw(st.lists(st.sampled_from(list(numbers.index)), unique=True))
    copy_without(log, np.array(gone), Path("copy.csv"))
    kept = [text for n, text in enumerate(lines) if n not in set(numbers[gone])]
    assert Path("copy.csv").read_bytes().decode() == "".join([top, *kept])


@settings(max_examples=300)
@given(st.text('a1,,,"" \n\n\r\\', max_size=60), st.integers(4, 40))
def test_any_text_is_refused_or_accounted_for_line_by_line(monkeypatch, text, block_length):
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", block_length)
    Path("log.csv").write_bytes(f"user,item\nu,i\n{text}".encode())
    try:
        log = read_log("log.csv")
    except LlardError as refusal:
        assert "log.csv, line " in str(refusal)
        return
    (table,), lines = log.tables.parts, text_file.lines_of(f"u,i\n{text}")
    spans = np.vstack(list(table._spans())) - 2
    in_rows = [line for first, last in spans for line in range(first, last + 1)]
    assert len(in_rows) == len(set(in_rows)) == log.source_rows + table.joined_lines
    assert not re.search(r"[a1\\]", "".join(line for number, line in enumerate(lines) if number not in in_rows))


def test_two_stray_quotes_far_apart_are_named(monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", 5000)
    rows = [f"u{n % 50},{n},good" for n in range(4500)]
    rows[700], rows[3690] = 'u1,700,"Great', 'u2,3690,the 12"'
    Path("log.csv").write_text("\n".join(["user,item,review", *rows]))
    with pytest.raises(LlardError, match="line 702: a quote opens here and closes 2,990 lines on"):
        read_log("log.csv")
    assert read_log("log.csv", ReadingSettings(quotes=False)).source_rows == 4500


def test_swallowed_rows_need_not_look_like_those_that_are_left():
    Path("log.csv").write_text('user,item,review\n1,0316,"good\n2,B002X,fine\n3,The Matrix,12"\n')
    with pytest.raises(LlardError, match="line 2: a quote opens here"):
        read_log("log.csv")


def test_reviews_with_line_breaks_and_commas_are_one_row_each():
    reviews = ["Good.\nWarm, soft, and cheap", "Pros:\nlight, small, quiet\n\nCons: none", "1,000 pieces\nFun"]
    pd.DataFrame({"user": list("abc"), "item": [1, 2, 3], "review": reviews}).to_csv("log.csv", index=False)
    log = read_log("log.csv")
    assert log.pairs["review"].tolist() == [" ".join(review.split()) for review in reviews]
    assert "5 more lines are inside quoted text" in log.describe()


@pytest.mark.parametrize(
    "second", ["item,user", "itemId,userId", '\ufeff"Item","User"', "product_id,customer_id", "User-ID,Item-ID"]
)
def test_a_joined_file_with_other_columns_is_refused_at_its_header(second):
    Path("log.csv").write_text(f"user,item\nann,1\nbob,2\n{second}\n3,cy\n", "utf-8")
    with pytest.raises(LlardError, match="line 4: a second header"):
        read_log("log.csv")


def test_joined_files_that_swap_other_columns_than_the_ids():
    Path("log.csv").write_text("user,item,rating,time\nann,1,5,1\nuser,item,time,rating\nbob,2,1,5\n")
    with pytest.raises(LlardError, match="line 3: a second header"):
        read_log("log.csv")


@pytest.mark.parametrize("part", ['\ufeff"user","item","rating"\n{0},7.0,5\n', '\ufeff{{"user": "{0}", "item": 7}}\n'])
def test_each_joined_file_may_have_a_byte_order_mark(part):
    Path("log.txt").write_text(part.format("ann") + part.format("bob"), "utf-8")
    assert read_log("log.txt").pairs[["user", "item"]].to_numpy().tolist() == [["ann", "7"], ["bob", "7"]]


def test_a_last_row_of_totals_is_no_user_but_a_user_may_be_called_total():
    Path("log.csv").write_text("user,item,rating\nann,1,5\nbob,2,4\nTotal,3,9\n")
    assert read_log("log.csv").dropped == {"a row of totals": 1}
    Path("log.csv").write_text("user,item\nTotal,1\nbob,2\nTotal,3\n")
    assert len(read_log("log.csv").pairs) == 3
    Path("log.csv").write_text("item,user\nHeat,bob\nTotal,cy\n")
    assert len(read_log("log.csv").pairs) == 2


@pytest.mark.parametrize("header", ["user,item,note", "user,item,note,"])
def test_a_lone_quote_at_the_end_of_the_file_is_refused(header):
    Path("log.csv").write_text(f'{header}\nu0,0,first\nu1,1,"\n')
    with pytest.raises(LlardError, match=r"line 3: .*quote"):
        read_log("log.csv")
