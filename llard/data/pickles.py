"""Read the pickles that others have published. A pickle can run code, so only arrays and containers are let in."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy import sparse

from llard.errors import LlardError

# By module, with the leading underscores that NumPy and SciPy have added over the years taken off.
_ALLOWED = {
    "builtins": {"dict", "list", "set", "int"},
    "collections": {"OrderedDict", "defaultdict"},
    "numpy": {"dtype", "ndarray"},
    "numpy.core.multiarray": {"_reconstruct", "scalar"},
    "numpy.core.numeric": {"_frombuffer"},
    **{f"scipy.sparse.{layout}": {f"{layout}_array", f"{layout}_matrix"} for layout in ("coo", "csr", "csc")},
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        plain_module = module.replace("._", ".")
        if name not in _ALLOWED.get(plain_module, ()):
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")
        if plain_module.startswith("scipy."):
            return getattr(sparse, name)
        return super().find_class(plain_module.replace("numpy.core", "numpy._core"), name)


def load_pickle(path: Path) -> Any:
    """Containers, numbers, text and arrays from a .pkl file."""
    with _opened(path) as file:
        return _DataUnpickler(file).load()


def load_npy_object(path: Path) -> Any:
    """The one object, such as a dict, that `numpy.save` pickled into an .npy file."""
    with _opened(path) as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return _DataUnpickler(file).load().item()


def load_matrix(path: Path) -> sparse.coo_array:
    """A pickled sparse matrix, with its indices checked, since unpickling checks none."""
    with _opened(path) as file:
        matrix = _DataUnpickler(file).load()
        if not sparse.issparse(matrix):
            raise ValueError(f"it holds a {type(matrix).__name__}, not a sparse matrix")
        if matrix.format != "coo":
            matrix.check_format(full_check=True)
            matrix = matrix.tocoo()
        return sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except Exception as error:  # Unpickling damaged bytes can raise anything.
        raise LlardError(f"Cannot load {path}: {error}") from error
