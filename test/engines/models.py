"""Seeded models for tests: the real shapes, and small ones of the same make."""

from dataclasses import replace

import cv2
import numpy as np
import torch

from yoro_ros.bench.models import model_to_time, seeded_model
from yoro_ros.model.config import EncoderConfig
from yoro_ros.model.paper.configs import YORO_BASE

NAMES = ["yoro-open", "yoro-base", "pseudo-q"]


def real_shape(name):
    """With no layer left at zero, as training starts some: that would hide all before it."""
    model = model_to_time(name, seeded=True)
    torch.manual_seed(0)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
            layer.weight.normal_(std=layer.in_features**-0.5)
    return model


def small(mlp_width=2048):
    """yoro-base, narrow and shallow. With a narrower MLP it counts as a small encoder."""
    stem = {"kind": "patch", "vocabulary_size": 200, "short_side": 128, "long_side": 213}
    encoder = EncoderConfig(width=64, layers=2, heads=2, mlp_width=mlp_width)
    model = seeded_model(replace(YORO_BASE, stem=stem, encoder=encoder))
    # As built, it gives much the same box for any input, which would hide a mix-up.
    torch.manual_seed(0)
    model.stem.det_token.normal_()
    model.stem.pos_embed.normal_()
    for block in model.encoder.blocks:
        block.attn.qkv.weight.mul_(3)
        block.attn.proj.weight.mul_(3)
    model.head.regressor[-1].weight.mul_(5)
    return model


def numbers(answers, count=5):
    """[queries, guesses, 5]: each answer's boxes and scores, best first; the last fills up."""
    rows = [[(*g.box, g.score) for g in (one, *one.alternatives)] for one in answers]
    return np.array([(row + row[-1:] * count)[:count] for row in rows])


def box_gaps(answers, references, tie=0.002):
    """For each answer, the pixels by which its box is off the reference's.

    Only a runner-up that scores within `tie` of the reference's answer may stand in for it.
    """
    ours, theirs = numbers(answers)[:, :1, :4], numbers(references)
    tied = np.abs(theirs[..., 4] - theirs[:, :1, 4]) <= tie
    return np.where(tied, np.abs(ours - theirs[..., :4]).max(-1), np.inf).min(-1)


def scene(size, seed=0):
    """Overlapping shapes of every scale ("dead leaves"), with a photograph's statistics."""
    random = np.random.default_rng(seed)
    width, height = 2 * size[0], 2 * size[1]
    canvas = np.full((height, width, 3), 128, np.uint8)
    radii = 0.005 * max(width, height) / np.linspace(0.0003, 1, 1500) ** 0.55
    for radius in radii:
        centre = (int(random.integers(width)), int(random.integers(height)))
        axes = (int(radius), int(radius * random.uniform(0.2, 1)))
        colour = (random.uniform(20, 235) + random.normal(0, 25, 3)).clip(0, 255)
        cv2.ellipse(canvas, centre, axes, random.uniform(0, 180), 0, 360, colour.tolist(), -1)
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
