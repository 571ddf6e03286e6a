"""A mask as COCO's polygons."""

import cv2
import numpy as np


def polygons(mask: np.ndarray) -> list[list[float]]:
    """[x, y, x, y, ...] through the middles of each piece's outer pixels. Holes are left out."""
    pieces = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(piece.ravel() + 0.5).tolist() for piece in pieces if len(piece) >= 3]
