"""Figure 3: Recall@20 as false pairs are added to the training pairs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from llard.reporting import plots
from llard.reporting.exhibits import Exhibit
from llard.reporting.findings import Findings
from llard.reporting.results import Result, Row
from llard.reporting.table1 import in_order, summary
from llard.reporting.variants import noise_share

_METRIC = "recall@20"
_ABOUT = (
    "Random false pairs are added to the training pairs alone. Knowledge, where a method reads any, is derived from "
    "each of these logs by the text encoder, without the users' own text. So the clean point may differ from Table 1."
)


def exhibit(findings: Findings) -> Exhibit | None:
    points: dict[Row, dict[float, list[Result]]] = {}
    for variant in findings.entries:
        if (share := noise_share(variant)) is not None:
            for row, seeds in findings.results(variant).items():
                points.setdefault(row, {})[share] = seeds
    if not points:
        return None
    rows = in_order(points, list(findings.labels))
    frame = pd.DataFrame([_point(row, share, points[row]) for row in rows for share in sorted(points[row])])
    return Exhibit("Figure 3. Added noise", frame, figure=_plot(frame, findings), about=_ABOUT)


def _point(row: Row, share: float, points: dict[float, list[Result]]) -> dict[str, Any]:
    figures, clean = summary(points[share]), points.get(0)
    del figures["proposed_test_pairs"]
    about = row._asdict() | {"false_pairs": share, "share_lost": np.nan}
    if clean and clean[0].settings["method"] != points[share][0].settings["method"]:
        return about | figures | {"note": "its settings are not the clean point's"}
    if clean and (start := summary(clean)[_METRIC]):
        about["share_lost"] = 1 - figures[_METRIC] / start
    return about | figures | {"note": ""}


def _plot(frame: pd.DataFrame, findings: Findings) -> Figure:
    parts = frame.groupby(["dataset", "backbone", "protocol"], sort=False)
    figure, grid = plots.panels(len(parts), 2)
    for ((dataset, backbone, protocol), part), (bars, lines) in zip(parts, grid, strict=True):
        wide = part.pivot(index="false_pairs", columns="method", values=[_METRIC, "share_lost"])
        wide = wide.rename(index=lambda share: f"{100 * share:g}%")
        methods = list(part["method"].unique())
        plots.grouped_bars(bars, wide[_METRIC][methods], findings.labels)
        for method in methods:
            lost = 100 * wide["share_lost"][method]
            lines.plot(lost.index, lost, "o-", color=plots.colour(method, findings.labels))
        title = f"{dataset}, {findings.label(backbone)}, {protocol}"
        bars.set(title=title, xlabel="False pairs added", ylabel="Recall@20")
        lines.set(title=title, xlabel="False pairs added", ylabel="Recall@20 lost (%)")
        plots.legend_beside(lines, of=bars)
    return figure
