"""What has been paid for: replies, the total spent, and batches that are still out. No rule or clean-up deletes it."""

import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from llard.knowledge.database import open_database, rows_with_keys
from llard.knowledge.llm.replies import Reply

_T = TypeVar("_T")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS spend (server TEXT PRIMARY KEY, amount REAL NOT NULL);
CREATE TABLE IF NOT EXISTS batches (server TEXT, stage TEXT, batch TEXT NOT NULL, PRIMARY KEY (server, stage))
"""
_HOLD = """
INSERT INTO spend SELECT :server, :amount WHERE :amount <= :cap
ON CONFLICT (server) DO UPDATE SET amount = amount + :amount WHERE amount + :amount <= :cap
"""


class OpenBatch(NamedTuple):
    """`id` is None between the upload and the server's word that it made the batch."""

    file_id: str
    id: str | None
    held: dict[str, float]  # What is set aside for each request, by key.
    prices: tuple[float, float]


@contextmanager
def open_cache(server: str) -> Iterator["Cache"]:
    with open_database("llm", _SCHEMA) as db, ThreadPoolExecutor(1) as keeper:
        yield Cache(db, keeper, server)


class Cache:
    """Threads may share one. Every method has committed by the time that it returns."""

    def __init__(self, db: sqlite3.Connection, keeper: Executor, server: str) -> None:
        self._db, self._keeper, self._server = db, keeper, server
        self._waiting: deque[tuple[Callable[[], Any], Future]] = deque()

    def replies(self, keys: Sequence[str]) -> dict[str, Reply]:
        rows = self._run(lambda: list(rows_with_keys(self._db, "SELECT key, reply FROM replies", keys)))
        return {key: Reply(*json.loads(reply)) for key, reply in rows}

    def spent(self) -> float:
        """With the worst case of every call that is in flight, or that was when its job was killed."""
        return max(self._value("SELECT amount FROM spend WHERE server = ?") or 0.0, 0.0)

    def hold(self, amount: float, cap: float) -> bool:
        """Count `amount` as spent, unless that would pass the cap."""
        return not amount or self._run(partial(self._hold, amount, cap))

    def settle(self, replies: Mapping[str, Reply], correction: float) -> None:
        """Keep replies, and correct what was held for them."""
        self._run(partial(self._store, replies, correction))

    def open_batch(self, stage: str) -> OpenBatch | None:
        stored = self._value("SELECT batch FROM batches WHERE server = ? AND stage = ?", stage)
        return OpenBatch(*json.loads(stored)) if stored else None

    def record_batch(self, stage: str, batch: OpenBatch, cap: float) -> bool:
        """Remember a batch. If it is new, hold its money too, unless that would pass the cap."""

        def record() -> bool:
            if batch.id is None and not self._hold(sum(batch.held.values()), cap):
                return False
            self._db.execute("REPLACE INTO batches VALUES (?, ?, ?)", [self._server, stage, json.dumps(batch)])
            return True

        return self._run(record)

    def close_batch(self, stage: str, replies: Mapping[str, Reply], correction: float) -> None:
        def close() -> None:
            self._db.execute("DELETE FROM batches WHERE server = ? AND stage = ?", [self._server, stage])
            self._store(replies, correction)

        self._run(close)

    def _value(self, query: str, *more: str) -> Any:
        rows = self._run(lambda: self._db.execute(query, [self._server, *more]).fetchall())
        return rows[0][0] if rows else None

    def _run(self, work: Callable[[], _T]) -> _T:
        """One thread does all the work. What arrives during a commit shares the next, so a slow disk is no brake."""
        done: Future[_T] = Future()
        self._waiting.append((work, done))
        self._keeper.submit(self._commit_waiting)
        return done.result()

    def _commit_waiting(self) -> None:
        group = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            with self._db:
                results = [work() for work, _ in group]
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for (_, done), result in zip(group, results, strict=True):
                done.set_result(result)

    def _hold(self, amount: float, cap: float) -> bool:
        values = {"amount": amount, "server": self._server, "cap": cap}
        return not amount or bool(self._db.execute(_HOLD, values).rowcount)

    def _store(self, replies: Mapping[str, Reply], correction: float) -> None:
        rows = [(key, json.dumps(reply)) for key, reply in replies.items()]
        self._db.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?)", rows)
        if correction:
            self._db.execute("UPDATE spend SET amount = amount + ? WHERE server = ?", [correction, self._server])
