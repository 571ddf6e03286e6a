import itertools
import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from yoro_ros.training import losses
from yoro_ros.training.matcher import box_cost, class_cost, match


@pytest.mark.parametrize("index", range(4))
def test_the_references_values_from_its_labels_and_padding(shared, index):
    reference = json.loads((shared / "reference/cases.json").read_text(encoding="utf-8"))
    case, arrays = reference["cases"][index], np.load(shared / "reference/arrays.npz")

    def array(name):
        return torch.from_numpy(arrays[f"{case['name']}.{name}"])[None]

    boxes, logits = array("boxes"), array("logits")
    targets, distributions = array("target_cxcywh")[None], array("positive_map")[None]
    cost = box_cost(boxes, targets) + class_cost(logits, distributions)
    assignment = match(cost, torch.tensor([[True]]))
    expected = case["losses"]
    assert assignment[0, :, 0].nonzero()[0].tolist() == expected["matched_index"]

    found = dict(zip(("l1", "giou"), losses.box_losses(boxes, targets, assignment), strict=True))
    found["class_ce"] = losses.class_loss(logits, *losses.class_targets(distributions, assignment))
    found["object_text"] = losses.object_text_loss(
        losses.similarity(array("obj_det"), array("obj_text")),
        array("obj_positive").bool(),
        torch.ones(1, 40, dtype=torch.bool),
        assignment.sum(),
    )
    for name, value in found.items():
        assert value.item() == pytest.approx(expected[name], abs=5e-4), name

    pairs = losses.similarity(array("patch_text"), array("patch_image"))
    positive = array("patch_positive").bool()
    for name, loss in (
        ("contrastive", losses.patch_text_contrastive),
        ("kl", losses.patch_text_kl),
    ):
        wanted = expected[f"{name}_variant"]
        assert [half.item() for half in loss(pairs, positive, torch.ones_like(positive))] == (
            pytest.approx([wanted["token_to_patch"], wanted["patch_to_token"]], abs=5e-4)
        )


@given(seed=st.integers(0, 10_000), slots=st.integers(1, 4), targets=st.integers(1, 4))
def test_no_assignment_is_cheaper_than_the_matchers(seed, slots, targets):
    generator = torch.Generator().manual_seed(seed)
    cost = torch.randn(3, slots, targets, generator=generator)
    present = torch.rand(3, targets, generator=generator) < 0.7
    for chosen, costs, real in zip(match(cost, present), cost, present, strict=True):
        columns = real.nonzero()[:, 0].tolist()
        count = min(slots, len(columns))
        assert chosen.sum() == count and not chosen[:, ~real].any()
        assert chosen.sum(0).max() <= 1 and chosen.sum(1).max() <= 1
        cheapest = min(
            sum(costs[pair].item() for pair in zip(rows, some, strict=True))
            for rows in itertools.permutations(range(slots), count)
            for some in itertools.combinations(columns, count)
        )
        assert costs[chosen].sum().item() == pytest.approx(cheapest, abs=1e-5)


def test_box_losses_of_two_boxes_that_do_not_touch():
    boxes, targets = torch.tensor([[[0.1, 0.1, 0.2, 0.2]]]), torch.tensor([[[0.5, 0.1, 0.2, 0.2]]])
    l1, giou = losses.box_losses(boxes, targets, torch.tensor([[[True]]]))
    assert (l1.item(), giou.item()) == pytest.approx((0.4, 1 + 1 / 3))


def test_a_row_with_no_target_only_learns_no_object():
    assignment = match(torch.zeros(1, 2, 1), torch.tensor([[False]]))
    targets, weights = losses.class_targets(torch.tensor([[[1.0, 0, 0]]]), assignment)
    assert targets.tolist() == [[[0, 0, 1], [0, 0, 1]]]
    loss = losses.class_loss(torch.zeros(1, 2, 3), targets, weights)
    assert loss.item() == pytest.approx(0.1 * math.log(3))
    assert losses.box_losses(torch.rand(1, 2, 4), torch.zeros(1, 1, 4), assignment) == (0, 0)


@pytest.mark.parametrize("loss", [losses.patch_text_contrastive, losses.patch_text_kl])
def test_patch_text_ignores_padding_and_is_zero_with_no_positive_pair(loss):
    logits = torch.randn(2, 5, 7, generator=torch.Generator().manual_seed(0)).requires_grad_()
    positive, real = torch.zeros(2, 2, 5, 7, dtype=torch.bool)
    real[:, :3, :4] = True
    nothing = sum(loss(logits, positive, real))
    nothing.backward()
    assert nothing == 0 and not logits.grad.any()

    positive[0, 1, 1:3] = positive[1, :2, 0] = True
    cut = loss(logits[:, :3, :4], positive[:, :3, :4], real[:, :3, :4])
    torch.testing.assert_close(loss(logits, positive, real), cut)


def test_object_text_ignores_padding():
    positive = torch.zeros(1, 2, 6, dtype=torch.bool)
    positive[0, 1, 1] = True
    logits = torch.zeros(1, 2, 6).index_fill(2, torch.tensor([3, 4, 5]), 9.0)
    loss = losses.object_text_loss(logits, positive, torch.arange(6)[None] < 3, torch.tensor(1))
    assert loss.item() == pytest.approx((math.log(3) + math.log(2)) / 4)
