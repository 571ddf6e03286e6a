"""Accuracy against speed, as an SVG picture."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from yoro_ros.bench import compiled_owl, stock
from yoro_ros.bench.report import Report, Row


def _name(row: Row, first: Row) -> str:
    if row.model in (stock.NAME, compiled_owl.NAME):
        return row.model
    if (row.model, row.backend) == (first.model, first.backend):
        return row.preset
    return f"{row.model}, {row.backend}"


def as_svg(report: Report) -> str:
    """A panel for each dataset."""
    rows, machine = [row for row in report.rows if row.startup], report.machine
    datasets = list(dict.fromkeys(name for row in rows for name in row.accuracies)) or [""]
    figure = Figure((7.6, 0.5 + 3.6 * len(datasets)), layout="tight")
    for axes, dataset in zip(
        figure.subplots(len(datasets), squeeze=False)[:, 0], datasets, strict=True
    ):
        _panel(axes, rows, dataset)
    cpu = f"{machine['threads']} threads of {machine['processor']}"
    figure.suptitle(cpu if machine["gpu"] == "none" else machine["gpu"])
    with rc_context({"svg.fonttype": "none"}):  # Text stays text.
        figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def _panel(axes: Axes, rows: Sequence[Row], dataset: str) -> None:
    """A point for each scored model. One with seeded weights has only a speed: it is a line."""
    axes.set(xscale="log", ylim=(0, 1), xmargin=0.12)
    for row in rows:
        rate, name = 1000 / row.milliseconds, _name(row, rows[0])
        colour = "tab:blue" if row.model == rows[0].model else "tab:brown"
        if (accuracy := row.accuracies.get(dataset)) is None:
            axes.vlines(rate, 0, 0.25, colour, "dashed")
            note = f"{name}:\nno score"
            axes.text(rate, 0.01, note, color=colour, rotation=90, ha="center", size="xx-small")
        else:
            # Ours above and the peers below, as some run at the same speed.
            side, edge = (1, "bottom") if row.model == rows[0].model else (-1, "top")
            style: dict[str, Any] = {"color": colour, "ha": "center", "va": edge, "size": "small"}
            axes.scatter(rate, accuracy, color=colour)
            axes.text(rate, accuracy + side * 0.025, f"{accuracy:.1%}", **style)
            axes.text(rate, accuracy + side * 0.075, name, **style)
    axes.set(xlabel="frames a second", ylabel="accuracy at IoU 0.5")
    axes.set_title(Path(dataset).stem, parse_math=False)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
