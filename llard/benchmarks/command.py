"""`llard bench`. It needs no library that a bare GPU host may lack, so it reads its arguments with argparse."""

import argparse
import importlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from llard.errors import LlardError
from llard.progress import say
from llard.settings import require_known

# Each suite is a module here, with a function `run(options: Options) -> Iterator[Measurement]`.
SUITES = {
    "kernels": "HSIC, InfoNCE, propagation and the gate, forward and backward",
    "training": "an epoch of each method, and top-20 for all users",
    "startup": "starting the commands, and encoding text",
    "llm": "the LLM client against a server on this host, and a fully cached pass",
    "serving": "inspecting a large log, and recommending from a loaded model",
    "accuracy": "recall against fit time, beside ALS, on amazon, yelp or steam",
    "scale": "fit, recommend and audit on generated logs of up to 12 million interactions",
}
_BY_DEFAULT = [suite for suite in SUITES if suite not in ("accuracy", "scale")]


def main(arguments: Sequence[str]) -> int:
    try:
        _run(_parser().parse_args(arguments))
    except LlardError as error:
        say(f"Error: {error}")
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("llard bench", description="Time llard beside its alternatives, on this machine.")
    suites = "; ".join(f"{name}: {about}" for name, about in SUITES.items())
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"By default, all but the last two. {suites}.")
    parser.add_argument(
        "--dataset",
        action="append",
        help="amazon, yelp, steam, movielens or generated; may be repeated. By default amazon and yelp if "
        "LLARD_MIRROR is set, and otherwise a generated log of Amazon's size.",
    )
    parser.add_argument(
        "--scale", action="append", type=float, help="Times Amazon's size; may be repeated. By default 1, 10 and 100."
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
    parser.add_argument("--quick", action="store_true", help="Only the headline cases.")
    parser.add_argument("--json", action="store_true", help="Print JSON in place of a table.")
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="Also write this file, and a plot beside it.")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    for suite in arguments.suites:
        require_known(suite, SUITES, "suite")
    from llard.benchmarks import output
    from llard.benchmarks.measurement import Options
    from llard.benchmarks.workloads import DATASETS
    from llard.training import choose_device

    datasets = arguments.dataset or (["amazon", "yelp"] if os.environ.get("LLARD_MIRROR") else ["generated"])
    for dataset in datasets:
        require_known(dataset, DATASETS, "dataset")
    scales = tuple(arguments.scale or ())
    if not all(0.01 <= scale <= 1000 for scale in scales):
        raise LlardError("A scale must be from 0.01 to 1000.")
    options = Options(choose_device(arguments.device), tuple(datasets), arguments.quick, scales)
    rows = []
    for suite in dict.fromkeys(arguments.suites or _BY_DEFAULT):
        for measurement in importlib.import_module(f"llard.benchmarks.{suite}").run(options):
            say(str(measurement))
            rows.append((suite, measurement))
    if not rows:
        raise LlardError("The suite accuracy needs test pairs. Add --dataset amazon, yelp or steam.")
    table = output.as_table(rows, options)
    if arguments.out:
        output.save(table, arguments.out)
    records = json.loads(table.to_json(orient="records"))
    print(json.dumps(records, indent=1) if arguments.json else output.as_text(table))
