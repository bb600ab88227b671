"""docs/extending.md shows the package in tests/plugin, and its method also works from inside the checkout."""

import tomllib

import pytest

from llard.data.knowledge import Knowledge
from llard.evaluation import evaluate
from llard.models import METHODS, Run
from llard.training import train
from tests.planted import planted_dataset
from tests.test_readme import ROOT, block_with

PAGE, PLUGIN = "docs/extending.md", ROOT / "tests/plugin"


@pytest.mark.parametrize(("file", "words"), [("method.py", "class Hinge"), ("metric.py", "def misses")])
def test_the_docs_show_the_plugins_code(file, words):
    assert block_with(PAGE, words) == (PLUGIN / "llard_hinge" / file).read_text()


def test_the_docs_show_the_plugins_entry_points():
    tested = tomllib.loads((PLUGIN / "pyproject.toml").read_text())
    del tested["project"]["entry-points"]["llard.methods"]["broken"]
    assert tomllib.loads(block_with(PAGE, "[project]")) == tested


def test_the_method_that_the_docs_add_learns(monkeypatch):
    source, registry_line = block_with(PAGE, "class Hinge"), block_with(PAGE, '"hinge": Hinge')
    names = {"__name__": __name__}
    exec(f"{source}\nadded = {{{registry_line}}}", names)
    for name, method in names["added"].items():
        monkeypatch.setitem(METHODS, name, method)
    dataset, test = planted_dataset()

    model = train(Run.of("hinge", "gmf", {"margin": 0.5}), dataset, Knowledge(), epochs=40)
    assert model.history[0]["hinge"] > 0.49 > 0.2 > model.history[-1]["hinge"]
    assert evaluate(model, dataset, test).means["recall@20"] > 0.9
