"""A text file, compressed or not, read as a stream."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from llard.data.reading.limits import MAX_LINE_LENGTH
from llard.errors import LlardError


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise LlardError(f"{path} holds {len(members)} files. Unpack it, and name the one to read.")
        return archive.open(members[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _open_zip,
}


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    quotes: bool = True

    @property
    def name(self) -> str:
        """In lower case, without the ending that shows compression."""
        return (self.path.stem if self.path.suffix.lower() in _OPENERS else self.path.name).lower()

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        opener = _OPENERS.get(self.path.suffix.lower(), lambda path: path.open("rb"))
        try:
            with opener(self.path) as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
                yield text
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise LlardError(f"Cannot read {self.path}: {error}") from error

    def lines(self) -> Iterator[str]:
        """Every line, with its own line end, without a byte-order mark."""
        with self.opened() as text:
            number = 0
            try:
                while line := text.readline(MAX_LINE_LENGTH + 1):
                    number += 1
                    if len(line) > MAX_LINE_LENGTH:
                        raise self.error(number, f"the line is over {MAX_LINE_LENGTH:,} characters, which is the limit")
                    yield line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeError as error:
                # The decoder works ahead of the lines that it has handed out.
                ahead = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
                problem = f"this is not {self.encoding} text. Name its encoding, as in --set encoding=cp1252 or utf-16"
                raise self.error(number + ahead + 1, problem) from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, trimmed, with their numbers."""
        return ((number, text) for number, line in enumerate(self.lines(), 1) if (text := line.strip()))

    def error(self, line: int, problem: str) -> LlardError:
        return LlardError(f"{self.path}, line {line}: {problem}.")
