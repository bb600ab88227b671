"""A text file, compressed or not, read as a stream, and the tables whose rows stand on its lines."""

import codecs
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from fsspec.compression import compr
from fsspec.utils import infer_compression

from llard.data.reading.table import FileTable, in_batches, picked
from llard.errors import LlardError

MAX_LINE_LENGTH = 16 * 2**20
BLOCK_LENGTH = 2**21

Edit = tuple[int, int, str]  # A first and a last line, and the text that takes their place.


def plain_name(path: Path) -> str:
    """The name without the ending that shows compression."""
    return path.stem if infer_compression(path.name) else path.name


def lines_of(text: str) -> list[str]:
    """Unlike `str.splitlines`, this ends a line only where an editor does."""
    return io.StringIO(text, newline="").readlines()


class TextFile:
    """`other_encoding` applies if the file is not UTF-8, so that one setting serves files of both kinds."""

    def __init__(self, path: Path, other_encoding: str = "utf-8", label: str = "", owner: object = None) -> None:
        self.path, self.label, self._other_encoding = path, label or str(path), other_encoding
        self._owner = owner  # A temporary folder lasts as long as something holds it.

    @cached_property
    def name(self) -> str:
        """What it is called once unpacked, in lower case."""
        if infer_compression(self.path.name) != "zip":
            return plain_name(self.path).lower()
        with self._bytes() as member:
            return Path(member.name).name.lower()

    @cached_property
    def encoding(self) -> str:
        if self._other_encoding == "utf-8":
            return "utf-8"
        try:
            with self.opened("utf-8") as text:
                blocks = [(block.isascii(), "\0" in block[:20]) for block in iter(lambda: text.read(BLOCK_LENGTH), "")]
        except UnicodeError:
            return self._other_encoding
        if blocks and blocks[0][1]:  # UTF-16 without a byte-order mark passes for UTF-8, but is full of NULs.
            return self._other_encoding
        is_narrow = "a".encode(self._other_encoding) == b"a"  # Some of these, such as ISO 2022, use only ASCII's bytes.
        return self._other_encoding if is_narrow and all(is_ascii for is_ascii, _ in blocks) else "utf-8"

    @contextmanager
    def opened(self, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
        with self._bytes() as file, io.TextIOWrapper(file, encoding, errors, newline="") as text:
            yield text

    def blocks(self, lines_above: int = 0, *, whole_lines: bool = True) -> Iterator[str]:
        """The text in large pieces, without the byte-order marks that it or files joined to it start with."""
        try:
            with self.opened(self.encoding) as text:
                for _ in range(lines_above):
                    text.readline()
                while block := text.read(BLOCK_LENGTH):
                    block += text.readline(MAX_LINE_LENGTH) if whole_lines else ""
                    if len(block) - max(block.rfind("\n"), block.rfind("\r")) > MAX_LINE_LENGTH:
                        problem = f"the line is over {MAX_LINE_LENGTH:,} characters, which is the limit"
                        raise self.error(self._first_line(lambda line: len(line) >= MAX_LINE_LENGTH), problem)
                    yield block.removeprefix("\ufeff").replace("\n\ufeff", "\n").replace("\r\ufeff", "\r")
        except UnicodeError:
            raise self.encoding_error(self._first_line(lambda line: "\ufffd" in line)) from None

    def lines(self) -> Iterator[str]:
        """Every line, with its own line end."""
        return chain.from_iterable(map(lines_of, self.blocks()))

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, trimmed, with their numbers."""
        return ((number, text) for number, line in enumerate(self.lines(), 1) if (text := line.strip()))

    def edited(self, edits: Iterable[Edit]) -> Iterator[bytes]:
        """The file's bytes, decompressed, with these edits, which are in order and do not overlap."""
        codec = codecs.lookup(self.encoding).name.removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):  # Under these names, each piece would get a byte-order mark of its own.
            with self._bytes() as file:
                codec += "-le" if file.read(2) == codecs.BOM_LE else "-be"
        # Some encodings, such as cp932, have two codes for a character. Latin-1 hands back whichever it was given.
        carrier = "latin-1" if "\r\n".encode(codec) == b"\r\n" else codec

        def carried(text: str) -> str:
            return text and text.encode(codec, "ignore").decode(carrier)  # Only a byte-order mark can lack a code.

        def pieces(text: IO[str]) -> Iterator[str]:
            top, mark = text.readline(), carried("\ufeff")
            yield mark if top.startswith(mark) else ""  # It stays even if the first line goes.
            lines, done = chain([top.removeprefix(mark)], text), 0
            for first, last, replacement in edits:
                yield from islice(lines, first - 1 - done)
                next(islice(lines, last - first, None))
                yield carried(replacement)
                done = last
            yield from lines

        with self.opened(carrier) as text:
            for batch in in_batches(pieces(text)):
                yield "".join(batch).encode(carrier)

    def error(self, line: int, problem: str) -> LlardError:
        return LlardError(f"{self.label}, line {line}: {problem}.")

    def encoding_error(self, line: int) -> LlardError:
        advice = "Name its encoding, as in --set encoding=cp1252 or utf-16"
        advice += ". Through a pipe, only plain text can be read" if self._owner else ""
        return self.error(line, f"this is not {self.encoding} text. {advice}")

    def _first_line(self, is_faulty: Callable[[str], bool]) -> int:
        with self.opened(self.encoding, "replace") as text:
            lines = iter(lambda: text.readline(MAX_LINE_LENGTH), "")
            try:
                return next((number for number, line in enumerate(lines, 1) if is_faulty(line)), 1)
            except UnicodeError:  # UTF-16 that lacks its byte-order mark.
                return 1

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        compression, options = infer_compression(self.path.name), {}
        try:
            with self.path.open("rb") as file:
                if compression == "zip":
                    names = [name for name in zipfile.ZipFile(file).namelist() if not name.startswith("__MACOSX")]
                    if len(members := [name for name in names if not name.endswith("/")]) != 1:
                        raise LlardError(f"{self.label} holds {len(members)} files. Unpack it, and name what to read.")
                    options = {"filename": members[0]}
                with compr[compression](file, mode="rb", **options) as content:
                    yield content
        except (LlardError, UnicodeError, MemoryError):
            raise
        except Exception as error:  # Each kind of compression has errors of its own.
            raise LlardError(f"Cannot read {self.label}: {error}") from error


class TextTable(FileTable):
    """A row is found, and removed, by the lines that it stands on."""

    def __init__(self, file: TextFile, names: Iterable[str] = ()) -> None:
        super().__init__(file.path, file.label, names)
        self.file = file

    def place(self, row: int) -> str:
        return next(f"{self.label}, line {first}" for first, _ in self._spans_of(np.array([row])))

    def write_without(self, rows: np.ndarray, out: IO[bytes]) -> None:
        for chunk in self.file.edited(self._edits(rows)):
            out.write(chunk)

    def _edits(self, rows: np.ndarray) -> Iterator[Edit]:
        return ((first, last, "") for first, last in self._spans_of(rows))

    def _spans_of(self, rows: np.ndarray) -> Iterator[list[int]]:
        return (span for spans, positions in picked(self._spans(), rows) for span in spans[positions].tolist())

    def _spans(self) -> Iterator[np.ndarray]:
        """The first and last line of every row, in batches. In most layouts, a row is a line that is not blank."""
        for numbers in in_batches(number for number, _ in self.file.filled_lines()):
            yield np.column_stack([numbers, numbers])
