"""Dividing a log's events into what a model may see and what it is asked to predict."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from llard.data.cut_offs import has_order, has_own_counters
from llard.data.events import Events
from llard.data.histories import Histories
from llard.data.splits import draws
from llard.errors import LlardError

Split = Literal["time", "leave-last-out", "random"]

_TEST_SHARE, _RANDOM_SHARE = 0.1, 0.2
_LEAST_RETURNING, _LEAST_RETURNING_SHARE = 30, 0.15  # Of the users in the test period, and of its events.


@dataclass(frozen=True)
class Parts:
    """Each part is judged by itself, so a return in `after` undoes no purchase in `before`."""

    before: Events
    after: Events


def usual_split(events: Events) -> Split:
    """By time if users come back, by each user's last event if there is only an order, and otherwise at random."""
    table = events.table
    numbered = table.assign(user=table["user"].cat.codes, item=table["item"].cat.codes)
    log = Histories.of(numbered, (len(table["user"].cat.categories), len(table["item"].cat.categories)))
    if not has_order(log):
        return "random"
    parts = at_date(events, usual_date(events))
    returning = parts.after.table["user"][parts.after.table["user"].isin(parts.before.table["user"])]
    has_returns = returning.nunique() >= _LEAST_RETURNING and len(returning) >= _LEAST_RETURNING_SHARE * len(
        parts.after.table
    )
    return "time" if has_returns and not has_own_counters(log) else "leave-last-out"


def usual_date(events: Events) -> float:
    """The last tenth of the events is from then on."""
    return float(np.nanquantile(_times(events, "time"), 1 - _TEST_SHARE, method="higher"))


def date_of(text: str, is_counter: bool) -> float:
    """A number is a value of the time column if that holds counters, and otherwise seconds since 1970."""
    with suppress(ValueError):
        if np.isfinite(number := float(text)) and (is_counter or number >= 1e8):
            return number / 1000 ** int(not is_counter and (len(str(int(number))) - 9) // 3)  # Or milliseconds.
    with suppress(ValueError):
        if not is_counter and pd.notna(date := pd.to_datetime(text, format="ISO8601", utc=True)):
            return date.timestamp()
    wanted = "a number, as the log's times are" if is_counter else "a date such as 2024-03-31 or 2024-03-31T18:00"
    raise LlardError(f"The test period must start at {wanted}, not {text!r}.")


def at_date(events: Events, date: float) -> Parts:
    """An event without a time might be from the future, so it is in neither part."""
    times = _times(events, "time")
    return Parts(Events(events.table[times < date]), Events(events.table[times >= date]))


def before_last(events: Events) -> Parts:
    """Each user's last like, if they have an earlier one. Times become places, since there is no shared present."""
    table = events.table[_times(events, "leave-last-out").notna()]
    place = table.groupby("user", observed=True)["time"].rank(method="first")
    table, users = table.assign(time=place), table["user"]
    likes = place.where(table["weight"] > 0).groupby(users, observed=True)
    last = likes.transform("max").where(likes.transform("count") > 1, np.inf)
    return Parts(Events(table[place < last]), Events(table[place == last]))


def at_random(events: Events, seed: int) -> Parts:
    """Whole pairs. Times are dropped, since what is to be predicted is not the future."""
    table = events.table.assign(time=np.nan)
    is_after = draws(table, seed) < _RANDOM_SHARE
    return Parts(Events(table[~is_after]), Events(table[is_after]))


def _times(events: Events, split: Split) -> pd.Series:
    if events.table["time"].isna().all():
        raise LlardError(f"A {split} split needs times. Name the time column, or split at random.")
    return events.table["time"]
