"""The class that users hold. It turns ids into row numbers and back, and leaves the work to its neighbours."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from llard.audit import THRESHOLD
from llard.data.reading import (
    Log,
    ReadingSettings,
    TableSource,
    copy_without,
    read_items,
    read_log,
    require_copyable,
)
from llard.errors import LlardError
from llard.evaluation import evaluate
from llard.evaluation.metrics import parse_metrics
from llard.knowledge import explain_user
from llard.models.ranker import Lists
from llard.progress import say
from llard.recommender import fitting, new_items
from llard.recommender.auditing import Auditor
from llard.recommender.folder import load_folder, save_folder
from llard.recommender.ids import Ids, id_texts
from llard.recommender.lists import ListMaker
from llard.recommender.model import Model
from llard.recommender.options import DEFAULT_METHOD, Options

if TYPE_CHECKING:
    from llard.comparison import Comparison

NEW_USER = "(new)"


@dataclass(frozen=True)
class _Serving:
    """A model, and what is made from it to answer in the log's ids."""

    model: Model
    users: Ids
    items: Ids
    lists: ListMaker
    auditor: Auditor

    @classmethod
    def of(cls, model: Model) -> Self:
        ids = Ids("user", model.users), Ids("item", model.items)
        return cls(model, *ids, ListMaker(model), Auditor(model))


class Recommender:
    """Fit on a log, and recommend in the log's own ids.

        model = Recommender().fit("ratings.csv", items="movies.csv")
        model.recommend("42", k=5)

    `settings` are those that `llard settings` lists, such as `epochs`, `seed`, `knowledge`, `min_rating` and `dim`.
    Wherever ids are asked for, give one or several. They come back as text. Unknown ones are left out, and named in
    an `UnknownIdWarning`.
    """

    def __init__(self, method: str = DEFAULT_METHOD, **settings: Any) -> None:
        self._settings = {"method": method, **settings}
        self._loaded: _Serving | None = None
        Options.parse(self._settings)  # A mistake is refused here, where it was made.

    def fit(
        self,
        log: TableSource,
        *,
        items: TableSource | None = None,
        users: TableSource | None = None,
        valid: TableSource | None = None,
        checkpoints: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> Self:
        """Train on a log: a file, a folder, a pattern, a pandas, polars or Arrow table, a matrix, or a list of these.

        Args:
            log: Who took to what. Without `valid`, the model is fitted on all of it.
            items, users: Catalogues of ids with their text.
            valid: A second log, on which training stops.
            checkpoints: A folder in which to keep progress, so that the same call resumes a killed one.
            settings: Added to the constructor's, for this fit.
        """
        options = Options.parse(self._settings | settings)
        folder = None if checkpoints is None else Path(checkpoints).expanduser()
        self._loaded = _Serving.of(fitting.fit(options, log, valid, items, users, folder))
        return self

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        history: Any = None,
        exclude: Any = None,
        only: Any = None,
        repeats: bool = False,
    ) -> pd.DataFrame:
        """Each user's best k items among those they have not seen, as columns user, rank, item and score.

        Args:
            users: By default all who liked something, unless there is a `history`.
            k: A list is shorter if fewer items are left.
            history: A new user's items, oldest first, or a mapping from several users to theirs. If a user is in
                the model after all, these follow the items that it has. With no known item, it lists what is popular.
            exclude: Items to leave out.
            only: The only items to choose from.
            repeats: The user's own items may be listed too.
        """
        serving, k, allowed = self._serving, self._length(k), self._allowed(exclude, only)
        if history is not None:
            histories = _by_user(users, history)
            known = np.array(list(map(serving.users.vocabulary.number, histories)), int)
            lists = serving.lists.for_histories(
                known, list(map(serving.items.find, histories.values())), k, allowed, repeats
            )
            return self._table(("user", "item"), np.array(list(histories), object), lists)
        rows = np.arange(len(serving.model.dataset.users)) if users is None else serving.users.find(users)
        return self._table(
            ("user", "item"), serving.users.texts[rows], serving.lists.for_users(rows, k, allowed, repeats)
        )

    def similar_items(self, items: Any = None, k: int = 10, *, exclude: Any = None, only: Any = None) -> pd.DataFrame:
        """The k items nearest to each, by default to all, as columns item, rank, similar and score."""
        serving = self._serving
        rows = np.arange(len(serving.items.texts)) if items is None else serving.items.find(items)
        allowed = self._allowed(exclude, only)
        if only is None:  # An item without pairs has the mean embedding of several others, which is near to many.
            allowed = serving.lists.has_pairs if allowed is None else allowed & serving.lists.has_pairs
        lists = serving.lists.similar_to(rows, self._length(k), allowed)
        return self._table(("item", "similar"), serving.items.texts[rows], lists)

    def evaluate(
        self, test: TableSource, metrics: str | Sequence[str] = (), *, repeats: bool = False, **reading: Any
    ) -> dict[str, float]:
        """Recall and NDCG at 10 and 20, and any further `metrics` such as "hit_rate@5".

        The log `test` is read as the training log was, unless `reading` differs. With `repeats`, a user's own
        items are listed too, and count if the user takes them again.
        """
        parse_metrics(metrics := [metrics] if isinstance(metrics, str) else metrics or ())
        model = self._serving.model
        log, ranker = self._read(test, reading), model.trained.ranker
        if ranker.now and log.events.are_among(model.events):
            say(
                "The test log is from the same period as the training log, but this model predicts what comes next. "
                "For a random split, fit with time_column=none."
            )
        result = evaluate(model.trained, model.dataset, log.pairs, metrics=metrics, repeats=repeats)
        counts = {name: getattr(result, name) for name in ("unknown_users", "unknown_item_pairs", "seen_pairs")}
        return result.means | {"users": len(result.per_user)} | counts

    def compare(
        self, log: TableSource, *, items: TableSource | None = None, test: TableSource | None = None, **settings: Any
    ) -> "Comparison":
        """Score this method beside simple ones, on a part of the log that none of them has seen. No model is kept.

        Args:
            log, items: As for `fit`.
            test: A second log to score on, in place of a part of the first.
            settings: Those of `fit`, and `split`, `test_from`, `repeats`, `methods` and the others of a comparison.
        """
        from llard.comparison import compare

        return compare(log, items=items, test=test, **self._settings | settings)

    def audit(self, users: Any = None, top: int | None = None) -> pd.DataFrame:
        """Every training interaction, most suspect first, as columns user, item, noise and reason.

        `noise`, from 0 to 1, is a low estimate of the chance that the interaction is a random one.

        Args:
            users: Only these users' interactions.
            top: Only this many rows.
        """
        return pd.concat(self.audit_in_blocks(users, top), ignore_index=True)

    def audit_in_blocks(self, users: Any = None, top: int | None = None) -> Iterator[pd.DataFrame]:
        """As `audit`, for a log whose reasons would not all fit in memory."""
        serving = self._serving
        count = None if top is None else _count("top", top)
        return serving.auditor.blocks(None if users is None else serving.users.find(users), count)

    def clean(
        self, log: str | os.PathLike[str], out: str | os.PathLike[str], threshold: float = THRESHOLD, **reading: Any
    ) -> int:
        """Copy the file `log` to `out` without the rows whose noise is above `threshold`, and return their number."""
        if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
            raise LlardError(f"The threshold must be a number from 0 to 1, not {threshold!r}.")
        if not isinstance(log, str | os.PathLike):
            raise LlardError("Cleaning copies a file. To filter a table in memory, merge it with `audit()`.")
        source, target = Path(log).expanduser(), Path(out).expanduser()
        require_copyable(source, target)
        read = self._read(source, reading, must_share=False)
        noise = self._serving.auditor.noise_of(read)
        suspects = read.events.table.index.to_numpy()[noise > threshold]
        copy_without(read, suspects, target)
        unscored = read.source_rows - np.count_nonzero(~np.isnan(noise))
        say(f"Removed {len(suspects):,} of {read.source_rows:,} rows, whose noise is above {threshold:g}.")
        say(f"Wrote the rest to {target}" + (f", with {unscored:,} rows that have no score." if unscored else ""))
        return len(suspects)

    def add_items(self, items: TableSource, **reading: Any) -> Self:
        """Also rank those items of a catalogue that the model lacks, by their text. Nothing is retrained."""
        model = self._serving.model
        if obstacle := new_items.obstacle(model):
            raise LlardError(f"New items cannot be added: {obstacle}.")
        entries = read_items(items, model.known_items, self._reading(reading), model.schema, math.inf).new
        assert entries is not None
        say(f"Adding {len(entries):,} items that are new and have text.")
        self._loaded = _Serving.of(new_items.with_new_items(model, entries))
        return self

    def explain(self, user: Any) -> str:
        """The four steps of reasoning about one user, with titles and reasons."""
        model, users = self._serving.model, self._serving.users
        row = users.vocabulary.number(user := _one_id(user))
        if row >= len(model.dataset.users):
            raise LlardError(f"User {user!r} liked nothing, so they get the most popular of the items that are left.")
        return explain_user(model.dataset, model.steps, user if row < 0 else users.texts[row])

    def knows(self, role: Literal["user", "item"], ids: Any) -> np.ndarray:
        """Whether the model answers to each of these ids."""
        vocabulary = (self._serving.users if role == "user" else self._serving.items).vocabulary
        return np.array([vocabulary.number(text) >= 0 for text in id_texts(ids)], bool)

    @property
    def events(self) -> pd.DataFrame:
        """The log as it was read: columns user, item, time, kind and weight, and perhaps rating and quantity."""
        return self._serving.model.events.table.reset_index(drop=True)

    @property
    def users(self) -> pd.Index:
        return pd.Index(self._serving.model.dataset.users["id"], name="user")

    @property
    def items(self) -> pd.Index:
        return pd.Index(self._serving.model.dataset.items["id"], name="item")

    @property
    def titles(self) -> pd.Series:
        """By item id. "" where the catalogue had none."""
        return self._serving.model.dataset.items["title"].set_axis(self.items)

    def user_vectors(self) -> pd.DataFrame:
        """One row for each user id. Its dot product with an item's vector is that item's score, or its first stage."""
        ranker = self._serving.model.trained.ranker
        vectors = self._vectors(ranker.vectors_of(np.arange(len(self.users))), self.users)
        if not ranker.is_dot_product:
            say(f"The score is more than a dot product. The vectors' top 20 share {self.vector_overlap():.1%} with it.")
        return vectors

    def vector_overlap(self) -> float:
        """The share of `recommend`'s top 20 that the vectors alone put in their top 20, on a sample of users."""
        return self._serving.lists.vector_overlap()

    def item_vectors(self) -> pd.DataFrame:
        return self._vectors(self._serving.model.trained.ranker.item_vectors, self.items)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder. A model that is there is replaced, and any other folder with files is refused."""
        save_folder(self._serving.model, Path(folder).expanduser())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        return cls.of(load_folder(Path(folder).expanduser()))

    @classmethod
    def of(cls, model: Model) -> Self:
        """Around a trained model. Fitting it again reads and trains as before, with default knowledge."""
        run, reading = model.trained.run, model.reading.as_dict()
        recommender = cls(run.method, backbone=run.backbone, seed=run.seed, **run.settings.as_dict(), **reading)
        recommender._loaded = _Serving.of(model)
        return recommender

    @property
    def _serving(self) -> _Serving:
        if self._loaded is None:
            raise LlardError("This Recommender has no model yet. Call fit, or Recommender.load.")
        return self._loaded

    def _vectors(self, vectors: np.ndarray, ids: pd.Index) -> pd.DataFrame:
        if not vectors.any() or self._serving.model.trained.ranker.neighbours is not None:
            raise LlardError(f"The method {self._serving.model.trained.run.method} learns no vectors.")
        return pd.DataFrame(vectors, ids, copy=True)

    def _length(self, k: int) -> int:
        return min(_count("k", k), len(self._serving.items.texts))

    def _reading(self, changes: Mapping[str, Any]) -> ReadingSettings:
        return ReadingSettings.parse({**self._serving.model.reading.as_dict(), **changes})

    def _read(self, log: TableSource, reading: Mapping[str, Any], *, must_share: bool = True) -> Log:
        model = self._serving.model
        read = read_log(log, self._reading(reading), model.schema, reviews=False)
        read = read.matched({"user": model.users, "item": model.items}, "the model", must_share=must_share)
        say(read.describe())
        return read

    def _allowed(self, exclude: Any, only: Any) -> np.ndarray | None:
        if exclude is None and only is None:
            return None
        items = self._serving.items
        allowed = np.full(len(items.texts), only is None)
        for ids, value in ((only, True), (exclude, False)):
            if ids is not None:
                allowed[items.find(ids)] = value
        return allowed

    def _table(self, names: tuple[str, str], owners: np.ndarray, lists: Lists) -> pd.DataFrame:
        items, scores = lists
        rows, places = np.nonzero(items >= 0)
        ranked = self._serving.items.texts[items[rows, places]]
        owner, member = names
        return pd.DataFrame({owner: owners[rows], "rank": places + 1, member: ranked, "score": scores[rows, places]})


def _count(name: str, value: int) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise LlardError(f"{name} must be a whole number, 1 or more, not {value!r}.")
    return int(value)


def _by_user(users: Any, history: Any) -> dict[str, Any]:
    if not isinstance(history, Mapping):
        return {NEW_USER if users is None else _one_id(users): history}
    if users is not None:
        raise LlardError("A mapping of histories names its own users, so give no others beside it.")
    return {_one_id(user): items for user, items in history.items()}


def _one_id(user: Any) -> str:
    texts = id_texts(user)
    if len(texts) != 1:
        raise LlardError(f"One user is needed here, not {len(texts)}: a history or an explanation is one user's.")
    return texts[0]
