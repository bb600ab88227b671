"""The record of one evaluated run: its figures, and all that is needed to repeat it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from llard.files import Format


def _rename_settings(data: None, facts: dict[str, Any]) -> tuple[None, dict[str, Any]]:
    for entry in facts["entries"]:
        if entry["method"] == "llard-plus" and "settings" in entry:
            names, settings = {"judge": "rerank", "text_evidence": "text_features"}, entry["settings"]
            settings["method"] = {names.get(name, name): value for name, value in settings["method"].items()}
    return data, facts


_FORMAT = Format("results", 2, {1: _rename_settings})


class Row(NamedTuple):
    """What sets a row of Table 1 apart. Its seeds are averaged."""

    dataset: str
    backbone: str
    method: str
    protocol: str


@dataclass(frozen=True, kw_only=True)
class Entry:
    """`paper_dataset` is the paper's name for the dataset, if this is its published split."""

    dataset: str
    backbone: str
    method: str
    protocol: str
    paper_dataset: str | None

    @property
    def row(self) -> Row:
        return Row(self.dataset, self.backbone, self.method, self.protocol)


@dataclass(frozen=True, kw_only=True)
class Omission(Entry):
    """A row that cannot be run."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class Result(Entry):
    """
    Attributes:
        settings: Of the `data`, the `knowledge` and the `method`.
        sources: Of the preference and of the relation knowledge that the model was trained with.
        epochs: How many the evaluated weights were trained for.
        stopped_by, validation_recall: What ended the strict run, and its best validation Recall@20.
        seconds_per_epoch: The median, without validation, and perhaps beside other jobs.
        code: A hash of the source that trained the model.
        proposed_test_pairs: How many new interests of the relation knowledge turned out to be test pairs.
    """

    seed: int
    settings: dict[str, Any]
    sources: list[str]
    epochs: int
    stopped_by: str
    validation_recall: float
    seconds_per_epoch: float
    code: str
    environment: dict[str, Any]
    metrics: dict[str, float]
    proposed_test_pairs: int


def save_entries(path: Path, entries: Iterable[Entry]) -> None:
    _FORMAT.write_json(path, {"entries": [asdict(entry) for entry in entries]})


def load_entries(paths: Iterable[Path]) -> list[Entry]:
    stored = (fields for path in paths for fields in _FORMAT.read_json(path)["entries"])
    return [Omission(**fields) if "reason" in fields else Result(**fields) for fields in stored]


def by_row(entries: Iterable[Entry]) -> dict[Row, list[Entry]]:
    rows: dict[Row, list[Entry]] = {}
    for entry in entries:
        rows.setdefault(entry.row, []).append(entry)
    return rows
