import cv2
import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from yoro_ros.engines.preprocess import _area_steps, resize_tensor, resize_to

sizes = st.tuples(st.integers(1, 300), st.integers(1, 300))
filters = st.sampled_from(["area", "bicubic"])


def noise(size):
    return np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)


@given(sizes, st.tuples(st.integers(8, 64), st.integers(8, 64)), filters)
def test_the_device_resize_equals_the_host_resize_to_rounding(size, target, resample):
    assume(size != (1, 1) or not cv2.__version__.startswith("4.5.4"))  # It rejects a lone pixel.
    rgb = noise(size)
    on_host = resize_to(rgb, target, resample)
    on_device = resize_tensor(torch.from_numpy(rgb), target, resample)[0].numpy()
    assert on_host.shape == on_device.shape == (target[1], target[0], 3)
    # The host returns to 8 bits after each halving, and the device does not.
    limit = 2 if resample == "bicubic" else 1 + 0.5 * len(_area_steps(size, target))
    assert np.abs(on_device - on_host).max() <= limit


@given(sizes, sizes, filters)
def test_resizing_commutes_with_the_order_of_the_colours(size, target, resample):
    rgb = noise(size)
    swapped = resize_to(np.ascontiguousarray(rgb[..., ::-1]), target, resample)
    np.testing.assert_array_equal(swapped[..., ::-1], resize_to(rgb, target, resample))


@pytest.mark.parametrize("column", range(1000, 1008))
def test_a_line_one_pixel_wide_survives_shrinking_1080p(column):
    rgb = np.zeros((1080, 1920, 3), np.uint8)
    rgb[:, column] = 255
    light = resize_to(rgb, (352, 352), "area")[100, :, 0].sum()
    assert light == pytest.approx(255 * 352 / 1920, rel=0.5)
