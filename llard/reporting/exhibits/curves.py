"""Learning curves, which only the report shows."""

from matplotlib.ticker import StrMethodFormatter

from llard.reporting import plots
from llard.reporting.exhibits import Exhibit
from llard.reporting.findings import Findings
from llard.reporting.results import Row

_ABOUT = "Recall@20 on the validation pairs after each epoch of the first seed. A dot marks the epoch that was kept."


def exhibit(findings: Findings) -> Exhibit | None:
    results, parts = findings.results(), dict[tuple[str, str], list[Row]]()
    for row in results:
        if row.backbone != "none" and row in findings.details and findings.details[row].validation:
            parts.setdefault((row.dataset, row.backbone), []).append(row)
    if not parts:
        return None
    columns = min(len(parts), 2)
    figure, grid = plots.panels(-(-len(parts) // columns), columns)
    for ((dataset, backbone), rows), axes in zip(parts.items(), grid.flat, strict=False):
        for row in rows:
            curve, kept = findings.details[row].validation, [results[row][0].epochs - 1]
            style = {"label": findings.label(row.method), "color": plots.colour(row.method, findings.labels)}
            axes.plot(range(1, len(curve) + 1), curve, "o-", markevery=kept, markersize=4, **style)
        title = f"{dataset}, {findings.label(backbone)}"
        axes.set(title=title, xlabel="Epoch", ylabel="Validation Recall@20")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        plots.legend_beside(axes)
    for axes in grid.flat[len(parts) :]:
        axes.remove()
    return Exhibit("Learning curves", figure=figure, about=_ABOUT)
