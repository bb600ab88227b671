"""Calls that have not been made yet, counted and priced."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import Self

from llard.knowledge.llm.forms import Form, invent_reply
from llard.knowledge.llm.money import chat_prices, embedding_prices
from llard.knowledge.llm.prompts import Prompt, estimated_tokens
from llard.knowledge.settings import LLMSettings


@dataclass(frozen=True)
class Tally:
    """Retries are not counted, and hidden reasoning is counted at its limit."""

    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cost: float = 0.0

    @classmethod
    def of_prompts(cls, settings: LLMSettings, prompts: Sequence[Prompt]) -> Self:
        sent = sum(estimated_tokens(prompt.instructions + prompt.data) for prompt in prompts)
        received = sum(_typical_reply_tokens(prompt.form) + settings.thinking_tokens for prompt in prompts)
        return cls(len(prompts), sent, received, chat_prices(settings).of((sent, received)))

    @classmethod
    def of_texts(cls, settings: LLMSettings, groups: Sequence[Sequence[str]]) -> Self:
        """For embeddings, with one call for each group."""
        sent = sum(estimated_tokens(text) for group in groups for text in group)
        return cls(len(groups), sent, 0, embedding_prices(settings).of((sent, 0)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        cost = f"costing about {self.cost:.4g}" if self.cost else "with no price on them"
        tokens = f"about {self.prompt_tokens:,} prompt and {self.reply_tokens:,} reply tokens"
        return f"{self.calls:,} calls, {tokens}, {cost}"


@cache
def _typical_reply_tokens(form: Form) -> int:
    return estimated_tokens(invent_reply(form.schema, ""))
