import re

import pytest
import yaml

from llard.errors import LlardError
from llard.models import METHODS
from llard.models.normal import Normal
from llard.workflow import FILES, config
from llard.workflow.config import Config, rows_of

BASE = {"datasets": {"films": {"source": "movielens"}, "amazon": {"source": "published"}}, "tuned": False}


def rows(**values):
    found = rows_of(Config.parse(BASE | values))
    return {(row.dataset.name, row.runs[0].backbone, row.runs[0].method, row.protocol): row for row in found}


def one_dataset(**values):
    return {"datasets": {"mine": values}}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"protocol": "refit"}, "Did you mean 'protocols'?"),
        ({"protocols": ["refitt"]}, "Did you mean 'refit'?"),
        ({"seeds": [1, 1]}, "seeds: must list one value or more, each once"),
        ({"metrics": ["mrr"]}, "metrics: A metric is named with the length"),
        ({"metrics": ["hitrate@5"]}, "Did you mean 'hit_rate'?"),
        ({"trials": 0}, "trials: must be at least 1"),
        ({"table2": {"datasets": ["film"]}}, "table2: unknown dataset 'film'. Did you mean 'films'?"),
        ({"figure3": {"methods": ["r-ce"]}}, "figure3: unknown method on lightgcn 'r-ce'"),
        ({"figure3": {"shares": [5, 10]}}, "figure3.shares: must be at most 1"),
        ({"figure5": {"dataset": "yelp"}}, "figure5: unknown dataset 'yelp'"),
        ({"only": []}, "must each list something"),
        ({"only": ["amazon/lard"]}, "Did you mean 'llard'?"),
        ({"only": ["normal/llard"]}, "no row has all of these"),
        ({"settings": {"max_epochs": 3}}, "settings.max_epochs: expected a section"),
        ({"settings": {"all": {"learning_rat": 1}}}, "settings.all: unknown setting 'learning_rat'. Did you mean"),
        ({"settings": {"normal": {"beta": 1}}}, "settings.normal: unknown setting 'beta'"),
        ({"settings": {"llard": {"learning_rate": -1}}}, "learning_rate: must be above 0"),
        ({"knowledge": {"relations": "none"}}, "knowledge: unknown setting 'relations'. Did you mean 'relation'?"),
        ({"knowledge": {"relation": "published"}}, "none was published for this dataset"),
        ({"knowledge": {"relation": "llm", "llm": {"model": "m", "base_url": "https://llm.invalid"}}}, "llm.max_spend"),
        ({"datasets": {"../up": {"source": "movielens"}}}, "a name is made of letters"),
        ({"datasets": {"llard": {"source": "movielens"}}}, "a name is made of letters"),
        (one_dataset(), "datasets.mine.source: is required"),
        (one_dataset(source="movielens", profiles=False), "datasets.mine: unknown setting 'profiles'"),
        (one_dataset(source="movielens", knowledge="none"), "datasets.mine.knowledge: expected a section"),
        (one_dataset(source="log", log="absent.csv"), "absent.csv does not exist"),
        (one_dataset(source="published"), "unknown published dataset 'mine'"),
        (one_dataset(source="published", name="steam", knowledge={"relation": "published"}), "none was published"),
        (one_dataset(source="published", name="yelp", profiles=False, knowledge={"relation": "encoder"}), "needs text"),
    ],
)
def test_bad_config_is_refused(values, message):
    with pytest.raises(LlardError, match=re.escape(message)):
        rows(**values)


@pytest.mark.parametrize("name", ["config", "paper", "reference"])
def test_the_projects_configs_are_valid(name):
    assert rows_of(Config.parse(yaml.safe_load((FILES / f"config/{name}.yaml").read_text())))


def test_the_selector_that_names_more_wins():
    found = rows(
        settings={"amazon/llard": {"dim": 3, "seeds": [4, 5]}, "amazon": {"dim": 2}, "all": {"dim": 1, "beta": 7}}
    )
    assert found["films", "gmf", "normal", "strict"].runs[0].settings.dim == 1
    assert found["amazon", "gmf", "normal", "strict"].runs[0].settings.dim == 2
    runs = found["amazon", "gmf", "llard", "strict"].runs
    assert [(run.seed, run.settings.dim, run.settings.beta) for run in runs] == [(4, 3, 7), (5, 3, 7)]


def test_settings_are_spelled_as_on_the_command_line():
    settings = {"all": {"max_steps": "none", "judge": "false"}}
    (row,) = rows(only="films/gmf/llard-plus", settings=settings, knowledge={"llm.model": "m"}).values()
    assert (row.runs[0].settings.max_steps, row.runs[0].settings.rerank, row.dataset.knowledge.llm.model) == (
        None,
        False,
        "m",
    )


def test_a_configs_settings_go_on_top_of_the_tuned_ones(tmp_path, monkeypatch):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/tuned.yaml").write_text("amazon/gmf/normal: {dim: 5, l2: 1e-2}\nsteam: {dim: 6}")
    monkeypatch.setattr(config, "FILES", tmp_path)
    (row,) = rows(tuned=True, only="amazon/gmf/normal", settings={"all": {"dim": 7}}).values()
    assert (row.runs[0].settings.dim, row.runs[0].settings.l2) == (7, 0.01)


def test_a_datasets_knowledge_goes_on_top_of_the_shared_section():
    own = one_dataset(source="movielens", knowledge={"llm": {"domain": "films"}})
    (row,) = rows(**own, only="gmf/llard", knowledge={"llm": {"model": "m"}}).values()
    assert (row.dataset.knowledge.llm.model, row.dataset.knowledge.llm.domain) == ("m", "films")


def test_a_new_method_gets_rows_on_its_own_backbones(monkeypatch):
    class Novel(Normal):
        backbones = ("none",)

    monkeypatch.setitem(METHODS, "novel", Novel)
    assert [row for row in rows() if row[2] == "novel"] == [
        (name, "none", "novel", "strict") for name in BASE["datasets"]
    ]
