"""A stage's progress: calls, cache hits and spend, as a bar on a terminal and as a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import Progress

from llard.knowledge.llm.cache import Cache
from llard.progress import console, progress_bar, say

_SECONDS_BETWEEN_UPDATES = 0.25 if console.is_terminal else 30


class Meter:
    def __init__(self, stage: str, cache: Cache, bar: Progress, expected_calls: int, hits: int) -> None:
        self.calls = 0
        self._stage, self._cache, self._bar, self._hits = stage, cache, bar, hits
        self._expected = expected_calls
        self._task = bar.add_task(stage, total=expected_calls, note="")
        self._updated = time.monotonic()

    def count_call(self) -> None:
        self.calls += 1
        if time.monotonic() - self._updated > _SECONDS_BETWEEN_UPDATES:
            self._updated = time.monotonic()
            self._bar.update(self._task, total=max(self._expected, self.calls), completed=self.calls, note=str(self))
            if not console.is_terminal:
                say(f"{self._stage}: {self}")

    def __str__(self) -> str:
        return f"{self.calls:,} calls, {self._hits:,} cache hits, {self._cache.spent():.4g} spent in all"


@contextmanager
def metering(stage: str, cache: Cache, expected_calls: int, hits: int) -> Iterator[Meter]:
    bar = progress_bar()
    bar.live.transient = True  # The stage's closing line takes its place.
    with bar:
        yield Meter(stage, cache, bar, expected_calls, hits)
