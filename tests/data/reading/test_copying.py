"""A copy lacks the chosen rows, and differs in nothing else."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from llard.data.reading import ReadingSettings, columnar, copy_without, read_log, require_copyable, table, text_file
from llard.data.reading.text_file import TextFile
from llard.errors import LlardError

LOG = b"user,item,rating\nann,a,5\nbob,b,1\n,c,4\ncy,d,4\ndi,e,3\n"
WITHOUT_3 = LOG.replace(b"cy,d,4\n", b"")


@pytest.fixture(autouse=True)
def small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table, "BATCH_ROWS", 3)
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 3)


def saved(name, content=LOG, **options):
    Path(name).write_bytes(content)
    return read_log(name, ReadingSettings(**options))


def copied(log, rows, name=None):
    out = Path(name or f"copy/{log.tables.parts[0].path.name}")
    copy_without(log, np.array(rows), out)
    return out


def pairs(log):
    return list(log.events.table[["user", "item"]].itertuples(index=False, name=None))


TIDY = ["{n},i{n},5,", '"{n}","é,""{n}",4,书', "{n},i{n},1,low", ",i{n},5,", "user,item,rating,note"]
UNTIDY = ['{n},i{n},5,"a\n\n, or,\r\nb"', '{n}, "i,{n}",5,x', "{n},i{n},5,x,,", '{n},i{n},5,5" \x0c\u2028disc']
BLANK = ["", ",,,", '"",\xa0,,']
CODECS = [("utf-8", "utf-8", ""), ("utf-8", "utf-8", "\ufeff"), ("utf-8-sig", "utf-8", ""), ("gb18030", "gb18030", "")]
CODECS += [("utf-16", "utf-16-be", "\ufeff"), ("utf-16", "utf-16-le", "\ufeff"), ("utf-32", "utf-32-le", "\ufeff")]


@pytest.mark.parametrize("tidy", [True, False], ids=["tidy", "untidy"])
@settings(max_examples=100)
@given(data=st.data())
def test_a_csv_loses_the_rows_that_the_reader_numbers_so(monkeypatch, tidy, data):
    monkeypatch.setattr(text_file, "BLOCK_LENGTH", data.draw(st.integers(10, 120)))
    forms = data.draw(st.lists(st.sampled_from(TIDY + BLANK + ([] if tidy else [*UNTIDY, "  "])), max_size=20))
    forms.insert(anchor := data.draw(st.integers(0, len(forms))), TIDY[0] if tidy else UNTIDY[0])
    top = data.draw(st.sampled_from(["", 'A "title\n\n'])) + "user,item,rating,note\n"
    ends = [["\n", "\r\n", "\r"] if form else ["\r\n"] for form in forms]  # A lone \n would join a \r before it.
    lines = [form.format(n=n) + data.draw(st.sampled_from(ends[n])) for n, form in enumerate(forms)]
    if data.draw(st.booleans()):
        lines[-1] = lines[-1].rstrip("\r\n")
    separator, (encoding, codec, mark) = data.draw(st.sampled_from(",;\t")), data.draw(st.sampled_from(CODECS))

    def as_bytes(lines):
        return "".join([mark, top, *lines]).replace(",", separator).encode(codec)

    log = saved("log.csv", as_bytes(lines), encoding=encoding)
    line_of = log.events.table["user"].astype(str).astype(int)  # Each user is named after their entry in `lines`.
    rows = [row for row in data.draw(st.lists(st.sampled_from(list(line_of.index)))) if line_of[row] != anchor]
    out = copied(log, rows)
    assert out.read_bytes() == as_bytes(line for n, line in enumerate(lines) if n not in set(line_of[rows]))
    again = read_log(out, ReadingSettings(encoding=encoding))
    assert pairs(again) == [pair for pair, row in zip(pairs(log), line_of.index, strict=True) if row not in rows]


A, B, C = ({"user": user, "item": "}, {é", "more": [{"a": 1.5}]} for user in "abc")


@pytest.mark.parametrize(
    ("name", "content", "rows", "expected"),
    [
        ("ratings.dat", "\ufeff1::2::5::9\r\n \n3::4::1::9\n5::6::4::9", [2, 0], "\ufeff \n3::4::1::9\n"),
        ("u.data", "\ufeff1\t2\t5\t9\n\n3\t4\t4\t9\n", [0], "\ufeff\n3\t4\t4\t9\n"),
        ("train.txt", "\ufeff0 4  5 6 \r\n\n1\n2 7 8\n3 9 4", [7, 0, 2, 5, 4], "\ufeff0  5 \r\n\n1\n3 9"),
        ("log.json", f"{A}\n\n{B}\r\n{C}", [1], f"{A}\n\n{C}"),
        ("log.jsonl", '\n{"user":1,"item":1e3}\n {"user":2,"item":2}\n', [1], '\n{"user":1,"item":1e3}\n'),
    ],
    ids=["double colons", "no header", "adjacency", "literals", "json lines"],
)
def test_other_layouts_of_text(name, content, rows, expected):
    assert copied(saved(name, content.encode()), rows).read_bytes() == expected.encode()


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("rows", [[], [0], [1], [2], [0, 1], [0, 2], [1, 2]])
def test_a_json_array_keeps_its_layout(rows, indent):
    def dumped(records):
        return f"\ufeff{json.dumps(records, indent=indent, ensure_ascii=False)}\n".encode()

    kept = [record for row, record in enumerate([A, B, C]) if row not in rows]
    assert copied(saved("log.json", dumped([A, B, C])), rows).read_bytes() == dumped(kept)


def test_a_character_with_two_codes_keeps_its_own():
    kept = b"user,item\n\xfb\xfc,\xee\xe0\n"
    assert copied(saved("log.csv", kept + b"a,b\n", encoding="cp932"), [1]).read_bytes() == kept


UNPACK = {
    "gz": gzip.decompress,
    "bz2": bz2.decompress,
    "XZ": lzma.decompress,
    "zst": lambda packed: pa.input_stream(pa.py_buffer(packed), compression="zstd").read(),
    "zip": lambda packed: zipfile.ZipFile(io.BytesIO(packed)).read("clean.csv"),
}


@pytest.mark.parametrize("ending", UNPACK)
def test_compression_follows_the_name_of_the_copy(ending):
    packed = copied(saved("log.csv"), [3], "clean.zip" if ending == "zip" else f"clean.csv.{ending}")
    assert UNPACK[ending](packed.read_bytes()) == WITHOUT_3
    assert copied(read_log(packed), [0], "plain.csv").read_bytes() == WITHOUT_3.replace(b"ann,a,5\n", b"")


@pytest.mark.parametrize(("codec", "stored_as"), [("zstd", "ZSTD"), ("none", "UNCOMPRESSED"), ("lz4", "LZ4")])
def test_parquet_keeps_its_columns_and_metadata(codec, stored_as):
    frame = pd.DataFrame({"user": pd.Categorical(list("abcdefg")), "item": np.arange(7, dtype="uint8")})
    frame = frame.assign(tags=[["x"], None, [], ["y"], [], [], []], time=pd.date_range("2020", periods=7, tz="CET"))
    whole = pa.Table.from_pandas(frame)
    with pq.ParquetWriter("log.parquet", whole.schema, compression=codec) as writer:
        writer.write_table(whole, row_group_size=4)
        writer.add_key_value_metadata({"owner": "shop"})
    before, after = pq.ParquetFile("log.parquet"), pq.ParquetFile(copied(read_log("log.parquet"), [6, 0, 3], "a.pq"))
    assert after.read().to_pylist() == whole.take([1, 2, 4, 5]).to_pylist()
    assert after.schema_arrow.equals(before.schema_arrow, check_metadata=True)
    assert after.metadata.metadata[b"owner"] == b"shop"
    assert after.metadata.row_group(0).column(0).compression == stored_as


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="Older pyarrow cannot write string views.")
def test_parquet_with_string_views():
    pq.write_table(pa.table({"user": pa.array("abcde", pa.string_view()), "item": range(5)}), "log.parquet")
    assert pairs(read_log(copied(read_log("log.parquet"), [0, 2, 3]))) == [("b", "1"), ("e", "4")]


@pytest.mark.parametrize("name", ["log.npz", "log.pkl"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_matrix])
def test_a_matrix_keeps_its_class_shape_zeros_and_repeats(name, kind):
    lists = (np.array([0, 1, 1, 1, 1], "float32"), [0, 2, 1, 1, 3], [0, 2, 4, 4, 5])
    matrix = sparse.csr_matrix(lists).tocoo() if kind is sparse.coo_matrix else kind(lists)
    sparse.save_npz("log.npz", matrix)
    Path("log.pkl").write_bytes(pickle.dumps(matrix))
    log = read_log(name)
    out = copied(log, [3, 0])
    after = sparse.load_npz(out) if name == "log.npz" else pickle.loads(out.read_bytes())
    assert (type(after), after.shape, after.dtype, after.data.tolist()) == (kind, (4, 4), "float32", [0, 1, 1])
    assert pairs(read_log(out)) == [("1", "1")] * 2


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        *[("log.csv", out, "the log itself") for out in ("log.csv", "soft.csv", "hard.csv", "new/../log.csv")],
        ("soft.csv", "~/log.csv", "the log itself"),
        ("log.csv", ".", "is a folder"),
        (".", "a.csv", "is a folder"),
        ("log.csv", "hard.csv/a.csv", "not a folder"),
        *[("log.csv", out, "End its name with .csv") for out in ("a.parquet", "a.TSV", "a.jsonl.gz", "a.xlsx")],
        *[("log.parquet", out, "End its name with .parquet") for out in ("a.csv", "a", "a.parquet.gz")],
    ],
)
def test_refusals(tmp_path, monkeypatch, source, out, message):
    monkeypatch.setenv("HOME", str(tmp_path))
    log = saved("log.csv")
    Path("soft.csv").symlink_to("log.csv")
    Path("hard.csv").hardlink_to("log.csv")
    Path("log.parquet").touch()
    with pytest.raises(LlardError, match=message):
        require_copyable(Path(source), Path(out))
    if "End its name" not in message and source == "log.csv":
        with pytest.raises(LlardError, match=message):
            copied(log, [0], out)
    assert Path("log.csv").read_bytes() == LOG


@pytest.mark.parametrize("rows", [[-1], [5], [True, False]])
def test_only_row_numbers_are_taken(rows):
    with pytest.raises(ValueError, match="from 0 to 4"):
        copied(saved("log.csv"), rows)


def test_a_frame_has_no_file_to_copy():
    with pytest.raises(LlardError, match="not the DataFrame"):
        copied(read_log(pd.DataFrame([A]).drop(columns="more")), [0], "a.csv")


def test_a_log_that_has_changed_is_refused():
    log = saved("log.csv")
    Path("log.csv").write_bytes(WITHOUT_3)
    with pytest.raises(LlardError, match="has changed"):
        copied(log, [3])


def test_a_failure_leaves_the_earlier_copy(tmp_path, monkeypatch):
    def interrupted(*_):
        yield b"user"
        raise OSError("No space left")

    log = saved("log.csv")
    out = copied(log, [3])
    monkeypatch.setattr(TextFile, "edited", interrupted)
    with pytest.raises(LlardError, match=r"Cannot write.*No space"):
        copied(log, [0])
    assert [path.read_bytes() for path in out.parent.iterdir()] == [WITHOUT_3]
