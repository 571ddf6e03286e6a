import pytest

from yoro_ros.pipeline.mapper import CropTimes


@pytest.mark.parametrize(
    ("now", "last_look", "is_allowed"),
    [
        (10.5, 10.49, False),  # Between two frames.
        (10.5, 10.4, True),  # The stream rests.
        (10.06, 5.0, True),  # So one crop follows another.
        (12.0, 11.99, True),  # A stream that never rests does not keep them out for ever.
    ],
)
def test_a_crop_waits_for_the_stream_to_rest(now, last_look, is_allowed):
    assert CropTimes(10.0, 10.05).allows(now, last_look) == is_allowed
