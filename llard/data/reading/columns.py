"""Which column is which. Names are given as name keys, and where a table has several, the earliest here wins."""

import re
from collections.abc import Iterable, Sequence

from llard.data.reading.settings import NO_COLUMN, ReadingSettings, Schema
from llard.data.reading.table import Batch, Table, Tables, name_key, name_words
from llard.data.reading.weights import COUNTS, FALSE, FIVE_STARS, TRUE, is_blank, is_rating_kind, kind_key, sure_weight
from llard.errors import LlardError


def _keys(words: str) -> tuple[str, ...]:
    return tuple(words.split())


def _ids_of(nouns: str) -> tuple[str, ...]:
    return tuple(f"{noun}id" for noun in nouns.split())


_PEOPLE = "reviewer customer visitor member client account reader listener player person"
_THINGS = "product movie book business article track song artist game app video anime recipe news content"

USER = (
    *_keys("user userid uid"),
    *_ids_of(_PEOPLE),
    *_keys(f"username {_PEOPLE} sessionid userpseudoid fullvisitorid anonymousid distinctid"),
)
# Amazon's 2023 catalogue lists parent products only, and its reviews have both kinds of id.
ITEM = (*_keys("item itemid iid parentasin asin"), *_ids_of(_THINGS), *_keys(f"sku isbn stockcode {_THINGS}"))
_USUAL = {
    "user": USER,
    "item": ITEM,
    "event": _keys(
        "eventtype event eventname feedbacktype interactiontype actiontype behaviortype behaviourtype activitytype"
    ),
    "rating": _keys(
        "rating overall stars starrating ratings userrating bookrating "
        "score label liked like clicked click isclick relevance feedback target weight"
    ),
    "quantity": (),
    "cancelled": (),
    "time": _keys(
        "time timestamp unixreviewtime datetime date ts createdat eventtime reviewtime reviewdate eventtimestamp tdat"
    ),
    "review": _keys("review reviewtext reviewbody text comment"),
}
ROLES = tuple(_USUAL)

HEADER_WORDS = {
    re.sub("id$", end, key) for keys in _USUAL.values() for key in keys for end in ("id", "_id", " id", "-id")
}

# These are matched against the words of a name.
_RATING_WORDS = {*_keys("rate rated rating ratings star stars")}
_AMOUNT_WORDS = {*_keys("amount total revenue sales count reward sentiment")}
_NOT_SOLD = {*_keys("stock available remaining hand pack min max discount tax shipping")}
_LABEL_ENDS = {  # The last word says what a column holds, as in sales_channel_id.
    *_keys("id code key no number num ref name type category status unit rank order invoice date time at day month"),
    *_keys("year channel region territory office team rep person manager currency"),
}
_ACTION_WORDS = {*_keys("action behavior behaviour interaction reaction")}
_KIND_WORDS = {*_keys("type kind status state activity feedback vote outcome opinion"), *_ACTION_WORDS}
_OF_THE_ROW = {*_keys("event order line transaction invoice sale purchase booking financial is was has flag at date")}
_OUTCOME_WORDS = {*_keys("vote voted thumb thumbs outcome response interested relevant label target accepted enjoyed")}
_OUTCOME_WORDS |= {*_keys("engaged clickthrough responded chosen selected picked correct")}
_UNDOING = re.compile("return(?!ing)|refund|cancel|dislike|remove|skip|thumbs?down|downvote")
_VISIT_WORDS = {
    *_keys("is has was in on from new first verified early free gift promo promotion discount discounted coupon"),
    *_keys("mobile desktop tablet app web ios android device online weekend weekday holiday night logged login"),
    *_keys("returning guest member premium subscriber active gender sex male female shuffle offline spoiler vine"),
    *_keys(
        "reordered repeat mode stock filtered spam bot test train split channel session visit visitor user customer"
    ),
}
_NOT_WHEN = {
    *_keys("birth signup registration registered join joined release released publication published expiry ship"),
    *_keys("shipping shipped delivery delivered due updated modified return returned watch play dwell read reading"),
    *_keys("cancelled canceled refunded spent on of zone total first last duration"),
}
_FLAGS = {*TRUE, *FALSE, "-1"}
_MOST_KINDS = 200
_NO_HEADER = ", or if there is no header, name them all, as in --set header=user,item,rating,time"
_STEAM_REVIEWS = {"username", "productid", "hours"}


def find(names: Iterable[str], usual: Sequence[str], chosen: str | None = None) -> str | None:
    """The column that the user has `chosen`, or else the first of the `usual` ones."""
    spellings = {name_key(name): name for name in names}
    return next((spellings[key] for key in map(name_key, [chosen] if chosen else usual) if key in spellings), None)


def required(tables: Tables, usual: Sequence[str], chosen: str | None, option: str, advice: str = "") -> str:
    if name := find(tables.names, usual, chosen):
        return name
    if any(part.find_all_names() for part in tables.parts):
        return required(tables, usual, chosen, option, advice)
    listed = ", ".join(repr(name[:40]) for name in tables.names[:30])
    lacking = f"column {chosen!r}" if chosen else f"column with a name like {usual[0]!r}"
    nested = f" {min(tables.nested)!r} holds lists or mappings, but each row needs one id." if tables.nested else ""
    raise LlardError(
        f"{tables.label} has no {lacking}. It has {listed}.{nested} Name it with --set {option}=NAME{advice}."
    )


def own_name(table: Table, role: str, chosen: str) -> str:
    """What one of several files calls the column in this role."""
    if role in ROLES[:2]:
        return required(Tables([table]), [chosen, *_USUAL[role]], None, f"{role}_column")
    names = [*table.names, *table.constants]
    name = find(names, [chosen]) or _by_name(role, names) or chosen
    if role == "rating" and name_key(name) != name_key(chosen) and not {name_key(name), name_key(chosen)} <= FIVE_STARS:
        raise LlardError(f"{table.label} has {name!r} where other files have {chosen!r}. Give them one name and scale.")
    return name


def is_log_header(names: list[str], settings: ReadingSettings, schema: Schema | None) -> bool:
    def has(role: str) -> bool:
        chosen = _chosen(role, names, settings, schema)
        return find(names, _USUAL[role], chosen) is not None

    return has("user") and has("item")


def choose(tables: Tables, settings: ReadingSettings, schema: Schema | None) -> dict[str, str]:
    """The name of each role's column. `date` is a role only beside a `time` that holds the time of day alone."""
    chosen = {role: _chosen(role, tables.names, settings, schema) for role in ROLES}
    if is_steam := {name_key(name) for name in tables.names} >= _STEAM_REVIEWS:  # Only some of them have a user_id.
        chosen["user"] = chosen["user"] or "username"
    names = {
        role: required(tables, _USUAL[role], name, f"{role}_column", _NO_HEADER if role in ROLES[:2] else "")
        for role, name in chosen.items()
        if role in ROLES[:2] or (name and name.lower() != NO_COLUMN)
    }
    if names["user"] == names["item"]:
        raise LlardError(f"{tables.label}: column {names['user']!r} cannot hold both the users and the items.")
    if nested := tables.nested & {names["user"], names["item"]}:
        raise LlardError(f"{tables.label}: column {min(nested)!r} holds lists or mappings, but each row needs one id.")
    keys = [name_key(name) for name in tables.parts[0].names]
    unused = {*map(name_key, schema.unused)} if schema else set()

    def left(role: str = "") -> list[str]:
        """A column that is nested or has a twin is refused only where a sign would be lost without it."""
        free = [name for name in tables.names if name not in names.values() and name_key(name) not in unused]
        plain = [name for name in free if name not in tables.nested and keys.count(name_key(name)) < 2]
        return free if role in ("rating", "event") else plain

    for role in (role for role in ROLES[2:] if not chosen[role]):
        name = _by_name(role, left(role))
        if name and not (role == "quantity" and "rating" in names and not COUNTS & {*name_words(name)}):
            names[role] = name
    others = left()
    if "time" in names and (date := next((name for name in others if "date" in name_words(name)), None)):
        times = next(tables.batches([names["time"]]), [None])[0]
        if times and re.fullmatch(r"\d\d?:\d\d[\d:.]*( ?[AaPp][Mm])?", str(times[0])):
            names["date"] = date
    open_roles = {role for role in ("event", "rating", "cancelled") if not chosen[role]}
    wanted = settings.min_rating is not None and schema is None
    if is_steam and not wanted:  # They have no rating, but do have flags such as early_access.
        open_roles.discard("rating")
    others = [name for name in others if name not in names.values()]
    return _by_values(tables, names, others, open_roles, settings, wanted)


def _chosen(role: str, names: Sequence[str], settings: ReadingSettings, schema: Schema | None) -> str | None:
    """A later file need not have the columns that were chosen for the log."""
    given, earlier = settings.column(role), schema.columns.get(role) if schema else None
    if earlier and name_key(given or earlier) == name_key(earlier):
        return find(names, [earlier])
    return given


def _by_name(role: str, names: list[str]) -> str | None:
    """InvoiceDate and ordered_at say when, but ship_date and watch_time do not. A quantity outranks an amount."""
    words = {
        name: re.sub(r"(?<=\w{4})(date|timestamp)\b", r" \1", " ".join(name_words(name))).split() for name in names
    }
    found = []
    if role == "time":
        says_when = {"date", "time", "timestamp", "datetime", "ts", "at"}
        found = [name for name in names if says_when & {*words[name]} and not _NOT_WHEN & {*words[name]}]
    elif role == "quantity":
        sold = [name for name in names if not _NOT_SOLD & {*words[name]} and not _LABEL_ENDS & {*words[name][-1:]}]
        found = [name for marks in (COUNTS, _AMOUNT_WORDS) for name in sold if marks & {*words[name]}]
    elif role == "cancelled":
        found = [
            name for name in names if _UNDOING.match(_own_words(name)) and (sure_weight(_own_words(name)) or 0) < 0
        ]
    return find(names, _USUAL.get(role, ())) or next(iter(found), None)


def _by_values(
    tables: Tables, names: dict[str, str], others: list[str], roles: set[str], settings: ReadingSettings, wanted: bool
) -> dict[str, str]:
    """A column under any other name that may tell likes from dislikes is never ignored."""
    own = {*map(kind_key, settings.event_weights or ())}
    maybe_words = [names["rating"]] if "rating" in roles and "rating" in names else []  # Such as `feedback`.
    values = _few_values(
        tables, maybe_words + others + ([names["event"]] if "event" in names else []), own, names.get("event")
    )
    flags = [
        name
        for name in others
        if values.get(name) and values[name] <= _FLAGS and (len(values[name]) > 1 or "-1" in values[name])
    ]
    kinds = [name for name in maybe_words + others if _holds_kinds(name, values.get(name, set()), own)]
    if "event" in roles and "event" not in names and kinds:
        names = {role: name for role, name in names.items() if name != kinds[0]} | {"event": kinds.pop(0)}
    undone = [name for name in kinds if name in others and _is_generic(name) and _has_undoing(values[name])]
    if "cancelled" in roles and "cancelled" not in names and undone:  # An order's status, beside its event type.
        names["cancelled"] = undone[0]
    if "rating" not in roles or "rating" in names:
        return names
    others = [name for name in others if name not in names.values()]
    is_rated = any(map(is_rating_kind, values.get(names.get("event", ""), ())))
    value = find(others, ["eventvalue", "value"] if is_rated else ["eventvalue"] * ("event" not in names or wanted))
    suspects = [value] if value else [name for name in others if _RATING_WORDS & {*name_words(name)}]
    if wanted and len(others) == 1:
        suspects = others
    # Where an event type or a quantity says what a row means, a flag has to be named like an outcome.
    is_said = bool({"event", "quantity"} & {*names})
    suspects = suspects or [name for name in flags if name in others and (_is_outcome(name) or not is_said)]
    if len(suspects) > 1:
        raise LlardError(
            f"{tables.label}: any of the columns {', '.join(map(repr, suspects[:10]))} may say which rows are liked. "
            "Name the one that does with --set rating_column=NAME, or if none does, add --set rating_column=none."
        )
    if wanted and not suspects:  # A threshold on play counts or amounts.
        quantity = names.pop("quantity", None) if not settings.quantity_column and not others else None
        suspects = [quantity or required(tables, _USUAL["rating"], None, "rating_column")]
    return names | ({"rating": suspects[0]} if suspects else {})


def _few_values(tables: Tables, names: list[str], own: set[str], event: str | None) -> dict[str, set[str]]:
    """All the values of those columns that may hold flags or event types. Most are ruled out by their first rows."""
    found: dict[str, set[str]] = {name: set() for name in names if name == event or not _describes_visit(name)}

    def take(names: list[str], batch: Batch) -> None:
        for name, column in zip(names, batch, strict=False):
            if name in found and len(distinct := column.unique()) <= _MOST_KINDS:
                found[name] |= {kind_key(value) for value in distinct.to_pylist() if not is_blank(value)}
                known = [value for value in found[name] if value in {*_FLAGS, *own} or sure_weight(value) is not None]
                if name == event or _is_generic(name) or 2 * len(known) >= len(found[name]):
                    continue
            found.pop(name, None)

    if first := list(found):
        take(first, next(tables.batches(first), []))
    # Event types matter here only if they may be what makes another column a rating.
    if (rest := list(found)) != [event] or find(tables.names, ["eventvalue", "value"]):
        for batch in tables.batches(rest) if rest else ():
            take(rest, batch)
            if not found:
                break
    return found


def _holds_kinds(name: str, values: set[str], own: set[str]) -> bool:
    """`type` may as well be the type of a product, so the values have to bear a name out."""
    words = {value for value in values if value in own or not (value in _FLAGS or value.isdecimal())}
    known = sum(value in own or sure_weight(value) is not None for value in words)
    if _is_generic(name):
        return 2 * known > len(words) or _has_undoing(words) or (len(words) > 1 and _own_words(name) in _ACTION_WORDS)
    return known > 1 and 2 * known > len(words) and not _KIND_WORDS & {*name_words(name)}


def _has_undoing(kinds: set[str]) -> bool:
    return any(_UNDOING.search(name_key(kind)) and (sure_weight(kind) or 0) < 0 for kind in kinds)


def _own_words(name: str) -> str:
    """`returned` for is_returned, and `status` for order_status."""
    return "_".join(word for word in name_words(name) if word not in _OF_THE_ROW)


def _is_generic(name: str) -> bool:
    """It is about the row, as `type` and order_status are, and not about something else, as customer_type is."""
    return _own_words(name).removeprefix("user_") in _KIND_WORDS and name_key(name) not in ("usertype", "userstatus")


def _is_outcome(name: str) -> bool:
    return bool(sure_weight(_own_words(name) or name) or _OUTCOME_WORDS & {*name_words(name)})


def _describes_visit(name: str) -> bool:
    return bool(_VISIT_WORDS & {*name_words(name)}) and not _is_outcome(name) and not _is_generic(name)
