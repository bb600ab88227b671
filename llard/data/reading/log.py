"""Read an interaction log into events, and account for every row of it."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from llard.data.events import Events
from llard.data.reading import columns, times
from llard.data.reading.ids import IdCoder, doubtful_ids, read_ids, strangers
from llard.data.reading.prose import plain_texts
from llard.data.reading.settings import ReadingSettings, Schema
from llard.data.reading.sources import TableSource, open_tables
from llard.data.reading.table import Column, Tables, name_key, name_words
from llard.data.reading.weights import COUNTS, WEIGHING, Weighing, kind_key
from llard.data.vocabulary import Vocabulary
from llard.errors import LlardError

_IDS = ("user", "item")
_REPEAT, _UNDONE = "repeat of a pair", "a like that a dislike, a return or a lower rating undoes"


@dataclass(frozen=True)
class Log:
    """
    Attributes:
        events: Their index is each row's number in `tables`, whose `place` turns it into a file and line.
        schema: How it was read.
        dropped: How many rows are no events, by reason.
        apart: How many events are no likes, by reason.
        kinds: How many rows have each event type.
        notes: What the user should know, beyond the counts.
    """

    events: Events
    tables: Tables
    schema: Schema
    dropped: dict[str, int]
    apart: dict[str, int]
    kinds: dict[str, int]
    notes: list[str]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self.events.pairs()

    @property
    def source_rows(self) -> int:
        return len(self.events.table) + sum(self.dropped.values())

    def ids(self, role: str) -> pd.Index:
        """Those of the users or the items that have a like."""
        ids = self.events.table[role].cat
        has_like = np.zeros(len(ids.categories), bool)
        has_like[ids.codes.to_numpy()[self.events.is_like]] = True
        return ids.categories[has_like]

    def matched(self, known: Mapping[str, Vocabulary], whose: str, *, must_share: bool = True) -> Self:
        """With its ids spelled as the `known` users and items are. A log that is about others is pointed out."""
        table, notes = self.events.table, list(self.notes)
        for role, vocabulary in known.items():
            ids = table[role].cat
            numbers = vocabulary.numbers(ids.categories)
            if note := strangers(role, self.tables.label, self.ids(role), vocabulary, whose):
                # Most visitors of a later period may well be new, but not most items.
                if must_share and (role == "item" or (numbers < 0).all()):
                    raise LlardError(f"{note} If another column has the right ids, add --set {role}_column=NAME.")
                notes.append(note)
            codes, spellings = pd.factorize(ids.categories.where(numbers < 0, vocabulary.ids[numbers]))
            table = table.assign(**{role: pd.Categorical.from_codes(codes[ids.codes], spellings)})
        return replace(self, events=Events(table), notes=notes)

    def summary(self) -> dict[str, Any]:
        """`dropped` has all the rows that are not among the `interactions`."""
        events, schema = self.events, self.schema
        keys = events.keys(events.is_like)
        keys.sort()  # Far quicker than merging the repeats.
        repeats, undone = int((keys[1:] == keys[:-1]).sum()), int((events.table["weight"] > 0).sum()) - len(keys)
        first, last = events.table["time"].min(), events.table["time"].max()
        span = [] if np.isnan(first) else [spelled_time(time, schema.counters) for time in (first, last)]
        return {
            "users": len(self.ids("user")),
            "items": len(self.ids("item")),
            "interactions": len(keys) - repeats,
            "events": len(events.table),
            "rows": self.source_rows,
            "dropped": dict(
                +Counter(self.dropped) + Counter(self.apart) + Counter({_UNDONE: undone, _REPEAT: repeats})
            ),
            "min_rating": schema.min_rating,
            "event_types": {
                kind: {"rows": count, "weight": schema.weights.get(kind_key(kind))}
                for kind, count in self.kinds.items()
            },
            "times": dict(zip(("first", "last"), span, strict=False)) or None,
            "columns": schema.columns,
            "unused_columns": schema.unused,
            "notes": self.notes,
        }

    def describe(self) -> str:
        """What was read, how it counts, and what was dropped and why."""
        facts = self.summary()
        counts = "{interactions:,} interactions of {users:,} users with {items:,} items, from {rows:,} rows"
        lines = ["Columns: " + ", ".join(f"{role} = {name}" for role, name in facts["columns"].items())]
        lines += ["Not used: " + ", ".join(facts["unused_columns"])] * bool(facts["unused_columns"])
        if facts["times"]:
            lines.append("{}: {first} to {last}".format("Order" if self.schema.counters else "Times", **facts["times"]))
        for kind, about in facts["event_types"].items():
            lines.append(f"Event type {kind[:60]!r}: {about['rows']:,} rows, {_counts_as(about['weight'])}")
        for reason, count in facts["dropped"].items():
            verb = "Merged" if reason == _REPEAT else "Dropped" if reason in self.dropped else "Set apart"
            lines.append(f"{verb} {count:,}: {reason}")
        return "\n  ".join([f"{self.tables.label}: {counts.format(**facts)}.", *lines, *self.notes])


def read_log(
    source: TableSource, settings: ReadingSettings | None = None, schema: Schema | None = None, *, reviews: bool = True
) -> Log:
    """With the `schema` of an earlier log, this one is read as that was. `reviews` cost much memory."""
    settings = settings or ReadingSettings()
    tables = open_tables(
        source, settings, lambda names: columns.is_log_header(names, settings, schema), settings.header
    )
    names: dict[str, str] = {}
    known = None
    while known != tables.names:  # JSON may bring a new key at any line.
        chosen, known = columns.choose(tables, settings, schema), tables.names
        if chosen != names:
            names, chunks = chosen, _read_columns(tables, chosen, settings.max_text_length if reviews else 0)
    if settings.event_weights and "event" not in names and schema is None:
        columns.required(tables, ["event_type"], None, "event_column")
    return _as_events(tables, names, chunks, settings, schema or Schema())


def _read_columns(tables: Tables, names: dict[str, str], text_length: int) -> dict[str, list[Any]]:
    """Each role's column in pieces, none of which is kept as plain text unless it has to be."""
    names = {role: name for role, name in names.items() if text_length or role != "review"}
    chunks: dict[str, list[Any]] = {role: [] for role in names}
    tables.sizes = []
    with ThreadPoolExecutor(1) as thread:
        for table in tables.parts:
            own = [columns.own_name(table, role, name) for role, name in names.items()]
            coders, size = {role: IdCoder(thread) for role in _IDS}, 0
            for batch in table.batches(own):
                read, size = dict(zip(names, batch, strict=True)), size + len(batch[0])
                if "date" in read:
                    read["time"] = pc.ascii_trim_whitespace(
                        pc.binary_join_element_wise(read.pop("date"), read["time"], " ")
                    )
                for role, values in read.items():
                    if role in _IDS:
                        coders[role].add(values)
                    elif role == "review":
                        chunks[role].append(plain_texts(values, text_length))
                    else:
                        chunks[role].append(times.compact(values) if role == "time" else values.dictionary_encode())
            tables.sizes.append(size)
            for role, coder in coders.items():
                chunks[role].append(coder.finish())
    if not sum(tables.sizes):
        raise LlardError(f"{tables.label} has column names but no rows.")
    return chunks


def _as_events(
    tables: Tables, names: dict[str, str], chunks: dict[str, list[Any]], settings: ReadingSettings, earlier: Schema
) -> Log:
    release = pa.default_memory_pool().release_unused  # NumPy cannot reuse the memory that Arrow has held.
    release()
    ids = {role: read_ids(tables, names[role], chunks.pop(role)) for role in _IDS}
    release()
    gaps = {f"no {role} id": ids[role].codes < 0 for role in _IDS}
    used = ~(gaps["no user id"] | gaps["no item id"])  # What stands beside a missing id is not worth an error.
    coded = {role: Column.of(tables, name, chunks.pop(role)) for role, name in names.items() if role in WEIGHING}
    release()
    given = {kind_key(kind): weight for kind, weight in (settings.event_weights or {}).items()}
    min_rating = earlier.min_rating if settings.min_rating is None else settings.min_rating
    cells = len(ids["user"].categories) * len(ids["item"].categories)
    weighed = Weighing(coded, used, cells, min_rating, earlier.weights | given)
    is_guess = "quantity" in names and not settings.quantity_column and not earlier.columns
    if is_guess and not COUNTS & {*name_words(names["quantity"])} and (weighed.numbers["quantity"] < 0).mean() > 0.5:
        raise LlardError(
            f"{tables.label}: most of column {names['quantity']!r} is negative. If those rows are no likes, add "
            f"--set quantity_column={names['quantity']}. If they are, as in a ledger, add --set quantity_column=none."
        )
    when = times.Times(np.full(len(used), np.nan))
    if "time" in names:
        day_first = earlier.day_first if settings.day_first is None else settings.day_first
        when = times.read_times(tables, names["time"], chunks.pop("time"), used, day_first, earlier.counters)
    release()
    event = coded.get("event") or Column(tables, "", [""], np.zeros(len(used), np.int8))
    table = ids | {"time": when.seconds, "kind": pd.Categorical.from_codes(event.codes, event.values)}
    table |= {"weight": weighed.weights, **weighed.numbers}
    if "review" in chunks:
        table["review"] = pa.chunked_array(chunks.pop("review")).to_pandas()
    kept = np.ones_like(used)
    dropped = _count(tables, gaps | weighed.dropped, kept)
    apart = _count(tables, weighed.apart, kept & (weighed.weights <= 0))
    frame = pd.DataFrame(table, copy=False)
    events = Events(frame if kept.all() else frame[kept])
    if not events.is_like.any():
        why = "; ".join(f"{count:,} with {reason}" for reason, count in (dropped | apart).items())
        raise LlardError(f"{tables.label} has no row left to use: {why}.")
    read = {name_key(columns.own_name(part, *column)) for part in tables.parts for column in names.items()}
    unused = [name for name in tables.names if name_key(name) not in read]
    schema = Schema(names, unused, weighed.min_rating, weighed.kinds, when.day_first, when.counters)
    notes = [when.note] * bool(when.note) + _notes(tables, schema, ids, gaps["no user id"])
    if absent := [key for key in given if key not in weighed.kinds and not earlier.columns]:
        notes.append(f"No row has the event type {', '.join(map(repr, absent))}, which event_weights names.")
    kinds = frame["kind"][used].value_counts() if "event" in names else pd.Series()
    return Log(events, tables, schema, dropped | tables.skipped, apart, kinds[kinds > 0].to_dict(), notes)


def _count(tables: Tables, reasons: dict[str, np.ndarray], left: np.ndarray) -> dict[str, int]:
    """Take each row from `left`, under the first reason that it has. A gap may be a mistake, so the first is shown."""
    counts = {}
    for reason, rows in reasons.items():
        if (rows := rows & left).any():
            where = f" (first at {tables.place(int(rows.argmax()))})" if reason.startswith("no ") else ""
            counts[reason + where] = int(rows.sum())
            left &= ~rows
    return counts


def _notes(tables: Tables, schema: Schema, ids: dict[str, pd.Categorical], lacks_user: np.ndarray) -> list[str]:
    notes = []
    others = [
        name for name in schema.unused if name_key(name) in (*columns.USER, "usersession", "deviceid", "cookieid")
    ]
    if others and lacks_user.mean() > 0.1:
        advice = f"If {others[0]!r} names their visitors, add --set user_column={others[0]}"
        notes.append(f"{lacks_user.mean():.0%} of the rows have no {schema.columns['user']!r}. {advice}")
    for role in _IDS:
        for id_ in doubtful_ids(ids[role].categories):
            notes.append(f"{id_!r} is taken for the id of one {role}, on {(ids[role] == id_).sum():,} rows.")
    return notes + tables.notes


def spelled_time(time: float, is_counter: bool) -> str:
    return f"{time:.10g}" if is_counter or abs(time) >= 1e11 else str(np.datetime64(round(time), "s")).replace("T", " ")


def _counts_as(weight: float | None) -> str:
    if weight is None:
        return "counted like rows with no type, or by their ratings"
    return f"weight {weight:g}" + ("" if weight > 0 else ", against the item" if weight else ", dropped")
