"""`found` is what `Findings.of_files` takes."""

from pathlib import Path
from typing import Any

from llard.csv_files import read_as_text, write_csv
from llard.data.dataset import Dataset
from llard.data.knowledge import Knowledge
from llard.errors import LlardError
from llard.progress import say
from llard.reporting import exhibits, reference
from llard.reporting.findings import Findings
from llard.reporting.reasoning import Reasoning, example_user
from llard.reporting.report import all_exhibits, write_report
from llard.reporting.searches import SEARCH, write_tuned
from llard.reporting.table1 import write_table1
from llard.reporting.variants import PLAIN


def table1(found: dict[str, Any], table: Path) -> None:
    write_table1(table, Findings.of_files(**found, details=False).entries[PLAIN], list(found["labels"]))
    say(f"Wrote {table}")


def exhibit(name: str, needs: str, found: dict[str, Any], files: tuple[Path, ...]) -> None:
    if (built := exhibits.build(name, Findings.of_files(**found))) is None:
        raise LlardError(f"For {name}, the config's rows must include {needs}.")
    for path in files:
        built.write(path)


def html_report(found: dict[str, Any], page: Path) -> None:
    write_report(page, findings := Findings.of_files(**found), all_exhibits(findings))


def publish(found: dict[str, Any], folder: Path) -> None:
    if not found["parts"] and not found["omissions"]:
        raise LlardError("Nothing of this config has finished. Make results/table1.csv with the same config first.")
    reference.publish(Findings.of_files(**found), folder)


def reasoning(dataset: Path, relations: Path, name: str, user: str | None, out: Path) -> None:
    pairs, steps = Dataset.load(dataset), Knowledge.load(None, relations).relations
    if steps is None:
        return out.touch()
    Reasoning.of(name, pairs, steps, user := user or example_user(pairs, steps)).save(out)
    say(f"User A is {user!r}.")


def tuned(best: Path, trials: Path, searches: tuple[Path, ...] = ()) -> None:
    if not searches:
        raise LlardError("No row of this config has settings to search.")
    write_csv(trials, table := read_as_text(searches).sort_values(SEARCH, kind="stable"))
    write_tuned(best, table)
