"""Measurements as a table, as text and as a plot."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import torch

from llard.benchmarks.measurement import OURS, Measurement, Options
from llard.environment import environment
from llard.files import replacing


def as_table(rows: Iterable[tuple[str, Measurement]], options: Options) -> pd.DataFrame:
    """Our rows gain `speedup`: the time of the fastest alternative, `best_other`, over ours. Below 1 we lose."""
    table = pd.DataFrame([{"suite": suite} | asdict(measurement) for suite, measurement in rows])
    table = table.astype(dict.fromkeys(["seconds", "low", "high", "peak_mb", "error", "recall"], float))
    others = table[table["implementation"] != OURS].dropna(subset="seconds").sort_values("seconds")
    best = others.drop_duplicates(["case", "size"])[["case", "size", "implementation", "seconds"]]
    best = best.set_axis(["case", "size", "best_other", "speedup"], axis=1).assign(implementation=OURS)
    table = table.merge(best, how="left")
    machine = environment()
    return table.assign(
        speedup=table["speedup"] / table["seconds"],
        device=machine["gpu"] if options.device.type == "cuda" else machine["cpu"],
        threads=machine["threads"],
        torch=torch.__version__,
    )


def as_text(table: pd.DataFrame) -> str:
    shown = table.assign(ms=table["seconds"] * 1e3, spread=(table["high"] - table["low"]) / table["seconds"])
    formats = {"ms": "{:,.3f}", "spread": "{:.0%}", "peak_mb": "{:,.1f}", "error": "{:.0e}", "speedup": "{:.2f}x"}
    formats |= {"recall": "{:.4f}"} if table["recall"].notna().any() else {}
    text = shown[["case", "size", "implementation", *formats, "note"]].to_string(
        index=False, na_rep="", formatters={name: form.format for name, form in formats.items()}
    )
    return "{device}, {threads} threads, torch {torch}\n".format(**table.iloc[0]) + text


def save(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, float_format="%.4g")
    with replacing(path.with_suffix(".png")) as scratch:
        plots = {("scale",): _plot_growth, ("accuracy",): _plot_accuracy}
        plots.get(tuple(table["suite"].unique()), _plot)(table, scratch)


def _plot_accuracy(table: pd.DataFrame, path: Path) -> None:
    from llard.reporting.plots import panels

    figure, (row,) = panels(1, table["size"].nunique())
    for axes, (dataset, rows) in zip(row, table.groupby("size"), strict=True):
        for name, part in rows.sort_values("seconds").groupby("implementation"):
            axes.semilogx(part["seconds"], part["recall"], "o-", label=name)
        axes.set(title=dataset, xlabel="Seconds to fit", ylabel="Test Recall@20")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.legend(frameon=False)
    figure.suptitle("{device}, {threads} threads".format(**table.iloc[0]))
    figure.savefig(path, dpi=110)


def _plot_growth(table: pd.DataFrame, path: Path) -> None:
    """Time and memory against the size of the log."""
    from matplotlib.figure import Figure

    table = table.assign(pairs=table["size"].str.replace(r"\D", "", regex=True).astype(int))
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, column, label in zip(figure.subplots(1, 2), ("seconds", "peak_mb"), ("Seconds", "Peak MB"), strict=True):
        for number, (case, part) in enumerate(table.groupby("case", sort=False)):
            axes.loglog(
                part["pairs"], part[column], "o-", color=f"C{number}", label=case if column == "seconds" else ""
            )
        ends = table["pairs"].agg(["min", "max"])
        in_line = ends * table.loc[table["pairs"] == ends["max"], column].max() / ends["max"]
        axes.loglog(ends, in_line, ":", color="grey", label="in line with the log" if column == "seconds" else "")
        axes.set(xlabel="Interactions", ylabel=label)
        axes.grid(alpha=0.3)
    figure.suptitle("{device}, {threads} threads".format(**table.iloc[0]))
    figure.legend(loc="outside right upper", fontsize=8)
    figure.savefig(path, dpi=110)


def _plot(table: pd.DataFrame, path: Path) -> None:
    """A line per case, with each alternative's time over ours."""
    from matplotlib.figure import Figure

    times = table.pivot_table("seconds", ["case", "size"], "implementation", sort=False)
    ratios = times.drop(columns=OURS).div(times[OURS], axis=0).dropna(how="all")
    ratios = ratios.sort_index(level="case", sort_remaining=False)
    figure = Figure(figsize=(11, 1.6 + 0.21 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    for (name, column), marker in zip(ratios.items(), "osD^vP*X" * 3, strict=False):
        axes.plot(column.to_numpy(), range(len(ratios)), marker, label=name, alpha=0.8)
    axes.axvline(1, color="black", label=OURS)
    axes.set_yticks(range(len(ratios)), [": ".join(case) for case in ratios.index], fontsize=8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set(xlabel="Time relative to llard's (right of the line: llard is faster)", ylim=(len(ratios), -1))
    axes.set_title("{device}, {threads} threads".format(**table.iloc[0]))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize=8)
    figure.savefig(path, dpi=110)
