"""The colours inside each box, read from the pixels: OWL-ViT's embeddings hold them poorly."""

import torch
from torch import Tensor, nn

_PALETTE = [
    *[(level, level, level) for level in (12, 55, 105, 160, 205, 245)],
    *[(200, 30, 35), (110, 25, 35), (235, 125, 35), (230, 205, 55), (150, 135, 55)],
    *[(70, 160, 70), (45, 80, 50), (50, 165, 170), (40, 85, 195), (30, 40, 85), (140, 175, 220)],
    *[(75, 100, 140), (120, 65, 155), (230, 130, 170), (105, 70, 45), (200, 160, 125)],
]
# Lightness, red-green and yellow-blue. Hue counts for more than shade, as in colour names.
_OPPONENTS = [(1 / 3, 1 / 3, 1 / 3), (1.3, -1.3, 0.0), (0.65, 0.65, -1.3)]
_SOFTNESS = 28.0
# The middle and the spread, in box heights from the centre, of: all, head, torso and legs.
_BANDS = [(0.0, 0.3), (-0.36, 0.1), (-0.08, 0.13), (0.28, 0.13)]

_LARGEST_CELL = 8  # pixels
COLOUR_FEATURES = len(_PALETTE) * len(_BANDS)
WHOLE_BOX = slice(len(_PALETTE))
"""The features of the first band."""


def cell_side(patch: int) -> int:
    """Pixels are pooled into squares of this side, which tile a patch."""
    return max(side for side in range(1, _LARGEST_CELL + 1) if patch % side == 0)


class BoxColours(nn.Module):
    projection: Tensor
    offsets: Tensor
    bands: Tensor

    def __init__(self, patch: int) -> None:
        super().__init__()
        self.cell = cell_side(patch)
        opponents = torch.tensor(_OPPONENTS) / _SOFTNESS
        palette = (torch.tensor(_PALETTE) - 128.0) @ opponents.T
        # Under a softmax, minus half the squared distance to each colour is linear in the pixel.
        projection = (opponents.T @ palette.T).repeat(self.cell, 1) / self.cell
        self.register_buffer("projection", projection, persistent=False)
        self.register_buffer("offsets", -(palette**2).sum(1) / 2, persistent=False)
        self.register_buffer("bands", torch.tensor(_BANDS), persistent=False)

    def forward(self, pixels: Tensor, boxes: Tensor, grid: Tensor) -> Tensor:
        """Pixels [B, 3, H, W] and boxes [B, P, 4] -> each band's histogram, [B, P, 88].

        `grid` [S, S] numbers the cells of `pixels` that make up the image, as a square.
        """
        batch, rows, count = pixels.shape[0], pixels.shape[2] // self.cell, boxes.shape[1]
        side = grid.shape[0]
        # Pooled in the order in which a camera sends pixels, which saves rearranging them.
        lines = pixels.permute(0, 2, 3, 1).reshape(batch, rows, self.cell, -1).mean(2) - 128
        cells = lines.reshape(batch, -1, self.cell * 3).index_select(1, grid.flatten())
        named = (cells.unflatten(1, (side, side)) @ self.projection + self.offsets).softmax(-1)

        steps = (torch.arange(side, device=boxes.device).to(boxes.dtype) + 0.5) / side

        def window(centre: Tensor, spread: Tensor) -> Tensor:
            distance = (steps - centre[..., None]) / (spread[..., None] + 0.3 / side)
            return (distance.abs().clamp(max=8) ** 2 * -0.5).softmax(-1)

        x, y, width, height = boxes.unbind(-1)
        across = window(x, 0.22 * width)
        height = height[..., None]
        down = window(y[..., None] + self.bands[:, 0] * height, self.bands[:, 1] * height)
        strips = (across @ named.transpose(1, 2).flatten(2)).reshape(batch, count, side, -1)
        return ((down @ strips).flatten(2) + 1e-3).sqrt()
