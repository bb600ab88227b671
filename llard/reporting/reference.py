"""A folder of published results: one file per row under runs/, and the table of all of them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from llard.progress import say
from llard.reporting.results import Entry, by_row, load_entries, save_entries
from llard.reporting.table1 import write_table1


def publish(entries: Iterable[Entry], folder: Path, methods: Sequence[str] = ()) -> None:
    """Add or replace the rows of `entries`, and keep the folder's other rows. `methods` orders the table."""
    for row, seeds in by_row(entries).items():
        save_entries(folder / "runs" / f"{'.'.join(row)}.json", seeds)
        say(f"Published {' '.join(row)}.")
    write_table1(folder / "table1.csv", load_entries(sorted(folder.glob("runs/*.json"))), methods)
