"""A model folder: `model.json`, and the subfolder of files that it names.

Saving writes a new subfolder and then replaces `model.json`, so at every moment the folder holds one whole model.
Savers take turns by a lock on the folder. A reader holds a lock on its subfolder, which stays until it is done.
Nothing else in the folder is touched.
"""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from llard.errors import LlardError
from llard.files import Format
from llard.recommender.model import Model

_FORMAT = Format("model folder", 2, {1: lambda data, facts: (data, facts | {"layout": 1})})
_INDEX = "model.json"
_CHECKPOINTS = ".llard-checkpoints"
_FILES = re.compile(r"files-[0-9a-f]{12}")
_OURS = re.compile(rf"{_FILES.pattern}|\.[0-9a-f]{{32}}-{_INDEX}")  # With the scratch file of an index.


def load_folder(folder: Path) -> Model:
    while True:
        files, layout = _files_of(folder)
        try:
            with _locked(files, shared=True):
                return Model.load(files, layout)
        except LlardError:
            if _files_of(folder)[0] == files:  # Otherwise a new model took its place before it was locked.
                raise


def save_folder(model: Model, folder: Path) -> None:
    require_free(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder) as is_alone:
        old = [_files_of(folder)[0]] if (folder / _INDEX).exists() else []
        new = folder / f"files-{uuid.uuid4().hex[:12]}"
        try:
            model.save(new)
            _FORMAT.write_json(folder / _INDEX, {"files": new.name})
        except BaseException:
            if not (folder / _INDEX).exists() or _files_of(folder)[0] != new:
                shutil.rmtree(new, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()
            raise
        for path in _left_behind(folder, new) if is_alone else old:
            with _locked(path), suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def require_free(folder: Path) -> None:
    """Refuse any place but a new folder, an empty one, a model's, or one with only what a killed save left."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise LlardError(f"Cannot save a model as {folder}: {nearest} is not a folder that can be written to.")
    if folder.exists() and not all(
        _OURS.fullmatch(path.name) or path.name == _CHECKPOINTS for path in folder.iterdir()
    ):
        try:
            _files_of(folder)
        except LlardError as error:
            raise LlardError(f"{error} It is left as it is: choose another place for the model.") from error


def checkpoint_folder(folder: Path) -> Path:
    """Beside a new folder. Inside an old one, whose parent may be read-only, unless a killed fit began beside it."""
    folder = folder.resolve()
    beside = folder.parent / f".{folder.name}{_CHECKPOINTS}"
    return folder / _CHECKPOINTS if folder.exists() and not beside.exists() else beside


def _left_behind(folder: Path, current: Path) -> list[Path]:
    """By earlier saves, killed ones too. Version 0.1.0 built a new folder beside its place."""
    folder = folder.resolve()
    beside = folder.parent.glob(f".{'[0-9a-f]' * 32}-{glob.escape(folder.name)}")
    return [path for path in folder.iterdir() if _OURS.fullmatch(path.name) and path.name != current.name] + [*beside]


@contextmanager
def _locked(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Says whether it is held: not every system can lock a folder. Unlike a lock file, it needs no right to write."""
    with ExitStack() as stack:
        is_held = False
        with suppress(ImportError, OSError):
            import fcntl

            stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            is_held = True
        yield is_held


def _files_of(folder: Path) -> tuple[Path, int]:
    """The subfolder, and the version of its layout."""
    if not (folder / _INDEX).is_file():
        problem = f"is not a model folder: it has no {_INDEX}" if folder.exists() else "does not exist"
        raise LlardError(f"{folder} {problem}.")
    facts = _FORMAT.read_json(folder / _INDEX)
    if not _FILES.fullmatch(name := str(facts.get("files"))):
        raise LlardError(f"{folder / _INDEX} is damaged.")
    return folder / name, facts.get("layout", _FORMAT.version)
