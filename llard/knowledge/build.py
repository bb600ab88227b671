"""From a dataset and settings to knowledge. Only the dataset's training pairs and texts are ever read.

`published` says where published knowledge lies: a dataset's name, such as "amazon", or a folder as a `Path`.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge, Relations, Source, TextVectors
from llard.errors import LlardError
from llard.knowledge.encoder import encode_locally
from llard.knowledge.llm import llm_knowledge
from llard.knowledge.published import has_vectors, published_relations, rlmrec_vectors
from llard.knowledge.settings import KnowledgeSettings
from llard.knowledge.similarity import relations_by_similarity
from llard.knowledge.vectors import encode_dataset, of_items_alone, own_user_texts


def build_knowledge(
    dataset: Dataset, settings: KnowledgeSettings, published: str | Path | None = None, *, user_vectors: bool = True
) -> Knowledge:
    """Without `user_vectors`, users' vectors are not kept, nor made by the encoder. A million would take 1.5 GB."""
    asked = _from_llm(dataset, settings) if "llm" in (settings.preference, settings.relation) else Knowledge()
    knowledge = Knowledge(
        asked.vectors or build_vectors(dataset, settings, published, user_vectors=user_vectors),
        asked.relations or build_relations(dataset, settings, published),
    )
    if knowledge.vectors is None or user_vectors:
        return knowledge
    return replace(knowledge, vectors=replace(knowledge.vectors, users=knowledge.vectors.users[:, :0].copy()))


def build_vectors(
    dataset: Dataset, settings: KnowledgeSettings, published: str | Path | None = None, *, user_vectors: bool = True
) -> TextVectors | None:
    """Preference knowledge that costs no money, or None if its source is `none` or `llm`."""
    source, _ = chosen_sources(dataset, settings)
    if source in ("none", "llm"):
        return None
    if source == "published" and isinstance(published, Path) and has_vectors(published):
        return rlmrec_vectors(dataset, published)
    _require(_has_text(dataset, settings), f"Preference knowledge from `{source}` needs text about items or users")
    return _encoded(source, dataset, settings, user_vectors=user_vectors)


def build_relations(
    dataset: Dataset, settings: KnowledgeSettings, published: str | Path | None = None
) -> Relations | None:
    """Relation knowledge, likewise."""
    _, source = chosen_sources(dataset, settings)
    if source in ("none", "llm"):
        return None
    if source == "published":
        if published is None:
            raise LlardError("Published relation knowledge exists only for the paper's datasets. Use encoder or llm.")
        return published_relations(dataset, published)
    _require(_has_item_text(dataset), f"Relation knowledge from `{source}` needs text about items")
    # The mean of a user's items picks interests better than their own text does: see docs/knowledge.md.
    vectors = _encoded(source, dataset, replace(settings, preference=source, user_text=False))
    return relations_by_similarity(dataset, vectors, settings.candidates)


def chosen_sources(dataset: Dataset, settings: KnowledgeSettings) -> tuple[Source, Source]:
    """The sources of preference and of relation knowledge, with `auto` decided."""
    preference: Source = "encoder" if _has_text(dataset, settings) else "none"
    relation: Source = "encoder" if _has_item_text(dataset) else "none"
    return (
        preference if settings.preference == "auto" else settings.preference,
        relation if settings.relation == "auto" else settings.relation,
    )


def _from_llm(dataset: Dataset, settings: KnowledgeSettings) -> Knowledge:
    if settings.relation == "llm":
        _require(_has_item_text(dataset), "Relation knowledge from `llm` needs text about items")
    has_reviews = any(map(str.strip, dataset.train.get("review", [])))
    _require(has_reviews or _has_text(dataset, settings), "Knowledge from `llm` needs reviews or other text")
    return llm_knowledge(dataset, settings)


def _encoded(
    source: Source, dataset: Dataset, settings: KnowledgeSettings, *, user_vectors: bool = True
) -> TextVectors:
    encode, items = partial(encode_locally, settings.encoder), dataset.items["text"].tolist()
    if user_vectors:
        vectors = encode_dataset(source, dataset, encode, own_user_texts(dataset, settings), items)
    else:
        vectors = of_items_alone(source, dataset, encode(items))
    return replace(vectors, encoder=settings.encoder)


def _has_item_text(dataset: Dataset) -> bool:
    return any(map(str.strip, dataset.items["text"]))


def _has_text(dataset: Dataset, settings: KnowledgeSettings) -> bool:
    return _has_item_text(dataset) or any(map(str.strip, own_user_texts(dataset, settings)))


def _require(holds: bool, need: str) -> None:
    if not holds:
        raise LlardError(f"{need}, and this dataset has none. Supply some, or set the source to `none`.")
