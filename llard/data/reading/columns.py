"""The column names that are recognised, as name keys. Where a table has several, the earliest here wins."""

import re
from collections.abc import Iterable, Sequence

from llard.data.reading.settings import NO_COLUMN
from llard.data.reading.table import Table, name_key
from llard.errors import LlardError


def _keys(words: str) -> tuple[str, ...]:
    return tuple(words.split())


def _ids_of(nouns: str) -> tuple[str, ...]:
    return tuple(f"{noun}id" for noun in nouns.split())


_PEOPLE = "reviewer customer visitor member client account reader listener player person"
_THINGS = "product movie book business article track song artist game app video anime recipe news content"

USER = (*_keys("user userid uid"), *_ids_of(_PEOPLE), *_keys(f"username {_PEOPLE} sessionid"))
# Amazon's 2023 catalogue lists parent products only, and its reviews have both kinds of id.
ITEM = (*_keys("item itemid iid parentasin asin"), *_ids_of(_THINGS), *_keys(f"sku isbn stockcode {_THINGS}"))
STARS = _keys("rating overall stars starrating ratings userrating bookrating")
RATING = (*STARS, *_keys("score label liked like clicked click isclick relevance feedback target weight"))
# Unlike the keys, this is matched against names as they are written.
RATING_LIKE = re.compile(r"(?i:(?<![a-z])(?:rate|rated|ratings?|stars?)(?![a-z]))|[a-z](?:Rating|Stars)")
TIME = _keys("time timestamp unixreviewtime datetime date ts createdat eventtime reviewtime reviewdate")
REVIEW = _keys("review reviewtext reviewbody text comment")

TITLE = _keys("title name appname movietitle booktitle producttitle productname itemname itemtitle")
# Short fields come first, because an encoder reads only the start of a long text.
DESCRIPTION = _keys(
    "genres genre class categories category maincategory tags keywords author authors artist brand store developer "
    "city text profile description summary overview plot abstract features feature"
)
USER_TEXT = _keys("text profile bio about description interests")


def find(names: Iterable[str], usual: Sequence[str], chosen: str | None = None) -> str | None:
    """The column that the user has `chosen`, or else the first of the `usual` ones."""
    spellings = {name_key(name): name for name in names}
    keys = usual if chosen is None else [name_key(chosen)]
    return next((spellings[key] for key in keys if key in spellings), None)


def optional(table: Table, usual: Sequence[str], chosen: str | None, option: str) -> str | None:
    if chosen is None:
        return find(table.names, usual)
    return None if chosen.lower() == NO_COLUMN else required(table, usual, chosen, option)


def required(table: Table, usual: Sequence[str], chosen: str | None, option: str, advice: str = "") -> str:
    if name := find(table.names, usual, chosen):
        return name
    listed = ", ".join(repr(name[:40]) for name in table.names[:30])
    lacking = f"column {chosen!r}" if chosen else f"column with a name like {usual[0]!r}"
    raise LlardError(f"{table.label} has no {lacking}. It has {listed}. Name it with --set {option}=NAME{advice}.")
