"""What the plots share. The same figures give the same bytes, so publishing again changes no file needlessly."""

import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_PANEL_INCHES = 5.2, 3.3
_PALETTE = [matplotlib.colormaps["tab20"](number) for number in (0, 1, 2, 3, 4, 5, 8, 9, 10, 12, 16, 18, 19, 11, 13)]
_OWN_COLOURS = {"llard": "tab:red", "popular": "silver", "ease": "0.25"}


def panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(_PANEL_INCHES[0] * columns + 1.2, _PANEL_INCHES[1] * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
        axes.set_axisbelow(True)
    return figure, grid


def colour(method: str, labels: Mapping[str, str]) -> Any:
    """The same in every plot."""
    others = [name for name in dict.fromkeys([*labels, method]) if name not in _OWN_COLOURS]
    return _OWN_COLOURS.get(method) or _PALETTE[others.index(method) % len(_PALETTE)]


def grouped_bars(axes: Any, heights: pd.DataFrame, labels: Mapping[str, str]) -> None:
    """A group for each row of `heights`, with a bar for each column, which is a method."""
    width, places = 0.8 / heights.shape[1], np.arange(len(heights))
    for number, method in enumerate(heights):
        centres = places - 0.4 + (number + 0.5) * width
        axes.bar(centres, heights[method], width, label=labels.get(method, method), color=colour(method, labels))
    axes.set_xticks(places, heights.index)


def legend_beside(axes: Any, of: Any = None) -> None:
    """`of` is another panel whose legend it is."""
    entries = (of or axes).get_legend_handles_labels()
    axes.legend(*entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)


def as_bytes(figure: Figure, kind: str) -> bytes:
    """`kind` is png or svg."""
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "llard"}):
        figure.savefig(content, format=kind, dpi=100, metadata={"Date": None} if kind == "svg" else None)
    return content.getvalue()
