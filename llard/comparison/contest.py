"""Tuning, fitting and scoring each method on the same parts of a log.

The test part is cut off first. Settings and epochs are chosen on a validation part, which is cut from the rest in the
same way. Then each method is fitted on all that precedes the test part, by the path that `fit` takes.
"""

import tempfile
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from llard.comparison import parts
from llard.comparison.outcome import Comparison, Entry
from llard.comparison.parts import Parts
from llard.comparison.settings import CompareSettings, split_settings
from llard.data.dataset import Dataset, pair_matrix
from llard.data.events import Events
from llard.data.histories import Histories
from llard.data.reading import Inputs, TableSource, read_inputs
from llard.data.reading.log import spelled_time
from llard.data.reading.weights import kind_key
from llard.data.splits import build_dataset
from llard.errors import LlardError
from llard.evaluation import Evaluation, Ranking
from llard.evaluation.scoring import longest_list, score
from llard.knowledge import Knowledge, build_knowledge
from llard.models import Learner, Ranker, Run, StagedLearner
from llard.pipeline import knowledge_needed
from llard.progress import quietly, say
from llard.recommender.options import Options
from llard.settings import SettingError, require_known
from llard.training import TrainedModel, choose_device, train
from llard.training.tuning import tune
from llard.training.validation import MOST_USERS


def compare(
    log: TableSource, *, items: TableSource | None = None, test: TableSource | None = None, **values: Any
) -> Comparison:
    """With a `test` log, the whole of `log` precedes it."""
    settings, options = split_settings(values)
    choose_device(options.fit.device)
    inputs = read_inputs(log, options.reading, test=test, items=items, reviews=False)
    say(inputs.describe())
    tested, tuned, about = _divided(inputs, settings, options.run.seed)
    contest = _Contest(settings, options, inputs.catalogues(), tested, tuned)
    say(about := f"{about} {contest.describe()}")
    names = settings.entrants(options.run.method)
    entries, left_out = [], {}
    for name in names:
        try:
            entries.append(contest.enter(options.run if name == names[0] else Run.of(name, seed=options.run.seed)))
        except LlardError as error:
            if name == names[0]:
                raise
            left_out[name] = str(error)
    if settings.baselines and "buy-again" not in names:
        left_out["buy-again"] = "It lists the user's own items, so it needs --repeats."
    return Comparison(about, settings.metrics, entries, left_out)


def _divided(inputs: Inputs, settings: CompareSettings, seed: int) -> tuple[Parts, Parts, str]:
    events, counters = inputs.log.events, inputs.log.schema.counters
    split = "time" if settings.test_from else settings.split or parts.usual_split(events)
    if inputs.test is not None:
        if settings.test_from:
            raise SettingError("cannot go with a test log", "test_from")
        tested, about = Parts(events, inputs.test.events), f"Testing on {inputs.test.tables.label}."
        if tested.after.are_among(events):
            split, about = "random", f"{about} It is from the same period as the log, so times are not used."
        if split == "random":
            tested = Parts(Events(events.table.assign(time=np.nan)), tested.after)
    elif split == "time":
        date = parts.date_of(settings.test_from, counters) if settings.test_from else parts.usual_date(events)
        tested, about = parts.at_date(events, date), f"Testing on the events from {spelled_time(date, counters)} on."
        if tested.before.table.empty or tested.after.table.empty:
            first, last = (spelled_time(each, counters) for each in events.table["time"].agg(["min", "max"]))
            raise LlardError(f"The test period must start after {first}, and no later than {last}.")
    elif split == "leave-last-out":
        tested, about = parts.before_last(events), "Testing on each user's last event."
    else:
        tested, about = parts.at_random(events, seed), "Testing on a random fifth of the pairs."
    if split != "random" and inputs.test is None and (untimed := events.table["time"].isna().sum()):
        about += f" {untimed:,} events have no time, and are left out."
    if split == "time":
        return tested, parts.at_date(tested.before, parts.usual_date(tested.before)), about
    return (
        tested,
        parts.at_random(tested.before, seed + 1) if split == "random" else parts.before_last(tested.before),
        about,
    )


@dataclass(frozen=True)
class _Contest:
    settings: CompareSettings
    options: Options
    catalogues: dict[str, pd.DataFrame]
    tested: Parts
    tuned: Parts

    def _dataset(self, events: Events) -> Dataset:
        return build_dataset(events.pairs(), **self.catalogues).with_events(events.counted())

    @cached_property
    def early(self) -> Dataset:
        return self._dataset(self.tuned.before)

    @cached_property
    def final(self) -> Dataset:
        return self._dataset(self.tested.before) if self.settings.refit else self.early

    @cached_property
    def at_test(self) -> Dataset:
        """What the users have done by then, as far as the final models know the items."""
        if self.settings.refit:
            return self.final
        known = self.final.with_events(self.tested.before.counted())
        assert known.events is not None
        return replace(known, train=known.events.query("weight > 0")[["user", "item"]].drop_duplicates())

    @cached_property
    def test_pairs(self) -> pd.DataFrame:
        return self._targets(self.tested.after)

    @cached_property
    def valid_pairs(self) -> pd.DataFrame:
        pairs = self._targets(self.tuned.after)
        users = pairs["user"].drop_duplicates()
        return pairs[pairs["user"].isin(users.sample(min(len(users), MOST_USERS), random_state=0))]

    @cached_property
    def can_tune(self) -> bool:
        try:
            self._score(None, self.early, self.valid_pairs)
        except LlardError:
            return False
        return True

    def describe(self) -> str:
        found = self._score(None, self.at_test, self.test_pairs)
        if (deciding := self.settings.metrics[0]) not in found.per_user:
            raise LlardError(f"The first metric decides, so it must have a value for each user. {deciding} has not.")
        users, others = len(found.per_user), found.unknown_users
        targets = "Repeats count." if self.settings.repeats else "Only items that are new to a user count."
        text = f"{users:,} users are scored" + (f", and {others:,} who are new are not. " if others else ". ") + targets
        if (share := found.seen_pairs / len(self.test_pairs[["user", "item"]].drop_duplicates())) > 0.2:
            text += f" {share:.0%} of the test pairs are repeats: try --repeats too."
        return text + ("" if self.can_tune else " There is too little before the test part to tune on.")

    def enter(self, run: Run) -> Entry:
        is_subject, kind = run is self.options.run, run.kind
        if len(self.final.items) > kind.slow_above and not is_subject and run.method not in self.settings.methods:
            raise LlardError(f"It is slow to tune on over {kind.slow_above:,} items. Ask for it with --method.")
        say(f"Running {run.method}.")
        with quietly():
            epochs, tuned = self.options.fit.epochs if is_subject else None, None
            if issubclass(kind, Learner) and not issubclass(kind, StagedLearner) and not epochs:
                if not self.can_tune:
                    raise LlardError("There is too little before the test part to choose its epochs on.")
                epochs = (tuned := self._validated(run, self._knowledge(run, self.early))).epochs
            elif not issubclass(kind, Learner) and not is_subject and self.can_tune:
                run = self._searched(run)
            scores, seconds, knowledge = [], [], self._knowledge(run, self.final)
            for seed in range(run.seed, run.seed + (self.settings.seeds if issubclass(kind, Learner) else 1)):
                if tuned and seed == run.seed and not self.settings.refit:
                    model, took = tuned, sum(epoch["seconds"] for epoch in tuned.history[: tuned.epochs])
                else:
                    started, device = time.perf_counter(), self.options.fit.device
                    model = train(replace(run, seed=seed), self.final, knowledge, epochs=epochs, device=device)
                    took = time.perf_counter() - started
                seconds.append(took)
                ranking = self._rank(model.ranker, self.at_test, self.test_pairs)
                scores.append(self._measure(ranking, self.at_test, self.test_pairs))
        usual = kind.settings_type().as_dict()
        values = {key: value for key, value in run.settings.as_dict().items() if value != usual[key]}
        values |= {"epochs": epochs} if epochs else {}
        return Entry.of(run.method, scores, float(np.median(seconds)), values, self._by_popularity(ranking))

    def _validated(self, run: Run, knowledge: Knowledge) -> TrainedModel:
        def validate(ranker: Ranker) -> float:
            return self._score(ranker, self.early, self.valid_pairs).means[self.settings.metrics[0]]

        return train(run, self.early, knowledge, validate=validate, device=self.options.fit.device)

    def _searched(self, run: Run) -> Run:
        has_times = self.tuned.before.table["time"].notna().any()
        space = {**run.kind.search_space, **(run.kind.search_space_with_times if has_times else {})}
        if not space:
            return run
        fit = partial(self._validated, knowledge=self._knowledge(run, self.early))
        with tempfile.TemporaryDirectory() as folder:
            trials = tune(run, fit, self.settings.trials, Path(folder) / "journal", space)
        best = max(trials, key=lambda trial: trial.validation_recall)
        return replace(run, settings=replace(run.settings, **best.values))

    def _targets(self, events: Events) -> pd.DataFrame:
        if not (wanted := set(map(kind_key, self.settings.targets))):
            return events.pairs()
        kinds = events.table["kind"].cat.categories
        for kind in wanted:
            require_known(kind, map(kind_key, kinds), "event type")
        return events.table[events.is_like & events.table["kind"].isin(kinds[kinds.map(kind_key).isin(wanted)])]

    def _knowledge(self, run: Run, dataset: Dataset) -> Knowledge:
        sources = knowledge_needed(run.kind, self.options.knowledge)
        return build_knowledge(dataset, sources, None, user_vectors=run.kind.uses_user_vectors)

    @cached_property
    def _histories(self) -> Histories:
        return self.at_test.histories()

    def _rank(self, ranker: Ranker | None, dataset: Dataset, pairs: pd.DataFrame) -> Ranking:
        """Without a ranker, the lists are empty."""
        users, k, repeats = (
            np.setdiff1d(dataset.numbers(pairs)[0], -1),
            longest_list(self.settings.metrics),
            self.settings.repeats,
        )
        if ranker is None:
            return Ranking(users, np.full((len(users), 1), -1), {})
        if dataset is self.at_test and not self.settings.refit:
            return Ranking(users, ranker.top_k_for_histories(self._histories.rows(users), k, repeats=repeats)[0], {})
        return Ranking(users, ranker.top_k(users, dataset.train_matrix, k, repeats=repeats)[0], {})

    def _score(self, ranker: Ranker | None, dataset: Dataset, pairs: pd.DataFrame) -> Evaluation:
        return self._measure(self._rank(ranker, dataset, pairs), dataset, pairs)

    def _measure(self, ranking: Ranking, dataset: Dataset, pairs: pd.DataFrame) -> Evaluation:
        metrics = [*self.settings.metrics, "coverage@10"]
        return score(ranking, dataset, pairs, None, metrics, repeats=self.settings.repeats)

    def _by_popularity(self, ranking: Ranking) -> pd.Series:
        """The share of the test pairs that are in their user's top 10, by the number of users that the item had."""
        dataset = self.at_test
        pairs = pd.DataFrame(dict(zip(("user", "item"), dataset.numbers(self.test_pairs), strict=True)))
        known = pair_matrix(pairs[pairs.min(axis=1) >= 0], dataset.shape)
        user, item = (known if self.settings.repeats else known > dataset.train_matrix).tocoo().coords
        is_hit = (ranking.items[ranking.users.searchsorted(user), :10] == item[:, None]).any(1)
        return pd.Series(is_hit, dataset.train_matrix.sum(axis=0)[item].astype(int))
