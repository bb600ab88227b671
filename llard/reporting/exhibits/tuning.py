"""The outcome of each search, which only the report shows."""

from llard.reporting.exhibits import Exhibit
from llard.reporting.findings import Findings
from llard.reporting.searches import SCORE, best_trials
from llard.reporting.tables import Cell, Table


def exhibit(findings: Findings) -> Exhibit | None:
    if findings.trials.empty:
        return None
    rows = [
        [
            *(Cell(best["dataset"]), Cell(findings.model_label(best["backbone"], best["method"]))),
            *(Cell(str(best["trials"])), Cell(f"{float(best[SCORE]):.4f}"), Cell(best["settings"])),
        ]
        for best in best_trials(findings.trials).to_dict("records")
    ]
    stub, headings = ["Dataset", "Method"], {"": ("Trials", "Validation Recall@20", "Best values")}
    return Exhibit("Tuning", tables=[Table("Each search's best trial, by validation.", stub, headings, rows)])
