"""A benchmark's results, and their tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from yoro_ros.bench import compiled_owl, stock
from yoro_ros.bench.footage import RATE
from yoro_ros.bench.own_share import NETWORK_MS
from yoro_ros.bench.startup import Startup
from yoro_ros.bench.stream import Stream
from yoro_ros.bench.timing import STAGES, WHOLE, Spread
from yoro_ros.model.stem import Size


@dataclass(frozen=True)
class Row:
    model: str
    backend: str
    precision: str
    preset: str
    seeded: bool
    size: Size
    input_size: Size
    queries: int
    frames: int
    times: dict[str, Spread]
    parameters: int
    operations: int
    share_of_multiply_rate: float
    startup: Startup | None
    """Given once for each model, back end and preset, like `accuracies`."""
    accuracies: dict[str, float]
    """On each dataset, by name."""

    @property
    def milliseconds(self) -> float:
        return self.times[WHOLE].median_ms


@dataclass(frozen=True)
class Report:
    machine: dict[str, str]
    multiply_rates: dict[str, float]
    """Operations a second, by device and precision."""
    rows: list[Row]
    format_version: int = 2
    streams: Sequence[Stream] = ()
    own_share: dict[str, tuple[float, float]] = field(default_factory=dict)


def _table(rows: Sequence[dict[str, str]]) -> str:
    """Markdown that reads well in a terminal too. Each row has its cells under their headings."""
    lines = [[*rows[0]], *([*row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "-"
    digits = 2 if spread.median_ms < 10 else 1 if spread.median_ms < 100 else 0
    return f"{spread.median_ms:.{digits}f} / {spread.p99_ms:.{digits}f}"


def label(row: Row, first: Row) -> str:
    """The model and back end, and whatever else sets the row apart from the first."""
    parts = [row.model + "*" * row.seeded, row.backend]
    if row.preset != first.preset:
        parts.append(row.preset)
    if row.size != first.size:
        parts.append("{}x{}".format(*row.size))
    if row.queries != first.queries:
        parts.append(f"{row.queries} {'query' if row.queries == 1 else 'queries'}")
    return ", ".join(parts)


def _speed(row: Row, rows: Sequence[Row]) -> dict[str, str]:
    def against(model: str) -> str:
        peers = (one for one in rows if one.model == model)
        return next((f"{peer.milliseconds / row.milliseconds:.1f}" for peer in peers), "-")

    return {
        "": label(row, rows[0]),
        "input": "{}x{}".format(*row.input_size),
        "frames": str(row.frames),
        "ms": _spread(row.times[WHOLE]),
        "FPS": f"{1000 / row.milliseconds:.1f}",
        "time / first": f"{row.milliseconds / rows[0].milliseconds:.2f}",
        "x stock": against(stock.NAME),
        "x compiled": against(compiled_owl.NAME),
        "GOP": f"{row.operations / 1e9:.1f}",
        "of peak": f"{row.share_of_multiply_rate:.0%} {row.precision}",
    }


def _stages(row: Row, first: Row) -> dict[str, str]:
    return {"ms": label(row, first)} | {stage: _spread(row.times.get(stage)) for stage in STAGES}


def _costs(row: Row, startup: Startup, first: Row) -> dict[str, str]:
    return {
        "": label(row, first),
        "parameters": f"{row.parameters / 1e6:.0f} M",
        "first box": f"{startup.first_box_s:.1f} s",
        "resident": f"{startup.resident_mb:.0f} MB",
        "peak": f"{startup.peak_mb:.0f} MB",
        "GPU memory": _if_known("{:.0f} MB", startup.gpu_mb),
        "accuracy": ", ".join(f"{share:.1%}" for share in row.accuracies.values()) or "-",
    }


def _stream(stream: Stream) -> dict[str, str]:
    return {
        f"at {RATE} FPS": f"{stream.footage}, {stream.player}",
        "messages": f"{stream.with_message:.0%}",
        "right": f"{stream.right:.0%}",
        "wrong": f"{stream.wrong:.0%}",
        "ids": str(stream.ids or "-"),
        "delay": _if_known("{:.1f} ms", stream.delay_ms),
        "in the node": _if_known("{:.1f} ms", stream.node_delay_ms),
        "cores": f"{stream.cores:.2f}",
        "peak": _if_known("{:.0f} MB", stream.peak_mb),
    }


def _if_known(form: str, number: float | None) -> str:
    return "-" if number is None else form.format(number)


def _own_share(name: str, report: Report) -> dict[str, str]:
    messages = (report.rows[0].times.get(stage) for stage in ("decode", "publish"))
    fixed = NETWORK_MS + sum(one.median_ms for one in messages if one)
    own, whole = report.own_share[name]
    return {
        "outside the network": name,
        "ms": f"{own:.2f}",
        f"FPS if it took {NETWORK_MS:g} ms": f"{1000 / (fixed + whole):.0f}",
    }


def as_text(report: Report) -> str:
    first = report.rows[0]
    rates = (f"{name} {rate / 1e9:,.0f}" for name, rate in report.multiply_rates.items())
    notes = [
        "; ".join(f"{name}: {value}" for name, value in report.machine.items()),
        f"Peak matrix-multiply rate, GOP/s: {', '.join(rates)}",
        f"Unless a row says otherwise: preset {first.preset}, {first.size[0]}x{first.size[1]}, "
        f"queries: {first.queries}. Times are median / 99th percentile. * Seeded random weights.",
    ]
    tables = [
        [_speed(row, report.rows) for row in report.rows],
        [_stages(row, first) for row in report.rows],
        [_costs(row, row.startup, first) for row in report.rows if row.startup],
        [_own_share(name, report) for name in report.own_share],
        [_stream(stream) for stream in report.streams],
    ]
    return "\n\n".join(["\n".join(notes), *(_table(rows) for rows in tables if rows)])
