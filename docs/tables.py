"""Write the tables of results.md from results/reference/: python docs/tables.py.

Each table goes between the comments `<!-- table: NAME -->` and `<!-- end -->`, where NAME is a key of `TABLES`.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from itertools import groupby
from pathlib import Path

from llard.models import METHODS
from llard.reporting.results import load_entries
from llard.reporting.variants import ABLATIONS

PAGE = Path(__file__).with_name("results.md")
REFERENCE = PAGE.parents[1] / "results/reference"
BACKBONES = {"lightgcn": "LightGCN", "gmf": "GMF", "none": "None"}
NOISES = {
    ("amazon", "uniform"): "Amazon-Book, items drawn uniformly",
    ("amazon", "popular"): "Amazon-Book, items drawn by popularity",
    ("movielens", "disliked"): "MovieLens, real ratings of 2 or less",
}
SEED_MARKS = {1: "", 3: " ³"}

Row = dict[str, str]
Table = Iterator[Sequence[str]]  # The header, and then the rows.


def read(name: str) -> list[Row]:
    """The values stay text, so that no digit changes."""
    with (REFERENCE / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rounded(value: str, places: int, scale: int = 1) -> str:
    return str((Decimal(value) * scale).quantize(Decimal(10) ** -places, ROUND_HALF_UP))


def percent(value: str, places: int) -> str:
    return f"{rounded(value, places, 100)}%"


def scores(row: Row, prefix: str = "") -> str:
    return f"{row[f'{prefix}recall@20']} / {row[f'{prefix}ndcg@20']}" if row[f"{prefix}recall@20"] else ""


def with_seeds(row: Row) -> str:
    return scores(row) + SEED_MARKS[len(row["seeds"].split(";"))]


def with_marks(row: Row) -> str:
    record = REFERENCE / "runs/{dataset}.{backbone}.{method}.{protocol}.json".format(**row)
    return with_seeds(row) + " ᴳ" * any(run.environment.get("gpu") for run in load_entries([record]))


def accuracy(dataset: str) -> Table:
    def place(row: Row) -> tuple[int, int]:
        return list(BACKBONES).index(row["backbone"]), ["llard-plus", "llard", *METHODS].index(row["method"])

    yield "Backbone", "Method", "`strict`", "`refit`", "The paper"
    rows = sorted((row for row in read("table1") if row["dataset"] == dataset and row["recall@20"]), key=place)
    for _, (first, *others) in groupby(rows, place):
        cells = {row["protocol"]: with_marks(row) for row in (first, *others)}
        names = BACKBONES[first["backbone"]], METHODS[first["method"]].label
        yield *names, cells.get("strict", ""), cells.get("refit", ""), scores(first, "paper_")


def ablations(name: str, full: str) -> Table:
    rows = read(name)
    has_paper = any(row["paper_recall@20"] for row in rows)
    yield ["Variant", "Recall@20 / NDCG@20"] + ["The paper's Recall@20"] * has_paper
    for row in rows:
        label = full if row["variant"] == "full" else ABLATIONS[row["variant"]].label
        yield [label, with_seeds(row)] + [row["paper_recall@20"]] * has_paper


def added_noise() -> Table:
    methods = [list(points) for _, points in groupby(read("figure3"), lambda row: row["method"])]
    shares = [percent(row["false_pairs"], 0) for row in methods[0]]
    yield "Recall@20 with false pairs added", *shares, f"Lost at {shares[-1]}"
    for points in sorted(methods, key=lambda points: float(points[-1]["share_lost"])):
        recalls = (row["recall@20"] for row in points)
        yield METHODS[points[0]["method"]].label, *recalls, percent(points[-1]["share_lost"], 1)


def finding_noise() -> Table:
    rivals = "audit", "training loss", "popularity", "gate"
    yield "Noise", *map(str.capitalize, rivals), "Noise that `clean` removes", "Other pairs that it removes"
    for key, label in NOISES.items():
        rows = {row["score"]: row for row in read("noise_detection") if (row["dataset"], row["noise"]) == key}
        removed = percent(rows["audit"]["noise_removed"], 0), percent(rows["audit"]["others_removed"], 1)
        yield label, *(rounded(rows[rival]["auc"], 3) for rival in rivals), *removed


TABLES: dict[str, Callable[[], Table]] = {
    "amazon": partial(accuracy, "amazon"),
    "yelp": partial(accuracy, "yelp"),
    "llard-ablations": partial(ablations, "table2", "LLaRD"),
    "plus-ablations": partial(ablations, "plus_ablation", "LLaRD+"),
    "added-noise": added_noise,
    "finding-noise": finding_noise,
}


def markdown(table: Iterable[Sequence[str]]) -> str:
    header, *rows = table
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))


def with_tables(text: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n\n{markdown(TABLES[match[1]]())}\n<!-- end -->"

    return re.sub(r"<!-- table: (\S+) -->.*?<!-- end -->", filled, text, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text("utf-8")), "utf-8")
