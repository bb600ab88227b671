"""What every source is turned into: named columns of text, read a batch at a time."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from llard.errors import LlardError

MAX_ROWS = 1_000_000_000
BATCH_ROWS = 20_000
SAMPLE_ROWS = 1000  # A file's layout is decided on this many lines.

Batch = list[pa.Array]
T = TypeVar("T")
S = TypeVar("S", bound=Sized)


@lru_cache(maxsize=4096)
def name_words(name: Any) -> tuple[str, ...]:
    """The same words for userId, `User ID` and RecBole's user_id:token."""
    text = re.sub(r":(token|float)(_seq)?$", "", unicodedata.normalize("NFKC", str(name)).strip())
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def name_key(name: Any) -> str:
    return "".join(name_words(name))


class Table(ABC):
    """Rows are counted from 0.

    Attributes:
        label: What messages call the table.
        names: Its columns, as its source spells them.
        nested: Those of them whose first values include a list or a mapping.
        constants: The columns that its path gives, as in `day=2024-01-31/part-0.parquet`.
        skipped: How many lines looked like rows but are none, by reason, once the table has been read.
        joined_lines: How many lines continue the row above them, likewise.
    """

    def __init__(self, label: str, names: Iterable[str] = (), nested: Iterable[str] = ()) -> None:
        self.label, self.names, self.nested = label, list(names), set(nested)
        self.constants: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self.joined_lines = 0

    @abstractmethod
    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, Mapping[str, pa.Array]]]:
        """The size of each batch, and a string array for each of these name keys that the table has."""

    def place(self, row: int) -> str:
        """Where a person finds that row."""
        return f"{self.label}, row {row + 1}"

    def find_all_names(self) -> bool:
        """Read on for columns that only later rows have, and say whether there were any."""
        return False

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """These columns, trimmed, with "" for what is missing."""
        keys, rows = [name_key(name) for name in names], 0
        constants = {name_key(name): value for name, value in self.constants.items()}
        for size, columns in self._batches(keys):
            self._require_size(rows := rows + size)
            arrays = (columns[key] if key in columns else pa.repeat(constants.get(key, ""), size) for key in keys)
            yield [pc.utf8_trim_whitespace(array.fill_null("")) for array in arrays]

    def _require_size(self, rows: int) -> None:
        if rows > MAX_ROWS:
            raise LlardError(f"{self.label} has more than {MAX_ROWS:,} rows, which is the limit.")

    def _positions(self, keys: Sequence[str]) -> dict[str, int]:
        own = [name_key(name) for name in self.names]
        for key in filter(None, keys):
            if own.count(key) > 1:
                twins = " and ".join(repr(name) for name in self.names if name_key(name) == key)
                raise LlardError(f"{self.label} has the columns {twins}. Rename or remove all but one.")
        return {key: own.index(key) for key in keys if key and key in own}


class FileTable(Table):
    """A table in a file, which it can write again in the same format."""

    def __init__(self, path: Path, label: str = "", names: Iterable[str] = (), nested: Iterable[str] = ()) -> None:
        Table.__init__(self, label or str(path), names, nested)
        self.path = path
        self._first_stamp = self._stamp()

    @abstractmethod
    def write_without(self, rows: np.ndarray, out: IO[bytes]) -> None:
        """Write the file without these rows, which are sorted and distinct."""

    def require_unchanged(self) -> None:
        """Row numbers hold only for the file as it was read."""
        if self._stamp() != self._first_stamp:
            raise LlardError(f"{self.label} has changed since it was read. Try again while nothing writes to it.")

    def _stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns


class Tables:
    """One table or several, taken end to end, with their columns matched by name.

    Attributes:
        sizes: The number of rows in each, for `place`. Whoever reads them all sets it.
    """

    def __init__(self, parts: list[Table]) -> None:
        self.parts, self.sizes = parts, [MAX_ROWS]
        self.label = parts[0].label + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")

    @property
    def names(self) -> list[str]:
        spellings: dict[str, str] = {}
        for name in (name for part in self.parts for name in (*part.names, *part.constants) if name_key(name)):
            spellings.setdefault(name_key(name), name)
        return list(spellings.values())

    @property
    def nested(self) -> set[str]:
        return {name for part in self.parts for name in part.nested}

    @property
    def skipped(self) -> Counter[str]:
        return sum((part.skipped for part in self.parts), Counter[str]())

    @property
    def notes(self) -> list[str]:
        joined = sum(part.joined_lines for part in self.parts)
        return [f"{joined:,} more lines are inside quoted text, and belong to the rows above them."] * bool(joined)

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        return (batch for part in self.parts for batch in part.batches(names))

    def place(self, row: int) -> str:
        starts = np.cumsum([0, *self.sizes])
        part = int(starts.searchsorted(row, "right")) - 1
        return self.parts[part].place(row - int(starts[part]))


@dataclass(frozen=True)
class Column:
    """A whole column, as its distinct values and each row's place among them. So each value is read only once."""

    tables: Tables
    name: str
    values: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, tables: Tables, name: str, chunks: list[pa.DictionaryArray]) -> Self:
        coded = pa.chunked_array(chunks).combine_chunks()
        small = coded.indices.to_numpy().astype(np.min_scalar_type(-len(coded.dictionary) - 1))
        return cls(tables, name, coded.dictionary.to_pylist(), small)

    def only(self, rows: np.ndarray) -> Self:
        """With "" in place of the values that none of these rows has."""
        is_used = np.zeros(len(self.values), bool)
        is_used[self.codes[rows]] = True
        return replace(self, values=[value if used else "" for value, used in zip(self.values, is_used, strict=True)])

    def error(self, value: str, problem: str) -> LlardError:
        place = self.tables.place(int((self.codes == self.values.index(value)).argmax()))
        return LlardError(f"{place}: {value[:60]!r} in column {self.name!r} {problem}")


def in_batches(rows: Iterable[T]) -> Iterator[list[T]]:
    rows = iter(rows)
    while batch := list(islice(rows, BATCH_ROWS)):
        yield batch


def picked(batches: Iterable[S], rows: np.ndarray) -> Iterator[tuple[S, np.ndarray]]:
    """Each batch, with the positions in it of those of the sorted `rows` that it holds."""
    start = 0
    for batch in batches:
        low, high = np.searchsorted(rows, [start, start + len(batch)])
        yield batch, rows[low:high] - start
        start += len(batch)


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) or getattr(value, "ndim", 0) > 0


def text_array(values: Iterable[Any]) -> pa.Array:
    """Python values as text. A list or a mapping, such as Amazon's categories, becomes a list in words."""
    texts = list(map(as_text, values))
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:  # JSON and Python 2 write an emoji as two escapes, and cut texts can lack the second.
        return text_array(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts)


def as_text(value: Any) -> str:
    """A missing value is "", and a whole number has no decimal point."""
    return value if type(value) is str else ", ".join(dict.fromkeys(filter(None, _parts(value))))


def _parts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):  # One that has a name, as an author has, goes by it. Addresses describe nothing.
        texts = {key: as_text(member) for key, member in value.items()}
        described = (f"{key}: {text}" for key, text in texts.items() if not text.startswith(("http://", "https://")))
        yield from [texts["name"]] if "name" in texts else described
    elif is_nested(value):
        for member in value:
            yield from _parts(member)
    elif isinstance(value, bytes):
        yield value.decode(errors="backslashreplace")
    elif isinstance(value, float | np.floating):
        yield "" if math.isnan(value) else str(value).removesuffix(".0")
    elif value is not None:
        yield str(value)
