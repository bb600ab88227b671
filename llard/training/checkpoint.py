"""Saving a run between epochs, so that a killed one ends with the result of an unbroken one."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from llard.files import Format
from llard.models import Problem, Ranker
from llard.training.trainer import Trainer

_FORMAT = Format("checkpoint", 1)
SECONDS_BETWEEN_SAVES = 10.0  # Saving after every short epoch would cost as much as training.


@dataclass
class Progress:
    """What the loop has found so far."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best: Ranker | None = None


class Checkpoint:
    """One file. It is resumed only by a run with the same `plan`, training pairs and knowledge."""

    def __init__(self, path: Path, trainer: Trainer, plan: Any) -> None:
        self._path, self._trainer = path, trainer
        self._fingerprint = _fingerprint(plan, trainer.method.problem)
        self._saved_at = time.monotonic()

    def resume(self) -> Progress:
        """Restore the trainer, if this run has saved before."""
        arrays, facts = _FORMAT.read_arrays(self._path) if self._path.exists() else ({}, {})
        if facts.get("fingerprint") != self._fingerprint:
            return Progress()
        for name, tensor in self._trainer.state().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        return Progress(
            facts["history"], facts["best_epoch"], Ranker.from_arrays(arrays) if facts["best_epoch"] else None
        )

    def save_if_due(self, progress: Progress) -> None:
        if time.monotonic() - self._saved_at < SECONDS_BETWEEN_SAVES:
            return
        arrays = {name: tensor.numpy(force=True) for name, tensor in self._trainer.state().items()}
        facts = {"fingerprint": self._fingerprint, "history": progress.history, "best_epoch": progress.best_epoch}
        _FORMAT.write_arrays(self._path, arrays | (progress.best.as_arrays() if progress.best else {}), facts)
        self._saved_at = time.monotonic()


def _fingerprint(plan: Any, problem: Problem) -> str:
    vectors, relations = problem.knowledge.vectors, problem.knowledge.relations
    arrays = [problem.pairs]
    if vectors is not None:
        arrays += [vectors.users, vectors.items]
    if relations is not None:
        frames = relations.noise, relations.similar_users, relations.interests
        arrays += [frame.filter(["user", "item", "other"]).to_numpy(np.int64) for frame in frames]
    digest = hashlib.sha256(json.dumps([plan, problem.interactions.shape, [a.shape for a in arrays]]).encode())
    for values in arrays:
        digest.update(np.ascontiguousarray(values))
    return digest.hexdigest()
