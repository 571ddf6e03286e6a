"""Answers as `yoro ground` prints them."""

from typing import Any

from yoro_ros.answer import Answer, Detection
from yoro_ros.geometry.polygons import polygons

CURES = {
    "no_node": "no grounding node answers in {namespace}; start one, or check --namespace and "
    "ROS_DOMAIN_ID",
    "timeout": "the node did not reply in time; raise --timeout",
    "not_ready": "the node is loading its model or is inactive; raise --timeout, or activate it",
    "no_image": "the node gets no usable images; /diagnostics names the cause",
    "no_depth": "the node has no usable depth there; /diagnostics names the cause",
    "no_transform": "tf has no transform to the target frame; the node's log names the cause",
    "canceled": "somebody canceled the search",
    "invalid": "the node refused the question; its log names the cause",
    "busy": "the node could not get to it in time; ask less, or raise ask_timeout or --timeout",
    "error": "the model failed; the node's log names the cause",
    "no_map": "the node keeps no map; set its parameter map to a file",
}
"""For each reason why a node could not look."""


def as_record(answer: Answer) -> dict[str, Any]:
    record = {name: getattr(answer, name) for name in ("query", "box", "score", "found")}
    record["instances"] = [_instance(one) for one in answer.instances]
    return record | {
        name: getattr(answer, name) for name in ("ambiguous", "unconfirmed", "problem")
    }


def _instance(one: Detection) -> dict[str, Any]:
    record = {"box": one.box, "score": one.score, "label": one.label}
    record |= {"id": one.id} if one.id else {}
    return record if one.mask is None else record | {"segmentation": polygons(one.mask)}


def as_lines(answer: Answer) -> list[str]:
    """One, and an indented one for each further instance."""
    query, labels = (
        printable(answer.query),
        len({one.label for one in answer.candidates} - {""}) > 1,
    )
    best, *others = (_describe(one, labels) for one in answer.instances or answer.candidates[:1])
    if answer.problem:
        return [f"{query}: not found, as {answer.problem}"]
    if not answer.found:
        return [f"{query}: not found{unconfirmed(answer.unconfirmed)}; the best guess is {best}"]
    also = "or" if answer.ambiguous else "and"
    doubts = unconfirmed(answer.unconfirmed, "though")
    return [f"{query}: found at {best}{doubts}", *(f"  {also} at {one}" for one in others)]


def unconfirmed(parts: tuple[str, ...], joined_by: str = "as") -> str:
    quoted = " or ".join(f'"{printable(part)}"' for part in parts)
    return f", {joined_by} {quoted} could not be confirmed" if parts else ""


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _describe(one: Detection, with_label: bool) -> str:
    line = "({:.0f}, {:.0f}, {:.0f}, {:.0f}), score {:.2f}".format(*one.box, one.score)
    line += f", {printable(one.label)}" if with_label and one.label else ""
    line += f", track {one.id.rpartition('-')[2]}" if one.id else ""
    return line if one.mask is None else f"{line}, {one.mask.sum():,} pixels"
