"""The JSON that each kind of prompt asks for, and the checks that a reply must pass to be believed."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from llard.data.knowledge import RATINGS
from llard.knowledge.text import one_line

MOST_KEYWORDS, WORDS_PER_KEYWORD = 5, 3
_PROFILE_LENGTH, _KEYWORD_LENGTH, _REASON_LENGTH = 400, 30, 100
_TOKENS_PER_REASONED_ENTRY = 60
_NOT_IN_A_KEYWORD = re.compile(r"""[!"$%()*,:;<=>?@\[\\\]^_`{|}~]""")
Schema = dict[str, Any]


class BadReply(Exception):
    """The message is sent back with the next attempt, so it never quotes the reply."""


@dataclass(frozen=True, eq=False)
class Form:
    schema: Schema
    reply_tokens: int
    check: Callable[[dict[str, Any]], Any]

    def read(self, text: str) -> Any:
        """The checked answer. Models that are only asked for JSON put thoughts, prose and fences around it."""
        text = text.rpartition("</think>")[2]
        try:
            value, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        except (ValueError, RecursionError):
            raise BadReply("it was not a JSON object") from None
        return self.check(value)


@cache
def profile_form() -> Form:
    """Its answer is a text."""
    return Form(_object(profile=_string(_PROFILE_LENGTH)), 200, _check_profile)


@cache
def keywords_form() -> Form:
    """Its answer is the keywords, joined by commas."""
    keywords = {"type": "array", "items": _string(_KEYWORD_LENGTH), "minItems": 1, "maxItems": MOST_KEYWORDS}
    return Form(_object(keywords=keywords), 100, _check_keywords)


@cache
def ratings_form(count: int) -> Form:
    """Its answer is a (rating, reason) for each of `count` items. With a key each, a schema lets none be skipped."""
    rated = _object(reason=_string(_REASON_LENGTH), rating={"type": "string", "enum": list(RATINGS)})
    schema = _object(**{number: {"$ref": "#/$defs/rated"} for number in _numbers(count)}) | {"$defs": {"rated": rated}}
    return Form(schema, _TOKENS_PER_REASONED_ENTRY * (count + 1), partial(_check_ratings, count))


@cache
def picks_form(count: int, most: int) -> Form:
    """Its answer maps the positions, from 0, of at most `most` of `count` candidates to reasons."""
    most = min(most, count)
    pick = _object(number={"type": "integer", "minimum": 1, "maximum": count}, reason=_string(_REASON_LENGTH))
    schema = _object(picks={"type": "array", "items": pick, "maxItems": most})
    return Form(schema, _TOKENS_PER_REASONED_ENTRY * (most + 1), partial(_check_picks, count, most))


def invent_reply(schema: Schema, seed: str) -> str:
    """A meaningless reply that fits a form's schema and has a typical size. Estimates and benchmarks use it."""
    draw = random.Random(seed)

    def invent(part: Schema) -> Any:
        match part:
            case {"$ref": reference}:
                return invent(schema["$defs"][reference.rpartition("/")[2]])
            case {"enum": values}:
                return draw.choice(values)
            case {"properties": properties}:
                return {name: invent(value) for name, value in properties.items()}
            case {"items": item, "maxItems": most}:
                return [invent(item) for _ in range(most // 2 + 1)]
            case {"minimum": least, "maximum": most}:
                return draw.randint(least, most)
        return draw.randbytes(part["maxLength"] // 3).hex()

    return json.dumps(invent(schema))


def _check_profile(reply: dict[str, Any]) -> str:
    if profile := _text(reply.get("profile"), 2 * _PROFILE_LENGTH):
        return profile
    raise BadReply('it had no text under "profile"')


def _check_keywords(reply: dict[str, Any]) -> str:
    """Keywords are the only words of one user that another's prompt shows, so they are kept short and plain."""
    plain = (_NOT_IN_A_KEYWORD.sub(" ", _text(keyword, _REASON_LENGTH)) for keyword in _list(reply, "keywords"))
    short = (" ".join(keyword.split()[:WORDS_PER_KEYWORD])[:_KEYWORD_LENGTH] for keyword in plain)
    if keywords := list(dict.fromkeys(filter(None, short)))[:MOST_KEYWORDS]:
        return ", ".join(keywords)
    raise BadReply("it had no keywords")


def _check_ratings(count: int, reply: dict[str, Any]) -> list[tuple[str, str]]:
    if set(reply) != set(_numbers(count)):
        raise BadReply("its keys were not exactly the numbers offered")
    entries = [_entry(reply[number]) for number in _numbers(count)]
    ratings = [(_text(entry.get("rating"), _KEYWORD_LENGTH).capitalize(), _reason(entry)) for entry in entries]
    if any(rating not in RATINGS for rating, _ in ratings):
        raise BadReply("a rating was not High, Medium or Low")
    return ratings


def _check_picks(count: int, most: int, reply: dict[str, Any]) -> dict[int, str]:
    picks: dict[int, str] = {}
    for entry in map(_entry, _list(reply, "picks")):
        if (number := str(entry.get("number"))) not in _numbers(count):
            raise BadReply("it picked a number that was not offered")
        picks.setdefault(int(number) - 1, _reason(entry))
    return dict(list(picks.items())[:most])


@cache
def _numbers(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def _list(reply: dict[str, Any], key: str) -> list[Any]:
    if isinstance(reply.get(key), list):
        return reply[key]
    raise BadReply(f'it had no list under "{key}"')


def _entry(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    raise BadReply("an entry was not a JSON object")


def _reason(entry: dict[str, Any]) -> str:
    return _text(entry.get("reason"), 2 * _REASON_LENGTH)


def _text(value: Any, length: int) -> str:
    """Small models reply with placeholders such as "...", which are no text."""
    return one_line(value[:length]) if isinstance(value, str) and any(map(str.isalnum, value[:length])) else ""


def _object(**properties: Schema) -> Schema:
    """Strict mode wants every property required, and no others allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _string(length: int) -> Schema:
    return {"type": "string", "maxLength": length}
