"""The workflow is run once. Most tests then change something in a copy of its folder, and ask what would rerun."""

import os
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
import yaml

from llard.reporting.results import load_entries
from llard.workflow import FILES, run
from tests.workflow.project import (
    ENCODER,
    SPLIT,
    TABLE,
    in_new_folder,
    make,
    pending,
    pending_jobs,
    run_here,
    settings_of,
    write_split,
)

CONFIG = {
    "datasets": {"tiny": SPLIT},
    "knowledge": {"encoder": ENCODER},
    "only": ["lightgcn/normal", "lightgcn/llard"],
    "settings": {
        "all": {"max_epochs": 6, "learning_rate": 0.02, "batch_size": 256},
        "llard": {"protocols": ["strict", "refit"]},
    },
    "tuned": False,
}
LLARD_RUNS = {"train": 1, "refit": 1, "rank": 2, "evaluate": 2, "table1": 1}
ALL_RUNS = {"train": 2, "refit": 1, "rank": 3, "evaluate": 3, "table1": 1}
SCORES = {"evaluate": 3, "table1": 1}
KNOWLEDGE = {"text_vectors": 2, "relations": 2}
EVERYTHING = {"prepare": 1, "given_test": 1} | KNOWLEDGE | ALL_RUNS


@pytest.fixture(scope="module")
def finished_folder(tmp_path_factory):
    with in_new_folder(tmp_path_factory) as folder:
        write_split()
        assert make(CONFIG) == 0
    return folder


def with_settings(selector, **values):
    return CONFIG | {"settings": CONFIG["settings"] | {selector: values}}


def test_the_table_has_a_row_for_each_method_and_protocol(finished):
    table = pd.read_csv(TABLE)
    columns = "dataset,backbone,method,recall@10,ndcg@10,recall@20,ndcg@20,protocol"
    assert ",".join(table.columns).startswith(columns)
    assert table[["method", "protocol", "preference_knowledge", "relation_knowledge"]].to_numpy().tolist() == [
        ["normal", "strict", "none", "none"],
        ["llard", "strict", "encoder", "encoder"],
        ["llard", "refit", "encoder", "encoder"],
    ]
    assert (table["recall@20"] > 0.6).all()  # Chance gives 0.3.
    assert table["epochs"][2] == table["epochs"][1]


def test_every_job_has_a_log_and_kept_to_its_threads(finished):
    logs = Path("results/logs")
    assert {rule: len(list(logs.glob(f"{rule}/**/*.log"))) for rule in EVERYTHING} == EVERYTHING | {"table1": 0}
    assert TABLE in (logs / "table1.log").read_text()
    results = load_entries(Path("results/runs").rglob("result.json"))
    assert {result.environment["threads"] for result in results if result.protocol == "strict"} == {1}


def test_a_second_run_does_nothing(finished):
    assert pending(CONFIG) == pending(CONFIG, limits={"nodes": 2}) == {}


def test_a_rule_can_be_rerun_alone(finished):
    (vectors,) = Path("results/knowledge").glob("*/*[!t]/vectors.safetensors")
    assert pending(CONFIG, target=str(vectors), forcetargets=True) == {"text_vectors": 1}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (with_settings("tiny/llard", learning_rate="1e-3"), LLARD_RUNS),
        (with_settings("normal", seeds=[0, 1]), {"train": 1, "rank": 1, "evaluate": 1, "table1": 1}),
        (CONFIG | {"knowledge": {"encoder": ENCODER, "candidates": 5}}, {"relations": 2} | LLARD_RUNS),
        (CONFIG | {"knowledge": {"encoder": ENCODER, "llm": {"model": "unused"}}}, {}),
        (CONFIG | {"datasets": {"tiny": SPLIT | {"max_text_length": 9}}}, EVERYTHING),
        (CONFIG | {"only": "lightgcn/normal"}, {"table1": 1}),
        (CONFIG | {"metrics": ["novelty@100"]}, SCORES),
        (CONFIG | {"metrics": ["novelty@101"]}, {"rank": 3} | SCORES),
    ],
)
def test_a_changed_setting_reruns_what_depends_on_it(finished, config, expected):
    assert pending(config) == expected


def test_other_settings_overwrite_no_run(finished):
    outputs = [Path(file) for job in pending_jobs(with_settings("tiny", dim=8)) for file in job.output]
    assert [path for path in outputs if path.exists()] == [Path(TABLE)]


@pytest.mark.parametrize(
    ("file", "expected"), [("train", EVERYTHING), ("test", {"given_test": 1, "rank": 3, "evaluate": 3, "table1": 1})]
)
def test_a_changed_file_reruns_what_depends_on_it(finished, file, expected):
    with Path(SPLIT[file]).open("a") as log:
        log.write("u0,i1\n")
    os.utime(SPLIT[file], (0, 0))  # As if an older file had been moved into its place.
    assert pending(CONFIG) == expected


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("llard/data/reading/log.py", EVERYTHING),
        ("llard/knowledge/vectors.py", KNOWLEDGE | LLARD_RUNS),
        ("llard/knowledge/similarity.py", {"relations": 2} | LLARD_RUNS),
        ("llard/models/llard.py", LLARD_RUNS),
        ("llard/models/deca.py", {}),
        ("llard/models/registry.py", {}),
        ("llard/evaluation/metrics.py", SCORES),
        ("llard_kernels/gpu/propagate.cu", {}),
        ("llard/knowledge/llm/asking.py", {}),
        ("llard/training/loop.py", ALL_RUNS),
        ("llard_kernels/cpu/hsic.py", LLARD_RUNS),
        ("llard_kernels/cpu/simd.py", ALL_RUNS),
        ("llard/reporting/table1.py", {"table1": 1}),
    ],
)
def test_changed_source_reruns_what_runs_it(finished, edit_source, file, expected):
    edit_source(file)
    assert pending(CONFIG) == expected


def test_comments_docstrings_and_reporting_retrain_nothing(finished, edit_source):
    for file in sorted(Path("source").rglob("*.py")):
        edit_source(file.relative_to("source"), '# A comment.\n"""A docstring."""')
    assert pending(CONFIG) == {}
    for file in sorted(Path("source/llard/reporting").rglob("*.py")):
        edit_source(file.relative_to("source"))
    assert pending(CONFIG) == SCORES


def test_a_new_metric_gets_a_column(finished):
    before = pd.read_csv(TABLE)
    run_here(pending_jobs(CONFIG | {"metrics": ["coverage@3", "mrr@10"]}))
    table = pd.read_csv(TABLE)
    assert table[before.columns].equals(before)
    assert ((table[["coverage@3", "mrr@10"]] > 0) & (table[["coverage@3", "mrr@10"]] <= 1)).all(axis=None)


def test_publishing_takes_the_finished_rows_and_trains_nothing(finished):
    assert make(with_settings("normal", seeds=[0, 1]), "publish") == 0
    table = pd.read_csv("results/reference/table1.csv")
    assert table["method"].tolist() == ["llard", "llard"]
    assert list(table.columns) == list(pd.read_csv(TABLE).columns)
    assert pd.read_csv("results/reference/figure4.csv")["users"].sum() == 120
    assert not Path("results/reference/table2.csv").exists()
    (result,) = load_entries([Path("results/reference/runs/tiny.lightgcn.llard.refit.json")])
    assert result.settings["method"]["learning_rate"] == 0.02
    assert result.environment["versions"]["torch"] == metadata.version("torch")


def test_bad_config_is_refused_before_any_job():
    write_split()
    with pytest.raises(Exception, match="Did you mean 'seeds'"):
        pending(CONFIG | {"seed": 1})
    assert not Path("results").exists()


def test_a_file_that_cannot_be_had_is_named_last(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("LLARD_MIRROR", str(tmp_path))
    assert run(["results/fetched/steam/trn_mat.pkl.json", "--configfile", "config/paper.yaml"]) == 1
    assert f"steam/trn_mat.pkl and save it as {tmp_path}/steam/trn_mat.pkl" in capfd.readouterr().err[-1000:]


@pytest.mark.parametrize(("file", "datasets"), [(None, {"movielens"}), ("reference.yaml", {"amazon", "yelp"})])
def test_a_named_config_inherits_nothing_from_the_default(file, datasets):
    trains = [job for job in pending_jobs(file and FILES / "config" / file) if job.rule.name == "train"]
    assert {job.wildcards.dataset.partition("-")[0] for job in trains} == datasets
    cap = yaml.safe_load((FILES / "config/config.yaml").read_text())["settings"]["all"]["max_epochs"]
    caps = {settings_of(job)["run"]["overrides"].get("max_epochs") for job in trains}
    assert (cap in caps) == (file is None)


@pytest.mark.parametrize(("seeds", "threads"), [([0], 8), ([0, 1, 2], 2), (list(range(9)), 1)])
def test_jobs_divide_the_cores(seeds, threads):
    write_split()
    jobs = pending_jobs(CONFIG | {"only": "gmf/normal", "seeds": seeds}, cores=8)
    assert [job.threads for job in jobs if job.rule.name == "train"] == [threads] * len(seeds)


def test_benchmarks_take_all_cores():
    assert [job.threads for job in pending_jobs(None, "results/benchmarks.csv", cores=8)] == [8]
