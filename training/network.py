"""The estimator, which looks at a thumbnail, and the recovery that it steers. cuda/ops/dehaze runs the same."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

THUMBNAIL = 128
LEAST_LEVEL = 0.002
LEAST_TRANSMISSION = 0.1
HIGHLIGHT_ROOM = 0.5
FLAT = 0.001  # the variance of luma, over the square of its mean


class Estimate(NamedTuple):
    maps: Tensor  # 32 x 32: t's offset and its slope in luma, and a factor on the airlight
    haze: Tensor  # 32 x 32: 1 - t, in the sky too
    airlight: Tensor
    exposure: Tensor  # the slope at black of a curve that keeps white
    cast: Tensor  # colour to add for each unit of luma: a white balance
    fog: Tensor  # the log odds that there is any haze; all the rest assumes that there is


def luma(rgb: Tensor) -> Tensor:
    return 0.2126 * rgb[:, :1] + 0.7152 * rgb[:, 1:2] + 0.0722 * rgb[:, 2:]


def mean(x: Tensor) -> Tensor:
    return x.mean((2, 3), keepdim=True)


def stretching(before: int, after: int, device: torch.device) -> Tensor:
    centres = ((torch.arange(after, device=device) + 0.5) * (before / after) - 0.5).clamp(0, before - 1)
    return (1 - (centres - torch.arange(before, device=device)[:, None]).abs()).clamp(min=0)


def enlarged(x: Tensor, height: int, width: int) -> Tensor:
    """Bilinear, as two products: F.interpolate is slow on many small maps."""
    return stretching(x.shape[2], height, x.device).T @ (x @ stretching(x.shape[3], width, x.device))


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x.contiguous(memory_format=torch.channels_last), scale_factor=2, mode="bilinear")


def pooled(x: Tensor, weight: Tensor, size: int) -> Tensor:
    return F.avg_pool2d(x * weight, size) / F.avg_pool2d(weight, size).clamp(min=1e-4)


def described(thumbnail: Tensor, weight: Tensor, level: Tensor) -> Tensor:
    """The colours, and the signs of haze: faint colour, faint detail and no black. None depends on the exposure."""
    rgb = (thumbnail / (2 * level)).clamp(max=2)
    least, gray = rgb.amin(1, keepdim=True), luma(rgb)
    around = F.avg_pool2d(gray * weight, 3, 1, 1) / F.avg_pool2d(weight, 3, 1, 1).clamp(min=1e-4)
    detail = (gray - around).abs()
    signs = [4 * (least - gray), 2 * (rgb[:, :1] - rgb[:, 2:]), 2 * detail / (detail + 0.025) - 0.7]
    return torch.cat([rgb - 0.5, *signs, 0.4 / (least + 0.2) - 0.8, torch.full_like(gray, 0.5)], 1) * weight


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """The batch norm helps training, and folds into the weights afterwards."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Estimator(nn.Module):
    """A U-Net that is only seven layers deep, as each layer costs a GPU more in waiting than in arithmetic."""

    def __init__(self) -> None:
        super().__init__()
        self.down64, self.down32 = convolution(8, 16, 2), convolution(16, 32, 2)
        self.down16, self.across16 = convolution(32, 32, 2), convolution(32, 32)
        self.down8, self.across8 = convolution(32, 64, 2), convolution(64, 64)
        self.up16, self.up32 = convolution(32, 32), convolution(32, 16)
        self.attention = nn.Linear(64, 1, bias=False)  # where the airlight's colour can be seen
        self.summary = nn.Linear(128, 64)
        self.brightness = nn.Linear(2, 64, bias=False)
        self.verdict = nn.Linear(64, 1)
        self.whole = nn.Linear(64, 7)
        self.steer = nn.Linear(64, 64)
        self.hidden = nn.Linear(16, 32, bias=False)
        self.head = nn.Linear(32, 4)
        for layer in (self.whole, self.steer, self.head):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def features(self, description: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast("cuda", torch.bfloat16, enabled=description.is_cuda, cache_enabled=False):
            at32 = self.down32(self.down64(description.contiguous(memory_format=torch.channels_last)))
            at16 = self.down16(at32)
            at8 = self.across8(self.down8(at16))
            fine = self.up32(doubled(self.up16(doubled(at8[:, :32]) + self.across16(at16))) + at32)
        return fine.float(), at8.float()

    def judge(self, coarse: Tensor, thumbnail: Tensor, weight: Tensor, level: Tensor) -> Tensor:
        """The figures for the whole scene, which video smooths over time."""
        cells, share = coarse.flatten(2).mT, F.avg_pool2d(weight, 16).flatten(2).mT
        total = share.sum(1).clamp(min=1e-4)
        summary = self.summary(torch.cat([(cells * share).sum(1) / total, (cells * share).amax(1)], 1))
        votes = self.attention(cells).clamp(-15, 15).exp() * (share + 1e-9)
        places = pooled(thumbnail, weight, 16)
        seen = (places.flatten(2).mT * votes).sum(1) / votes.sum(1)
        # The verdict is not told how bright the picture is, so it is the same at dusk.
        lit = torch.stack([level.flatten(), luma(seen)[:, 0]], 1)
        scene = F.relu(summary + self.brightness(4 * lit - 2))
        whole = self.whole(scene)
        # A flat picture is all airlight.
        gray = luma(places).flatten(2).mT
        variation = (gray.square() * share).sum(1) * total / (gray * share).sum(1).square().clamp(min=1e-12) - 1
        airlight = seen * torch.exp((variation / FLAT).clamp(0, 1) * (0.25 * whole[:, :1] + 0.05 * whole[:, 1:4]))
        return torch.cat([airlight, whole[:, 4:], self.verdict(F.relu(summary)), self.steer(scene)], 1)

    def raw(self, thumbnail: Tensor, weight: Tensor, misjudged: Tensor | float = 1) -> tuple[Tensor, Tensor, Tensor]:
        """The scene's figures, the head's four maps, and the mean luma."""
        level = (misjudged * mean(luma(thumbnail) * weight) / mean(weight).clamp(min=1e-4)).clamp(min=LEAST_LEVEL)
        fine, coarse = self.features(described(thumbnail, weight, level))
        figures = self.judge(coarse, thumbnail, weight, level)
        shift, scale = figures[:, None, None, 7:].chunk(2, 3)
        head = self.head(F.relu(self.hidden(fine.permute(0, 2, 3, 1)) + shift) * (1 + scale))
        return figures, head.permute(0, 3, 1, 2).contiguous(), level

    def forward(self, thumbnail: Tensor, weight: Tensor, misjudged: Tensor | float = 1) -> Estimate:
        """`weight` is 0 where the thumbnail shows no scenery. `misjudged` is a factor on its mean luma."""
        figures, head, level = self.raw(thumbnail, weight, misjudged)
        depth, steepness, glow, haze = head.split(1, 1)
        t = torch.exp(-(0.5 + depth).clamp(-1, 4))
        slope = t * steepness / (2 * level)
        maps = torch.cat([t - slope * pooled(luma(thumbnail), weight, 4), slope, 1 + 0.1 * glow], 1)
        airlight, exposure, red, blue, fog = figures[:, :7, None, None].split([3, 1, 1, 1, 1], 1)
        cast = 0.1 * torch.cat([red, torch.zeros_like(red), blue], 1)
        return Estimate(maps, torch.sigmoid(haze), airlight, torch.exp(0.5 * exposure), cast - luma(cast), fog)


def recover(frame: Tensor, estimate: Estimate) -> Tensor:
    """Without the element's guard for shadows, behind which the network would learn to ask for too much."""
    offset, slope, glow = enlarged(estimate.maps, frame.shape[2], frame.shape[3]).split(1, 1)
    gray, air = luma(frame), luma(estimate.airlight)
    t = offset + slope * gray
    extra = 1 / (t.clamp(LEAST_TRANSMISSION, 1) + 0.05 * (t - t.detach())) - 1  # a way back from beyond the limits
    change = extra * (gray - air * glow)
    allowed = torch.minimum(change, HIGHLIGHT_ROOM * (1 - gray))
    clear = gray + allowed
    lift = estimate.exposure / (1 + (estimate.exposure - 1) * clear.clamp(0, 1))
    extra = extra * ((allowed.abs() + 1e-5) / (change.abs() + 1e-5)).detach()
    colour, cast = frame - gray, (10 * extra.detach()).clamp(0, 1) * clear
    return (clear + colour + extra * (colour - (estimate.airlight - air)) + cast * estimate.cast) * lift
