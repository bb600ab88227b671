"""Where the knowledge comes from, and how each source is set up."""

from dataclasses import dataclass
from typing import Any, Literal

from llard.settings import SettingError, Settings, setting

Choice = Literal["auto", "none", "encoder", "published", "llm"]
_COST_AND_SPEED = {
    *("max_failed", "max_spend", "input_price", "output_price", "embedding_price", "batch", "batch_size"),
    *("poll_seconds", "concurrency", "timeout_seconds", "retries", "backoff_seconds"),
}


@dataclass(frozen=True, kw_only=True)
class LLMSettings(Settings):
    """The key is no setting, so that it is never stored: it comes from OPENAI_API_KEY."""

    model: str | None = setting(None, "The chat model, as the server names it.")
    provider: Literal["auto", "openai", "dashscope", "vllm", "llama.cpp", "ollama"] = setting(
        "auto", "Ready settings for a kind of server. auto knows OpenAI and DashScope by their addresses."
    )
    base_url: str | None = setting(None, "The server's address. By default OPENAI_BASE_URL, or else the provider's.")
    server_name: str | None = setting(None, "What the cache calls the server, if its address changes between runs.")
    json_mode: Literal["auto", "schema", "object", "prompt"] = setting(
        "auto", "How JSON is asked for. auto is object on DashScope, and schema elsewhere."
    )
    thinking_tokens: int = setting(0, "Hidden tokens that a reasoning model may spend on each reply.", at_least=0)
    embedding_model: str | None = setting(None, "Get vectors from this model on the server, not from the encoder.")

    domain: str = setting("products", "What the items are, in the plural: books, games, films.")
    prompts: str | None = setting(None, "A folder of text files that replace the built-in ones of the same name.")
    profiles: Literal["write", "given"] = setting("write", "given takes each text that the dataset has as a profile.")
    prompt_tokens: int = setting(2000, "The token budget of a prompt.", at_least=600)
    picks: int = setting(3, "The most similar users, and the most new interests, per user.", at_least=1)
    attempts: int = setting(3, "Replies asked for, before a prompt counts as failed.", at_least=1, at_most=10)
    max_failed: float = setting(0.1, "The share of failed prompts above which a stage fails.", at_least=0, at_most=1)

    max_spend: float | None = setting(None, "The cap on all that this cache has spent at this server.", at_least=0)
    input_price: float | None = setting(None, "The price of a million prompt tokens.", at_least=0)
    output_price: float | None = setting(None, "The price of a million reply tokens.", at_least=0)
    embedding_price: float | None = setting(None, "The price of a million embedded tokens.", at_least=0)
    batch: bool = setting(False, "Use the Batch API, at half price.")
    batch_size: int = setting(50_000, "The most requests in one batch.", at_least=1, at_most=50_000)
    poll_seconds: float = setting(60.0, "The wait between looks at a batch.", above=0)

    concurrency: int | None = setting(None, "Requests at once. By default the provider's.", at_least=1, at_most=1000)
    timeout_seconds: float = setting(300.0, "How long to wait for one reply.", above=0)
    retries: int = setting(8, "How often a request is sent again after a 429, a 5xx or a time-out.", at_least=0)
    backoff_seconds: float = setting(0.5, "The first wait before a retry. It doubles each time.", above=0)

    def shaping_results(self) -> dict[str, Any]:
        """The settings that can change the knowledge, as opposed to its cost and speed."""
        return {name: value for name, value in self.as_dict().items() if name not in _COST_AND_SPEED}


@dataclass(frozen=True, kw_only=True)
class KnowledgeSettings(Settings):
    preference: Choice = setting("auto", "Source of the text vectors. auto is encoder where there is text, else none.")
    relation: Choice = setting("auto", "Source of the four steps. auto is encoder where items have text, else none.")
    encoder: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "A sentence-transformers model: its name on the Hub, or its folder."
    )
    user_text: bool = setting(
        True, "Use the users' own text. Turn it off when that text was written from another log than the training one."
    )
    candidates: int = setting(
        20, "How many users, and how many new items, each user is offered.", at_least=1, at_most=200
    )
    llm: LLMSettings = setting(LLMSettings(), "The server, prompts and money of the source llm.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preference == "published" and not self.user_text:
            raise SettingError("published vectors are made of the users' text. Use preference: encoder", "user_text")
        if "llm" in (self.preference, self.relation) and not self.llm.model:
            raise SettingError("is required for knowledge from an LLM. Name the chat model", "llm", "model")
