"""Preference knowledge (text vectors) and relation knowledge (edges to drop and add), from any source."""

from llard.data.knowledge import Knowledge, Relations, TextVectors
from llard.knowledge.build import build_knowledge, build_relations, build_vectors, chosen_sources
from llard.knowledge.explain import explain_user
from llard.knowledge.settings import KnowledgeSettings, LLMSettings

__all__ = [
    "Knowledge",
    "KnowledgeSettings",
    "LLMSettings",
    "Relations",
    "TextVectors",
    "build_knowledge",
    "build_relations",
    "build_vectors",
    "chosen_sources",
    "explain_user",
]
