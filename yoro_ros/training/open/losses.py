"""The losses of `yoro-open`: the paper's box and class losses, and those that teach it to point."""

import torch
from torch import Tensor

from yoro_ros.geometry.boxes import CORRECT_IOU
from yoro_ros.model.geometry import iou, to_corners
from yoro_ros.model.head import Prediction
from yoro_ros.model.stem import Tokens
from yoro_ros.training.losses import NO_OBJECT_WEIGHT, box_losses, class_loss
from yoro_ros.training.matcher import GIOU_WEIGHT, L1_WEIGHT, box_cost, class_cost, match
from yoro_ros.training.open.cached_dataset import Targets

_REACHABLE_IOU = 0.4
# Pseudo-queries are sometimes wrong. With this floor, one that the model cannot fit stops pulling.
_LABEL_NOISE = 0.01
_INSTANCE_WEIGHT = 1.0


def best_iou(boxes: Tensor, targets: Targets) -> Tensor:
    """Each box's IoU with the nearest right answer: [B, N, 4] -> [B, N]."""
    ious = iou(to_corners(boxes.detach())[:, :, None], to_corners(targets.boxes)[:, None])
    return (ious * targets.real[:, None]).amax(-1)


def _pointing(logits: Tensor, ious: Tensor, rows: Tensor) -> Tensor:
    """Minus the log of the chance of pointing at a good box, whichever of them it is."""
    merit = torch.sigmoid((ious - CORRECT_IOU) * 15) * ious.sqrt()
    merit = merit / merit.amax(1, keepdim=True).clamp(min=1e-6)
    loss = -torch.log((logits.softmax(1) * merit).sum(1) + _LABEL_NOISE)
    return (loss * (rows & (ious.amax(1) > _REACHABLE_IOU))).mean()


def open_losses(
    prediction: Prediction, tokens: Tokens, patch_boxes: Tensor, roles: Tensor, targets: Targets
) -> dict[str, Tensor]:
    """`patch_boxes` [B, P, 4] are the tower's; `roles` [B, T, 2, ROLES] are the reader's."""
    pointer, intact = prediction.extras["pointer"], targets.intact
    ious = best_iou(prediction.boxes, targets)
    has_noun = targets.noun.any(1)
    words = torch.where(has_noun[:, None], targets.noun, tokens.extras["text_mask"]).float()
    on_words = torch.nn.functional.pad(words / words.sum(1, keepdim=True), (0, 1))[:, None]

    # Any candidate on the object may be pointed at, so each is refined, not just the matched one.
    target = targets.boxes[:, :1]
    start = iou(to_corners(tokens.extras["boxes"]), to_corners(target))[..., None]
    cost = box_cost(prediction.boxes, target) + class_cost(prediction.logits, on_words)
    matched = match(cost, targets.real[:, :1]) & (start > 0.25)
    assignment = (matched | (start > _REACHABLE_IOU)) & intact[:, None, None]
    l1, giou = box_losses(prediction.boxes, target, assignment)

    # The score matters most where the model points, which makes it the chance of being right.
    correct = (ious >= CORRECT_IOU)[..., None]
    no_object = torch.zeros_like(on_words)
    no_object[..., -1] = 1
    weights = NO_OBJECT_WEIGHT + pointer.shape[1] * pointer.detach().softmax(1)
    weights = torch.where(targets.every[:, None], weights / 2 + _INSTANCE_WEIGHT, weights)
    weights = weights * intact[:, None]

    on_noun = (roles[..., 0].sum(-1) * targets.noun).sum(1)
    on_patches = best_iou(patch_boxes, targets)
    return {
        "pointer": _pointing(pointer, ious, intact),
        "shortlist": 0.3 * _pointing(tokens.extras["relevance"], on_patches, intact),
        "noun": 0.3 * (-torch.log(on_noun + _LABEL_NOISE) * has_noun).mean(),
        "class": class_loss(prediction.logits, torch.where(correct, on_words, no_object), weights),
        "l1": L1_WEIGHT * l1,
        "giou": GIOU_WEIGHT * giou,
    }
