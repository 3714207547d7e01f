"""Writes a trained network as the files that the plugin includes, and its results on the stored pictures."""

from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from network import Conv, ConvLayer, GlobalLayer, Network
from recovery import dehaze

MODEL = Path(__file__).resolve().parent.parent / "cuda/ops/dehaze/adaptive/model"
BLOCK = 16  # channels, as tensor cores take them


def fold(network: Network) -> None:
    """Folds the batch norms into their layers, and rounds all weights as they will be stored."""
    for layer in network.cpu().eval().layers:
        if isinstance(layer, ConvLayer) and layer.norm:
            layer.conv, layer.norm = nn.utils.fuse_conv_bn_eval(layer.conv, layer.norm), None
        elif isinstance(layer, GlobalLayer):
            layer.hidden, layer.norm = nn.utils.fuse_linear_bn_eval(layer.hidden, layer.norm), nn.Identity()
    network.requires_grad_(False).half().float()


def weights(layer: ConvLayer | GlobalLayer) -> Tensor:
    """A convolution's are by block of outputs, block of inputs, tap, output and input. Biases follow each matrix."""
    if isinstance(layer, GlobalLayer):
        return torch.cat([x.flatten() for part in (layer.hidden, layer.last) for x in (part.weight.T, part.bias)])
    more_outputs, more_inputs = -layer.shape.outputs % BLOCK, -layer.shape.inputs % BLOCK
    matrix = F.pad(layer.conv.weight.flatten(2), (0, 0, 0, more_inputs, 0, more_outputs))
    blocks = matrix.unflatten(1, (-1, BLOCK)).unflatten(0, (-1, BLOCK)).permute(0, 2, 4, 1, 3)
    return torch.cat([blocks.flatten(), F.pad(layer.conv.bias, (0, more_outputs))])


def table_row(layer: ConvLayer | GlobalLayer, offset: int) -> str:
    kind = "CF_LAYER_CONV" if isinstance(layer.shape, Conv) else "CF_LAYER_GLOBAL"
    unused = {"kernel": 1, "stride": 1, "size": 1, "inputs": 0, "hidden": 0, "outputs": 0, "relu": False}
    fields = unused | {"source": 0, "coarse": -1, "context": -1} | layer.shape._asdict() | {"weights": offset}
    words = ", ".join(f".{name} = {str(value).lower()}" for name, value in fields.items())
    return f"{{ .kind = {kind}, {words} }},\n"


def read_picture(name: str) -> Tensor:
    picture = np.asarray(cv2.imread(str(MODEL / "pictures" / f"{name}.ppm")))
    return torch.from_numpy(picture).flip(2).permute(2, 0, 1)[None] / 255


def from_yuv(picture: Tensor) -> Tensor:
    """BT.709, in the limited range."""
    y, u, v = (255 * picture).split(1, 1)
    y, u, v = (y - 16) / 219, (u - 128) / 224, (v - 128) / 224
    return torch.cat([y + 1.5748 * v, y - 0.187324 * u - 0.468124 * v, y + 1.8556 * u], 1)


def write_results(network: Network, folder: Path) -> None:
    results = {
        "town-gray-default": dehaze(network, read_picture("town-gray")),
        "town-yuv-default": dehaze(network, from_yuv(read_picture("town-yuv"))),
    }
    for name in ("town", "lamp"):
        results[f"{name}-default"] = dehaze(network, read_picture(name))
        results[f"{name}-relight0"] = dehaze(network, read_picture(name), relight=0)
        results[f"{name}-wrap"] = dehaze(network, read_picture(name), wrap=True)
    folder.mkdir(exist_ok=True)
    for name, result in results.items():
        picture = (255 * result[0]).round().byte().permute(1, 2, 0).flip(2).numpy()
        (folder / f"{name}.ppm").write_bytes(cv2.imencode(".ppm", picture)[1].tobytes())


def export(network: Network, folder: Path) -> None:
    """The network cannot be trained afterwards."""
    fold(network)
    table, values = "/* The network's layers. Made by training/export.py. */\n", torch.zeros(0)
    for layer in network.layers:
        assert isinstance(layer, ConvLayer | GlobalLayer)
        table += table_row(layer, len(values))
        values = torch.cat([values, weights(layer)])
    if not values.isfinite().all():
        raise ValueError("training has diverged")
    (folder / "layers.inc").write_text(table)
    (folder / "weights.bin").write_bytes(values.numpy().astype("<f2").tobytes())
    write_results(network, folder / "pictures")
