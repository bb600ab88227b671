"""That the benchmarks compare like with like and report it rightly. No test here asserts a speed."""

import json
import time

import pandas as pd
import pytest
import torch

from llard import benchmarks
from llard.benchmarks import kernels, output, training
from llard.benchmarks.measurement import OURS, Measurement, Options
from llard.benchmarks.timing import peak_megabytes, race
from llard.errors import LlardError
from llard.reporting.exhibits import build
from llard.reporting.reference import load_published
from llard_kernels import Graph
from tests.planted import planted_dataset

CPU = torch.device("cpu")


@pytest.fixture
def briefly(monkeypatch):
    """Each contender runs once, and nothing is compiled."""
    for suite in (kernels, training):
        monkeypatch.setattr(
            suite, "race", lambda case, size, calls, device, seconds=0: race(case, size, calls, device, 1e-9)
        )
    monkeypatch.setattr("llard.benchmarks.rivals.compiled", lambda function: function)
    monkeypatch.setattr(torch.compiler, "reset", lambda: None)
    monkeypatch.setattr(kernels, "find_spec", lambda _: None)


def test_every_rival_computes_the_same_values_and_gradients(briefly):
    graph = Graph.from_edges(40, *torch.randint(40, (2, 150), generator=torch.Generator().manual_seed(0)))
    found = [
        *kernels.time_losses(70, 20, CPU),
        *kernels.time_propagation("", graph, 20),
        *kernels.time_gate("", graph, 20),
    ]
    assert len(found) == 19
    assert [each for each in found if not each.error < 1e-4] == []


def test_a_wrong_rival_shows_its_error_and_a_broken_one_its_cause(briefly):
    contenders = {OURS: torch.sin, "wrong": torch.tanh, "broken": lambda x: 1 / 0}
    found = {each.implementation: each for each in kernels.compare("", "", contenders, [torch.ones(3)])}
    assert found["wrong"].error > 0.05
    assert found["broken"].seconds is None
    assert "ZeroDivisionError" in found["broken"].note


def test_the_speedup_is_against_the_fastest_alternative():
    times = [("a", OURS, 2), ("a", "slow", 9), ("a", "fast", 1), ("a", "broken", None), ("b", OURS, 5)]
    rows = [("suite", Measurement(case, "", name, seconds)) for case, name, seconds in times]
    table = output.as_table(rows, Options(CPU, (), False))
    assert table[["best_other", "speedup"]].dropna().to_numpy().tolist() == [["fast", 0.5]]


def test_a_race_and_a_peak_see_what_a_call_does():
    assert race("", "", {OURS: lambda: time.sleep(0.02)}, seconds=0.05)[0].seconds >= 0.02
    peak = peak_megabytes(lambda: torch.ones(25_000_000))
    assert peak is None or 95 < peak < 130


def test_the_command_prints_json_and_writes_a_table_and_a_plot(briefly, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(training, "dataset_named", lambda _: planted_dataset()[0])
    assert benchmarks.main(["training", "--quick", "--json", "--device", "cpu", "--out", f"{tmp_path}/b.csv"]) == 0
    printed = pd.DataFrame(json.loads(capsys.readouterr().out))
    assert printed["best_other"].dropna().tolist() == ["PyTorch", "PyTorch", "matmul + mask + topk"]
    assert pd.read_csv(tmp_path / "b.csv")["seconds"].tolist() == pytest.approx(printed["seconds"].tolist(), rel=1e-3)
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


def test_a_published_table4_shows_the_benchmarks_in_its_folder_by_device(briefly, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "dataset_named", lambda _: planted_dataset()[0])
    assert benchmarks.main(["training", "--quick", "--device", "cpu", "--out", f"{tmp_path}/benchmarks.csv"]) == 0
    timed = pd.read_csv(tmp_path / "benchmarks.csv")
    timed["seconds"] = [4, 40, 1, 3, *timed["seconds"][4:]]  # Ours and then PyTorch's, for LLaRD and for Normal.
    timed.to_csv(tmp_path / "benchmarks.csv", index=False)
    timed.assign(device="A card", seconds=0.5).to_csv(tmp_path / "benchmarks-gpu.csv", index=False)
    table4 = build("table4", load_published(tmp_path, {"normal": "Normal", "llard": "LLaRD"}))
    assert table4.data[["method", "seconds_per_epoch", "times_llard"]].to_numpy().tolist() == [
        *(["llard", 0.5, 1], ["normal", 0.5, 1]),
        *(["llard", 4, 1], ["normal", 1, 0.25]),
    ]
    assert len(table4.tables) == 2
    timed.assign(device="A card").to_csv(tmp_path / "benchmarks-again.csv", index=False)
    with pytest.raises(LlardError, match="on A card"):
        build("table4", load_published(tmp_path, {}))


def test_an_unknown_suite_is_refused(capsys):
    assert benchmarks.main(["kernel"]) == 1
    assert "Did you mean 'kernels'" in capsys.readouterr().err
