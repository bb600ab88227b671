"""CSV and its relatives: any usual separator, and whatever stands above the header."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from llard.data.reading.limits import MAX_LINE_LENGTH
from llard.data.reading.lines import LineTable, Row
from llard.data.reading.table import Batch
from llard.data.reading.text_file import TextFile

_SEPARATORS = ("\t", ",", ";", "|", " ")
_HEADER_LINES = 50


class _UntidyError(Exception):
    """Arrow may have read these rows wrongly."""


class DelimitedTable(LineTable):
    """Arrow reads tidy rows, at millions a second. From the first that is not, the csv module takes over, because
    Arrow knows no line numbers and lets an unclosed quote swallow the rows below it."""

    def __init__(self, file: TextFile, names: list[str], separator: str, lines_above: int) -> None:
        super().__init__(file, names)
        self.separator, self.lines_above = separator, lines_above

    @classmethod
    def with_header(cls, file: TextFile, is_header: Callable[[list[str]], bool]) -> "DelimitedTable":
        """Find the header and its separator. If no line passes for one, the likeliest is taken, for messages."""
        tables = [
            cls(file, names, separator, number)
            for number, line in enumerate(islice(file.lines(), _HEADER_LINES), 1)
            for separator in _SEPARATORS[:-1]
            if any(names := _split(line, separator))
        ]
        if not tables:
            raise file.error(1, "there is no header")
        headers = [table for table in tables if is_header(table.names)] or tables
        return max(headers, key=lambda table: (len(table.names) > 1, -table.lines_above, len(table.names)))

    @classmethod
    def without_header(cls, file: TextFile, names: list[str], first_line: str) -> "DelimitedTable":
        separator = min(_SEPARATORS, key=lambda separator: abs(len(_split(first_line, separator)) - len(names)))
        return cls(file, names, separator, 0)

    def rows(self) -> Iterator[Row]:
        reader = _reader(islice(self.file.lines(), self.lines_above, None), self.separator)
        line = self.lines_above + 1
        try:
            for fields in reader:
                if "".join(fields).strip():
                    yield line, fields
                line = self.lines_above + reader.line_num + 1
        except csv.Error as error:
            raise self.file.error(line, f'a quote is not closed, or one inside quotes is not "" ({error})') from None

    def _batches(self, keys: Sequence[str]) -> Iterator[Batch]:
        positions, done = self._positions(keys), 0
        with suppress(pa.ArrowInvalid, UnicodeError, _UntidyError):
            for batch in self._tidy_batches():
                yield [pa.nulls(len(batch), pa.string()) if at is None else batch[at] for at in positions]
                done += len(batch)
            return
        yield from self._batches_of(islice(self.rows(), done, None), positions)

    def _tidy_batches(self) -> Iterator[pa.RecordBatch]:
        names = [str(position) for position in range(len(self.names))]
        reading = pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=self.lines_above, encoding=self.file.encoding, use_threads=False
        )
        parsing = pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True)
        converting = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        with self.file.opened() as file, pyarrow.csv.open_csv(file, reading, parsing, converting) as batches:
            for batch in batches:
                text = b"".join(column.buffers()[2] for column in batch.columns)
                if b"\n" in text or b"\r" in text or b' "' in text:
                    raise _UntidyError
                filled = (pc.not_equal(pc.utf8_trim_whitespace(column), "") for column in batch.columns)
                first = next(filled)
                yield batch if pc.all(first).as_py() else batch.filter(reduce(pc.or_, chain([first], filled)))


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> "csv.Reader":  # type: ignore[name-defined]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split(line: str, separator: str) -> list[str]:
    return [field.strip() for field in next(_reader([line], separator, strict=False), [])]
