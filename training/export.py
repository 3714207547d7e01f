"""Writes a trained network as the numbers that the plugin includes, and its outputs for the tests."""

from pathlib import Path

import torch
from torch import Tensor, nn

from network import THUMBNAIL, Estimator

# The test looks at every so many of the head's outputs.
STRIDE = 7


def folded(layer: nn.Sequential) -> Tensor:
    """By tap, input and output, and then the biases."""
    convolution, norm, _ = layer
    weight, bias = nn.utils.fuse_conv_bn_weights(
        convolution.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )
    return torch.cat([weight.permute(2, 3, 1, 0).flatten(), bias])


def matrix(layer: nn.Linear) -> Tensor:
    """A row for each input, and then one of biases."""
    return torch.cat([layer.weight.T, *([] if layer.bias is None else [layer.bias[None]])])


def weights(net: Estimator) -> Tensor:
    """In the order of CfWeights, in cuda/ops/dehaze/adaptive/network.h."""
    layers = [net.down64, net.down32, net.down16, net.across16, net.down8, net.across8, net.up16, net.up32]
    level, whole = matrix(net.whole).split([1, 6], 1)
    figures = torch.cat([whole, matrix(net.verdict), matrix(net.steer), level], 1)
    dense = [matrix(layer) for layer in (net.hidden, net.head, net.attention, net.summary, net.brightness)]
    return torch.cat([part.flatten() for part in (*map(folded, layers), *dense, figures)])


def test_picture(number: int) -> tuple[Tensor, Tensor]:
    """A thumbnail and its weights. tests/engine/dehaze-network.c makes the same."""
    y, x = torch.arange(THUMBNAIL)[:, None], torch.arange(THUMBNAIL)
    channel = torch.arange(3)[:, None, None]
    scene = (x // 5 * 37 + y // 3 * 91 + x // 9 * (y // 7) * 53) % 131 + (x // 11 + y // 13) * (channel + 2) * 17 % 47
    through = 20 + y + x // 4 + 70 * number
    rgb = (scene * through + (190 + 14 * channel - 90 * number) * (256 - through)) // 256
    alpha = torch.where((number == 1) & (x + 2 * y > 270), 0, 255 - number * (x % 3) * 40)
    return rgb[None] / 255, alpha[None, None] / 255


def outputs(net: Estimator, number: int) -> Tensor:
    figures, head, _ = net.raw(*test_picture(number))
    return torch.cat([figures[0], head[0].permute(1, 2, 0).flatten()[::STRIDE]])


def write_numbers(path: Path, comment: str, numbers: Tensor) -> None:
    if not numbers.isfinite().all():
        raise ValueError("training has diverged")
    words = [f"{number:.4f}".replace("0.", ".", abs(number) < 0.9) for number in numbers.tolist()]
    lines = (",".join(words[start : start + 14]) + ",\n" for start in range(0, len(words), 14))
    path.write_text(f"/* {comment} Made by training/train.py. */\n{''.join(lines)}")


@torch.no_grad()
def export(net: Estimator, folder: Path) -> None:
    net.cpu().eval()
    write_numbers(folder / "weights.inc", "The CfWeights of network.h.", weights(net))
    stored = torch.cat([outputs(net, number) for number in range(2)])
    write_numbers(folder / "outputs.inc", "What PyTorch makes of the test's pictures with these weights.", stored)
