"""From a user's files, through the pipeline, to a fitted model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from llard import pipeline
from llard.data.events import Events
from llard.data.published import load_rlmrec
from llard.data.reading import Catalogue, Schema, TableSource, read_inputs, rlmrec_folder
from llard.data.splits import Strategy
from llard.data.vocabulary import Vocabulary
from llard.models import StagedLearner
from llard.progress import say
from llard.recommender import new_items
from llard.recommender.model import Model
from llard.recommender.options import Options
from llard.training import choose_device

_MANY_REPEATS = 0.2


def fit(
    options: Options,
    log: TableSource,
    valid: TableSource | None,
    items: TableSource | None,
    users: TableSource | None,
    checkpoints: Path | None,
) -> Model:
    run, settings, reading = options.run, options.fit, options.reading
    choose_device(settings.device)  # A mistake in it is refused before anything is read.
    sources = pipeline.knowledge_needed(run.kind, options.knowledge)
    train = partial(pipeline.fit, run, epochs=settings.epochs, device=settings.device, checkpoints=checkpoints)
    if folder := rlmrec_folder(log, valid, items, users):  # Its validation pairs stop training.
        dataset, _ = load_rlmrec(folder)
        say(
            "{}: {:,} training interactions of {:,} users with {:,} items.".format(
                folder, len(dataset.train), *dataset.shape
            )
        )
        sources = pipeline.knowledge_needed(run.kind, pipeline.knowledge_in(folder, options.knowledge))
        events = Events.of_pairs(dataset.with_ids(dataset.train))
        return Model(
            *train(dataset, sources, on_all_pairs=False, published=folder), events, reading, Schema(), settings.device
        )
    reviews = "llm" in (sources.preference, sources.relation)  # Nothing else reads them.
    inputs = read_inputs(
        log, reading, valid=valid, items=items, users=users, reviews=reviews, new_items=settings.new_items
    )
    say(inputs.describe())
    if users is not None and options.knowledge.user_text and not sources.user_text:
        say(f"{run.method} reads the items' text only, and not the users'.")
    is_timed = inputs.log.pairs["time"].notna().all()
    held_out: Strategy = "leave-last-out" if run.kind.needs_order and is_timed else "random"
    needs_none = issubclass(run.kind, StagedLearner)
    dataset = inputs.dataset(run.seed, None if needs_none else held_out, events=run.kind.reads_events)
    catalogue, schema = inputs.items, inputs.schema
    events = Events(inputs.log.events.table.drop(columns="review", errors="ignore"))
    del inputs  # Its pairs and reviews would stay in memory through training.
    trained, dataset, knowledge = train(dataset, sources, on_all_pairs=valid is None)
    model = Model(trained, replace(dataset, events=None), knowledge, events, reading, schema, settings.device)
    _point_to_repeats(events)
    if catalogue is None or not settings.new_items or new_items.obstacle(model):
        return model
    return _with_new_items(model, catalogue, settings.new_items)


def _point_to_repeats(events: Events) -> None:
    keys = np.sort(events.keys(events.is_like))
    if (share := (np.diff(keys) == 0).sum() / len(keys)) > _MANY_REPEATS:
        say(f"{share:.0%} of the likes are repeats. Lists leave out a user's own items, unless you add --repeats.")


def _with_new_items(model: Model, catalogue: Catalogue, most: int) -> Model:
    if catalogue.new is None:
        say(f"Over {most:,} of the catalogue's items are not in the log. To rank them too, raise `new_items`.")
        return model
    described = pd.concat([catalogue.entries, catalogue.new])  # The first has the validation log's items too.
    entries = described[(described["text"] != "") & (Vocabulary(model.known_items).numbers(described["id"]) < 0)]
    if len(entries):
        say(f"Adding {len(entries):,} items that only the catalogue has. They are ranked by their text.")
    return new_items.with_new_items(model, entries)
