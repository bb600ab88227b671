"""Searching a method's settings on validation, with Optuna. Every method gets the same number of trials."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from llard.models import Run
from llard.progress import say
from llard.training.trained import TrainedModel


@dataclass(frozen=True)
class Trial:
    """`values` are the searched settings. The rest says how the run with them went."""

    values: dict[str, Any]
    validation_recall: float
    epochs: int
    stopped_by: str

    def as_row(self) -> dict[str, Any]:
        """Its columns in tuning.csv."""
        score = {"settings": json.dumps(self.values), "validation_recall@20": f"{self.validation_recall:.6f}"}
        return score | {"epochs": self.epochs, "stopped_by": self.stopped_by}


def tune(
    run: Run,
    fit: Callable[[Run], TrainedModel],
    trials: int,
    journal: Path,
    searched: Mapping[str, tuple[Any, ...]] | None = None,
) -> list[Trial]:
    """Try `run` itself, and then other points of the method's `search_space`, each once.

    Args:
        run: Gives the first trial, and all settings that are not searched.
        fit: Trains with validation.
        trials: How many in all. A small space may hold fewer.
        journal: Keeps finished trials, so that a search can be resumed or extended. One search uses it at a time.
        searched: In place of the method's `search_space`.
    """
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    searched = searched or run.kind.search_space
    start = {name: getattr(run.settings, name) for name in searched}
    space: dict[str, Any] = {
        name: optuna.distributions.CategoricalDistribution(sorted({start[name], *values}))
        for name, values in searched.items()
    }
    journal.parent.mkdir(parents=True, exist_ok=True)
    storage = JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(storage=storage, study_name="search", direction="maximize", load_if_exists=True)
    trials = min(trials, math.prod(len(choices.choices) for choices in space.values()))

    def propose() -> dict[str, Any]:
        """From a copy in memory, seeded by the trial's number: a resumed search proposes what an unbroken one would."""
        sampler = optuna.samplers.TPESampler(seed=len(study.trials), n_startup_trials=3)
        copy = optuna.create_study(direction="maximize", sampler=sampler)
        copy.add_trials(study.trials)
        while (values := copy.ask(space).params) in [trial.params for trial in study.trials]:
            copy.sampler = optuna.samplers.RandomSampler(seed=len(copy.trials))
        return values

    while len(study.trials) < trials:
        values = propose() if study.trials else start
        say(f"Trial {len(study.trials) + 1} of {trials}: {values}")
        model = fit(replace(run, settings=replace(run.settings, **values)))
        score, facts = model.validation, {"epochs": model.epochs, "stopped_by": model.stopped_by}
        study.add_trial(optuna.trial.create_trial(params=values, distributions=space, value=score, user_attrs=facts))
    return [Trial(trial.params, trial.values[0], **trial.user_attrs) for trial in study.trials[:trials]]
