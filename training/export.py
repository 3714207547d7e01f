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
ALIGNMENT = 8  # weights: 16 bytes, for vector loads


def fold(network: Network) -> None:
    """Folds the batch norms into the convolutions, and rounds all weights as they will be stored."""
    for layer in network.cpu().eval().layers:
        if isinstance(layer, ConvLayer) and layer.norm:
            layer.conv, layer.norm = nn.utils.fuse_conv_bn_eval(layer.conv, layer.norm), None
    network.requires_grad_(False).half().float()


def weights(layer: ConvLayer | GlobalLayer) -> Tensor:
    """By tap, input and output, and then the biases."""
    parts = [layer.conv] if isinstance(layer, ConvLayer) else [layer.hidden, layer.last]
    order = (2, 3, 1, 0) if isinstance(layer, ConvLayer) else (1, 0)
    values = torch.cat([x.flatten() for part in parts for x in (part.weight.permute(order), part.bias)])
    return F.pad(values, (0, -len(values) % ALIGNMENT))


def table_row(layer: ConvLayer | GlobalLayer, offset: int) -> str:
    kind = "CF_LAYER_CONV" if isinstance(layer.shape, Conv) else "CF_LAYER_GLOBAL"
    unused = {"kernel": 1, "stride": 1, "size": 1, "inputs": 0, "hidden": 0, "outputs": 0, "relu": False}
    fields = unused | {"source": 0, "coarse": -1, "context": -1} | layer.shape._asdict() | {"weights": offset}
    words = ", ".join(f".{name} = {str(value).lower()}" for name, value in fields.items())
    return f"{{ .kind = {kind}, {words} }},\n"


def write_results(network: Network, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for path in sorted(path for path in (MODEL / "pictures").glob("*.ppm") if "-" not in path.stem):
        frame = torch.from_numpy(np.asarray(cv2.imread(str(path)))).flip(2).permute(2, 0, 1)[None] / 255
        results = {
            "default": dehaze(network, frame),
            "relight0": dehaze(network, frame, relight=0),
            "wrap": dehaze(network, frame, wrap=True),
        }
        for name, result in results.items():
            picture = (255 * result[0]).round().byte().permute(1, 2, 0).flip(2).numpy()
            (folder / f"{path.stem}-{name}.ppm").write_bytes(cv2.imencode(".ppm", picture)[1].tobytes())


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
