from dataclasses import replace

import pandas as pd
import pytest

from llard.reporting import plots
from llard.reporting.reference import publish
from llard.reporting.results import Omission
from llard.reporting.searches import SCORE, SEARCH, write_tuned
from tests.reporting.made_up import RESULT, findings_of, scored


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(plots, "as_bytes", lambda figure, kind: b"")


def trials(method, *scores):
    rows = [("books", "gmf", method, n, f'{{"l2": {n}e-05}}', s, 3, "patience") for n, s in enumerate(scores, 1)]
    return pd.DataFrame(rows, columns=[*SEARCH, "trial", "settings", SCORE, "epochs", "stopped_by"])


def test_rows_published_apart_give_what_they_give_together(tmp_path):
    rows = [scored(0.3), scored(0.2, method="bod")]
    publish(findings_of(*rows), tmp_path / "together")
    publish(findings_of(scored(0.9), scored(0.8, seed=1)), tmp_path / "apart")
    for row in rows:
        publish(findings_of(row), tmp_path / "apart")
    for name in ("table1.csv", "table1.tex", "significance.csv", "table4.csv", "figure4.csv", "report.html"):
        assert (tmp_path / "apart" / name).read_text() == (tmp_path / "together" / name).read_text()
    assert pd.read_csv(tmp_path / "apart/significance.csv")["difference"].tolist() == [0.1]


def test_a_row_that_cannot_be_run_replaces_no_measured_one(tmp_path):
    publish(findings_of(RESULT), tmp_path)
    publish(findings_of(Omission(**RESULT.row._asdict(), paper_dataset=None, reason="no text")), tmp_path)
    assert pd.read_csv(tmp_path / "table1.csv")["recall@20"].tolist() == [0.1]


def test_a_search_replaces_all_its_earlier_trials_and_no_others(tmp_path):
    pd.concat([trials("bod", "0.123456"), trials("llard", 0.1, 0.2, 0.3)]).to_csv(tmp_path / "tuning.csv", index=False)
    publish(replace(findings_of(), trials=trials("llard", 0.4)), tmp_path)
    merged = pd.read_csv(tmp_path / "tuning.csv")
    assert merged[["method", "validation_recall@20"]].to_numpy().tolist() == [["bod", 0.123456], ["llard", 0.4]]


def test_the_earliest_best_trial_is_chosen(tmp_path):
    write_tuned(tmp_path / "tuned.yaml", trials("llard", "9e-05", "0.3", "0.3"))
    assert (tmp_path / "tuned.yaml").read_text().splitlines()[1:] == ["books/gmf/llard: {l2: 2.0e-05}"]
