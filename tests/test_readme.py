"""The examples of the README and the guides run as they are written, on a small log in MovieLens' layout."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from llard.cli import main
from llard.workflow.experiments import Experiments
from tests.knowledge.conftest import encoded  # noqa: F401
from tests.shop import write_as_movielens

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{name}.md" for name in ("own-data", "evaluation", "audit", "commands", "recommender"))]

# The guides name ids of MovieLens, some of which the small log lacks.
pytestmark = pytest.mark.filterwarnings("ignore::llard.recommender.UnknownIdWarning")


def blocks(page):
    """The language and the text of each code block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def block_with(page, words):
    (text,) = (text for _, text in blocks(page) if words in text)
    return text


def commands(language, text):
    """The arguments of each llard command, with the lines of output that the page shows."""
    steps = re.split(r"^\$ ", text, flags=re.MULTILINE) if language == "console" else text.splitlines()
    for line, *shown in (step.splitlines() for step in steps if step.startswith("llard ")):
        yield shlex.split(line, comments=True)[1:], shown


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, encoded):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("llard.models.Learner.least_patience_steps", 1)
    write_as_movielens(tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_in_order(page, capsys):
    names, commands_run = {}, 0
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        for args, shown in commands(language, text):
            with pytest.raises(SystemExit, match=r"^0$"):
                main(args)
            commands_run += 1
            printed = capsys.readouterr().out
            # The figures are MovieLens', but a CSV header and the keys of JSON are the same for any log.
            for line in re.findall(r'^(?:\w+,)+[a-z]+$|^ "\S+":', "\n".join(shown), re.MULTILINE):
                assert line in printed
    assert names or commands_run


def test_the_config_for_ones_own_log_is_accepted():
    config = yaml.safe_load(block_with("docs/reproducing.md", "source: log"))
    assert [len(row.runs) for _, row in Experiments(config).table1] == [3, 3, 3]


def test_the_stage_that_the_docs_add_gives_the_table_that_they_show(tmp_path):
    page, checkout = "docs/extending.md", tmp_path / "checkout"
    for name in ("llard", "workflow", "config"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    (checkout / "llard/workflow/stages/popularity.py").write_text(block_with(page, "def top_items"))
    with (checkout / "workflow/rules/data.smk").open("a") as rules:
        rules.write(block_with(page, "rule top_items"))

    session = block_with(page, "llard run")
    ((args, _),) = commands("console", session)
    subprocess.run([sys.executable, "-m", "llard", *args], cwd=checkout, check=True)
    assert session.endswith(f"$ cat {args[-1]}\n{(checkout / args[-1]).read_text()}")
