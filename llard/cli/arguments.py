"""The arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from llard.errors import LlardError

Logs = Annotated[
    list[Path], Argument(metavar="LOG...", help="Files of events, folders or patterns, or - for standard input.")
]
Valid = Annotated[Path | None, Option(metavar="FILE", help="A second log, on which training stops.")]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `llard fit` wrote.")]
Items = Annotated[Path | None, Option(metavar="FILE", help="Item ids with titles and descriptions.")]
Users = Annotated[Path | None, Option(metavar="FILE", help="User ids with a text about each.")]
MinRating = Annotated[
    float | None, Option(metavar="R", help="The lowest rating that counts as liking. 3 on a five-star scale.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting that `llard settings` lists. Repeatable.")
]
Length = Annotated[int, Option("-k", metavar="N", help="The length of each list.")]
Exclude = Annotated[list[str] | None, Option(metavar="ITEM", help="An item to leave out. Repeatable.")]
ExcludeFile = Annotated[Path | None, Option(metavar="FILE", help="Items to leave out, one id a line.")]
Only = Annotated[list[str] | None, Option(metavar="ITEM", help="Choose only from these items. Repeatable.")]
OnlyFile = Annotated[Path | None, Option(metavar="FILE", help="The only items to choose from, one id a line.")]
NewItems = Annotated[Path | None, Option(metavar="FILE", help="A catalogue of more items to rank, by their text.")]
Repeats = Annotated[bool, Option("--repeats", help="A user's own items may be listed too.")]
Metrics = Annotated[list[str] | None, Option(metavar="NAME@K", help="Another metric, such as mrr@10. Repeatable.")]
Titles = Annotated[bool, Option("--titles", help="Add a column of titles.")]


class TableFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    PARQUET = "parquet"


Format = Annotated[
    TableFormat | None, Option("--format", help="jsonl and parquet keep ids exact. By default csv, or as --out ends.")
]
Out = Annotated[Path | None, Option(metavar="FILE", help="Write here, in place of standard output.")]


def settings_from(assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """The `--set` values, and the options that were given."""
    values = {key: value for key, value in options.items() if value is not None}
    for assignment in assignments or []:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise LlardError(f"--set takes KEY=VALUE, not {assignment!r}.")
        if (key := key.replace("-", "_")) in values:
            raise LlardError(f"{key} is set twice.")
        values[key] = value
    return values


def ids_from(ids: list[str] | None, file: Path | None, reading: dict[str, Any]) -> list[str] | None:
    """Those of a repeated option and of its file together, or None if neither was given."""
    from llard.data.reading import ReadingSettings
    from llard.data.reading.text_file import TextFile

    if file is None:
        return ids or None
    lines = TextFile(file, ReadingSettings.parse(reading).encoding).filled_lines()
    return [*(ids or []), *(line for _, line in lines)]
