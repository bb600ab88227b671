"""Tables as CSV, JSON lines or Parquet, on standard output or in a file."""

import csv
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from llard.cli.arguments import TableFormat
from llard.errors import LlardError
from llard.files import replacing, writing
from llard.progress import say
from llard.recommender import Recommender

_ROWS_PER_BLOCK = 1_000_000
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n]"
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_ENDINGS = {f".{known}": known for known in TableFormat} | dict.fromkeys(["", ".txt"], TableFormat.CSV)

Role = Literal["user", "item"]


def in_blocks(recommender: Recommender, role: Role, asked: list[str] | None, k: int) -> list[Any]:
    """The ids to answer for, by default all, in blocks whose lists fit in memory."""
    ids, size = require_some_known(recommender, role, asked), max(_ROWS_PER_BLOCK // max(k, 1), 100)
    return [ids[start : start + size] for start in range(0, max(len(ids), 1), size)]


def require_some_known(recommender: Recommender, role: Role, asked: list[str] | None) -> pd.Index:
    """The ids that were asked for, by default all."""
    known = recommender.users if role == "user" else recommender.items
    ids = known if asked is None else pd.Index(asked, dtype=str).str.strip().unique()
    if asked and not recommender.knows(role, ids).any():
        named = ", ".join(map(repr, ids[:10])) + (", nor any of the others" if len(ids) > 10 else "")
        raise LlardError(f"The model has no {role} {named}. Its ids are like {known[0]!r}.")
    return ids


def with_titles(tables: Iterable[pd.DataFrame], column: str, titles: pd.Series) -> Iterator[pd.DataFrame]:
    return (table.assign(title=table[column].map(titles)) for table in tables)


def write_tables(tables: Iterable[pd.DataFrame], table_format: TableFormat | None, out: Path | None) -> None:
    """As one table. There is always at least one."""
    out = None if out is None or str(out) == "-" else out.expanduser()
    if out and not table_format and (table_format := _ENDINGS.get(out.suffix.lower())) is None:
        raise LlardError(
            f"{out} does not end in .csv, .jsonl or .parquet. Rename it, or say which it is with --format."
        )
    table_format = table_format or TableFormat.CSV
    if table_format == TableFormat.PARQUET and out is None and sys.stdout.isatty():
        raise LlardError("Parquet is not text. Name a file with --out, or redirect the output.")
    with writing(out) if out else nullcontext(sys.stdout.buffer) as file:
        _WRITERS[table_format](iter(tables), file)
        file.flush()


def _write_csv(tables: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    for number, table in enumerate(tables):
        inert = table.assign(**{name: _as_inert_text(table[name]) for name in _text_columns(table)})
        as_csv = partial(inert.to_csv, index=False, header=number == 0, lineterminator="\n")
        text = as_csv()
        # With these line ends the csv module leaves a carriage return unquoted, and it would split its row.
        file.write((as_csv(quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text).encode())


def _write_jsonl(tables: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    for table in filter(len, tables):
        file.write(table.to_json(orient="records", lines=True, force_ascii=False).encode())


def _write_parquet(tables: Iterator[pd.DataFrame], file: IO[bytes]) -> None:
    first = next(tables)
    texts = _text_columns(first)
    schema = pa.schema(
        {name: pa.string() if name in texts else pa.from_numpy_dtype(first[name].dtype) for name in first}
    )
    with pq.ParquetWriter(file, schema) as writer:
        for table in chain([first], tables):
            writer.write(pa.Table.from_pandas(table, schema, preserve_index=False))


_WRITERS = {TableFormat.CSV: _write_csv, TableFormat.JSONL: _write_jsonl, TableFormat.PARQUET: _write_parquet}


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in ("rank", "score", "noise")]


def _as_inert_text(texts: pd.Series) -> pd.Series:
    """An apostrophe keeps a spreadsheet from running what looks like a formula. A number such as -5 is none."""
    texts = texts.astype(str)
    is_formula = texts.str.match(_FORMULA)
    return texts.mask(is_formula & ~texts.str.fullmatch(_NUMBER), "'" + texts) if is_formula.any() else texts


def write_vectors(vectors: pd.DataFrame, path: Path) -> None:
    """The columns are `id` and `vector`, a list of float32."""
    rows = pa.FixedSizeListArray.from_arrays(vectors.to_numpy().ravel(), vectors.shape[1])
    with replacing(path) as scratch:
        pq.write_table(pa.table({"id": pa.array(vectors.index.tolist()), "vector": rows}), scratch)
    say(f"Wrote {len(vectors):,} vectors to {path}")
