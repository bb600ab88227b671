"""One mapping a line, in JSON or as a Python literal, like the Amazon, Yelp and Steam dumps; or one JSON array."""

import ast
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from llard.data.reading.table import SAMPLE_ROWS, Batch, Table, in_batches, is_nested, name_key, text_array
from llard.data.reading.text_file import TextFile
from llard.errors import LlardError

# Numbers stay as they are written, since they may be ids.
_parse_json = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


class RecordTable(Table):
    """`names` holds the keys of the first records. A key that only later ones have can be read all the same."""

    def __init__(self, file: TextFile, first_line: str) -> None:
        self.file, self.label = file, str(file.path)
        self._is_python = first_line.lstrip("{ ").startswith(("'", "u'"))
        sample = list(islice(self._records(), SAMPLE_ROWS))
        self._nested = {str(name) for record in sample for name, value in record.items() if is_nested(value)}
        self.names = list({name_key(name): str(name) for record in sample for name in record}.values())

    def holds_lists(self, name: str) -> bool:
        return name in self._nested

    def place(self, row: int) -> str:
        line, _ = next(islice(self.file.filled_lines(), row, None))
        return f"{self.label}, line {line}"

    def _batches(self, keys: Sequence[str]) -> Iterator[Batch]:
        records = ({name_key(name): value for name, value in record.items()} for record in self._records())
        for batch in in_batches([record.get(key) for key in keys] for record in records):
            yield [text_array(column) for column in zip(*batch, strict=True)]

    def _records(self) -> Iterator[dict[Any, Any]]:
        # literal_eval builds constants and nothing else: it runs no code.
        parse, kind = (ast.literal_eval, "Python dict") if self._is_python else (_parse_json, "JSON object")
        for number, line in self.file.filled_lines():
            try:
                record = parse(line)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                record = None
            if not isinstance(record, dict):
                raise self.file.error(number, f"each line must be one whole {kind}, but this is {line[:60]!r}")
            yield record


class JsonArrayTable(RecordTable):
    def place(self, row: int) -> str:
        return f"{self.label}, record {row + 1}"

    def _records(self) -> Iterator[dict[Any, Any]]:
        return iter(self._array)

    @cached_property
    def _array(self) -> list[dict[Any, Any]]:
        try:
            records = _parse_json("".join(self.file.lines()))
        except (ValueError, RecursionError) as error:
            raise LlardError(f"{self.label} is not valid JSON: {error}.") from None
        if not all(isinstance(record, dict) for record in records):
            raise LlardError(f"{self.label} must be an array of objects, one for each row.")
        return records
