"""The `llard` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import io
import sys
import warnings
from typing import Any

import typer

from llard.cli import data, model, passing_on
from llard.errors import LlardError

app = typer.Typer(
    help="Train a recommender on a noisy interaction log, and find the noise.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(data.inspect)
app.command()(data.fit)
app.command()(data.compare)
app.command()(model.recommend)
app.command()(model.similar)
app.command()(model.evaluate)
app.command()(model.audit)
app.command()(model.clean)
app.command()(model.explain)
app.command()(model.export)
app.command()(data.settings)
app.command(cls=passing_on.PassingOn)(passing_on.bench)
app.command(cls=passing_on.PassingOn)(passing_on.run)


def main(args: list[str] | None = None) -> None:
    """Run a command and exit. A user's mistake ends in a message and status 1, not in a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Ids must come back as they were, whatever the locale.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(args, prog_name="llard")
    except (LlardError, OSError, MemoryError) as error:
        sys.exit(f"Error: {'out of memory. ' if isinstance(error, MemoryError) else ''}{error}")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)
