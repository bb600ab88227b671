"""Saving a run between epochs, so that a killed one ends with the result of an unbroken one."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from llard.files import Format
from llard.models import Problem
from llard.progress import say
from llard.training.history import History
from llard.training.trainer import Trainer

_FORMAT = Format("checkpoint", 1)
SECONDS_BETWEEN_SAVES = 10.0  # Saving after every short epoch would cost as much as training.


class Checkpoint:
    """One file. It is resumed only by a run with the same `plan`, pairs, knowledge and kind of state."""

    def __init__(self, path: Path, trainer: Trainer, plan: Any, valid: csr_array) -> None:
        self._path, self._trainer = path, trainer
        shapes = {name: tensor.shape for name, tensor in trainer.state().items()}
        self._fingerprint = _fingerprint([plan, shapes], trainer.method.problem, valid, trainer.method.reads_events)
        self._saved_at = time.monotonic()

    def resume(self) -> History:
        """Restore the trainer, if this run has saved before."""
        arrays, facts = _FORMAT.read_arrays(self._path) if self._path.exists() else ({}, {})
        if facts.pop("fingerprint", None) != self._fingerprint:
            return History()
        for name, tensor in self._trainer.state().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        say(f"Resuming after epoch {len(facts['epochs'])}.")
        best = self._trainer.method.ranker_type.from_arrays(arrays) if facts["best_epoch"] else None
        return History(**facts, best=best)

    def save_if_due(self, history: History) -> None:
        if time.monotonic() - self._saved_at < SECONDS_BETWEEN_SAVES:
            return
        arrays = {name: tensor.numpy(force=True) for name, tensor in self._trainer.state().items()}
        facts = {name: value for name, value in vars(history).items() if name != "best"}
        facts["fingerprint"] = self._fingerprint
        _FORMAT.write_arrays(self._path, arrays | (history.best.as_arrays() if history.best else {}), facts)
        self._saved_at = time.monotonic()


def _fingerprint(plan: Any, problem: Problem, valid: csr_array, reads_events: bool) -> str:
    vectors, relations = problem.knowledge.vectors, problem.knowledge.relations
    arrays = [problem.pairs, valid.indptr, valid.indices]
    if reads_events:
        arrays += [problem.histories.items, problem.histories.times, problem.histories.weights]
    if vectors is not None:
        arrays += [vectors.users, vectors.items]
    if relations is not None:
        frames = relations.noise, relations.similar_users, relations.interests
        arrays += [frame.filter(["user", "item", "other"]).to_numpy(np.int64) for frame in frames]
    digest = hashlib.sha256(json.dumps([plan, problem.interactions.shape, [a.shape for a in arrays]]).encode())
    for values in arrays:
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()
