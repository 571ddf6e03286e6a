from dataclasses import replace

from yoro_ros.bench.report import Report, Row, as_text
from yoro_ros.bench.startup import Startup
from yoro_ros.bench.timing import WHOLE, Spread

SETUP = ("yoro-open", "eager", "fp32", "balanced", False, (640, 480), (416, 320), 1)
ROW = Row(*SETUP, 20, {WHOLE: Spread(50, 60)}, 10**6, 10**9, 0.5, Startup(3, 900, 1000, None), {})


def accuracy_cell(row):
    return as_text(Report({}, {}, [row])).splitlines()[-1].split("|")[-2].strip()


def test_the_table_has_one_accuracy_or_several_or_none():
    assert accuracy_cell(replace(ROW, accuracies={"a": 0.25})) == "25.0%"
    assert accuracy_cell(replace(ROW, accuracies={"a": 0.25, "b": 0.5})) == "25.0%, 50.0%"
    assert accuracy_cell(ROW) == "-"
