"""The server: where it is, what its kind expects, and how a request to it is written."""

import ipaddress
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from llard.errors import LlardError
from llard.knowledge.llm.prompts import Prompt
from llard.knowledge.settings import LLMSettings

if TYPE_CHECKING:
    from openai import OpenAI

Body = dict[str, Any]
# A retry at temperature 0 would tend to repeat the reply that was refused.
_RETRY_TEMPERATURE = 0.7
# Anything shorter is a placeholder for a server without keys, and may be an ordinary word.
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Provider:
    base_url: str = "https://api.openai.com/v1"
    json_mode: str = "schema"
    limit_field: str = "max_tokens"
    concurrency: int = 16
    texts_per_embedding: int = 64


PROVIDERS = {
    "auto": Provider(),
    "openai": Provider(limit_field="max_completion_tokens", concurrency=64),
    "dashscope": Provider("https://dashscope.aliyuncs.com/compatible-mode/v1", "object", texts_per_embedding=10),
    "vllm": Provider("http://localhost:8000/v1", concurrency=64),
    "llama.cpp": Provider("http://localhost:9931/v1", concurrency=4),
    "ollama": Provider("http://localhost:11434/v1", concurrency=2),
}


class Endpoint:
    def __init__(self, settings: LLMSettings) -> None:
        self.settings = settings
        url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or PROVIDERS[settings.provider].base_url
        self.url = url.strip().rstrip("/")
        host = _host(self.url)
        self.is_local = _is_loopback(host)
        self.kind = _kind_at(host) if settings.provider == "auto" else settings.provider
        self.provider = PROVIDERS[self.kind]
        self.name = settings.server_name or self.url
        self.concurrency = settings.concurrency or self.provider.concurrency
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()

    def chat_body(self, prompt: Prompt, flaws: list[str]) -> Body:
        """The request for a prompt whose earlier replies had these flaws."""
        note = f"\n\nAn earlier reply was rejected because {flaws[-1]}. Be brief." if flaws else ""
        body: Body = {
            "model": self.settings.model,
            "messages": [
                {"role": "system", "content": prompt.instructions},
                {"role": "user", "content": prompt.data + note},
            ],
            self.provider.limit_field: (prompt.form.reply_tokens + self.settings.thinking_tokens) * (1 + bool(flaws)),
            "seed": len(flaws),
        }
        if not self.settings.thinking_tokens:  # Reasoning models refuse a temperature.
            body["temperature"] = _RETRY_TEMPERATURE if flaws else 0
        mode = self.provider.json_mode if self.settings.json_mode == "auto" else self.settings.json_mode
        if mode == "schema":
            schema = {"name": "answer", "strict": True, "schema": prompt.form.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif mode == "object":
            body["response_format"] = {"type": "json_object"}
        return body

    def connect(self, retries: int = 0) -> "OpenAI":
        import openai

        if not (self._key.isascii() and self._key.isprintable()):
            raise LlardError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        if not self._key and not self.is_local:
            raise LlardError(f"Set OPENAI_API_KEY to the key for {self.url}, or to any word if it needs none.")
        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=self.url,
            max_retries=retries,
            timeout=self.settings.timeout_seconds,
            # A proxy from the environment must not carry local traffic off this host.
            http_client=openai.DefaultHttpxClient(trust_env=not self.is_local),
        )

    def without_key(self, text: str) -> str:
        """All text from the server passes through here, since some servers echo the key."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.scheme in ("http", "https") and parts.port != 0 and not (parts.query or "@" in parts.netloc)
        if is_plain and parts.hostname:
            return parts.hostname
    except ValueError:
        pass
    raise LlardError(
        "The LLM server's address (llm.base_url or OPENAI_BASE_URL) must look like http://localhost:8000/v1, "
        "with no password or query in it."
    )


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _kind_at(host: str) -> str:
    if host.endswith("api.openai.com"):
        return "openai"
    return "dashscope" if host.startswith("dashscope") and host.endswith(".aliyuncs.com") else "auto"
