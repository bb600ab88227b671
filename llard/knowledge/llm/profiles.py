"""Preference knowledge from an LLM: a profile of each item and user, then its keywords. All are lists by row."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from llard.data.dataset import Dataset
from llard.knowledge.candidates import shuffled_rank
from llard.knowledge.llm.asking import Ask
from llard.knowledge.llm.forms import keywords_form, profile_form
from llard.knowledge.llm.prompts import Prompt, Writer
from llard.knowledge.settings import KnowledgeSettings
from llard.knowledge.vectors import own_user_texts

_ITEMS_PER_PROFILE = 50
_DESCRIPTION_BYTES, _REVIEW_BYTES, _OWN_TEXT_BYTES = 240, 400, 1000


class Described(NamedTuple):
    """The profiles and keywords of all users, or of all items. Either is "" where it is not known."""

    profiles: list[str]
    keywords: list[str]

    def texts(self) -> list[str]:
        """What the vectors are made of."""
        return [f"{profile} {keywords}".strip() for profile, keywords in zip(*self, strict=True)]


def item_profiles(dataset: Dataset, settings: KnowledgeSettings, ask: Ask) -> list[str]:
    """An item keeps its own text if that is given as its profile, or if its prompt fails."""
    entries = _catalogue_entries(dataset)
    if settings.llm.profiles == "given":
        return entries
    writer = Writer("item_profile", settings.llm)
    prompts = {item: writer.about("Item", entry, profile_form()) for item, entry in enumerate(entries) if entry}
    return _answers_or(entries, "item profiles", prompts, ask)


def user_profiles(dataset: Dataset, settings: KnowledgeSettings, ask: Ask) -> list[str]:
    """A long history is cut to the budget: reviewed items come first, and the rest is a stable sample."""
    own_texts = [text.strip() for text in own_user_texts(dataset, settings)]
    writer = Writer("user_profile", settings.llm)
    descriptions = [writer.quote(entry, _DESCRIPTION_BYTES) if entry else "" for entry in _catalogue_entries(dataset)]
    histories: dict[int, list[str]] = {}
    for user, item, review in _ranked_history(dataset, descriptions).itertuples(index=False):
        if not (settings.llm.profiles == "given" and own_texts[user]):
            reviewed = f" Review: {writer.quote(review, _REVIEW_BYTES)}" if review else ""
            histories.setdefault(user, []).append((descriptions[item] + reviewed).strip())

    def prompt(user: int, history: list[str]) -> Prompt:
        about = f"About the user: {writer.quote(own_texts[user], _OWN_TEXT_BYTES)}\n" if own_texts[user] else ""
        data, _ = next(writer.listings(f"{about}Items:", history, _ITEMS_PER_PROFILE))
        return Prompt(writer.instructions, data, profile_form())

    return _answers_or(own_texts, "user profiles", {user: prompt(user, rows) for user, rows in histories.items()}, ask)


def with_keywords(
    settings: KnowledgeSettings, users: list[str], items: list[str], ask: Ask
) -> tuple[Described, Described]:
    """From the profiles of users and of items."""
    writer, profiles = Writer("keywords", settings.llm), users + items
    prompts = {row: writer.about("Profile", text, keywords_form()) for row, text in enumerate(profiles) if text}
    keywords = _answers_or([""] * len(profiles), "keywords", prompts, ask)
    return Described(users, keywords[: len(users)]), Described(items, keywords[len(users) :])


def _catalogue_entries(dataset: Dataset) -> list[str]:
    pairs = zip(dataset.items["title"].str.strip(), dataset.items["text"].str.strip(), strict=True)
    return [text if title in text else f"{title}. {text}".strip() for title, text in pairs]


def _ranked_history(dataset: Dataset, descriptions: list[str]) -> pd.DataFrame:
    """The training pairs that have something to show, with at most a profile's worth for each user."""
    pairs = dataset.train[["user", "item"]].assign(review=dataset.train.get("review", ""))
    pairs["review"] = pairs["review"].str.strip()
    pairs = pairs.assign(silent=pairs["review"] == "", rank=shuffled_rank(dataset.items["id"])[pairs["item"]])
    shown = pairs[~pairs["silent"] | pairs["item"].isin([item for item, text in enumerate(descriptions) if text])]
    return shown.sort_values(["silent", "rank"]).groupby("user").head(_ITEMS_PER_PROFILE)[["user", "item", "review"]]


def _answers_or(fallbacks: list[str], stage: str, prompts: Mapping[int, Prompt], ask: Ask) -> list[str]:
    answers = dict(zip(prompts, ask(stage, list(prompts.values())), strict=True))
    return [answers.get(row) or fallback for row, fallback in enumerate(fallbacks)]
