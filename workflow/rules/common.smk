# What all rules share. A rule names its files, and `call` names its function and settings: see docs/workflow.md.

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from llard.errors import LlardError
from llard.knowledge.shared_cache import mark_cache
from llard.provenance import Source, hash_values
from llard.workflow import jobs, show_failures
from llard.workflow.experiments import Experiments, shaping
from llard.workflow.machine import *

try:
    experiments = Experiments(config)
    settings = experiments.config
    machine = Machine(workflow, settings.device)
except LlardError as error:
    raise WorkflowError(f"Bad config: {error}") from None

source = Source(gpu=machine.may_train_on_gpu)
call = partial(jobs.call, source, machine.seats)
RUN = "printf '%s\\n' {params.job:q} {params.files:q} | {PYTHON} -m llard.workflow.jobs > {log:q} 2>&1"

DATASET = "results/datasets/{dataset}"


wildcard_constraints:
    dataset=r"[\w-]+-[0-9a-f]{10}(?:-noise-[^/]+)?",
    clean=r"[\w-]+-[0-9a-f]{10}",
    knowledge=r"[^/]+",
    model=r"[^/]+",
    seed=r"\d+",
    protocol="strict|refit",
    shard=r"\d+-of-\d+",


def dataset_of(wildcards):
    return experiments.of(wildcards.get("dataset") or wildcards.clean)


def test_pairs(dataset):
    """Only the rules `rank` and `evaluate` and the tables are given these."""
    folder = "given_tests" if dataset.data.test_files() else "tests"
    return f"results/{folder}/{experiments.dataset_folder(replace(dataset, false_pairs=0))}.parquet"


def fetched(names):
    return expand("results/fetched/{file}.json", file=names)


def shards(rule, folder):
    """The jobs that fill the cache for a rule. One shard needs no job of its own."""
    numbers = range(1, settings.shards + 1) if settings.shards > 1 else []
    return [f"results/shards/{rule}_shard/{folder}/{number}-of-{settings.shards}.done" for number in numbers]


onstart:
    if machine.is_cluster:
        mark_cache()


onerror:
    show_failures(workflow)
