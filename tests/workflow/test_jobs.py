"""What jobs are given, and single jobs run in this process."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from llard.data.knowledge import Knowledge
from llard.data.published import MATRICES
from llard.errors import LlardError
from llard.knowledge.published import VECTOR_FILES
from llard.workflow.datasets import DataSource
from llard.workflow.jobs import run_job
from tests.knowledge.fakes import topic_vectors
from tests.planted import planted_dataset
from tests.workflow.project import SPLIT, TABLE, by_rule, pending_jobs, run_here, settings_of, write_split

EVERY_TARGET = [TABLE, "results/report.html", "results/tuned.yaml", "table3"]


def jobs_of(data, target=TABLE, **config):
    return by_rule(pending_jobs({"datasets": {"amazon": data}, "only": "gmf/llard", **config}, target))


def test_training_is_not_given_the_test_pairs():
    jobs = jobs_of({"source": "published"}, EVERY_TARGET, protocols="refit")
    test = jobs["evaluate"][0].input.test
    assert {"train", "refit", "tune", "detect_noise"} <= set(jobs)
    assert {rule for rule in jobs for job in jobs[rule] if test in job.input} == {
        "rank",
        "evaluate",
        "table3",
        "html_report",
    }


def test_a_refit_rebuilds_only_the_encoders_knowledge():
    jobs = jobs_of(
        {"source": "published"}, protocols="refit", knowledge={"preference": "published", "relation": "encoder"}
    )
    (strict,), (refit,) = jobs["train"], jobs["refit"]
    assert (strict.input.vectors, strict.output.model) == (refit.input.vectors, refit.input.strict)
    assert {job.output.out: settings_of(job)["refit"] for job in jobs["relations"]} == {
        strict.input.relations: False,
        refit.input.relations: True,
    }


@pytest.mark.parametrize("preference", ["auto", "none"])
def test_a_method_that_needs_text_is_left_out_where_there_is_none(preference):
    jobs = jobs_of({"source": "published", "profiles": False}, only="gmf/rlmrec", knowledge={"preference": preference})
    assert list(jobs) == ["table1"]
    assert [row["method"] for row in settings_of(jobs["table1"][0])["found"]["omissions"]] == ["rlmrec"]


def test_one_set_of_shards_encodes_for_both_parts_of_the_knowledge_and_for_refits(monkeypatch):
    write_split()
    jobs = jobs_of(SPLIT, protocols="refit", shards=2)
    waiting, shards = jobs["text_vectors"] + jobs["relations"], jobs["encode_shard"]
    assert (len(shards), len(waiting)) == (2, 4)
    assert all(shard.output[0] in job.input for job in waiting for shard in shards)

    monkeypatch.setattr("llard.knowledge.encoder._load", lambda model: topic_vectors)
    run_here(jobs["prepare"] + shards)
    monkeypatch.setattr("llard.knowledge.encoder._load", pytest.fail)
    run_here(waiting)


def remember(identity: str, out: Path) -> None:
    out.write_text(identity)


def test_a_checkpoint_belongs_to_one_code_and_input():
    def identity(code, content):
        Path("dataset").mkdir(exist_ok=True)
        Path("dataset/valid").write_text(content)
        run_job(json.dumps([f"{__name__}:remember", {"code": code}]), json.dumps([{"out": "out"}, ["dataset"], []]))
        return Path("out").read_text()

    assert identity("a", "first") == identity("a", "first") not in (identity("b", "first"), identity("a", "second"))


def test_an_rlmrec_folder_without_text_trains_without_knowledge():
    dataset, _ = planted_dataset()
    for name, matrix in zip(MATRICES, [dataset.train_matrix, dataset.valid_matrix, dataset.valid_matrix], strict=True):
        Path(name).write_bytes(pickle.dumps(matrix))
    jobs = jobs_of({"source": "rlmrec", "folder": "."})
    run_here(jobs["prepare"] + jobs["text_vectors"] + jobs["relations"])
    given = jobs["train"][0].input
    assert Knowledge.load(Path(given.vectors), Path(given.relations)).sources == ("none", "none")
    for name, count in zip(VECTOR_FILES, dataset.shape, strict=True):
        Path(name).write_bytes(pickle.dumps(np.eye(count, 4)))
    assert "/published-" in jobs_of({"source": "rlmrec", "folder": "."})["train"][0].input.vectors


def test_a_log_is_filtered_by_rating_before_its_core_is_taken():
    rows = [(user, item, 2 if (user, item) == ("c", "x") else 4) for user in "abc" for item in "xy"]
    pd.DataFrame(rows, columns=["user", "item", "rating"]).to_csv("log.csv", index=False)
    dataset, test = DataSource.parse({"source": "log", "log": "log.csv", "core": 2}).load()
    assert dataset.users["id"].tolist() == ["a", "b"]
    assert len(dataset.train) + len(dataset.valid) + len(test) == 4
    with pytest.raises(LlardError, match="Lower `core`"):
        DataSource.parse({"source": "log", "log": "log.csv"}).load()


def test_in_a_split_by_time_a_later_return_does_not_change_what_is_trained_on():
    log = pd.DataFrame({"user": "u", "item": list("abcdea"), "quantity": [1] * 5 + [-1], "time": range(6)})
    log.to_csv("log.csv", index=False)
    dataset, _ = DataSource.parse({"source": "log", "log": "*.csv", "core": 1, "split": "time"}).load()
    assert dataset.with_ids(dataset.train)["item"].tolist() == list("abc")


def test_a_split_without_a_validation_file_holds_out_training_pairs():
    write_split()
    dataset, _ = DataSource.parse(SPLIT | {"valid": None}).load()
    assert len(dataset.valid) == pytest.approx(len(dataset.train) / 4, rel=0.2)
