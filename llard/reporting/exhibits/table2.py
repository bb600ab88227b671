"""Table 2: LLaRD with one part taken out. The full row is Table 1's."""

from pathlib import Path
from typing import Any

import pandas as pd

from llard.reporting.exhibits import Exhibit
from llard.reporting.exhibits.scores import score_table
from llard.reporting.findings import Findings
from llard.reporting.results import Result
from llard.reporting.table1 import METRICS, table1
from llard.reporting.variants import ABLATIONS, ablations_of

_PAPER = pd.read_csv(Path(__file__).parents[1] / "paper_table2.csv", comment="#", index_col=[0, 1])
_FULL = "full"


def exhibit(findings: Findings) -> Exhibit | None:
    return ablations(findings, "llard", "Table 2. Ablations")


def ablations(findings: Findings, method: str, title: str) -> Exhibit | None:
    labels = {name: ablation.label for name, ablation in ablations_of(method).items()}
    full, ablated = findings.results(), {name: findings.results(name) for name in labels}
    rows = []
    for row in sorted({row for results in ablated.values() for row in results}):
        rows += [_row(_FULL, full[row])] if row in full else []
        rows += [_ablated(name, results[row], full.get(row)) for name, results in ablated.items() if row in results]
    if not rows:
        return None
    frame = pd.DataFrame(rows).drop(columns=["method", "proposed_test_pairs"])
    frame.insert(2, "variant", frame.pop("variant"))
    shown = frame.assign(Variant=frame["variant"].map(labels | {_FULL: findings.label(method)}))
    tables = [
        score_table(f"Test scores on {findings.label(backbone)}, under {protocol}.", part, ["Variant"], _name)
        for (backbone, protocol), part in shown.groupby(["backbone", "protocol"])
    ]
    return Exhibit(title, frame, tables)


def _row(variant: str, seeds: list[Result]) -> dict[str, Any]:
    return table1(seeds).iloc[0].to_dict() | {"variant": variant}


def _ablated(variant: str, seeds: list[Result], full: list[Result] | None) -> dict[str, Any]:
    first = seeds[0]
    paper = _PAPER.reindex([(first.paper_dataset if first.backbone == "lightgcn" else None, variant)]).iloc[0]
    row = _row(variant, seeds) | paper[METRICS].add_prefix("paper_").to_dict()
    # Rows are published at different times, and the full one may have been tuned again since.
    part = ABLATIONS[variant]
    ablated = full and (full[0].sources, _set_values(full[0]) | {part.setting: part.off})
    if ablated and ablated != (first.sources, _set_values(first)):
        row["note"] = "its other settings are not the full row's"
    return row


def _set_values(result: Result) -> dict[str, Any]:
    """A setting that is unset in one record may not exist in another."""
    return {name: value for name, value in result.settings["method"].items() if value is not None}


def _name(row: pd.Series) -> str:
    return row["Variant"]
