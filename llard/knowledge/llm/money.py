"""Prices and the spending cap. The worst case of a call is counted as spent before the call is made."""

import json
import math
from typing import NamedTuple

from llard.errors import LlardError
from llard.knowledge.llm.endpoint import Body, Endpoint
from llard.knowledge.llm.replies import Usage
from llard.knowledge.settings import LLMSettings

_BATCH_DISCOUNT = 0.5
_PRICED_TOKENS = 1_000_000


class Prices(NamedTuple):
    """Per million tokens."""

    prompt: float
    reply: float

    def of(self, usage: Usage) -> float:
        return (usage[0] * self.prompt + usage[1] * self.reply) / _PRICED_TOKENS

    def worst_case(self, endpoint: Endpoint, body: Body) -> float:
        """No tokenizer makes more than one token of a byte, and the JSON around the text covers a chat template."""
        if not any(self):
            return 0.0
        return self.of((len(json.dumps(body, ensure_ascii=False).encode()), body.get(endpoint.provider.limit_field, 0)))

    def correction(self, held: float, usage: Usage | None) -> float:
        """What turns the amount held into the true cost. A call of unknown usage stays at its worst case."""
        return 0.0 if usage is None else self.of(usage) - held


def chat_prices(settings: LLMSettings) -> Prices:
    share = _BATCH_DISCOUNT if settings.batch else 1
    return Prices(share * (settings.input_price or 0), share * (settings.output_price or 0))


def embedding_prices(settings: LLMSettings) -> Prices:
    return Prices(settings.embedding_price or 0, 0)


def spending_cap(endpoint: Endpoint) -> float:
    """Refuses a server on another host that has no cap, and any cap that lacks the prices to be kept."""
    settings = endpoint.settings
    if endpoint.is_local and settings.max_spend is None:
        return math.inf
    needed = ["max_spend", "input_price", "output_price", *(["embedding_price"] if settings.embedding_model else [])]
    if missing := [f"llm.{name}" for name in needed if getattr(settings, name) is None]:
        cause = "A cap needs prices" if endpoint.is_local else f"{endpoint.url} is not on this host, so it may charge"
        raise LlardError(f"{cause}. Set {', '.join(missing)}. Prices are per million tokens, and 0 means free.")
    return settings.max_spend or 0.0


def cap_reached(cap: float, spent: float) -> LlardError:
    return LlardError(
        f"Stopped at the spending cap: {spent:.4g} of {cap:g} is spent, and the next call could pass it. "
        "Every reply so far is cached. Raise llm.max_spend and run again to go on."
    )
