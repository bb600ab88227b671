"""Ids are text. But some text stands for a missing id, and some is a number that a program has respelled."""

import re
from concurrent.futures import Executor, Future
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from llard.data.reading.table import Column, Tables
from llard.data.vocabulary import OTHER_SPELLING, Vocabulary, plain_id

MAX_ID_LENGTH = 4096
_ROWS_PER_ROUND = 1_000_000
NEXT_TO_NONE = 0.02  # Two files that share less of their ids than this probably name different things.

_MISSING = pa.array(
    ["", "\\n", "#n/a", "#ref!", "#value!", "#name?", "#null!", "<na>", "(not set)", "(null)", "(none)"]
)
_MISSING_AMONG_NUMBERS = pa.array(["null", "nan", "none", "na", "n/a", "nil", "undefined", "-"])
# A spreadsheet shows the first few digits of a number that is too long for its column. A float keeps at most 15.
_CUT_SHORT = "|".join(rf"[.,]\d{{1,{power - 1}}}{'[eE]' if power > 10 else 'E'}\+{power:02}" for power in range(4, 15))
_ROUNDED = rf"^-?\d(?:{_CUT_SHORT}|(?:[.,]\d+)?[eE]\+(?:1[5-9]|[2-9]\d)|E\+1[1-4])$"
ROUNDING = "has been rounded, as a spreadsheet does with long numbers, so different ids may have merged. "
ROUNDING += "Export the file again, with this column as text."


class IdCoder:
    """Numbers one table's ids as they are read, in `thread`, so that their text need not be kept.

    Attributes:
        distinct: The ids so far. New ones go at the end.
        codes: Each row's place among them, in pieces.
    """

    def __init__(self, thread: Executor) -> None:
        self.distinct, self.codes = pa.array([], pa.large_string()), list[pa.Array]()
        self._thread, self._waiting, self._rows_waiting = thread, list[pa.Array](), 0
        self._last: Future[None] | None = None

    def add(self, ids: pa.Array) -> None:
        self._waiting.append(ids.cast(pa.large_string()))
        self._rows_waiting += len(ids)
        if self._rows_waiting >= max(_ROWS_PER_ROUND, 2 * len(self.distinct)):  # A round hashes those again.
            self.wait()
            self._last = self._thread.submit(self._code, self._waiting)
            self._waiting, self._rows_waiting = [], 0

    def wait(self) -> None:
        if self._last:
            self._last.result()

    def finish(self) -> Self:
        self.wait()
        self._code(self._waiting)
        return self

    def _code(self, pieces: list[pa.Array]) -> None:
        coded = pa.chunked_array([self.distinct, *pieces]).dictionary_encode()
        self.codes += [piece.indices for piece in coded[len(self.distinct) :].chunks]
        self.distinct = coded.chunks[-1].dictionary if len(coded) else self.distinct
        pieces.clear()


def read_ids(tables: Tables, name: str, parts: list[IdCoder]) -> pd.Categorical:
    """One column of ids, from each table's. What is missing is NaN."""
    spellings = pa.concat_arrays([part.distinct for part in parts])
    starts = np.cumsum([0, *(len(part.distinct) for part in parts)])

    def codes(numbers: np.ndarray) -> np.ndarray:
        found, row = np.empty(sum(tables.sizes), np.int32), 0
        for part, start in zip(parts, starts, strict=False):
            for piece in part.codes:
                found[row : (row := row + len(piece))] = numbers[start:][piece.to_numpy()]
        return found

    def refuse(is_faulty: pa.Array, problem: str) -> None:
        if (at := pc.index(is_faulty, True).as_py()) >= 0:
            column = Column(tables, name, spellings.to_pylist(), codes(np.arange(len(spellings))))
            raise column.error(column.values[at], problem)

    refuse(
        pc.greater(pc.utf8_length(spellings), MAX_ID_LENGTH),
        f"is over {MAX_ID_LENGTH:,} characters, which is the limit for an id.",
    )
    refuse(is_rounded(spellings), ROUNDING)
    # Each file is judged by itself, but what one shows to be a respelling holds for all.
    respelled = {text: plain for part in parts for text, plain in respellings(part.distinct).items()}
    ids = spellings
    if respelled:
        at = pc.index_in(spellings, pa.array(respelled.keys(), spellings.type))
        ids = pc.if_else(at.is_valid(), pa.array(respelled.values(), spellings.type).take(at), spellings)
    coded = ids.dictionary_encode()
    numbers = coded.indices.fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(codes(numbers), pd.Index(coded.dictionary.to_pandas(), dtype=str), validate=False)


def is_missing(ids: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(ids), _MISSING)


def is_rounded(ids: pa.Array) -> pa.Array:
    return pc.match_substring_regex(ids, _ROUNDED)


def doubtful_ids(ids: pd.Index) -> list[str]:
    """Those that would have been missing among numbers."""
    return [id_ for id_ in ("NULL", "null", "None", "nan", "NaN", "undefined") if (ids == id_).any()]


def respellings(distinct: pa.Array) -> dict[str, str | None]:
    """The values that are not the ids they seem to be, each with its id, or None if it is missing."""
    odd = distinct.filter(pc.invert(pc.ascii_is_decimal(distinct)))
    is_marker = pc.is_in(pc.ascii_lower(odd), _MISSING_AMONG_NUMBERS)
    found: dict[str, str | None] = dict.fromkeys(odd.filter(is_missing(odd)).to_pylist())
    rest = odd.filter(pc.invert(pc.or_(is_marker, is_missing(odd))))
    has_numbers = len(distinct) > len(odd) or len(rest) > 0
    if (
        not has_numbers
        or not pc.all(pc.match_substring_regex(rest, rf"^(-?\d+(\.\d+)?|{OTHER_SPELLING})$"), min_count=0).as_py()
    ):
        return found
    found |= dict.fromkeys(odd.filter(is_marker).to_pylist())
    plain = {text: plain_id(text) for text in rest.to_pylist()}
    return found | (plain if all(re.fullmatch(r"-?\d+", id_) for id_ in plain.values()) else {})


def strangers(role: str, label: str, ids: pd.Index, known: Vocabulary, whose: str) -> str | None:
    """A sentence that says so, if a file shares next to none of its ids with the `known` ones."""
    is_known = known.numbers(ids) >= 0
    if is_known.sum() >= NEXT_TO_NONE * min(len(ids), len(known)):
        return None
    return (
        f"{label} shares {is_known.sum():,} of its {len(ids):,} {role}s with {whose}. Its own are like "
        f"{ids[~is_known][0]!r}, and those of {whose} like {known.ids[0]!r}."
    )
