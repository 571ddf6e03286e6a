"""Small OWL-ViT and OWLv2 checkpoints with seeded weights, as transformers writes them."""

import shutil

import torch
import transformers

from yoro_ros.model.hub import hub_file
from yoro_ros.model.open.backbone import SOURCE


def seeded_checkpoint(folder, family, patch, grid):
    """Writes it into `folder`, and returns transformers' own model. No size is that of B/32."""

    def shape(*sizes):
        keys = ("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
        return dict(zip(keys, sizes, strict=True))

    image = shape(48, 3, 3, 128) | {"patch_size": patch, "image_size": patch * grid}
    config = getattr(transformers, f"{family}Config")(
        vision_config=image, text_config=shape(32, 2, 4, 40), projection_dim=32
    )
    model = getattr(transformers, f"{family}ForObjectDetection")(config).eval()
    draw = torch.Generator().manual_seed(0)
    for name, weight in model.requires_grad_(False).named_parameters():
        # transformers' own start has no biases, and boxes that lie at 0 or 1.
        spread = weight[0].numel() ** -0.5 if weight.ndim > 1 else 0.1
        is_gain = "norm" in name and name.endswith("weight")
        weight.normal_(float(is_gain), spread, generator=draw)
    model.save_pretrained(folder)
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(hub_file(SOURCE, name), folder)
    return model
