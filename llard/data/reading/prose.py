"""Titles, descriptions and reviews as plain text of one line."""

import html
import re
import unicodedata

import pyarrow as pa

# Known tags only, so that "a < b" and "<untitled>" survive. Scraped text often ends in the middle of a tag.
_NAMES = "a|b|br|div|em|font|h[1-6]|hr|i|img|input|li|ol|p|script|span|strong|style|su[bp]|t[dhr]|table|tbody|u|ul"
_TAG = re.compile(rf"</?(?:{_NAMES})(?:\s*/?>|\s+[\w-]+=[^<>]*(?:>|$))", re.IGNORECASE)
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]")
_ENTITY = re.compile(r"&#?\w+;")  # html.unescape alone would also change the "&not" of "cats&nothing".


def plain_texts(texts: pa.Array, length: int) -> pa.Array:
    """Without markup and control characters, and cut to `length` characters."""
    return pa.array([_plain(text)[:length] for text in texts.to_pylist()], pa.string())


def _plain(text: str) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(" ", text))
    return " ".join(unicodedata.normalize("NFC", _CONTROL.sub(" ", text)).split())
