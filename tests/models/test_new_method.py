import re
from pathlib import Path

from llard.data.knowledge import Knowledge
from llard.evaluation import evaluate
from llard.models import METHODS, Run
from llard.training import train
from tests.planted import planted_dataset


def test_the_method_that_the_docs_add_learns(monkeypatch):
    page = (Path(__file__).parents[2] / "docs/baselines.md").read_text()
    source, registry_line = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {"__name__": __name__}
    exec(f"{source}\nadded = {{{registry_line}}}", names)
    for name, method in names["added"].items():
        monkeypatch.setitem(METHODS, name, method)
    dataset, test = planted_dataset()

    model = train(Run.of("hinge", "gmf", {"margin": 0.5}), dataset, Knowledge(), epochs=40)
    assert model.history[0]["hinge"] > 0.49 > 0.2 > model.history[-1]["hinge"]
    assert evaluate(model, dataset, test).means["recall@20"] > 0.9
