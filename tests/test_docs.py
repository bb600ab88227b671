"""The docs' links resolve, their generated tables are current, and the reference pages leave nothing out."""

import re
import runpy
from dataclasses import fields
from pathlib import Path

import pytest

from llard.evaluation import METRICS
from llard.models import METHODS
from llard.workflow.config import Config

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in target]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_readme_links_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {*ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"} - linked == set()


def test_the_result_tables_are_those_of_the_reference_results():
    script = runpy.run_path(str(ROOT / "docs/tables.py"))
    text = "".join(page.read_text("utf-8") for page in script["PAGES"])
    assert sorted(re.findall(r"<!-- table: (\S+) -->", text)) == sorted(script["TABLES"])
    assert script["with_tables"](text) == text, "Run: python docs/tables.py"


def built_in(registry):
    return [name for name, member in registry.items() if member.__module__.startswith("llard.")]


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        (["workflow"], [field.name for field in fields(Config)]),
        (["evaluation"], built_in(METRICS)),
        (["baselines", "commands"], built_in(METHODS)),
    ],
    ids=["config keys", "metrics", "methods"],
)
def test_the_reference_names_them_all(pages, names):
    text = "".join(prose(ROOT / f"docs/{page}.md") for page in pages)
    assert [name for name in names if f"`{name}`" not in text] == []
