import numpy as np
import pytest
from scipy.special import expit

from yoro_ros.training.open.calibration import choose_threshold, fit_calibration


def test_an_overconfident_score_is_put_right():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 4, 20_000)
    correct = rng.random(len(odds)) < expit(0.5 * odds - 1)
    assert fit_calibration(odds, correct, np.ones(len(odds))) == pytest.approx((0.5, -1), abs=0.06)


def test_the_threshold_lies_where_the_two_errors_meet():
    correct, absent = np.linspace(0.2, 1, 801), np.linspace(0, 0.4, 401)
    assert choose_threshold(correct, absent) == pytest.approx(1 / 3, abs=0.01)
