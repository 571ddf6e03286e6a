"""Running an image tower over many images, for labelling and training."""

import logging
from collections.abc import Callable

import torch
from torch import nn

from yoro_ros.engines import example_inputs
from yoro_ros.engines.backends.base import BackendError, Engine
from yoro_ros.engines.backends.openvino import OpenVino
from yoro_ros.engines.job import Job
from yoro_ros.engines.stages import ImageStage, feature_error
from yoro_ros.model.stem import Size, Tensors
from yoro_ros.model.yoro import Yoro

log = logging.getLogger(__name__)


def fast_encoder(model: nn.Module, layout: Tensors, size: Size) -> Callable[..., Tensors]:
    """From uint8 pixels [B, H, W, 3] to features. On a CPU, B is 1 and it runs in int8.

    The pixels may be followed by another layout of the same shapes.
    """
    engine: Engine = (stage := ImageStage(model))
    layout = tuple(part.contiguous() for part in layout)
    if layout[0].device.type == "cpu":
        rgb = example_inputs.photograph(size)
        rgb = model.stem.arrange(rgb) if isinstance(model, Yoro) else rgb
        name, inputs = (
            f"image-{rgb.shape[1]}x{rgb.shape[0]}",
            (torch.from_numpy(rgb)[None], *layout),
        )
        try:
            engine = OpenVino().compile(Job(name, stage, inputs, feature_error))
        except BackendError as error:
            log.info("Running the image tower in plain PyTorch, which is slower: %s", error)
    return lambda pixels, *other: engine(pixels, *(other or layout))
