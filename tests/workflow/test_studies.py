"""Tuning, Tables 2 to 4, the figures and the report. Snakemake plans the jobs, and they run in this process."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from llard.errors import LlardError
from llard.reporting.__main__ import publish_results
from llard.reporting.exhibits import FILES
from llard.workflow import config as config_module
from llard.workflow.stages import tuning
from tests.workflow.project import (
    ENCODER,
    SPLIT,
    by_rule,
    in_new_folder,
    pending,
    pending_jobs,
    run_here,
    settings_of,
    write_split,
)

CONFIG = {
    "datasets": {"tiny": SPLIT},
    "knowledge": {"encoder": ENCODER},
    "only": ["lightgcn/normal", "lightgcn/llard", "lightgcn/llard-plus"],
    "settings": {"all": {"max_epochs": 2, "learning_rate": 0.02}},
    "tuned": False,
    "trials": 2,
    "figure3": {"shares": [0, 0.2], "methods": ["normal", "llard"]},
    "noise_detection": {"epochs": 2},
}
AMAZON = {"datasets": {"amazon": {"source": "published"}}, "knowledge": {"relation": "published"}}


@pytest.fixture(scope="module")
def finished_folder(tmp_path_factory):
    with in_new_folder(tmp_path_factory) as folder:
        write_split(items=160)
        run_here(pending_jobs(CONFIG, ["results/tuned.yaml", "results/report.html", "table1_text", *FILES]))
    return folder


def jobs_of(config, rule, target=None):
    return by_rule(pending_jobs(config, target or rule, forceall=True))[rule]


def test_the_tables_and_figures_agree_with_table1(finished):
    table1, table2, table3, figure3, figure4 = (
        pd.read_csv(f"results/{name}.csv") for name in ("table1", "table2", "table3", "figure3", "figure4")
    )
    normal, llard, plus = table1["recall@20"]
    assert table2["recall@20"][0] == llard
    assert table2["variant"].tolist() == ["full", "no-compression", "no-knowledge", "no-preference", "no-relation"]
    assert table3.iloc[0].tolist() == ["tiny", 120, 160, 1440, 960, 240, 240, 0.075]
    assert figure3["relation_knowledge"].tolist() == ["none", "none", "encoder", "encoder"]
    assert figure3["recall@20"][0] == normal != figure3["recall@20"][1]
    assert figure4["recall@20"].tolist() == pytest.approx([normal, llard, plus], abs=1e-4)
    assert "relation knowledge is encoder" in Path("results/figure5.md").read_text()
    assert Path("results/figure3.png").read_bytes().startswith(b"\x89PNG")


def test_the_report_has_every_part_and_fetches_nothing(finished):
    page = Path("results/report.html").read_text()
    assert re.findall(r'<h2 id="(\w+)"', page) == [*FILES, "curves", "settings", "machines"]
    assert set(re.findall(r'(?:src|href)="(#|[^:"]*)', page)) == {"#", "data"}


def test_the_chosen_settings_can_be_read_as_the_tuned_file(finished, monkeypatch, tmp_path):
    trials = pd.read_csv("results/tuning.csv")
    assert trials["trial"].tolist() == [1, 2] * 3
    best = trials[trials["method"] == "normal"].nlargest(1, "validation_recall@20").iloc[0]
    shutil.copytree("results", "config", ignore=lambda _, names: set(names) - {"tuned.yaml"})
    monkeypatch.setattr(config_module, "FILES", tmp_path)
    (job,) = jobs_of(CONFIG | {"tuned": True, "settings": {}, "only": "lightgcn/normal"}, "train", "table1")
    run = settings_of(job)["run"]
    assert run["overrides"].items() >= json.loads(best["settings"]).items()


def test_a_search_starts_from_the_config_and_seed_0_and_not_from_the_tuned_file(monkeypatch, tmp_path):
    Path("config").mkdir()
    Path("config/tuned.yaml").write_text(yaml.safe_dump({"normal": {"l2": 0.5}}))
    monkeypatch.setattr(config_module, "FILES", tmp_path)
    config = AMAZON | {"only": ["gmf/normal", "popular"], "seeds": [3, 4], "settings": {"all": {"dim": 5}}}
    (job,) = jobs_of(config | {"protocols": ["strict", "refit"]}, "tune", "tuned")
    run = settings_of(job)["run"]
    assert (run["seed"], run["overrides"]["dim"], run["overrides"]["l2"], settings_of(job)["budget"]) == (0, 5, 1e-4, 4)


def test_a_larger_budget_continues_a_search(finished, monkeypatch):
    fits, fit = [], tuning.pipeline.select
    monkeypatch.setattr(tuning.pipeline, "select", lambda *args: fits.append(1) or fit(*args))
    (job,) = jobs_of(CONFIG | {"trials": 3, "only": "lightgcn/normal"}, "tune", "tuned")
    Path(job.output.trials).unlink()  # As Snakemake does.
    run_here([job])
    assert (len(fits), len(pd.read_csv(job.output.trials))) == (1, 3)


def test_table2_adds_four_runs_to_table1():
    jobs = pending(AMAZON | {"only": "lightgcn/llard"}, target=["results/table1.csv", "results/table2.csv"])
    assert jobs["train"] == 5


def test_each_point_of_figure3_has_knowledge_from_its_own_log_and_sees_no_test_pair():
    jobs = by_rule(pending_jobs(AMAZON | {"only": "llard", "seeds": [0, 1], "figure3": {"seeds": [1]}}, "figure3"))
    shares = [settings_of(job)["about"]["settings"]["data"].get("false_pairs", 0) for job in jobs["evaluate"]]
    assert sorted(shares) == [0, 0.05, 0.1, 0.15, 0.2]
    assert len({job.input.dataset for job in jobs["train"]}) == 5
    (test,) = {job.input.test for job in jobs["evaluate"]}
    assert not any(test in job.input for job in jobs["add_noise"])
    for job in jobs["train"]:
        for part, rule, name in [("vectors", "text_vectors", "preference"), ("relations", "relations", "relation")]:
            (source,) = (other for other in jobs[rule] if other.output.out == job.input[part])
            assert source.input.dataset == job.input.dataset
            assert knowledge_settings(source).items() >= {name: "auto", "user_text": False}.items()


def knowledge_settings(job):
    return json.loads(job.params.files)[0]["settings"]


def test_figure5_does_not_use_published_knowledge_which_has_no_reasons():
    assert knowledge_settings(*jobs_of(AMAZON, "relations", "figure5"))["relation"] == "auto"


def test_publishing_gives_the_same_tables_and_figures(finished):
    run_here(jobs_of(CONFIG, "publish"))
    for name in ["table1.csv", "tuning.csv", *(name for names in FILES.values() for name in names)]:
        assert Path("results/reference", name).read_bytes() == Path("results", name).read_bytes(), name


def test_result_files_are_published_where_their_settings_say(finished):
    jobs = by_rule(pending_jobs(CONFIG, ["table1", "table2", "figure3"], forceall=True))
    table1, table2, figure3 = (list(map(Path, jobs[rule][0].input)) for rule in ("table1", "table2", "figure3"))
    with pytest.raises(LlardError, match="must differ by seed, and by nothing else"):
        publish_results(table1 + figure3, Path("out"))
    with pytest.raises(LlardError, match="no point of Figure 3"):
        publish_results(table1, Path("out"), clean_points=True)
    assert not Path("out").exists()
    publish_results(figure3[::2], Path("out"), clean_points=True)
    publish_results([table1[0], table1[2], *table2, *figure3[1::2]], Path("out"))
    for name in ("table1.csv", "table2.csv", "figure3.csv"):
        assert Path("out", name).read_text() == Path("results", name).read_text()
    with pytest.raises(LlardError, match="Add --clean-points"):
        publish_results([figure3[2]], Path("out"))


def test_the_audit_is_measured_beside_its_rivals_and_each_ablation_changes_one_setting(finished):
    found = pd.read_csv("results/noise_detection.csv").set_index(["noise", "score"])
    assert found["auc"].unstack().columns.tolist() == ["audit", "gate", "popularity", "training loss"]
    assert (found["auc"][:, "audit"] > 0.85).tolist() == [True, True]
    assert set(found["noise_pairs"]) == {96}
    ablations = pd.read_csv("results/plus_ablation.csv")
    assert ablations["variant"].tolist()[:2] == ["full", "no-judge"]
    assert ablations["note"].isna().all()
