"""One user's four steps, without the ids of the log, so that they can be published."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from llard.data.dataset import Dataset
from llard.data.knowledge import PICKS
from llard.errors import LlardError
from llard.files import Format
from llard.knowledge import Relations, explain_user
from llard.knowledge.steps import item_names
from llard.knowledge.text import one_line

_FORMAT = Format("reasoning", 1)
_READABLE_HISTORY = 8


@dataclass(frozen=True)
class Reasoning:
    """`text` is what `explain_user` gives, and `source` that of the relation knowledge."""

    dataset: str
    source: str
    text: str

    @classmethod
    def of(cls, name: str, dataset: Dataset, relations: Relations, user_id: str) -> Self:
        """The user is called A, and similar users B1, B2 and so on."""
        is_user = (dataset.users["id"] == user_id).to_numpy()
        if not is_user.any():
            raise LlardError(f"There is no user {user_id!r} in {name}.")
        others = relations.similar_users.loc[is_user[relations.similar_users["user"]], "other"]
        aliases = np.where(is_user, "A", "").astype(object)
        aliases[others] = [f"B{number + 1}" for number in range(len(others))]
        items = dataset.items
        items = items.assign(title=items["title"].mask(item_names(dataset) == items["id"], "(no text)"))
        text = explain_user(replace(dataset, users=dataset.users.assign(id=aliases), items=items), relations, "A")
        # An item without a title is named by its id and the start of its text, in the reasons too.
        for item_id, item_name in zip(items["id"], item_names(dataset), strict=True):
            if item_name.startswith(f"{item_id}: "):
                text = text.replace(one_line(item_name), one_line(item_name.removeprefix(f"{item_id}: ")))
        return cls(name, relations.source, text)

    def save(self, path: Path) -> None:
        _FORMAT.write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**_FORMAT.read_json(path))


def example_user(dataset: Dataset, relations: Relations) -> str:
    """Of the users with picks in the most steps, the first whose history is nearest to a readable length."""
    rows = np.arange(len(dataset.users))
    steps = np.sum([np.isin(rows, getattr(relations, step)["user"]) for step in PICKS], axis=0)
    distance = abs(np.diff(dataset.train_matrix.indptr) - _READABLE_HISTORY)
    return dataset.users["id"].iloc[np.lexsort((distance, -steps))[0]]
