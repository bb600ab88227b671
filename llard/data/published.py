"""The paper's datasets, in the splits that RLMRec published (Ren et al., WWW 2024), with its profiles as text.

Users and items keep their published row numbers, because the published relation knowledge is written in them.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from llard.data.dataset import Dataset
from llard.data.downloads import fetch
from llard.data.pickles import load_matrix, load_pickle
from llard.data.splits import as_text
from llard.errors import LlardError
from llard.settings import require_known

DATASETS = ("amazon", "yelp", "steam")
MATRICES = ("trn_mat.pkl", "val_mat.pkl", "tst_mat.pkl")
PROFILES = ("user_profiles.csv", "item_profiles.csv")
RLMREC_PROFILES = ("usr_prf.pkl", "itm_prf.pkl")


def load_published(name: str, *, profiles: bool = True) -> tuple[Dataset, pd.DataFrame]:
    """A dataset and its test pairs. The original ids come with the profiles; without them ids are row numbers."""
    require_known(name, DATASETS, "published dataset")
    matrices = [fetch(f"{name}/{file}") for file in MATRICES]
    return _assemble(matrices, [_read_profile_csv(fetch(f"{name}/{file}")) if profiles else None for file in PROFILES])


def load_rlmrec(folder: Path) -> tuple[Dataset, pd.DataFrame]:
    """A folder with RLMRec's three matrices, and perhaps its pickled profiles. Ids are row numbers."""
    profiles = [_read_profile_pickle(folder / file) if (folder / file).exists() else None for file in RLMREC_PROFILES]
    return _assemble([folder / file for file in MATRICES], profiles)


def _assemble(paths: list[Path], profiles: list[pd.DataFrame | None]) -> tuple[Dataset, pd.DataFrame]:
    matrices = [load_matrix(path).astype(bool).tocsr() for path in paths]
    shape = matrices[0].shape
    for path, matrix in zip(paths, matrices, strict=True):
        if matrix.shape != shape:
            raise LlardError(f"{path} has the shape {matrix.shape}, but {paths[0]} has {shape}.")
    train, valid, test = matrices
    # On booleans `a > b` is "in a and not in b": a pair that is in several parts stays in the earliest.
    train, valid, test = (
        pd.DataFrame(np.transpose(part.nonzero()), columns=["user", "item"], dtype=np.int64)
        for part in (train, valid > train, test > train + valid)
    )
    users, items = (_describe(count, known) for count, known in zip(shape, profiles, strict=True))
    items.insert(1, "title", "")
    dataset = Dataset(users, items, train, valid)
    return dataset, dataset.with_ids(test)


def _describe(count: int, profiles: pd.DataFrame | None) -> pd.DataFrame:
    """`profiles` is indexed by row number. Its ids are used only if they tell every row apart."""
    known = (pd.DataFrame() if profiles is None else profiles).reindex(index=range(count), columns=["id", "text"])
    ids = known["id"] if known["id"].nunique() == count else known.index.to_series()
    return pd.DataFrame({"id": ids.astype(str), "text": as_text(known["text"])})


def _read_profile_csv(path: Path) -> pd.DataFrame:
    columns = {"row": int, "id": str, "text": str}
    return pd.read_csv(path, header=0, names=list(columns), dtype=columns, index_col="row", keep_default_na=False)


def _read_profile_pickle(path: Path) -> pd.DataFrame:
    entries = load_pickle(path)
    if not isinstance(entries, Mapping) or not all(
        isinstance(row, int | np.integer) and isinstance(entry, Mapping) and "profile" in entry
        for row, entry in entries.items()
    ):
        raise LlardError(f"{path} must map each row number to a dict with a 'profile'.")
    return pd.DataFrame({"text": {row: entry["profile"] for row, entry in entries.items()}})
