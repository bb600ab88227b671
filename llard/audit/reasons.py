"""For each audited pair, a sentence or two that a person can check."""

from functools import cached_property

import numpy as np
import pandas as pd

from llard.audit.scoring import Audit
from llard.data.dataset import Dataset, pair_keys
from llard.data.knowledge import Relations
from llard.knowledge.steps import NO_RATING, item_names
from llard.knowledge.text import clip, one_line

_NAME_BYTES = 100


class Reasons:
    def __init__(self, dataset: Dataset, audit: Audit, relations: Relations | None) -> None:
        self._dataset, self._audit, self._relations = dataset, audit, relations
        self._names = [f"“{clip(name, _NAME_BYTES)}”" for name in item_names(dataset)]

    def of(self, rows: np.ndarray) -> list[str]:
        """`rows` are positions among the training pairs."""
        audit, pairs, names = self._audit, self._dataset.train.iloc[rows], self._names
        percents = (100 * audit.beaten_by[rows]).astype(int).tolist()
        said = self._llm_reasons.reindex(self._keys(pairs), fill_value="")
        columns = pairs["item"].tolist(), percents, audit.nearest[rows].tolist(), said.tolist()
        return [
            f"{names[item]} fits worse than {percent}% of random picks. {self._nearest(nearest)}{llm}"
            for item, percent, nearest, llm in zip(*columns, strict=True)
        ]

    def _nearest(self, items: list[int]) -> str:
        names = [self._names[item] for item in items if item >= 0]
        return f"Nearest in the history: {', '.join(names)}." if names else "The history has nothing else."

    @cached_property
    def _llm_reasons(self) -> pd.Series:
        """Why an LLM called a pair noise, or else how it rated it."""
        if self._relations is None or self._relations.source != "llm":
            return pd.Series([], dtype=str)
        noise, ratings = self._relations.noise, self._relations.ratings
        ratings = ratings[~ratings["reason"].str.endswith(NO_RATING)]
        verdicts = [noise.assign(verdict="called it noise"), ratings.assign(verdict="rated it " + ratings["rating"])]
        said = pd.concat(verdicts).drop_duplicates(["user", "item"])
        return (" The LLM " + said["verdict"] + ": " + said["reason"].map(one_line)).set_axis(self._keys(said))

    def _keys(self, pairs: pd.DataFrame) -> np.ndarray:
        return pair_keys(pairs["user"], pairs["item"], len(self._names))
