"""The network, which looks at a thumbnail. LAYERS is exported, and cuda/ops/dehaze/adaptive interprets it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

THUMBNAIL = 128
LEAST_LEVEL = 0.002


class Conv(NamedTuple):
    """Tensor 0 is the input, and tensor i + 1 is the output of layer i."""

    source: int
    size: int  # of the output
    inputs: int
    outputs: int
    kernel: int = 3
    stride: int = 1
    coarse: int = -1  # a tensor of half the source's size, which is upsampled and added to it
    context: int = -1  # the first of the global outputs that are added to the biases
    relu: bool = True


class Global(NamedTuple):
    """Pools an 8 x 8 tensor, and puts that through two dense layers."""

    source: int
    inputs: int  # each channel's mean and maximum, the color of the haze and the level
    hidden: int
    outputs: int


# A GPU pays for each layer in waiting and a CPU for each product, so there are few layers, and the wide ones are small.
LAYERS: tuple[Conv | Global, ...] = (
    Conv(0, 32, 8, 32, stride=2),
    Conv(1, 16, 32, 32, stride=2),
    Conv(2, 8, 32, 64, stride=2),
    Conv(3, 8, 64, 64),
    Global(4, 132, 128, 96),
    Conv(2, 16, 32, 32, coarse=4, context=16),
    Conv(1, 32, 32, 48, kernel=1, coarse=6, context=48),
    Conv(7, 32, 48, 24, kernel=1, relu=False),
)


class Inputs(NamedTuple):
    features: Tensor  # 8 x 64 x 64
    share: Tensor  # 1 x 8 x 8: how much of each cell is scenery
    colors: Tensor  # 3 x 8 x 8
    level: Tensor  # the mean luma


class Outputs(NamedTuple):
    """recovery.py says what these mean."""

    nodes: Tensor  # 24 x 32 x 32
    globals: Tensor
    haze_color: Tensor  # that of the cells which the network attends to
    attention: Tensor  # 1 x 8 x 8, with a mean of 1


def luma(rgb: Tensor) -> Tensor:
    return 0.2126 * rgb[:, :1] + 0.7152 * rgb[:, 1:2] + 0.0722 * rgb[:, 2:]


def mean(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)


def interpolation(before: int, after: int, device: torch.device, wrap: bool = False) -> Tensor:
    centers = (torch.arange(after, device=device) + 0.5) * (before / after) - 0.5
    distance = (
        (centers if wrap else centers.clamp(0, before - 1)) - torch.arange(before, device=device)[:, None]
    ).abs()
    return (1 - (torch.minimum(distance, before - distance) if wrap else distance)).clamp(min=0)


def enlarged(x: Tensor, height: int, width: int, wrap: bool = False) -> Tensor:
    """Bilinear, as two products: F.interpolate is slow on many small maps."""
    return interpolation(x.shape[2], height, x.device).T @ (x @ interpolation(x.shape[3], width, x.device, wrap))


def padded(x: Tensor, wrap: bool) -> Tensor:
    return F.pad(F.pad(x, (1, 1, 0, 0), "circular"), (0, 0, 1, 1)) if wrap else F.pad(x, (1, 1, 1, 1))


def network_inputs(thumbnail: Tensor, weight: Tensor, wrap: bool = False) -> Inputs:
    """The colors, and the signs of haze: faint color, faint detail and no black. None depends on the exposure.

    `weight` is 0 where the thumbnail shows no scenery.
    """
    level = (mean(luma(thumbnail) * weight) / mean(weight).clamp(min=1e-4)).clamp(min=LEAST_LEVEL)
    # Highlights are compressed, since at night the glow of lamps is far brighter than the mean.
    rgb = (thumbnail / torch.maximum(2 * level, level + 0.5 * luma(thumbnail))).clamp(max=3)
    (red, green, blue), least, gray = rgb.split(1, 1), rgb.amin(1, keepdim=True), luma(rgb)
    light, count = (F.avg_pool2d(padded(x, wrap), 3, 1, divisor_override=1) for x in (gray * weight, weight))
    detail = (gray - light / count.clamp(min=1e-3)).abs()
    signs = [2 * (red - blue), 4 * green - 2 * (red + blue), 4 * (least - gray), 2 * detail / (detail + 0.025) - 0.7]
    means, share = F.avg_pool2d(torch.cat([gray - 0.5, *signs], 1) * weight, 2), F.avg_pool2d(weight, 2)
    darkest = F.max_pool2d(0.4 / (least + 0.2) * weight, 2) - 0.8 * share
    brightest = 2 * (F.max_pool2d(gray * weight, 2) - F.avg_pool2d(gray * weight, 2))
    features = torch.cat([means, darkest, brightest, 0.5 * share], 1)
    share = F.avg_pool2d(weight, 16)
    return Inputs(features, share, F.avg_pool2d(thumbnail * weight, 16) / share.clamp(min=1e-4), level)


class ConvLayer(nn.Module):
    def __init__(self, shape: Conv) -> None:
        super().__init__()
        self.shape = shape
        self.conv = nn.Conv2d(
            shape.inputs, shape.outputs, shape.kernel, shape.stride, shape.kernel // 2, bias=not shape.relu
        )
        self.norm = nn.BatchNorm2d(shape.outputs, momentum=0.03) if shape.relu else None
        if not shape.relu:
            for parameter in self.conv.parameters():
                nn.init.zeros_(parameter)

    def forward(self, tensors: list[Tensor], context: Tensor, wrap: bool) -> Tensor:
        shape, x = self.shape, tensors[self.shape.source]
        if shape.coarse >= 0:
            coarse = tensors[shape.coarse][:, : shape.inputs].contiguous(memory_format=torch.channels_last)
            x = x + (
                enlarged(coarse, x.shape[2], x.shape[3], wrap)
                if wrap
                else F.interpolate(coarse, x.shape[2:], mode="bilinear")
            )
        if wrap and shape.kernel == 3:
            x = F.conv2d(padded(x, wrap), self.conv.weight, self.conv.bias, shape.stride)
        else:
            x = self.conv(x)
        x = self.norm(x) if self.norm else x
        if shape.context >= 0:
            x = x + context[:, shape.context : shape.context + shape.outputs]
        return F.relu(x) if shape.relu else x


class GlobalLayer(nn.Module):
    def __init__(self, shape: Global) -> None:
        super().__init__()
        self.shape = shape
        self.hidden, self.last = nn.Linear(shape.inputs, shape.hidden), nn.Linear(shape.hidden, shape.outputs)
        # The pooled inputs are all positive, so without a norm most hidden units go dead.
        self.norm: nn.Module = nn.BatchNorm1d(shape.hidden, momentum=0.03)
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        attention = x[:, -1:].clamp(max=15).exp() * (inputs.share + 1e-9)
        attention = attention / mean(attention)
        color = mean(attention * inputs.colors)
        x = x * inputs.share
        pooled = [mean(x) / mean(inputs.share).clamp(min=1e-4 / 64), x.amax((2, 3), keepdim=True)]
        summary = torch.cat([*pooled, (color / inputs.level).clamp(max=4) - 1, 4 * inputs.level - 2], 1)
        return self.last(F.relu(self.norm(self.hidden(summary.flatten(1)))))[..., None, None], color, attention


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(ConvLayer(x) if isinstance(x, Conv) else GlobalLayer(x) for x in LAYERS)

    def forward(self, inputs: Inputs, wrap: bool = False) -> Outputs:
        tensors = [inputs.features.contiguous(memory_format=torch.channels_last)]
        context = color = attention = inputs.level
        for layer in self.layers:
            if isinstance(layer, GlobalLayer):
                context, color, attention = layer(tensors[layer.shape.source], inputs)
                tensors.append(context)
            else:
                tensors.append(layer(tensors, context, wrap))
        return Outputs(tensors[-1].contiguous(), context, color, attention)
