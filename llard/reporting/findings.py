"""All that the tables, the figures and the report are made from. Any part may be missing."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from llard.csv_files import read_as_text
from llard.data.dataset import Dataset, load_test_pairs
from llard.errors import LlardError
from llard.reporting.details import Details
from llard.reporting.reasoning import Reasoning
from llard.reporting.results import Entry, Omission, Result, Row, by_row, load_entries
from llard.reporting.table1 import in_order
from llard.reporting.variants import PLAIN

_BACKBONES = {"gmf": "GMF", "lightgcn": "LightGCN", "none": "None"}


@dataclass
class Findings:
    """
    Attributes:
        labels: Each method's name in tables, in the order of Table 1.
        entries: By variant.
        details: Of the rows of Table 1.
        sizes: Table 3, with a row per dataset.
        trials: Of the searches.
        detections: How well each score finds each kind of noise.
        benchmarks: The rows of `llard bench`, as text.
    """

    labels: Mapping[str, str]
    entries: dict[str, list[Entry]] = field(default_factory=dict)
    details: dict[Row, Details] = field(default_factory=dict)
    sizes: pd.DataFrame = field(default_factory=pd.DataFrame)
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    reasoning: Reasoning | None = None
    detections: pd.DataFrame = field(default_factory=pd.DataFrame)
    benchmarks: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of_files(
        cls,
        parts: Iterable[tuple[str, str, list[str]]],
        omissions: list[dict[str, Any]],
        labels: Mapping[str, str],
        details: bool = True,
    ) -> Self:
        """From the workflow's outputs. A part is a kind, the name of its variant or dataset, and its files."""
        findings, sizes = cls(labels, {PLAIN: [Omission(**row) for row in omissions]}), []
        files: dict[tuple[str, str], list[Path]] = {}
        for kind, name, paths in parts:
            files.setdefault((kind, name), []).extend(map(Path, paths))
        for (kind, name), found in files.items():
            if kind == "results":
                findings.add_results(name, found, details=details)
            elif kind == "dataset":
                dataset, test = Dataset.load(found[0]), load_test_pairs(found[1])
                counts = {"training": len(dataset.train), "validation": len(dataset.valid), "test": len(test)}
                shape = {"users": len(dataset.users), "items": len(dataset.items), "interactions": sum(counts.values())}
                sizes.append({"dataset": name} | shape | counts)
            elif kind == "reasoning" and found[0].stat().st_size:
                findings.reasoning = Reasoning.load(found[0])
        findings.sizes = pd.DataFrame(sizes)
        findings.trials, findings.detections = (
            read_as_text(files.get((kind, ""), [])) for kind in ("trials", "detection")
        )
        return findings

    def add_results(self, variant: str, paths: Iterable[Path], *, details: bool = True) -> None:
        """From result files of the workflow. The details come from the evaluation file beside each."""
        seeds: dict[Row, list[tuple[Result, Path]]] = {}
        for path in paths:
            result = load_result(path)
            seeds.setdefault(result.row, []).append((result, path))
        for row, found in seeds.items():
            results, files = zip(*sorted(found, key=lambda pair: pair[0].seed), strict=True)
            distinct_seeds = len({result.seed for result in results}) == len(results)
            if not distinct_seeds or any(result.settings != results[0].settings for result in results):
                named = ", ".join(map(str, files))
                raise LlardError(f"The runs of {' '.join(row)} must differ by seed, and by nothing else: {named}")
            self.entries.setdefault(variant, []).extend(results)
            if details and variant == PLAIN:
                self.details[row] = Details.from_evaluations([file.with_name("evaluation.parquet") for file in files])

    def results(self, variant: str = PLAIN) -> dict[Row, list[Result]]:
        """The seeds of each row that was run, in the order of Table 1."""
        rows: dict[Row, Any] = by_row(entry for entry in self.entries.get(variant, []) if isinstance(entry, Result))
        return {row: rows[row] for row in in_order(rows, list(self.labels))}

    def main_results(self) -> dict[Row, list[Result]]:
        """One protocol for each dataset: strict, unless it was only refitted."""
        results = self.results()
        strict = {row.dataset for row in results if row.protocol == "strict"}
        return {row: seeds for row, seeds in results.items() if row.protocol == "strict" or row.dataset not in strict}

    def label(self, name: str) -> str:
        """Of a method or a backbone."""
        return {**_BACKBONES, **self.labels}.get(name, name)

    def model_label(self, backbone: str, method: str) -> str:
        return self.label(method) + ("" if backbone == "none" else f" on {self.label(backbone)}")


def load_result(path: Path) -> Result:
    """The workflow's result file of one run."""
    with suppress(KeyError, TypeError):
        match load_entries([path]):
            case [Result() as result]:
                return result
    raise LlardError(f"{path} is not the result.json of one run.")
