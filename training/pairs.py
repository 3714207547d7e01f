"""Makes hazy pictures, and what each should come out as, from clear scenes."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dice import Dice
from network import THUMBNAIL, enlarged, luma, mean
from scenes import Album, compose, develop

# Shares of the pictures, unless a comment says otherwise.
RECIPE = {
    "clear": 0.22,
    "textbook": 0.42,  # of the hazy ones: bright gray haze, mixed into the encoded values
    "blurred": 0.5,  # of those: by a depth that ignores edges, as an estimated one does
    "smoke": 0.26,  # of the other hazy ones: close, uneven and often blue
    "open": 0.4,  # of fog: none on the nearest things
    "linear": 0.6,  # of fog and smoke: mixed as light is
    "exposed": 0.5,  # of fog and smoke: the camera takes back the brightening
    "dim": 0.15,
    "gray": 0.12,
    "cleaned": 0.2,  # how much of a photo's own veil is taken off before haze is added
    "foreground": 0.15,  # a dashboard or a wall, in front of all the haze
    "sky": 1.0,  # the added importance of a sky that the fog hides
    "floor": 0.15,  # the transmission below which the target keeps haze
}


class Pairs(NamedTuple):
    hazy: Tensor
    weight: Tensor  # 0 where the element would know that there is no scenery
    target: Tensor
    importance: Tensor  # of each pixel's error
    haze: Tensor  # 1 - t
    airlight: Tensor
    thickness: Tensor  # the mean haze, whatever is in front of it


def transmission(nearness: Tensor, sky: Tensor, dice: Dice, kinds: list[Tensor], recipe: dict[str, Tensor]) -> Tensor:
    textbook, smoke, fog = kinds
    even, knee = 1 - nearness, dice.between(0.05, 0.6)
    receding = even * knee / (nearness + knee)
    distance = torch.lerp(even, receding, dice.chance(0.4 + 0.35 * fog))
    rough = enlarged(F.avg_pool2d(distance, 16), THUMBNAIL, THUMBNAIL) + dice.cloud(6) * dice.between(0, 0.2)
    distance = distance.lerp(rough.clamp(0, 1), textbook * dice.chance(recipe["blurred"]))
    nearest = dice.between(0.1, 0.8)
    thickness = textbook * dice.between(0.2, 1.8) * (nearest + (1 - nearest) * distance)
    thickness = thickness + smoke * (dice.between(0.3, 1.3) + dice.share() * distance)
    veil = dice.share() ** 1.5 * (1 - dice.chance(recipe["open"]))
    onset = dice.between(-0.5, 0.5).clamp(min=0)  # a camera's own contrast hides the thinnest haze
    distance = ((distance - onset) / (1 - onset)).clamp(min=0)
    thickness = thickness + fog * (veil + distance * (0.6 + 3 * dice.share() ** 1.5) + 2 * sky * dice.chance(0.7))
    unevenness = dice.share() * (0.1 + 0.3 * smoke + 0.2 * dice.chance(0.3))
    return torch.exp(-thickness * torch.exp(dice.cloud(5) * unevenness))


def light_of_haze(clear: Tensor, dice: Dice, textbook: Tensor, smoke: Tensor) -> tuple[Tensor, Tensor]:
    """Its level and its tint. Haze is lit like the scene: bright by day, dim and gathered round the lamps at night."""
    natural = 1 - textbook
    sand, blue = dice.share() * dice.chance(0.12), dice.share() * dice.chance(0.35 + 0.3 * smoke) * (1 + smoke)
    tint = torch.cat([1 - 0.2 * blue, 1 - 0.1 * blue - 0.16 * sand, 1 - 0.45 * sand], 1)
    tint = tint * dice.between(0.985, 1.015, 3) * (1 - dice.between(0, 0.25, 3) * dice.chance(0.25))
    tint = 1 + (tint / tint.amax(1, keepdim=True) - 1) * (natural + textbook * dice.chance(0.15))
    shading = dice.chance(0.7) * natural * (0.04 * dice.cloud(3) - dice.between(-0.03, 0.1) * dice.y)
    level = torch.lerp(dice.between(0.55, 0.95), dice.between(0.7, 1), textbook) * (1 + shading)
    lamps = F.avg_pool2d(F.avg_pool2d(luma(clear) ** 3, THUMBNAIL // 16), 5, 1, 2)
    night = dice.between(0.15, 0.45) + enlarged(lamps.sqrt(), THUMBNAIL, THUMBNAIL) * dice.between(0.3, 1)
    day = ((mean(luma(clear)) - 0.07) / 0.08).clamp(0, 1)
    return torch.lerp(night, level, day).clamp(0.02, 1), tint


def add_foreground(pairs: Pairs, clear: Tensor, dice: Dice, share: Tensor) -> Pairs:
    """Another photo, often dark, fills the bottom or a side. The verdict is still about what lies behind it."""
    sideways = dice.chance(0.25)
    along = torch.lerp(dice.y, dice.x * (2 * dice.chance(0.5) - 1), sideways)
    across = torch.lerp(dice.x, dice.y, sideways)
    edge = dice.between(-0.05, 0.75) + across * (dice.between(-0.15, 0.15) + across * dice.between(-0.1, 0.25))
    front = ((along - edge) * dice.between(20, 64)).clamp(0, 1) * dice.chance(share)
    paint = clear.roll(2, 0)
    paint = torch.lerp(luma(paint), paint, dice.share()) * dice.between(0.15, 1)
    hazy, target = torch.lerp(pairs.hazy, paint, front), torch.lerp(pairs.target, paint, front)
    return pairs._replace(hazy=hazy, target=target, haze=pairs.haze * (1 - front))


def overlay(pairs: Pairs, dice: Dice, grain: Tensor) -> Pairs:
    """What lies in front of the haze. The element masks most surrounds, but not a dashboard or a caption."""
    x, y = dice.x, dice.y
    above, below = (dice.between(0.04, 0.3) * dice.chance(0.6) for _ in range(2))
    bands = ((y < above - 1) | (y > 1 - below + dice.between(0, 0.2) * x * x * (below > 0))) * dice.chance(0.08)
    surround = (x**2 + y**2 > dice.between(0.95, 1.6)) * dice.chance(0.08)
    box = ((x - dice.between(-1, 1)).abs() < dice.between(0.05, 0.5)) * dice.chance(0.15)
    box = box * ((y - dice.between(-1, 1)).abs() < dice.between(0.02, 0.2))
    hole = ((x * dice.between(-1, 1) + y * dice.between(-1, 1)) > dice.between(0.1, 0.7)) * dice.chance(0.05)
    front = (bands + surround + box).clamp(max=1)
    weight = (1 - surround * dice.chance(0.7)) * (1 - hole) * (1 - bands * dice.chance(0.3))
    black, colour = dice.between(0, 0.1), torch.lerp(dice.share(3), dice.share(), dice.chance(0.5))
    paint = torch.lerp(black, colour, dice.chance(0.4))
    letters = (torch.rand_like(front) < 0.3) * box * dice.chance(0.5)
    paint = torch.lerp(paint + grain, dice.chance(0.8), letters)
    front = torch.maximum(front * (1 - box * dice.chance(0.3)), letters)
    sun = ((x - dice.between(-1, 1)) * 1.5) ** 2 + (y - dice.between(-1, 0.2)) ** 2 < dice.between(0.05, 0.65) ** 2
    sun = sun * dice.chance(0.1)
    hazy, target = (torch.maximum(torch.lerp(p, paint, front), sun).clamp(0, 1) for p in (pairs.hazy, pairs.target))
    importance = pairs.importance * weight * (1 - 0.85 * front)
    return pairs._replace(hazy=hazy, weight=weight, target=target, importance=importance)


def add_caption(pairs: Pairs, dice: Dice) -> Pairs:
    """A clock or a name, whose strokes are mostly finer than a thumbnail shows."""
    line = (dice.y - dice.between(-1.3, 1.3).clamp(-0.92, 0.92)).abs() < dice.between(0.015, 0.07)
    line = line * ((dice.x - dice.between(-0.8, 0.8)).abs() < dice.between(0.1, 0.5)) * dice.chance(0.3)
    strokes = torch.rand(dice.count, 1, 1, THUMBNAIL, device=dice.device)
    strokes = torch.lerp(torch.rand_like(line), strokes, dice.between(0.3, 1.3).clamp(max=1))
    cover = ((strokes - 0.5) * dice.between(1.5, 4) + 0.3).clamp(0, 1) * line
    ink, plate = torch.lerp(dice.chance(0.85), dice.share(3).round(), dice.chance(0.15)), 1 - line * dice.chance(0.25)
    hazy, target = (torch.lerp(picture * plate, ink, cover) for picture in (pairs.hazy, pairs.target))
    return pairs._replace(hazy=hazy, target=target, importance=pairs.importance * (1 - line))


def make_pairs(album: Album, count: int, recipe: dict[str, Tensor]) -> Pairs:
    dice = Dice(count, album.picture.device)
    is_hazy = 1 - dice.chance(recipe["clear"])
    textbook = is_hazy * dice.chance(recipe["textbook"])
    natural = is_hazy - textbook
    smoke = natural * dice.chance(recipe["smoke"])

    clear, nearness, sky = compose(album, dice, recipe)
    cleaned = torch.lerp(dice.between(0.5, 1), recipe["cleaned"] * 2 * natural, is_hazy)
    clear = develop(clear, dice, cleaned)
    clear = torch.lerp(clear, luma(clear), sky * dice.chance(0.1 + 0.15 * textbook + 0.6 * natural))  # overcast
    t = transmission(nearness, sky, dice, [textbook, smoke, natural - smoke], recipe)
    level, tint = light_of_haze(clear, dice, textbook, smoke)
    airlight, thickness = level * tint, 1 - mean(t)
    lit = 1 + (tint / luma(tint) - 1) * dice.between(-0.4, 0.9).clamp(min=0) * natural * thickness

    power = 1 + natural * dice.chance(recipe["linear"]) * dice.between(0.4, 1.2)
    air, scene = airlight**power, clear**power
    hazy = torch.lerp(air, scene * lit**power, t) ** (1 / power)
    # What lies in the thickest haze cannot come back, so the target keeps that part.
    target = torch.lerp(air, scene, (t / (recipe["floor"] * (1 - 0.3 * textbook)) ** power.sqrt()).clamp(max=1))
    target = target ** (1 / power)

    brightening = (mean(luma(hazy)) / mean(luma(target))).clamp(1, 2)
    exposure = brightening ** -(dice.between(0.3, 1) * dice.chance(recipe["exposed"]) * natural)
    dim = 1 - dice.chance(recipe["dim"]) * dice.between(0.3, 0.85)
    lens = dim * (1 - dice.chance(0.35 - 0.3 * textbook) * dice.between(0, 0.13) * (dice.x**2 + dice.y**2))
    grain = torch.randn_like(t) * dice.share() ** 2 * 0.006 + dice.cloud(32, 3) * dice.between(0, 0.003)
    blotches = dice.cloud(12, 3) * dice.between(0, 0.01) * natural  # as compression leaves in the colour
    grain = (grain + blotches - luma(blotches)) * dim.sqrt()
    importance = (1 + recipe["sky"] * sky * (1 - t / recipe["floor"]).clamp(min=0)) / dim
    hazy, target = hazy * (exposure * lens) + grain, target * lens + grain
    pairs = Pairs(hazy, t, target, importance, 1 - t, mean(airlight * lens) * exposure, thickness)
    pairs = overlay(add_foreground(pairs, clear * dim, dice, recipe["foreground"] * (1 - 0.7 * textbook)), dice, grain)

    pairs = add_caption(pairs, dice)
    gray = dice.chance(recipe["gray"] * (2 - is_hazy))
    hazy, target, airlight = (torch.lerp(p, luma(p), gray) for p in (pairs.hazy, pairs.target, pairs.airlight))
    return pairs._replace(hazy=hazy, target=target, airlight=airlight)


def disturb(pairs: Pairs) -> Pairs:
    """The mirror image, with a lamp, a vehicle or a clock in it, which should change nothing else."""
    dice = Dice(len(pairs.hazy), pairs.hazy.device)
    pairs = Pairs(*(part.flip(3) for part in pairs))
    size = dice.between(0.05, 1)
    cover = dice.patch((0.02, 0.3), (0.02, 0.2)).lerp(dice.patch((0.3, 0.9), (0.01, 0.05)), dice.chance(0.15))
    cover = cover * dice.chance(0.6)
    paint = dice.between(-0.8, 1.8).clamp(0.02 * size, 1 - 0.15 * size) + 0.04 * dice.cloud(12) * dice.chance(0.5)
    paint = paint.clamp(0, 1) * (mean(luma(pairs.hazy)) * 3).clamp(max=1)
    hazy, target = (picture.lerp(paint, cover) for picture in (pairs.hazy, pairs.target))
    return add_caption(pairs._replace(hazy=hazy, target=target, importance=pairs.importance * (1 - cover)), dice)
