"""One user's four steps as text for people to read: the paper's Figure 5."""

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.knowledge import Relations
from llard.errors import LlardError
from llard.knowledge.steps import item_names
from llard.knowledge.text import one_line

_ORIGINS = {
    "encoder": "decided by the similarity of text vectors",
    "published": "model-labelled, as published by the paper's authors without ratings or reasons",
    "llm": "model-labelled by an LLM",
}


def explain_user(dataset: Dataset, relations: Relations | None, user_id: str) -> str:
    """`dataset` may have training pairs that the steps never saw, as it does after refitting. Those are listed."""
    if relations is None:
        raise LlardError("There are no steps to show without relation knowledge. Use the source encoder or llm.")
    rows = np.flatnonzero(dataset.users["id"] == user_id)
    if not len(rows):
        raise LlardError(f"There is no user {user_id!r}.")
    titles = item_names(dataset)

    def section(heading: str, step: pd.DataFrame, column: str, names: pd.Series) -> list[str]:
        lines = ["", heading]
        for row in step[step["user"] == rows[0]].to_dict("records"):
            rating = f"{row['rating']}: " if "rating" in row else ""
            lines.append(f"  {rating}{one_line(names.iloc[row[column]])}")
            if row["reason"]:
                lines.append(f"      {one_line(row['reason'])}")
        return lines if lines[-1] != heading else [*lines, "  none"]

    own = dataset.train[dataset.train["user"] == rows[0]]
    rated = relations.ratings.loc[relations.ratings["user"] == rows[0], "item"]
    unseen = own[~own["item"].isin(rated)].assign(reason="") if len(rated) else own[:0]
    heading = "Also in the history, but not rated above (held out while the steps ran, or without text)"
    return "\n".join(
        [
            f"User {one_line(user_id)} ({_ORIGINS[relations.source]})",
            *section("1. Ratings", relations.ratings, "item", titles),
            *section("2. Noise", relations.noise, "item", titles),
            *section("3. Similar users", relations.similar_users, "other", dataset.users["id"]),
            *section("4. New interests", relations.interests, "item", titles),
            *(section(heading, unseen, "item", titles) if len(unseen) else []),
        ]
    )
