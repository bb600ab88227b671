"""The commands that start from a log."""

import json
import shutil
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from llard.cli.arguments import Items, Logs, Metrics, MinRating, Repeats, Set, Users, Valid, settings_from


def inspect(
    logs: Logs,
    items: Items = None,
    users: Users = None,
    valid: Valid = None,
    min_rating: MinRating = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    assignments: Set = None,
) -> None:
    """Show what is read from a log, how it counts, and what is dropped and why."""
    from llard.data.reading import ReadingSettings, read_inputs, rlmrec_folder

    reading = ReadingSettings.parse(settings_from(assignments, min_rating=min_rating))
    if folder := rlmrec_folder(logs, valid, items, users):
        from llard.data.published import load_rlmrec

        dataset, test = load_rlmrec(folder)
        train, held_out = dataset.with_ids(dataset.train), dataset.with_ids(dataset.valid)
        parts = {name: pairs for name, pairs in (("valid", held_out), ("test", test)) if len(pairs)}
        inputs = read_inputs(train, ReadingSettings(), **parts)
        for log, name in ((inputs.log, "training"), (inputs.valid, "validation"), (inputs.test, "test")):
            if log:
                log.tables.label = f"{folder}, {name} pairs"
    else:
        inputs = read_inputs(logs, reading, valid=valid, items=items, users=users, reviews=False)
    print(json.dumps(inputs.summary(), indent=1, ensure_ascii=False) if as_json else inputs.describe())


def fit(
    logs: Logs,
    out: Annotated[Path, Option(metavar="MODEL", help="The model folder to write.")],
    items: Items = None,
    users: Users = None,
    valid: Valid = None,
    method: Annotated[str | None, Option(metavar="M", help="How to train. `llard settings` lists them.")] = None,
    backbone: Annotated[str | None, Option(metavar="B", help="gmf or lightgcn.")] = None,
    knowledge: Annotated[
        str | None, Option(metavar="SOURCE", help="encoder, llm, published or none. encoder where there is text.")
    ] = None,
    llm_model: Annotated[str | None, Option(metavar="NAME", help="The model that `--knowledge llm` asks.")] = None,
    min_rating: MinRating = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Train exactly N epochs, or with --valid at most.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seed of the held-out pairs and of training.")] = None,
    device: Annotated[str | None, Option(metavar="D", help="auto, cpu, cuda or cuda:N.")] = None,
    assignments: Set = None,
) -> None:
    """Train a model on a log.

    Without --valid, a fifth of the log is held out if the method has epochs to choose, and then the model is fitted
    on all of it. If a run is killed, the same command resumes it.
    """
    from llard.progress import say
    from llard.recommender import Recommender
    from llard.recommender.folder import checkpoint_folder, require_free

    options: dict[str, Any] = {"method": method, "backbone": backbone, "knowledge": knowledge, "llm_model": llm_model}
    options |= {"min_rating": min_rating, "epochs": epochs, "seed": seed, "device": device}
    recommender = Recommender(**settings_from(assignments, **options))
    require_free(out)
    checkpoints = checkpoint_folder(out)
    recommender.fit(logs, items=items, users=users, valid=valid, checkpoints=checkpoints).save(out)
    shutil.rmtree(checkpoints, ignore_errors=True)  # A short run saves none.
    say(f"Saved the model as {out}")


def compare(
    logs: Logs,
    items: Items = None,
    test_from: Annotated[str | None, Option(metavar="TIME", help="Test on the events from this date on.")] = None,
    split: Annotated[str | None, Option(metavar="HOW", help="time, leave-last-out or random.")] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="A second log to test on.")] = None,
    repeats: Repeats = False,
    method: Annotated[list[str] | None, Option(metavar="M", help="Another method, such as sasrec. Repeatable.")] = None,
    metric: Metrics = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write a page with plots, as HTML.")] = None,
    min_rating: MinRating = None,
    assignments: Set = None,
) -> None:
    """Score the default method beside tuned simple ones on your log, and name the winner.

    The test part is the log's last tenth if users come back over time. Otherwise it is each user's last event, or
    without times a random fifth.
    """
    from llard.comparison import CompareSettings
    from llard.errors import LlardError
    from llard.recommender import Recommender

    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise LlardError(f"The report is a web page, so its name must end in .html, which {report} does not.")
    options: dict[str, Any] = {"test_from": test_from, "split": split, "repeats": repeats or None, "methods": method}
    options |= {"metrics": metric and [*CompareSettings().metrics, *metric], "min_rating": min_rating}
    given = settings_from(assignments, **{key: value for key, value in options.items() if value != []})
    print(found := Recommender().compare(logs, items=items, test=test, **given))
    if report:
        found.write_report(report)


def settings(method: Annotated[str | None, Option(metavar="M", help="List this method's settings.")] = None) -> None:
    """List every setting, with its default and meaning, and the methods and metrics."""
    from llard.comparison import CompareSettings
    from llard.evaluation import METRICS
    from llard.models import METHODS
    from llard.recommender.options import DEFAULT_METHOD, settings_classes
    from llard.settings import Settings

    for group, kind in (settings_classes(method or DEFAULT_METHOD) | {"compare": CompareSettings}).items():
        print(f"[{group}]")
        for key, field in kind.declared().items():
            if isinstance(field.default, Settings):
                continue
            print(f"{key} = {'(unset)' if field.default is None else field.default}\n    {field.metadata['meaning']}")
        print()
    print(f"Methods: {', '.join(METHODS)}\nMetrics: {', '.join(METRICS)}")
