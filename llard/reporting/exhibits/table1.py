"""Table 1 in the paper's layout, and the paired test of its best rows against the next."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from llard.evaluation.significance import LEVEL, PairedTest, paired_test
from llard.reporting.details import PAIRED_METRIC
from llard.reporting.exhibits import Exhibit
from llard.reporting.exhibits.scores import HEADINGS, figure, score_table
from llard.reporting.findings import Findings
from llard.reporting.results import Row
from llard.reporting.table1 import in_order, table1
from llard.reporting.tables import Cell, Table
from llard.reporting.variants import PLAIN

_ALL = "all"
_COLUMNS = ["dataset", "protocol", "among", "metric", "best", "next", *PairedTest._fields, "note"]
_PROTOCOLS = {
    "strict": "trained on the training pairs, and stopped on the validation pairs",
    "refit": "trained again on training and validation pairs together",
}
_TEST_NOTE = (
    "A two-sided paired t-test over users, on each user's mean over seeds. It allows for the choice of users, "
    "not for that of seeds, and is not corrected for having picked the best two rows."
)


def exhibit(findings: Findings) -> Exhibit | None:
    frame = table1(findings.entries.get(PLAIN, []), list(findings.labels))
    if frame.empty:
        return None
    tables = [
        _scores(frame[frame["protocol"] == protocol], f"Test scores under {protocol}: {meaning}.", findings)
        for protocol, meaning in _PROTOCOLS.items()
        if protocol in set(frame["protocol"])
    ]
    tests = pd.DataFrame(list(_tests(findings)), columns=_COLUMNS)
    if not tests.empty:
        tables.append(_tests_table(tests, findings))
    return Exhibit("Table 1. All methods", tests.assign(p_value=tests["p_value"].map(_p_value)), tables)


def _scores(frame: pd.DataFrame, caption: str, findings: Findings) -> Table:
    models = frame.set_index(["backbone", "method"])
    order = in_order(
        (Row("", backbone, method, "") for backbone, method in models.index.unique()), list(findings.labels)
    )
    frame = models.loc[[(row.backbone, row.method) for row in order]].reset_index()
    frame = frame.assign(Backbone=frame["backbone"].map(findings.label), Method=frame["method"].map(findings.label))
    table = score_table(
        caption, frame, ["Backbone", "Method"], lambda row: findings.model_label(row["backbone"], row["method"])
    )
    informed = frame[frame["method"] == "llard"].sort_values("dataset").to_dict("records")
    form = "LLaRD's knowledge on {dataset}: preference {preference_knowledge}, relation {relation_knowledge}."
    table.notes.extend(dict.fromkeys(form.format(**row) for row in informed))
    return table


def _tests(findings: Findings) -> Iterator[dict[str, Any]]:
    """Among the rows of each backbone, and among all rows if they have several."""
    results = findings.results()
    means = {row: np.mean([seed.metrics[PAIRED_METRIC] for seed in seeds]) for row, seeds in results.items()}
    for dataset, protocol in dict.fromkeys((row.dataset, row.protocol) for row in results):
        rows = [row for row in results if (row.dataset, row.protocol) == (dataset, protocol)]
        backbones = dict.fromkeys(row.backbone for row in rows)
        fields = {name: [row for row in rows if row.backbone == name] for name in backbones if name != "none"}
        for among, field in (fields | ({} if rows in fields.values() else {_ALL: rows})).items():
            if len(field) > 1:
                best, second = sorted(field, key=means.__getitem__, reverse=True)[:2]
                about = {"dataset": dataset, "protocol": protocol, "among": among, "metric": PAIRED_METRIC}
                yield about | _test(best, second, findings)


def _test(best: Row, second: Row, findings: Findings) -> dict[str, Any]:
    names = {"best": f"{best.backbone}/{best.method}", "next": f"{second.backbone}/{second.method}"}
    ours, theirs = findings.details.get(best), findings.details.get(second)
    if ours is None or theirs is None or ours.users != theirs.users:
        return names | {"note": "no scores of the same users"}
    return names | paired_test(ours.scores, theirs.scores)._asdict()


def _tests_table(tests: pd.DataFrame, findings: Findings) -> Table:
    def cells(test: dict[str, Any]) -> list[str]:
        verdict = "yes" if test["p_value"] < LEVEL and test["difference"] > 0 else "no"
        return [
            f"{test['dataset']}, {test['protocol']}",
            findings.label(test["among"]),
            *(findings.model_label(*test[place].split("/")) for place in ("best", "next")),
            figure(test["difference"]),
            figure(test["low"], "{:.4f} to ") + figure(test["high"]),
            _p_value(test["p_value"]),
            verdict if pd.isna(test["note"]) else test["note"],
        ]

    stub = ["Dataset", "Among", "Best", "Next"]
    headings = ["Difference", f"{1 - LEVEL:.0%} interval", "p", f"p < {LEVEL}"]
    rows = [list(map(Cell, cells(test))) for test in tests.to_dict("records")]
    caption = f"Whether the best row beats the next in {HEADINGS[PAIRED_METRIC]}."
    return Table(caption, stub, {"": headings}, rows, [_TEST_NOTE])


def _p_value(value: float) -> str:
    return figure(value, "{:.3g}")
