"""Ids, and the numbers that stand for them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

# Of a whole number. pandas writes 17850.0, R writes 1e+05, and a Japanese keyboard types full-width digits.
OTHER_SPELLING = r"-?(?:(?:0|[1-9]\d*)\.0+|\d(?:\.\d+)?[eE]\+(?:0?\d|1[0-4])|[１-９][０-９]*)"


def plain_id(text: str) -> str:
    """17850 for 17850.0. Any other id, such as 007, stays as it is."""
    if re.fullmatch(OTHER_SPELLING, text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text


class Vocabulary:
    """Distinct ids, numbered from 0. It only grows, so a number never comes to mean another id."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = pd.Index(ids, dtype=str)

    def __len__(self) -> int:
        return len(self.ids)

    def grown(self, ids: Iterable[str]) -> Self:
        """With those of `ids` that are new, at the end."""
        given = pd.Index(ids, dtype=str).unique()
        return type(self)(self.ids.append(given[self.numbers(given) < 0]) if len(given) else self.ids)

    def number(self, id_: str) -> int:
        """−1 for an unknown id. 17850 and 17850.0 find each other, unless both are here."""
        number = self._numbers.get(id_)
        if number is None:
            plain = plain_id(id_)
            return self._numbers.get(plain, self._other_spellings.get(plain, -1))
        return number

    def numbers(self, ids: pd.Index | pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(ids)
        return np.array([*map(self.number, distinct.tolist()), -1], np.int64)[codes]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.ids.tolist(), range(len(self)), strict=True))

    @cached_property
    def _other_spellings(self) -> dict[str, int]:
        return {plain_id(id_): self._numbers[id_] for id_ in self.ids[self.ids.str.fullmatch(OTHER_SPELLING)]}
