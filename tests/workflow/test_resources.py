"""What jobs ask for, and the profiles. The cards are made up: no test here needs a GPU."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from snakemake import cli

from llard.workflow import FILES, machine, run
from llard.workflow.gpus import on_free_gpu, visible_gpus
from tests.workflow.project import ENCODER, SPLIT, TABLE, pending_jobs, write_split

CONFIG = {"datasets": {"tiny": SPLIT}, "knowledge": {"encoder": ENCODER}, "only": "gmf/llard", "protocols": "refit"}
CLUSTER = {"nodes": 100}
HOLD_A_CARD = """
import os, sys
from llard.workflow.gpus import on_free_gpu
with on_free_gpu(["3", "5", "3"]):
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def two_cards(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,GPU-b")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)


def on_gpu(jobs):
    return {job.rule.name for job in jobs if job.resources.get("gpu")}


def test_every_rule_declares_its_needs():
    rules = pending_jobs(None)[0].dag.workflow.rules
    assert [rule.name for rule in rules if not {"mem_mb", "runtime", "gpu"} <= set(rule.resources)] == ["all"]


def test_needs_grow_with_rows_and_attempts_and_time_stops_at_a_day():
    asked = pending_jobs(None)[0].rule.workflow.globals["machine"].resources(machine.TRAINING)
    for name, rows in [("small.parquet", 10), ("large.parquet", 2_000_000)]:
        pd.DataFrame({"user": [0] * rows}).to_parquet(name)
    Path("damaged.parquet").write_text("no table")
    small, large, damaged = (asked["mem_mb"]({}, [f"{name}.parquet"], 1) for name in ("small", "large", "damaged"))
    assert damaged == small < large - 1000
    assert asked["mem_mb"]({}, ["large.parquet"], 3) == pytest.approx(4 * large, abs=4)
    assert asked["runtime"]({}, ["large.parquet"], 1) < asked["runtime"]({}, ["large.parquet"], 2) == 1440


def test_jobs_take_turns_on_the_first_card(two_cards):
    write_split()
    jobs = pending_jobs(CONFIG)
    assert on_gpu(jobs) == {"text_vectors", "relations", "train", "refit"}
    assert jobs[0].dag.workflow.global_resources["gpu"].value == 1
    assert on_gpu(pending_jobs(CONFIG | {"device": "cpu"})) == {"text_vectors", "relations"}


def test_on_a_cluster_the_login_nodes_cores_and_cards_play_no_part(two_cards):
    write_split()
    jobs = pending_jobs(CONFIG, cores=64, limits=CLUSTER)
    assert {job.threads for job in jobs if job.rule.name == "train"} == {machine.TRAINING.threads}
    assert not on_gpu(jobs)
    assert "train" in on_gpu(pending_jobs(CONFIG | {"device": "cuda"}, limits=CLUSTER))


def test_cards_are_those_that_torch_can_use(two_cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, 1,-1,0")
    assert visible_gpus() == ["3", "1"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert visible_gpus() == ["0", "1"]


def test_jobs_get_different_cards_and_a_killed_one_frees_its_own(two_cards):
    def start():
        command, environment = [sys.executable, "-c", HOLD_A_CARD], os.environ | {"PYTHONPATH": str(FILES)}
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)

    with start() as first, start() as second:
        jobs = {job.stdout.readline().strip(): job for job in (first, second)}
        assert set(jobs) == {"3", "5"}
        jobs["5"].kill()
        jobs["5"].wait()
        with on_free_gpu(["3", "5", "3"]):
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "5"


def test_the_multi_gpu_profile_runs_a_job_on_each_card(two_cards):
    """Snakemake runs in this process, to see the cards. The jobs find none behind the names, and use the CPU."""
    write_split()
    Path("my.yaml").write_text(json.dumps(CONFIG | {"only": "gmf/normal", "seeds": [0, 1], "protocols": "strict"}))
    profile = ["--profile", str(FILES / "workflow/profiles/multi-gpu"), "--snakefile", str(FILES / "Snakefile")]
    parser, args = cli.parse_args([*profile, "--cores", "2", "--until", "train", "--configfile", "my.yaml"])
    assert cli.args_to_api(args, parser)
    logs = [log.read_text() for log in Path("results/logs").rglob("*.log")]
    assert sorted(card for log in logs for card in re.findall(r"has GPU (.+)\.", log)) == ["3", "GPU-b"]


@pytest.mark.parametrize("option", [["--profile", "workflow/profiles/slurm"], ["--profile=workflow/profiles/slurm"]])
def test_llard_run_finds_a_packaged_profile_and_leaves_the_cores_to_it(option, monkeypatch):
    commands = []
    monkeypatch.setattr(
        subprocess, "run", lambda command, check: commands.append(command) or subprocess.CompletedProcess(command, 0)
    )
    run([TABLE, *option])
    assert commands[0][-1].endswith(str(FILES / "workflow/profiles/slurm"))
    assert "--cores" not in commands[0]
