"""llard as a user installs it, with the newest dependencies that are allowed, used outside the checkout."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from tests.shop import write_as_movielens

pytestmark = pytest.mark.skipif(
    not os.environ.get("LLARD_TEST_INSTALL"), reason="takes minutes and a package index: set LLARD_TEST_INSTALL=1"
)
ROOT = Path(__file__).parents[1]
# The command, with the deprecation warnings that are raised in our own modules as errors.
STRICTLY = """
import warnings
for kind in (DeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=kind, module="llard")
from llard.cli import main
main()
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_fits_and_runs_the_workflow(tmp_path, source):
    run = partial(subprocess.run, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True)
    python, llard = tmp_path / "env/bin/python", tmp_path / "env/bin/llard"
    run([sys.executable, "-m", "venv", "env"])
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run([python, "-m", "pip", "wheel", "--no-deps", ROOT])
        package = next(tmp_path.glob("llard-*.whl"))
    run([python, "-m", "pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", package])

    write_as_movielens(tmp_path)
    run([python, "-c", STRICTLY, "fit", "ratings.csv", "--items", "movies.csv", "--out", "model", "--epochs", "3"])
    lists = run([python, "-c", STRICTLY, "recommend", "model", "--user", "1", "-k", "5", "--titles"]).stdout
    assert lists.count("about baking") == 5

    run([llard, "run", "results/table1.csv", "--dry-run"])
    run([llard, "run", "results/table1.csv", "--config", "only=popular"])
    assert pd.read_csv(tmp_path / "results/table1.csv")["recall@20"].item() > 0
