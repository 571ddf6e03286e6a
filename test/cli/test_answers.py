from yoro_ros.answer import Location
from yoro_ros.cli.answers import thing_record
from yoro_ros.ros.result import Outcome, Result


def test_a_place_is_given_only_with_its_frame():
    place = Location((1.0, 2.0, 3.0), (0.1, 0.1, 0.1))
    framed, unframed = (
        thing_record(Result("mug", Outcome.FOUND, 0.9, location=place, frame_id=frame, id="a-1"))
        for frame in ("map", "")
    )
    assert framed["position"] == (1.0, 2.0, 3.0)
    assert unframed["id"] == "a-1" and "position" not in unframed
