"""What a user gets from a camera: the real node, and beside it a peer that does its best."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from yoro_ros.answer import Detection
from yoro_ros.bench.cases import Setup, Subject
from yoro_ros.bench.footage import RATE, Footage, is_right
from yoro_ros.bench.process import cpu_seconds, megabytes


class Message(NamedTuple):
    delay: float
    detections: Sequence[Detection]


@dataclass(frozen=True)
class Stream:
    footage: str
    player: str
    frames: int
    with_message: float
    """The share of the frames that got a message of their own."""
    right: float
    """The share of those that show the object, whose message had a right box."""
    wrong: float
    """The share of all frames whose message had a box, and no right one."""
    ids: int
    """On the right boxes."""
    delay_ms: float | None
    """The median, from sending a frame to receiving its message."""
    cores: float
    peak_mb: float | None = None
    node_delay_ms: float | None = None
    """The part of the delay from a frame's arrival at the node until it publishes."""


def through_node(setup: Setup, footage: Footage) -> Stream:
    """With default settings, but for the model and the back end."""
    from yoro_ros.ros.probe import Probe

    with Probe() as probe:
        pid = probe.start_node(model=setup.model, backend=setup.backend, query=footage.text)
        before, started = cpu_seconds(pid), time.monotonic()
        heard = probe.film(map(footage.frame, range(len(footage.boxes))), RATE)
        cores = (cpu_seconds(pid) - before) / (time.monotonic() - started)
        messages = {number: Message(*one) for number, one in heard.items()}
        scored = _scored(footage, "the node", messages, cores)
        own = probe.figure("follow_median_ms")
        return replace(
            scored, peak_mb=megabytes("VmHWM", pid), node_delay_ms=own if heard else None
        )


def newest_frames(name: str, peer: Subject, footage: Footage) -> Stream:
    """Whenever it is free it takes the newest frame. It is spared the transport."""
    messages: dict[int, Message] = {}
    before, started = time.process_time(), time.monotonic()
    while (number := int((time.monotonic() - started) * RATE)) < len(footage.boxes):
        if number in messages:
            time.sleep(0.1 / RATE)
            continue
        (answer,) = peer.ground(footage.frame(number), [footage.text])
        messages[number] = Message(time.monotonic() - started - number / RATE, answer.instances[:1])
    cores = (time.process_time() - before) / (time.monotonic() - started)
    return _scored(footage, name, messages, cores)


def _scored(footage: Footage, player: str, messages: Mapping[int, Message], cores: float) -> Stream:
    right = {
        number: [one.id for one in message.detections if is_right(one.box, footage.boxes[number])]
        for number, message in messages.items()
        if message.detections
    }
    frames, hits = len(footage.boxes), sum(map(bool, right.values()))
    return Stream(
        footage=footage.name,
        player=player,
        frames=frames,
        with_message=len(messages) / frames,
        right=hits / max(sum(box is not None for box in footage.boxes), 1),
        wrong=(len(right) - hits) / frames,
        ids=len({id for ids in right.values() for id in ids if id}),
        delay_ms=1000 * median(one.delay for one in messages.values()) if messages else None,
        cores=cores,
    )
