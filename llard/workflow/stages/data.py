from pathlib import Path

from llard.data import downloads
from llard.data.dataset import Dataset, save_test_pairs
from llard.data.noise import with_false_pairs
from llard.files import Format
from llard.progress import say
from llard.workflow.datasets import DataSource, OwnSplit

_RECEIPT = Format("download receipt", 1)


def fetch(name: str, receipt: Path) -> None:
    """The file stays in the cache or the mirror, where Snakemake cannot delete it. The output only says so."""
    say(f"{name} is at {downloads.fetch(name)}")
    _RECEIPT.write_json(receipt, {"address": downloads.address(name), "git_blob_hash": downloads.CHECKSUMS[name]})


def prepare(data: DataSource, dataset: Path, test: Path) -> None:
    loaded, pairs = data.load()
    loaded.save(dataset)
    save_test_pairs(test, pairs)
    say(f"{len(loaded.users):,} users, {len(loaded.items):,} items.")
    say(f"Pairs: {len(loaded.train):,} training, {len(loaded.valid):,} validation, {len(pairs):,} test.")


def given_test(data: OwnSplit, dataset: Path, test: Path) -> None:
    save_test_pairs(test, data.load_test(Dataset.load(dataset)))


def add_noise(clean: Path, noisy: Path, share: float, seed: int) -> None:
    with_false_pairs(Dataset.load(clean), share, seed).save(noisy)
