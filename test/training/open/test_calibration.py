import numpy as np
import pytest
from scipy.special import expit

from yoro_ros.training.open.calibration import fitting
from yoro_ros.training.open.calibration.fitting import Trial
from yoro_ros.training.open.calibration.looks import fit_thorough
from yoro_ros.training.open.calibration.photographs import on_target


def trials(count, kind="test"):
    """Of one candidate each, which is right with the log-odds 0.5 x its cue - 1."""
    rng = np.random.default_rng(0)
    cues = rng.normal(0, 4, (count, 1))
    right = rng.random(cues.shape) < expit(0.5 * cues - 1)
    return [Trial(kind, {"cue": x}, y, not y[0]) for x, y in zip(cues, right, strict=True)]


def test_an_overconfident_score_is_put_right_and_a_rare_kind_is_left_alone():
    table = fitting.fit(trials(8000) + trials(29, "rare"))
    assert table == {"test": pytest.approx({"cue": 0.5, "constant": -1}, abs=0.07)}


@pytest.mark.parametrize(
    ("edge", "kept", "refused"),
    [
        (fitting.refusing(0.9), 0.6, 0.9),
        (fitting.keeping(0.9), 0.9, 0.63),
        (fitting.even_errors, 0.79, 0.79),
    ],
)
def test_an_edge_comes_to_lie_at_the_score_asked_for(edge, kept, refused):
    right, absent = fitting.answer_scores(some := trials(4000), fitting.fit(some, edge, at=0.2))
    shares = np.mean(np.array(right) >= 0.2), np.mean(np.array(absent) < 0.2)
    assert shares == pytest.approx((kept, refused), abs=0.03)


def test_a_row_that_counts_thrice_is_three_rows():
    weights = fitting.regress(np.ones((2, 1)), np.array([True, False]), np.array([300, 100]))
    assert expit(weights[0]) == pytest.approx(0.75, abs=0.001)


def test_where_every_row_is_right_the_slope_stays_near_its_prior():
    cues = np.column_stack([np.linspace(3, 9, 20), np.ones(20)])
    assert fitting.regress(cues, np.ones(20, bool), prior=(1, 0))[0] == pytest.approx(1, abs=0.05)


def test_the_threshold_lies_where_the_two_errors_meet():
    correct, absent = np.linspace(0.2, 1, 801).tolist(), np.linspace(0, 0.4, 401).tolist()
    assert fitting.even_errors(correct, absent) == pytest.approx(1 / 3, abs=0.01)
    assert fitting.even_errors(correct, []) is None


def test_a_target_counts_once():
    boxes = np.array([[50, 50, 60, 60], [0, 0, 10, 10], [0, 0, 10, 11]])
    assert on_target(boxes, [(0, 0, 10, 10)]).tolist() == [False, True, False]
    assert not on_target(boxes, []).any()


def test_a_thorough_look_shares_its_gain_between_the_two_kinds_of_error():
    draw, trials = np.random.default_rng(0), []
    for is_there in [True, False] * 500:
        odds, fit = draw.normal(1 if is_there else -1, 1, (2, 1))
        cues = {"odds": odds, "fit": fit}
        trials.append(Trial("thorough name", cues, np.array([is_there]), not is_there))
    kept, absent = fitting.answer_scores(trials, fit_thorough(trials, threshold=0.5))
    # One such cue is right in 84% of either kind, and two are in 92%.
    assert np.mean(np.greater(kept, 0.5)) > 0.88 and np.mean(np.less(absent, 0.5)) > 0.88


def test_a_precise_line_keeps_as_many_answers_as_that_precision_allows():
    kept, absent = [0.9, 0.8, 0.6, 0.5, 0.2], [0.7, 0.4, 0.3]
    assert [fitting.precise(share)(kept, absent) for share in (1, 0.8, 0.6)] == [0.8, 0.5, 0.2]
    assert fitting.precise(0.9)([0.1], [0.9]) is None
