"""The jobs that fetch and prepare a dataset."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from llard.workflow import layout
from llard.workflow.config import NamedDataset
from llard.workflow.datasets import OwnFiles, OwnSplit
from llard.workflow.job import hash_values
from llard.workflow.plan.jobs import Files, Jobs, unnamed


def dataset_key(dataset: NamedDataset) -> str:
    noise = f"-noise-{dataset.false_pairs}-{dataset.noise_seed}" if dataset.false_pairs else ""
    return f"{dataset.name}-{hash_values(dataset.data.identity())}{noise}"


def add_downloads(jobs: Jobs, names: Iterable[str]) -> list[Path]:
    return [jobs.add(layout.FETCH, name, {}, {"name": name})["receipt"] for name in names]


def add_dataset(jobs: Jobs, dataset: NamedDataset) -> tuple[Files, Path]:
    """The dataset's tables, and apart from them its test pairs."""
    data, key = dataset.data, dataset_key(dataset)
    if dataset.false_pairs:
        clean, test = add_dataset(jobs, replace(dataset, false_pairs=0))
        return jobs.add(layout.ADD_NOISE, key, clean, dataset.noise()), test
    inputs = unnamed(add_downloads(jobs, data.downloads()) + data.local_files())
    code = layout.READING_CODE if isinstance(data, OwnFiles) else ()
    tables = jobs.add(layout.PREPARE, key, inputs, {"data": data.identity()}, code=code)
    test = tables.pop("test")
    if isinstance(data, OwnSplit):
        test = jobs.add(layout.GIVEN_TEST, key, tables | unnamed(data.test_files()), {"data": data.as_dict()})["test"]
    return tables, test
