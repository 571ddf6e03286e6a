"""Masks from the real SAM, and the points that they cut from measured depth."""

import json
from contextlib import closing

import cv2
import numpy as np
import pytest
import skimage.data

from yoro_ros import Grounder
from yoro_ros.datasets.parsing import from_xywh
from yoro_ros.errors import InputError
from yoro_ros.geometry.camera_model import CameraModel
from yoro_ros.geometry.depth import DepthView
from yoro_ros.geometry.oriented_box import oriented_box
from yoro_ros.geometry.surface import surface
from yoro_ros.image.images import read_image

from ..image import cameras

CUP, SPOON = (170, 17, 411, 305), (323, 65, 425, 328)


@pytest.fixture(scope="module")
def grounder():
    with closing(Grounder.load()) as grounder:
        yield grounder


def test_each_box_gets_its_own_object_and_the_image_is_encoded_once(grounder, monkeypatch):
    rgb = skimage.data.coffee()
    cup, spoon, nothing = grounder.outline(rgb, [CUP, SPOON, (700, 0, 800, 50)])
    assert cup.shape == (400, 600) and cup.dtype == bool and not nothing.any()
    on_cup, on_spoon, on_saucer, on_table = (100, 280), (285, 360), (320, 410), (22, 178)
    assert [cup[one] for one in (on_cup, on_spoon, on_saucer, on_table)] == [1, 0, 0, 0]
    assert [spoon[one] for one in (on_cup, on_spoon, on_saucer, on_table)] == [0, 1, 0, 0]
    helpers = grounder.dispatcher.run(lambda runner: runner.engines._helpers)
    monkeypatch.setitem(helpers, "sam-image", lambda *_: pytest.fail("encoded again"))
    assert (grounder.outline(rgb.copy(), np.array([CUP]))[0] == cup).all()
    assert grounder.outline(rgb[::-1], []) == []


@pytest.mark.parametrize("boxes", [CUP, [(0, 0, np.nan, 5)], [(9, 9, 5, 5)], "cup", [CUP] * 5000])
def test_bad_boxes_are_refused(grounder, boxes):
    with pytest.raises(InputError, match="box|too many"):
        grounder.outline(skimage.data.coffee(), boxes)


def test_the_motorcycles_points_leave_out_the_floor_and_the_room(grounder):
    rgb, metres, info = cameras.motorcycle()
    (answer,) = grounder.ground(rgb, ["the red motorcycle"])
    (mask,) = grounder.outline(rgb, [answer.box])
    size = rgb.shape[1::-1]
    seen = surface(
        DepthView(metres, 1.0, CameraModel.from_camera_info(info, size), size), rgb, mask
    )
    depths, box = seen.points.xyz[:, 2], oriented_box(seen)
    assert np.mean(np.abs(depths - cameras.motorcycle_depth(rgb, metres)) < 0.45) > 0.97
    assert np.mean(seen.planes[0].height(seen.points.xyz) > 0.01) > 0.99  # The floor.
    assert 1.2 < box.size[0] < 1.6 and box.size[1] < 0.8 and 0.75 < box.size[2] < 1.1


@pytest.mark.long
def test_blocks_in_a_bin_have_a_floor(grounder, shared):
    coco, ious = json.loads((shared / "data/robot/instances.json").read_bytes()), []
    for image in [one for one in coco["images"] if one["scene"] == "toy_bin"][::10]:
        rgb = read_image(shared / "data/robot" / image["file_name"])
        blocks = [
            one
            for one in coco["annotations"]
            if one["image_id"] == image["id"] and "segmentation" in one
        ]
        masks = grounder.outline(rgb, [from_xywh(one["bbox"]) for one in blocks])
        for block, mask in zip(blocks, masks, strict=True):
            polygons = [np.int32(one).reshape(-1, 2) for one in block["segmentation"]]
            truth = cv2.fillPoly(np.zeros(mask.shape, np.uint8), polygons, 1) > 0
            ious.append((mask & truth).sum() / (mask | truth).sum())
    assert len(ious) > 20 and np.mean(ious) >= 0.85


def test_a_mask_engine_that_fails_does_not_take_the_stream_off_its_back_end(monkeypatch, caplog):
    with closing(Grounder.load()) as grounder:
        backend = grounder.dispatcher.run(lambda runner: runner.engines.backend)
        monkeypatch.setattr(backend, "compile", lambda job: 1 / 0)
        (cup,) = grounder.outline(skimage.data.coffee(), [CUP])
        assert cup[100, 280] and not cup[280, 400] and grounder.backend == backend.name
    assert "sam-image runs in plain PyTorch" in caplog.text
