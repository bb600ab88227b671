"""What a server's response means: a reply to keep, a fault that may pass, or a reason to stop."""

import json
from typing import Any, Literal, NamedTuple

from llard.errors import LlardError
from llard.knowledge.llm.endpoint import Endpoint
from llard.knowledge.text import clip

Usage = tuple[int, int]  # Prompt tokens and reply tokens.
NOT_BILLED: Usage = (0, 0)
_EMPTY_ACCOUNT = {"insufficient_quota", "Arrearage", "billing_hard_limit_reached", "billing_not_active"}
_MODERATED = {"data_inspection_failed", "content_filter", "content_policy_violation", "invalid_prompt"}
_TOO_LONG = {"exceed_context_size_error", "context_length_exceeded"}


class Reply(NamedTuple):
    """A chat reply as the cache keeps it: raw, so that stricter checks later need no new call."""

    text: str
    ending: Literal["finished", "cut", "refused", "blocked"]
    usage: Usage | None


class Fault(Exception):
    """No reply came. A `busy` or `passing` fault is worth a retry, and a `lasting` one is not."""

    def __init__(self, kind: Literal["busy", "passing", "lasting"], message: str, usage: Usage | None) -> None:
        super().__init__(message)
        self.kind, self.usage = kind, usage
        self.retry_after = 0.0  # The seconds that the server asked us to wait.


class Moderated(Fault):
    """The provider's filter blocked the request, and would block it again."""


def read_chat(endpoint: Endpoint, status: int, payload: Any) -> Reply:
    try:
        raise_for_error(endpoint, status, payload)
    except Moderated:
        return Reply("", "blocked", NOT_BILLED)
    match payload:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            text, finish = message.get("content"), choice.get("finish_reason")
        case _:
            raise Fault("passing", "the response was not a chat completion", None)
    usage = read_usage(payload)
    if finish == "content_filter":
        return Reply("", "blocked", usage)
    if message.get("refusal"):
        return Reply("", "refused", usage)
    text = endpoint.without_key(text) if isinstance(text, str) else ""
    return Reply(text, "cut" if finish == "length" else "finished", usage)


def read_usage(payload: Any) -> Usage | None:
    match payload:
        case {"usage": {"prompt_tokens": int(prompt), "completion_tokens": int(reply)}} if prompt > 0 and reply >= 0:
            return prompt, reply
        case {"usage": {"total_tokens": int(total)}, "data": _} if total > 0:
            return total, 0
    return None


def parse(text: str | bytes) -> Any:
    """The JSON of a response, or None for an HTML page, a cut body and the like."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def raise_for_error(endpoint: Endpoint, status: int, payload: Any) -> None:
    """Raise a `Fault` for an error that concerns one request, and `LlardError` for one that concerns them all."""
    fields = payload if isinstance(payload, dict) else {}
    if status == 200 and not fields.get("error"):
        return
    error = fields.get("error") or fields
    error = error if isinstance(error, dict) else {"message": error}
    codes = {str(error.get("code")), str(error.get("type"))}
    message = f"HTTP {status}: {clip(endpoint.without_key(str(error.get('message', 'no message'))), 300)}"
    # DashScope reports its tokens-per-minute limit with the code that means an empty account on OpenAI.
    throttled = status == 429 and (endpoint.kind == "dashscope" or "token-limit" in message)

    if status == 401:  # The message is left out, as it may show part of the key.
        raise LlardError(f"{endpoint.url} rejected the key (HTTP 401). Check OPENAI_API_KEY.")
    if status == 402 or (codes & _EMPTY_ACCOUNT and not throttled):
        raise LlardError(f"The account at {endpoint.url} has no credit left ({message}). Top it up and run again.")
    if codes & _MODERATED:
        raise Moderated("lasting", message, NOT_BILLED)
    if codes & _TOO_LONG or "maximum context length" in message:
        advice = "the server's context is too small: enlarge it, or lower llm.prompt_tokens"
        raise Fault("lasting", advice, NOT_BILLED)
    if status in (403, 404, 405):
        raise LlardError(f"{endpoint.url} refused the request ({message}). Check the address, the model and the key.")
    if status in (400, 422) and any(word in message for word in ("response_format", "json_schema", "json_object")):
        raise LlardError(f"The server refused the JSON mode ({message}). Set llm.json_mode to object or prompt.")
    if status == 429:
        raise Fault("busy", message, NOT_BILLED)
    raise Fault("passing" if status in (200, 408, 409) or status >= 500 else "lasting", message, NOT_BILLED)
