"""Relation knowledge from an LLM: the four steps.

Steps 2 to 4 have a prompt each. So the keywords of other users, which stem from their reviews, are never in a prompt
that decides a user's noise or interests.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import pandas as pd

from llard.data.dataset import Dataset
from llard.data.knowledge import HIGH, Relations, step_frame
from llard.knowledge.candidates import shuffled_rank
from llard.knowledge.llm.asking import Ask
from llard.knowledge.llm.forms import Form, picks_form, ratings_form
from llard.knowledge.llm.profiles import Described
from llard.knowledge.llm.prompts import Prompt, Writer
from llard.knowledge.settings import KnowledgeSettings
from llard.knowledge.steps import FEWEST_HIGH, complete_ratings, reason_about

# Where each entry may get a reason, this keeps the reply short too.
_JUDGED_PER_PROMPT = 20
_PROFILE_BYTES, _KEYWORD_BYTES, _TITLE_BYTES = 800, 200, 100


class Reasoner:
    def __init__(
        self, dataset: Dataset, settings: KnowledgeSettings, users: Described, items: Described, ask: Ask
    ) -> None:
        self._dataset, self._settings, self._users, self._items, self._ask = dataset, settings, users, items, ask

    def rate(self) -> pd.DataFrame:
        """Step 1. A long history is split over several prompts, and one of two items needs none."""
        train = self._dataset.train[["user", "item"]]
        train = train.iloc[shuffled_rank(self._dataset.items["id"])[train["item"]].argsort(kind="stable")]
        is_short = train.groupby("user")["item"].transform("size") <= FEWEST_HIGH
        rows = [(user, item, HIGH, "There are too few items to compare.") for user, item in train[is_short].to_numpy()]
        for user, items, answer in self._answers("ratings", train[~is_short], ratings_form):
            rows += [(user, item, rating, why) for item, (rating, why) in zip(items, answer, strict=True)]
        users, items, ratings, reasons = _columns(rows, 4)
        return complete_ratings(self._dataset, step_frame("ratings", users, items, rating=ratings, reason=reasons))

    def relations(self, ratings: pd.DataFrame) -> Relations:
        """Steps 2 to 4."""
        return reason_about("llm", self._dataset, ratings, self._settings.candidates, self._pick)

    def _pick(self, candidates: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        def picked(step: str) -> pd.DataFrame:
            most = _JUDGED_PER_PROMPT if step == "noise" else self._settings.llm.picks
            answers = self._answers(step, candidates[step], lambda count: picks_form(count, most))
            rows = [(user, offered[place], why) for user, offered, picks in answers for place, why in picks.items()]
            users, targets, reasons = _columns(rows, 3)
            return step_frame(step, users, targets, reason=reasons)

        return {step: picked(step) for step in candidates}

    def _answers(
        self, step: str, pairs: pd.DataFrame, form: Callable[[int], Form]
    ) -> Iterator[tuple[int, list[int], Any]]:
        """Ask about each user's targets in `pairs`. Yields a user, the targets of one prompt, and its answer.

        A user's own items are split over prompts, so that all are judged. Ranked candidates are cut to one prompt.
        """
        writer = Writer(step, self._settings.llm)
        is_history, about_users = step in ("ratings", "noise"), step == "similar_users"
        labels = self._user_labels(writer) if about_users else self._item_labels(writer)
        targets_of: dict[int, list[int]] = {}
        for user, target in zip(pairs["user"].tolist(), pairs.iloc[:, 1].tolist(), strict=True):
            if labels[target] and (is_history or self._users.profiles[user]):
                targets_of.setdefault(user, []).append(target)

        prompts, asked = [], []
        for user, targets in targets_of.items():
            heading = self._heading(writer, user) + ("Other users:" if about_users else "Items:")
            most = _JUDGED_PER_PROMPT if is_history else len(targets)
            parts, remaining = writer.listings(heading, (labels[target] for target in targets), most), iter(targets)
            for data, count in islice(parts, None if is_history else 1):
                prompts.append(Prompt(writer.instructions, data, form(count)))
                asked.append((user, list(islice(remaining, count))))
        answers = self._ask(step.replace("_", " "), prompts)
        return ((user, targets, answer) for (user, targets), answer in zip(asked, answers, strict=True) if answer)

    def _heading(self, writer: Writer, user: int) -> str:
        profile = writer.quote(self._users.profiles[user], _PROFILE_BYTES)
        return f"User: {profile}\nKeywords: {writer.quote(self._users.keywords[user], _KEYWORD_BYTES)}\n"

    def _user_labels(self, writer: Writer) -> list[str]:
        return [writer.quote(keywords, _KEYWORD_BYTES) if keywords else "" for keywords in self._users.keywords]

    def _item_labels(self, writer: Writer) -> list[str]:
        """The title, so that reasons can name it, and the keywords. The profile stands in where those failed."""

        def label(title: str, profile: str, keywords: str) -> str:
            parts = [(title, _TITLE_BYTES), (keywords or profile, _KEYWORD_BYTES)]
            return " ".join(writer.quote(text, most_bytes) for text, most_bytes in parts if text)

        return list(map(label, self._dataset.items["title"], *self._items))


def _columns(rows: list[Any], count: int) -> list[list[Any]]:
    return [[row[column] for row in rows] for column in range(count)]
