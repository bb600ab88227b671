"""The layout that Tables 1 and 2 share: a row per model, and the four metrics under each dataset."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from llard.reporting.table1 import METRICS
from llard.reporting.tables import Cell, Rank, Table

HEADINGS = {metric: metric.replace("recall", "Recall").replace("ndcg", "NDCG") for metric in METRICS}
_DECIMALS = 4


def score_table(caption: str, frame: pd.DataFrame, stub: Sequence[str], name: Callable[[Any], str]) -> Table:
    """`frame` has the columns of Table 1, and those of `stub`. `name` says which row a note is about.

    Rows are ranked against those with the same dataset, and the same stub but for its last column.
    """
    rivals = frame[METRICS].astype(float).round(_DECIMALS).groupby([frame[key] for key in ["dataset", *stub[:-1]]])
    ranks = rivals.rank(method="min", ascending=False).where(rivals.transform("count") > 1)
    datasets = sorted(set(frame["dataset"]))
    rows = []
    for names, model in frame.groupby(list(stub), sort=False):
        cells = {row["dataset"]: _cells(row, ranks.loc[index]) for index, row in model.iterrows()}
        blank = [Cell("")] * len(METRICS)
        rows.append([*map(Cell, names), *(cell for dataset in datasets for cell in cells.get(dataset, blank))])
    notes = ["Means over seeds, ± the standard deviation where there are several. The best two are marked."]
    if any(map(_was_capped, frame["stopped_by"])):
        notes.append("† Training was stopped by the cap on epochs, not by validation.")
    notes += [f"{name(row)}, {row['dataset']}: {row['note']}." for _, row in frame.dropna(subset="note").iterrows()]
    return Table(caption, stub, dict.fromkeys(datasets, tuple(HEADINGS.values())), rows, notes)


def _cells(row: pd.Series, ranks: pd.Series) -> list[Cell]:
    marks: dict[float, Rank] = {1: "best", 2: "next"}
    cap = "†" * _was_capped(row["stopped_by"])
    return [
        Cell(
            text=figure(row[metric]) or "–",
            rank=marks.get(ranks[metric], ""),
            spread=figure(row[f"std_{metric}"], "±{:.4f}") + cap,
            paper=figure(row[f"paper_{metric}"]),
        )
        for metric in METRICS
    ]


def _was_capped(stopped_by: Any) -> bool:
    return "max_epochs" in str(stopped_by)


def figure(value: Any, form: str = "{:.4f}") -> str:
    return "" if pd.isna(value) else form.format(value)
