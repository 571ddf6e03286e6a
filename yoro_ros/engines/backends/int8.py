"""int8 layers that need no calibration photographs.

Each token is scaled by its own largest value as it passes, so nothing is ever clipped. A few
channels of a trained transformer are always far larger than the rest, and would use up that range;
they show on any input, so the job's example is enough to move their size into the weights
(SmoothQuant, Xiao et al. 2023).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yoro_ros.engines.backends.precision import wide_blocks
from yoro_ros.model.encoder import FloatLinear
from yoro_ros.model.stem import Tensors


class Int8Linear(nn.Module):
    """Stands in for `x @ weight.T + bias`, in the form that OpenVINO runs as an int8 multiply."""

    weight: Tensor
    weight_step: Tensor
    bias: Tensor
    gain: Tensor
    offset: Tensor

    def __init__(self, weight: Tensor, bias: Tensor | None, seen: Tensor, bits: int) -> None:
        """`seen` [N, in] holds typical inputs; the weights get `bits` bits."""
        super().__init__()
        centre = seen.mean(0)
        reach = (seen - centre).abs().amax(0)
        # A channel that was quiet in the example may not be in a photograph.
        reach = reach.clamp(min=float(reach.median()) + 1e-6)
        pull = weight.norm(dim=0)
        balance = (reach / pull.clamp(min=0.1 * float(pull.median()) + 1e-12)).sqrt()

        balanced = weight * balance
        step = balanced.abs().amax(1, keepdim=True).clamp(min=1e-12) / (2 ** (bits - 1) - 1)
        self.register_buffer("weight", (balanced / step).round().to(torch.int8))
        self.register_buffer("weight_step", step)
        self.register_buffer("bias", functional.linear(centre, weight, bias))
        self.register_buffer("gain", 1 / balance)
        self.register_buffer("offset", -centre / balance)

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.gain + self.offset
        step = x.abs().amax(-1, keepdim=True) * (1 / 127) + 1e-12
        x = torch.fake_quantize_per_tensor_affine(x / step, 1.0, 0, -128, 127)
        return functional.linear(x, self.weight.float() * self.weight_step) * step + self.bias


class Int8Convolution(Int8Linear):
    """The same as a 1 x 1 convolution of unsigned bytes: twice as fast on some processors."""

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.gain + self.offset
        step = x.abs().amax(-1, keepdim=True) * (1 / 127) + 1e-12
        levels = torch.fake_quantize_per_tensor_affine(x / step + 128, 1.0, 0, 0, 255)
        kernel = self.weight[..., None, None].float() * self.weight_step[..., None, None]
        zero = -128 * self.weight.sum(1) * self.weight_step[:, 0]
        image = levels.reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
        product = functional.conv2d(image, kernel, zero).permute(0, 2, 3, 1)
        return product.reshape(*x.shape[:-1], -1) * step + self.bias


def _patches(pixels: Tensor, side: int) -> Tensor:
    """[B, C, H, W] -> [B, patches, side * side * C], each patch row by row as a camera sends it."""
    batch, channels, height, width = pixels.shape
    rows = pixels.permute(0, 2, 3, 1).reshape(-1, side, width // side, side * channels)
    return rows.transpose(1, 2).reshape(batch, -1, side * side * channels)


class Int8PatchEmbedding(nn.Module):
    """A convolution whose windows do not overlap, as the linear layer that it is."""

    def __init__(self, layer: nn.Conv2d, seen: Tensor, bits: int, form: type = Int8Linear) -> None:
        super().__init__()
        self.side = layer.stride[0]
        weight = layer.weight.permute(0, 2, 3, 1).flatten(1)
        self.linear = form(weight, layer.bias, _patches(seen, self.side).flatten(0, 1), bits)

    def forward(self, pixels: Tensor) -> Tensor:
        embedded = self.linear(_patches(pixels, self.side))
        return embedded.transpose(1, 2).unflatten(2, (pixels.shape[2] // self.side, -1))


def _embeds_patches(layer: nn.Module) -> bool:
    return (
        isinstance(layer, nn.Conv2d)
        and layer.kernel_size == layer.stride == (layer.stride[0],) * 2
        and layer.stride[0] >= 8
        and layer.padding == (0, 0)
    )


def _is_costly(layer: nn.Linear, rows: int) -> bool:
    """Such as the hidden layers of a head that reads every patch. Its last layer never is."""
    return min(layer.in_features, layer.out_features) >= 512 and rows >= 48


@torch.no_grad()
def to_int8(
    module: nn.Module, examples: Tensors, bits: int = 8, form: type = Int8Linear
) -> nn.Module:
    """Change a working copy, after one run on `examples`."""
    in_blocks = {part for block in wide_blocks(module) for part in block.modules()}
    layers = [one for one in module.modules() if _embeds_patches(one) or isinstance(one, nn.Linear)]
    layers = [one for one in layers if not isinstance(one, FloatLinear)]
    replacements: dict[nn.Module, nn.Module] = {}

    def replace(layer: nn.Module, inputs: Tensors) -> None:
        if isinstance(layer, nn.Conv2d):
            replacements[layer] = Int8PatchEmbedding(layer, inputs[0], bits, form)
        elif isinstance(layer, nn.Linear):
            seen = inputs[0].reshape(-1, layer.in_features)
            if layer in in_blocks or _is_costly(layer, rows=len(seen)):
                replacements[layer] = form(layer.weight, layer.bias, seen, bits)

    for layer in layers:
        layer.register_forward_pre_hook(replace)
    module(*examples)
    for parent in list(module.modules()):
        for name, child in list(parent.named_children()):
            setattr(parent, name, replacements.get(child, child))
    return module
