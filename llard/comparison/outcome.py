"""What a comparison found: a table, a verdict, and a page."""

import os
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from tabulate import tabulate

from llard.evaluation import Evaluation
from llard.evaluation.significance import paired_test
from llard.files import replacing

_GROUPS = 5


@dataclass(frozen=True)
class Entry:
    """
    Attributes:
        per_user, means: As in an `Evaluation`, but averaged over the seeds.
        settings: Those that differ from the method's defaults.
        hits: For each test pair, whether it was in the top 10. The index is its item's number of users.
    """

    method: str
    per_user: pd.DataFrame
    means: pd.Series
    seconds: float
    settings: dict[str, Any]
    hits: pd.Series

    @classmethod
    def of(
        cls, method: str, seeds: list[Evaluation], seconds: float, settings: dict[str, Any], hits: pd.Series
    ) -> Self:
        per_user = pd.concat(seed.per_user for seed in seeds).groupby("user").mean()
        return cls(method, per_user, pd.DataFrame(seed.means for seed in seeds).mean(), seconds, settings, hits)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The first entry is the method under test, and the first metric decides.

    Attributes:
        about: How the log was divided.
        left_out: Why each method that could not run did not.
    """

    about: str
    metrics: tuple[str, ...]
    entries: list[Entry]
    left_out: dict[str, str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """By method, best first. `low` and `high` bound the difference from the method under test, at 95%."""
        rows = []
        for entry in self._ranked:
            test = self._paired(entry, self.entries[0])
            rows.append(
                {"method": entry.method, **entry.means[[*self.metrics]]}
                | {"difference": test.difference, "low": test.low, "high": test.high}
                | {"coverage@10": entry.means["coverage@10"], "fit_seconds": entry.seconds}
                | {"settings": " ".join(f"{key}={value}" for key, value in entry.settings.items())}
            )
        return pd.DataFrame(rows).set_index("method")

    @cached_property
    def leaders(self) -> list[str]:
        """The best method, and those that it does not beat beyond doubt."""
        best, *others = self._ranked
        return [best.method, *(entry.method for entry in others if not self._paired(best, entry).low > 0)]

    @property
    def winner(self) -> str | None:
        """None in a tie."""
        return self.leaders[0] if len(self.leaders) == 1 else None

    @property
    def verdict(self) -> str:
        (best, *others), metric = self._ranked, self.metrics[0]
        if not others:
            return f"Only {best.method} was run."
        if self.winner is None:
            quickest = self.table["fit_seconds"][self.leaders].idxmin()
            names = f"{', '.join(self.leaders[:-1])} and {self.leaders[-1]}"
            return (
                f"It is a tie between {names}: their {metric} differs by no more than chance. {quickest} fits fastest."
            )
        test = self._paired(best, others[0])
        lead = f"{test.difference:.4f} ({test.low:.4f} to {test.high:.4f}, with 95% confidence)"
        return f"{best.method} wins. Its {metric} is above that of the next, {others[0].method}, by {lead}."

    def __repr__(self) -> str:
        notes = [f"{method} was left out. {reason}" for method, reason in self.left_out.items()]
        return "\n".join([self.about, "", self._as_text("simple"), "", *notes, self.verdict])

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML file, which fetches nothing and runs no script."""
        import jinja2

        from llard.reporting.plots import as_bytes

        template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
        picture = b64encode(as_bytes(self._figure(), "png")).decode()
        page = jinja2.Template(template, autoescape=True).render(found=self, table=self._as_text("html"), plot=picture)
        with replacing(Path(path).expanduser()) as scratch:
            scratch.write_text(page, encoding="utf-8")

    def by_history(self) -> pd.DataFrame:
        """The deciding metric of each method, for users with few and with many items."""
        scores = pd.DataFrame({entry.method: entry.per_user[self.metrics[0]] for entry in self._ranked})
        return _grouped(scores.set_axis(self.entries[0].per_user["history"].astype(int)))

    def by_popularity(self) -> pd.DataFrame:
        """The share of the test pairs that each method has in the top 10, for items with few and with many users."""
        hits = {entry.method: entry.hits.to_numpy() for entry in self._ranked}
        return _grouped(pd.DataFrame(hits, self.entries[0].hits.index))

    @property
    def _ranked(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: -entry.means[self.metrics[0]])

    def _paired(self, first: Entry, second: Entry) -> Any:
        return paired_test(first.per_user[self.metrics[0]], second.per_user[self.metrics[0]])

    def _as_text(self, style: str) -> str:
        subject, rows = self.entries[0].method, []
        for method, row in self.table.iterrows():
            gap = "" if method == subject else "{difference:+.4f} ({low:+.4f} to {high:+.4f})".format(**row)
            scores = (f"{row[metric]:.4f}" for metric in self.metrics)
            rows.append(
                [method, *scores, gap, f"{row['coverage@10']:.1%}", f"{row['fit_seconds']:.1f} s", row["settings"]]
            )
        headers = ["method", *self.metrics, f"against {subject}", "coverage", "fit", "settings"]
        sides = ["left", *["right"] * (len(headers) - 2), "left"]
        return tabulate(rows, headers, style, disable_numparse=True, colalign=sides)

    def _figure(self) -> Any:
        from llard.reporting.plots import grouped_bars, legend_beside, panels

        figure, ((left, right),) = panels(1, 2)
        labels = {entry.method: entry.method for entry in self.entries}
        grouped_bars(left, self.by_history(), labels)
        grouped_bars(right, self.by_popularity(), labels)
        left.set(xlabel="Items in the user's history", ylabel=self.metrics[0])
        right.set(xlabel="Users that the item had", ylabel="Test pairs in the top 10")
        legend_beside(right, left)
        return figure


def _grouped(values: pd.DataFrame) -> pd.DataFrame:
    """Means in groups of about equal size, by the whole numbers of the index."""
    if values.empty:
        return values
    tops = np.unique(np.quantile(values.index, np.arange(1, _GROUPS + 1) / _GROUPS, method="lower"))
    lows = [values.index.min(), *(tops[:-1] + 1)]
    names = [f"{low}" if low == top else f"{low}–{top}" for low, top in zip(lows, tops, strict=True)]
    return values.groupby(tops.searchsorted(values.index)).mean().set_axis(names)
