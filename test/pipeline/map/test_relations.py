import numpy as np

from yoro_ros.pipeline.map.objects import object_type
from yoro_ros.pipeline.map.relations import Bodies, betweenness
from yoro_ros.scene.things import thing_type


def test_between_prefers_landmarks_that_are_close_by_to_a_pair_across_the_room():
    mugs, books, boxes = [(0, 0), (0.5, 3), (-2, 2)], [(-0.2, 0), (-0.2, 3)], [(0.2, 0), (3, 3)]
    objects = np.zeros(7, object_type(thing_type(4, 4)))
    objects["position"][:, :2] = mugs + books + boxes
    landmarks = (Bodies(objects, np.array(rows), axis=1) for rows in ([3, 4], [5, 6]))
    close, across, aside = betweenness(Bodies(objects, np.array([0, 1, 2])), *landmarks)
    assert close > 3 * across > aside == 0
