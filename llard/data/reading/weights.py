"""What a row says of its item: its event type, rating and quantity come to one signed weight."""

import math
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from llard.data.reading.table import Column, name_key, name_words
from llard.errors import LlardError

WEIGHING = ("rating", "event", "quantity", "cancelled")  # The roles of the columns that bear on a weight.
TRUE, FALSE = ("1", "true", "yes", "y", "t"), ("0", "false", "no", "n", "f")
_BLANK = re.compile(r"|n/?a|nan|nat|null|none|\\n|-|<na>|\(not set\)|#[a-z/0]+[!?]?", re.IGNORECASE)
_LIKED_STARS = 3.0
FIVE_STARS = {"rating", "overall", "stars", "starrating", "ratings", "userrating", "bookrating"}
COUNTS = {"quantity", "qty", "units"}
_OPINION = re.compile("rat(e|ing)|star|overall|score|vote|like|thumb|feedback|value|label")
_FULL_TABLE = 0.9  # With this share of all pairs, a table lists what did not happen too.

_GLANCE = 0.2
_WORDS = {
    1.0: "purchase buy bought order transaction pay paid payment sale sold like love favorite favourite fav star "
    "upvote up subscribe follow share recommend install download complete finish deliver ship shipped fulfill "
    "booking booked rent borrow apply applied convert conversion positive good success confirm",
    0.5: "cart basket bag wishlist wish watchlist save bookmark add collect checkout comment review reply pending "
    "processing shipping",
    _GLANCE: "view click clk pv read watch play listen open visit browse detail select look seen stream tap scroll "
    "preview",
    0.0: "impression shown display exposure search login logout session engagement neutral pause",
    -_GLANCE: "skip skipped",
    -0.5: "remove removal delete abandon undo un dis",
    -1.0: "downvote down hate return refund cancel cancelled cancellation chargeback hide hidden block report reject "
    "decline fail void negative not no non never bad dismiss complaint reverse reversal",
}
_WEIGHTS = {word: weight for weight, words in _WORDS.items() for word in words.split()}
_RATING_KINDS = {"rate", "rating", "vote", "review"}
_FILLERS = "to from the of in on item product page video track song content article list thumb interested begin start "
_FILLERS += "started info user event place make made vote rate rating"
_WORD = re.compile(f"({'|'.join(sorted([*_WEIGHTS, *_FILLERS.split()], key=len, reverse=True))})(?:s|e?d|ing)??")
_PARTS = re.compile(f"({_WORD.pattern})(?=(?:{_WORD.pattern})*$)")


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(text))


def kind_key(text: str) -> str:
    """The same key for `Add to Cart` and addToCart, and for 1 and 1.0."""
    text = text.strip().replace("👍", "thumbs up").replace("👎", "thumbs down")
    return text.removesuffix(".0") if re.fullmatch(r"-?[\d.]+", text) else "_".join(name_words(text)) or text


@lru_cache(maxsize=4096)
def usual_weight(kind: str) -> float | None:
    """What an event type counts by its words, or None if they leave its sign in doubt."""
    stems = _stems(kind)
    weights = [_WEIGHTS[stem] for stem in stems if stem in _WEIGHTS]
    likes, against = [weight for weight in weights if weight > 0], [weight for weight in weights if weight < 0]
    if len(against) > 1 or (against and against[0] == -1 and _GLANCE in likes):  # undo_dislike, view_return_policy
        return None
    if against:  # Undoing something weighs what that did.
        return -max(likes) if likes and against[0] == -0.5 else against[0]
    if None in stems and _GLANCE not in likes:  # It may be order_disputed.
        return None if likes or not weights else 0.0
    return min(likes, default=0.0 if weights else None)


def sure_weight(kind: str) -> float | None:
    """Likewise, but only if every word of it is known. This is for columns that may hold anything."""
    return None if None in _stems(kind) else usual_weight(kind)


def is_rating_kind(kind: str) -> bool:
    return bool(_RATING_KINDS & {*_stems(kind)})


def _stems(kind: str) -> list[str | None]:
    """The known words in it, also where they are written as one, and None for each other word."""
    stems: list[str | None] = []
    for word in name_words(kind_key(kind[:60])):
        parts = _PARTS.findall(word)
        stems += [part[1] for part in parts] if "".join(part[0] for part in parts) == word != "returning" else [None]
    return stems


class Weighing:
    """The weight of each row. Its rating, event type, quantity and any mark of cancelling are applied in turn.

    Attributes:
        numbers: The rows' `rating` and `quantity`, where there are any.
        dropped: The rows that say nothing, by reason.
        apart: Those that are kept, but are no likes. A row may be under several reasons.
        min_rating: The threshold that was applied.
        kinds: The weight of each event type, by its key. One that only ratings weigh has none.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        used: np.ndarray,
        cells: int,
        min_rating: float | None,
        given: Mapping[str, float],
    ) -> None:
        """Only the `used` rows can raise an error. `cells` is the number of users times the number of items."""
        self.weights, self.min_rating = np.ones(len(used), np.float32), min_rating if "rating" in columns else None
        self.numbers: dict[str, np.ndarray] = {}
        self.dropped: dict[str, np.ndarray] = {}
        self.apart: dict[str, np.ndarray] = {}
        self.kinds: dict[str, float] = {}
        is_open = used  # Whether a row's sign is still to be found.
        if rating := columns.get("rating"):
            is_full = used.sum() >= max(_FULL_TABLE * cells, 20)
            is_open = used & self._apply_ratings(rating.only(used), used, is_full, "event" in columns)
        if event := columns.get("event"):
            self._apply_kinds(event, is_open, given)
        if quantity := columns.get("quantity"):
            self._apply_quantities(quantity, is_alone=not event and not rating)
        if cancelled := columns.get("cancelled"):
            is_mark = [_marks_cancelling(value) for value in cancelled.values]
            self.apart[f"marked in {cancelled.name}"] = is_cancelled = np.array(is_mark)[cancelled.codes]
            self.weights[is_cancelled] = -1
        if self.min_rating is not None and (is_unrated := self.weights == 0).any():
            self.apart["no rating"] = is_unrated & np.isnan(self.numbers["rating"])
            self.apart["a rating of 0, which means not rated"] = is_unrated

    def _apply_ratings(self, column: Column, used: np.ndarray, is_full: bool, has_kinds: bool) -> np.ndarray:
        """Returns whether each row is unrated."""
        scale = _ratings(column)
        self.numbers["rating"] = scale.astype(np.float32)[column.codes]
        if self.min_rating is None:
            has_gaps = not has_kinds and bool((np.isnan(scale)[column.codes] & used).any())
            self.min_rating = _threshold(column, scale, has_gaps)
        if self.min_rating is None:
            return used
        # Beside stars, 0 means "has it, but did not rate it". Among flags or counts, it means that nothing happened.
        is_stars = (
            bool(re.search("rat(e|ing)|star|overall|score", name_key(column.name))) and np.nanmax([1, *scale]) > 1
        )
        is_zero = (scale == 0) & (self.min_rating > 0)
        is_unrated = np.isnan(scale) | (is_zero & (is_stars and not is_full and np.nanmin([0, *scale]) == 0))
        # A later opinion replaces an earlier one, but one short play does not undo a long one.
        below = -1 if _OPINION.search(name_key(column.name)) else -_GLANCE
        signs = np.where(is_unrated, 0, np.where(scale < self.min_rating, below, 1))
        self.weights = signs.astype(np.float32)[column.codes]
        self.apart[f"rating below {self.min_rating:g}"] = self.weights < 0
        if (is_nothing := is_zero & ~is_unrated & (np.nanmin([0, *scale]) >= -1)).any():
            self.dropped[f"rating below {self.min_rating:g}"] = is_nothing[column.codes]
        return is_unrated[column.codes]

    def _apply_kinds(self, column: Column, is_open: np.ndarray, given: Mapping[str, float]) -> None:
        """A row's own rating outranks its type, unless that is against the item or is turned off."""
        has_ratings = self.min_rating is not None
        self.kinds = _kind_weights(column, is_open, given, has_ratings)
        keys = list(map(kind_key, column.values))
        by_kind = np.array([self.kinds.get(key, math.nan) for key in keys], np.float32)
        needs_rating = np.array([has_ratings and is_rating_kind(key) for key in keys])
        applies = (is_open & (~np.isnan(by_kind) & ~needs_rating)[column.codes]) | (by_kind < 0)[column.codes]
        self.weights[applies] = by_kind[column.codes[applies]]
        is_turned_off = np.array([given.get(key) == 0 and usual_weight(key) != 0 for key in keys])[column.codes]
        self.dropped["an event type of weight 0"] = (applies & (self.weights == 0)) | is_turned_off
        self.apart = {"an event type against the item": (by_kind < 0)[column.codes]} | self.apart

    def _apply_quantities(self, column: Column, is_alone: bool) -> None:
        amounts = self.numbers["quantity"] = np.array(list(map(_amount, column.values)), np.float32)[column.codes]
        self.apart[f"negative {column.name}"] = is_negative = amounts < 0
        self.weights[is_negative] = -np.abs(np.where(self.weights, self.weights, 1)[is_negative])
        if is_alone and COUNTS & {*name_words(column.name)}:  # An amount of 0 is a gift.
            self.dropped[f"{column.name} is 0"] = amounts == 0


def _kind_weights(event: Column, rows: np.ndarray, given: Mapping[str, float], is_rated: bool) -> dict[str, float]:
    """An unknown type is asked about if one of `rows` has it, unless it is the only type that there is."""
    keys = {kind_key(value): value for value in event.values if not is_blank(value)}
    weights = {key: given.get(key, usual_weight(value)) for key, value in keys.items()}
    asked = {kind_key(value) for value in event.only(rows).values}
    unknown = [key for key in keys if weights[key] is None and key in asked and not (is_rated and is_rating_kind(key))]
    if unknown and len({*keys, *given}) == 1 and not is_rated:
        return {unknown[0]: 1.0}
    if unknown:
        others = f", nor {', '.join(repr(keys[key][:40]) for key in unknown[1:10])}" if unknown[1:] else ""
        example = ",".join(f"{key[:40]}=1" for key in unknown[:10])
        raise event.error(
            keys[unknown[0]],
            f"is not a known event type{others}. Say what each counts, as in --set event_weights={example}: 1 for a "
            "purchase, 0.2 for a view, 0 to drop the row and -1 for a dislike. Or add --set event_column=none.",
        )
    return {key: weight for key, weight in weights.items() if weight is not None}


def _threshold(column: Column, scale: np.ndarray, has_gaps: bool) -> float | None:
    """3 for five stars, 1 for up and down, and None where no row differs. Other scales are the user's to judge."""
    given = scale[~np.isnan(scale)]
    if not len(given):
        return None
    lowest, highest = given.min(), given.max()
    if name_key(column.name) in FIVE_STARS and lowest >= 0 and _LIKED_STARS <= highest <= 5:
        return _LIKED_STARS
    if lowest == -1 and np.isin(given, [-1, 0, 1]).all():
        return 1.0
    if lowest == highest == 1 and not has_gaps:
        return None
    example = ", such as --min-rating 1" if highest == 1 else ""
    raise LlardError(
        f"{column.tables.label}: column {column.name!r} runs from {lowest:g} to {highest:g}, and is not known to be "
        "five stars. If it does not say which rows are liked, add --set rating_column=none. If it does, give the "
        f"lowest value that means liking with --min-rating{example}."
    )


def _ratings(column: Column) -> np.ndarray:
    """One number for each distinct value, and NaN for a blank."""

    def number(value: str) -> float:
        text = unicodedata.normalize("NFKC", value).lower().replace("−", "-")
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise column.error(value, "may have a decimal comma or a thousands separator. Write it without a comma.")
        if re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?", text):
            return float(text.replace(",", "."))
        if is_blank(text) or text in (*TRUE, *FALSE):
            return math.nan if is_blank(text) else float(text in TRUE)
        raise column.error(value, "is not a number. Correct it, or ignore ratings with --set rating_column=none.")

    return np.array(list(map(number, column.values)))


def _marks_cancelling(value: str) -> bool:
    """A flag that is set, a count or a date, or a status such as `refunded`."""
    key = kind_key(value)
    return (
        key in TRUE
        or bool(re.match(r"0*[1-9]", key))
        or (key not in FALSE and (sure_weight(value) or 0) < 0 and not re.match("not?_", key))
    )


def _amount(text: str) -> float:
    """As in -2, (2), 2- or -$1,200.50. What is no number counts as 1, and the dash in SO-12 is no minus."""
    digits = re.search(r"\d(?:[\d.,\s]*\d)?", text)
    if not digits:
        return -1.0 if (usual_weight(text) or 0) < 0 else 1.0
    number = re.sub(r"[,\s](?=\d{3}\b)|\.(?=.*[.,])", "", digits[0]).replace(",", ".")
    size = min(float(number), 1e30) if re.fullmatch(r"\d+(\.\d+)?", number) else 1.0
    return -size if re.search(r"^\D*(\(|(?<![A-Za-z])[-−–])|[-−]$", text) else size
