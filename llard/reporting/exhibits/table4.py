"""Table 4: seconds per epoch, from benchmarks where there are any, and otherwise from the runs of Table 1."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from llard.errors import LlardError
from llard.reporting.exhibits import Exhibit
from llard.reporting.exhibits.scores import figure
from llard.reporting.findings import Findings
from llard.reporting.results import Result, Row
from llard.reporting.table1 import in_order
from llard.reporting.tables import Cell, Table

# LLaRD on an RTX 4090, from Table 4 of Wang et al., WWW 2025, arXiv:2502.09058.
_PAPER_SECONDS = {"amazon": 19.21, "yelp": 51.14, "steam": 78.91}
_KEYS = ["dataset", "backbone", "method"]
_BENCHMARKED = "The median of whole epochs at default settings, without validation, each method timed alone."
_FROM_RUNS = (
    "The median epoch without validation, averaged over seeds. A closed form counts as one epoch. "
    "These are no benchmarks: runs may have shared the machine with other jobs."
)
_RATIO = "× LLaRD compares with LLaRD on the same backbone, device and threads."


def exhibit(findings: Findings) -> Exhibit | None:
    frame = _from_benchmarks(findings.benchmarks)
    if frame.empty:
        frame = pd.DataFrame([_from_runs(row, seeds) for row, seeds in findings.main_results().items()])
    if frame.empty:
        return None
    alike = [frame[name] for name in ("dataset", "backbone", "device", "threads")]
    is_llard = frame["method"] == "llard"
    llard = frame["seconds_per_epoch"].where(is_llard).groupby(alike).transform("max")
    frame.insert(4, "times_llard", frame["seconds_per_epoch"] / llard.where(llard > 0))
    in_paper = frame.pop("paper_dataset").where(is_llard & (frame["backbone"] == "lightgcn"))
    frame.insert(5, "paper_seconds_per_epoch", in_paper.map(_PAPER_SECONDS))
    tables = [_table(str(device), rows, findings) for device, rows in frame.groupby("device")]
    return Exhibit("Table 4. Seconds per epoch", frame, tables)


def _from_benchmarks(measurements: pd.DataFrame) -> pd.DataFrame:
    """Our own epochs, among the rows that `llard bench` writes."""
    if measurements.empty:
        return measurements
    named = measurements.join(measurements["case"].str.extract(r"^epoch of (?P<method>\S+) on (?P<backbone>\S+)$"))
    ours = named.query("suite == 'training' and implementation == 'llard' and method.notna() and seconds != ''")
    frame = ours.assign(dataset=ours["size"], seconds_per_epoch=ours["seconds"].astype(float))
    if not (repeated := frame[frame.duplicated([*_KEYS, "device"])]).empty:
        raise LlardError(f"Several benchmarks*.csv time epochs on {repeated['device'].iloc[0]}. Keep one per device.")
    columns = [*_KEYS, "seconds_per_epoch", "threads", "device"]
    return frame[columns].assign(paper_dataset=frame["dataset"], note=_BENCHMARKED)


def _from_runs(row: Row, seeds: list[Result]) -> dict[str, Any]:
    machines = [seed.environment for seed in seeds]
    return {
        **{name: getattr(row, name) for name in _KEYS},
        "seconds_per_epoch": np.mean([seed.seconds_per_epoch for seed in seeds]),
        "threads": ";".join(sorted({str(machine["threads"]) for machine in machines})),
        "device": ";".join(sorted({machine["gpu"] or machine["cpu"] for machine in machines})),
        "protocol": row.protocol,
        "paper_dataset": seeds[0].paper_dataset,
        "note": _FROM_RUNS,
    }


def _table(device: str, frame: pd.DataFrame, findings: Findings) -> Table:
    cells = {
        (row["dataset"], row["backbone"], row["method"]): [
            Cell(figure(row["seconds_per_epoch"], "{:.3f}"), paper=figure(row["paper_seconds_per_epoch"], "{:.2f}")),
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
    notes = [*frame["note"].unique(), _RATIO]
    if frame["paper_seconds_per_epoch"].notna().any():
        notes.append("The paper's times were taken on an RTX 4090.")
    groups = dict.fromkeys(datasets, headings)
    return Table(f"Seconds of training per epoch, on {device}.", ["Backbone", "Method"], groups, rows, notes)
