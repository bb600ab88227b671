"""A log together with its held-out logs and its catalogues, all read by the same rules."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from llard.data.reading.catalogue import Catalogue, read_items, read_users
from llard.data.reading.log import Log, read_log
from llard.data.reading.settings import ReadingSettings
from llard.data.reading.sources import TableSource


@dataclass(frozen=True)
class Inputs:
    """`settings` has the rating column and threshold of `log`, so that a later file is held to the same."""

    settings: ReadingSettings
    log: Log
    valid: Log | None
    test: Log | None
    items: Catalogue | None
    users: Catalogue | None

    def catalogues(self) -> dict[str, pd.DataFrame]:
        """The `items` and `users` arguments of `llard.data.splits`."""
        given = {"items": self.items, "users": self.users}
        return {name: catalogue.require_text().entries for name, catalogue in given.items() if catalogue}

    def summary(self) -> dict[str, Any]:
        """The log's own facts, with those of each other file under its name."""
        others = {"valid": self.valid, "test": self.test, "item_catalogue": self.items, "user_catalogue": self.users}
        return self.log.summary() | {name: part.summary() for name, part in others.items() if part}

    def describe(self) -> str:
        """What was read, and what was dropped and why."""
        return "\n".join(part.describe() for part in (self.log, self.valid, self.test, self.items, self.users) if part)


def read_inputs(
    log: TableSource,
    settings: ReadingSettings,
    *,
    valid: TableSource | None = None,
    test: TableSource | None = None,
    items: TableSource | None = None,
    users: TableSource | None = None,
) -> Inputs:
    main = read_log(log, settings)
    rating_column = main.columns.get("rating", settings.rating_column)
    settings = replace(settings, min_rating=main.min_rating, rating_column=rating_column)
    held_out = [None if source is None else read_log(source, settings, held_out=True) for source in (valid, test)]
    logs = [main, *filter(None, held_out)]
    return Inputs(
        settings,
        main,
        valid=held_out[0],
        test=held_out[1],
        items=None if items is None else read_items(items, logs, settings),
        users=None if users is None else read_users(users, logs, settings),
    )
