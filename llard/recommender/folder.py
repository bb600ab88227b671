"""A model folder: `model.json`, and the subfolder of files that it names.

Saving writes a new subfolder and then replaces `model.json`, so at every moment the folder holds one whole model.
Nothing else in the folder is touched.
"""

import os
import re
import shutil
import uuid
from pathlib import Path

from llard.errors import LlardError
from llard.files import Format
from llard.recommender.fitted import Fitted

_FORMAT = Format("model folder", 2)
_INDEX = "model.json"
_CHECKPOINTS = ".llard-checkpoints"
_FILES = re.compile(r"files-[0-9a-f]{12}")


def load_folder(folder: Path) -> Fitted:
    return Fitted.load(_files_of(folder))


def save_folder(fitted: Fitted, folder: Path) -> None:
    require_free(folder)
    if folder.exists():
        _replace_model(fitted, folder)
        return
    scratch = folder.with_name(f".{uuid.uuid4().hex}-{folder.name}")
    try:
        _replace_model(fitted, scratch)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def require_free(folder: Path) -> None:
    """Refuse any place but a new folder, an empty one or a model's."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise LlardError(f"Cannot save a model as {folder}: {nearest} is not a folder that can be written to.")
    if folder.exists() and not all(
        _FILES.fullmatch(path.name) or path.name == _CHECKPOINTS for path in folder.iterdir()
    ):
        try:
            _files_of(folder)
        except LlardError as error:
            raise LlardError(f"{error} It is left as it is: choose another place for the model.") from error


def checkpoint_folder(folder: Path) -> Path:
    """Beside a new folder, which appears only when whole. Inside an old one, whose parent may be read-only."""
    folder = folder.resolve()
    return folder / _CHECKPOINTS if folder.exists() else folder.with_name(f".{folder.name}{_CHECKPOINTS}")


def _replace_model(fitted: Fitted, folder: Path) -> None:
    old = _files_of(folder) if (folder / _INDEX).exists() else None
    new = folder / f"files-{uuid.uuid4().hex[:12]}"
    try:
        fitted.save(new)
    except BaseException:
        shutil.rmtree(new, ignore_errors=True)
        raise
    _FORMAT.write_json(folder / _INDEX, {"files": new.name})
    if old is not None:
        shutil.rmtree(old, ignore_errors=True)


def _files_of(folder: Path) -> Path:
    if not (folder / _INDEX).is_file():
        problem = f"is not a model folder: it has no {_INDEX}" if folder.exists() else "does not exist"
        raise LlardError(f"{folder} {problem}.")
    name = str(_FORMAT.read_json(folder / _INDEX).get("files"))
    if not _FILES.fullmatch(name):
        raise LlardError(f"{folder / _INDEX} is damaged.")
    return folder / name
