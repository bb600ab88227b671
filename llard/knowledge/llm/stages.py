"""Each LLM stage as a function from files to a file, for a workflow rule. `dataset` is a saved dataset's folder.

None of them outputs the reply cache, so any can be rerun at no cost. Given a `shard` such as "2-of-8" and no `out`, a
stage only fetches that share into the cache.
"""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from llard.data.dataset import Dataset
from llard.errors import LlardError
from llard.files import Format
from llard.knowledge.llm.asking import Asker
from llard.knowledge.llm.endpoint import Endpoint
from llard.knowledge.llm.money import spending_cap
from llard.knowledge.llm.pipeline import estimate, llm_vectors, llm_vectors_shard
from llard.knowledge.llm.profiles import Described, item_profiles, user_profiles, with_keywords
from llard.knowledge.llm.prompts import Writer, instruction_files
from llard.knowledge.llm.reasoning import Reasoner
from llard.knowledge.settings import KnowledgeSettings
from llard.knowledge.shards import Shard

_ESTIMATE = Format("LLM estimate", 1)
_PROFILES = Format("profiles", 1)
_KEYWORDS = Format("keywords", 1)
_RATINGS = Format("ratings", 1)


def check_settings(settings: KnowledgeSettings) -> None:
    """Refuse a bad address or prompt file, or a missing cap or price, without touching the server."""
    spending_cap(Endpoint(settings.llm))
    for kind in instruction_files(settings.llm):
        Writer(kind, settings.llm)


def write_estimate(dataset: Path, settings: KnowledgeSettings, out: Path) -> None:
    """JSON with the calls, tokens and cost that each stage still needs. It makes no call."""
    tallies = estimate(Dataset.load(dataset), settings)
    _ESTIMATE.write_json(out, {stage: asdict(tally) for stage, tally in tallies.items()})


def write_item_profiles(
    dataset: Path, settings: KnowledgeSettings, out: Path | None = None, shard: str | None = None
) -> None:
    data, ask = Dataset.load(dataset), Asker(settings.llm, Shard.named(shard))
    _write(_PROFILES, out, data.items[["id"]].assign(profile=item_profiles(data, settings, ask)), ask)


def write_user_profiles(
    dataset: Path, settings: KnowledgeSettings, out: Path | None = None, shard: str | None = None
) -> None:
    data, ask = Dataset.load(dataset), Asker(settings.llm, Shard.named(shard))
    _write(_PROFILES, out, data.users[["id"]].assign(profile=user_profiles(data, settings, ask)), ask)


def write_keywords(
    user_profiles: Path,
    item_profiles: Path,
    settings: KnowledgeSettings,
    out: Path | None = None,
    shard: str | None = None,
) -> None:
    """A table of every user and item with both profile and keywords, which is all the text that later stages read."""
    users, items = _PROFILES.read_table(user_profiles)[0], _PROFILES.read_table(item_profiles)[0]
    ask = Asker(settings.llm, Shard.named(shard))
    of_users, of_items = with_keywords(settings, users["profile"].tolist(), items["profile"].tolist(), ask)
    parts = users.assign(kind="user", keywords=of_users.keywords), items.assign(kind="item", keywords=of_items.keywords)
    _write(_KEYWORDS, out, pd.concat(parts), ask)


def write_vectors(
    dataset: Path, keywords: Path, settings: KnowledgeSettings, out: Path | None = None, shard: str | None = None
) -> None:
    """A file for `TextVectors.load`."""
    data = Dataset.load(dataset)
    users, items = _read_keywords(keywords, data)
    if out is None:
        llm_vectors_shard(settings, users, items, Shard.named(shard))
    else:
        llm_vectors(data, settings, users, items).save(out)


def write_ratings(
    dataset: Path, keywords: Path, settings: KnowledgeSettings, out: Path | None = None, shard: str | None = None
) -> None:
    data, ask = Dataset.load(dataset), Asker(settings.llm, Shard.named(shard))
    _write(_RATINGS, out, Reasoner(data, settings, *_read_keywords(keywords, data), ask).rate(), ask)


def write_relations(
    dataset: Path,
    keywords: Path,
    ratings: Path,
    settings: KnowledgeSettings,
    out: Path | None = None,
    shard: str | None = None,
) -> None:
    """Noise, similar users and new interests, in a file for `Relations.load`."""
    data = Dataset.load(dataset)
    reasoner = Reasoner(data, settings, *_read_keywords(keywords, data), Asker(settings.llm, Shard.named(shard)))
    relations = reasoner.relations(_RATINGS.read_table(ratings)[0])
    if out:
        relations.save(out)


def _write(kind: Format, out: Path | None, table: pd.DataFrame, ask: Asker) -> None:
    prompts, failed = sum(report.prompts for report in ask.reports), sum(report.failed for report in ask.reports)
    if out:
        kind.write_table(out, table, {"prompts": prompts, "failed": failed})


def _read_keywords(file: Path, dataset: Dataset) -> tuple[Described, Described]:
    table, _ = _KEYWORDS.read_table(file)

    def described(kind: str, ids: pd.Series) -> Described:
        rows = table[table["kind"] == kind]
        if rows["id"].tolist() != ids.tolist():
            raise LlardError(f"{file} was written for another dataset. Run the profile and keyword stages again.")
        return Described(rows["profile"].tolist(), rows["keywords"].tolist())

    return described("user", dataset.users["id"]), described("item", dataset.items["id"])
