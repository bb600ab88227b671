import io
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from llard import Recommender
from llard.cli import output
from tests.shop import QUICK

QUICKLY = [f"--set={key}={value}" for key, value in QUICK.items()]
FORMULAS = ["=1+1", "-2+3", "@SUM(A1)", "+A1"]
ODD_IDS = ["007", "7", "0", "NA", "1e3", "9007199254740993", "书", *FORMULAS, "-5", "+49.5", 'a "b", c', "c\rd"]


def table(text):
    return pd.read_csv(io.StringIO(text, newline=""), dtype=str, keep_default_na=False)


def in_new_process(prelude, *args, **environment):
    code = f"{prelude}\nfrom llard.cli import main\nmain()"
    command = [sys.executable, "-c", code, *args]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def test_help_loads_nothing_heavy():
    prelude = "import sys; sys.modules.update(dict.fromkeys(['numpy', 'pandas', 'pyarrow', 'torch']))"
    assert "recommend" in in_new_process(prelude, "--help").stdout


def test_inspect(llard):
    Path("rated.csv").write_text("userId;movieId;rating\n1;1;4,5\n1;1;5\n1;2;1\n2;3;3\n")
    facts = json.loads(llard("inspect", "rated.csv", "--json"))
    assert (facts["users"], facts["items"], facts["interactions"], facts["rows"]) == (2, 2, 2, 4)
    assert "Set apart 2: rating below 4" in llard("inspect", "rated.csv", "--min-rating", "4")


def test_fit_evaluate_recommend_and_export(llard, monkeypatch):
    assert llard("fit", "log.csv", "--out", "m", "--epochs", "30", *QUICKLY) == ""
    assert json.loads(llard("evaluate", "m", "test.csv"))["recall@10"] > 0.9
    model = Recommender.load("m")
    monkeypatch.setattr(output, "_ROWS_PER_BLOCK", 1)
    assert llard("recommend", "m", "-k", "3") == model.recommend(k=3).to_csv(index=False)
    assert llard("similar", "m", "--item", "i4") == model.similar_items("i4").to_csv(index=False)
    Path("stock.txt").write_bytes(b"\xef\xbb\xbfi4\r\n\r\ni8 \r\ni12\r\n")
    lists = table(llard("recommend", "m", "--history", "i4", "--only-file", "stock.txt", "--exclude", "i8"))
    assert lists[["user", "item"]].to_numpy().tolist() == [["(new)", "i12"]]
    llard("export", "m", "--out", "vectors")
    exported = pd.read_parquet("vectors/item_vectors.parquet")
    np.testing.assert_array_equal(np.stack(exported["vector"]), model.item_vectors().loc[exported["id"]])


def test_ids_come_back_as_given_but_a_spreadsheet_runs_none(llard):
    pd.DataFrame({"user": ODD_IDS, "item": ODD_IDS}).to_csv("odd.csv", index=False, quoting=1)
    pd.DataFrame({"item": ["007", "7"], "title": ["=SUM(A1)", "Fine"]}).to_csv("items.csv", index=False)
    llard("fit", "odd.csv", "--items", "items.csv", "--out", "m", "--method", "popular")
    lists = table(llard("recommend", "m", "--titles", "-k", "20"))
    pairs = {(user, item) for user in ODD_IDS for item in ODD_IDS if user != item}
    shown = {id_: f"'{id_}" if id_ in FORMULAS else id_ for id_ in ODD_IDS}
    assert set(zip(lists["user"], lists["item"], strict=True)) == {(shown[user], shown[item]) for user, item in pairs}
    records = map(json.loads, llard("recommend", "m", "-k", "20", "--format", "jsonl").splitlines())
    assert {(record["user"], record["item"]) for record in records} == pairs
    llard("recommend", "m", "-k", "20", "--titles", "--out", "lists.parquet")
    exact = pd.read_parquet("lists.parquet")
    assert (set(zip(exact["user"], exact["item"], strict=True)), set(exact["title"])) == (
        pairs,
        {"=SUM(A1)", "Fine", ""},
    )
    assert set(lists["title"]) == {"'=SUM(A1)", "Fine", ""}


def test_unknown_users(llard):
    llard("fit", "log.csv", "--out", "m", "--method", "popular")
    assert set(table(llard("recommend", "m", "--user", "nobody", "--user", "u1"))["user"]) == {"u1"}
    assert "'nobody'" in llard.err
    assert "no user 'nobody'" in llard("recommend", "m", "--user", "nobody", fails=True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("fit gone.csv --out m", "gone.csv does not exist"),
        ("fit log.csv --out .", "not a model folder"),
        ("fit log.csv --out m --set dim", "KEY=VALUE"),
        ("fit log.csv --out m --set dimm=3", "Did you mean 'dim'"),
        ("fit log.csv --out m --seed 1 --set seed=2", "set twice"),
        ("fit log.csv --out m --knowledge encoder", "needs text"),
        ("fit log.csv --out m --device tpu", "Unknown device"),
        ("recommend m", "m does not exist"),
        ("inspect *.tsv", "Nothing matches"),
    ],
)
def test_a_mistake_ends_in_a_message_and_writes_nothing(llard, args, message):
    assert message in llard(*args.split(), fails=True)
    assert sorted(os.listdir()) == ["log.csv", "test.csv"]  # noqa: PTH208


def test_settings_are_listed_with_their_meanings(llard):
    assert "ridge = 20.0" in llard("settings", "--method", "ease")


@pytest.mark.parametrize(("command", "target"), [("run", "llard.workflow.run"), ("bench", "llard.benchmarks.main")])
def test_arguments_are_passed_on_as_typed(llard, monkeypatch, command, target):
    args, received = ["-n", "--help", "--", "a b"], []
    monkeypatch.setattr(target, lambda args: received.append(args) or 3)
    assert llard(command, *args, fails=True) == 3
    assert received == [args]


KILLED_AT_SAVE = """
import os, signal
from llard.training import checkpoint
checkpoint.SECONDS_BETWEEN_SAVES = 0
save = checkpoint.Checkpoint.save_if_due
def save_and_die(self, history):
    save(self, history)
    if len(history.epochs) == 2 and "validation" not in history.epochs[0]:
        os.kill(os.getpid(), signal.SIGKILL)
checkpoint.Checkpoint.save_if_due = save_and_die
"""


@pytest.mark.parametrize(("method", "fits"), [("llard-plus", 1), ("simgcl", 2)])
def test_a_killed_fit_resumes_and_ends_as_an_unbroken_one(llard, method, fits):
    """With two fits, the kill comes in the second, on all rows, so both have something to resume."""
    args = ["fit", "log.csv", *QUICKLY, "--set=max_epochs=6", f"--method={method}", "--out"]
    assert in_new_process(KILLED_AT_SAVE, *args, "resumed").returncode == -signal.SIGKILL
    assert not Path("resumed").exists()
    llard(*args, "resumed")
    assert llard.err.count("Resuming after epoch") == fits
    llard(*args, "unbroken")
    assert llard("recommend", "resumed") == llard("recommend", "unbroken")
    assert sorted(os.listdir()) == ["log.csv", "resumed", "test.csv", "unbroken"]  # noqa: PTH208


NO_PICKLE_OR_GPU = """
import sys
sys.modules.update(cupy=None, triton=None)
def refuse_pickles(event, args):
    if event == "pickle.find_class":
        raise SystemExit(f"Unpickled {args}")
import llard.recommender
load = llard.recommender.Recommender.load
def load_without_pickles(folder):
    guarding.append(True)
    model = load(folder)
    guarding.clear()  # numba's own cache is pickled.
    return model
guarding = []
sys.addaudithook(lambda *event: guarding and refuse_pickles(*event))
llard.recommender.Recommender.load = load_without_pickles
"""
ON_GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))


@pytest.mark.parametrize("device", ["cpu", ON_GPU])
def test_a_model_loads_in_a_new_process_with_no_pickle_and_no_gpu(llard, device):
    model = Recommender(epochs=3, device=device, **QUICK).fit("log.csv")
    model.save("m")
    result = in_new_process(NO_PICKLE_OR_GPU, "recommend", "m", CUDA_VISIBLE_DEVICES="")
    assert result.stdout == model.recommend().to_csv(index=False), result.stderr


@pytest.mark.parametrize(
    ("log", "items", "is_refused"),
    [
        ("user,item,time\na,1,01/02/2024\n", "item,title\n1,One\n", False),
        ("user,item,date,Date\na,1,soon,later\n", "item,title\n1,One\n", False),
        ("user,item\na,1\n", "item,title\n2,Two\n", True),
        ("user,item\na,1\n", "item,colour\n1,red\n", True),
        ("user,item,event\na,1,buy\na,2,flurb\n", "item,title\n1,One\n", True),
    ],
)
def test_inspect_and_fit_take_and_refuse_the_same_files(llard, log, items, is_refused):
    Path("a.csv").write_text(log)
    Path("items.csv").write_text(items)
    inspected = llard("inspect", "a.csv", "--items", "items.csv", fails=is_refused)
    fitted = llard("fit", "a.csv", "--items", "items.csv", "--out", "m", "--method", "popular", fails=is_refused)
    assert inspected == fitted if is_refused else inspected in llard.err


def test_lists_go_through_a_pipe_and_not_into_a_file_of_another_format(llard):
    llard("fit", "log.csv", "--out", "m", "--method", "popular")
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as reader:
        text = reader.submit(Path("pipe").read_text)
        llard("recommend", "m", "--out", "pipe")
    assert text.result() == llard("recommend", "m", "--out", "-")
    assert "--format" in llard("recommend", "m", "--out", "lists.xlsx", fails=True)


def test_several_logs(llard):
    assert json.loads(llard("inspect", "log.csv", "test.csv", "--json"))["interactions"] == 1440
    llard("fit", "log.csv", "t*.csv", "--out", "m", "--method", "popular")
    assert len(Recommender.load("m").events) == 1440
