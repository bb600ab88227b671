"""The commands that start from a model folder."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from llard.cli import arguments
from llard.cli.arguments import ModelFolder, ids_from, settings_from

if TYPE_CHECKING:
    from llard.recommender import Recommender


def recommend(
    model: ModelFolder,
    user: Annotated[list[str] | None, Option(metavar="ID", help="A user. Repeatable. By default, all.")] = None,
    user_file: Annotated[Path | None, Option(metavar="FILE", help="Users, one id a line.")] = None,
    history: Annotated[
        list[str] | None, Option(metavar="ITEM", help="An item of a new user. Repeatable, oldest first.")
    ] = None,
    k: arguments.Length = 10,
    repeats: arguments.Repeats = False,
    exclude: arguments.Exclude = None,
    exclude_file: arguments.ExcludeFile = None,
    only: arguments.Only = None,
    only_file: arguments.OnlyFile = None,
    new_items: arguments.NewItems = None,
    titles: arguments.Titles = False,
    table_format: arguments.Format = None,
    out: arguments.Out = None,
    assignments: arguments.Set = None,
) -> None:
    """Print the best unseen items, as CSV: user,rank,item,score."""
    from llard.cli.output import in_blocks, with_titles, write_tables

    reading = settings_from(assignments)
    recommender, users = _load(model, new_items, reading), ids_from(user, user_file, reading)
    filters = {"exclude": ids_from(exclude, exclude_file, reading), "only": ids_from(only, only_file, reading)}
    blocks = [users] if history else in_blocks(recommender, "user", users, k)
    tables = (recommender.recommend(block, k, history=history or None, repeats=repeats, **filters) for block in blocks)
    write_tables(with_titles(tables, "item", recommender.titles) if titles else tables, table_format, out)


def similar(
    model: ModelFolder,
    item: Annotated[list[str] | None, Option(metavar="ID", help="An item. Repeatable. By default, all.")] = None,
    k: arguments.Length = 10,
    exclude: arguments.Exclude = None,
    exclude_file: arguments.ExcludeFile = None,
    only: arguments.Only = None,
    only_file: arguments.OnlyFile = None,
    new_items: arguments.NewItems = None,
    titles: arguments.Titles = False,
    table_format: arguments.Format = None,
    out: arguments.Out = None,
    assignments: arguments.Set = None,
) -> None:
    """Print similar items, as CSV: item,rank,similar,score."""
    from llard.cli.output import in_blocks, with_titles, write_tables

    reading = settings_from(assignments)
    recommender = _load(model, new_items, reading)
    filters = {"exclude": ids_from(exclude, exclude_file, reading), "only": ids_from(only, only_file, reading)}
    tables = (recommender.similar_items(block, k, **filters) for block in in_blocks(recommender, "item", item, k))
    write_tables(with_titles(tables, "similar", recommender.titles) if titles else tables, table_format, out)


def evaluate(
    model: ModelFolder,
    test: Annotated[list[Path], Argument(metavar="TEST...", help="A log that the model has not seen.")],
    metric: arguments.Metrics = None,
    repeats: arguments.Repeats = False,
    min_rating: arguments.MinRating = None,
    assignments: arguments.Set = None,
) -> None:
    """Print Recall and NDCG at 10 and 20 on a test log, as JSON."""
    reading = settings_from(assignments, min_rating=min_rating)
    print(json.dumps(_load(model).evaluate(test, metric or (), repeats=repeats, **reading), indent=1))


def audit(
    model: ModelFolder,
    user: Annotated[list[str] | None, Option(metavar="ID", help="A user. Repeatable. By default, all.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Print only the N most suspect.")] = None,
    table_format: arguments.Format = None,
    out: arguments.Out = None,
) -> None:
    """Score every interaction as noise, most suspect first, as CSV: user,item,noise,reason."""
    from llard.cli.output import require_some_known, write_tables

    recommender = _load(model)
    require_some_known(recommender, "user", user)
    write_tables(recommender.audit_in_blocks(user or None, top), table_format, out)


def clean(
    model: ModelFolder,
    log: Annotated[Path, Argument(metavar="LOG", help="The file of interactions that the model was fitted on.")],
    out: Annotated[Path, Option(metavar="FILE", help="The copy to write, in the same format.")],
    threshold: Annotated[
        float | None, Option(metavar="T", help="Rows whose noise is above this go. By default 0.2.")
    ] = None,
    assignments: arguments.Set = None,
) -> None:
    """Copy a log without its suspect rows. Every other row stays as it is."""
    from llard.audit import THRESHOLD
    from llard.data.reading import ReadingSettings

    reading = settings_from(assignments)
    ReadingSettings.parse(reading)
    _load(model).clean(log, out, THRESHOLD if threshold is None else threshold, **reading)


def explain(model: ModelFolder, user: Annotated[str, Option(metavar="ID", help="The user.")]) -> None:
    """Print the four steps of reasoning about one user."""
    print(_load(model).explain(user))


def export(
    model: ModelFolder,
    out: Annotated[Path, Option(metavar="FOLDER", help="For user_vectors.parquet and item_vectors.parquet.")],
) -> None:
    """Write user and item vectors with their ids, as Parquet."""
    from llard.cli.output import write_vectors

    recommender = _load(model)
    write_vectors(recommender.user_vectors(), out / "user_vectors.parquet")
    write_vectors(recommender.item_vectors(), out / "item_vectors.parquet")


def _load(model: Path, new_items: Path | None = None, reading: dict[str, Any] | None = None) -> "Recommender":
    from llard.recommender import Recommender

    recommender = Recommender.load(model)
    return recommender if new_items is None else recommender.add_items(new_items, **reading or {})
