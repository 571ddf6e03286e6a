"""An answer as JSON and as plain text: one form, for every command and for MCP."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from yoro_ros.answer import Answer, Detection
from yoro_ros.errors import YoroError
from yoro_ros.geometry.polygons import polygons
from yoro_ros.options import COULD_NOT_LOOK_SCORE

if TYPE_CHECKING:
    from yoro_ros.ros.result import Result

Record = dict[str, Any]
UNITS = "positions and sizes in metres, boxes in pixels, stamps in seconds"
_LIST = re.compile(r"[,;|]|\b(or|and)\b")


def as_record(answer: "Answer | Result", **known: Any) -> Record:
    """It repeats its best instance's fields. `known` has what the answer's source adds."""
    things = [*map(thing_record, answer.instances)]
    problem = getattr(answer, "problem", "")
    record = {
        "query": answer.query,
        "box": answer.box,
        **dict.fromkeys(("id", "position", "size", "frame_id", "stamp")),
        **next(iter(things), {}),
        "label": answer.label,
        "found": answer.found,
        "score": answer.score,
        "reason": "invalid" if problem else None,
        "message": answer.message or None,
        "problem": problem,
        "ambiguous": answer.ambiguous,
        "unconfirmed": list(answer.unconfirmed),
        "instances": things,
        "rivals": [*map(thing_record, answer.rivals)],
        "elsewhere": [*map(thing_record, answer.elsewhere)],
        "best_guess": answer.best_guess and thing_record(answer.best_guess),
        "gone": [],
        "units": UNITS,
        **known,
    }
    others = (*record["gone"], *record["rivals"], *record["elsewhere"], record["best_guess"] or {})
    for one in (one for one in (*things, *others) if "last_seen" in one):
        one["age"] = max(record["stamp"] - one["last_seen"], 0.0)
    looked = "found" if answer.found else "not_there"
    return record | {"outcome": "could_not_look" if record["reason"] else looked}


def refusal(query: str, reason: str, message: str) -> Record:
    blank = Answer(query, (0, 0, 0, 0), COULD_NOT_LOOK_SCORE, False)
    return as_record(blank, box=None, reason=reason, message=message)


def thing_record(one: "Detection | Result") -> Record:
    """Without the fields that do not apply to it."""
    # A camera's reply does not name the map's frame, and a place with no frame would mislead.
    location = one.location if getattr(one, "frame_id", True) else None
    record = {
        "label": one.label,
        "score": one.score,
        "box": None if one.status else one.box,  # A map's is of a picture that nobody has.
        "id": one.id or None,
        **(vars(location) if location else {}),
        "last_seen": one.last_seen,
        "status": one.status or None,
        "hint": one.hint or None,
        "seen_from": None if one.seen_from is None else one.seen_from.tolist(),
        "segmentation": None if one.mask is None else polygons(one.mask),
        "pixels": None if one.mask is None else int(one.mask.sum()),
        "points": one.points and one.points.xyz.astype(float).round(4).tolist(),
    }
    return {name: value for name, value in record.items() if value not in (None, ())}


def report(records: Sequence[Record], as_json: bool) -> None:
    """Print the answers, and then raise `YoroError` if any is "could not look"."""
    looked = [one for one in records if one["instances"] or not one["reason"]]
    for line in [json.dumps(records)] if as_json else sum(map(as_lines, looked), []):
        print(line)
    for one in records:
        check(one)


def check(record: Record) -> None:
    if record["reason"]:
        raise YoroError(f"could not look ({record['reason']}): {record['message']}")


def as_lines(record: Record) -> list[str]:
    """One, and indented ones for further instances and for what else the reader should know."""
    query, label, things = record["query"], record["label"], record["instances"]
    is_list = _LIST.search(query) or len({one["label"] for one in things}) > 1
    doubts = " or ".join(f'"{part}"' for part in record["unconfirmed"])
    doubts = doubts and f", {'though' if record['found'] else 'as'} {doubts} could not be confirmed"

    def at(one: Record) -> str:
        place = _describe(one, record["frame_id"])
        return f"{place}, {one['label']}" if is_list and one["label"] else place

    others = [*map(thing_line, record["gone"])] if not things else []
    if record["problem"]:
        outcome = f"not found, as {record['problem']}"
    elif record["outcome"] == "not_there" and record["box"]:
        outcome = f"not found{doubts}; the best guess is {_describe(record)}"
    elif not things:
        outcome = f"not there (score {record['score']:.2f}){doubts}"
    elif "status" in things[0]:
        outcome, others = f"found in {record['frame_id']}{doubts}", [*map(thing_line, things)]
    else:
        outcome = f"found at {at(things[0])}{doubts}"
        others = [f"{'or' if record['ambiguous'] else 'and'} at {at(one)}" for one in things[1:]]
    if record["ambiguous"]:
        rivals = (
            one["hint"] + f" (id {one.get('id')})" * ("id" in one) for one in record["rivals"]
        )
        others.append(f"ambiguous: {', or '.join(rivals) or 'another object fits as well'}")
    others += [record["message"]] if record["elsewhere"] and not record["reason"] else []
    if label and label.lower() != query.lower().removeprefix("the "):
        others.append(f"looked for: {label}")
    return [printable(f"{query}: {outcome}"), *(printable(f"  {line}") for line in others)]


def thing_line(one: Record) -> str:
    """An object of a map or an inventory."""
    return printable(f"{one['label']} at {_describe(one)}")


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _describe(one: Record, frame: str | None = None) -> str:
    metres, score = "({:.3f}, {:.3f}, {:.3f}) m", f"score {one['score']:.2f}"
    if "status" in one:
        parts = [metres.format(*one["position"]), score, one["status"].replace("_", " ")]
        return ", ".join([*parts, f"last seen {one['age']:,.0f} s ago", f"id {one['id']}"])
    parts = ["({:.0f}, {:.0f}, {:.0f}, {:.0f})".format(*one["box"]), score]
    if frame and one.get("position"):
        parts += [f"{metres.format(*one['position'])} in {frame}"]
        parts += ["{:.3f} x {:.3f} x {:.3f} m".format(*one["size"])]
    parts += [f"track {one['id'].rpartition('-')[2]}"] if one.get("id") and not frame else []
    parts += [f"{one['pixels']:,} pixels"] if "pixels" in one else []
    parts += [f"{len(one['points']):,} points"] if "points" in one else []
    return ", ".join(parts)
