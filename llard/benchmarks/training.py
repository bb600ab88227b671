"""Whole epochs at each method's default settings, sampling included, and ranking for all users."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice

import torch

from llard.benchmarks.measurement import OURS, Measurement, Options
from llard.benchmarks.timing import Call, peak_megabytes, race
from llard.benchmarks.workloads import dataset_named, stand_in_knowledge
from llard.models import METHODS, Learner, Problem, Run
from llard.training.loop import problem_for
from llard.training.trainer import Trainer
from llard_kernels import Backend, top_k, tuned_for, use_backend

HEADLINE = [("llard", "lightgcn"), ("normal", "lightgcn")]
_EPOCH_SECONDS = 4.0
_WARM_UP_STEPS = 5


def run(options: Options) -> Iterator[Measurement]:
    learners = [(name, b) for name, kind in METHODS.items() if issubclass(kind, Learner) for b in kind.backbones]
    learners = [(name, backbone) for name, backbone in learners if METHODS[name].is_in_table]
    for name in options.datasets:
        dataset = dataset_named(name)
        knowledge = stand_in_knowledge(dataset)
        is_thorough = name == options.datasets[0] and not options.quick
        for method, backbone in dict.fromkeys(HEADLINE + learners if is_thorough else HEADLINE):
            # SGDL's costly phase is its second, which these settings reach after one epoch.
            timed = Run.of(method, backbone, {"memorising_epochs": 1, "window": 1} if method == "sgdl" else {})
            yield from time_epochs(name, timed, problem_for(timed, dataset, knowledge, options.device))
        yield from time_top_k(name, options.device)


def time_epochs(size: str, run: Run, problem: Problem) -> Iterator[Measurement]:
    is_headline = (run.method, run.backbone) in HEADLINE
    calls = {OURS: _warm_epoch(run, problem, None)}
    if is_headline:
        calls["PyTorch"] = _warm_epoch(run, problem, "reference")
    seconds = _EPOCH_SECONDS * (3 if is_headline else 1) / (4 if problem.device.type == "cuda" else 1)
    yield from race(f"epoch of {run.method} on {run.backbone}", size, calls, problem.device, seconds)


def _warm_epoch(run: Run, problem: Problem, backend: Backend | None) -> Call:
    """A call that trains the next epoch."""
    epochs = count(1)
    with use_backend(backend), tuned_for(problem.device):
        trainer = Trainer(run, problem)
        if backend is None:
            trainer.run_epoch(next(epochs))
        else:  # A whole epoch would take a minute.
            for batch in islice(trainer.sampler.epoch(), _WARM_UP_STEPS):
                trainer.stepper(batch)

    def call() -> None:
        with use_backend(backend):
            trainer.run_epoch(next(epochs))

    return call


def time_top_k(name: str, device: torch.device) -> Iterator[Measurement]:
    seen = dataset_named(name).train_matrix
    users, items = (torch.randn(rows, 64, device=device) for rows in seen.shape)

    def rank(backend: Backend | None) -> None:
        with use_backend(backend):
            top_k(users, items, 20, seen)

    calls = {OURS: partial(rank, None)}
    if device.type == "cpu":  # On a GPU this is how llard ranks.
        calls["matmul + mask + topk"] = partial(rank, "reference")
    for call in calls.values():
        call()
    for timed in race("top-20 for all users", name, calls, device, seconds=1.5):
        yield replace(timed, peak_mb=peak_megabytes(calls[timed.implementation], device))
