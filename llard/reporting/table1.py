"""Table 1: one row per dataset, backbone, method and protocol, averaged over seeds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from llard.files import replacing
from llard.reporting.results import Result, by_row


def paper_table1() -> pd.DataFrame:
    """The paper's figures, indexed by dataset, backbone and method."""
    return pd.read_csv(Path(__file__).with_name("paper_table1.csv"), comment="#", index_col=[0, 1, 2])


def table1(results: Iterable[Result]) -> pd.DataFrame:
    paper = paper_table1().to_dict("index")
    return pd.DataFrame([_row(seeds, paper) for seeds in by_row(results).values()])


def write_table1(path: Path, results: Iterable[Result]) -> None:
    with replacing(path) as scratch:
        table1(results).to_csv(scratch, index=False, float_format="%.4f")


def _row(seeds: list[Result], paper: dict[Any, dict[str, float]]) -> dict[str, Any]:
    first = seeds[0]
    metrics = pd.DataFrame([result.metrics for result in seeds])
    published = paper.get((first.paper_dataset, first.backbone, first.method), {})

    def each(field: str) -> str:
        return ";".join(str(getattr(result, field)) for result in seeds)

    return {
        "dataset": first.dataset,
        "backbone": first.backbone,
        "method": first.method,
        **metrics.mean(),
        "protocol": first.protocol,
        "preference_knowledge": first.sources[0],
        "relation_knowledge": first.sources[1],
        "seeds": each("seed"),
        "stopped_by": each("stopped_by"),
        **{f"paper_{metric}": published.get(metric) for metric in metrics},
        **metrics.std().add_prefix("std_"),
        "epochs": each("epochs"),
        "proposed_test_pairs": first.proposed_test_pairs,
    }
