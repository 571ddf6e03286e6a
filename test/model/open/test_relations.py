import torch

from yoro_ros.model.open.relations import ranks, relations


def test_rivals_are_counted_once_however_many_boxes_they_have():
    xs = [0.2, 0.2, 0.5, 0.8, 0.35]
    boxes = torch.tensor([[[x, 0.5, 0.1, 0.2] for x in xs]])
    another_kind_last = torch.tensor([[1.0, 1, 1, 1, 0]])
    features = ranks(boxes, relations(boxes, boxes)[:, 0], another_kind_last)[0]
    to_the_right, to_the_left = features[:4, 0].expm1(), features[:4, 5].expm1()
    assert to_the_right.round().tolist() == [2, 2, 1, 0]
    assert to_the_left.round().tolist() == [0, 0, 1, 2]


def test_a_hat_is_inside_and_above_its_wearer():
    person, hat = torch.tensor([[[0.5, 0.5, 0.3, 0.8]]]), torch.tensor([[[0.5, 0.15, 0.1, 0.1]]])
    same, inside, around, touching, *_, above, below = relations(person, hat).flatten()
    assert min(inside, touching, above) > 0.95
    assert max(same, around, below) < 0.05
