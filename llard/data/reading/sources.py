"""Tell what kind of table a source holds."""

import csv
import glob
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from llard.data.reading.columnar import ArrowTable, FrameTable, MatrixTable, ParquetTable, entries_of
from llard.data.reading.delimited import DelimitedTable
from llard.data.reading.records import JsonArrayTable, ListsTable, RecordTable
from llard.data.reading.settings import ReadingSettings
from llard.data.reading.table import SAMPLE_ROWS, Table, Tables, as_text
from llard.data.reading.text_file import TextFile
from llard.errors import LlardError
from llard.settings import require_known

# A path, a pattern, "-" for standard input, a pandas, polars or Arrow table, a sparse matrix, or a list of these.
TableSource: TypeAlias = Any
IsHeader = Callable[[list[str]], bool]

MAX_FILE_BYTES = 100 * 2**30
STANDARD_INPUT = "-"
_PARQUET, _MATRIX = (".parquet", ".pq"), (".npz", ".pkl")
BINARY_ENDINGS = (*_PARQUET, *_MATRIX)
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The older MovieLens files have no header, and are known by name.
_MOVIELENS_HEADERS = {
    r"ratings\.dat|u\.data|u[1-5ab]\.(base|test)": ["user", "item", "rating", "time"],
    r"movies\.dat": ["item", "title", "genres"],
    r"u\.item": ["item", "title", *(f"column {number}" for number in range(3, 25))],
}


def open_tables(source: TableSource, settings: ReadingSettings, is_header: IsHeader, header: str | None) -> Tables:
    """`is_header` knows a header by its names, among any titles above it. `header` names columns that lack one."""
    parts: list[Table] = []
    seen: set[Path] = set()  # Patterns may overlap.
    sources = source if isinstance(source, list | tuple) else [source]
    for one in sources:
        if not isinstance(one, str | os.PathLike):
            parts.append(_in_memory(one))
            continue
        for path in (path for path in files_of(one) if path.resolve() not in seen):
            seen.add(path.resolve())
            for table in _open_file(path, settings, is_header, header):
                if len(sources) > 1 or Path(one) != path or isinstance(table, ParquetTable):
                    table.constants = _partitions(path)
                parts.append(table)
    if not parts:
        raise LlardError(f"{', '.join(map(str, sorted(seen))) or 'The list of logs'} is empty.")
    return Tables(parts)


def files_of(name: str | os.PathLike[str]) -> list[Path]:
    """A file, or those that a pattern or a folder holds, without the hidden ones and Spark's _SUCCESS."""
    path = Path(name).expanduser()
    if os.fspath(name) == STANDARD_INPUT or (path.exists() and not path.is_dir()):
        return [path]
    if not path.is_dir():
        if not (matches := sorted(glob.glob(str(path), recursive=True))):  # noqa: PTH207
            raise LlardError(
                f"{path} does not exist." if glob.escape(str(path)) == str(path) else f"Nothing matches {path}."
            )
        return [file for match in map(Path, matches) if not _is_marker(match, path) for file in files_of(match)]
    if (path / "_delta_log").exists():
        raise LlardError(f"{path} is a Delta table, whose files include rows that were deleted. Export it as Parquet.")
    if not (files := [file for file in sorted(path.rglob("*")) if file.is_file() and not _is_marker(file, path)]):
        raise LlardError(f"{path} is a folder with no files to read.")
    return files


def rlmrec_folder(source: TableSource, *others: TableSource | None) -> Path | None:
    """The source as a path, if it is no table but a whole split in RLMRec's layout, which takes no `others`."""
    source = source[0] if isinstance(source, list | tuple) and len(source) == 1 else source
    folder = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if not folder or not (folder / "trn_mat.pkl").is_file():
        return None
    if any(other is not None for other in others):
        raise LlardError(f"{folder} is an RLMRec folder, which brings its own validation pairs and texts.")
    return folder


def _is_marker(found: Path, named: Path) -> bool:
    """Hidden, or like _SUCCESS and _temporary."""
    return any(re.fullmatch(r"(\.|~\$).*|_[^.=]*", part) for part in {*found.parts} - {*named.parts})


def _partitions(path: Path) -> dict[str, str]:
    folders = takewhile(lambda folder: "=" in folder, reversed(path.parent.parts))
    pairs = (unquote(folder).partition("=") for folder in folders)
    return {key: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for key, _, value in pairs}


def _in_memory(source: Any) -> Table:
    if isinstance(source, pd.DataFrame):
        return FrameTable(source, "the DataFrame")
    if hasattr(source, "tocoo"):
        return FrameTable(entries_of(source, "the matrix"), "the matrix")
    source = source.collect() if hasattr(source, "collect_schema") and hasattr(source, "collect") else source
    if not hasattr(source, "__arrow_c_stream__") or not hasattr(source, "schema"):
        kinds = "a path, a pandas, polars or Arrow table, or a SciPy sparse matrix"
        raise LlardError(f"Expected {kinds}, not a {type(source).__name__}.")
    try:
        return ArrowTable(pa.table(source))
    except pa.ArrowException as error:
        raise LlardError(f"Cannot read the table, which has a type of column that Arrow lacks: {error}") from error


def _open_file(path: Path, settings: ReadingSettings, is_header: IsHeader, header: str | None) -> list[Table]:
    """An empty file has no table."""
    ending = path.suffix.lower()
    if str(path) == STANDARD_INPUT or not path.is_file():
        return _open_text(_spooled(path, settings.encoding), settings, is_header, header)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LlardError(f"{path} is over {MAX_FILE_BYTES // 2**30} GiB, which is the limit.")
    with path.open("rb") as file:  # Hive and Athena give their files no ending.
        if ending in _PARQUET or (not ending and file.read(4) == b"PAR1"):
            return [ParquetTable(path)]
    if ending in _MATRIX:
        return [MatrixTable(path)]
    if ending in WORKBOOKS:
        return _open_workbook(path, settings, is_header, header)
    return _open_text(
        TextFile(path, "latin-1" if path.name == "u.item" else settings.encoding), settings, is_header, header
    )


def _spooled(path: Path, encoding: str) -> TextFile:
    """A pipe can be read only once, so it goes into a temporary file."""
    folder, is_input = TemporaryDirectory(prefix="llard-"), str(path) == STANDARD_INPUT
    copy = Path(folder.name, path.name)
    with copy.open("wb") as file:
        if is_input:
            shutil.copyfileobj(sys.stdin.buffer, file)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, file)
    return TextFile(copy, encoding, "standard input" if is_input else str(path), folder)


def _open_workbook(path: Path, settings: ReadingSettings, is_header: IsHeader, header: str | None) -> list[Table]:
    """Each sheet is written as CSV, a row to a line, so that titles and totals are treated as they are there."""
    folder, plain = TemporaryDirectory(prefix="llard-"), ReadingSettings(quotes=True)
    sheets: dict[str, Table] = {}
    for number, (name, rows) in enumerate(_sheets(path)):
        with (copy := Path(folder.name, f"{number}.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([re.sub(r"[\r\n]+", " ", as_text(cell)) for cell in row] for row in rows)
        for table in _open_text(TextFile(copy, label=f"{path}, sheet {name}", owner=folder), plain, is_header, header):
            sheets[name] = table
    named = [name.strip() for name in (settings.sheet or "").split(",")]
    if is_chosen := any(name in sheets for name in named):  # Otherwise the setting is for another workbook.
        for name in named:
            require_known(name, sheets, f"sheet of {path}")
        sheets = {name: sheets[name] for name in named}
    fitting = [name for name, table in sheets.items() if is_header(table.names)] or list(sheets)[:1]
    if len(fitting) > 1 and not is_chosen:
        raise LlardError(f"{path}: the sheets {', '.join(map(repr, fitting))} would all do. Add --set sheet=NAME,NAME.")
    return [sheets[name] for name in fitting]


def _sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    import python_calamine

    try:
        with python_calamine.CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                yield name, workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    except python_calamine.CalamineError as error:
        raise LlardError(f"Cannot read {path} as a workbook: {error}") from error


def _open_text(file: TextFile, settings: ReadingSettings, is_header: IsHeader, header: str | None) -> list[Table]:
    start = next((block.lstrip() for block in file.blocks(whole_lines=False) if block.strip()), "")[:SAMPLE_ROWS]
    if not start:
        return []
    if "\0" in start[:20]:
        raise file.encoding_error(1)
    is_json = file.name.endswith((".json", ".jsonl", ".ndjson"))
    if re.match(r"\[" if is_json else r"\[\s*\{", start):
        return [JsonArrayTable(file, start)]
    if is_json or start.startswith("{"):
        return [RecordTable(file, start)]
    sample = [line for _, line in islice(file.filled_lines(), SAMPLE_ROWS)]
    known = (names for pattern, names in _MOVIELENS_HEADERS.items() if re.fullmatch(pattern, file.name))
    names = [name.strip() for name in header.split(",")] if header else next(known, None)
    if names == ["user", "items"] or (names is None and file.name.endswith(".txt") and ListsTable.fits(sample)):
        return [ListsTable(file, ["user", "item"])]
    table = DelimitedTable.with_header(file, is_header, settings.quotes)
    # The option serves a log and its test file alike, and one of them may have a header after all.
    if names is None or is_header(table.names):
        return [table]
    return [DelimitedTable.without_header(file, names, sample[0], settings.quotes)]
