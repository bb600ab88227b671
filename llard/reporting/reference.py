"""A folder of published results: one file per row under runs/, and the table of all of them."""

from collections.abc import Iterable
from pathlib import Path

from llard.progress import say
from llard.reporting.results import Result, by_row, load_results, save_results
from llard.reporting.table1 import write_table1


def publish(results: Iterable[Result], folder: Path) -> None:
    """Add or replace the rows of `results`, and keep the folder's other rows."""
    for row, seeds in by_row(results).items():
        save_results(folder / "runs" / f"{'.'.join(row)}.json", seeds)
        say(f"Published {' '.join(row)}.")
    write_table1(folder / "table1.csv", load_results(sorted(folder.glob("runs/*.json"))))
