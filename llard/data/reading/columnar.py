"""Tables whose columns have types already: Parquet files, DataFrames and sparse matrices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from llard.data.reading.table import SAMPLE_ROWS, Batch, Table, is_nested, text_array
from llard.errors import LlardError

_BATCH_ROWS = 200_000


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        self.path, self.label = path, str(path)
        with self._opened() as file:
            self._require_size(file.metadata.num_rows)
            self._schema = file.schema_arrow
        self.names = self._schema.names

    def holds_lists(self, name: str) -> bool:
        return pa.types.is_nested(self._schema.types[self.names.index(name)])

    def _batches(self, keys: Sequence[str]) -> Iterator[Batch]:
        names = [None if at is None else self.names[at] for at in self._positions(keys)]
        with self._opened() as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=list(dict.fromkeys(filter(None, names)))):
                yield [_as_text(pa.nulls(len(batch)) if name is None else batch[name]) for name in names]

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.path.absolute()) as file:
                yield file
        except (OSError, pa.ArrowException) as error:
            raise LlardError(f"Cannot read {self.path}: {error}") from error


class FrameTable(Table):
    """A named index counts as a column."""

    def __init__(self, frame: pd.DataFrame, label: str) -> None:
        self._require_size(len(frame))
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self.frame, self.label = frame.reset_index(levels) if levels else frame, label
        self.names = [str(name) for name in self.frame.columns]

    @classmethod
    def of_matrix(cls, matrix: Any, label: str) -> "FrameTable":
        """Rows are users and columns are items, and their numbers are their ids."""
        if matrix.ndim != 2:
            raise LlardError(f"{label} must have a row for each user and a column for each item.")
        entries = matrix.tocoo()
        frame = pd.DataFrame({"user": entries.row, "item": entries.col, "weight": entries.data})
        return cls(frame[entries.data != 0], label)

    def holds_lists(self, name: str) -> bool:
        return any(map(is_nested, self.frame.iloc[:SAMPLE_ROWS, self.names.index(name)]))

    def _batches(self, keys: Sequence[str]) -> Iterator[Batch]:
        positions = self._positions(keys)
        for start in range(0, len(self.frame), _BATCH_ROWS):
            rows = self.frame.iloc[start : start + _BATCH_ROWS]
            yield [_as_text(pa.nulls(len(rows)) if at is None else _as_array(rows.iloc[:, at])) for at in positions]


def _as_array(column: pd.Series) -> pa.Array:
    if column.dtype != object:  # Objects may be of several types, which Arrow would coerce or refuse.
        with suppress(pa.ArrowException):
            return pa.chunked_array(pa.table({"": column})[0]).combine_chunks()
    return text_array(column.astype(object).where(column.notna(), None))


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):  # One missing value turns a pandas column of whole ids into floats.
            column = column.cast(pa.int64())
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    try:
        return column.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and UUIDs.
        return text_array(column.to_pylist())
