"""The library, the commands and the workflow give the same model, and all take another package's method and metric."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from llard import Recommender
from llard.cli import main
from llard.training import TrainedModel
from tests.workflow.project import ENCODER, SPLIT, TABLE, by_rule, pending_jobs, run_here, write_split

PLUGIN = Path(__file__).parents[1] / "plugin"


@pytest.mark.parametrize("has_valid", [True, False], ids=["strict", "refit"])
@pytest.mark.parametrize(("method", "settings"), [("llard", {"max_epochs": 3}), ("llard-plus", {}), ("ease", {})])
def test_the_same_inputs_give_the_same_model_through_every_interface(method, settings, has_valid):
    write_split()
    pd.DataFrame({"user": ["u0"], "item": ["only here"]}).to_csv(SPLIT["valid"], mode="a", header=False, index=False)
    valid = SPLIT["valid"] if has_valid else None
    Recommender(method, seed=3, encoder=ENCODER, **settings).fit("train.csv", items="items.csv", valid=valid).save(
        "python"
    )

    options = ["--method", method, "--seed=3", *(f"--set={key}={value}" for key, value in settings.items())]
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "fit",
                "train.csv",
                "--items=items.csv",
                f"--set=encoder={ENCODER}",
                "--out=command",
                *options,
                *(["--valid", valid] * has_valid),
            ]
        )

    row = f"{'none' if method == 'ease' else 'lightgcn'}/{method}"
    config = {
        "datasets": {"tiny": SPLIT | {"valid": valid, "split_seed": 3}},
        "knowledge": {"encoder": ENCODER},
        "only": row,
    }
    jobs = pending_jobs(
        config | {"seeds": 3, "protocols": "strict" if has_valid else "refit", "settings": {row: settings}}
    )
    run_here(jobs)

    files = [
        *(next(Path(name).rglob("model.safetensors")) for name in ("python", "command")),
        by_rule(jobs)["rank"][0].input.model,
    ]
    first, *others = (TrainedModel.load(Path(file)) for file in files)
    for other in others:
        assert (other.run, other.epochs, other.sources) == (first.run, first.epochs, first.sources)
        np.testing.assert_equal(other.ranker.as_arrays(), first.ranker.as_arrays())
    assert Recommender.load("python").evaluate(SPLIT["test"])["ndcg@20"] == pytest.approx(
        pd.read_csv(TABLE)["ndcg@20"][0], abs=1e-4
    )


EVERY_COMMAND = """
import contextlib, json, sys
from llard import Recommender
from llard.cli import main
print(json.dumps(Recommender("hinge", margin=0.5, epochs=2).fit("train.csv").evaluate("my test.csv", "misses@5")))
for command in sys.argv[1:]:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(open(command.split()[0] + ".txt", "w")) as file:
        main(command.split())
    file.close()
"""


def test_an_installed_package_adds_a_method_and_a_metric(tmp_path):
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site", PLUGIN]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*args):
        done = subprocess.run([sys.executable, *args], env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done

    write_split()
    commands = ["settings --method hinge", "fit train.csv --out m --method hinge --epochs 2 --set margin=0.5"]
    commands += [
        "recommend m --user u0",
        "similar m --item i0",
        "evaluate m valid.csv --metric misses@5 --metric precision@5",
    ]
    done = python("-c", EVERY_COMMAND, *commands)
    assert 0 < json.loads(done.stdout)["misses@5"] < 5
    assert "'broken' cannot be loaded" in done.stderr
    assert all(
        text in Path("settings.txt").read_text() for text in ("margin = 1.0", "sasrec, hinge", "novelty, misses")
    )
    assert len(pd.read_csv("recommend.txt")) == len(pd.read_csv("similar.txt")) == 10
    scores = json.loads(Path("evaluate.txt").read_text())
    assert scores["misses@5"] == pytest.approx(5 - 5 * scores["precision@5"])

    config = {
        "datasets": {"tiny": SPLIT},
        "only": "gmf/hinge",
        "metrics": ["misses@5"],
        "settings": {"hinge": {"max_epochs": 2}},
    }
    Path("my.yaml").write_text(json.dumps(config))
    workflow = ["-m", "llard", "run", TABLE, "--configfile", "my.yaml"]
    python(*workflow)
    assert pd.read_csv(TABLE).query("method == 'hinge'")["misses@5"].between(0, 5).tolist() == [True]
    with Path("site/llard_hinge/method.py").open("a") as file:
        file.write("Hinge.usual_patience = 1\n")
    planned = python(*workflow, "--dry-run")
    assert "rule train:" in planned.stdout + planned.stderr
