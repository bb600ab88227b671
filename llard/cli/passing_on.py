"""The commands whose arguments belong to another parser."""

from typing import Any

import typer
from typer.core import TyperCommand


class PassingOn(TyperCommand):
    """Leaves every argument as it was typed, `--help` and `--` included."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.args = args
        return args


def bench(context: typer.Context) -> None:
    """Measure speed on this machine: llard bench [SUITE...] [--json]."""
    from llard import benchmarks

    raise typer.Exit(benchmarks.main(context.args))


def run(context: typer.Context) -> None:
    """Run the packaged workflow here: llard run results/table1.csv."""
    from llard import workflow

    raise typer.Exit(workflow.run(context.args))
