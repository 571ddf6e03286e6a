"""Choosing the neurons that the image tower can spare."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from yoro_ros.errors import YoroError
from yoro_ros.model.folder import own_weights
from yoro_ros.model.open.owl import ImageTower
from yoro_ros.model.yoro import Yoro
from yoro_ros.training.open.start import build_model, open_stem

_TILE = 64  # Widths are multiples of this, which int8 multiplies take without padding.
_BOX_WEIGHT = 15.0  # A box that moves by a fifteenth of the image counts as one logit.


def neuron_importance(
    tower: ImageTower, nouns: Tensor, images: Iterable[Tensor]
) -> tuple[Tensor, Tensor]:
    """Each neuron's importance and its mean, both [layers, neurons], over batches of pixels.

    That is how far sure detections would move if the neuron stood at its mean: the diagonal of the
    Fisher information, sampled with random signs.
    """
    importance, total = nouns.new_zeros(2, len(tower.mlps()), tower.mlps()[0].fc1.out_features)
    activations: dict[int, Tensor] = {}

    def remember(layer: int, _: nn.Module, inputs: tuple[Tensor]) -> None:
        activations[layer] = inputs[0].requires_grad_()

    layers = enumerate(tower.mlps())
    hooks = [mlp.fc2.register_forward_pre_hook(partial(remember, n)) for n, mlp in layers]
    batches = 0
    for pixels in images:
        patches = tower(pixels, *tower.layout(pixels.shape[-1]))
        logits = patches.logits(nouns)
        outputs = torch.cat([logits * logits.detach().softmax(-1).sqrt(), patches.boxes], dim=-1)
        signs = torch.randn_like(outputs) * logits.detach().amax(-1, keepdim=True).sigmoid()
        signs[..., -4:] *= _BOX_WEIGHT
        slopes = torch.autograd.grad(outputs, list(activations.values()), signs)
        for (layer, values), slope in zip(activations.items(), slopes, strict=True):
            mean = values.detach().mean((0, 1))
            importance[layer] += (slope * (values.detach() - mean)).square().sum((0, 1))
            total[layer] += mean
        batches += 1
    for hook in hooks:
        hook.remove()
    return importance, total / batches


def pruned(model: Yoro, share: float, nouns: Tensor, images: Iterable[Tensor]) -> Yoro:
    """`model` without about this `share` of its tower's neurons. Their means join the biases."""
    wide = open_stem(model)
    if wide.config.tower_widths:
        raise YoroError("the start's tower is pruned already; set distil.prune=0")
    importance, means = neuron_importance(wide.image_tower, nouns, images)
    above = (importance > importance.quantile(share)).sum(1)
    widths = ((above / _TILE).round().clamp(min=1) * _TILE).int().tolist()
    kept = [
        row.topk(width).indices.sort().values for row, width in zip(importance, widths, strict=True)
    ]
    lost = [
        mlp.fc2.weight @ mean.index_fill(0, neurons, 0)
        for mlp, mean, neurons in zip(wide.image_tower.mlps(), means, kept, strict=True)
    ]

    config = replace(model.config, stem={**model.config.stem, "tower_widths": widths})
    weights = own_weights(model) | {"stem.pruning.kept": torch.cat(kept)}
    weights |= {f"stem.adapter.{k}": v for k, v in wide.adapter.pruned(kept, lost).items()}
    return build_model(config, weights)
