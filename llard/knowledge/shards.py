"""A share of the texts or prompts of a stage. Shards only fill the cache, from which the stage is then put together."""

import zlib
from typing import NamedTuple


class Shard(NamedTuple):
    """`number` counts from 1 to `total`."""

    number: int
    total: int

    @classmethod
    def named(cls, name: str | None) -> "Shard":
        """From `2-of-8`. No name is the whole."""
        return cls(*map(int, name.split("-of-"))) if name else WHOLE

    def owns(self, text: str) -> bool:
        """By content, so that equal texts meet in one shard and are paid for once."""
        return self.total == 1 or zlib.crc32(text.encode()) % self.total == self.number - 1

    def others(self) -> list["Shard"]:
        return [Shard(number, self.total) for number in range(1, self.total + 1) if number != self.number]

    def of(self, work: str) -> str:
        """The name of this shard's part of `work`."""
        return work if self.total == 1 else f"{work}, shard {self.number} of {self.total}"


WHOLE = Shard(1, 1)
