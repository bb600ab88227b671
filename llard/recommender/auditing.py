"""A fitted model's audit, in the log's own ids, and the rows of a log that it suspects."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from llard.audit import Audit, Reasons, audit_pairs
from llard.data.dataset import pair_keys
from llard.data.reading import Log
from llard.errors import LlardError
from llard.recommender.model import Model

_ROWS_PER_BLOCK = 200_000


class Auditor:
    def __init__(self, model: Model) -> None:
        self._model, self._pairs = model, model.dataset.train[["user", "item"]]

    @cached_property
    def _audit(self) -> Audit:
        """A loaded model keeps it in its folder, if that can be written to."""
        model, file = self._model, self._model.audit_file
        if file is not None:
            with suppress(LlardError):  # It is missing or damaged, and can be made again.
                return Audit.load(file)
        audit = audit_pairs(model.dataset, model.knowledge, model.trained.run.seed, model.device)
        if file is not None and file.parent.exists():  # It does not if the model has been replaced since.
            with suppress(OSError):
                audit.save(file)
        return audit

    def blocks(self, users: np.ndarray | None, top: int | None) -> Iterator[pd.DataFrame]:
        """Most suspect first, in tables of a bounded size, of which there is always one."""
        dataset, audit = self._model.dataset, self._audit
        order = np.argsort(-audit.beaten_by, kind="stable")
        if users is not None:
            order = order[self._pairs["user"].isin(users).to_numpy()[order]]
        order, reasons = order[:top], Reasons(dataset, audit, self._model.knowledge.relations)
        for rows in np.array_split(order, len(order) // _ROWS_PER_BLOCK + 1):
            user, item = self._pairs.iloc[rows].to_numpy().T
            ids = {"user": dataset.users["id"].array[user], "item": dataset.items["id"].array[item]}
            yield pd.DataFrame(ids | {"noise": audit.noise[rows], "reason": pd.array(reasons.of(rows), dtype="str")})

    def noise_of(self, log: Log) -> np.ndarray:
        """For each of the log's events. NaN where it is no like, or the model was not trained on its pair."""
        dataset = self._model.dataset
        user, item = dataset.numbers(log.events.table)
        trained = pd.Index(pair_keys(self._pairs["user"], self._pairs["item"], len(dataset.items)))
        rows = trained.get_indexer(pair_keys(user, item, len(dataset.items)))
        is_scored = (rows >= 0) & (user >= 0) & (item >= 0) & log.events.is_like
        return np.where(is_scored, self._audit.noise[rows], np.nan) if is_scored.any() else np.full(len(rows), np.nan)
