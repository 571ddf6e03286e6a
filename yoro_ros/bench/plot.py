"""Accuracy against speed, as an SVG picture."""

import math
from html import escape

from yoro_ros.bench import stock
from yoro_ros.bench.report import Report, Row

_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 730, 40, 360
_OURS, _PEERS = "#0b62c4", "#a34a00"


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def _name(row: Row, first: Row) -> str:
    if row.model == stock.NAME:
        return row.model
    if (row.model, row.backend) == (first.model, first.backend):
        return row.preset
    return f"{row.model}, {row.backend}"


def as_svg(report: Report) -> str:
    """A point for each scored model. One with seeded weights has only a speed: it is a line."""
    rows, first = [row for row in report.rows if row.startup], report.rows[0]
    rates = [1000 / row.milliseconds for row in rows]
    low, high = math.log(min(rates) / 1.5), math.log(max(rates) * 1.5)

    def across(rate: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (math.log(rate) - low) / (high - low)

    def up(share: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * share

    middle = 'text-anchor="middle"'
    gpu = report.machine["gpu"]
    cpu = f"{report.machine['threads']} threads of {report.machine['processor']}"
    title = f"{first.model} in {first.backend}, and its peers, on {cpu if gpu == 'none' else gpu}"
    parts = [
        _text(_LEFT, 22, f"Accuracy at IoU 0.5: {title}", 'font-weight="bold"'),
        _text((_LEFT + _RIGHT) / 2, 400, "frames a second (logarithmic)", middle),
    ]
    for share in (0, 0.2, 0.4, 0.6, 0.8, 1):
        parts.append(f'<path d="M{_LEFT} {up(share):.0f}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(_text(_LEFT - 8, up(share) + 4, f"{share:.0%}", 'text-anchor="end"'))
    for rate in (step * 10.0**power for power in range(-2, 5) for step in (1, 2, 5)):
        if low <= math.log(rate) <= high:
            parts.append(f'<path d="M{across(rate):.0f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>')
            parts.append(_text(across(rate), _BOTTOM + 18, f"{rate:g}", middle))

    for row, rate in zip(rows, rates, strict=True):
        x, name = across(rate), _name(row, first)
        colour = _OURS if row.model == first.model else _PEERS
        if row.accuracy is None:
            line = f'd="M{x:.0f} {up(0.48):.0f}V{_BOTTOM}" stroke-dasharray="4 4"'
            turned = f'transform="rotate(-90 {x - 4:.0f} {_BOTTOM - 4})" font-size="11"'
            parts.append(f'<path {line} stroke="{colour}"/>')
            parts.append(
                _text(x - 4, _BOTTOM - 4, f"{name}: no score", f'{turned} fill="{colour}"')
            )
        else:
            y = up(row.accuracy)
            parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="5" fill="{colour}"/>')
            parts.append(_text(x, y - 10, name, f'{middle} fill="{colour}"'))
            parts.append(_text(x, y + 19, f"{row.accuracy:.1%}", f'{middle} font-size="11"'))
    frame = 'viewBox="0 0 760 410" width="760" font-family="sans-serif" font-size="13"'
    body = "\n".join(['<rect width="760" height="410" fill="#fff"/>', *parts])
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>\n{body}\n</svg>\n'
