"""Training is not given the test pairs. A checkpoint is named by the job's `identity`, so only that job resumes it."""

import shutil
import statistics
from pathlib import Path

from llard import pipeline
from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.environment import environment
from llard.models import Run
from llard.training import TrainedModel
from llard.workflow.stages import TRAINING


def train(
    dataset: Path,
    run: Run,
    device: str,
    model: Path,
    record: Path,
    code: str,
    identity: str,
    vectors: Path | None = None,
    relations: Path | None = None,
    strict: Path | None = None,
) -> None:
    """With the model of a `strict` run, this is its refit. The record says how that run ended."""
    checkpoint = model.with_name("checkpoints") / f"{identity}.safetensors"
    given = Dataset.load(dataset, merged=bool(strict)), Knowledge.load(vectors, relations), device, checkpoint
    selected = TrainedModel.load(strict) if strict else pipeline.select(run, *given)
    trained = pipeline.refit(selected, *given) if strict else selected
    trained.save(model)
    facts = {"epochs": selected.epochs, "stopped_by": selected.stopped_by, "validation_recall": selected.validation}
    seconds = round(statistics.median(epoch["seconds"] for epoch in trained.history), 3)
    TRAINING.write_json(record, facts | {"seconds_per_epoch": seconds, "code": code, "environment": environment()})
    shutil.rmtree(checkpoint.parent, ignore_errors=True)  # A short run saves none.
