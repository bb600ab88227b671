from llard.data import downloads
from llard.data.dataset import Dataset, save_test_pairs
from llard.data.noise import with_false_pairs
from llard.files import Format
from llard.progress import say
from llard.workflow.datasets import OwnSplit, parse_source
from llard.workflow.job import Job

_RECEIPT = Format("download receipt", 1)


def fetch(job: Job) -> None:
    """The file stays in the cache or the mirror, where Snakemake cannot delete it. The output only says so."""
    name = job.settings["name"]
    say(f"{name} is at {downloads.fetch(name)}")
    facts = {"address": downloads.address(name), "git_blob_hash": downloads.CHECKSUMS[name]}
    _RECEIPT.write_json(job.outputs["receipt"], facts)


def prepare(job: Job) -> None:
    dataset, test = parse_source(job.settings["data"]).load()
    dataset.save(job.outputs["train"].parent)
    save_test_pairs(job.outputs["test"], test)
    say(f"{len(dataset.users):,} users, {len(dataset.items):,} items.")
    say(f"Pairs: {len(dataset.train):,} training, {len(dataset.valid):,} validation, {len(test):,} test.")


def given_test(job: Job) -> None:
    save_test_pairs(job.outputs["test"], OwnSplit.parse(job.settings["data"]).load_test(load_dataset(job)))


def add_noise(job: Job) -> None:
    clean = load_dataset(job)
    noisy = with_false_pairs(clean, job.settings["false_pairs"], job.settings["noise_seed"])
    noisy.save(job.outputs["train"].parent)
    say(f"Added {len(noisy.train) - len(clean.train):,} false pairs to {len(clean.train):,} training pairs.")


def load_dataset(job: Job, *, merged: bool = False) -> Dataset:
    dataset = Dataset.load(job.inputs["train"].parent)
    return dataset.merged() if merged else dataset
