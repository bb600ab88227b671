"""Several files, folders, pipes, workbooks and other libraries' tables give the log that one CSV file would."""

import io
import json
import os
import sys
import threading
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from llard.data.reading import ReadingSettings, read_inputs, read_log, text_file
from llard.errors import LlardError

FRAME = pd.DataFrame(
    {
        "user": ["ann", "bob", "ann", "cy"],
        "item": ["007", "7", "b 2", "7"],
        "event": ["view", "return", "buy", "buy"],
        "time": pd.to_datetime(["2024-01-01 10:30", "2024-01-02 00:00", "2024-02-13 00:00", "2024-03-04 00:00"]),
    }
)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def events(source, **settings):
    table = read_log(source, ReadingSettings(**settings)).events.table
    return table.sort_values("time").astype({"user": str, "item": str, "kind": str}).to_numpy().tolist()


RIGHT = [["ann", "007", 1704105000, "view", pytest.approx(0.2)], ["bob", "7", 1704153600, "return", -1]]
RIGHT += [["ann", "b 2", 1707782400, "buy", 1], ["cy", "7", 1709510400, "buy", 1]]


def test_several_files_in_any_column_order_and_format():
    Path("logs").mkdir()
    FRAME[:1].to_csv("logs/a.csv", index=False)
    FRAME[1:3].iloc[:, ::-1].rename(columns={"user": "User ID", "time": "OrderDate"}).to_csv("logs/b.csv.gz", sep=";")
    FRAME[3:].to_parquet("logs/c.parquet")
    Path("logs/empty.csv").touch()
    for source in ("logs", "logs/*", ["logs/a.csv", "logs/*.*"], [FRAME[:1], "logs/b.csv.gz", Path("logs/c.parquet")]):
        assert events(source) == RIGHT


def test_ratings_under_another_name_must_be_on_the_same_scale():
    first, second = pd.DataFrame({"user": ["a"], "item": 1, "rating": 5}), pd.DataFrame({"user": ["b"], "item": 1})
    assert len(read_log([first, second.assign(stars=5)]).pairs) == 2
    with pytest.raises(LlardError, match="'score' where other files have 'rating'"):
        read_log([first, second.assign(score=5)])


def test_a_fault_in_one_of_several_files_is_placed_there():
    Path("a.csv").write_text("user,item,rating\nann,1,5\n")
    Path("b.csv").write_text("rating,item,user\n4,2,bob\ngood,3,cy\n")
    Path("c.csv").write_text("item,title\n1,One\n")
    with pytest.raises(LlardError, match=r"b\.csv, line 3: 'good'"):
        read_log(["a.csv", "b.csv"])
    with pytest.raises(LlardError, match=r"c\.csv has no column with a name like 'user'"):
        read_log(["a.csv", "c.csv"])


@pytest.mark.parametrize("partitions", [["event"], ["item", "user"]])
def test_a_folder_as_spark_writes_it(partitions):
    gappy = pd.concat([FRAME, FRAME[:1].assign(item=None)])
    gappy.to_parquet("log.parquet", partition_cols=partitions, index=False, use_deprecated_int96_timestamps=True)
    for marker in ("_SUCCESS", "._SUCCESS.crc", "_temporary/part-0.parquet"):
        Path("log.parquet", marker).parent.mkdir(exist_ok=True)
        Path("log.parquet", marker).write_text("crc")
    assert events("log.parquet") == events("log.parquet/**/*.parquet") == RIGHT
    assert events(list(Path("log.parquet").glob("*=*/**/*.parquet"))) == RIGHT  # As a shell expands a pattern.


@pytest.mark.parametrize("text", [FRAME.to_csv(), FRAME.to_json(orient="records", date_format="iso")])
def test_standard_input_and_pipes(monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert events("-") == RIGHT
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[text], daemon=True).start()
    assert events("pipe") == RIGHT


def test_a_workbook_with_notes_and_a_title():
    with pd.ExcelWriter("log.xlsx") as book:
        pd.DataFrame({"Notes": ["Exported\non Monday"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="2024", index=False, startrow=2, startcol=1)
    assert events("log.xlsx") == RIGHT
    with pd.ExcelWriter("log.xlsx", mode="a") as book:
        FRAME[:1].assign(event="flurb").to_excel(book, sheet_name="2025")
    with pytest.raises(LlardError, match="'2024', '2025' would all do"):
        read_log("log.xlsx")
    assert events("log.xlsx", sheet="2024") == RIGHT
    with pytest.raises(LlardError, match="Did you mean '2025'"):
        events("log.xlsx", sheet="2024,20255")
    with pytest.raises(LlardError, match="sheet 2025, line 2: 'flurb'"):
        events("log.xlsx", sheet="2024,2025")


def test_polars_and_arrow_tables():
    polars = pl.from_pandas(FRAME).with_columns(pl.col("event").cast(pl.Categorical))
    table = pa.Table.from_pandas(FRAME)
    for source in (polars, polars.lazy(), table, table.to_batches()[0], table.to_reader()):
        assert events(source) == RIGHT


def test_a_json_array_may_be_longer_than_a_line_may(monkeypatch):
    monkeypatch.setattr(text_file, "MAX_LINE_LENGTH", 50)
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", 30)
    FRAME.to_json("log.json", orient="records", date_format="iso")
    assert events("log.json") == RIGHT


@pytest.mark.parametrize("late", ["rating", "my_note"])
def test_a_key_that_first_appears_late(late):
    records = [{"user": "u", "item": n} | ({late: 1 + 4 * (n % 2)} if n >= 1100 else {}) for n in range(1200)]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, records)))
    log = read_log("log.jsonl", ReadingSettings(**{"rating_column": late, "min_rating": 3} if late != "rating" else {}))
    assert (log.schema.columns["rating"], len(log.pairs)) == (late, 50)


def test_steams_nested_reviews_are_refused_with_the_cause():
    Path("a.json").write_text("{'user_id': 'u', 'reviews': [{'item_id': '1', 'recommend': True}]}")
    with pytest.raises(LlardError, match="'reviews' holds lists"):
        read_log("a.json")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "iso2022_jp_2"])
def test_an_encoding_is_for_the_files_that_need_it(encoding):
    for log, items in ((encoding, "utf-8"), ("utf-8", encoding), (encoding, encoding)):
        Path("log.csv").write_text("user,item\nZoë,1\n", log)
        Path("items.csv").write_text("item,title\n1,Amélie\n", items)
        inputs = read_inputs("log.csv", ReadingSettings(encoding=encoding), items="items.csv")
        assert (inputs.log.pairs["user"].item(), inputs.items.entries["title"].item()) == ("Zoë", "Amélie")
