"""The end of a frame's path: from boxes to metres in the target frame, on a thread of its own."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np

from yoro_ros.errors import InputError
from yoro_ros.language.parser import parse
from yoro_ros.ros.depth_pairing import DepthPairing
from yoro_ros.ros.frame import Frame, settle
from yoro_ros.ros.health import Health
from yoro_ros.ros.inbox import Inbox
from yoro_ros.ros.messages import stamp_ns
from yoro_ros.ros.outputs import Outputs
from yoro_ros.ros.protocol import Reason
from yoro_ros.ros.transforms import Transforms
from yoro_ros.scene.answer import Answer
from yoro_ros.scene.depth import DepthView
from yoro_ros.scene.oriented_box import oriented_box
from yoro_ros.scene.places import Places
from yoro_ros.scene.quick_masks import quick_mask
from yoro_ros.scene.surface import COARSE, FINE, surface
from yoro_ros.scene.tracking import Expectation

_MASKS_SHARE = 0.5  # Of one core's time. Frames go without masks where they would take more.


class Locator:
    def __init__(
        self,
        depth: DepthPairing,
        transforms: Transforms,
        inbox: Inbox,
        outputs: Outputs,
        health: Health,
    ) -> None:
        self._depth, self._transforms, self._inbox = depth, transforms, inbox
        self._outputs, self._health = outputs, health
        self._thread, self._places = ThreadPoolExecutor(1, "locator"), Places()
        self._masks_due = 0.0

    def submit(self, frame: Frame) -> None:
        self._thread.submit(self._health.guarded(self._locate), frame, time.monotonic())

    def stop(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def expect(self, frame: Frame, ids: set[str]) -> Mapping[str, Expectation]:
        """Where in this frame the objects of these tracks should be. It does not wait."""
        self._places.keep(ids)
        if not frame.target_frame:
            return {}
        transform = self._transforms.estimate(frame.target_frame, frame.optical_header)
        return self._places.expect(transform and transform.inverse)

    def _locate(self, frame: Frame, since: float) -> None:
        depth = self._depth.wait_for(frame.pair, frame.size, since)
        if depth and frame.target_frame:
            try:
                deadline = since + frame.pair.settings.transform_timeout
                target, source = frame.target_frame, frame.optical_header
                frame.transform = self._transforms.wait_for(target, source, deadline)
            except InputError as error:
                depth, frame.why_no_3d = None, Reason.NO_TRANSFORM
                self._health.warn("transform", f"no 3D: {error}")
        frame.objects = {
            text: [self._located(one, frame, depth, FINE, oriented=True) for one in objects]
            for text, objects in frame.objects.items()
        }
        for ask in frame.asks:
            settle(ask.located, frame)
        if frame.detections is not None and self._inbox.still_stands(frame.standing):
            self._stream(frame, depth, since)
        if not frame.is_given:
            self._outputs.markers.show(frame)

    def _stream(self, frame: Frame, depth: DepthView | None, since: float) -> None:
        settings, outputs, started = frame.pair.settings, self._outputs, time.monotonic()
        detections = frame.detections or []
        with_masks = frame.wants_masks and since >= self._masks_due
        if with_masks:
            detections = [replace(one, mask=self._mask(one, frame, depth)) for one in detections]
        elif settings.oriented_boxes:
            frame.detections = None
            return
        oriented = settings.oriented_boxes
        frame.detections = [
            self._located(one, frame, depth, COARSE, oriented) for one in detections
        ]
        outputs.detections_3d(frame)
        if settings.broadcast_frames:
            self._transforms.broadcast(frame.header_3d, frame.detections)
        if depth and frame.transform and settings.track_memory:
            seconds, optics = stamp_ns(frame.header) / 1e9, (depth.camera, frame.size)
            places = self._places.note(
                frame.detections, seconds, settings.track_memory, frame.transform.inverse, optics
            )
            outputs.tracks_3d(frame, places)
        if with_masks:
            outputs.masks(frame)
            outputs.points(frame)
            outputs.overlay(frame)
            self._masks_due = since + (time.monotonic() - started) / _MASKS_SHARE

    def _mask(self, one: Answer, frame: Frame, depth: DepthView | None) -> np.ndarray:
        with suppress(InputError):  # Reported when the object is located.
            return quick_mask(frame.rgb, one.box, depth)
        return quick_mask(frame.rgb, one.box, None)

    def _located(
        self, one: Answer, frame: Frame, depth: DepthView | None, samples: int, oriented: bool
    ) -> Answer:
        """With points if it has a mask. Then `oriented` also takes its location from those."""
        if depth is None:
            return one
        seen, oriented = None, oriented and one.mask is not None
        try:
            if one.mask is not None and (oriented or self._outputs.points_are_watched):
                transparent = parse(one.query).may_be_transparent
                seen = surface(depth, frame.rgb, one.mask, transparent, samples)
            if oriented:
                location = oriented_box(seen, _up(frame)) if seen else None
                cause = "depth does not measure it, as with glass, black or too near"
            else:
                location, cause = depth.locate(one.box), "the depth image has only holes there"
        except InputError as error:
            location, cause = None, str(error)
        if location is None:
            self._health.warn("holes", f"no 3D for {one.query[:40]!r}: {cause}")
        one = replace(one, location=location, points=seen.points if seen else None)
        return frame.transform.answer(one) if frame.transform else one


def _up(frame: Frame) -> np.ndarray | None:
    """In the camera's frame. REP 103 has z point up, except in an optical frame."""
    knows = "optical" not in frame.target_frame.lower()
    return frame.transform.rotation[2] if frame.transform and knows else None
