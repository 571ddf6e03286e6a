"""A whole benchmark: load every case, time them side by side, then measure their other costs."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from yoro_ros.bench import compiled_owl, machine, startup
from yoro_ros.bench.cases import Case, Setup, Subject
from yoro_ros.bench.contender import Contender
from yoro_ros.bench.footage import RATE, Footage, panning, still
from yoro_ros.bench.frames import PannedPhotographs
from yoro_ros.bench.own_share import own_share
from yoro_ros.bench.report import Report, Row
from yoro_ros.bench.stream import Stream, newest_frames, through_node
from yoro_ros.bench.timing import WHOLE, interleave, summarise
from yoro_ros.errors import YoroError
from yoro_ros.grounding.grounder import Grounder
from yoro_ros.image.images import Pixels

if TYPE_CHECKING:
    from yoro_ros.ros.probe import Probe

log = logging.getLogger(__name__)
Score = Callable[[Subject], float]


def _open_probe(stack: ExitStack, needed: bool) -> "Probe | None":
    try:
        from yoro_ros.ros.probe import Probe
    except ImportError as error:
        if needed:
            raise YoroError(f"--node needs ROS 2 ({error}); source its setup.bash") from error
        log.info("Without ROS 2, publishing is not timed")
        return None
    return stack.enter_context(Probe())


def _load(cases: Sequence[Case]) -> tuple[list[Case], dict[Setup, Subject]]:
    """The cases with `auto` spelled out and repeats dropped, and their warm models."""
    subjects: dict[Setup, Subject] = {}
    resolved: dict[Setup, Setup] = {}
    for case in cases:
        if case.setup not in resolved:
            log.info("Loading %s, %s, %s", case.setup.model, case.setup.backend, case.setup.preset)
            subject = case.setup.load()
            resolved[case.setup] = replace(case.setup, backend=subject.backend)
            subjects.setdefault(resolved[case.setup], subject)
        if isinstance(subject := subjects[resolved[case.setup]], Grounder):
            subject.warm_up(case.size)
    return list(dict.fromkeys(replace(one, setup=resolved[one.setup]) for one in cases)), subjects


def _streams(
    first: Setup, subjects: Mapping[Setup, Subject], footage: Sequence[Footage]
) -> list[Stream]:
    peers = [one for setup, one in subjects.items() if setup.model == compiled_owl.NAME]
    streams = []
    for one in footage:
        log.info("Playing %s", one.name)
        streams.append(through_node(first, one))
        streams += [newest_frames(compiled_owl.NAME, peer, one) for peer in peers]
    return streams


def run_benchmark(
    cases: Sequence[Case],
    pictures: Sequence[Pixels],
    rounds: int,
    *,
    node: bool,
    footage: Sequence[Footage],
    scores: Mapping[str, Score],
) -> Report:
    """`scores` gives a model's accuracy on each dataset.

    With `node`, some made-up footage and any `footage` are played to the real node, which is set
    up as the first case.
    """
    if node and cases[0].setup.seeded:
        raise YoroError("--node needs real weights: yoro-open or a model folder, without --seeded")
    cameras = {size: PannedPhotographs(pictures, size) for size in {case.size for case in cases}}
    with ExitStack() as stack:
        probe = _open_probe(stack, needed=node)
        cases, subjects = _load(cases)
        publish = probe.publish if probe else None
        contenders = [
            Contender(case, subjects[case.setup], cameras[case.size], publish) for case in cases
        ]
        timed = interleave(contenders, rounds)

    shares = {}
    if isinstance(model := subjects[cases[0].setup], Grounder):
        # As a GPU's default has it: every pass of `auto`, in one launch.
        model.preset, preset = "auto", model.preset
        shares = own_share(
            model, PannedPhotographs(pictures, cases[0].size).next_frame(), max(rounds // 4, 1)
        )
        model.preset = preset
    played = [*footage, panning(rounds * RATE), still(rounds * RATE)] if node else []
    streams = _streams(cases[0].setup, subjects, played)
    log.info("Measuring start-up and memory")
    rates: dict[str, float] = {}
    rows, costed = [], set()
    for case, contender, frames in zip(cases, contenders, timed, strict=True):
        setup, subject = case.setup, subjects[case.setup]
        kind = f"{subject.device.type} {subject.precision}"
        if kind not in rates:
            rates[kind] = machine.multiply_rate(subject.device, subject.precision)
        times, operations, is_new = summarise(frames), contender.operations(), setup not in costed
        costed.add(setup)
        scored = scores if is_new and not setup.seeded else {}
        accuracies = {name: accuracy_of(subject) for name, accuracy_of in scored.items()}
        rows.append(
            Row(
                model=setup.model,
                backend=setup.backend,
                precision=subject.precision,
                preset=setup.preset,
                seeded=setup.seeded,
                size=case.size,
                input_size=subject.input_size(*case.size),
                queries=case.queries,
                frames=len(frames),
                times=times,
                parameters=sum(weight.numel() for weight in subject.model.parameters()),
                operations=operations,
                share_of_multiply_rate=1000 * operations / times[WHOLE].median_ms / rates[kind],
                startup=startup.measure(setup) if is_new else None,
                accuracies=accuracies,
            )
        )
    return Report(machine.describe(), rates, rows, streams=streams, own_share=shares)
