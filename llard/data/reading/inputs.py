"""A log together with its held-out logs and its catalogues, all read by the same rules."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.filtering import merge_repeats
from llard.data.reading.catalogue import Catalogue, read_items, read_users
from llard.data.reading.log import Log, read_log
from llard.data.reading.settings import ReadingSettings, Schema
from llard.data.reading.sources import TableSource
from llard.data.splits import Strategy, build_dataset, hold_out
from llard.data.vocabulary import Vocabulary
from llard.errors import LlardError


@dataclass(frozen=True)
class Inputs:
    log: Log
    valid: Log | None
    test: Log | None
    items: Catalogue | None
    users: Catalogue | None

    @cached_property
    def valid_pairs(self) -> pd.DataFrame | None:
        """A validation log adds no user or item to a model, which could learn nothing about them."""
        if self.valid is None:
            return None
        pairs = self.valid.pairs
        return pairs[pairs["user"].isin(self.log.ids("user")) & pairs["item"].isin(self.log.ids("item"))]

    @property
    def schema(self) -> Schema:
        return replace(self.log.schema, catalogue_id=self.items.id_column if self.items else None)

    def dataset(self, seed: int, strategy: Strategy | None = "random", *, events: bool = True) -> Dataset:
        """Without a validation log, `strategy` and `seed` pick the pairs to hold out, if any."""
        if self.valid_pairs is None and strategy:
            dataset = hold_out(self.log.pairs, strategy, seed, **self.catalogues())
        else:
            dataset = build_dataset(self.log.pairs, self.valid_pairs, **self.catalogues())
        if not events:
            return dataset
        parts = [log.events.counted() for log in (self.log, self.valid) if log]
        return dataset.with_events(*(part.assign(time=np.nan) if self.is_shuffled else part for part in parts))

    @cached_property
    def is_shuffled(self) -> bool:
        """Whether the validation log is a sample of the same period, so that the task is not to predict the future."""
        return self.valid is not None and self.valid.events.are_among(self.log.events)

    def catalogues(self) -> dict[str, pd.DataFrame]:
        """The `items` and `users` arguments of `llard.data.splits`."""
        given = {"items": self.items, "users": self.users}
        return {name: catalogue.entries for name, catalogue in given.items() if catalogue}

    def summary(self) -> dict[str, Any]:
        """The log's own facts, with those of each other file under its name."""
        others = {"valid": self.valid, "test": self.test, "item_catalogue": self.items, "user_catalogue": self.users}
        return self.log.summary() | {name: part.summary() for name, part in others.items() if part}

    def describe(self) -> str:
        """What was read, and what was dropped and why."""
        lines = [part.describe() for part in (self.log, self.valid, self.test, self.items, self.users) if part]
        if self.valid and self.valid_pairs is not None and (unknown := len(self.valid.pairs) - len(self.valid_pairs)):
            lines.append(f"Left out {unknown:,} validation interactions whose user or item is not in the log.")
        if self.is_shuffled:
            lines.append("The validation log is from the same period as the log, so times are not used.")
        return "\n".join(lines)


def read_inputs(
    log: TableSource,
    settings: ReadingSettings,
    *,
    valid: TableSource | None = None,
    test: TableSource | None = None,
    items: TableSource | None = None,
    users: TableSource | None = None,
    reviews: bool = True,
    new_items: int = 0,
) -> Inputs:
    """Whatever would keep these files from being trained on is refused here."""
    main = read_log(log, settings, reviews=reviews)

    def later(source: TableSource | None) -> Log | None:
        if source is None:
            return None
        known = {role: Vocabulary(main.ids(role)) for role in ("user", "item")}
        return read_log(source, settings, main.schema, reviews=reviews).matched(known, "the log")

    held_out = later(valid), later(test)

    def wanted(role: str) -> pd.Index:
        return main.ids(role).append([other.ids(role) for other in held_out if other]).unique()

    inputs = Inputs(
        main,
        *held_out,
        items=None if items is None else read_items(items, wanted("item"), settings, main.schema, new_items),
        users=None if users is None else read_users(users, wanted("user"), settings, main.schema),
    )
    for catalogue in filter(None, (inputs.items, inputs.users)):
        catalogue.require_text()
    if inputs.valid and inputs.valid_pairs is not None:
        both = pd.concat([main.pairs[["user", "item"]], inputs.valid_pairs[["user", "item"]]])
        if len(merge_repeats(both)) == len(main.pairs):
            raise LlardError(
                f"{inputs.valid.tables.label} has no validation pairs: none is a new pair of the log's ids."
            )
    return inputs
