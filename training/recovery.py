"""From the network's outputs to the picture, as in cuda/ops/dehaze/adaptive. A test holds the two together."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from network import THUMBNAIL, Network, Outputs, enlarged, luma, network_inputs

BINS = 4
FIRST_BIN = 0.2  # its luma, as a share of the airlight's. The last bin is at 1
DEFAULT_RELIGHT = 0.8
LEAST_TRANSMISSION = 0.1
SHADOW_ROOM = 0.9  # the share of its least channel that a pixel may lose
HIGHLIGHT_ROOM = 0.5  # the share of the way to white that it may go


class Grid(NamedTuple):
    """A bilateral grid of 32 x 32 nodes."""

    transmission: Tensor  # for each bin
    saturation: Tensor  # for each bin: the share of the gain in contrast that color gets
    air: Tensor  # the airlight's luma at the node
    exposure: Tensor  # the slope at black of a curve that keeps white
    airlight: Tensor  # of the whole picture
    cast: Tensor  # a white balance


class WayBack(torch.autograd.Function):
    """Zero, with a gradient that leads back from beyond a limit. One that led outwards would never end."""

    @staticmethod
    def forward(ctx: Any, excess: Tensor) -> Tensor:
        ctx.save_for_backward(excess)
        return torch.zeros_like(excess)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        excess: Tensor = ctx.saved_tensors[0]
        return 0.2 * gradient * (gradient * excess > 0)


def with_way_back(x: Tensor, limited: Tensor) -> Tensor:
    zero: Tensor = WayBack.apply(x - limited)
    return limited + zero


def clamped(x: Tensor, low: float, high: float) -> Tensor:
    return with_way_back(x, x.clamp(low, high))


def airlight(outputs: Outputs) -> Tensor:
    """A flat view is all airlight."""
    gain = torch.exp(
        visibility_gate(outputs).detach() * (0.25 * outputs.globals[:, :1] + 0.05 * outputs.globals[:, 1:4])
    )
    return (outputs.haze_color * gain).clamp(min=1e-3)


def fog_logit(outputs: Outputs) -> Tensor:
    """Whether there is any haze. The grid assumes that there is."""
    return outputs.globals[:, 10:11]


def visible_logit(outputs: Outputs) -> Tensor:
    """Whether there is anything to be seen."""
    return outputs.globals[:, 11:12]


def visibility_gate(outputs: Outputs) -> Tensor:
    return (visible_logit(outputs) / 2 + 1).clamp(0, 1)


def haze_map(outputs: Outputs) -> Tensor:
    return outputs.nodes[:, 20:21].sigmoid()


def mixed_nodes(outputs: Outputs, relight: float) -> Tensor:
    return outputs.nodes[:, :10].lerp(outputs.nodes[:, 10:20], relight)


def make_grid(outputs: Outputs, relight: float, gate: Tensor | float = 1) -> Grid:
    depth, saturation, glow, exposure = mixed_nodes(outputs, relight).split([BINS, BINS, 1, 1], 1)
    transmission = clamped(1 - gate * (1 - torch.exp(-clamped(0.5 + depth, 0, 3))), LEAST_TRANSMISSION, 1)
    light, cast = airlight(outputs), 0.05 * outputs.globals[:, 4:7].lerp(outputs.globals[:, 7:10], relight)
    air, exposure = (
        luma(light) * torch.exp(0.25 * clamped(glow, -10, 10)),
        torch.exp(0.5 * gate * clamped(exposure, -2, 3)),
    )
    return Grid(transmission, 1.5 * saturation.sigmoid(), air, exposure, light, cast - luma(cast))


def recover(frame: Tensor, grid: Grid, wrap: bool = False) -> tuple[Tensor, Tensor]:
    """The picture, not yet clipped, and the gain that its noise has met."""
    maps = enlarged(torch.cat(grid[:4], 1), frame.shape[2], frame.shape[3], wrap).split(1, 1)
    gray, air, exposure = luma(frame), maps[-2], maps[-1]
    place = ((gray / air.detach()).clamp(FIRST_BIN, 1) - FIRST_BIN) * ((BINS - 1) / (1 - FIRST_BIN))
    t, saturation = maps[0], maps[BINS]
    for step in range(1, BINS):
        share = (place - (step - 1)).clamp(0, 1)
        t, saturation = t.lerp(maps[step], share), saturation.lerp(maps[BINS + step], share)

    # The haze's color is in proportion to its light, so that a gray ramp under colored light keeps its hue.
    hue = grid.airlight / luma(grid.airlight)
    own = frame - hue * gray
    # Not amin(), whose gradient is 0 / 0 where compiled code rounds its input another way the second time.
    red, green, blue = (own / hue.clamp(min=0.5)).split(1, 1)
    least = (gray + red.minimum(green).minimum(blue)).clamp(min=0)
    room = torch.where(gray < air, SHADOW_ROOM * least, HIGHLIGHT_ROOM * (1 - gray))
    wanted = 1 / t - 1
    extra = with_way_back(wanted, torch.minimum(wanted, room / (gray - air).abs().clamp(min=1e-4)))
    clear = gray + extra * (gray - air)
    lift = exposure / (1 + (exposure - 1) * clear)
    color = own * (1 + extra * saturation) + grid.cast * clear * (4 * extra).clamp(max=1)
    return lift * (hue * clear + color), (1 + extra) * lift


def dehaze(network: Network, frame: Tensor, relight: float = DEFAULT_RELIGHT, wrap: bool = False) -> Tensor:
    """What cudadehaze makes of one frame that has no borders and little noise."""
    thumbnail = F.adaptive_avg_pool2d(frame, THUMBNAIL)
    outputs = network(network_inputs(thumbnail, torch.ones_like(thumbnail[:, :1]), wrap), wrap)
    gate = (fog_logit(outputs) / 2 + 0.5).clamp(0, 1) * visibility_gate(outputs)
    return recover(frame, make_grid(outputs, relight, gate), wrap)[0].clamp(0, 1)
