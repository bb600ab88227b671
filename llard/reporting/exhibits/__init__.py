"""The paper's tables and figures. Each module's `exhibit(findings)` gives one, or None if nothing was run for it."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from llard.csv_files import write_csv
from llard.files import replacing
from llard.reporting.findings import Findings
from llard.reporting.tables import Table, as_latex, as_markdown, escape_markdown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each module, and its files. Table 1's own CSV is made apart, by a job that loads none of this.
FILES = {
    "table1": ("table1.md", "table1.tex", "significance.csv"),
    **{name: (f"{name}.csv", f"{name}.md", f"{name}.tex") for name in ("table2", "table3", "table4")},
    **{name: (f"{name}.csv", f"{name}.png", f"{name}.svg") for name in ("figure3", "figure4")},
    "figure5": ("figure5.md", "figure5.png", "figure5.svg"),
    **{name: (f"{name}.csv", f"{name}.md", f"{name}.tex") for name in ("plus_ablation", "noise_detection")},
}


@dataclass(frozen=True)
class Exhibit:
    """`about` says how to read a figure, and `text` is what a figure of words holds."""

    title: str
    data: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: list[Table] = field(default_factory=list)
    figure: "Figure | None" = None
    about: str = ""
    text: str = ""

    @cached_property
    def svg(self) -> bytes:
        return self._drawn("svg")

    def write(self, path: Path) -> None:
        """In the form that the suffix names."""
        if path.suffix == ".csv":
            return write_csv(path, self.data)
        content = {
            ".md": lambda: self._markdown().encode(),
            ".tex": lambda: "\n".join(map(as_latex, self.tables)).encode(),
            ".png": lambda: self._drawn("png"),
            ".svg": lambda: self.svg,
        }[path.suffix]()
        with replacing(path) as scratch:
            scratch.write_bytes(content)

    def _markdown(self) -> str:
        verbatim = "\n".join(f"    {line}".rstrip() for line in self.text.splitlines())
        parts = [f"# {self.title}", escape_markdown(self.about), verbatim, *map(as_markdown, self.tables)]
        return "\n\n".join(part.rstrip() for part in parts if part) + "\n"

    def _drawn(self, kind: str) -> bytes:
        from llard.reporting.plots import as_bytes

        assert self.figure is not None
        return as_bytes(self.figure, kind)


def build(name: str, findings: Findings) -> Exhibit | None:
    """A module is loaded only here, since some need torch or matplotlib."""
    return import_module(f"{__name__}.{name}").exhibit(findings)
