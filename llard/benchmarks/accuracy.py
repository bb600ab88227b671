"""Accuracy against fit time: the default method and implicit's ALS, each at several budgets, on pairs without text."""

import time
from collections.abc import Iterator
from typing import Any

from llard.benchmarks.measurement import OURS, Measurement, Options
from llard.data.knowledge import Knowledge
from llard.data.published import DATASETS, load_published
from llard.evaluation import evaluate
from llard.models import Run
from llard.progress import quietly
from llard.training import train

_QUICKEST = {"rerank": False, "layers": 0, "temperature": 0.125}
BUDGETS: dict[str, list[dict[str, Any]]] = {
    "llard-plus": [
        _QUICKEST | {"dim": 64, "epochs": 1},
        _QUICKEST | {"dim": 64, "epochs": 3},
        _QUICKEST | {"epochs": 3},
        _QUICKEST | {"epochs": 5},
        {"epochs": 1},
        {"epochs": 3},
        {},
    ],
    "als": [{"dim": 64, "iterations": 3}, {"dim": 128, "iterations": 5}, {"iterations": 5}, {}, {"dim": 512}],
}


def run(options: Options) -> Iterator[Measurement]:
    for name in (name for name in options.datasets if name in DATASETS):
        dataset, test = load_published(name, profiles=False)
        for method, budgets in BUDGETS.items():
            for number, budget in enumerate([{"epochs": 1} if method != "als" else budgets[0], *budgets]):
                settings = {key: value for key, value in budget.items() if key != "epochs"}
                started, fitted = time.perf_counter(), Run.of(method, None, settings)
                with quietly():
                    model = train(fitted, dataset, Knowledge(), epochs=budget.get("epochs"), device=options.device)
                seconds, recall = time.perf_counter() - started, evaluate(model, dataset, test).means["recall@20"]
                case = " ".join([method, *(f"{key}={value}" for key, value in budget.items())])
                if number:  # The first loads the kernels and libraries.
                    yield Measurement(case, name, "ALS" if method == "als" else OURS, seconds, recall=round(recall, 4))
