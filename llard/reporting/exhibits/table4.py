"""Table 4: seconds per epoch, from the runs of Table 1."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from llard.reporting.exhibits import Exhibit
from llard.reporting.exhibits.scores import figure
from llard.reporting.findings import Findings
from llard.reporting.results import Result, Row
from llard.reporting.table1 import in_order
from llard.reporting.tables import Cell, Table

# LLaRD on an RTX 4090, from Table 4 of Wang et al., WWW 2025, arXiv:2502.09058.
_PAPER_SECONDS = {"amazon": 19.21, "yelp": 51.14, "steam": 78.91}
_SHARED = "runs may have shared the machine with other jobs"
_NOTES = [
    f"The median epoch without validation, averaged over seeds. These are no benchmarks: {_SHARED}.",
    "× LLaRD compares with LLaRD on the same backbone, device and threads. A closed form counts as one epoch.",
]


def exhibit(findings: Findings) -> Exhibit | None:
    results = findings.main_results()
    if not results:
        return None
    frame = pd.DataFrame([_row(row, seeds) for row, seeds in results.items()])
    alike = [frame[name] for name in ("dataset", "backbone", "device", "threads")]
    llard = frame["seconds_per_epoch"].where(frame["method"] == "llard").groupby(alike).transform("max")
    frame.insert(4, "times_llard", frame["seconds_per_epoch"] / llard.where(llard > 0))
    return Exhibit("Table 4. Seconds per epoch", frame, [_table(frame, findings)])


def _row(row: Row, seeds: list[Result]) -> dict[str, Any]:
    machines = [seed.environment for seed in seeds]
    in_paper = (row.backbone, row.method) == ("lightgcn", "llard")
    return {
        **{name: getattr(row, name) for name in ("dataset", "backbone", "method")},
        "seconds_per_epoch": np.mean([seed.seconds_per_epoch for seed in seeds]),
        "threads": ";".join(sorted({str(machine["threads"]) for machine in machines})),
        "device": ";".join(sorted({machine["gpu"] or machine["cpu"] for machine in machines})),
        "protocol": row.protocol,
        "paper_seconds_per_epoch": _PAPER_SECONDS.get(seeds[0].paper_dataset or "", np.nan) if in_paper else np.nan,
        "note": _SHARED,
    }


def _table(frame: pd.DataFrame, findings: Findings) -> Table:
    cells = {
        (row["dataset"], row["backbone"], row["method"]): [
            Cell(figure(row["seconds_per_epoch"], "{:.2f}"), paper=figure(row["paper_seconds_per_epoch"], "{:.2f}")),
            Cell(figure(row["times_llard"], "{:.2f}")),
            Cell(row["threads"]),
        ]
        for row in frame.to_dict("records")
    }
    datasets, headings = list(frame["dataset"].unique()), ("Seconds", "× LLaRD", "Threads")
    rows = []
    for _, backbone, method, _ in in_order(dict.fromkeys(Row("", *key[1:], "") for key in cells), [*findings.labels]):
        timed = (cells.get((dataset, backbone, method), [Cell("")] * len(headings)) for dataset in datasets)
        rows.append([Cell(findings.label(backbone)), Cell(findings.label(method)), *chain(*timed)])
    devices = frame.groupby("device")[["dataset", "backbone", "method"]]
    notes = [
        f"On {device}" + (f": {', '.join(map('/'.join, runs.to_numpy()))}." if len(devices) > 1 else ".")
        for device, runs in devices
    ]
    if frame["paper_seconds_per_epoch"].notna().any():
        notes.append("The paper's times were taken on an RTX 4090.")
    groups = dict.fromkeys(datasets, headings)
    return Table("Seconds of training per epoch.", ["Backbone", "Method"], groups, rows, _NOTES + notes)
