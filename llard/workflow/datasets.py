"""The kinds of dataset that a config can name: each one's settings, the files it needs, and how it is loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from llard.data import published
from llard.data.dataset import Dataset
from llard.data.filtering import k_core, merge_repeats
from llard.data.movielens import read_movielens
from llard.data.reading import Inputs, ReadingSettings, read_inputs
from llard.data.reading.sources import files_of
from llard.data.splits import Strategy, split, unseen_pairs, with_earlier_events
from llard.errors import LlardError
from llard.progress import say
from llard.registry import Registry
from llard.settings import REQUIRED, SettingError, Settings, require_known, setting


@dataclass(frozen=True, kw_only=True)
class DataSource(Settings):
    source: str = setting(REQUIRED, "The kind of dataset.")

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Any:
        """As the kind that `source` names."""
        if "source" not in values:
            raise SettingError(f"is required. Choose from: {', '.join(SOURCES)}.", "source")
        return super(DataSource, SOURCES.named(values["source"])).parse(values)

    def downloads(self) -> list[str]:
        return []

    def local_files(self) -> list[Path]:
        """The user's files that `load` reads."""
        return []

    def test_files(self) -> list[Path]:
        """Those from which a job of its own reads the test pairs, if `load` does not give them."""
        return []

    def has_text(self) -> bool:
        return True

    def identity(self) -> dict[str, Any]:
        """The settings that shape the training and validation pairs."""
        return self.as_dict()

    def load(self) -> tuple[Dataset, pd.DataFrame]:
        """The dataset and its test pairs."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Published(DataSource):
    name: str = setting(REQUIRED, "amazon, yelp or steam. By default, the dataset's own name.")
    profiles: bool = setting(True, "Also fetch the published profiles, which are the dataset's only text.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_known(self.name, published.DATASETS, "published dataset")

    def has_text(self) -> bool:
        return self.profiles

    def downloads(self) -> list[str]:
        return [f"{self.name}/{file}" for file in published.MATRICES + (published.PROFILES if self.profiles else ())]

    def load(self) -> tuple[Dataset, pd.DataFrame]:
        return published.load_published(self.name, profiles=self.profiles)


@dataclass(frozen=True, kw_only=True)
class RlmrecFolder(DataSource):
    folder: str = setting(REQUIRED, "The folder that holds trn_mat.pkl, val_mat.pkl and tst_mat.pkl.")

    @property
    def path(self) -> Path:
        return Path(self.folder).expanduser()

    def local_files(self) -> list[Path]:
        return [self.path / name for name in published.MATRICES] + self.present(published.RLMREC_PROFILES)

    def has_text(self) -> bool:
        return bool(self.present(published.RLMREC_PROFILES))

    def present(self, names: tuple[str, ...]) -> list[Path]:
        return [self.path / name for name in names if (self.path / name).exists()]

    def load(self) -> tuple[Dataset, pd.DataFrame]:
        return published.load_rlmrec(self.path)


@dataclass(frozen=True, kw_only=True)
class _SplitHere(DataSource):
    core: int = setting(5, "Keep the users and items that have at least this many pairs.", at_least=1)
    split: Strategy = setting("random", "How pairs are divided into training, validation and test parts.")
    split_seed: int = setting(0, "Seed of the split.", at_least=0)

    def _split(
        self, log: pd.DataFrame, events: pd.DataFrame, **catalogues: pd.DataFrame | None
    ) -> tuple[Dataset, pd.DataFrame]:
        kept = k_core(merge_repeats(log), self.core)
        say(f"The {self.core}-core keeps {len(kept):,} of {len(log):,} interactions.")
        if kept.empty:
            raise LlardError(f"No interaction is left in the {self.core}-core. Lower `core`.")
        dataset, test = split(kept, self.split, self.split_seed, **catalogues)
        return with_earlier_events(dataset, kept, events, self.split), test


@dataclass(frozen=True, kw_only=True)
class MovieLens(_SplitHere):
    min_rating: float = setting(3, "Lower ratings are dropped.", at_least=0, at_most=5)

    def load(self) -> tuple[Dataset, pd.DataFrame]:
        log, films = read_movielens()
        log = log[log["rating"] >= self.min_rating].assign(time=(log["time"] - pd.Timestamp(0)).dt.total_seconds())
        return self._split(log, log.assign(weight=1.0), items=films)


@dataclass(frozen=True, kw_only=True)
class OwnFiles(DataSource, ReadingSettings):
    items: str | None = setting(None, "A file of item ids with their text.")
    users: str | None = setting(None, "A file of user ids with their text.")

    def has_text(self) -> bool:
        return bool(self.items or self.users)

    def _read(self, log: str, valid: str | None = None) -> Inputs:
        inputs = read_inputs(log, self, valid=valid, items=self.items, users=self.users)
        say(inputs.describe())
        return inputs


@dataclass(frozen=True, kw_only=True)
class OwnLog(OwnFiles, _SplitHere):
    log: str = setting(REQUIRED, "The file of interactions.")

    def local_files(self) -> list[Path]:
        return _paths(self.log, self.items, self.users)

    def load(self) -> tuple[Dataset, pd.DataFrame]:
        inputs = self._read(self.log)
        # In a split by time, what a user did later must not decide which of their earlier likes are trained on.
        events, hindsight = inputs.log.events, self.split == "random"
        counted = events.counted() if hindsight else events.table[events.table["weight"] != 0]
        return self._split(events.pairs(hindsight=hindsight), counted, **inputs.catalogues())


@dataclass(frozen=True, kw_only=True)
class OwnSplit(OwnFiles):
    """The test file is read by a job of its own, so that replacing it trains nothing again."""

    train: str = setting(REQUIRED, "The file of training interactions.")
    valid: str | None = setting(None, "The file of validation interactions. Without it, a fifth of `train` is taken.")
    test: str = setting(REQUIRED, "The file of test interactions.")
    split_seed: int = setting(0, "Seed of that fifth.", at_least=0)

    def local_files(self) -> list[Path]:
        return _paths(self.train, self.valid, self.items, self.users)

    def test_files(self) -> list[Path]:
        """The training file sets the rating threshold that the test file is held to."""
        return _paths(self.train, self.test)

    def identity(self) -> dict[str, Any]:
        return self.as_dict() | {"test": ""}

    def load(self) -> tuple[Dataset, pd.DataFrame]:
        dataset = self._read(self.train, self.valid).dataset(self.split_seed)
        return dataset, pd.DataFrame(columns=["user", "item"], dtype=str)

    def load_test(self, dataset: Dataset) -> pd.DataFrame:
        test = read_inputs(self.train, self, test=self.test).test
        assert test is not None
        say(test.describe())
        return unseen_pairs(test.pairs, dataset)


SOURCES: Registry[type[DataSource]] = Registry(
    "source", {"movielens": MovieLens, "published": Published, "rlmrec": RlmrecFolder, "log": OwnLog, "split": OwnSplit}
)


def _paths(*names: str | None) -> list[Path]:
    """A folder or a pattern stands for its files."""
    return [path for name in names if name is not None for path in files_of(name)]
