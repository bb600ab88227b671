"""Cutting a log into a past and what came next, so that a model can rehearse on its own training data."""

from dataclasses import dataclass

import numpy as np

from llard.data.histories import Histories

_DATES, WINDOW_SHARE = 6, 0.05
_LEAST_RETURNS, _LEAST_RETURNING_SHARE = 120, 0.15  # With fewer, the log is one of sessions.

_SMALL_LOG = 50_000
_LAST_VISITS, _LAST_VISITS_SHARE = 8, 0.1
_MOST_QUERIES = 24_000
_SHORT, _SHORT_SHARE = 4, 0.05


@dataclass(frozen=True)
class CutOff:
    """
    Attributes:
        is_past: For each of the log's events, whether a model may have been trained on it.
        queries: Histories to rank for.
        targets: For each query, the likes that came next.
    """

    is_past: np.ndarray
    queries: Histories
    targets: Histories


def horizon_of(log: Histories) -> float:
    """The usual time between two cut-off dates, or 0 if the log's times are no clock to which its users return."""
    if not log.is_ordered or has_own_counters(log):
        return 0
    dates, users = _dates(log), log.users
    window = np.searchsorted(dates, log.times, side="right")
    is_return = window > window[log.offsets[users]]
    returns = len(np.unique(users[is_return].astype(np.int64) * (_DATES + 1) + window[is_return]))
    if returns < _LEAST_RETURNS or is_return.sum() < _LEAST_RETURNING_SHARE * np.count_nonzero(window):
        return 0
    return float(np.median(np.diff(dates, append=log.times.max())))


def cut_offs(log: Histories, seed: int) -> list[CutOff]:
    """At several dates if the log has a clock, else before each user's last visits, and without times at random.

    Each one's past holds the past of the one before.
    """
    random = np.random.default_rng(seed)
    if horizon_of(log):
        dates = _dates(log)
        return [_at_date(log, *window, random) for window in zip(dates, [*dates[1:], np.inf], strict=True)]
    return [_before_last_visits(log, random) if has_order(log) else _at_random(log, random)]


def has_own_counters(log: Histories) -> bool:
    """Whether each user's times start again from the same number, so that those of two users cannot be compared.

    If rows were dropped, many start later. But places never tie, and end near the user's number of events.
    """
    has_events = log.lengths > 0
    starts, ends = (at(log.times)[has_events] - log.times.min() for at in (log.at_first, log.at_last))
    if (starts == 0).mean() > 0.9:
        return True
    return (ends < 3 * log.lengths[has_events]).mean() > 0.9 and np.array_equal(log.visits_back(), log.steps_back())


def has_order(log: Histories) -> bool:
    """Times say nothing of order if nearly every user has just one visit."""
    rows = log.lengths > 1
    return bool(rows.any() and (log.at_first(log.times) < log.at_last(log.times))[rows].mean() > 0.1)


def _dates(log: Histories) -> np.ndarray:
    dates = np.unique(np.quantile(log.times, 1 - WINDOW_SHARE * np.arange(1, _DATES + 1), method="higher"))
    return dates[dates > log.times.min()]


def _held_out_share(log: Histories) -> float:
    return 0.2 if len(log.items) < _SMALL_LOG else 0.1


def _at_date(log: Histories, date: float, end: float, random: np.random.Generator) -> CutOff:
    is_past = log.times < date
    return _of_users(log, is_past, ~is_past & (log.times < end), _MOST_QUERIES // _DATES, random)


def _at_random(log: Histories, random: np.random.Generator) -> CutOff:
    """Whole pairs are held out, and also single repeats, so that there are targets of both kinds."""
    pair, users, share = log.pair_of_events(), log.users, _held_out_share(log)
    is_held = (random.random(log.pairs.nnz) < share)[pair]
    is_held |= (np.diff(pair, prepend=-1) == 0) & (random.random(len(pair)) < share)
    is_held &= (random.permutation(log.shape[0]) < _MOST_QUERIES)[users] & (log.weights > 0)
    is_held &= (log.where(~is_held).likes.lengths > 0)[users]
    return _of_users(log, ~is_held, is_held, _MOST_QUERIES, random)


def _of_users(
    log: Histories, is_past: np.ndarray, is_next: np.ndarray, most: int, random: np.random.Generator
) -> CutOff:
    past, coming = log.where(is_past), log.where(is_next).likes
    users = np.sort(random.permutation(np.flatnonzero((past.likes.lengths > 0) & (coming.lengths > 0)))[:most])
    return CutOff(is_past, _some_shortened(past.rows(users), random), coming.rows(users))


def _some_shortened(queries: Histories, random: np.random.Generator) -> Histories:
    """A new visitor has a short history. If the log has next to none, a model must still have met some."""
    if not queries.shape[0] or (queries.lengths <= _SHORT).mean() > _SHORT_SHARE:
        return queries
    is_cut = random.random(queries.shape[0]) < _SHORT_SHARE
    lengths = np.where(is_cut, random.integers(1, _SHORT + 1, len(is_cut)), queries.lengths).clip(max=queries.lengths)
    return queries.spans(queries.offsets[1:] - lengths, queries.offsets[1:])


def _before_last_visits(log: Histories, random: np.random.Generator) -> CutOff:
    """A long history gives several queries. Each ends just before one of the visits that are held out."""
    back, users = log.visits_back(), log.users
    earlier_visits = back[log.offsets[users]]
    is_held = back < np.minimum(np.ceil(_LAST_VISITS_SHARE * earlier_visits), _LAST_VISITS)
    is_start = is_held & (np.diff(back, prepend=-1) != 0)
    # Users take turns at random, until either limit is reached.
    turns, has_turn = random.permutation(log.shape[0]), np.zeros(log.shape[0], bool)
    events, queries = (np.bincount(users[each], minlength=len(turns))[turns].cumsum() for each in (is_held, is_start))
    has_turn[turns] = (events <= _held_out_share(log) * len(users)) & (queries <= _MOST_QUERIES)
    starts = np.flatnonzero(is_start & has_turn[users])
    stops = np.minimum(np.append(starts[1:], len(users)), log.offsets[users[starts] + 1])
    before = _some_shortened(log.spans(log.offsets[users[starts]], starts), random)
    return CutOff(~(is_held & has_turn[users]), before, log.spans(starts, stops).likes)
