"""Makes hazy pictures, and what each should come out as, from clear photos and their nearness."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from network import THUMBNAIL, enlarged, luma, mean

# Shares of the pictures, unless a comment says otherwise.
RECIPE = {
    "clear": 0.22,
    "textbook": 0.42,  # of the hazy ones: bright gray haze, mixed into the encoded values
    "smoke": 0.26,  # of the other hazy ones: close, uneven and often blue
    "layered": 0.4,
    "open": 0.4,  # of fog: none on the nearest things
    "linear": 0.4,  # of fog and smoke: mixed as light is
    "exposed": 0.5,  # of fog and smoke: the camera takes back the brightening
    "dim": 0.15,
    "gray": 0.12,
    "recoloured": 0.25,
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


class Album:
    """All photos as one tall picture, so that one lookup cuts out a whole batch."""

    def __init__(self, photos: Tensor) -> None:
        self.count = len(photos)
        self.picture = (photos.transpose(0, 1).flatten(1, 2)[None] / 255).contiguous()
        sky = (photos[:, 3] < 10).float().mean((1, 2))
        outdoors = ((sky > 0.03) & (sky < 0.65)).nonzero()[:, 0]
        self.lots = torch.cat([torch.arange(self.count, device=photos.device), outdoors])


class Dice:
    """Random numbers, one for each picture of a batch. Drawing them all at once spares hundreds of launches."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.table, self.used = torch.rand(256, count, 1, 1, device=device), 0
        self.count, self.device = count, device
        axis = (torch.arange(THUMBNAIL, device=device) + 0.5) * (2 / THUMBNAIL) - 1
        self.x, self.y = axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)

    def share(self, channels: int = 1) -> Tensor:
        self.used += channels
        return self.table[self.used - channels : self.used].transpose(0, 1)

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * self.share(channels)

    def chance(self, share: float | Tensor) -> Tensor:
        return (self.share() < share).float()

    def cloud(self, cells: int, channels: int = 1) -> Tensor:
        return enlarged(torch.randn(self.count, channels, cells, cells, device=self.device), THUMBNAIL, THUMBNAIL)


def cut_out(album: Album, dice: Dice) -> Tensor:
    across, down, tilt = dice.between(0.5, 0.96), dice.between(0.6, 0.96), dice.between(-0.04, 0.04)
    u = dice.x * across * (2 * dice.chance(0.5) - 1) + (1 - across) * dice.between(-1, 1) + tilt * dice.y
    v = dice.y * down + (1 - down) * dice.between(-1, 1) - tilt * dice.x
    turned = dice.chance(0.04)
    u, v = torch.lerp(u, v, turned), torch.lerp(v, u, turned)
    chosen = album.lots[(dice.share() * len(album.lots)).long().clamp(max=len(album.lots) - 1)]
    grid = torch.stack([u, (v.clamp(-0.995, 0.995) + 1 + 2 * chosen) / album.count - 1], -1)
    cut = F.grid_sample(album.picture, grid.view(1, -1, THUMBNAIL, 2), padding_mode="border", align_corners=False)
    return cut.view(4, dice.count, THUMBNAIL, THUMBNAIL).transpose(0, 1).contiguous()


def compose(album: Album, dice: Dice, recipe: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """A clear scene, its nearness and its sky. Things in front of others give depth edges whose truth is exact."""
    clear, nearness = cut_out(album, dice).split([3, 1], 1)
    sky = (1 - nearness / 0.08).clamp(0, 1)
    clear = torch.lerp(clear, clear.roll(1, 1), dice.chance(recipe["recoloured"]) * dice.share() * (1 - sky))

    # Flat patches, as walls and charts have.
    patches = torch.rand(dice.count, 3, 32, 32, device=dice.device)
    patches = torch.lerp(patches[:, :1], patches, dice.share() * dice.chance(0.6)) ** 1.4 * dice.between(0.6, 1)
    patches, chart = F.interpolate(patches, scale_factor=4), dice.chance(0.03)
    clear, sky = torch.lerp(clear, patches, chart), sky * (1 - chart)
    nearness = torch.lerp(nearness, (dice.y * dice.between(0.5, 1) + dice.between(0, 0.5)).clamp(0, 1), chart)

    front, front_nearness, layered = clear.roll(1, 0), nearness.roll(1, 0), dice.chance(recipe["layered"])
    ragged = front_nearness + 0.15 * dice.cloud(8) * dice.chance(0.5)
    in_front = ((ragged - dice.between(0.08, 0.8)) * 25).clamp(0, 1) * layered
    clear, sky = torch.lerp(clear, front, in_front), sky * (1 - in_front)
    nearness = torch.lerp(nearness * (1 - layered * dice.between(0.3, 0.9)), 0.5 + 0.5 * front_nearness, in_front)

    # Posts, people and vehicles stand on the ground, at its distance.
    for widest, share in ((0.05, 0.3), (0.15, 0.3), (0.55, 0.25)):
        foot, height = dice.between(-0.1, 1.1), dice.between(0.15, 0.9)
        inside = dice.between(0.2, 1) * widest - (dice.x - dice.between(-1, 1)).abs()
        near = (0.1 + 0.8 * foot).clamp(0.05, 1)
        thing = (inside * 64).clamp(0, 1) * dice.chance(share) * ((dice.y < foot) & (dice.y > foot - height))
        thing = thing * (nearness < near + 0.2)
        paint = torch.lerp(dice.share(3), (dice.between(-0.6, 1.4)).clamp(0.04, 0.96), dice.chance(0.7))
        clear = torch.lerp(clear, torch.lerp(front, paint, dice.between(0.4, 1.3).clamp(max=1)), thing)
        nearness, sky = torch.lerp(nearness, near, thing), sky * (1 - thing)
    return clear, nearness, sky


def develop(clear: Tensor, dice: Dice, cleaned: Tensor) -> Tensor:
    """Another camera's look. Clear photos also hold some glare and haze of their own, of which `cleaned` goes."""
    veil = F.avg_pool2d(clear, 2).amin((1, 2, 3), keepdim=True).clamp(max=0.5) * cleaned
    clear = (clear - veil) / (1 - veil)
    gray = luma(clear)
    sharper = (gray - F.avg_pool2d(gray, 3, 1, 1, count_include_pad=False)) * dice.between(-0.7, 0.45)
    clear = (torch.lerp(gray, clear, dice.between(0.65, 1.25)) + sharper) * dice.between(0.97, 1.03, 3)
    return clear.clamp(1e-4, 1) ** dice.between(0.8, 1.2)


def transmission(nearness: Tensor, sky: Tensor, dice: Dice, kinds: list[Tensor], recipe: dict[str, Tensor]) -> Tensor:
    textbook, smoke, fog = kinds
    even, knee = 1 - nearness, dice.between(0.05, 0.6)
    receding = even * knee / (nearness + knee)
    distance = torch.lerp(even, receding, dice.chance(0.4 + 0.35 * fog))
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
