"""Read what is known about items or users: an id, perhaps a title, and one text made of the columns that describe."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from llard.data.reading import columns, ids
from llard.data.reading.prose import plain_texts
from llard.data.reading.settings import NO_COLUMN, ReadingSettings, Schema
from llard.data.reading.sources import TableSource, open_tables
from llard.data.reading.table import Tables, as_text, text_array
from llard.data.vocabulary import Vocabulary
from llard.errors import LlardError

_TITLE = ("title", "name", "appname", "movietitle", "booktitle", "producttitle", "productname", "itemname", "itemtitle")
_OTHER_TITLE = ("prodname", "articlename", "displayname", "trackname", "songname", "gamename", "headline")
# Short fields come first, because an encoder reads only the start of a long text.
_DESCRIPTION = (
    *("genres", "genre", "class", "categories", "category", "maincategory", "tags", "keywords", "author", "authors"),
    *("artist", "brand", "store", "developer", "city", "producttypename", "productgroupname", "colourgroupname"),
    *("text", "profile", "description", "summary", "overview", "plot", "abstract", "features", "feature"),
    *("detaildesc", "desc", "productdescription", "itemdescription"),
)
_USER_TEXT = ("text", "profile", "bio", "about", "description", "interests")
_STAND_IN_LENGTH = 80  # Of the description that stands in for a missing title.
_NO_GENRES = "(no genres listed)"  # MovieLens' way to leave the field empty.


@dataclass(frozen=True)
class Catalogue:
    """
    Attributes:
        entries: Columns `id`, `title` and `text`, for the log's ids, which are spelled as it spells them.
        new: The same for the ids that the log lacks and that have text, or None if there were too many.
        wanted: The log's ids.
        example: One of the catalogue's own.
        rows: How many it has.
        dropped: How many of them are not in `entries`, by reason.
    """

    entries: pd.DataFrame
    new: pd.DataFrame | None
    tables: Tables
    id_column: str
    wanted: pd.Index
    example: str
    rows: int
    dropped: dict[str, int]

    @property
    def with_text(self) -> int:
        return int((self.entries["text"] != "").sum())

    def require_text(self) -> None:
        """Refuse a catalogue that says nothing about the log: it was not given to be ignored."""
        if not self.example and self.entries.empty:
            raise LlardError(f"{self.tables.label} has no row with an id in column {self.id_column!r}.")
        if self.entries.empty:
            raise LlardError(
                f"No {self.id_column!r} in {self.tables.label} is in the log. Its ids are like {self.example!r}, and "
                f"the log's are like {self.wanted[0]!r}."
            )
        if not self.with_text:
            advice = "Call its column 'text', or for items name the columns with --set text_columns=NAME,NAME"
            raise LlardError(
                f"No text was found in {self.tables.label}, which has {', '.join(self.tables.names)}. {advice}."
            )

    def summary(self) -> dict[str, Any]:
        return {"with_text": self.with_text, "without_text": len(self.wanted) - self.with_text, "dropped": self.dropped}

    def describe(self) -> str:
        lines = [f"{self.tables.label}: text for {self.with_text:,} of the log's {len(self.wanted):,} ids."]
        lines += [f"Dropped {count:,}: {reason}" for reason, count in self.dropped.items()]
        if len(self.entries) < ids.NEXT_TO_NONE * min(self.rows, len(self.wanted)):
            lacking = self.wanted.difference(self.entries["id"])[0]
            lines.append(
                f"They share next to no ids. Its own are like {self.example!r}, and the log's like {lacking!r}."
            )
        return "\n  ".join(lines + self.tables.notes)


def read_items(
    source: TableSource, wanted: pd.Index, settings: ReadingSettings, schema: Schema, most_new: float = 0
) -> Catalogue:
    """Items that are not `wanted` are kept only up to `most_new`, so a huge catalogue costs little."""
    names = [schema.catalogue_id, schema.columns.get("item")]
    tables, usual_ids = _open(source, names, columns.ITEM, settings.id_column, settings)
    id_column = columns.required(tables, usual_ids, settings.id_column, "id_column")
    titles: Sequence[str] = (*_TITLE, *_OTHER_TITLE)
    if chosen := settings.title_column:
        titles = [] if chosen.lower() == NO_COLUMN else [columns.required(tables, titles, chosen, "title_column")]
    texts: Sequence[str] = _DESCRIPTION
    if settings.text_columns:
        texts = [columns.required(tables, texts, name, "text_columns") for name in settings.text_columns.split(",")]
    return _read(tables, id_column, titles, texts, wanted, settings.max_text_length, most_new)


def read_users(source: TableSource, wanted: pd.Index, settings: ReadingSettings, schema: Schema) -> Catalogue:
    """What the `wanted` users say of themselves."""
    tables, usual_ids = _open(source, [schema.columns.get("user")], columns.USER, None, settings)
    if not (id_column := columns.find(tables.names, usual_ids)):
        raise LlardError(f"{tables.label} needs the columns 'user' and 'text'.")
    return _read(tables, id_column, (), _USER_TEXT, wanted, settings.max_text_length, 0)


def _open(
    source: TableSource, earlier: list[str | None], usual: Sequence[str], chosen: str | None, settings: ReadingSettings
) -> tuple[Tables, list[str]]:
    """The tables, and the names that their ids may have, likeliest first."""
    # "artist" and the like can be ids, but beside an "id" they describe the item.
    names = [*filter(None, earlier), *sorted([*usual, "id"], key=lambda key: key in _DESCRIPTION)]
    return open_tables(source, settings, lambda header: bool(columns.find(header, names, chosen)), None), names


def _read(
    tables: Tables,
    id_column: str,
    titles: Sequence[str],
    texts: Sequence[str],
    wanted: pd.Index,
    length: int,
    most_new: float,
) -> Catalogue:
    vocabulary, entries = Vocabulary(wanted), list[tuple[str, str, str]]()
    rows = without_id = others = 0
    example, numbers, rounded = "", [], []
    for own, *fields in tables.batches([id_column, *titles, *texts]):
        is_rounded = np.asarray(ids.is_rounded(own))
        rounded += own.filter(is_rounded).to_pylist()
        found, has_id = vocabulary.numbers(own.to_pandas()), ~np.asarray(ids.is_missing(own)) & ~is_rounded
        is_other = (found < 0) & has_id
        rows, without_id, others = rows + len(own), without_id + int((~has_id).sum()), others + int(is_other.sum())
        example = example or next(map(str, own.filter(is_other)), "")
        keep = has_id & ((found >= 0) | (others <= most_new))
        fields = [_described(field.filter(keep), length) for field in fields]
        entries += _entries(own.filter(keep), fields, len(titles), length)
        numbers += found[keep].tolist()
    if len(rounded) > ids.NEXT_TO_NONE * rows:
        raise LlardError(f"{tables.label}: {rounded[0]!r} in column {id_column!r} {ids.ROUNDING}")
    table = pd.DataFrame(entries, columns=["id", "title", "text"], dtype=str)
    at = np.array(numbers, np.int64)
    known, new = table[at >= 0].assign(id=wanted[at[at >= 0]]), table[(at < 0) & (table["text"] != "")]
    respelled = ids.respellings(pc.unique(pa.array(table["id"].tolist(), pa.string())))
    new = new.assign(id=[respelled.get(id_, id_) for id_ in new["id"]]).dropna().drop_duplicates("id")
    distinct = known.sort_values("text", key=lambda text: text == "", kind="stable").drop_duplicates("id").sort_index()
    dropped = {
        "no id": without_id - len(rounded),
        "an id that a spreadsheet has rounded": len(rounded),
        "not in the log": others,
        "repeat of an id": len(known) - len(distinct),
    }
    dropped = {reason: count for reason, count in dropped.items() if count} | tables.skipped
    new = new.reset_index(drop=True) if others <= most_new else None
    return Catalogue(distinct.reset_index(drop=True), new, tables, id_column, wanted, example, rows, dropped)


def _described(field: pa.Array, length: int) -> pa.Array:
    """A mapping that was saved as its Python text, as copies of Amazon's authors are, is read as the mapping."""

    def unpacked(text: str) -> str:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return as_text(ast.literal_eval(text)) if text.startswith("{") and "://" in text else text
        return text

    is_packed = pc.any(pc.starts_with(field, "{")).as_py()
    return plain_texts(text_array(map(unpacked, field.to_pylist())) if is_packed else field, length)


def _entries(own: pa.Array, fields: list[pa.Array], titles: int, length: int) -> Iterator[tuple[str, str, str]]:
    """The first `titles` of the fields may hold the title, and the rest describe."""
    for id_, *values in zip(own.to_pylist(), *(field.to_pylist() for field in fields), strict=True):
        title = next(filter(None, values[:titles]), "")
        parts = [value.replace("|", ", ") for value in values[titles:] if value != _NO_GENRES]
        text = ". ".join(dict.fromkeys(filter(None, [title, *parts])))[:length]
        yield id_, title or max(parts, key=len, default="")[:_STAND_IN_LENGTH], text
