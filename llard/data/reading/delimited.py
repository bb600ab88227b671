"""CSV and its relatives. Arrow parses the text, and this module accounts for its lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from llard.data.reading import text_file
from llard.data.reading.columns import HEADER_WORDS
from llard.data.reading.table import name_key
from llard.data.reading.text_file import TextFile, TextTable, lines_of
from llard.errors import LlardError

_SEPARATORS = ("\t", ",", ";", "|", " ")
_HEADER_LINES = 50
_LINE_END = r"\r\n|\r|\n"
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
# A field is like a number, one word, several words, or what follows a comma in prose.
_SHAPES = (r"[A-Za-z]", r"[A-Za-z].*\s|\s.*[A-Za-z]", r"^\s")
_AS_TEXT = "If quotes are plain text in this file, add --set quotes=false"


class DelimitedTable(TextTable):
    """`quotes` is the setting of that name."""

    def __init__(self, file: TextFile, names: list[str], separator: str, lines_above: int, quotes: bool | None) -> None:
        super().__init__(file, names)
        self._separator, self._lines_above, self._quotes = separator, lines_above, quotes
        self._is_double_colon = separator == "::"  # MovieLens' .dat files, which have no quoting.
        if self._is_double_colon:
            self._separator, self._quotes = "\x1f", False

    @classmethod
    def with_header(
        cls, file: TextFile, is_header: Callable[[list[str]], bool], quotes: bool | None
    ) -> "DelimitedTable":
        """Find the header and its separator. If no line passes for one, the likeliest is taken, for messages."""
        candidates = [
            # Any title has spaces, so they are the last resort.
            ((is_header(names), separator != " ", len(names) > 1, -number, len(names)), names, separator, number)
            for number, line in enumerate(islice(file.lines(), _HEADER_LINES), 1)
            for separator in _SEPARATORS
            if any(names := _split(line, separator))
        ]
        if not candidates:
            raise file.error(1, "there is no header")
        return cls(file, *max(candidates, key=lambda candidate: candidate[0])[1:], quotes)

    @classmethod
    def without_header(cls, file: TextFile, names: list[str], line: str, quotes: bool | None) -> "DelimitedTable":
        widths = {"::": line.count("::") + 1} | {separator: len(_split(line, separator)) for separator in _SEPARATORS}
        if "\t" in line.strip():  # Its spaces are text, even if they would give the right number of fields.
            del widths[" "]
        separator = min(widths, key=lambda separator: (widths[separator] == 1, abs(widths[separator] - len(names))))
        return cls(file, names, separator, 0, quotes)

    def _batches(self, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        positions = self._positions(keys)
        return ((len(rows), {key: rows[at] for key, at in positions.items()}) for rows, _ in self._rows())

    def _spans(self) -> Iterator[np.ndarray]:
        return (spans for _, spans in self._rows())

    def _rows(self) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """Batches of rows, with the first and last line of each."""
        skipped, joined_lines, held = Counter[str](), 0, None
        for records, spans in self._records():
            is_row = _is_filled(records)
            if headers := self._headers_again(records, spans):
                skipped["the header again"] += len(headers)
                is_row[headers] = False
            if not is_row.all():
                records, spans = records.filter(is_row), spans[is_row]
            joined_lines += int((spans[:, 1] - spans[:, 0]).sum())
            if len(records):  # The last batch may end in a row of totals, so each waits for the next.
                yield from [held] if held else []
                held = records, spans
        if held:
            if _ends_in_totals(held[0]):
                skipped["a row of totals"] += 1
                held = held[0][:-1], held[1][:-1]
            yield held
        self.skipped, self.joined_lines = skipped, joined_lines

    def _records(self) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """Every line belongs to one record, a blank line too."""
        line, unfinished = self._lines_above + 1, ""
        for block in chain(self.file.blocks(self._lines_above), [""]):
            if not (text := unfinished + block):
                return
            text += "" if text.endswith(("\n", "\r")) else "\n"
            records, breaks, ragged = self._parse(self._standard(text))
            firsts, unfinished = np.arange(len(records)) + breaks.cumsum() - breaks, ""
            if breaks.any():
                lines = lines_of(text)
                if block and breaks[-1]:  # Its quote may close in the next block.
                    unfinished = "".join(lines[firsts[-1] :])
                    if len(unfinished) > text_file.MAX_LINE_LENGTH:
                        raise self.file.error(line + firsts[-1], f"a quote is not closed. {_AS_TEXT}")
                    records, breaks, firsts = records[:-1], breaks[:-1], firsts[:-1]
                spanning = {
                    row: lines[firsts[row] : firsts[row] + breaks[row] + 1] for row in np.flatnonzero(breaks).tolist()
                }
                if stray := self._stray_quote(records, spanning):
                    raise self.file.error(line + firsts[stray[0]], stray[1])
            if (row := min(ragged, default=len(records))) < len(records):
                raise self._ragged_error(line + firsts[row], ragged[row])
            yield records, np.column_stack([firsts, firsts + breaks]) + line
            line += len(records) + int(breaks.sum())

    def _standard(self, text: str) -> str:
        """The same lines as Arrow needs them: with no space before a field's quote, and with "" in place of \\"."""
        if self._is_double_colon:
            return text.replace("::", self._separator)
        if self._separator == " " and re.search(r"(?m)^ |  ", text):
            text = re.sub(r'("[^"\r\n]*")|(?<![^ \r\n]) +', r"\1", text)
        if self._quotes is False or '"' not in text or (f'{self._separator} "' not in text and '\\"' not in text):
            return text
        separator = re.escape(self._separator)
        forms = [r'(?P<doubled>(?>(?:[^"]++|"")*))', r'(?P<escaped>(?>(?:[^"\\\r\n]++|\\.)*))']
        if re.search(rf'\\"[^"\r\n{separator}]', text):  # No standard field has this, so escapes are the likelier.
            forms.reverse()

        def standard(field: re.Match[str]) -> str:
            inside = field["doubled"] or re.sub(r'\\(["\\])', r"\1", field["escaped"] or "").replace('"', '""')
            return f'"{inside}"'

        return re.sub(rf'(?<![^\r\n{separator}]) *"(?:{"|".join(forms)})"(?= *[\r\n{separator}])', standard, text)

    def _parse(self, text: str) -> tuple[pa.RecordBatch, np.ndarray, dict[int, int]]:
        """The records, the line breaks inside each, and the number of fields in those whose values have shifted."""
        records, odd = self._read(text, len(self.names))
        ragged, texts = {}, {}
        if odd:  # Empty columns at the end may come and go. Such rows are read again, and put back in their places.
            texts = {row.number - 1: row.text for row in odd}
            mended = [self._fitted(row.text, row.actual_columns) for row in odd]
            ragged = {row.number - 1: row.actual_columns for row, fit in zip(odd, mended, strict=True) if fit is None}
            blank = self._separator * (len(self.names) - 1)
            again, _ = self._read("".join(f"{fit or blank}\n" for fit in mended), len(self.names))
            places = np.append(np.delete(np.arange(len(records) + len(odd)), list(texts)), list(texts))
            records = pa.concat_batches([records, again]).take(places.argsort())
        breaks = np.zeros(len(records), np.int64)
        for column in records.columns if '"' in text else ():
            if b"\n" in (content := bytes(column.buffers()[2])) or b"\r" in content:
                breaks += pc.count_substring_regex(column, _LINE_END).to_numpy()
        for row in ragged:  # An open quote takes in the last line end, which Arrow leaves out of a ragged row's text.
            is_open = row == len(records) - 1 and not self._is_closed(texts[row])
            breaks[row] = len(re.findall(_LINE_END, texts[row])) + is_open
        return records, breaks, ragged

    def _read(self, text: str, width: int) -> tuple[pa.RecordBatch, list[pyarrow.csv.InvalidRow]]:
        names, odd = [str(position) for position in range(width)], []
        content = text.encode()
        table = pyarrow.csv.read_csv(
            pa.array([content]).buffers()[2],  # Arrow's own memory: its reader thread can abort Python at exit.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                quote_char=self._quotes is not False and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: odd.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        return pa.record_batch([column.combine_chunks() for column in table.columns], names), odd

    def _fitted(self, record: str, fields: int) -> str | None:
        """With the header's number of fields, or None if that would add or remove more than empty ones."""
        missing = len(self.names) - fields
        if not self._is_closed(record):
            return None
        if missing > 0:
            is_whole = not any(self.names[fields:]) or not record.replace(self._separator, "").replace('""', "").strip()
            return record + self._separator * missing if is_whole else None
        kept, *extra = record.rsplit(self._separator, -missing)
        return None if any(field.strip() not in ("", '""') for field in extra) else kept

    def _is_closed(self, record: str, after_quote: str = r"[^{0}]*+") -> bool:
        """Whether each field that starts with a quote has the other, followed by no more than `after_quote`."""
        if self._quotes is False or '"' not in record:
            return True
        # Atomic groups, since before Python 3.11.5 a possessive group can keep part of a repeat that failed.
        field = (r'(?: *"(?>(?:[^"]++|"")*)"' + after_quote + r'|(?!")[^{0}\r\n]*+)').format(re.escape(self._separator))
        return bool(re.fullmatch(rf"{field}(?>(?:{re.escape(self._separator)}{field})*)", record))

    def _stray_quote(self, records: pa.RecordBatch, spanning: dict[int, list[str]]) -> tuple[int, str] | None:
        """The first of the records with several lines that is not text with line breaks, and what is wrong with it.

        Two stray quotes make valid CSV, with every row between them in one field. Only their looks give them away.
        """
        single = records.take(np.delete(np.arange(len(records)), list(spanning))[:1000])
        usual = [max(map(_shape, column.to_pylist()), default=0) for column in single.columns]
        width = max(at for at, name in enumerate(self.names, 1) if name)  # Empty columns at the end may come and go.
        suspects: dict[int, int] = {}
        for row, lines in spanning.items():
            if not self._is_closed(self._standard("".join(lines)).rstrip("\r\n"), " *"):
                return row, f"a quote is not closed. {_AS_TEXT}"
            inner = [line.rstrip("\r\n").split(self._separator) for line in lines[1:] if line.strip()]
            if self._quotes is None and (wide := [fields for fields in inner if len(fields) >= width]):
                own = [str(column[row]) for column in records.columns]
                shapes = [
                    None if re.search(_LINE_END, a) else max(_shape(a), b) for a, b in zip(own, usual, strict=True)
                ]
                rows = sum(self._separator in "\t|" or _has_shapes(fields, shapes[:width]) for fields in wide)
                inside = sum(field.count(self._separator) for field, at in zip(own, shapes, strict=True) if at is None)
                rows = min(rows, inside // max(width - 1, 1))
                suspects |= {row: rows} if 2 * rows >= len(inner) else {}
        # Among many texts with line breaks, a line or two will look like a row by chance.
        least = 3 if len(spanning) - len(suspects) >= 5 else 1
        for row in (row for row, rows in suspects.items() if rows >= least):
            problem = f"a quote opens here and closes {len(spanning[row]) - 1:,} lines on, around what look like rows"
            return row, f"{problem}. {_AS_TEXT}. If this is one field, add --set quotes=true"
        return None

    def _headers_again(self, records: pa.RecordBatch, spans: np.ndarray) -> list[int]:
        """Files that were joined end to end. If their headers differ, the rows below would be misread."""
        own = [name_key(name) for name in self.names]
        column = records[next((at for at, key in enumerate(own) if key), 0)]
        if (pc.max(column).as_py() or "") < "A":
            return []
        spellings = pa.array(sorted({*HEADER_WORDS, *map(str.lower, filter(None, self.names))}))
        found, known = [], {*HEADER_WORDS, *own} - {""}
        is_named = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(column)), spellings)
        for row in pc.indices_nonzero(is_named).to_pylist():
            cells = [str(column[row]).strip() for column in records.columns]
            if [name_key(cell) for cell in cells] == own:
                found.append(row)
            elif len({name_key(cell) for cell in cells} & known) > max(len(cells) // 2, 1):
                problem = f"a second header starts here, with other columns: {', '.join(cells)[:200]}"
                raise self.file.error(spans[row, 0], f"{problem}. Give the files one by one, in place of joining them")
        return found

    def _ragged_error(self, line: int, fields: int) -> LlardError:
        width = len(self.names)
        advice = "Text that holds the separator needs quotes" if fields > width else "Complete or remove it"
        return self.file.error(line, f"the row has {fields} fields where {width} are expected. {advice}")


def _is_filled(records: pa.RecordBatch) -> np.ndarray:
    filled = (pc.not_equal(pc.utf8_trim_whitespace(column), "") for column in records.columns)
    first = next(filled)
    return (first if pc.all(first).as_py() else reduce(pc.or_, filled, first)).to_numpy(zero_copy_only=False)


def _ends_in_totals(rows: pa.RecordBatch) -> bool:
    """A user or an item may be called Total too, but then on other rows as well, or beside text."""
    column, *others = (column for column in rows.columns if str(column[-1]).strip())
    is_alone = pc.equal(column, column[-1]).true_count == 1 and not any(
        _shape(str(cell[-1]).strip()) for cell in others
    )
    return is_alone and bool(_TOTAL.fullmatch(str(column[-1]).strip()))


def _shape(field: str) -> int:
    return max((number for number, pattern in enumerate(_SHAPES, 1) if re.search(pattern, field[:80])), default=0)


def _has_shapes(fields: list[str], shapes: list[int | None]) -> bool:
    """Whether some field is like those of its column, and none is like prose.

    The quoted column, marked None, may hold separators, so those after it are counted from the end.
    """
    quoted = shapes.index(None) if None in shapes else len(shapes)
    while len(fields) > len(shapes) and not fields[-1]:
        fields = fields[:-1]
    aligned = fields[:quoted] + fields[len(fields) - len(shapes) + quoted :]
    found = [(_shape(field), most) for field, most in zip(aligned, shapes, strict=True) if most is not None]
    return any(shape <= most for shape, most in found) and not any(
        most < shape == len(_SHAPES) for shape, most in found
    )


def _split(line: str, separator: str) -> list[str]:
    fields = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in next(fields, [])]
