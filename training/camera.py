"""What a camera has in front of the haze, and what it adds to the picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from network import THUMBNAIL, luma, mean
from pairs import Pairs
from randomness import BatchRandom

# Shares of the pictures.
RECIPE = {
    "foreground": 0.15,  # a dashboard or a wall
    "gray": 0.12,
    "blind": 0.06,
    "poles": 0.55,  # this and the next are of the disturbed copies
    "vehicle": 0.35,
}


def add_foreground(pairs: Pairs, texture: Tensor, rng: BatchRandom, share: Tensor) -> Pairs:
    """Another photo, often dark, fills the bottom or a side. A car also has a mirror, a roof and a pillar."""
    sideways = rng.chance(0.25)
    along = torch.lerp(rng.y, rng.x * (2 * rng.chance(0.5) - 1), sideways)
    across = torch.lerp(rng.x, rng.y, sideways)
    inside = along - rng.between(-0.05, 0.75) - across * (rng.between(-0.15, 0.15) + across * rng.between(-0.1, 0.25))
    mirror = 0.3 * (
        1 - ((rng.x - rng.between(-1, 1)) / rng.between(0.3, 0.8)) ** 4 - ((rng.y + rng.between(0.6, 1)) / 0.25) ** 4
    )
    roof = -rng.y - rng.between(0.5, 1) + 0.1 * rng.x**2
    pillar = rng.x * (2 * rng.chance(0.5) - 1) - rng.between(0.7, 1) - 0.3 * rng.y
    is_car = rng.chance(0.5) * (1 - sideways)
    for part in (mirror, roof, pillar):
        inside = inside.lerp(torch.maximum(inside, part), is_car * rng.chance(0.5))
    cover = (inside * rng.between(15, 64)).clamp(0, 1) * rng.chance(share)
    paint = luma(texture).lerp(texture, rng.share())
    plain = 0.3 * torch.exp(0.3 * rng.cloud(5) * rng.share())
    paint = paint.lerp(plain, rng.between(-1, 1.5).clamp(0, 1)) * rng.between(0.1, 1)
    return pairs.painted(paint * (2 * mean(luma(pairs.hazy))).clamp(max=1), cover, 1.5)


def add_borders(pairs: Pairs, rng: BatchRandom) -> Pairs:
    """Bars, surrounds, empty corners and holes, most of which the element masks; and the sun."""
    x, y = rng.x, rng.y
    above, below = (rng.between(0.04, 0.3) * rng.chance(0.6) for _ in range(2))
    bands = ((y < above - 1) | (y > 1 - below + rng.between(0, 0.2) * x * x * (below > 0))) * rng.chance(0.06)
    surround = (
        x**2 * rng.between(0.9, 3).lerp(x.new_ones(1), rng.chance(0.6)) + y**2 > rng.between(0.95, 1.6)
    ) * rng.chance(0.06)
    angle, bulge = rng.between(-0.4, 0.4) * rng.chance(0.6), rng.between(-0.2, 0.3) * rng.chance(0.5)
    reach = torch.maximum((x + angle * y).abs() + bulge * (1 - y * y), (y - angle * x).abs() + bulge * (1 - x * x))
    corners = (reach > rng.between(0.85, 1.05)) * rng.chance(0.08)
    hole = ((x * rng.between(-1, 1) + y * rng.between(-1, 1)) > rng.between(0.1, 0.7)) * rng.chance(0.03)
    hole = torch.maximum(hole, rng.patch((0.1, 0.5), (0.1, 0.6)) * rng.chance(0.02))
    weight = (
        (1 - surround * rng.chance(0.7)) * (1 - hole) * (1 - bands * rng.chance(0.3)) * (1 - corners * rng.chance(0.6))
    )
    black, color = rng.between(-0.1, 0.1).clamp(min=0), torch.lerp(rng.share(3), rng.share(), rng.chance(0.5))
    paint = torch.lerp(black, color, rng.chance(0.3))
    pairs = pairs.painted(paint, (bands + surround + corners).clamp(max=1), 0.15)
    sun = ((x - rng.between(-1, 1)) * 1.5) ** 2 + (y - rng.between(-1, 0.2)) ** 2 < rng.between(0.05, 0.65) ** 2
    sun = sun * rng.chance(0.07)
    pairs = pairs.changed(lambda picture: torch.maximum(picture, sun))
    return pairs._replace(weight=weight, importance=pairs.importance * weight)


def add_caption(pairs: Pairs, rng: BatchRandom, share: Tensor | float) -> Pairs:
    """A clock or a name, whose strokes are mostly finer than a thumbnail shows."""
    line = (rng.y - rng.between(-1.6, 1.6).clamp(-0.92, 0.92) * rng.between(0.9, 1)).abs() < rng.between(0.015, 0.08)
    line = line * ((rng.x - rng.between(-0.8, 0.8)).abs() < rng.between(0.1, 0.5)) * rng.chance(share)
    strokes = torch.rand(rng.count, 1, 1, THUMBNAIL, device=rng.device)
    strokes = torch.lerp(torch.rand_like(line), strokes, rng.between(0, 1.3).clamp(max=1))
    cover = ((strokes - 0.5) * rng.between(1.5, 4) + 0.3).clamp(0, 1) * line
    ink = torch.lerp(rng.chance(0.85), rng.share(3).round(), rng.chance(0.15))
    plate = line * rng.between(-1, 1.5).clamp(0, 1)
    captioned = pairs.changed(lambda picture: torch.lerp(picture * (1 - plate), ink, cover))
    return captioned._replace(importance=pairs.importance * (1 - line))


def cover_lens(pairs: Pairs, rng: BatchRandom, share: Tensor) -> Pairs:
    """A flat view, or the blur of something that touches the lens."""
    blind = rng.chance(share)
    color = torch.lerp(rng.share(), rng.between(-0.2, 1.2, 3).clamp(0, 1), rng.between(-1, 1.5).clamp(0, 1))
    color = (color * 1.1 - 0.03).clamp(0, 1) * (1 - rng.chance(0.4) * rng.between(0.7, 1))
    shading = rng.between(0, 0.15) * rng.cloud(2) - rng.between(0, 0.25) * (rng.x**2 + rng.y**2)
    pairs = pairs.painted((color * torch.exp(shading * rng.chance(0.5))).clamp(max=1), blind)
    return pairs._replace(visible=pairs.visible * (1 - blind), thickness=pairs.thickness * (1 - blind))


def film(pairs: Pairs, texture: Tensor, rng: BatchRandom, recipe: dict[str, Tensor]) -> Pairs:
    pairs = add_foreground(pairs, texture, rng, recipe["foreground"])
    pairs = add_borders(cover_lens(pairs, rng, recipe["blind"]), rng)
    return add_caption(add_caption(pairs, rng, 0.5 - 0.35 * pairs.visible), rng, 0.3 - 0.25 * pairs.visible)


def add_poles(pairs: Pairs, rng: BatchRandom, share: Tensor) -> Pairs:
    """Poles, wires and branches."""
    cover, slanted = torch.zeros_like(pairs.weight), rng.chance(0.6)
    for _ in range(4):
        angle = rng.between(-1.6, 1.6) * rng.chance(0.7) * slanted + rng.between(-0.03, 0.03)
        along = rng.y * angle.cos() - rng.x * angle.sin()
        bend = rng.between(-0.3, 0.3) * rng.chance(0.5) * slanted * along**2
        across = rng.x * angle.cos() + rng.y * angle.sin() - rng.between(-1, 1) + bend
        line = (0.7 + 3 * rng.share() ** 2.5 - across.abs() * THUMBNAIL / 2).clamp(0, 1)
        cover = torch.maximum(cover, line * (along > rng.between(-4, 0.3)) * rng.chance(0.55))
    paint = mean(luma(pairs.hazy)) * rng.between(0.03, 0.55) * (1 + 0.1 * rng.cloud(16) * rng.chance(0.5))
    return pairs.painted(paint, cover * rng.chance(share), 0.2)


def disturb(pairs: Pairs, rng: BatchRandom, recipe: dict[str, Tensor]) -> Pairs:
    """With poles, a lamp, a vehicle or a clock in it, which should change nothing else."""
    cover = rng.patch((0.02, 0.3), (0.02, 0.2)).lerp(rng.patch((0.3, 0.9), (0.01, 0.05)), rng.chance(0.15))
    cover = cover.lerp(rng.patch((0.2, 0.5), (0.2, 0.4)) * (rng.y > 0), rng.chance(0.3))
    paint = rng.between(-0.5, 1.6).clamp(0.1 * rng.share(), rng.between(0.85, 1)) + 0.04 * rng.cloud(12) * rng.chance(
        0.5
    )
    paint = paint.clamp(0, 1) * (mean(luma(pairs.hazy)) * 3).clamp(max=1)
    pairs = pairs.painted(paint, cover * rng.chance(recipe["vehicle"]) * pairs.visible, 0.3)
    return add_caption(add_poles(pairs, rng, recipe["poles"] * pairs.visible), rng, 0.25)


def record(pairs: Pairs, rng: BatchRandom, gray: Tensor) -> Pairs:
    """With the noise and the compression that are left in a thumbnail. The targets keep them as they are."""
    dark = (1 - 5 * mean(luma(pairs.hazy))).clamp(min=0)
    size = rng.share() ** 3 * (0.009 + 0.003 * dark + 0.012 * (1 - pairs.visible))
    noise = (rng.cloud(THUMBNAIL) + rng.cloud(THUMBNAIL, 3) * rng.between(-0.7, 0.7).clamp(min=0)) * size
    blocks = rng.cloud(48) * rng.share() ** 2 * 0.004 + rng.cloud(32, 3) * rng.between(0, 0.002)
    blotches = rng.cloud(12, 3) * rng.share() ** 2 * 0.008
    compression = (blocks + blotches - luma(blotches)) * ((1 - dark) ** 2).lerp(rng.between(0, 2), 1 - pairs.visible)
    macroblocks = F.interpolate(rng.cloud(THUMBNAIL)[..., :26, :40], (THUMBNAIL, THUMBNAIL)) * rng.share() ** 2 * 0.004
    noise = noise + (compression + macroblocks * (1 - pairs.visible)) * rng.chance(0.8)
    pairs = pairs.changed(lambda picture: (picture + noise).clamp(0, 1))
    pairs = pairs.changed(lambda picture: picture.lerp(luma(picture), gray))
    return pairs._replace(airlight=pairs.airlight.lerp(luma(pairs.airlight), gray), night_noise=size * dark)
