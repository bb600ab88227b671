"""The result of training, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from llard.data.knowledge import Source
from llard.files import Format
from llard.models import Ranker, Run


def _rename_arrays(arrays: dict[str, Any], facts: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    renamed = {
        name.replace("judge.", "reranker.").replace("crowding", "density"): rows for name, rows in arrays.items()
    }
    return renamed, facts


_FORMAT = Format("model", 3, {1: _rename_arrays, 2: lambda arrays, facts: (arrays, facts)})  # 3 added arrays.

StoppedBy = Literal["patience", "max_epochs", "epochs", "closed_form"]


@dataclass(frozen=True)
class TrainedModel:
    """
    Attributes:
        sources: Of the preference and the relation knowledge that the method read.
        history: For each epoch run: `epoch`, `seconds` of training, each loss term, and `validation` if any. The chosen
            epoch also has `finished_validation` if the method went on afterwards.
        epochs: The epoch that `ranker` comes from.
        stopped_by: `patience`, the cap `max_epochs`, `epochs` where their number was given, or `closed_form`.
    """

    run: Run
    ranker: Ranker
    sources: tuple[Source, Source]
    history: list[dict[str, float]]
    epochs: int
    stopped_by: StoppedBy

    @property
    def validation(self) -> float:
        """The validation score of `ranker`."""
        record = self.history[self.epochs - 1]
        return record.get("finished_validation", record["validation"])

    def facts(self) -> dict[str, Any]:
        """All but the ranker, as plain values."""
        plain = {name: getattr(self, name) for name in ("sources", "history", "epochs", "stopped_by")}
        return {"run": self.run.as_dict()} | plain

    def save(self, path: Path) -> None:
        _FORMAT.write_arrays(path, self.ranker.as_arrays(), self.facts())

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, facts = _FORMAT.read_arrays(path)
        run = Run.of(**facts["run"])
        restored: dict[str, Any] = {"run": run, "sources": tuple(facts["sources"])}
        return cls(ranker=run.kind.ranker_type.from_arrays(arrays), **facts | restored)
