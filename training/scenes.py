"""Makes many clear scenes, whose depth is known, out of few photos."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dice import Dice
from network import THUMBNAIL, luma
from photos import shows_sky

# Shares of the scenes.
RECIPE = {
    "outdoors": 0.25,  # taken only from the photos with a sky
    "recoloured": 0.25,
    "new_sky": 0.2,
    "town": 0.15,
    "layered": 0.4,
    "regraded": 0.5,
}


class Scene(NamedTuple):
    clear: Tensor
    nearness: Tensor
    sky: Tensor

    def behind(self, clear: Tensor, nearness: Tensor, cover: Tensor) -> "Scene":
        return Scene(self.clear.lerp(clear, cover), self.nearness.lerp(nearness, cover), self.sky * (1 - cover))


class Album:
    """All photos as one tall picture, so that one lookup cuts out a whole batch. Those with a sky come first."""

    def __init__(self, photos: Tensor) -> None:
        outdoors = shows_sky(photos)
        photos = torch.cat([photos[outdoors], photos[~outdoors]])
        self.count, self.outdoors = len(photos), int(outdoors.sum()) or len(photos)
        self.picture = (photos.transpose(0, 1).flatten(1, 2)[None] / 255).contiguous()


def cut_out(album: Album, dice: Dice, outdoors: Tensor) -> Scene:
    across, down, tilt = dice.between(0.5, 0.96), dice.between(0.6, 0.96), dice.between(-0.04, 0.04)
    u = dice.x * across * (2 * dice.chance(0.5) - 1) + (1 - across) * dice.between(-1, 1) + tilt * dice.y
    v = dice.y * down + (1 - down) * dice.between(-1, 1) - tilt * dice.x
    turned = dice.chance(0.04)
    u, v = torch.lerp(u, v, turned), torch.lerp(v, u, turned)
    chosen = (dice.share() * (album.count + (album.outdoors - album.count) * dice.chance(outdoors))).floor()
    grid = torch.stack([u, (v.clamp(-0.995, 0.995) + 1 + 2 * chosen) / album.count - 1], -1)
    cut = F.grid_sample(album.picture, grid.view(1, -1, THUMBNAIL, 2), padding_mode="border", align_corners=False)
    clear, nearness = cut.view(4, dice.count, THUMBNAIL, THUMBNAIL).transpose(0, 1).contiguous().split([3, 1], 1)
    return Scene(clear, nearness, (1 - nearness / 0.08).clamp(0, 1))


def made_up_sky(dice: Dice) -> Tensor:
    """From deep blue to white, and paler towards the horizon."""
    depth = (dice.between(-0.2, 0.6) - dice.between(0, 0.3) * dice.y).clamp(0, 1)
    clouds = ((dice.cloud(7) + dice.between(-1.5, 0.5)) * dice.chance(0.4)).clamp(0, 1)
    depth = depth * (1 - clouds)
    return torch.cat([1 - depth, 1 - depth * dice.between(0.45, 0.7), 1 - 0.1 * depth], 1) * dice.between(0.7, 1)


def add_town(scene: Scene, texture: Tensor, dice: Dice, chosen: Tensor) -> Scene:
    """Rows of buildings, each nearer than the last, and the ground before them."""
    top, near = dice.between(-0.7, 0.1), dice.between(0.05, 0.3)
    for row in range(3):
        lots = torch.rand(dice.count, 6, 1, 24, device=dice.device)
        lot = ((dice.x + 1 + dice.share()) * dice.between(1, 7.5 - 2 * row)).long().expand(-1, 6, -1, -1)
        height, shade, offset, hue = lots.gather(3, lot).split([1, 1, 1, 3], 1)
        wall = (dice.between(0.1, 0.35) + 0.45 * shade) * (1 + (hue - 0.5) * dice.between(0, 0.7))
        columns, floors = (torch.sin(axis * dice.between(30, 170) + 6 * offset) for axis in (dice.x, dice.y))
        window = (torch.minimum(columns, floors) * 1.5 + dice.between(0, 0.7)).clamp(0, 1) * dice.between(0.5, 1.3)
        paint = (wall * (1 - window.clamp(max=0.97))).lerp(texture.roll(row, 0), dice.between(-0.5, 1.5).clamp(0, 1))
        cover = ((dice.y - top - height * dice.between(0.05, 0.45)) * THUMBNAIL / 2).clamp(0, 1)
        scene = scene.behind(paint, near, cover * chosen * dice.chance(0.85))
        top, near = top + dice.between(0.15, 0.55), near + (1 - near) * dice.between(0.15, 0.6)
    ground = ((dice.y - top) * THUMBNAIL / 2).clamp(0, 1) * chosen
    return scene.behind(texture.roll(3, 0), (near + 0.5 * (dice.y - top)).clamp(0, 1), ground)


def add_chart(scene: Scene, dice: Dice) -> Scene:
    """Flat patches, as walls and charts have."""
    patches = torch.rand(dice.count, 3, 32, 32, device=dice.device)
    patches = torch.lerp(patches[:, :1], patches, dice.share() * dice.chance(0.6)) ** 1.4 * dice.between(0.6, 1)
    nearness = (dice.y * dice.between(0.5, 1) + dice.between(0, 0.5)).clamp(0, 1)
    return scene.behind(F.interpolate(patches, scale_factor=4), nearness, dice.chance(0.03))


def add_things(scene: Scene, texture: Tensor, dice: Dice) -> Scene:
    """Posts, people and vehicles stand on the ground, at its distance."""
    for widest, share in ((0.05, 0.3), (0.15, 0.3), (0.55, 0.25)):
        foot, height = dice.between(-0.1, 1.1), dice.between(0.15, 0.9)
        inside = dice.between(0.2, 1) * widest - (dice.x - dice.between(-1, 1)).abs()
        near = (0.1 + 0.8 * foot).clamp(0.05, 1)
        thing = (inside * 64).clamp(0, 1) * dice.chance(share) * ((dice.y < foot) & (dice.y > foot - height))
        paint = torch.lerp(dice.share(3), (dice.between(-0.6, 1.4)).clamp(0.04, 0.96), dice.chance(0.7))
        paint = torch.lerp(texture, paint, dice.between(0.4, 1.3).clamp(max=1))
        scene = scene.behind(paint, near, thing * (scene.nearness < near + 0.2))
    return scene


def regrade(scene: Scene, dice: Dice, chosen: Tensor) -> Scene:
    """Other light on the land: its level, its colour, and the shadows of clouds."""
    light = dice.between(-0.3, 0.25) + dice.between(-0.07, 0.07, 3) + dice.cloud(5) * dice.between(0, 0.25)
    light = torch.exp(light * chosen * (1 - scene.sky))
    return scene._replace(clear=scene.clear * light / (1 + (light - 1) * scene.clear))


def compose(album: Album, dice: Dice, recipe: dict[str, Tensor]) -> Scene:
    """Things in front of others give depth edges whose truth is exact."""
    clear, nearness, sky = cut_out(album, dice, recipe["outdoors"])
    clear = torch.lerp(clear, clear.roll(1, 1), dice.chance(recipe["recoloured"]) * dice.share() * (1 - sky))
    front, front_nearness = clear.roll(1, 0), nearness.roll(1, 0)
    land = torch.lerp(clear, clear.flip(2), sky).roll(2, 0)

    town = dice.chance(recipe["town"])
    sky = torch.maximum(sky, town * dice.chance(0.7))
    clear = torch.lerp(clear, made_up_sky(dice), sky * dice.chance(recipe["new_sky"] + town))
    scene = add_chart(add_town(Scene(clear, nearness * (1 - town), sky), land, dice, town), dice)

    layered = dice.chance(recipe["layered"] * (1 - 0.7 * town))
    ragged = front_nearness + 0.15 * dice.cloud(8) * dice.chance(0.5)
    in_front = ((ragged - dice.between(0.08, 0.8)) * 25).clamp(0, 1) * layered
    scene = scene._replace(nearness=scene.nearness * (1 - layered * dice.between(0.3, 0.9)))
    scene = add_things(scene.behind(front, 0.5 + 0.5 * front_nearness, in_front), front, dice)
    return regrade(scene, dice, dice.chance(recipe["regraded"]))


def develop(clear: Tensor, dice: Dice, cleaned: Tensor) -> Tensor:
    """Another camera's look. Clear photos also hold some glare and haze of their own, of which `cleaned` goes."""
    veil = F.avg_pool2d(clear, 2).amin((1, 2, 3), keepdim=True).clamp(max=0.5) * cleaned
    clear = (clear - veil) / (1 - veil)
    gray = luma(clear)
    sharper = (gray - F.avg_pool2d(gray, 3, 1, 1, count_include_pad=False)) * dice.between(-0.7, 0.45)
    clear = (torch.lerp(gray, clear, dice.between(0.65, 1.25)) + sharper) * dice.between(0.97, 1.03, 3)
    return clear.clamp(1e-4, 1) ** dice.between(0.8, 1.2)
