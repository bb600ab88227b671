from pathlib import Path
from typing import Any

import pandas as pd

from llard import comparison
from llard.csv_files import read_as_text, write_csv
from llard.environment import environment
from llard.errors import LlardError
from llard.progress import say


def compare(name: str, values: dict[str, Any], device: str, code: str, table: Path, page: Path) -> None:
    found = comparison.compare(**{"device": device} | values)
    say(repr(found))
    machine, rows = environment(), found.table.reset_index()
    facts = {"leads": rows["method"].isin(found.leaders), "cpu": machine["cpu"], "threads": machine["threads"]}
    rows = rows.assign(comparison=name, **facts, code=code)
    write_csv(table, rows[["comparison", *rows.columns.drop("comparison")]])
    found.write_report(page)


def gather(out: Path, tables: tuple[Path, ...] = ()) -> None:
    if not tables:
        raise LlardError("The config has no `comparisons`. config/real_logs.yaml has some.")
    write_csv(out, read_as_text(tables))


def publish(table: Path, folder: Path) -> None:
    """A comparison that was published before under the same name is replaced."""
    path, new = folder / table.name, read_as_text([table])
    old = read_as_text([path]) if path.exists() else new[:0]
    write_csv(path, pd.concat([old[~old["comparison"].isin(new["comparison"])], new]))
