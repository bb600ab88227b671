"""Every format, and every way of saving one, gives the same log."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from llard.data.reading import ReadingSettings, read_log, sources, table, text_file
from llard.errors import LlardError

CLEAN = "user,item,rating,time\nann,007,4.5,100\nbob,7,2,200\nann,b2,3,300\ncy,7,5,400\n"
LIKED = [("ann", "007", 100), ("ann", "b2", 300), ("cy", "7", 400)]
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"item": str})
RECORDS = FRAME.to_dict("records")
ODD_IDS = ["007", "7", "0", "NA", "1e3", "9007199254740993", "书", "null", "=1+1", 'a "b", c']


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("log.csv", text)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, ReadingSettings(**settings))

    return read


def rows_of(log):
    pairs = log.pairs.filter(["user", "item", "time", "review"]).dropna(axis="columns", how="all")
    return list(pairs.itertuples(index=False, name=None))


SAVED = {
    "clean.csv": CLEAN,
    "CAPITALS.CSV": CLEAN.replace("user,item,rating,time", "User ID,movieId,RATING,Timestamp"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "spaces.txt": CLEAN.replace(",", " "),
    "pipes.txt": CLEAN.replace(",", "|"),
    "decimal_commas.csv": CLEAN.replace(",", ";").replace(".", ","),
    "bom_crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n",
    "old_mac.csv": CLEAN.replace("\n", "\r"),
    "spaces.csv": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaced_quotes.csv": CLEAN.replace(",007,", ', "007",'),
    "blank_rows.csv": CLEAN.replace("bob", "\n   \n,,,\nbob") + ",,,\n",
    "title.csv": "Ratings by user and item, exported today\n\nsep=,\n" + CLEAN,
    "title_crlf.csv": ("Ratings\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "empty_column.csv": CLEAN.replace("\n", ",\n"),
    "empty_column_in_rows.csv": CLEAN.replace("00\n", "00,\n"),
    "quoted.csv": FRAME.to_csv(index=False, quoting=1),
    "with_index.csv": FRAME.to_csv(),
    "line_breaks.csv": FRAME.assign(note="two\nlines").to_csv(index=False),
    "log.csv.gz": gzip.compress(CLEAN.encode()),
    "log.csv.bz2": bz2.compress(CLEAN.encode()),
    "log.csv.xz": lzma.compress(CLEAN.encode()),
    "log.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "log.zip": zipped(CLEAN),
    "log.parquet": FRAME.to_parquet(),
    "log.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=1),
    "literals.json.gz": gzip.compress("\n".join(map(repr, RECORDS)).encode()),
    "log.inter": CLEAN.replace("user,item,rating,time", "user_id:token,item_id:token,rating:float,timestamp:float"),
    "ratings.dat": CLEAN.partition("\n")[2].replace(",", "::"),
    "u.data": CLEAN.partition("\n")[2].replace(",", "\t"),
}


@pytest.mark.parametrize("name", SAVED)
def test_same_log_however_it_is_saved(read, name):
    log = read(SAVED[name], name)
    assert rows_of(log) == LIKED
    assert list(log.pairs.index) == [0, 2, 3]
    assert log.summary()["dropped"] == {"rating below 3": 1}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(read, encoding):
    content = CLEAN.replace("cy", "Zoë").encode(encoding)
    with pytest.raises(LlardError, match=rf"line {5 if encoding == 'cp1252' else 1}: .*--set encoding"):
        read(content)
    assert rows_of(read(content, encoding=encoding))[-1][0] == "Zoë"


@pytest.mark.parametrize("separator", [",", "\t", " ", "::"])
def test_a_file_without_a_header_needs_its_names(read, separator):
    content = CLEAN.partition("\n")[2].replace(",", separator)
    with pytest.raises(LlardError, match="--set header="):
        read(content)
    assert rows_of(read(content, header="user,item,rating,time")) == LIKED


def test_a_header_of_the_wrong_width_does_not_split_a_tab_separated_file_at_its_spaces(read):
    with pytest.raises(LlardError, match="3 fields where 2"):
        read("u1\tBand 1\tx\nu2\tBand 2\ty\n", header="user,item")


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet", None])
def test_ids_are_text(read, name):
    frame = pd.DataFrame({"user": ODD_IDS, "item": ODD_IDS[::-1]})
    saved = {
        "log.csv": frame.to_csv(index=False),
        "log.jsonl": frame.to_json(orient="records", lines=True),
        "log.parquet": frame.to_parquet(),
    }
    log = read(saved[name], name) if name else read_log(frame)
    assert rows_of(log) == list(zip(ODD_IDS, ODD_IDS[::-1], strict=True))


def test_numbers_as_ids_keep_their_spelling(read):
    assert rows_of(read('{"user": 9007199254740993, "item": 1e3}', "a.jsonl")) == [("9007199254740993", "1e3")]
    gappy = pd.DataFrame({"user": [1e15, 2, np.nan], "item": [7, "007", "x"]})
    assert rows_of(read_log(gappy)) == [("1000000000000000", "7"), ("2", "007")]


def test_a_named_index_is_a_column():
    assert rows_of(read_log(FRAME.set_index(["user", "item"]))) == LIKED


TEXTS = st.text('ab ,;"\\\n\r\t书', max_size=6)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=8), st.sampled_from(",;\t"), st.integers(8, 60))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path, monkeypatch, rows, separator, block_length):
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", block_length)
    rows = [(f"u{user}.", f"{item}.".strip()) for user, item in rows]
    path = tmp_path / "log.csv"
    pd.DataFrame(rows, columns=["user", "item"]).to_csv(path, index=False, sep=separator, lineterminator="\r\n")
    assert (
        list(
            read_log(path, ReadingSettings(quotes=True))
            .events.table[["user", "item"]]
            .itertuples(index=False, name=None)
        )
        == rows
    )


def test_no_row_is_lost_or_doubled_where_a_long_file_turns_untidy(read, monkeypatch):
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", 100_000)
    rows = [f"user-number-{row},item-number-{row}" for row in range(60_000)]
    log = read("\n".join(["user,item", *rows[:100], ",", *rows[100:50_000], "   ", *rows[50_000:]]))
    assert [",".join(row) for row in rows_of(log)] == rows
    assert log.tables.place(50_000).endswith("line 50004")


def test_quotes_that_are_plain_text(read):
    content = 'user\titem\treview\na\tb\t"Fine" film\nc\td\tsaid "no"\n'
    assert read(content).pairs["review"].tolist() == ["Fine film", 'said "no"']
    content = content.replace('Fine"', "Fine")
    with pytest.raises(LlardError, match=r"line 2.*quotes=false"):
        read(content)
    assert read(content, quotes=False).pairs["review"].tolist() == ['"Fine film', 'said "no"']


def test_files_joined_end_to_end(read):
    log = read(CLEAN + CLEAN)
    assert (rows_of(log), log.dropped["the header again"]) == (LIKED, 1)


def test_a_list_is_no_id(read):
    frame = pd.DataFrame({"user": ["a"], "item": [["b", "c"]]})
    for attempt in (
        lambda: read_log(frame),
        lambda: read(frame.to_parquet(), "a.parquet"),
        lambda: read(FRAME.to_json(), "a.json"),
    ):
        with pytest.raises(LlardError, match="each row needs one id"):
            attempt()


def test_lightgcn_lists(read):
    assert rows_of(read("0 4 5\n1 5 \n", "train.txt")) == [("0", "4"), ("0", "5"), ("1", "5")]
    with pytest.raises(LlardError, match="header=user,item"):
        read("0 4 1\n0 5 1\n", "train.txt")
    assert len(read("0 4 1\n1 5 1\n", "train.txt", header="user,items").pairs) == 4


def test_sparse_matrices(tmp_path):
    matrix = sparse.csr_array(([1, 0, 1], ([0, 0, 2], [1, 2, 0])))
    sparse.save_npz(tmp_path / "log.npz", matrix)
    assert rows_of(read_log(matrix)) == rows_of(read_log(tmp_path / "log.npz")) == [("0", "1"), ("2", "0")]
    with pytest.raises(LlardError, match="--min-rating"):
        read_log(matrix * 4)


@pytest.mark.parametrize(
    "record",
    [
        '{"reviewerID": "u", "asin": "i", "overall": 5.0, "unixReviewTime": 86400, "reviewText": "Good"}',
        '{"user_id": "u", "asin": "x", "parent_asin": "i", "rating": 5, "timestamp": 86400, "text": "Good"}',
        '{"review_id": "r", "user_id": "u", "business_id": "i", "stars": 4, "date": "1970-01-02", "text": "Good"}',
        "{u'username': u'u', u'user_id': u'9', u'product_id': u'i', u'hours': 0.1, u'date': u'1970-01-02', "
        "u'text': u'<b>Good</b>'}",
    ],
    ids=["amazon 2018", "amazon 2023", "yelp", "steam"],
)
def test_raw_dumps(read, record):
    assert rows_of(read(record, "reviews.json")) == [("u", "i", 86400, "Good")]


def test_half_an_emoji_does_not_stop_a_dump(read):
    log = read(r"{'user': 'u', 'item': 'i', 'review': u'\ud83d\ude00 \ud83d'}", "a.json")
    assert log.pairs["review"].item() == "😀 \ufffd"


def test_literals_are_never_run(read, tmp_path):
    with pytest.raises(LlardError, match="line 1"):
        read(f"{{'user': open({str(tmp_path / 'ran')!r}, 'w'), 'item': 'i'}}", "a.json")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "user,item\n", "no rows"),
        ("a.csv", "who,what\na,b\n", "It has 'who', 'what'.*user_column"),
        ("a.csv", "user,item,User\na,b,c\n", "'user' and 'User'"),
        ("a.csv", "user,item\na,b\n\nc,d,e\n", "a.csv, line 4: the row has 3 fields where 2"),
        ("a.csv", "user,item,time\na,b,1\nc,d", "line 3: the row has 2 fields where 3"),
        ("a.csv", 'user,item\na,b\nc,"d\ne,f\n', "line 3: a quote is not closed"),
        ("a.csv", 'user,item\nc,"d\ne,f\ng,"h"\n', "line 2: a quote is not closed"),
        ("a.csv", f"user,item\n{'u' * 5000},b\n", "line 2.*limit for an id"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        ("a.parquet", FRAME.to_parquet()[:-9], "Cannot read"),
        ("a.npz", "text", "not a matrix"),
        ("a.jsonl", '{"user": "a", "item": "b"}\n\n{"user": "c', "line 3: each line must be"),
        ("a.json", "[1, 2]", "array of objects"),
        ("a.xlsx", "PK", "as a workbook"),
    ],
    ids=range(15),
)
def test_a_broken_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(LlardError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("module", "limit"), [(sources, "MAX_FILE_BYTES"), (table, "MAX_ROWS"), (text_file, "MAX_LINE_LENGTH")]
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", 2)
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(LlardError, match="which is the limit"):
        read(CLEAN)
