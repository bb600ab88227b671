"""A search is not given the test pairs. Its journal is no output, so that it can be continued."""

import shutil
from pathlib import Path

import pandas as pd

from llard import pipeline
from llard.csv_files import write_csv
from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.models import Run
from llard.provenance import hash_values
from llard.training import TrainedModel, tuning


def tune(
    dataset: Path,
    name: str,
    run: Run,
    device: str,
    budget: int,
    trials: Path,
    identity: str,
    vectors: Path | None = None,
    relations: Path | None = None,
) -> None:
    given, journal = (
        (Dataset.load(dataset), Knowledge.load(vectors, relations), device),
        trials.parent / "journals" / identity,
    )

    def fit(trial: Run) -> TrainedModel:
        return pipeline.select(trial, *given, journal / f"{hash_values(trial.as_dict())}.safetensors")

    rows = [
        {"dataset": name, "backbone": run.backbone, "method": run.method, "trial": number} | trial.as_row()
        for number, trial in enumerate(tuning.tune(run, fit, budget, journal.with_suffix(".log")), start=1)
    ]
    write_csv(trials, pd.DataFrame(rows))
    shutil.rmtree(journal, ignore_errors=True)  # The checkpoints. Short trials save none.
