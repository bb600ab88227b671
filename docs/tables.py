"""Write the tables of results.md and real-logs.md from results/reference/: python docs/tables.py.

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

PAGES = [Path(__file__).with_name(name) for name in ("results.md", "real-logs.md")]
REFERENCE = Path(__file__).parents[1] / "results/reference"
BACKBONES = {"lightgcn": "LightGCN", "gmf": "GMF", "none": "None"}
NOISES = {
    ("amazon", "uniform"): "Amazon-Book, items drawn uniformly",
    ("amazon", "popular"): "Amazon-Book, items drawn by popularity",
    ("movielens", "disliked"): "MovieLens, real ratings of 2 or less",
}
WITH_BASELINES = {
    "retail": "Online Retail, last 14 days, new items",
    "retail-repeats": "The same, with repeats",
    "beauty-60-days": "Beauty, last 60 days",
    "retailrocket": "Retailrocket, last 14 days, purchases, with repeats",
    "retailrocket-without-event-types": "The same, with `use_weights=false`",
    "yoochoose": "YooChoose, each session's last click, with repeats ¹",
    "beauty-sasrec": "Beauty, next item ¹",
}
RECORDS = {
    "beauty-records": ("Beauty", "0.1008 / 0.0611, BSARec"),
    "beauty-refit": ("Beauty, fitted on all but the last item", ""),
    "beauty-ties-shuffled": ("Beauty, with each day's rows shuffled ¹", ""),
    "sports-records": ("Sports", "0.0612 / 0.0348, BSARec"),
    "ml1m-records": ("MovieLens 1M", "0.3369 / 0.2007, ICSRec"),
    "gowalla": ("Gowalla, Recall@20 / NDCG@20", "0.1941 / 0.1616, ChebyCF"),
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


def compared(name: str) -> dict[str, Row]:
    return {row["method"]: row for row in read("comparisons") if row["comparison"] == name}


def beside_baselines() -> Table:
    methods = "llard-plus", "popular", "recent-popular", "buy-again", "item-knn", "ease", "als", "sasrec"
    yield "NDCG@10", *(f"`{method}`" for method in methods)
    for name, label in WITH_BASELINES.items():
        cells = {
            method: ("**{}**" if row["leads"] == "True" else "{}").format(rounded(row["ndcg@10"], 3))
            for method, row in compared(name).items()
        }
        yield label, *(cells.get(method, "") for method in methods)


def beside_records() -> Table:
    yield "Log", "`llard-plus`", "Best published", "Its fit"
    for name, (label, record) in RECORDS.items():
        row = compared(name)["llard-plus"]
        score = f"{row['hit_rate@10']} / {row['ndcg@10']}" if row["hit_rate@10"] else scores(row)
        yield label, score, record, f"{rounded(row['fit_seconds'], 0)} s"


def against_time() -> Table:
    yield "Method and settings", "Fit", "Test Recall@20"
    for row in sorted(read("accuracy"), key=lambda row: float(row["seconds"])):
        yield f"`{row['case']}`", f"{rounded(row['seconds'], 1)} s", rounded(row["recall"], 4)


TABLES: dict[str, Callable[[], Table]] = {
    "amazon": partial(accuracy, "amazon"),
    "yelp": partial(accuracy, "yelp"),
    "llard-ablations": partial(ablations, "table2", "LLaRD"),
    "plus-ablations": partial(ablations, "plus_ablation", "LLaRD+"),
    "added-noise": added_noise,
    "finding-noise": finding_noise,
    "baselines": beside_baselines,
    "records": beside_records,
    "fit-time": against_time,
}


def markdown(table: Iterable[Sequence[str]]) -> str:
    header, *rows = table
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))


def with_tables(text: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n\n{markdown(TABLES[match[1]]())}\n<!-- end -->"

    return re.sub(r"<!-- table: (\S+) -->.*?<!-- end -->", filled, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_tables(page.read_text("utf-8")), "utf-8")
