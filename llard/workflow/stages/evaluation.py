from pathlib import Path
from typing import Any

from llard.data.dataset import Dataset, load_test_pairs
from llard.data.knowledge import Knowledge
from llard.evaluation.ranking import Ranking
from llard.evaluation.scoring import score
from llard.progress import say
from llard.reporting.results import Result, save_entries
from llard.workflow.stages import TRAINING


def rank(dataset: Path, model: Path, test: Path, refit: bool, length: int, lists: Path) -> None:
    from llard.training import TrainedModel  # It loads torch, which `evaluate` is spared.

    Ranking.of(TrainedModel.load(model), Dataset.load(dataset, merged=refit), load_test_pairs(test), length).save(lists)


def evaluate(
    dataset: Path,
    lists: Path,
    test: Path,
    record: Path,
    metrics: tuple[str, ...],
    about: dict[str, Any],
    evaluation: Path,
    result: Path,
    relations: Path | None = None,
) -> None:
    pairs, ranking = Dataset.load(dataset, merged=about["protocol"] == "refit"), Ranking.load(lists)
    scores = score(ranking, pairs, load_test_pairs(test), Knowledge.load(None, relations).relations, metrics)
    scores.save(evaluation)
    found = {
        "sources": ranking.model["sources"],
        "metrics": scores.means,
        "proposed_test_pairs": scores.proposed_test_pairs,
    }
    save_entries(result, [Result(**about, **found, **TRAINING.read_json(record))])
    say(", ".join(f"{metric} {value:.4f}" for metric, value in scores.means.items()))
