"""The Batch API. A stage has one batch out at a time, and the cache remembers it, so a restart picks it up."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import openai
from openai.types import Batch

from llard.errors import LlardError
from llard.knowledge.llm.cache import Cache, OpenBatch
from llard.knowledge.llm.endpoint import Body, Endpoint
from llard.knowledge.llm.money import Prices, cap_reached, chat_prices, spending_cap
from llard.knowledge.llm.replies import Fault, Reply, parse, raise_for_error, read_chat
from llard.knowledge.text import clip
from llard.progress import say

_MOST_BYTES = 190_000_000  # The limit is 200 MB.
_ENDED = ("completed", "expired", "cancelled", "failed")


class Batches:
    def __init__(self, endpoint: Endpoint, cache: Cache, stage: str) -> None:
        self._endpoint, self._cache, self._stage = endpoint, cache, stage
        self._settings = endpoint.settings

    def send(self, bodies: Mapping[str, Body], on_end: Callable[[], None]) -> dict[str, str]:
        """Returns why, for each key that got no reply. Lines that expire or fail in passing go in the next batch."""
        waiting, faults = dict(bodies), {}
        retries_left = dict.fromkeys(bodies, self._settings.retries)
        while waiting:
            with self._client() as client:
                outcomes = self._collect(client, self._submit(client, waiting))
            for key, outcome in outcomes.items():
                if isinstance(outcome, Fault):
                    retries_left[key] -= 1
                    if outcome.kind != "lasting" and retries_left[key] >= 0:
                        continue
                    faults[key] = str(outcome)
                del waiting[key]
                on_end()
        return faults

    def resume(self, batch: OpenBatch) -> None:
        """Collect the batch that an earlier run left out."""
        with self._client() as client:
            if batch.id is None:
                made = (found.id for found in client.batches.list(limit=100) if found.input_file_id == batch.file_id)
                batch = batch._replace(id=next(made, None))
            if batch.id is None:
                self._abandon(batch)
            else:
                self._collect(client, batch)

    def _submit(self, client: openai.OpenAI, waiting: Mapping[str, Body]) -> OpenBatch:
        cap, prices = spending_cap(self._endpoint), chat_prices(self._settings)
        lines, held = self._fill(waiting, prices, cap - self._cache.spent())
        if not lines:
            raise cap_reached(cap, self._cache.spent())
        file = client.files.create(file=("requests.jsonl", b"".join(lines)), purpose="batch")
        batch = OpenBatch(file.id, None, held, prices)
        if not self._cache.record_batch(self._stage, batch, cap):
            raise cap_reached(cap, self._cache.spent())
        # A blind retry could make the batch twice. If this fails, `resume` finds out whether it was made.
        made = client.with_options(max_retries=0).batches.create(
            input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h"
        )
        batch = batch._replace(id=made.id)
        self._cache.record_batch(self._stage, batch, cap)
        return batch

    def _fill(self, waiting: Mapping[str, Body], prices: Prices, money: float) -> tuple[list[bytes], dict[str, float]]:
        """As many requests as one file and the money allow, and the worst case of each."""
        held: dict[str, float] = {}
        lines, size = [], 0
        for key, body in waiting.items():
            request = {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}
            line, worst = f"{json.dumps(request)}\n".encode(), prices.worst_case(self._endpoint, body)
            size, money = size + len(line), money - worst
            if len(held) == self._settings.batch_size or size > _MOST_BYTES or (worst and money < 0):
                break
            lines.append(line)
            held[key] = worst
        return lines, held

    def _collect(self, client: openai.OpenAI, batch: OpenBatch) -> dict[str, Reply | Fault]:
        """Wait for the batch, keep its replies and settle its cost."""
        try:
            ended = self._wait(client, batch)
            files = [client.files.content(file).content for file in (ended.output_file_id, ended.error_file_id) if file]
        except openai.NotFoundError:
            self._cache.close_batch(self._stage, {}, 0)
            raise LlardError(
                f"The server no longer has batch {batch.id}. Run again to send its requests anew."
            ) from None
        outcomes, stop = self._read(batch, b"\n".join(files))
        replies = {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Reply)}
        prices = Prices(*batch.prices)
        correction = sum(prices.correction(held, outcomes[key].usage) for key, held in batch.held.items())
        self._cache.close_batch(self._stage, replies, correction)
        if stop:
            raise stop
        if ended.status in ("cancelled", "failed"):
            causes = " ".join(str(error.message) for error in (ended.errors and ended.errors.data) or [])
            raise LlardError(
                f"Batch {batch.id} ended as {ended.status}. {clip(self._endpoint.without_key(causes), 300)} "
                "Its replies are cached. If it was too large for your queue, lower llm.batch_size."
            )
        return outcomes

    def _wait(self, client: openai.OpenAI, batch: OpenBatch) -> Batch:
        say(f"Waiting for batch {batch.id} of {len(batch.held):,} requests. You can stop now and run again later.")
        while (state := client.batches.retrieve(str(batch.id))).status not in _ENDED:
            if state.request_counts:
                say(f"Batch {batch.id}: {state.status}, {state.request_counts.completed:,} done.")
            time.sleep(self._settings.poll_seconds)
        return state

    def _read(self, batch: OpenBatch, content: bytes) -> tuple[dict[str, Reply | Fault], LlardError | None]:
        """Lines come in any order. An error that stops the run is held back until the other lines are kept."""
        unanswered = Fault("passing", "the batch ended without it", (0, 0))
        outcomes: dict[str, Reply | Fault] = dict.fromkeys(batch.held, unanswered)
        stop = None
        for line in content.splitlines():
            match parse(line):
                case {"custom_id": str(key), "response": {"status_code": int(status), "body": body}} if key in outcomes:
                    try:
                        outcomes[key] = read_chat(self._endpoint, status, body)
                    except Fault as fault:
                        outcomes[key] = fault
                    except LlardError as error:
                        stop = error
        return outcomes, stop

    def _abandon(self, batch: OpenBatch) -> None:
        self._cache.close_batch(self._stage, {}, -sum(batch.held.values()))

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        """A client that retries by itself, and whose errors become ours."""
        try:
            with self._endpoint.connect(self._settings.retries) as client:
                try:
                    yield client
                except openai.APIStatusError as error:
                    raise_for_error(self._endpoint, error.status_code, parse(error.response.content))
                    raise
        except (Fault, openai.APIError, json.JSONDecodeError) as error:
            cause = self._endpoint.without_key(str(error))
            raise LlardError(f"The Batch API at {self._endpoint.url} failed ({cause}). Run again to go on.") from None
