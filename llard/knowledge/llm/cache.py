"""What has been paid for: replies, the total spent, and batches that are still out. No rule or clean-up deletes it."""

import json
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from llard.knowledge.database import open_database, rows_with_keys
from llard.knowledge.llm.replies import Reply

_SCHEMA = """
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS spend (server TEXT PRIMARY KEY, amount REAL NOT NULL);
CREATE TABLE IF NOT EXISTS batches (server TEXT, stage TEXT, batch TEXT NOT NULL, PRIMARY KEY (server, stage))
"""


class OpenBatch(NamedTuple):
    """`id` is None between the upload and the server's word that it made the batch."""

    file_id: str
    id: str | None
    held: dict[str, float]  # What is set aside for each request, by key.
    prices: tuple[float, float]


@contextmanager
def open_cache(server: str) -> Iterator["Cache"]:
    with open_database("llm", _SCHEMA) as db:
        yield Cache(db, server)


class Cache:
    """Threads may share one. Every method has committed by the time that it returns."""

    def __init__(self, db: sqlite3.Connection, server: str) -> None:
        self._db, self._server = db, server
        self._lock = threading.Lock()
        self._uncommitted: deque[tuple[Mapping[str, Reply], float]] = deque()

    def replies(self, keys: Sequence[str]) -> dict[str, Reply]:
        with self._lock:
            rows = rows_with_keys(self._db, "SELECT key, reply FROM replies", keys)
            return {key: Reply(*json.loads(reply)) for key, reply in rows}

    def spent(self) -> float:
        """With the worst case of every call that is in flight, or that was when its job was killed."""
        with self._lock:
            row = self._db.execute("SELECT amount FROM spend WHERE server = ?", [self._server]).fetchone()
        return max(row[0], 0.0) if row else 0.0

    def hold(self, amount: float, cap: float) -> bool:
        """Count `amount` as spent, unless that would pass the cap."""
        if not amount:
            return True
        with self._lock, self._db:
            return self._hold(amount, cap)

    def settle(self, replies: Mapping[str, Reply], correction: float) -> None:
        """Keep replies, and correct what was held for them. Those that arrive during a commit share the next one."""
        self._uncommitted.append((replies, correction))
        with self._lock, self._db:
            while self._uncommitted:
                self._store(*self._uncommitted.popleft())

    def open_batch(self, stage: str) -> OpenBatch | None:
        with self._lock:
            query = "SELECT batch FROM batches WHERE server = ? AND stage = ?"
            row = self._db.execute(query, [self._server, stage]).fetchone()
        return OpenBatch(*json.loads(row[0])) if row else None

    def record_batch(self, stage: str, batch: OpenBatch, cap: float) -> bool:
        """Remember a batch. If it is new, hold its money too, unless that would pass the cap."""
        with self._lock, self._db:
            if batch.id is None and not self._hold(sum(batch.held.values()), cap):
                return False
            self._db.execute("REPLACE INTO batches VALUES (?, ?, ?)", [self._server, stage, json.dumps(batch)])
        return True

    def close_batch(self, stage: str, replies: Mapping[str, Reply], correction: float) -> None:
        with self._lock, self._db:
            self._db.execute("DELETE FROM batches WHERE server = ? AND stage = ?", [self._server, stage])
            self._store(replies, correction)

    def _hold(self, amount: float, cap: float) -> bool:
        self._db.execute("INSERT OR IGNORE INTO spend VALUES (?, 0)", [self._server])
        update = "UPDATE spend SET amount = amount + :amount WHERE server = :server AND amount + :amount <= :cap"
        return bool(self._db.execute(update, {"amount": amount, "server": self._server, "cap": cap}).rowcount)

    def _store(self, replies: Mapping[str, Reply], correction: float) -> None:
        rows = [(key, json.dumps(reply)) for key, reply in replies.items()]
        self._db.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?)", rows)
        if correction:
            self._db.execute("UPDATE spend SET amount = amount + ? WHERE server = ?", [correction, self._server])
