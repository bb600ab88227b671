"""Times in any usual spelling, as seconds since 1970 in UTC, or counters that only give an order.

No fault in them stops a log from being read. What cannot be read is NaN, and a note says so.
"""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from llard.data.reading.table import Tables, name_key
from llard.data.reading.weights import is_blank

_DAY_AND_MONTH = r"^(?P<first>\d{1,2})(?P<mark>[/.\- ])(?P<second>\d{1,2})[/.,\- ]+\d{2,4}"
_NUMBER = r"^[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?$"
_SERIAL_DAYS, _SERIAL_OF_1970 = (20_000, 80_000), 25_569  # As spreadsheets count days: the years 1954 to 2119.
_MOST_COUNTER = 1e8  # In seconds, this is 1973.
_TICKS = pa.timestamp("us")


@dataclass(frozen=True)
class Times:
    """`seconds` has one value for each row. `day_first` and `counters` are as in `Schema`."""

    seconds: np.ndarray
    day_first: bool | None = None
    counters: bool = False
    note: str = ""


class _UnclearError(Exception):
    """The dates cannot be told apart. Its arguments are one of them, and why."""


def compact(texts: pa.Array) -> pa.Array:
    """A batch as numbers or as ISO dates, which Arrow reads at tens of millions a second, or else as coded text."""
    if len(texts) and pc.min(pc.binary_length(texts)).as_py() == 0:
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
    if str(texts[0] if len(texts) else "").endswith(" UTC"):  # As Go and BigQuery write it.
        texts = pc.replace_substring(pc.replace_substring(texts, " +0000 UTC", ""), " UTC", "")
    for kind in (pa.float64(), _TICKS, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts[:20].cast(kind)  # To fail on every value is slow.
            return texts.cast(kind)
    return texts.fill_null("").dictionary_encode()


def read_times(
    tables: Tables, name: str, chunks: list[pa.Array], used: np.ndarray, day_first: bool | None, counters: bool
) -> Times:
    """From what `compact` made of each batch, which is used up. `day_first` decides what the dates do not show."""
    seconds, is_number, is_text = np.empty(len(used)), np.zeros(len(used), bool), np.zeros(len(used), bool)
    texts, start = [], 0
    while chunks:
        own = slice(start, start := start + len(chunk := chunks.pop(0)))
        if pa.types.is_dictionary(chunk.type):
            is_text[own] = True
            texts.append(chunk)
        elif pa.types.is_timestamp(chunk.type):
            seconds[own] = chunk.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
        else:
            seconds[own], is_number[own] = chunk.to_numpy(zero_copy_only=False), True
    pa.default_memory_pool().release_unused()
    note = ""
    if texts:
        coded = pa.chunked_array(texts).combine_chunks()
        distinct, codes, rows = coded.dictionary.to_pandas(), coded.indices.to_numpy(), np.flatnonzero(is_text)
        distinct = distinct.where(np.bincount(codes[used[rows]], minlength=len(distinct)) > 0, "")

        def where(value: str) -> str:
            row = rows[(distinct == value).to_numpy()[codes].argmax()]
            return f"{value[:60]!r} in column {name!r} ({tables.place(row)})"

        numbers = pd.to_numeric(distinct[distinct.str.match(_NUMBER)].str.replace(",", ".")).astype(float)
        try:
            dates, day_first = _parse_dates(distinct.drop(numbers.index), day_first)
        except _UnclearError as error:
            return Times(
                np.full(len(used), np.nan), note=f"The times are not used: {where(error.args[0])} {error.args[1]}"
            )
        values = pd.concat([numbers, dates]).sort_index()
        seconds[rows], is_number[rows] = values.to_numpy()[codes], distinct.index.isin(numbers.index)[codes]
        if len(unread := [text for text in distinct[values.isna()] if not is_blank(text)]):
            count = distinct.isin(unread).to_numpy()[codes].sum()
            if 2 * count > used.sum():
                return Times(
                    np.full(len(used), np.nan), note=f"The times are not used: {where(unread[0])} is not a time."
                )
            note = f"{count:,} rows have no time, since theirs cannot be read. The first is {where(unread[0])}."
    if is_number.all():
        counters = _numbers_to_seconds(seconds, used, name, counters)
    elif is_number.any():
        numbers = seconds[is_number]
        is_order = _numbers_to_seconds(numbers, used[is_number], name, counters)
        counters = is_order and bool(np.isnan(seconds[~is_number]).all())
        seconds[is_number] = np.nan if is_order and not counters else numbers  # Among dates, 0 and -1 mean "none".
    return Times(seconds, day_first, counters and bool(is_number.any()), note)


def _numbers_to_seconds(numbers: np.ndarray, used: np.ndarray, name: str, counters: bool) -> bool:
    """Convert them in place, and say whether they are only counters."""
    numbers[~np.isfinite(numbers)] = np.nan
    is_known = used & (numbers > 0)
    lowest, highest = numbers.min(where=is_known, initial=np.inf), numbers.max(where=is_known, initial=0)
    if counters and highest < _MOST_COUNTER:  # A later stretch of the same counter may look like anything.
        return True
    if _SERIAL_DAYS[0] <= lowest <= highest <= _SERIAL_DAYS[1] and not re.search("step|seq|pos|index", name_key(name)):
        numbers[:] = np.where(is_known, _from_serial_days(numbers), np.nan)
        return False
    for digits, layout in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 1.95 * 10 ** (digits - 1) <= lowest <= highest < 2.1 * 10 ** (digits - 1):
            texts = pa.array(numbers, mask=~is_known).cast(pa.int64(), safe=False).cast(pa.string())
            dates = pc.strptime(texts, layout, "s", error_is_null=True)
            if dates.null_count == texts.null_count:
                numbers[:] = dates.cast(pa.int64()).to_numpy(zero_copy_only=False)
                return False
    if highest < _MOST_COUNTER:
        return True
    numbers[numbers == 0] = np.nan
    if lowest <= _SERIAL_DAYS[1]:  # One of several files has been through a spreadsheet.
        is_serial = (numbers >= _SERIAL_DAYS[0]) & (numbers <= _SERIAL_DAYS[1])
        numbers[is_serial] = _from_serial_days(numbers[is_serial])
    for _ in range(3 * (highest >= 1e11)):  # 1e11 seconds is in the year 5138, so these are milliseconds or finer.
        np.divide(numbers, 1000, out=numbers, where=numbers >= 1e11)
    return False


def _from_serial_days(days: np.ndarray) -> np.ndarray:
    return np.round((days - _SERIAL_OF_1970) * 86_400)


def _parse_dates(texts: pd.Series, day_first: bool | None) -> tuple[pd.Series, bool | None]:
    day_first = _order_shown(texts, day_first)
    seconds = pd.Series(np.nan, texts.index)
    # Go and JavaScript name the zone after its offset. A time of day alone would be taken for today's.
    texts = texts.str.replace(r"(?:GMT|UTC)?([+-]\d{4}) (?:[A-Z]{2,5}|[+-]\d+|\(.*\))(?: m=.*)?$", r"\1", regex=True)
    has_date = texts.str.contains(r"\d{4}|\d[/.\- ]\w+[/.,\- ]+\d\d|[A-Za-z]{3}.*\d.*\d\d").astype(bool)
    has_date &= ~texts.str.fullmatch(r"\d\d?:[\d:.]+( ?[AaPp][Mm])?").astype(bool)
    texts = texts.str.replace(r"(?:GMT|UTC) ?([+-])", r"\1", regex=True)  # The parser would take GMT+2 for two behind.
    year_first = texts.str.match(r"\d{4}").astype(bool)
    # A layout guessed from the first value is quick. Values that it does not fit are read one by one.
    for layout in (None, "mixed"):
        for group, swap in ((year_first, False), (~year_first, bool(day_first))):
            left = texts[group & has_date & seconds.isna()]
            if len(left) and _as_seconds(left[:200], "mixed", swap).notna().any():
                seconds[left.index] = _as_seconds(left, layout, swap)
    return seconds, day_first


def _as_seconds(texts: pd.Series, layout: str | None, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(texts, errors="coerce", format=layout, dayfirst=day_first, utc=True)
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().where(dates.dt.year > 1)


def _order_shown(texts: pd.Series, day_first: bool | None) -> bool | None:
    """Whether dates such as 01/02/2024 start with the day, going by those in which a number is above 12."""
    parts = texts.str.extract(_DAY_AND_MONTH).dropna()
    first, second = parts["first"].astype(int), parts["second"].astype(int)
    by_day, by_month = first.between(13, 31), second.between(13, 31)
    if by_day.any() and by_month.any():
        raise _UnclearError(
            texts[by_month.idxmax()], f"starts with the month, but {texts[by_day.idxmax()]!r} does not."
        )
    if by_day.any() or by_month.any():
        return bool(by_day.any())
    if day_first is not None or (first == second).all():
        return day_first
    if (unclear := (first != second) & (parts["mark"] != ".")).any():  # Dots are written only where the day is first.
        raise _UnclearError(texts[unclear.idxmax()], "may start with day or month. Add --set day_first=true or false.")
    return True
