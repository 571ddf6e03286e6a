"""The figures as tables, and the worst misses as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yoro_ros.image.contact_sheet import ALSO_RIGHT, RIGHT, WRONG, Tile, write_contact_sheet
from yoro_ros.training.evaluation.scoring import ScoredAnswer

_BREAKDOWNS = {
    "by_dataset": "Dataset",
    "by_split": "Split",
    "by_kind": "Kind",
    "by_length": "Query length",
    "by_size": "Object's share of the image",
}
_SHEET_TILES = 36


def format_report(report: dict[str, Any]) -> str:
    rule = "the reference's IoU" if report["reference_iou"] else "IoU"
    look = "thorough" if report.get("thorough") else report["preset"]
    lines = [
        f"{report['model']}, {look}, on {report['backend']}: "
        f"{report['rows']:,} queries with a box, on {report['images']:,} images",
        *_table(f"Accuracy at {rule} 0.5", {"all": report}, "accuracy"),
    ]
    for key, title in _BREAKDOWNS.items():
        lines += _table(title, report[key], "accuracy")
    decisions = {
        "right and found": report["right_and_found"],
        "right, of those found": report["found_right"],
        "correct boxes kept": report["correct_kept"],
        "wrong boxes refused": report["wrong_refused"],
        "absent things refused": report["absent_refused"],
        **{f"  {kind}": rate for kind, rate in report["absent_refused_by_kind"].items()},
    }
    lines += _table(f"At threshold {report['threshold']:g}", decisions, "share")
    if (every := report["every"])["rows"]:
        shares = ", ".join(
            f"{name} {_percent(every[name])}" for name in ("f1", "precision", "recall")
        )
        lines += ["", f"Every instance, on {every['rows']:,} rows: {shares.replace('f1', 'F1')}"]
    lines += _split_table(report.get("by", {}))
    lines += ["", f"{'Score':<30}{'Rows':>8}{'Mean':>8}{'Right':>8}"]
    for row in report["calibration"]["bins"]:
        scores = "  {:.1f} to {:.1f}".format(*row["scores"])
        lines.append(f"{scores:<30}{row['rows']:>8,}{row['mean_score']:>8.2f}{row['right']:>8.2f}")
    lines.append(f"  expected calibration error {report['calibration']['expected_error']:.3f}")
    return "\n".join(lines)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def _split_table(reports: dict[str, dict[str, Any]]) -> list[str]:
    columns = {
        "Right+found": ("right_and_found", "share"),
        "Of found": ("found_right", "share"),
        "Refused": ("absent_refused", "share"),
        "F1": ("every", "f1"),
    }
    lines = [
        f"  {name:<28.28}" + "".join(f"{_percent(one[a][b]):>12}" for a, b in columns.values())
        for name, one in reports.items()
    ]
    return ["", f"{'':<30}" + "".join(f"{title:>12}" for title in columns), *lines] if lines else []


def _table(title: str, rates: dict[str, dict[str, Any]], key: str) -> list[str]:
    lines = [
        f"  {name:<28}{rate['rows']:>8,}{100 * rate[key]:>8.1f}"
        f"{100 * rate['interval'][0]:>8.1f} to {100 * rate['interval'][1]:.1f}"
        for name, rate in rates.items()
        if rate["rows"]
    ]
    heading = f"{title:<30}{'Rows':>8}{'%':>8}    95% interval"
    return ["", heading, *lines] if lines else []


def worst_misses(results: Sequence[ScoredAnswer], threshold: float) -> list[ScoredAnswer]:
    """The wrong answers that were surest and furthest off, one an image before any second one."""
    misses = [
        scored
        for scored in results
        if not scored.correct and (scored.sample.box or scored.score >= threshold)
    ]
    misses.sort(key=lambda miss: -miss.score * (1 - miss.iou))
    worst_of = {miss.sample.image: miss for miss in reversed(misses)}
    misses.sort(key=lambda miss: worst_of[miss.sample.image] is not miss)
    return misses[:_SHEET_TILES]


def write_misses(path: Path, misses: Sequence[ScoredAnswer]) -> None:
    tiles = []
    for miss in misses:
        sample = miss.sample
        boxes = [(box, ALSO_RIGHT) for box in sample.others]
        boxes += [(sample.box, RIGHT)] if sample.box else []
        verdict = f"IoU {miss.iou:.2f}" if sample.box else "absent"
        caption = f"{sample.text} [score {miss.score:.2f}, {verdict}]"
        tiles.append(Tile(sample.image, caption, [*boxes, (miss.box, WRONG)]))
    write_contact_sheet(path, tiles)
