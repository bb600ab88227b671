"""A stand-in for an OpenAI-compatible server, on this host, for benchmarks and tests of the LLM client."""

import json
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from llard.knowledge.llm.forms import invent_reply
from llard.knowledge.llm.prompts import estimated_tokens


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    content: bytes


class Response(NamedTuple):
    """A payload that is not bytes is sent as JSON."""

    payload: Any
    status: int = 200
    headers: Mapping[str, str] = {}


def completion(body: Mapping[str, Any], text: str | None, finish_reason: str = "stop", **message: Any) -> dict:
    """The payload that answers the chat request `body` with `text`."""
    sent = sum(estimated_tokens(part["content"]) for part in body["messages"])
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    return {"choices": [choice], "usage": {"prompt_tokens": sent, "completion_tokens": estimated_tokens(text or "")}}


def invented_completion(body: Mapping[str, Any]) -> dict:
    schema = body["response_format"]["json_schema"]["schema"]
    return completion(body, invent_reply(schema, body["messages"][-1]["content"]))


@contextmanager
def serving(respond: Callable[[Request], Response]) -> Iterator[str]:
    """Serve on a free port, with a thread for each connection, and yield the base URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = -1

        def do_POST(self) -> None:
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            payload, status, headers = respond(Request(self.command, self.path, self.headers, content))
            content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
            self.send_response_only(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that has timed out hangs up, which is no error."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
