"""Random changes in training: to pixels for distillation, and to cached features afterwards."""

import torch
from torch import Tensor
from torch.nn import functional

from yoro_ros.model.stem import Tensors


def augment(images: Tensor, side: int, seed: int) -> Tensor:
    """Crop, mirror, tile and recolour [B, 3, S, S], from 0 to 255, into [B, 3, side, side]."""
    count = len(images)
    draws = torch.rand(10, count, generator=torch.Generator().manual_seed(seed)).to(images.device)
    zoom, shift, (mirror, grey, gain), tint = draws[:2], draws[2:4], draws[4:7], draws[7:]

    extent = 1 - 0.5 * zoom**2
    placement = torch.diag_embed(extent.T)
    placement[:, 0] *= torch.where(mirror < 0.5, -1, 1)[:, None]
    transform = torch.cat([placement, ((2 * shift - 1) * (1 - extent)).T[..., None]], dim=2)
    grid = functional.affine_grid(transform, [count, 3, side, side], align_corners=False)
    views = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)

    # Four views in one: sharper pixels and smaller objects than the photographs have.
    tiled, half = count // 6, side // 2
    if tiled:
        tiles = functional.avg_pool2d(views[-4 * tiled :], 2).reshape(tiled, 2, 2, 3, half, half)
        views[:tiled] = tiles.permute(0, 3, 1, 4, 2, 5).reshape(tiled, 3, side, side)

    views = torch.where(grey[:, None, None, None] < 0.06, views.mean(1, keepdim=True), views)
    light = (0.75 + 0.45 * gain)[:, None] * (0.96 + 0.08 * tint.T)
    return (views * light[..., None, None]).clamp(0, 255)


def jitter(image: Tensors, amount: float) -> Tensors:
    """Disturb `encode_image`'s features by about `amount` of their size, as int8 does."""
    embeddings, response, boxes, colours = image
    spread = amount * embeddings.shape[-1] ** -0.5
    sides = boxes[..., 2:].repeat(1, 1, 2)
    return (
        torch.randn_like(embeddings).mul_(spread).add_(embeddings),
        response,
        boxes + 0.1 * amount * sides * torch.randn_like(boxes),
        colours * (1 + amount * torch.randn_like(colours)),
    )
