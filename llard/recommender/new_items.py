"""Adding items that nobody has taken to yet, by their text."""

from dataclasses import replace

import numpy as np
import pandas as pd

from llard.errors import LlardError
from llard.knowledge.encoder import encode_locally
from llard.knowledge.vectors import centred
from llard.models import METHODS
from llard.recommender.model import Model
from llard.vectors import unit_rows


def obstacle(model: Model) -> str | None:
    """Why the model cannot take new items, if it cannot."""
    run, vectors = model.trained.run, model.knowledge.vectors
    if not run.kind.ranks_new_items:
        able = " or ".join(name for name, method in METHODS.items() if method.ranks_new_items)
        return f"the method {run.method} cannot rank an item by its text. Fit with {able}"
    if vectors is None or not vectors.items.any():
        return "this model knows no item's text. Fit it with a catalogue of items"
    if not vectors.encoder:
        return "this model's text vectors are not from a local encoder. Fit it with knowledge from encoder"
    return None


def with_new_items(model: Model, entries: pd.DataFrame) -> Model:
    """`entries` has the columns `id`, `title` and `text`."""
    ranker, vectors, dataset = model.trained.ranker, model.knowledge.vectors, model.dataset
    assert vectors is not None
    if entries.empty:
        return model
    encoded = encode_locally(vectors.encoder, entries["text"].tolist())
    if encoded.shape[1] != vectors.items.shape[1]:
        raise LlardError(f"The encoder {vectors.encoder!r} is no longer the one that this model was fitted with.")
    text = centred(unit_rows(encoded), vectors.item_centre)
    return replace(
        model,
        trained=replace(model.trained, ranker=ranker.with_new_items(text)),
        dataset=replace(dataset, items=pd.concat([dataset.items, entries], ignore_index=True)),
        knowledge=replace(model.knowledge, vectors=replace(vectors, items=np.vstack([vectors.items, text]))),
    )
