from dataclasses import replace

import pytest

from llard.reporting.results import Omission
from llard.reporting.table1 import table1, write_table1
from tests.reporting.made_up import RESULT


def test_seeds_are_averaged_beside_the_papers_figure():
    second = replace(RESULT, seed=5, stopped_by="max_epochs", metrics={"recall@20": 0.3})
    (row,) = table1([RESULT, second]).to_dict("records")
    assert (row["recall@20"], row["std_recall@20"]) == pytest.approx((0.2, 0.02**0.5))
    assert (row["seeds"], row["stopped_by"]) == ("0;5", "patience;max_epochs")
    assert (row["preference_knowledge"], row["relation_knowledge"]) == ("published", "encoder")
    assert row["paper_recall@20"] == 0.2028


def test_a_dataset_that_only_shares_a_name_gets_no_paper_figure():
    assert table1([replace(RESULT, dataset="amazon", paper_dataset=None)])["paper_recall@20"].isna().all()


def test_a_row_that_cannot_be_run_is_empty_but_for_its_reason(tmp_path):
    omission = Omission(**RESULT.row._replace(method="rlmrec")._asdict(), paper_dataset="yelp", reason="no text")
    write_table1(tmp_path / "table1.csv", [RESULT, omission], methods=["rlmrec", "llard"])
    first, second = (tmp_path / "table1.csv").read_text().splitlines()[1:]
    assert first == "books,lightgcn,rlmrec,,,,,strict,,,,,0.0794,0.0652,0.1275,0.0815,,,,,,,no text"
    assert second.endswith(",7,3,")
