"""Text that is no CSV: mappings in JSON or as Python literals, like Amazon's and Steam's, and LightGCN's lists."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from llard.data.reading.table import SAMPLE_ROWS, in_batches, is_nested, name_key, text_array
from llard.data.reading.text_file import Edit, TextFile, TextTable, lines_of
from llard.errors import LlardError

# Numbers stay as they are written, since they may be ids.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_BETWEEN_RECORDS = re.compile(r"\s*(,\s*|\]\s*\Z)")


class RecordTable(TextTable):
    """One mapping a line. `names` grows as records with new keys are read."""

    def __init__(self, file: TextFile, start: str) -> None:
        super().__init__(file)
        self._is_python = start.lstrip("{ ").startswith(("'", "u'"))
        sample = list(islice(self._records(), SAMPLE_ROWS))
        self.nested = {str(name) for record in sample for name, value in record.items() if is_nested(value)}
        self._note_keys(sample)

    def find_all_names(self) -> bool:
        before = len(self.names)
        for records in in_batches(self._records()):
            self._note_keys(records)
        return len(self.names) > before

    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        for records in in_batches(self._records()):
            columns: dict[str, list[Any]] = {}
            for name in self._note_keys(records):
                if (key := name_key(name)) in keys:
                    earlier = columns.get(key) or [None] * len(records)  # Another spelling of the same key.
                    columns[key] = [record.get(name, value) for record, value in zip(records, earlier, strict=True)]
            yield len(records), {key: text_array(values) for key, values in columns.items()}

    def _note_keys(self, records: list[dict[Any, Any]]) -> list[Any]:
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        self.names = list(dict.fromkeys([*self.names, *map(str, keys)]))
        return keys

    def _records(self) -> Iterator[dict[Any, Any]]:
        # literal_eval builds constants and nothing else: it runs no code.
        parse, kind = (ast.literal_eval, "Python dict") if self._is_python else (_JSON.decode, "JSON object")
        for number, line in self.file.filled_lines():
            try:
                record = parse(line)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                record = None
            if not isinstance(record, dict):
                raise self.file.error(number, f"each line must be one whole {kind}, but this is {line[:60]!r}")
            yield record


class JsonArrayTable(RecordTable):
    """The text is held in memory, and its records are made one by one."""

    def place(self, row: int) -> str:
        return f"{self.label}, record {row + 1}"

    def _records(self) -> Iterator[dict[Any, Any]]:
        return (record for record, _, _ in self._located())

    def _edits(self, rows: np.ndarray) -> Iterator[Edit]:
        """Records need not have lines of their own, so one edit covers the whole file."""
        text, gone, kept = self._text, set(rows.tolist()), list[str]()
        done = first = text.index("{")
        for row, (_, start, end) in enumerate(self._located()):
            if row not in gone:  # Each takes along the comma before it, which the first must not have.
                kept.append(text[done if kept else start : end])
            done = end
        yield 1, len(lines_of(text)), "".join([text[:first], *kept, text[done:]])

    @cached_property
    def _text(self) -> str:
        return "".join(self.file.blocks(whole_lines=False))

    def _located(self) -> Iterator[tuple[dict[Any, Any], int, int]]:
        text = self._text
        gap = re.compile(r"\s*\[\s*(\]\s*\Z|)").match(text)
        try:
            while gap and not gap[1].startswith("]"):
                record, end = _JSON.raw_decode(text, gap.end())
                if not isinstance(record, dict):
                    raise LlardError(f"{self.label} must be an array of objects, one for each row.")
                yield record, gap.end(), end
                if not (gap := _BETWEEN_RECORDS.match(text, end)):
                    raise json.JSONDecodeError("Expecting ',' or a last ']'", text, end)
        except (ValueError, RecursionError) as error:
            raise LlardError(f"{self.label} is not valid JSON: {error}.") from None


class ListsTable(TextTable):
    """LightGCN's train.txt: a user and then all their items on each line."""

    @staticmethod
    def fits(sample: list[str]) -> bool:
        """Lines of `user item rating time` look much the same. But they repeat users, or are short and all as long."""
        lines = [line.split() for line in sample]
        widths = set(map(len, lines))
        is_numbers = all(re.fullmatch(r"\d{1,8}( +\d{1,8})*", line) for line in sample)  # A time has more digits.
        is_table = len(widths) == 1 and 3 <= max(widths) <= 10
        is_pairs = max(widths) == 2 and all(re.fullmatch(r"[\d ]+", line) for line in sample)
        return is_pairs or (is_numbers and not is_table and len({line[0] for line in lines}) == len(lines))

    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        for pairs in in_batches(self._pairs()):
            _, users, items = zip(*pairs, strict=True)
            yield len(pairs), {"user": pa.array(users), "item": pa.array(items)}

    def _spans(self) -> Iterator[np.ndarray]:
        return map(np.array, in_batches((number, number) for number, _, _ in self._pairs()))

    def _pairs(self) -> Iterator[tuple[int, str, str]]:
        for number, line in self.file.filled_lines():
            user, *items = line.split()
            yield from ((number, user, item) for item in items or [""])

    def _edits(self, rows: np.ndarray) -> Iterator[Edit]:
        """An item goes with the space before it. A line goes with its last item, as LightGCN cannot load it bare."""
        start = 0
        for number, line in enumerate(self.file.lines(), 1):
            if words := len(line.split()):
                stop = start + max(words - 1, 1)
                low, high = rows.searchsorted([start, stop])
                if high - low == stop - start:
                    yield number, number, ""
                elif high > low:
                    gone = set((rows[low:high] - start).tolist())
                    user, *rest = re.findall(r"\s*\S+|\s+", line)
                    yield number, number, user + "".join(part for at, part in enumerate(rest) if at not in gone)
                start = stop
