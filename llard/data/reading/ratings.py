"""Ratings as numbers, and the threshold from which one means that the user liked the item."""

import math
import re

import numpy as np
import pyarrow.compute as pc

from llard.data.reading import columns
from llard.data.reading.table import Column, name_key
from llard.errors import LlardError

MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-")
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0} | dict.fromkeys(MISSING, math.nan)
_LIKED_STARS = 3.0


def parse_ratings(column: Column) -> np.ndarray:
    """NaN where a row has none."""
    distinct = column.values.unique()
    numbers = np.array([_number(text, column) for text in distinct.to_pylist()], float)
    return numbers[pc.index_in(column.values, distinct).to_numpy()]


def default_threshold(column: Column, ratings: np.ndarray) -> float | None:
    """3 for five stars, and None where the column tells no row from another. Other scales are the user's to judge."""
    given = ratings[~np.isnan(ratings)]
    if not len(given):
        return None
    lowest, highest = given.min(), given.max()
    if name_key(column.name) in columns.STARS and lowest >= 0 and _LIKED_STARS <= highest <= 5:
        return _LIKED_STARS
    if lowest == highest == 1 and len(given) == len(ratings):
        return None
    example = ", such as --min-rating 1" if highest == 1 else ""
    raise LlardError(
        f"{column.table.label}: column {column.name!r} runs from {lowest:g} to {highest:g}, and is not known to be "
        f"five stars. Give the lowest value that means liking with --min-rating{example}, or count every row with "
        "--set rating_column=none."
    )


def _number(text: str, column: Column) -> float:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise column.error(text, "may have a decimal comma or a thousands separator. Write it without a comma.")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise column.error(text, "is not a number. Correct it, or ignore ratings with --set rating_column=none.")
    return number
