"""The table of events that a log is read into, and the paper's view of it: pairs of a user and a liked item."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from llard.data.dataset import pair_keys
from llard.data.filtering import merge_repeats
from llard.files import Format

_FORMAT = Format("events", 1)


@dataclass(frozen=True)
class Events:
    """One row for each thing that a user did with an item, in the order of the log, repeats included.

    Attributes:
        table: These columns, and `rating`, `quantity` and `review` where the log has them:
            user, item: Categories of ids, in the order in which they first appear.
            time: Seconds since 1970, or a counter. NaN where it is not known.
            kind: The category of the event type, as the log spells it, or "".
            weight: Above 0 for a like, and below 0 against the item. At 0 the user has the item, but gave no opinion.
    """

    table: pd.DataFrame

    @classmethod
    def of_pairs(cls, pairs: pd.DataFrame) -> Self:
        """From columns `user` and `item`, which hold ids, and perhaps `weight`."""
        ids = {role: pd.Categorical.from_codes(*pd.factorize(pairs[role].astype(str))) for role in ("user", "item")}
        rest = {"time": np.nan, "kind": "", "weight": pairs["weight"].to_numpy() if "weight" in pairs else 1}
        return cls(pd.DataFrame(ids | rest).astype({"kind": "category", "weight": np.float32}))

    def keys(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """One number for each of these rows, equal for rows of the same pair."""
        user, item = self.table["user"].array, self.table["item"].array
        return pair_keys(user.codes[rows], item.codes[rows], len(item.categories))

    @cached_property
    def is_like(self) -> np.ndarray:
        """Whether each row is a like that stands.

        Where a pair has events of both signs, the firmest decides, and of equals the latest. So a return undoes a
        purchase, but emptying the cart does not, and nor does a view undo a dislike. All weights from 1 up are equally
        firm. A return of part of what was bought undoes nothing.
        """
        weight = self.table["weight"].to_numpy()
        is_like = weight > 0
        if not (weight < 0).any():
            return is_like
        rows, keys = self._contested()
        events = self.table.iloc[rows]
        ranked = pd.DataFrame({"pair": keys, "firmness": events["weight"].abs().clip(upper=1), "time": events["time"]})
        deciding = ranked.sort_values(["firmness", "time"], na_position="first").drop_duplicates("pair", keep="last")
        is_against = events["weight"][deciding.index] < 0
        if "quantity" in events:
            left = events["quantity"].where((events["weight"] >= 1) | (events["quantity"] < 0), 0)
            is_against &= ~((events["quantity"] < 0) & (left.groupby(keys).transform("sum") > 0))[deciding.index]
        is_like[rows[np.isin(keys, deciding["pair"][is_against])]] = False
        return is_like

    def pairs(self, *, hindsight: bool = True) -> pd.DataFrame:
        """The earliest like of each pair. Without `hindsight`, nothing that happened later takes a like back."""
        return merge_repeats(self.table[self.is_like if hindsight else self.table["weight"] > 0])

    def counted(self) -> pd.DataFrame:
        """The likes that stand, with their repeats, and the dislikes."""
        return self.table.loc[self.is_like | (self.table["weight"] < 0), ["user", "item", "time", "weight"]]

    def are_among(self, others: "Events") -> bool:
        """Whether most of these are older than their user's last event in `others`, as a random sample would be."""
        last = others.table.groupby("user", observed=True)["time"].max()
        times = last.set_axis(last.index.astype(str)).reindex(self.table["user"].astype(str)).to_numpy()
        return bool((self.table["time"].to_numpy() < times).sum() > 0.5 * np.isfinite(times).sum())

    def passed_over(self) -> pd.DataFrame:
        """The events that are no likes. Their users know these items, so they are not to be recommended."""
        return self.table[self.table["weight"] <= 0]

    def _contested(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the pairs that have events of both signs, and their keys."""
        signed = self.keys()
        signed <<= 1
        signed |= self.table["weight"].to_numpy() < 0
        signed.sort()  # Several times faster than hashing, and in place.
        both = signed[1:][(signed[1:] ^ signed[:-1]) == 1] >> 1
        del signed
        keys = self.keys()
        rows = np.flatnonzero(pd.Series(keys, copy=False).isin(both))
        return rows, keys[rows]

    def save(self, path: Path) -> None:
        _FORMAT.write_table(path, self.table)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(_FORMAT.read_table(path)[0])
