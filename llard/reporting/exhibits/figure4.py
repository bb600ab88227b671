"""Figure 4: test scores of groups of users, from the fewest training pairs to the most."""

import pandas as pd
from matplotlib.figure import Figure

from llard.reporting import plots
from llard.reporting.details import GROUP_METRICS
from llard.reporting.exhibits import Exhibit
from llard.reporting.exhibits.scores import HEADINGS
from llard.reporting.findings import Findings

_ABOUT = (
    "Users are cut into five groups of about equal size by their number of training pairs. Users with the same "
    "number stay together, so there can be fewer groups."
)


def exhibit(findings: Findings) -> Exhibit | None:
    rows = [row for row in findings.main_results() if row in findings.details]
    if not rows:
        return None
    frame = pd.DataFrame([row._asdict() | group for row in rows for group in findings.details[row].groups])
    return Exhibit("Figure 4. Users by length of history", frame, figure=_plot(frame, findings), about=_ABOUT)


def _plot(frame: pd.DataFrame, findings: Findings) -> Figure:
    """A row of panels per dataset and backbone. Methods without a backbone are in each, for reference."""
    frame = frame.assign(pairs=frame["fewest_pairs"].astype(str) + "–" + frame["most_pairs"].astype(str))
    parts = {
        f"{dataset}, {findings.label(backbone)}": rows[rows["backbone"].isin([backbone, "none"])]
        for dataset, rows in frame.groupby("dataset")
        for backbone in sorted(set(rows["backbone"]) - {"none"}) or ["none"]
    }
    figure, grid = plots.panels(len(parts), len(GROUP_METRICS))
    for (title, part), row_of_axes in zip(parts.items(), grid, strict=True):
        for metric, axes in zip(GROUP_METRICS, row_of_axes, strict=True):
            plots.grouped_bars(axes, part.pivot_table(metric, "pairs", "method", sort=False), findings.labels)
            axes.set(title=title, xlabel="Training pairs of a user", ylabel=HEADINGS[metric])
        plots.legend_beside(row_of_axes[-1])
    return figure
