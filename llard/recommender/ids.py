"""From the ids that callers give to row numbers."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from llard.data.reading.table import as_text
from llard.data.vocabulary import Vocabulary

_NAMED_AT_MOST = 100


class UnknownIdWarning(UserWarning):
    """Some ids are not in the model, and were left out."""


class Ids:
    """The ids of a model's users or of its items."""

    def __init__(self, noun: str, vocabulary: Vocabulary) -> None:
        self.noun, self.vocabulary, self.texts = noun, vocabulary, vocabulary.ids.to_numpy(object)

    def find(self, ids: Any) -> np.ndarray:
        """The rows of one id or of several, each once and in the order given. Unknown ids are named in a warning."""
        rows = {text: self.vocabulary.number(text) for text in id_texts(ids)}
        if unknown := [text for text, row in rows.items() if row < 0]:
            named = ", ".join(map(repr, unknown[:_NAMED_AT_MOST]))
            more = f" and {len(unknown) - _NAMED_AT_MOST:,} more" if len(unknown) > _NAMED_AT_MOST else ""
            warnings.warn(f"Unknown {self.noun}, left out: {named}{more}.", UnknownIdWarning, stacklevel=2)
        return np.array([row for row in dict.fromkeys(rows.values()) if row >= 0], np.int64)


def id_texts(ids: Any) -> list[str]:
    """Spelled as reading a log would spell them, so that the number 7 finds the id "7"."""
    several = isinstance(ids, Iterable) and not isinstance(ids, str | bytes)
    return list(dict.fromkeys(as_text(id_).strip() for id_ in (ids if several else [ids])))
