"""YORO's four losses, as plain functions of tensors.

B rows, Q slots (detection tokens), T targets a row, C classes, L text positions, P patches.
`assignment` [B, Q, T] comes from the matcher. A row may have no target, and a loss with nothing
to average over is 0. No function here waits for the device.
"""

import torch
from torch import Tensor

from yoro_ros.training.matcher import box_distances

TEMPERATURE = 0.07
NO_OBJECT_WEIGHT = 0.1
# Finite, so that a wholly masked softmax has no NaN in its value or its gradient.
_MASKED = -1e4


def _mean(values: Tensor, where: Tensor) -> Tensor:
    return torch.where(where, values, 0).sum() / where.sum().clamp(min=1)


def box_losses(boxes: Tensor, targets: Tensor, assignment: Tensor) -> tuple[Tensor, Tensor]:
    """Unweighted L1 and 1 - GIoU, each a mean over the matched pairs.

    boxes [B, Q, 4] and targets [B, T, 4] are (cx, cy, w, h) fractions.
    """
    l1, giou = box_distances(boxes, targets)
    return _mean(l1, assignment), _mean(giou, assignment)


def per_slot(labels: Tensor, assignment: Tensor) -> Tensor:
    """Hand each target's labels [B, T, C] to its slot: [B, Q, C], zero where unmatched."""
    return (assignment[..., None] * labels[:, None]).sum(2)


def class_targets(
    distributions: Tensor, assignment: Tensor, no_object_weight: float = NO_OBJECT_WEIGHT
) -> tuple[Tensor, Tensor]:
    """The paper's soft-token targets [B, Q, C] and weights [B, Q].

    A matched slot learns its target's distribution [B, T, C]; the others, more gently, learn the
    last class, "no object".
    """
    matched = assignment.any(-1)
    targets = per_slot(distributions, assignment)
    targets[..., -1] += ~matched
    return targets, torch.where(matched, 1.0, no_object_weight)


def class_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Weighted cross-entropy, a mean over all slots. logits, targets [B, Q, C]; weights [B, Q]."""
    return (-(logits.float().log_softmax(-1) * targets).sum(-1) * weights).mean()


def similarity(first: Tensor, second: Tensor) -> Tensor:
    """Unit vectors [B, M, D] and [B, N, D] -> logits [B, M, N], in fp32 under autocast too."""
    with torch.autocast(first.device.type, enabled=False):
        return first.float() @ second.float().transpose(1, 2) / TEMPERATURE


def object_text_loss(logits: Tensor, positive: Tensor, text_mask: Tensor, boxes: Tensor) -> Tensor:
    """A matched slot picks out its words, and each of those words picks out the slot.

    logits and positive [B, Q, L]; text_mask [B, L], true for real tokens; `boxes` counts the
    batch's targets.
    """
    logits = logits.masked_fill(~text_mask[:, None], _MASKED)
    over_text = torch.where(positive, -logits.log_softmax(2), 0).sum(2)
    over_slots = torch.where(positive, -logits.log_softmax(1), 0).sum(2)
    total = (over_text / positive.sum(2).clamp(min=1) + over_slots).sum()
    return total / (2 * logits.shape[1] * boxes.clamp(min=1))


def patch_text_contrastive(logits: Tensor, positive: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Each positive pair against the negatives of its token, and against those of its patch.

    logits, positive and real (neither side is padding) are [B, L, P]. Returns token-to-patch and
    patch-to-token, each a mean over the positive pairs. The paper's loss is their mean.
    """
    negatives = logits.masked_fill(positive | ~real, _MASKED)

    def against(axis: int) -> Tensor:
        rivals = negatives.logsumexp(axis, keepdim=True)
        return _mean(torch.nn.functional.softplus(rivals - logits), positive)

    return against(2), against(1)


def patch_text_kl(logits: Tensor, positive: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """KL from a uniform choice among the positives to the softmax, in both directions.

    Shapes as above. Token-to-patch is a mean over the tokens that have a positive pair, and
    patch-to-token over such patches. The paper's loss is their sum.
    """
    logits = logits.masked_fill(~real, _MASKED)

    def divergence(axis: int) -> Tensor:
        count = positive.sum(axis).clamp(min=1).float()
        cross_entropy = torch.where(positive, -logits.log_softmax(axis), 0).sum(axis) / count
        return _mean(cross_entropy - count.log(), positive.any(axis))

    return divergence(2), divergence(1)
