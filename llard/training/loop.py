"""The training loop that every method shares."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.models import Learner, Problem, Ranker, Run, StagedLearner
from llard.progress import console, progress_bar, say
from llard.training.checkpoint import Checkpoint
from llard.training.devices import choose_device, torch_defaults
from llard.training.history import History
from llard.training.memory import explaining_no_memory, require_memory
from llard.training.trained import StoppedBy, TrainedModel
from llard.training.trainer import Trainer
from llard_kernels import tuned_for

_LEAN_FROM = 0.7  # Reusing freed tables is faster, but the gaps that it leaves add a quarter to the estimate.

Validator = Callable[[Ranker], float]


@explaining_no_memory()
@torch_defaults()
def train(
    run: Run,
    dataset: Dataset,
    knowledge: Knowledge,
    *,
    validate: Validator | None = None,
    epochs: int | None = None,
    device: str | torch.device = "auto",
    checkpoint: Path | None = None,
) -> TrainedModel:
    """Fit `run` on the dataset's training pairs. Held-out pairs reach it only through `validate`.

    Args:
        run: The method, backbone, settings and seed.
        dataset: Its training pairs are learned.
        knowledge: The method takes the parts that it uses.
        validate: Scores a ranker after each epoch. The best epoch is kept, and the run's patience stops training.
        epochs: Train this many, in place of the run's `max_epochs`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        checkpoint: A file to save to now and then, and to resume from. The caller deletes it.
    """
    if epochs is not None and epochs < 1:
        raise LlardError(f"The number of epochs must be at least 1, not {epochs}.")
    problem = problem_for(run, dataset, knowledge, choose_device(device))
    share_of_memory = require_memory(run, dataset, problem.device)
    if not issubclass(run.kind, Learner):
        return _solve(run, problem, validate)
    tuned = partial(tuned_for, problem.device, lean=share_of_memory > _LEAN_FROM)
    with tuned(), torch.enable_grad():
        trainer, limit = Trainer(run, problem), epochs or run.settings.max_epochs
        if staged := isinstance(trainer.method, StagedLearner):
            trainer.method.epochs = limit = epochs or min(trainer.method.epochs, limit)
        plan = run.as_dict(), limit, validate is None
        saver = None if checkpoint is None else Checkpoint(checkpoint, trainer, plan, dataset.valid_matrix)
        history = History() if saver is None else saver.resume()
        lost_patience = _run_epochs(trainer, history, limit, validate, saver)
    ranker = trainer.finish(limit + 1, tuned) if staged else history.best or trainer.ranker()
    if validate is not None and staged:
        history.epochs[-1]["finished_validation"] = validate(ranker)
    is_capped = not epochs and limit == run.settings.max_epochs
    stopped_by: StoppedBy = "patience" if lost_patience else "max_epochs" if is_capped else "epochs"
    chosen = len(history.epochs) if staged else history.best_epoch or limit
    return TrainedModel(run, ranker, problem.knowledge.sources, history.epochs, chosen, stopped_by)


def problem_for(run: Run, dataset: Dataset, knowledge: Knowledge, device: torch.device) -> Problem:
    kind = run.kind
    used = Knowledge(
        knowledge.vectors if kind.uses_vectors else None, knowledge.relations if kind.uses_relations else None
    )
    if used.vectors is not None and (len(used.vectors.users), len(used.vectors.items)) != dataset.shape:
        raise LlardError("The text vectors were built for another dataset: their users or items differ.")
    return Problem(dataset.train_matrix, used, run.backbone, device, dataset.histories, run.seed)


def _solve(run: Run, problem: Problem, validate: Validator | None) -> TrainedModel:
    """A closed form counts as one epoch."""
    started = time.perf_counter()
    ranker = run.kind(problem, run.settings).ranker()
    record = {"epoch": 1, "seconds": time.perf_counter() - started}
    if validate is not None:
        record["validation"] = validate(ranker)
    return TrainedModel(run, ranker, problem.knowledge.sources, [record], 1, "closed_form")


def _run_epochs(
    trainer: Trainer, history: History, limit: int, validate: Validator | None, saver: Checkpoint | None
) -> bool:
    """Train on from where `history` ends, and say whether patience ran out before `limit`."""
    method, steps = trainer.method, trainer.sampler.steps
    patience = method.settings.patience or max(method.usual_patience, method.least_patience_steps // steps)
    with progress_bar() as bar:
        task = bar.add_task("", total=steps, note="")
        for epoch in range(len(history.epochs) + 1, limit + 1):
            bar.update(task, completed=0, description=f"{method.label}, epoch {epoch}")
            started = time.perf_counter()
            terms = trainer.run_epoch(epoch, partial(bar.advance, task))
            history.epochs.append({"epoch": epoch, "seconds": time.perf_counter() - started} | terms)
            note = f"loss {sum(terms.values()):.4f}"
            if validate is not None:
                ranker = trainer.ranker()
                note += history.record_validation(ranker, validate(ranker), method.warming_up())
            bar.update(task, note=note)
            if not console.is_terminal:
                say(f"epoch {epoch}: {note}")
            if history.epochs_without_gain >= patience:
                return True
            if saver is not None:
                saver.save_if_due(history)
    return False
