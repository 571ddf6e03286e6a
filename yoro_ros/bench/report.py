"""A benchmark's results, and their tables."""

from collections.abc import Iterable, Sequence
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
    """Given once for each model, back end and preset, like `accuracy`."""
    accuracy: float | None
    """On the first dataset."""
    accuracies: dict[str, float] = field(default_factory=dict)
    """On each, by name."""

    @property
    def milliseconds(self) -> float:
        return self.times[WHOLE].median_ms


@dataclass(frozen=True)
class NodeTimes:
    """The real node, set up as the first row is."""

    frames: int
    in_node: Spread
    """From the frame's arrival to its published boxes, by the node's own diagnostics."""
    round_trip: Spread
    """From publishing the frame to receiving its boxes, both over DDS."""


@dataclass(frozen=True)
class Report:
    machine: dict[str, str]
    multiply_rates: dict[str, float]
    """Operations a second, by device and precision."""
    rows: list[Row]
    node: NodeTimes | None
    format_version: int = 1
    streams: Sequence[Stream] = ()
    own_share: dict[str, tuple[float, float]] = field(default_factory=dict)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown that reads well in a terminal too."""
    lines = [header, *rows]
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


def _speed(rows: Sequence[Row]) -> str:
    peers = [
        next((row for row in rows if row.model == one.NAME), None) for one in (stock, compiled_owl)
    ]
    header = [
        "",
        "input",
        "frames",
        "ms",
        "FPS",
        "time / first",
        "x stock",
        "x compiled",
        "GOP",
        "of peak",
    ]
    lines = [
        [
            label(row, rows[0]),
            "{}x{}".format(*row.input_size),
            str(row.frames),
            _spread(row.times[WHOLE]),
            f"{1000 / row.milliseconds:.1f}",
            f"{row.milliseconds / rows[0].milliseconds:.2f}",
            *(f"{peer.milliseconds / row.milliseconds:.1f}" if peer else "-" for peer in peers),
            f"{row.operations / 1e9:.1f}",
            f"{row.share_of_multiply_rate:.0%} {row.precision}",
        ]
        for row in rows
    ]
    return _table(header, lines)


def _stages(rows: Sequence[Row]) -> str:
    lines = (
        [label(row, rows[0]), *(_spread(row.times.get(stage)) for stage in STAGES)] for row in rows
    )
    return _table(["ms", *STAGES], lines)


def _accuracies(row: Row) -> str:
    shares = row.accuracies.values() or [row.accuracy]
    return ", ".join("-" if share is None else f"{share:.1%}" for share in shares)


def _costs(rows: Sequence[Row]) -> str:
    header = ["", "parameters", "first box", "resident", "peak", "GPU memory", "accuracy"]
    lines = [
        [
            label(row, rows[0]),
            f"{row.parameters / 1e6:.0f} M",
            f"{row.startup.first_box_s:.1f} s",
            f"{row.startup.resident_mb:.0f} MB",
            f"{row.startup.peak_mb:.0f} MB",
            "-" if row.startup.gpu_mb is None else f"{row.startup.gpu_mb:.0f} MB",
            _accuracies(row),
        ]
        for row in rows
        if row.startup
    ]
    return _table(header, lines)


def _streams(streams: Sequence[Stream]) -> str:
    header = [f"at {RATE} FPS", "messages", "right", "wrong", "ids"]
    header += ["delay", "in the node", "cores", "peak"]
    lines = (
        [
            f"{one.footage}, {one.player}",
            *(f"{share:.0%}" for share in (one.with_message, one.right, one.wrong)),
            str(one.ids or "-"),
            *("-" if ms is None else f"{ms:.1f} ms" for ms in (one.delay_ms, one.node_delay_ms)),
            f"{one.cores:.2f}",
            "-" if one.peak_mb is None else f"{one.peak_mb:.0f} MB",
        ]
        for one in streams
    )
    return _table(header, lines)


def _own_share(report: Report) -> str:
    messages = (report.rows[0].times.get(stage) for stage in ("decode", "publish"))
    fixed = NETWORK_MS + sum(one.median_ms for one in messages if one)
    lines = (
        [name, f"{own:.2f}", f"{1000 / (fixed + whole):.0f}"]
        for name, (own, whole) in report.own_share.items()
    )
    return _table(["outside the network", "ms", f"FPS if it took {NETWORK_MS:g} ms"], lines)


def as_text(report: Report) -> str:
    first = report.rows[0]
    rates = (f"{name} {rate / 1e9:,.0f}" for name, rate in report.multiply_rates.items())
    notes = [
        "; ".join(f"{name}: {value}" for name, value in report.machine.items()),
        f"Peak matrix-multiply rate, GOP/s: {', '.join(rates)}",
        f"Unless a row says otherwise: preset {first.preset}, {first.size[0]}x{first.size[1]}, "
        f"queries: {first.queries}. Times are median / 99th percentile. * Seeded random weights.",
    ]
    sections = ["\n".join(notes), _speed(report.rows), _stages(report.rows), _costs(report.rows)]
    if report.own_share:
        sections.append(_own_share(report))
    if node := report.node:
        sections.append(
            f"The node over DDS, {node.frames} frames: {_spread(node.in_node)} ms from arrival to "
            f"publishing, {node.in_node.median_ms / first.milliseconds:.2f} times the first row; "
            f"{_spread(node.round_trip)} ms with the transport both ways."
        )
    if report.streams:
        sections.append(_streams(report.streams))
    return "\n\n".join(sections)
