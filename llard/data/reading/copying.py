"""Copy a log without some of its rows, and leave all else in it as it is."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import localtime
from typing import IO

import numpy as np
from fsspec.compression import compr
from fsspec.utils import infer_compression

from llard.data.reading.log import Log
from llard.data.reading.sources import BINARY_ENDINGS, WORKBOOKS, files_of
from llard.data.reading.table import FileTable
from llard.data.reading.text_file import TextFile, plain_name
from llard.errors import LlardError
from llard.files import writing

_SYNONYMS = {".pq": ".parquet", ".ndjson": ".jsonl", ".tab": ".tsv"}
# Other endings, such as .txt and .dat, promise nothing, so any text may have them.
_FORMATS = {
    *BINARY_ENDINGS,
    *WORKBOOKS,
    *(".csv", ".tsv", ".json", ".jsonl", ".xml", ".npy", ".pickle", ".feather", ".arrow", ".orc", ".avro", ".h5"),
    *(".db", ".sqlite", ".tar", ".tgz", ".7z", ".rar", ".lz4", ".numbers"),
}


def require_copyable(source: Path, out: Path) -> None:
    """Refuse what the two paths show to be wrong, without reading any row."""
    source, out = source.expanduser(), out.expanduser()
    if files_of(source) != [source]:
        raise LlardError(f"{source} is a folder or a pattern. A copy is made of one file at a time.")
    try:
        _require_writable(source, out)
    except OSError as error:
        raise LlardError(f"Cannot write {out}: {error}") from error
    own = _ending(TextFile(source).name)
    if own in BINARY_ENDINGS:
        fits, advice = _ending(out.name) == own, f"End its name with {own}"
    else:
        own = ".csv" if own in WORKBOOKS else own
        fits = _ending(plain_name(out)) not in _FORMATS - {own} or not source.is_file()
        advice = f"End its name with {own or '.txt'}, and add .gz, .bz2, .xz, .zst or .zip to compress it"
    if not fits:
        raise LlardError(f"The copy of {source} cannot be called {out.name}, which is another format. {advice}.")


def copy_without(log: Log, rows: np.ndarray, out: Path) -> None:
    """Write the file that `log` was read from to `out`, without `rows`: labels of its events, in any order."""
    (table, *others), out, rows = log.tables.parts, out.expanduser(), np.unique(rows)
    if others or not isinstance(table, FileTable):
        raise LlardError(f"Only a log that was read from one file can be copied, not {log.tables.label}.")
    if len(rows) and (rows.dtype.kind not in "iu" or rows[0] < 0 or rows[-1] >= log.tables.sizes[0]):
        raise ValueError(f"Row numbers must be integers from 0 to {log.tables.sizes[0] - 1}.")
    name = Path(plain_name(out))
    table.require_unchanged()
    try:
        _require_writable(table.path, out)
        with writing(out) as file:
            with _packed(file, out, name.stem + (name.suffix or _ending(TextFile(table.path).name))) as content:
                table.write_without(rows.astype(np.int64), content)
            table.require_unchanged()
    except OSError as error:
        raise LlardError(f"Cannot write {out}: {error}") from error


@contextmanager
def _packed(file: IO[bytes], out: Path, member: str) -> Iterator[IO[bytes]]:
    compression = infer_compression(out.name)
    if compression is None:
        yield file
    elif compression == "zip":  # fsspec's own would end at 2 GiB.
        entry = zipfile.ZipInfo(member, localtime()[:6])
        entry.compress_type = zipfile.ZIP_DEFLATED
        with zipfile.ZipFile(file, "w") as archive, archive.open(entry, "w", force_zip64=True) as content:
            yield content
    else:  # Python's level 9 of gzip is much slower, for little gain.
        options = {"filename": member, "compresslevel": 3} if compression == "gzip" else {}
        with compr[compression](file, mode="wb", **options) as content:
            yield content


def _require_writable(source: Path, out: Path) -> None:
    resolved = Path(os.path.realpath(out))  # "new/../log.csv" does not exist until its folder is made.
    if resolved.exists() and source.exists() and resolved.samefile(source):
        raise LlardError(f"{out} is the log itself, which is never written over. Give the copy another name.")
    if resolved.exists() and not resolved.is_file():
        raise LlardError(f"{out} is a {'folder' if resolved.is_dir() else 'pipe or device'}. Name a file for the copy.")
    folder = next(parent for parent in resolved.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise LlardError(f"Cannot write {out}: {folder} is not a folder that you may write to.")


def _ending(name: str) -> str:
    ending = Path(name).suffix.lower()
    return _SYNONYMS.get(ending, ending)
