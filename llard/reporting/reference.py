"""A folder of published results. Its tables, figures and report are made from the records in it, and nothing else.

runs/ROW.json, runs/ROW.parquet    a row of Table 1, and its details
runs/VARIANT/ROW.json              an ablation, or a point of Figure 3
table3.csv, tuning.csv             added to by dataset, and by search
noise_detection.csv                added to by dataset and kind of noise
reasoning.json                     for Figure 5
benchmarks*.csv                    written by `llard bench`, for Table 4
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from llard.csv_files import read_as_text, write_csv
from llard.progress import say
from llard.reporting import exhibits
from llard.reporting.details import Details
from llard.reporting.findings import Findings
from llard.reporting.reasoning import Reasoning
from llard.reporting.report import all_exhibits, write_report
from llard.reporting.results import Omission, Row, by_row, load_entries, save_entries
from llard.reporting.searches import SEARCH
from llard.reporting.table1 import write_table1
from llard.reporting.variants import PLAIN


def publish(new: Findings, folder: Path) -> None:
    """Add or replace what `new` holds, keep all else, and make the folder's tables, figures and report again."""
    _add_rows(new, folder)
    _merge(folder / "table3.csv", new.sizes, ["dataset"])
    _merge(folder / "tuning.csv", new.trials, SEARCH)
    _merge(folder / "noise_detection.csv", new.detections, ["dataset", "noise"])
    if new.reasoning:
        new.reasoning.save(folder / "reasoning.json")
    findings = load_published(folder, new.labels)
    write_table1(folder / "table1.csv", findings.entries.get(PLAIN, []), list(findings.labels))
    shown = all_exhibits(findings)
    for name, exhibit in shown.items():
        for file in exhibits.FILES.get(name, ()):
            exhibit.write(folder / file)
    write_report(folder / "report.html", findings, shown)


def load_published(folder: Path, labels: Mapping[str, str]) -> Findings:
    findings = Findings(labels, sizes=_read(folder / "table3.csv"), trials=_read(folder / "tuning.csv"))
    findings.detections = _read(folder / "noise_detection.csv")
    findings.benchmarks = read_as_text(sorted(folder.glob("benchmarks*.csv")))
    for path in sorted((folder / "runs").rglob("[!.]*.json")):
        variant, entries = "/".join(path.relative_to(folder / "runs").parts[:-1]), load_entries([path])
        findings.entries.setdefault(variant, []).extend(entries)
        if path.with_suffix(".parquet").exists():
            findings.details[entries[0].row] = Details.load(path.with_suffix(".parquet"))
    if (folder / "reasoning.json").exists():
        findings.reasoning = Reasoning.load(folder / "reasoning.json")
    return findings


def row_file(folder: Path, variant: str, row: Row) -> Path:
    return folder / "runs" / variant / f"{'.'.join(row)}.json"


def _add_rows(new: Findings, folder: Path) -> None:
    for variant, entries in new.entries.items():
        for row, seeds in by_row(entries).items():
            path = row_file(folder, variant, row)
            if isinstance(seeds[0], Omission) and path.exists():
                continue  # Another config may have been able to measure it.
            path.with_suffix(".parquet").unlink(missing_ok=True)
            save_entries(path, seeds)
            if variant == PLAIN and row in new.details:
                new.details[row].save(path.with_suffix(".parquet"))
            say(f"Published {' '.join([*row, variant]).strip()}.")


def _merge(path: Path, new: pd.DataFrame, keys: list[str]) -> None:
    if new.empty:
        return
    old, new = _read(path), new.astype(str)
    kept = [] if old.empty else [old[~old.set_index(keys).index.isin(new.set_index(keys).index)]]
    write_csv(path, pd.concat([*kept, new]).sort_values(keys, kind="stable"))


def _read(path: Path) -> pd.DataFrame:
    return read_as_text([path] if path.exists() else [])
