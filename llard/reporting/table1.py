"""Table 1: one row per dataset, backbone, method and protocol, averaged over seeds."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from llard.csv_files import write_csv
from llard.reporting.results import Entry, Omission, Result, Row, by_row

_PAPER = pd.read_csv(Path(__file__).with_name("paper_table1.csv"), comment="#", index_col=[0, 1, 2])
METRICS = list(_PAPER.columns)
_COLUMNS = [
    *("dataset", "backbone", "method", *METRICS),
    *("protocol", "preference_knowledge", "relation_knowledge", "seeds", "stopped_by"),
    *(f"{prefix}_{metric}" for prefix in ("paper", "std") for metric in METRICS),
    *("epochs", "proposed_test_pairs", "note"),
]


def table1(entries: Iterable[Entry], methods: Sequence[str] = ()) -> pd.DataFrame:
    rows = by_row(entries)
    records = [_row(rows[row]) for row in in_order(rows, methods)]
    return pd.DataFrame(records, columns=list(dict.fromkeys(chain(_COLUMNS, *records))))  # Further metrics come last.


def in_order(rows: Iterable[Row], methods: Sequence[str]) -> list[Row]:
    """By dataset, protocol and backbone, and then as in `methods`."""

    def place(row: Row) -> tuple[Any, ...]:
        method = methods.index(row.method) if row.method in methods else len(methods)
        return row.dataset, row.protocol != "strict", row.backbone, method

    return sorted(rows, key=place)


def write_table1(path: Path, entries: Iterable[Entry], methods: Sequence[str] = ()) -> None:
    write_csv(path, table1(entries, methods))


def _row(entries: list[Entry]) -> dict[str, Any]:
    first = entries[0]
    paper = _PAPER.reindex([(first.paper_dataset, first.backbone, first.method)]).iloc[0]
    about = {**first.row._asdict(), **paper.add_prefix("paper_")}
    if isinstance(first, Omission):
        return about | {"note": first.reason}
    return about | summary([entry for entry in entries if isinstance(entry, Result)])


def summary(seeds: list[Result]) -> dict[str, Any]:
    """The measured columns of a row."""

    def each(field: str) -> str:
        return ";".join(str(getattr(result, field)) for result in seeds)

    metrics = pd.DataFrame([result.metrics for result in seeds])
    return {
        **metrics.mean(),
        **metrics.std().add_prefix("std_"),
        "preference_knowledge": seeds[0].sources[0],
        "relation_knowledge": seeds[0].sources[1],
        "seeds": each("seed"),
        "stopped_by": each("stopped_by"),
        "epochs": each("epochs"),
        "proposed_test_pairs": str(seeds[0].proposed_test_pairs),  # As text, since empty rows would make it a float.
    }
