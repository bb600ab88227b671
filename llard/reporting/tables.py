"""A table as people read it, in Markdown and LaTeX. All text in it is plain, and is escaped for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd
from tabulate import tabulate

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
    | {"±": r"$\pm$", "†": r"$\dagger$", "×": r"$\times$"}
)
Rank = Literal["best", "next", ""]


@dataclass(frozen=True)
class Cell:
    """`spread` follows the text. `paper` is the paper's figure, which only the report shows."""

    text: str
    rank: Rank = ""
    spread: str = ""
    paper: str = ""


@dataclass(frozen=True)
class Table:
    """
    Attributes:
        stub: The headings of the first columns, which name a row.
        groups: The headings of the other columns, by the heading that spans them. That may be "".
        rows: A cell for each of those columns. A rule is drawn where the first of several stub cells changes.
    """

    caption: str
    stub: Sequence[str]
    groups: Mapping[str, Sequence[str]]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)

    def starts_block(self, number: int) -> bool:
        return number == 0 or (len(self.stub) > 1 and self.rows[number][0] != self.rows[number - 1][0])


def as_markdown(table: Table) -> str:
    def cell(cell: Cell) -> str:
        mark = {"best": "**", "next": "_", "": ""}[cell.rank]
        return f"{mark}{escape_markdown(cell.text)}{mark} {escape_markdown(cell.spread)}".strip()

    headings = [f"{group} {name}".strip() for group, names in table.groups.items() for name in names]
    body = tabulate(
        [list(map(cell, row)) for row in table.rows],
        list(map(escape_markdown, [*table.stub, *headings])),
        "pipe",
        colalign=["left"] * len(table.stub) + ["right"] * len(headings),
        disable_numparse=True,
    )
    return "\n\n".join([escape_markdown(table.caption), body, *map(escape_markdown, table.notes)]) + "\n"


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))


def as_latex(table: Table) -> str:
    """It needs the graphicx package, to shrink a table that is wider than the page."""

    def cell(cell: Cell) -> str:
        form = {"best": r"\textbf{%s}", "next": r"\underline{%s}", "": "%s"}[cell.rank]
        return form % _latex(cell.text) + (rf" {{\scriptsize {_latex(cell.spread)}}}" if cell.spread else "")

    groups = [("", table.stub), *table.groups.items()]
    headings = [(_latex(group), _latex(name)) for group, names in groups for name in names]
    rows = [
        [r"\hline " * table.starts_block(at) + cell(first), *map(cell, rest)]
        for at, (first, *rest) in enumerate(table.rows)
    ]
    style = pd.DataFrame(rows, columns=pd.MultiIndex.from_tuples(headings)).style.hide(axis="index")
    style = style if any(table.groups) else style.hide(axis="columns", level=0)
    rules = [{"selector": rule, "props": ":hline;"} for rule in ("toprule", "bottomrule")]
    columns = "l" * len(table.stub) + "".join("|" + "r" * len(names) for names in table.groups.values())
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex(table.caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        style.set_table_styles(rules).to_latex(column_format=columns, multicol_align="c").rstrip() + "}",
        *(rf"\par\smallskip{{\footnotesize\raggedright {_latex(note)}\par}}" for note in table.notes),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _latex(text: str) -> str:
    return text.translate(_LATEX)
