"""The CSV files of tables, searches and measurements."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from llard.files import replacing


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        frame.to_csv(scratch, index=False, float_format="%.4f")


def read_as_text(paths: Iterable[Path]) -> pd.DataFrame:
    """The rows of all these CSV files. They stay text, so that writing them again changes nothing."""
    frames = [pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
