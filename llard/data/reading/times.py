"""Times in any usual spelling, as seconds since 1970 in UTC. Only their order matters, so plain counters do too."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from llard.data.reading.ratings import MISSING
from llard.data.reading.table import Column

_DAY_AND_MONTH = r"^(?P<first>\d{1,2})(?P<mark>[/.\- ])(?P<second>\d{1,2})[/.,\- ]+\d{2,4}"
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def parse_times(column: Column, day_first: bool | None) -> np.ndarray:
    """NaN where a row has none."""
    if (seconds := _as_numbers_or_iso(column.values)) is not None:
        return seconds
    texts = pc.if_else(pc.is_in(pc.ascii_lower(column.values), pa.array(MISSING)), None, column.values)
    if (seconds := _as_numbers_or_iso(pc.replace_substring(texts, ",", "."))) is not None:
        return seconds
    distinct = texts.unique().drop_null()
    seconds = _parse_dates(distinct.to_pandas(), column, day_first)
    return pc.take(seconds, pc.index_in(texts, distinct)).to_numpy()


def _as_numbers_or_iso(texts: pa.ChunkedArray) -> np.ndarray | None:
    """The spellings that Arrow reads by itself, at tens of millions a second."""
    with suppress(pa.ArrowInvalid):
        return _as_seconds(texts.cast(pa.float64()).to_numpy())
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy() / 1e6
    return None


def _as_seconds(numbers: np.ndarray) -> np.ndarray:
    """1e11 seconds is in the year 5138, so a larger number counts milli-, micro- or nanoseconds."""
    for _ in range(3):
        if (large := np.abs(numbers) >= 1e11).any():
            numbers = np.where(large, numbers / 1000, numbers)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _parse_dates(texts: pd.Series, column: Column, day_first: bool | None) -> np.ndarray:
    if day_first is None:
        day_first = _shows_day_first(texts, column)
    seconds = np.full(len(texts), np.nan)
    year_first = texts.str.match(r"\d{4}").to_numpy(bool)
    # A layout guessed from the first value is quick. Values that it does not fit are read one by one.
    for layout in (None, "mixed"):
        for group, swap in ((year_first, False), (~year_first, day_first)):
            left = group & np.isnan(seconds)
            with warnings.catch_warnings(action="ignore"):
                dates = pd.to_datetime(texts[left], errors="coerce", format=layout, dayfirst=swap, utc=True)
            seconds[left] = (dates - _EPOCH).dt.total_seconds()
    if np.isnan(seconds).any():
        unread = texts[np.isnan(seconds)].iloc[0]
        raise column.error(unread, "is not a time like the others. Correct it, or use --set time_column=none.")
    return seconds


def _shows_day_first(texts: pd.Series, column: Column) -> bool:
    """Whether dates such as 01/02/2024 start with the day, going by those in which a number is above 12."""
    parts = texts.str.extract(_DAY_AND_MONTH).dropna()
    first, second = parts["first"].astype(int), parts["second"].astype(int)
    day_first, month_first = first > 12, second > 12
    if day_first.any() and month_first.any():
        example = texts[day_first.idxmax()]
        raise column.error(texts[month_first.idxmax()], f"does not start with the day, but {example!r} does.")
    unclear = (first != second) & (parts["mark"] != ".")  # Dots are written only where the day comes first.
    if unclear.any() and not day_first.any() and not month_first.any():
        raise column.error(texts[unclear.idxmax()], "may start with day or month. Add --set day_first=true or false.")
    return not month_first.any()
