"""Figure 5: one user's four steps, with their reasons."""

import textwrap
from collections.abc import Iterator
from typing import Any

from matplotlib.figure import Figure

from llard.reporting.exhibits import Exhibit
from llard.reporting.findings import Findings

_WIDTH, _LINE_INCHES, _MOST_LINES_OF_STEP = 104, 0.18, 40
# By indentation: a heading, a pick, and its reason.
_STYLES: dict[int, dict[str, Any]] = {0: {"weight": "bold"}, 2: {}, 6: {"color": "0.35"}}


def exhibit(findings: Findings) -> Exhibit | None:
    reasoning = findings.reasoning
    if reasoning is None:
        return None
    about = f"A user of {reasoning.dataset}. The source of this relation knowledge is {reasoning.source}."
    lines = list(_lines(f"{about}\n{reasoning.text}"))
    figure = Figure(figsize=(8.8, _LINE_INCHES * (len(lines) + 2)))
    for number, (line, style) in enumerate(lines):
        height = 1 - (number + 1.5) / (len(lines) + 2)
        figure.text(0.02, height, line, family="monospace", size=9, parse_math=False, **style)
    return Exhibit("Figure 5. One user's four steps", figure=figure, about=about, text=reasoning.text)


def _lines(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for step in text.split("\n\n"):
        lines = step.splitlines()
        if len(lines) > _MOST_LINES_OF_STEP + 1:
            lines = [*lines[: _MOST_LINES_OF_STEP + 1], "  … figure5.md has the rest."]
        for line in lines:
            depth = len(line) - len(line.lstrip())
            for part in textwrap.wrap(line, _WIDTH, subsequent_indent=" " * depth, max_lines=4):
                yield part, _STYLES.get(depth, {})
        yield "", {}
