"""Progress bars and messages. All go to standard error, so that standard output holds only results."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

# rich draws a number when it is imported, which would shift the sequence that the user's program has seeded.
_state = random.getstate()
from rich.console import Console  # noqa: E402
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn  # noqa: E402

random.setstate(_state)

# Messages quote users' text, which must not be read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def progress_bar() -> Progress:
    """A bar whose tasks are added with a `note` field. It is drawn only on a terminal."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=4,
    )


@contextmanager
def quietly() -> Iterator[None]:
    """For a step whose own progress would only confuse."""
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before
