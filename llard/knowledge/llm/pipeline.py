"""All the stages in one go, in memory, and the estimate of what that would cost."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge, Relations, TextVectors
from llard.knowledge.encoder import encode_locally, encode_shard
from llard.knowledge.llm.asking import Ask, Asker, Question, answer_from_cache
from llard.knowledge.llm.cache import open_cache
from llard.knowledge.llm.embeddings import embed, embed_shard, tally_embeddings
from llard.knowledge.llm.endpoint import Endpoint
from llard.knowledge.llm.forms import invent_reply
from llard.knowledge.llm.profiles import Described, item_profiles, user_profiles, with_keywords
from llard.knowledge.llm.prompts import Prompt
from llard.knowledge.llm.reasoning import Reasoner
from llard.knowledge.llm.tally import Tally
from llard.knowledge.settings import KnowledgeSettings
from llard.knowledge.shards import Shard
from llard.knowledge.vectors import encode_dataset
from llard.progress import say


def llm_knowledge(dataset: Dataset, settings: KnowledgeSettings, ask: Ask | None = None) -> Knowledge:
    """The parts of the knowledge whose source is `llm`. The estimate is shown before any call."""
    estimate(dataset, settings)
    users, items, relations = _ask_all(dataset, settings, ask or Asker(settings.llm))
    return Knowledge(llm_vectors(dataset, settings, users, items) if settings.preference == "llm" else None, relations)


def llm_vectors(dataset: Dataset, settings: KnowledgeSettings, users: Described, items: Described) -> TextVectors:
    encode = partial(embed, settings.llm) if settings.llm.embedding_model else partial(encode_locally, settings.encoder)
    vectors = encode_dataset("llm", dataset, encode, users.texts(), items.texts())
    return vectors if settings.llm.embedding_model else replace(vectors, encoder=settings.encoder)


def llm_vectors_shard(settings: KnowledgeSettings, users: Described, items: Described, shard: Shard) -> None:
    if settings.llm.embedding_model:
        embed_shard(settings.llm, users.texts() + items.texts(), shard)
    else:
        encode_shard(settings.encoder, users.texts() + items.texts(), shard)


def estimate(dataset: Dataset, settings: KnowledgeSettings) -> dict[str, Tally]:
    """Show and return the calls that each stage still needs. It makes none, and needs no key or cap.

    Later prompts quote earlier replies, so the stages are rehearsed with invented replies for those not yet cached.
    """
    endpoint, tallies = Endpoint(settings.llm), {}

    def rehearse(stage: str, prompts: Sequence[Prompt]) -> list[Any]:
        questions = [Question(prompt) for prompt in prompts]
        with open_cache(endpoint.name) as cache:
            lacking = answer_from_cache(endpoint, cache, questions)
        tallies[stage] = Tally.of_prompts(settings.llm, [question.prompt for question in lacking.values()])
        return [_invented_answer(question.prompt) if question.is_open else question.answer for question in questions]

    users, items, _ = _ask_all(dataset, settings, rehearse)
    if settings.preference == "llm" and settings.llm.embedding_model:
        tallies["vectors"] = tally_embeddings(settings.llm, users.texts() + items.texts())
    total = sum(tallies.values(), Tally())
    say(f"Estimate for {settings.llm.model} at {endpoint.url}: {total if total.calls else 'all is cached'}.")
    for stage, tally in tallies.items():
        if tally.calls:
            say(f"  {stage}: {tally}")
    return tallies


def _ask_all(dataset: Dataset, settings: KnowledgeSettings, ask: Ask) -> tuple[Described, Described, Relations | None]:
    of_items = item_profiles(dataset, settings, ask)
    users, items = with_keywords(settings, user_profiles(dataset, settings, ask), of_items, ask)
    reasoner = Reasoner(dataset, settings, users, items, ask)
    return users, items, reasoner.relations(reasoner.rate()) if settings.relation == "llm" else None


def _invented_answer(prompt: Prompt) -> Any:
    return prompt.form.read(invent_reply(prompt.form.schema, prompt.data))
