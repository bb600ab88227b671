"""All that a fitted recommender knows, and the files that hold it."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.events import Events
from llard.data.reading import ReadingSettings, Schema
from llard.data.vocabulary import Vocabulary
from llard.files import Format
from llard.knowledge import Knowledge, KnowledgeSettings, Relations, TextVectors
from llard.knowledge.similarity import relations_by_similarity
from llard.knowledge.vectors import centred_vectors
from llard.training import TrainedModel

_FACTS = Format("model facts", 1)
_DISLIKED = Format("disliked pairs", 1)  # Version 1 of the model folder had this in place of events and facts.


@dataclass(frozen=True)
class Model:
    """
    Attributes:
        dataset: Its training pairs are what was trained on.
        events: The log. The dataset's pairs are its likes.
        reading: What the user said about their files.
        schema: How the log was read, which is how a later file will be.
        device: For the audit. A loaded model keeps `cpu`, and takes any other for `auto`.
        audit_file: Where a loaded model keeps its audit, once there is one.
    """

    trained: TrainedModel
    dataset: Dataset
    knowledge: Knowledge
    events: Events
    reading: ReadingSettings
    schema: Schema
    device: str = "auto"
    audit_file: Path | None = None

    @cached_property
    def users(self) -> Vocabulary:
        """The dataset's, and after them those who liked nothing."""
        return Vocabulary(self.dataset.users["id"]).grown(self.events.passed_over()["user"].unique())

    @cached_property
    def items(self) -> Vocabulary:
        return Vocabulary(self.dataset.items["id"])

    @property
    def known_items(self) -> pd.Index:
        """With those that nobody liked. The model lacks them, but they are not new."""
        return self.items.grown(self.events.table["item"].cat.categories).ids

    @cached_property
    def steps(self) -> Relations | None:
        """The relation knowledge. If none was built, the items' text vectors decide the four steps now."""
        vectors = self.knowledge.vectors
        if self.knowledge.relations or vectors is None or not vectors.items.any():
            return self.knowledge.relations
        no_text = np.zeros((len(self.dataset.users), vectors.items.shape[1]), np.float32)
        from_items = centred_vectors("encoder", self.dataset, no_text, vectors.items)
        return relations_by_similarity(self.dataset, from_items, KnowledgeSettings().candidates)

    def save(self, folder: Path) -> None:
        self.trained.save(folder / "model.safetensors")
        self.dataset.save(folder)
        self.events.save(folder / "events.parquet")
        facts: dict[str, Any] = {"reading": self.reading.as_dict(), "schema": asdict(self.schema)}
        facts |= {"knowledge": self.knowledge.sources, "device": "cpu" if self.device == "cpu" else "auto"}
        _FACTS.write_json(folder / "facts.json", facts)
        if self.knowledge.vectors:
            self.knowledge.vectors.save(folder / "text_vectors.safetensors")
        if self.knowledge.relations:
            self.knowledge.relations.save(folder / "relations.parquet")

    @classmethod
    def load(cls, folder: Path, layout: int) -> Self:
        """`layout` is the version of the model folder that wrote these files."""
        trained = TrainedModel.load(folder / "model.safetensors")
        dataset = Dataset.load(folder)
        if layout == 1:
            events, facts = _from_version_1(folder, dataset)
        else:
            events, facts = Events.load(folder / "events.parquet"), _FACTS.read_json(folder / "facts.json")
        preference, relation = facts["knowledge"]
        knowledge = Knowledge(
            None if preference == "none" else TextVectors.load(folder / "text_vectors.safetensors"),
            None if relation == "none" else Relations.load(folder / "relations.parquet"),
        )
        reading, schema = ReadingSettings.parse(facts["reading"]), Schema(**facts["schema"])
        audit_file = folder.absolute() / "audit.safetensors"
        return cls(trained, dataset, knowledge, events, reading, schema, facts["device"], audit_file)


def _from_version_1(folder: Path, dataset: Dataset) -> tuple[Events, dict[str, Any]]:
    """Its pairs become events with no time. Of the items that nobody liked, it kept only the ids."""
    disliked, facts = _DISLIKED.read_table(folder / "disliked.parquet")
    events = Events.of_pairs(dataset.with_ids(pd.concat([dataset.train.assign(weight=1), disliked.assign(weight=-1)])))
    items = events.table["item"].cat
    events = Events(events.table.assign(item=items.add_categories(pd.Index(facts["unliked"], dtype=str))))
    # A fit turned times and reviews off for itself, and quotes were on unless they were turned off.
    reading = facts["reading"] | {"time_column": None, "review_column": None}
    reading["quotes"] = None if reading["quotes"] else False
    columns = {role: name for role in ("user", "item", "rating") if (name := reading[f"{role}_column"])}
    schema = {"columns": {role: name for role, name in columns.items() if name.lower() != "none"}}
    return events, facts | {"reading": reading, "schema": schema}
