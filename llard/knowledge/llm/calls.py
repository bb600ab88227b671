"""Sends requests from many threads at once, within the cap, and backs off when the server asks or fails."""

import random
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import httpx2
import openai
import tenacity

from llard.errors import LlardError
from llard.knowledge.llm.cache import Cache
from llard.knowledge.llm.endpoint import Body, Endpoint
from llard.knowledge.llm.money import Prices, cap_reached, spending_cap
from llard.knowledge.llm.replies import NOT_BILLED, Fault, Reply, Usage, parse

# Reads one response from its key, status and JSON. It gives the usage and what the reply cache is to keep.
Receive = Callable[[str, int, Any], tuple[Usage | None, Mapping[str, Reply]]]
_LONGEST_BACKOFF_SECONDS, _LONGEST_RETRY_AFTER_SECONDS = 60, 600
_FAULTS_IN_A_ROW_TO_STOP = 8
_RETRIES_OF_A_FIRST_CONNECTION = 2
_JITTER = random.Random()  # Tenacity's own would draw from the state that the user's program has seeded.


class Calls:
    """One set of requests to one path of the server. `on_end` is told of each request that is over."""

    def __init__(
        self, endpoint: Endpoint, cache: Cache, path: str, prices: Prices, receive: Receive, on_end: Callable[[], None]
    ) -> None:
        self._endpoint, self._cache, self._path, self._prices = endpoint, cache, path, prices
        self._receive, self._on_end = receive, on_end
        self._cap = spending_cap(endpoint)
        self._stopping = threading.Event()
        self._changed = threading.Condition()  # Guards all that follows.
        self._in_flight = self._answered = self._faults_in_a_row = 0
        self._waiting: list[tuple[str, Body]] = []
        self._faults: dict[str, str] = {}

    def send(self, bodies: Mapping[str, Body]) -> dict[str, str]:
        """Returns why, for each key that got no reply. On an error or Ctrl-C, calls in flight are finished and kept."""
        self._waiting = list(bodies.items())[::-1]
        threads = min(self._endpoint.concurrency, len(bodies))
        with self._endpoint.connect() as client, ThreadPoolExecutor(threads) as pool:
            try:
                for worker in [pool.submit(self._work, client) for _ in range(threads)]:
                    worker.result()
            finally:
                self._stop()
        return self._faults

    def _work(self, client: openai.OpenAI) -> None:
        try:
            while not self._stopping.is_set():
                with self._changed:
                    if not self._waiting:
                        return
                    key, body = self._waiting.pop()
                self._call_with_retries(client, key, body)
        except BaseException:
            self._stop()
            raise

    def _call_with_retries(self, client: openai.OpenAI, key: str, body: Body) -> None:
        settings, setbacks, answered_before = self._endpoint.settings, 0, self._answered
        backoff = tenacity.wait_exponential(settings.backoff_seconds, _LONGEST_BACKOFF_SECONDS)

        def is_spent(state: tenacity.RetryCallState) -> bool:
            nonlocal setbacks, answered_before
            fault = _fault_of(state)
            unreached = isinstance(fault, _Unreachable) and not self._answered
            allowed = min(settings.retries, _RETRIES_OF_A_FIRST_CONNECTION) if unreached else settings.retries
            is_last = fault.kind == "lasting" or setbacks >= allowed
            # A rate limit that lets other calls through is no sign of trouble, however long it lasts.
            setbacks += fault.kind != "busy" or self._answered == answered_before
            answered_before = self._answered
            return is_last

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Fault),
            stop=is_spent,
            wait=lambda state: _fault_of(state).retry_after + backoff(state) * _JITTER.uniform(0.5, 1),
            sleep=self._stopping.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        try:
            retrying(self._call, client, key, body)
        except Fault as fault:
            self._give_up(key, fault)

    def _call(self, client: openai.OpenAI, key: str, body: Body) -> None:
        """One paid attempt. It raises its fault, if it has one."""
        held = self._prices.worst_case(self._endpoint, body)
        if self._stopping.is_set() or not self._hold(held):
            return
        usage: Usage | None = NOT_BILLED
        replies: Mapping[str, Reply] = {}
        asked_wait = 0.0
        try:
            response = self._post(client, body)
            asked_wait = _retry_after(response)
            usage = NOT_BILLED if response.is_error else None
            usage, replies = self._receive(key, response.status_code, parse(response.content))
        except Fault as fault:
            usage, fault.retry_after = fault.usage, asked_wait
            raise
        finally:
            self._cache.settle(replies, self._prices.correction(held, usage))
            self._count_in_flight(-1)
        with self._changed:
            self._answered, self._faults_in_a_row = self._answered + 1, 0
            self._on_end()

    def _post(self, client: openai.OpenAI, body: Body) -> httpx2.Response:
        """The client's typed methods check nothing in a response, and cost more time than the rest of a call."""
        try:
            return client.post(self._path, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            cause = self._endpoint.without_key(str(error.__cause__ or error))
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise _Unreachable("passing", f"no connection: {cause}", NOT_BILLED) from None
            raise Fault("passing", f"no reply: {cause}", None) from None  # The server may have billed for it.

    def _hold(self, amount: float) -> bool:
        """Near the cap, wait for the calls in flight: they mostly cost less than was held. False if stopping."""
        self._count_in_flight(+1)
        if self._cache.hold(amount, self._cap):
            return True
        self._count_in_flight(-1)
        with self._changed:
            while not self._stopping.is_set():
                if self._cache.hold(amount, self._cap):
                    self._in_flight += 1
                    return True
                if not self._in_flight:
                    raise cap_reached(self._cap, self._cache.spent())
                self._changed.wait()
        return False

    def _count_in_flight(self, change: int) -> None:
        with self._changed:
            self._in_flight += change
            self._changed.notify_all()

    def _stop(self) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()

    def _give_up(self, key: str, fault: Fault) -> None:
        """One request that always fails must not end the run, but a server that is down must."""
        with self._changed:
            self._faults[key] = str(fault)
            self._faults_in_a_row += fault.kind == "passing"
            self._on_end()
            # Requests that always fail are the last to end, so a run of them at the very end means nothing.
            is_down = self._faults_in_a_row >= _FAULTS_IN_A_ROW_TO_STOP and bool(self._waiting)
        if is_down or isinstance(fault, _Unreachable) or fault.kind == "busy":
            raise LlardError(f"{self._endpoint.url} keeps failing ({fault}). Every reply so far is cached.") from None


class _Unreachable(Fault):
    pass


def _fault_of(state: tenacity.RetryCallState) -> Fault:
    assert state.outcome is not None
    return cast(Fault, state.outcome.exception())


def _retry_after(response: httpx2.Response) -> float:
    with suppress(KeyError, ValueError):
        return max(0.0, min(float(response.headers["retry-after"]), _LONGEST_RETRY_AFTER_SECONDS))
    return 0.0
