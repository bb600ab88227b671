"""The files that stages hand each other: written atomically, marked with a format version, never pickled."""

import json
import os
import stat
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors
import safetensors.numpy

from llard.errors import LlardError

_HEADER_KEY = "llard"


def cache_folder() -> Path:
    """Where downloads, text vectors and LLM replies are kept between runs."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LLARD_CACHE") or user_cache / "llard").expanduser()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds.

    As if the file had been written over, it keeps its permissions, and a link to it stays a link.
    """
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}-{path.name[-50:]}")
    try:
        yield scratch
        _copy_permissions(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """As `replacing`, for users' data. On Linux the file has no name until it is whole, so no kill leaves a part."""
    if path.exists() and not path.is_file():  # A pipe or a device is written to, and never replaced.
        with path.open("wb") as stream:
            yield stream
        return
    with replacing(path) as scratch:
        try:
            descriptor = os.open(scratch.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
        except (AttributeError, OSError):  # Another system, or a file system without such files.
            descriptor = os.open(scratch, os.O_CREAT | os.O_WRONLY | getattr(os, "O_BINARY", 0), 0o666)
            _copy_permissions(path, scratch)
        try:
            with os.fdopen(descriptor, "wb", closefd=False) as file:
                yield file
            if not scratch.exists():
                _copy_permissions(path, descriptor)
                # Without a folder's descriptor, which an absolute path ignores, Python would not follow the link.
                os.link(f"/proc/self/fd/{descriptor}", scratch, src_dir_fd=descriptor)
        finally:
            os.close(descriptor)


def _copy_permissions(source: Path, target: Path | int) -> None:
    if source.exists():
        status = source.stat()
        for owner in (status.st_uid, -1):  # Only root may give a file away, but a member may give it to the group.
            with suppress(AttributeError, OSError):
                os.chown(target, owner, status.st_gid)
        os.chmod(target, stat.S_IMODE(status.st_mode))  # noqa: PTH101


@dataclass(frozen=True)
class Format:
    """One kind of stored file. Each holds its data and a small JSON mapping of facts about it.

    Attributes:
        migrations: By version, the function that takes its data and facts to those of the next. The data of a JSON file
            is None. A version without one reads as the next does.
    """

    name: str
    version: int
    migrations: Mapping[int, Callable[[Any, dict[str, Any]], tuple[Any, dict[str, Any]]]] = field(default_factory=dict)

    def write_table(self, path: Path, frame: pd.DataFrame, facts: Mapping[str, Any] | None = None) -> None:
        """Write a frame as Parquet, without its index."""
        table = pa.Table.from_pandas(frame, preserve_index=False)
        with replacing(path) as scratch:
            pq.write_table(table.replace_schema_metadata(self._header(facts)), scratch)

    def read_table(self, path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
        with self._reading(path), pq.ParquetFile(path.absolute()) as file:
            header = (file.schema_arrow.metadata or {})[_HEADER_KEY.encode()]
            return self._current(path, header, lambda: file.read().to_pandas())

    def write_arrays(
        self, path: Path, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any] | None = None
    ) -> None:
        """Write named arrays as safetensors."""
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        with replacing(path) as scratch:
            # `save` would hold two copies of the arrays, and `save_file` makes a file that only its owner can read.
            scratch.touch()
            usual_mode = scratch.stat().st_mode
            try:
                safetensors.numpy.save_file(contiguous, scratch, self._header(facts))
            except safetensors.SafetensorError as error:
                raise OSError(f"Cannot write {path}: {error}") from error
            scratch.chmod(usual_mode)

    def read_arrays(self, path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        with self._reading(path), safetensors.safe_open(path, "numpy") as file:
            header, names = (file.metadata() or {})[_HEADER_KEY], file.keys()
            return self._current(path, header, lambda: {name: file.get_tensor(name) for name in names})

    def write_json(self, path: Path, facts: Mapping[str, Any]) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self._header(facts, indent=1)[_HEADER_KEY] + "\n")

    def read_json(self, path: Path) -> dict[str, Any]:
        with self._reading(path):
            return self._current(path, path.read_bytes(), lambda: None)[1]

    def _header(self, facts: Mapping[str, Any] | None, indent: int | None = None) -> dict[str, str]:
        header = {"format": self.name, "version": self.version, "facts": facts or {}}
        return {_HEADER_KEY: json.dumps(header, indent=indent)}

    def _current(self, path: Path, text: str | bytes, read: Callable[[], Any]) -> tuple[Any, dict[str, Any]]:
        header = json.loads(text)
        if header["format"] != self.name:
            raise LlardError(f"{path} is a {header['format']} file, but a {self.name} file is needed.")
        if header["version"] > self.version:
            raise LlardError(f"{path} was written by a newer llard. Upgrade llard to open it.")
        content = read(), header["facts"]
        for version in range(header["version"], self.version):
            content = self.migrations[version](*content) if version in self.migrations else content
        return content

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise LlardError(f"{path} does not exist.") from None
        except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise LlardError(f"{path} is damaged, or is not a {self.name} file: {error}") from error
