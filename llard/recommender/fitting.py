"""From files to a fitted model: read, build knowledge, choose the number of epochs, train."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from llard.data.dataset import Dataset
from llard.data.events import Events
from llard.data.published import load_rlmrec
from llard.data.reading import Catalogue, Schema, TableSource, read_inputs, rlmrec_folder
from llard.data.splits import build_dataset, hold_out
from llard.data.vocabulary import Vocabulary
from llard.evaluation import fit_with_validation
from llard.evaluation.validation import STOPPING_CUTOFF, validation_pairs
from llard.knowledge import Knowledge, KnowledgeSettings, build_knowledge, build_relations, build_vectors
from llard.knowledge.published import has_vectors
from llard.models import METHODS, Learner, MethodSettings, Ranker
from llard.progress import say
from llard.recommender import new_items
from llard.recommender.fitted import Fitted
from llard.recommender.options import DEFAULT_METHOD, Options
from llard.training import TrainedModel, choose_device, train
from llard.training.memory import require_memory

# With fewer held-out pairs Recall@20 is chance, and with fewer items it is near 1 from the start.
_LEAST_HELD_OUT, _LEAST_ITEMS = 50, 2 * STOPPING_CUTOFF
_SMALL_LOG_LEAST_EPOCHS = 10


class Fitting:
    """With `checkpoints`, a folder, the same call made again resumes a killed one."""

    def __init__(self, options: Options, checkpoints: Path | None) -> None:
        self.options, self.run, self.checkpoints = options, options.run, checkpoints
        self.kind = METHODS[self.run.method]
        self.device = choose_device(options.fit.device)
        self.sources = _sources_used(options)

    def of_log(
        self, log: TableSource, valid: TableSource | None, items: TableSource | None, users: TableSource | None
    ) -> Fitted:
        reading, most_new = self.options.reading, self.options.fit.new_items
        reviews = "llm" in (self.sources.preference, self.sources.relation)  # Nothing else reads them.
        inputs = read_inputs(log, reading, valid=valid, items=items, users=users, reviews=reviews, new_items=most_new)
        say(inputs.describe())
        if users is not None and self.options.knowledge.user_text and not self.sources.user_text:
            say(f"{self.run.method} reads the items' text only. The users' is for the methods llard and rlmrec.")
        pairs, catalogues = inputs.log.pairs, inputs.catalogues()
        if inputs.valid is not None:
            dataset = build_dataset(pairs, inputs.valid_pairs, **catalogues)
            knowledge = self._build(dataset)
            model = self._stop_on_validation(dataset, knowledge)
        elif not issubclass(self.kind, Learner) or (self.options.fit.epochs and not self.kind.learns_from_held_out):
            dataset = build_dataset(pairs, **catalogues)
            knowledge = self._build(dataset)
            model = self._train(dataset, knowledge, self.options.fit.epochs)
        else:
            model, dataset, knowledge = self._fit_twice(hold_out(pairs, "random", self.run.seed, **catalogues))
        events = Events(inputs.log.events.table.drop(columns="review", errors="ignore"))
        fitted = Fitted(model, dataset, knowledge, events, reading, inputs.schema, self.options.fit.device)
        return fitted if inputs.items is None else self._with_new_items(fitted, inputs.items)

    def of_rlmrec(self, folder: Path) -> Fitted:
        """The folder's own validation pairs stop training, and its test pairs are not used."""
        dataset, _ = load_rlmrec(folder)
        users, items = dataset.shape
        say(f"{folder}: {len(dataset.train):,} training interactions of {users:,} users with {items:,} items.")
        if self.sources.preference == "auto" and has_vectors(folder):
            self.sources = replace(self.sources, preference="published", user_text=self.options.knowledge.user_text)
        knowledge = self._build(dataset, folder)
        model = self._stop_on_validation(dataset, knowledge)
        events = Events.of_pairs(dataset.with_ids(dataset.train))
        return Fitted(model, dataset, knowledge, events, self.options.reading, Schema(), self.options.fit.device)

    def _fit_twice(self, split: Dataset) -> tuple[TrainedModel, Dataset, Knowledge]:
        """The refit protocol: learn what is to be learned from held-out pairs, then train as long on all pairs."""
        whole, epochs = split.merged(), self.options.fit.epochs
        if len(split.valid) < _LEAST_HELD_OUT or len(split.items) < _LEAST_ITEMS:
            assert issubclass(self.kind, Learner)
            steps = -(-len(whole.train) // self.run.settings.batch_size)
            enough = max(self.kind.least_patience_steps // steps, _SMALL_LOG_LEAST_EPOCHS)
            say("The log is too small to hold any of it out.")
            knowledge = self._build(whole)
            return self._train(whole, knowledge, epochs or min(enough, self.run.settings.max_epochs)), whole, knowledge
        purpose = "weigh the evidence" if epochs else "choose the number of epochs"
        say(f"Holding out {len(split.valid):,} interactions to {purpose}.")
        first = self._build(split)
        if epochs:
            options: dict[str, Any] = {"device": self.device, "checkpoint": self._checkpoint("held-out")}
            trial = train(self.run, split, first, held_out=validation_pairs(split), epochs=epochs, **options)
        else:
            trial = self._stop_on_validation(split, first)
        # Only the encoder's knowledge, which is free, is built again.
        preference, relation = first.sources
        is_stale = preference == "encoder" and self.kind.uses_user_vectors
        knowledge = Knowledge(
            build_vectors(whole, self.sources) if is_stale else first.vectors,
            build_relations(whole, self.sources) if relation == "encoder" else first.relations,
        )
        # The refit needs none of the users' vectors, which are most of a ranker.
        epochs, earlier = trial.epochs, replace(trial.ranker, user_vectors=trial.ranker.user_vectors[:0].copy())
        del trial
        return self._train(whole, knowledge, epochs, earlier), whole, knowledge

    def _with_new_items(self, fitted: Fitted, catalogue: Catalogue) -> Fitted:
        most = self.options.fit.new_items
        if not most or new_items.obstacle(fitted):
            return fitted
        if catalogue.new is None:
            say(f"Over {most:,} of the catalogue's items are not in the log. To rank them too, raise `new_items`.")
            return fitted
        described = pd.concat([catalogue.entries, catalogue.new])  # The first has the validation log's items too.
        entries = described[(described["text"] != "") & (Vocabulary(fitted.known_items).numbers(described["id"]) < 0)]
        if len(entries):
            say(f"Adding {len(entries):,} items that only the catalogue has. They are ranked by their text.")
        return new_items.with_new_items(fitted, entries)

    def _build(self, dataset: Dataset, published: Path | None = None) -> Knowledge:
        require_memory(self.run, dataset, self.device)  # Before any text is encoded or paid for.
        knowledge = build_knowledge(dataset, self.sources, published, user_vectors=self.kind.uses_user_vectors)
        say("Knowledge: preference from {}, relation from {}.".format(*knowledge.sources))
        return knowledge

    def _stop_on_validation(self, dataset: Dataset, knowledge: Knowledge) -> TrainedModel:
        run = self.run
        if self.options.fit.epochs and isinstance(run.settings, MethodSettings):
            run = replace(run, settings=replace(run.settings, max_epochs=self.options.fit.epochs))
        model = fit_with_validation(
            run, dataset, knowledge, device=self.device, checkpoint=self._checkpoint("validated")
        )
        recall = model.history[model.epochs - 1]["validation"]
        say(f"The best validation Recall@{STOPPING_CUTOFF} was {recall:.4f}, at epoch {model.epochs}.")
        if model.validation != recall:
            say(f"The judge takes it to {model.validation:.4f}, which runs high, since it learned from those pairs.")
        return model

    def _train(
        self, dataset: Dataset, knowledge: Knowledge, epochs: int | None, earlier: Ranker | None = None
    ) -> TrainedModel:
        """A closed form has no epochs."""
        say(f"Training on all {len(dataset.train):,} interactions.")
        return train(
            self.run,
            dataset,
            knowledge,
            earlier=earlier,
            epochs=epochs,
            device=self.device,
            checkpoint=self._checkpoint("final"),
        )

    def _checkpoint(self, name: str) -> Path | None:
        return None if self.checkpoints is None else self.checkpoints / f"{name}.safetensors"


def fit(
    options: Options,
    log: TableSource,
    valid: TableSource | None,
    items: TableSource | None,
    users: TableSource | None,
    checkpoints: Path | None,
) -> Fitted:
    fitting = Fitting(options, checkpoints)
    folder = rlmrec_folder(log, valid, items, users)
    return fitting.of_log(log, valid, items, users) if folder is None else fitting.of_rlmrec(folder)


def _sources_used(options: Options) -> KnowledgeSettings:
    """Knowledge that the method would not read is not built, and so not paid for.

    The default method reads no relations. It gets those that are asked for by name, for `explain` and the audit.
    """
    kind, settings = METHODS[options.run.method], options.knowledge
    is_shown = options.run.method == DEFAULT_METHOD and settings.relation != "auto"
    sources = settings.preference, settings.relation
    return replace(
        settings,
        preference=settings.preference if kind.uses_vectors else "none",
        relation=settings.relation if kind.uses_relations or is_shown else "none",
        user_text=settings.user_text and (kind.uses_user_vectors or "llm" in sources or "published" in sources),
    )
