"""SAM 2.1, which outlines the object in a box: transformers' model, as two stages to compile."""

from typing import Any

import torch
from torch import Tensor, nn

from yoro_ros.model.hub import hub_file
from yoro_ros.model.stem import Tensors

SOURCE = "facebook/sam2.1-hiera-tiny"
SIDE = 640
"""An image is squashed to this square. The published 1024 takes three times as long."""

_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


def load_sam() -> tuple["MaskEncoder", "MaskDecoder"]:
    hub_file(SOURCE, "config.json")
    folder = hub_file(SOURCE, "model.safetensors").parent
    from transformers import Sam2Config, Sam2Model, logging

    # The checkpoint is the video model's, whose memory an image does not need.
    parts = Sam2Config.get_config_dict(folder)[0]
    names = ("vision_config", "prompt_encoder_config", "mask_decoder_config")
    config = Sam2Config(**{name: parts[name] for name in names})
    config.prompt_encoder_config.image_size = SIDE
    config.mask_decoder_config.dynamic_multimask_via_stability = False
    logging.disable_progress_bar()
    model = Sam2Model.from_pretrained(
        folder, config=config, attn_implementation="sdpa", use_safetensors=True
    )
    model.requires_grad_(False).eval()
    return MaskEncoder(model).eval(), MaskDecoder(model).eval()


class MaskEncoder(nn.Module):
    mean: Tensor
    gain: Tensor
    positions: Tensor
    offset: Tensor

    def __init__(self, model: Any) -> None:
        super().__init__()
        trunk = model.vision_encoder.backbone
        self.patch_embedding, self.blocks = trunk.patch_embed.projection, trunk.blocks
        self.stage_ends = trunk.stage_ends
        self.laterals = model.vision_encoder.neck.convs[::-1]
        self.narrow = nn.ModuleList([model.mask_decoder.conv_s0, model.mask_decoder.conv_s1])
        self.register_buffer("mean", torch.tensor(_MEAN)[:, None, None])
        self.register_buffer("gain", 1 / torch.tensor(_STD)[:, None, None])
        self.register_buffer("positions", trunk._get_pos_embed((SIDE // 4, SIDE // 4)))
        self.register_buffer("offset", model.no_memory_embedding.detach().reshape(-1, 1, 1))

    def forward(self, pixels: Tensor) -> Tensors:
        """RGB [1, 3, SIDE, SIDE] from 0 to 255 -> features at a 4th, an 8th and a 16th of that."""
        x = self.patch_embedding((pixels - self.mean) * self.gain).permute(0, 2, 3, 1)
        x = x + self.positions
        levels: list[Tensor] = []
        for index, block in enumerate(self.blocks):
            x = block(x)
            if index in self.stage_ends:
                levels.append(self.laterals[len(levels)](x.permute(0, 3, 1, 2)))
        coarse = levels[2] + nn.functional.interpolate(levels[3], scale_factor=2.0)
        return (self.narrow[0](levels[0]), self.narrow[1](levels[1]), coarse + self.offset)


class MaskDecoder(nn.Module):
    positions: Tensor

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.prompt, self.decoder = model.prompt_encoder, model.mask_decoder
        self.register_buffer("positions", model.get_image_wide_positional_embeddings())

    def forward(self, box: Tensor, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensors:
        """Corners [2, 2] as shares of the image -> the mask's logits [SIDE / 4, SIDE / 4]."""
        prompt = self.prompt
        corners = prompt.shared_embedding(box[None, None] + 0.5 / SIDE)[0, 0]
        tokens = torch.cat(
            [corners + prompt.point_embed.weight[2:], prompt.not_a_point_embed.weight]
        )
        logits = self.decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self.positions,
            sparse_prompt_embeddings=tokens[None, None],
            dense_prompt_embeddings=prompt.no_mask_embed.weight[..., None, None],
            multimask_output=False,
            high_resolution_features=[fine, middle],
        )[0]
        return (logits[0, 0, 0],)
