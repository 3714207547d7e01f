"""Uneven, colored light on scene and haze alike: lamps, the blue hour, a vignette, a wrong white balance."""

import torch
from torch import Tensor

from network import luma
from randomness import BatchRandom


def light_color(rng: BatchRandom) -> Tensor:
    """White, or towards sodium orange or deep blue."""
    is_warm = rng.chance(0.5)
    amount = rng.between(-0.25, 1.15).clamp(0, 1)
    warm, blue = amount * is_warm, amount * (1 - is_warm)
    red = 1 - blue * rng.between(0.45, 0.95)
    color = torch.cat([red, 1 - warm * rng.between(0.25, 0.6) - blue * rng.between(0.1, 0.45), 1 - 0.97 * warm], 1)
    return color * rng.between(0.88, 1, 3)


def lamplight(rng: BatchRandom) -> tuple[Tensor, Tensor, Tensor]:
    """The light that falls on things, the lamps themselves, and the glow that they have in fog."""
    color, spread = light_color(rng), rng.between(0.05, 0.6)
    light = (0.04 + 0.45 * rng.share() ** 1.5) * color.lerp(light_color(rng), rng.chance(0.4) * rng.share())
    lamps = glow = torch.zeros_like(light)
    row, strength, reach = rng.between(-0.6, 0.4), rng.between(0.3, 1), rng.between(0.04, 0.45)
    for number in range(7):
        away = (1.5 * (rng.x - rng.between(-1.1, 1.1))) ** 2 + (rng.y - row - spread * rng.between(-1, 1)) ** 2
        own, is_on = color.lerp(light_color(rng), rng.chance(0.3)), rng.chance(0.6)
        if number < 3:
            light = (
                light + is_on * own * strength * rng.between(0.3, 1.3) / (1 + away * rng.between(1.2, 6) ** 2) ** 0.8
            )
        radius = 0.008 + 0.06 * rng.share() ** 3
        core = 3 * (0.35 + own) * torch.exp(-away / radius**2) + own * rng.between(0, 0.5) / (1 + away / radius**2)
        lamps = lamps + is_on * core
        glow = glow + is_on * own * rng.between(0.3, 1.1) / (1 + away / (2 * radius + reach * rng.share()) ** 2)
    street = (rng.y - row - rng.between(0, 0.5)).abs() < rng.between(0.05, 0.3)
    far_lamps = (3 * (rng.cloud(64) - rng.between(1.2, 2.6))).clamp(0, 1) * street * rng.chance(0.6)
    return light, lamps + far_lamps * (color + 0.4 * rng.cloud(8, 3)).clamp(0, 1), glow


def daylight(rng: BatchRandom, varied: Tensor) -> Tensor:
    """A lens darkens the corners, and so do trees that close over a road."""
    lens = 1 - rng.chance(0.05 + 0.35 * varied) * rng.between(0, 0.15) * (rng.x**2 + rng.y**2)
    away = (rng.x - rng.between(-0.6, 0.6)) ** 2 * rng.between(0, 2) + (rng.y - rng.between(-1, 0)) ** 2 * rng.share()
    opening = (1 + away * rng.chance(0.25) * varied * rng.share()) ** -0.8
    overexposure = 1 + rng.chance(0.1) * varied * rng.between(0, 0.3)
    return lens * opening * overexposure * light_color(rng) ** (rng.chance(0.14) * varied * rng.share())


def tinted_glass(rng: BatchRandom, chosen: Tensor) -> Tensor:
    """Part of the view is seen through a tint, as a windscreen's band or a dirty dome gives."""
    part = rng.patch((0.2, 0.9), (0.2, 0.9))
    part = part.lerp(1 - part, rng.chance(0.6))
    return 1 + (light_color(rng) - 1) * part * rng.between(0.15, 0.7) * chosen


def illumination(rng: BatchRandom, night: Tensor, varied: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A factor on the picture, and lamps and their glow to add. Only `varied` ones get more than a vignette."""
    light, lamps, glow = lamplight(rng)
    # Real fog is seldom of one hue all over, and the more colored it is, the more its hue varies.
    drift = rng.between(-0.03, 0.03, 3) * rng.y + 0.012 * rng.cloud(3, 3) * rng.share()
    light = daylight(rng, varied).lerp(light, night)
    fading = (light / luma(light)) ** (rng.chance(0.6) * (rng.between(-0.4, 0.4) * rng.y + 0.1 * rng.cloud(3)))
    light = light * fading / luma(fading) * torch.exp(drift * rng.chance(0.6) * varied)
    are_on = varied * rng.chance(0.05 + 0.8 * night)
    return light, lamps * are_on, glow * are_on * (0.3 + 0.7 * night)
