"""The training loop that every method shares."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from llard.data.dataset import Dataset
from llard.errors import LlardError
from llard.knowledge.records import Knowledge
from llard.models import METHODS, Problem, Ranker, Run
from llard.progress import console, progress_bar, say
from llard.training.checkpoint import Checkpoint, Progress
from llard.training.devices import choose_device
from llard.training.trained import StoppedBy, TrainedModel
from llard.training.trainer import Trainer
from llard_kernels import tuned_for

LEAST_PATIENCE_STEPS = 300


def train(
    run: Run,
    dataset: Dataset,
    knowledge: Knowledge,
    *,
    validate: Callable[[Ranker], float] | None = None,
    epochs: int | None = None,
    device: str | torch.device = "auto",
    checkpoint: Path | None = None,
) -> TrainedModel:
    """Fit `run` on the dataset's training pairs. Held-out pairs reach it only through `validate`.

    Args:
        run: The method, backbone, settings and seed.
        dataset: Only its training pairs are read.
        knowledge: The method takes the parts that it uses.
        validate: Scores a ranker after each epoch. The best epoch is kept, and the run's patience stops training.
        epochs: Train this many, in place of the run's `max_epochs`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoint: A file to save to now and then, and to resume from. The caller deletes it.
    """
    if epochs is not None and epochs < 1:
        raise LlardError(f"The number of epochs must be at least 1, not {epochs}.")
    problem = problem_for(run, dataset, knowledge, choose_device(device))
    limit = epochs or run.settings.max_epochs
    with tuned_for(problem.device), torch.enable_grad(), progress_bar() as bar:
        trainer = Trainer(run, problem)
        plan = run.as_dict(), limit, validate is None, len(dataset.valid)
        saver = None if checkpoint is None else Checkpoint(checkpoint, trainer, plan)
        progress = Progress() if saver is None else saver.resume()
        if progress.history:
            say(f"Resuming after epoch {len(progress.history)}.")
        usual_patience = max(trainer.method.usual_patience, LEAST_PATIENCE_STEPS // trainer.sampler.steps)
        patience = run.settings.patience or usual_patience
        task = bar.add_task("", total=trainer.sampler.steps, note="")
        stopped_by: StoppedBy = "max_epochs" if epochs is None else "epochs"
        for epoch in range(len(progress.history) + 1, limit + 1):
            bar.update(task, completed=0, description=f"{trainer.method.label}, epoch {epoch}")
            started = time.perf_counter()
            terms = trainer.run_epoch(epoch, partial(bar.advance, task))
            progress.history.append({"epoch": epoch, "seconds": time.perf_counter() - started} | terms)
            note = f"loss {sum(terms.values()):.4f}"
            if validate is not None:
                note += _validate(progress, trainer.ranker(), validate)
            bar.update(task, note=note)
            if not console.is_terminal:
                say(f"epoch {epoch}: {note}")
            if validate is not None and epoch - progress.best_epoch >= patience:
                stopped_by = "patience"
                break
            if saver is not None:
                saver.save_if_due(progress)
        ranker = progress.best or trainer.ranker()
    return TrainedModel(
        run, ranker, problem.knowledge.sources, progress.history, progress.best_epoch or limit, stopped_by
    )


def problem_for(run: Run, dataset: Dataset, knowledge: Knowledge, device: torch.device) -> Problem:
    kind = METHODS[run.method]
    used = Knowledge(
        knowledge.vectors if kind.uses_vectors else None, knowledge.relations if kind.uses_relations else None
    )
    if used.vectors is not None and (len(used.vectors.users), len(used.vectors.items)) != dataset.shape:
        raise LlardError("The text vectors were built for another dataset: their users or items differ.")
    return Problem(dataset.train_matrix, used, run.backbone, device)


def _validate(progress: Progress, ranker: Ranker, validate: Callable[[Ranker], float]) -> str:
    """Score the latest epoch, keep it if it is the best, and say how it compares."""
    score = progress.history[-1]["validation"] = validate(ranker)
    if progress.best is None or score > progress.history[progress.best_epoch - 1]["validation"]:
        progress.best, progress.best_epoch = ranker, len(progress.history)
    best = progress.history[progress.best_epoch - 1]["validation"]
    return f", validation {score:.4f} (best {best:.4f}, at epoch {progress.best_epoch})"
