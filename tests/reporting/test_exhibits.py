from dataclasses import replace

import pandas as pd
import pytest

from llard.data.knowledge import step_frame
from llard.knowledge import Relations
from llard.reporting.details import by_history
from llard.reporting.exhibits import FILES, build
from llard.reporting.reasoning import Reasoning, example_user
from llard.reporting.report import write_report
from llard.reporting.results import Omission
from llard.reporting.tables import Cell, Table, as_latex, as_markdown
from tests.planted import planted_dataset
from tests.reporting.made_up import RESULT, findings_of, scored


def with_method_settings(score, **values):
    return scored(score, settings=RESULT.settings | {"method": RESULT.settings["method"] | values})


@pytest.mark.parametrize("name", [*FILES, "curves", "tuning"])
def test_nothing_is_shown_where_nothing_was_run(name):
    assert build(name, findings_of()) is None


def test_table1_has_the_papers_layout():
    omission = Omission(**RESULT.row._replace(method="rlmrec")._asdict(), paper_dataset=None, reason="no text")
    capped = scored(0.15, method="bod", stopped_by="max_epochs")
    others = scored(0.5, backbone="gmf", dataset="films"), scored(0.12, method="normal")
    table = build("table1", findings_of(scored(0.1), scored(0.3, seed=1), capped, omission, *others)).tables[0]
    assert list(table.groups) == ["books", "films"]
    assert [[cell.strip() for cell in line.split("|")[1:4]] for line in as_markdown(table).splitlines()[4:9]] == [
        ["GMF", "LLaRD", ""],
        ["LightGCN", "Normal", "0.1200"],
        ["LightGCN", "RLMRec", "–"],
        ["LightGCN", "BOD", "_0.1500_ †"],
        ["LightGCN", "LLaRD", "**0.2000** ±0.1414"],
    ]
    assert "RLMRec on LightGCN, books: no text." in table.notes
    assert r"LLaRD & \textbf{0.2000} {\scriptsize $\pm$0.1414} &" in as_latex(table)


def test_text_stays_text_in_markdown_and_latex():
    table = Table("50% of", ["a_b"], {"": ["#"]}, [[Cell("[x|*y*]"), Cell(r"\input{z}&<b>")]])
    assert r"| \[x\|\*y\*\] | \\input{z}\&\<b\> |" in as_markdown(table)
    latex = as_latex(table)
    assert r"\caption{50\% of}" in latex
    assert r"a\_b & \# \\" in latex
    assert r"{[}x\textbar{}{*}y{*}{]} & \textbackslash{}input\{z\}\&\textless{}b\textgreater{} \\" in latex


def test_the_best_row_is_tested_against_the_next_if_they_have_the_same_users():
    ease = scored(0.2, backbone="none", method="ease")
    findings = findings_of(scored(0.1, method="normal"), scored(0.3, method="bod"), scored(0.15), ease)
    findings.details[ease.row] = replace(findings.details[ease.row], users="others")
    tests = build("table1", findings).data.set_index(["among", "metric"])
    within, among_all = tests.loc["lightgcn", "recall@20"], tests.loc["all", "recall@20"]
    assert (within["best"], within["next"], within["users"]) == ("lightgcn/bod", "lightgcn/llard", 20)
    assert within["difference"] == pytest.approx(0.15)
    assert float(within["p_value"]) < 1e-6
    assert (among_all["next"], among_all["p_value"]) == ("none/ease", "")


def test_table2_sets_ablations_under_table1s_row_and_notes_other_settings():
    variants = {
        "no-compression": [with_method_settings(0.2, beta=0, added_later=None)],
        "no-knowledge": [with_method_settings(0.1, alpha=0, dim=9)],
    }
    table = build("table2", findings_of(scored(0.3), variants=variants)).data
    assert table[["variant", "recall@20", "paper_recall@20"]].to_numpy().tolist() == [
        ["full", 0.3, 0.2028],
        ["no-compression", 0.2, 0.1868],
        ["no-knowledge", 0.1, 0.1856],
    ]
    assert table["note"].notna().tolist() == [False, False, True]


def test_table4_compares_only_runs_with_the_same_threads():
    threaded = scored(0.1, method="normal", environment=RESULT.environment | {"threads": 8})
    slow = [scored(0.1, method="bod", seed=seed, seconds_per_epoch=2 + seed) for seed in (0, 1)]
    exhibit = build("table4", findings_of(RESULT, threaded, *slow, scored(0.1, protocol="refit")))
    columns = ["method", "times_llard", "threads", "paper_seconds_per_epoch"]
    assert exhibit.data[columns].fillna(0).to_numpy().tolist() == [
        ["normal", 0, "8", 0],
        ["bod", 2.5, "1", 0],
        ["llard", 1, "1", 19.21],
    ]
    assert "may have shared the machine" in as_markdown(exhibit.tables[0])


def test_figure3_shows_the_share_lost_since_its_own_clean_point():
    variants = {"noise-0.2": [scored(0.15), scored(0.1, method="normal")], "noise-0": [scored(0.2)]}
    exhibit = build("figure3", findings_of(scored(0.9), variants=variants))
    assert exhibit.data["share_lost"].tolist() == pytest.approx([float("nan"), 0, 0.25], nan_ok=True)
    bars, lines = exhibit.figure.axes
    assert [bar.get_height() for bar in bars.containers[1]] == [0.2, 0.15]
    assert list(lines.lines[1].get_ydata()) == pytest.approx([0, 25])


def test_figure4_has_five_groups_from_the_shortest_histories():
    exhibit = build("figure4", findings_of(scored(0.21)))
    assert exhibit.data["most_pairs"].tolist() == [4, 8, 12, 16, 20]
    assert [bar.get_height() for bar in exhibit.figure.axes[0].patches] == pytest.approx([0.05, 0.13, 0.21, 0.29, 0.37])


def test_users_with_histories_of_one_length_stay_together():
    groups = by_history(pd.DataFrame({"history": [3] * 8 + [4, 9], "recall@20": 0.0, "ndcg@20": 0.0}))
    assert [(group["group"], group["most_pairs"], group["users"]) for group in groups] == [(1, 3, 8), (2, 9, 2)]


def test_figure5_names_no_id_and_users_text_stays_text(tmp_path):
    markup = r"<script>$\oops$</script>"
    dataset, _ = planted_dataset()
    dataset.items.loc[3, "title"], dataset.items.loc[[5, 6], "title"], dataset.items.loc[6, "text"] = markup, "", ""
    relations = Relations(
        "llm",
        step_frame("ratings", [7, 7], [5, 6], rating="High", reason="Fits."),
        step_frame("noise", [2, 7], [3, 3], reason="Far from “i5: Book 5 about baking bread and cakes…”."),
        step_frame("similar_users", [7], [11], reason="Alike."),
        step_frame("interests", [], [], reason=""),
    )
    assert example_user(dataset, relations) == "u7"
    findings = replace(findings_of(), reasoning=Reasoning.of("books", dataset, relations, "u7"))
    exhibit = build("figure5", findings)
    assert "Far from “Book 5 about" in exhibit.text
    assert not [name for name in ("u7", "u11", "i5", "i6") if name in exhibit.text]
    for file in FILES["figure5"]:
        exhibit.write(tmp_path / file)
    assert f"\n      {markup}\n" in (tmp_path / "figure5.md").read_text()
    write_report(tmp_path / "report.html", findings, {"figure5": exhibit})
    page = (tmp_path / "report.html").read_text()
    assert "relation knowledge is llm" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
