"""Tables whose columns have types already: Parquet files, data frames and sparse matrices."""

import pickle
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from llard.data.reading.table import SAMPLE_ROWS, FileTable, Table, is_nested, picked, text_array
from llard.errors import LlardError

_BATCH_ROWS = 200_000


class ParquetTable(FileTable):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._opened() as file:
            self._require_size(file.metadata.num_rows)
            self._schema = file.schema_arrow
        self.names, self.nested = self._schema.names, _nested(self._schema)

    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        names = {key: self.names[at] for key, at in self._positions(keys).items()}
        for batch in self._typed_batches(list(names.values())):
            yield len(batch), {key: _as_text(batch[name]) for key, name in names.items()}

    def write_without(self, rows: np.ndarray, out: IO[bytes]) -> None:
        with self._opened() as file:
            codec, metadata = file.metadata.row_group(0).column(0).compression, file.metadata.metadata or {}
        with pq.ParquetWriter(out, self._schema, compression=codec.replace("UNCOMPRESSED", "NONE")) as writer:
            for batch, positions in picked(self._typed_batches(), rows):
                runs = zip(
                    [0, *(positions + 1)], [*positions, len(batch)], strict=True
                )  # `take` fails on string views.
                writer.write(pa.Table.from_batches([batch[start:stop] for start, stop in runs]).combine_chunks())
            # The footer may hold more than the schema does.
            writer.add_key_value_metadata({key: value for key, value in metadata.items() if key != b"ARROW:schema"})

    def _typed_batches(self, names: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        with self._opened() as file:
            yield from file.iter_batches(_BATCH_ROWS, columns=names)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.path.absolute(), buffer_size=2**20, pre_buffer=False) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise LlardError(f"Cannot read {self.path}: {error}") from error


class ArrowTable(Table):
    def __init__(self, table: pa.Table) -> None:
        super().__init__("the table", table.column_names, _nested(table.schema))
        self._require_size(len(table))
        self._table = table

    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        positions = self._positions(keys)
        for batch in self._table.to_batches(_BATCH_ROWS):
            yield len(batch), {key: _as_text(batch[at]) for key, at in positions.items()}


class FrameTable(Table):
    """A named index counts as a column."""

    def __init__(self, frame: pd.DataFrame, label: str) -> None:
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self.frame = frame = frame.reset_index(levels) if levels else frame
        nested = (str(name) for name, column in frame[:SAMPLE_ROWS].items() if any(map(is_nested, column)))
        Table.__init__(self, label, map(str, frame.columns), nested)
        self._require_size(len(frame))

    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        positions = self._positions(keys)
        for start in range(0, len(self.frame), _BATCH_ROWS):
            rows = self.frame.iloc[start : start + _BATCH_ROWS]
            yield len(rows), {key: _as_text(_as_array(rows.iloc[:, at])) for key, at in positions.items()}


class MatrixTable(FrameTable, FileTable):
    """An .npz or a .pkl file. SciPy is imported only for these, since it would slow every start."""

    def __init__(self, path: Path) -> None:
        from llard.data.pickles import load_matrix

        FileTable.__init__(self, path)
        self._is_pickled = path.suffix.lower() == ".pkl"
        matrix = load_matrix(path) if self._is_pickled else self._load_npz()
        FrameTable.__init__(self, entries_of(matrix, self.label), self.label)

    def write_without(self, rows: np.ndarray, out: IO[bytes]) -> None:
        from scipy.sparse import coo_array, save_npz

        from llard.data.pickles import load_pickle

        # Unlike load_matrix, load_pickle keeps the class that the user's own code expects.
        matrix = load_pickle(self.path) if self._is_pickled else self._load_npz()
        entries = matrix.tocoo()
        kept = np.delete(np.arange(entries.nnz), self.frame.index[rows])
        if matrix.format in ("csr", "csc"):  # By way of coordinates, repeats of a pair would be added up.
            rest = type(matrix)(
                (matrix.data[kept], matrix.indices[kept], kept.searchsorted(matrix.indptr)), matrix.shape
            )
        else:
            rest = type(matrix)(coo_array((entries.data[kept], (entries.row[kept], entries.col[kept])), matrix.shape))
        if self._is_pickled:
            pickle.dump(rest, out, protocol=4)
        else:
            save_npz(out, rest)

    def _load_npz(self) -> Any:
        from scipy.sparse import load_npz

        try:
            return load_npz(self.path)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise LlardError(f"{self.path} is not a matrix that scipy.sparse.save_npz wrote: {error}") from error


def entries_of(matrix: Any, label: str) -> pd.DataFrame:
    """Those that are not 0, with row and column numbers for ids. The index is each one's place among all stored."""
    if matrix.ndim != 2:
        raise LlardError(f"{label} must have a row for each user and a column for each item.")
    entries = matrix.tocoo()
    return pd.DataFrame({"user": entries.row, "item": entries.col, "weight": entries.data})[entries.data != 0]


def _nested(schema: pa.Schema) -> set[str]:
    return {field.name for field in schema if pa.types.is_nested(field.type)}


def _as_array(column: pd.Series) -> pa.Array:
    if column.dtype != object:  # Objects may be of several types, which Arrow would coerce or refuse.
        with suppress(pa.ArrowException):
            return pa.chunked_array(pa.table({"": column})[0]).combine_chunks()
    return text_array(column.astype(object).where(column.notna(), None))


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = (
            column.dictionary.cast(pa.string()).take(column.indices) if _is_view(column) else column.dictionary_decode()
        )
    if pa.types.is_floating(column.type):
        # One missing value turns a pandas column of whole ids into floats. Past 2^53 they have lost digits.
        column = column.cast(pa.float64()) if column.type == pa.float16() else column
        is_whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 2.0**53))
        whole = pc.if_else(is_whole, column, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(whole, pc.if_else(pc.or_(is_whole, pc.is_nan(column)), None, column).cast(pa.string()))
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and UUIDs.
        return text_array(column.to_pylist())


def _is_view(column: pa.DictionaryArray) -> bool:
    """polars hands over its categories as string views, which Arrow cannot decode."""
    return pa.types.is_string_view(column.type.value_type)
