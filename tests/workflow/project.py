"""A folder with a tiny split and a config, in which the real workflow runs offline."""

import json
import zlib
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ConfigSettings, DAGSettings, OutputSettings, ResourceSettings

from llard.knowledge.encoder import cached_vectors
from llard.workflow import FILES, run
from llard.workflow.jobs import run_job
from tests.planted import planted_dataset

ENCODER = "word-counts"
TABLE = "results/table1.csv"
SPLIT = {"source": "split", "train": "train.csv", "valid": "valid.csv", "test": "my test.csv", "items": "items.csv"}


def word_counts(text):
    return np.bincount([zlib.crc32(word.encode()) % 32 for word in text.split()], minlength=32).astype(np.float32)


def write_split(**size):
    """Into the current folder. The items' vectors are put in the cache, so that no real encoder is loaded."""
    dataset, test = planted_dataset(**size)
    for name in ("train", "valid"):
        pairs = getattr(dataset, name).astype(str)
        pd.DataFrame({"user": "u" + pairs["user"], "item": "i" + pairs["item"]}).to_csv(SPLIT[name], index=False)
    test.to_csv(SPLIT["test"], index=False)
    dataset.items.rename(columns={"id": "item"})[["item", "text"]].to_csv(SPLIT["items"], index=False)
    cached_vectors(ENCODER, dataset.items["text"].tolist(), lambda texts, keep: keep(texts, map(word_counts, texts)))


@contextmanager
def in_new_folder(tmp_path_factory):
    """For a fixture that outlives a test, and with it the test's own folder and caches."""
    folder = tmp_path_factory.mktemp("finished run")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("LLARD_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield folder


def _config_file(config):
    Path("my.yaml").write_text(json.dumps(config))
    return Path("my.yaml")


def make(config, target=TABLE):
    """Run the workflow in the current folder, and return its exit status."""
    return run([target, "--cores", "2", "--configfile", str(_config_file(config))])


def pending_jobs(config, target=TABLE, cores=2, limits=None, **dag_settings):
    """A dry run, in this process, which has torch loaded already. `config` may also be a file, or None."""
    files = [_config_file(config)] if isinstance(config, dict) else list(filter(None, [config]))
    targets = {target} if isinstance(target, str) else set(target)
    with SnakemakeApi(OutputSettings(dryrun=True)) as api:
        resources = ResourceSettings(cores=cores, **limits or {})
        workflow = api.workflow(resources, ConfigSettings(configfiles=files), snakefile=FILES / "Snakefile")
        workflow.dag(DAGSettings(targets=targets, **dag_settings)).execute_workflow(executor="dryrun")
        jobs = list(workflow._workflow.dag.needrun_jobs(exclude_finished=False))
        for job in jobs:
            job.reset_params_and_resources()  # As the scheduler does before it starts one.
        return jobs


def pending(config, **options):
    """How many jobs each rule would run."""
    return dict(Counter(job.rule.name for job in pending_jobs(config, **options)))


def settings_of(job):
    return json.loads(job.params.job)[1]


def run_here(jobs):
    """Run planned jobs in this process, each after those that it needs, which spares starting Python for each."""
    done = set()

    def run_after_inputs(job):
        if job not in done:
            done.add(job)
            for dependency in set(job.dag.dependencies[job]) & set(jobs):
                run_after_inputs(dependency)
            for output in job.output:
                Path(output).parent.mkdir(parents=True, exist_ok=True)
            run_job(job.params.job, job.params.files)

    for job in jobs:
        run_after_inputs(job)


def by_rule(jobs):
    found = {}
    for job in jobs:
        found.setdefault(job.rule.name, []).append(job)
    return found
