"""A search is not given the test pairs."""

import json
import shutil
from pathlib import Path

import pandas as pd

from llard.evaluation import fit_with_validation
from llard.models import Run
from llard.reporting.csv_files import write_csv
from llard.reporting.searches import COLUMNS
from llard.training import TrainedModel, tuning
from llard.workflow.job import Job, hash_files, hash_values
from llard.workflow.stages.data import load_dataset
from llard.workflow.stages.knowledge import load_knowledge


def tune(job: Job) -> None:
    start, dataset, knowledge = Run.of(**job.settings["run"]), load_dataset(job), load_knowledge(job)
    journal = journal_of(job)
    checkpoints = journal.with_suffix(".checkpoints")

    def fit(run: Run) -> TrainedModel:
        checkpoint = checkpoints / f"{hash_values(run.as_dict())}.safetensors"
        return fit_with_validation(run, dataset, knowledge, device=job.settings["device"], checkpoint=checkpoint)

    search = job.settings["dataset"], start.backbone, start.method
    rows = [
        (*search, number, json.dumps(trial.values), f"{trial.validation_recall:.6f}", trial.epochs, trial.stopped_by)
        for number, trial in enumerate(tuning.tune(start, fit, job.settings["trials"], journal), start=1)
    ]
    write_csv(job.outputs["trials"], pd.DataFrame(rows, columns=COLUMNS))
    shutil.rmtree(checkpoints, ignore_errors=True)  # Short trials save none.


def journal_of(job: Job) -> Path:
    """Named after the code and the input bytes, in the folder of the settings. A larger budget continues it."""
    name = hash_values(job.code, hash_files(job.inputs.values()))
    return job.outputs["trials"].with_name("journals") / f"{name}.log"
