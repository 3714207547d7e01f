"""Makes many clear scenes, whose depth is known, out of few photos."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from network import THUMBNAIL, luma, mean
from photos import shows_sky
from randomness import BatchRandom

# Shares of the scenes.
RECIPE = {
    "outdoors": 0.35,  # taken only from the photos with a sky
    "recolored": 0.25,
    "new_sky": 0.2,
    "town": 0.17,
    "country": 0.18,
    "layered": 0.4,
    "regraded": 0.5,
}


class Scene(NamedTuple):
    clear: Tensor
    nearness: Tensor
    sky: Tensor

    def behind(self, clear: Tensor, nearness: Tensor, cover: Tensor) -> "Scene":
        return Scene(self.clear.lerp(clear, cover), self.nearness.lerp(nearness, cover), self.sky * (1 - cover))


class Atlas:
    """All photos as one tall picture, so that one lookup cuts out a whole batch. Those with a sky come first."""

    def __init__(self, photos: Tensor) -> None:
        outdoors = shows_sky(photos)
        photos = torch.cat([photos[outdoors], photos[~outdoors]])
        self.count, self.outdoors = len(photos), int(outdoors.sum()) or len(photos)
        self.picture = (photos.transpose(0, 1).flatten(1, 2)[None] / 255).contiguous()


def cut_out(atlas: Atlas, rng: BatchRandom, outdoors: Tensor) -> Scene:
    across, down, tilt = rng.between(0.5, 0.96), rng.between(0.6, 0.96), rng.between(-0.04, 0.04)
    u = rng.x * across * (2 * rng.chance(0.5) - 1) + (1 - across) * rng.between(-1, 1) + tilt * rng.y
    v = rng.y * down + (1 - down) * rng.between(-1, 1) - tilt * rng.x
    turned = rng.chance(0.04)
    u, v = torch.lerp(u, v, turned), torch.lerp(v, u, turned)
    chosen = (rng.share() * (atlas.count + (atlas.outdoors - atlas.count) * rng.chance(outdoors))).floor()
    grid = torch.stack([u, (v.clamp(-0.995, 0.995) + 1 + 2 * chosen) / atlas.count - 1], -1)
    cut = F.grid_sample(atlas.picture, grid.view(1, -1, THUMBNAIL, 2), padding_mode="border", align_corners=False)
    clear, nearness = cut.view(4, rng.count, THUMBNAIL, THUMBNAIL).transpose(0, 1).contiguous().split([3, 1], 1)
    return Scene(clear, nearness, (1 - nearness / 0.08).clamp(0, 1))


def made_up_sky(rng: BatchRandom) -> Tensor:
    """From deep blue to white, and paler towards the horizon."""
    depth = (rng.between(-0.2, 0.6) - rng.between(0, 0.3) * rng.y).clamp(0, 1)
    clouds = ((rng.cloud(7) + rng.between(-1.5, 0.5)) * rng.chance(0.4)).clamp(0, 1)
    depth = depth * (1 - clouds)
    return torch.cat([1 - depth, 1 - depth * rng.between(0.45, 0.7), 1 - 0.1 * depth], 1) * rng.between(0.7, 1)


def add_town(scene: Scene, texture: Tensor, rng: BatchRandom, chosen: Tensor) -> Scene:
    """Rows of buildings, each nearer than the last, and the ground before them."""
    top, near = rng.between(-0.7, 0.1), rng.between(0.05, 0.3)
    for row in range(3):
        lots = torch.rand(rng.count, 6, 1, 24, device=rng.device)
        lot = ((rng.x + 1 + rng.share()) * rng.between(1, 7.5 - 2 * row)).long().expand(-1, 6, -1, -1)
        height, shade, offset, hue = lots.gather(3, lot).split([1, 1, 1, 3], 1)
        wall = (rng.between(0.1, 0.35) + 0.45 * shade) * (1 + (hue - 0.5) * rng.between(0, 0.7))
        columns, floors = (torch.sin(axis * rng.between(30, 170) + 6 * offset) for axis in (rng.x, rng.y))
        window = (torch.minimum(columns, floors) * 1.5 + rng.between(0, 0.7)).clamp(0, 1) * rng.between(0.5, 1.3)
        paint = (wall * (1 - window.clamp(max=0.97))).lerp(texture.roll(row, 0), rng.between(-0.5, 1.5).clamp(0, 1))
        cover = ((rng.y - top - height * rng.between(0.05, 0.45)) * THUMBNAIL / 2).clamp(0, 1)
        scene = scene.behind(paint, near, cover * chosen * rng.chance(0.85))
        top, near = top + rng.between(0.15, 0.55), near + (1 - near) * rng.between(0.15, 0.6)
    ground = ((rng.y - top) * THUMBNAIL / 2).clamp(0, 1) * chosen
    return scene.behind(texture.roll(3, 0), (near + 0.5 * (rng.y - top)).clamp(0, 1), ground)


def country_ground(texture: Tensor, rng: BatchRandom, horizon: Tensor) -> tuple[Tensor, Tensor]:
    """Grass, earth, water or snow, often with a road on it, and its nearness."""
    near = ((rng.y - horizon) / (1 - horizon)).clamp(0.02, 1)
    green = rng.share() * rng.chance(0.6)
    tint = torch.cat([1 - green * rng.between(-0.1, 0.4), torch.ones_like(green), 1 - 0.6 * green], 1)
    ground = tint * (0.08 + 0.6 * rng.share() ** 2) * rng.between(0.93, 1.07, 3)
    across = (rng.x - rng.between(-0.5, 0.5) - rng.between(-0.8, 0.8) * near).abs() / (near * rng.between(0.4, 2))
    road = ((1 - across) * near * 40).clamp(0, 1) * rng.chance(0.5)
    lines = (0.9 - torch.minimum(across, (across - 0.85).abs()) * rng.between(20, 50)).clamp(0, 1) * rng.chance(0.7)
    ground = ground.lerp(rng.between(0.12, 0.5), road).lerp(rng.between(0.5, 0.9), road * lines)
    rough = (luma(texture) - mean(luma(texture))) * rng.between(0, 2) + rng.between(0, 0.3) * rng.cloud(64)
    return (ground * torch.exp(rough * (1 - 0.8 * road))).clamp(max=1), near


def add_country(scene: Scene, texture: Tensor, rng: BatchRandom, chosen: Tensor) -> Scene:
    """Rows of trees on a plain. Fog shows them as outlines, whose depth no photo's nearness follows well enough."""
    horizon = rng.between(-0.3, 0.7) + rng.between(-0.06, 0.06) * rng.x
    below = ((rng.y - horizon) * THUMBNAIL / 2).clamp(0, 1)
    scene = scene.behind(*country_ground(texture, rng, horizon), below * chosen)
    near, avenue = rng.between(0.02, 0.1), rng.chance(0.4)
    for row in range(4):
        foot, height = horizon + near * (1 - horizon), (0.15 + 2.5 * near) * rng.between(0.4, 1.5)
        up = (foot - rng.y) / height
        groups = (
            rng.cloud(12 - 2 * row)[:, :, :1] + rng.between(-1, 1.2) + 4 * avenue * (rng.x.abs() - 1.2 * near - 0.2)
        )
        leaves = 0.2 * rng.cloud(20) + rng.between(0.1, 0.5) * rng.cloud(THUMBNAIL)
        bare = rng.chance(0.5)
        crown = groups.clamp(max=1) - (2 * up - 0.5 - 0.7 * bare).square() * (0.7 + 1.5 * bare) + leaves
        crown = (crown * rng.between(1, 5)).clamp(0, 1)
        trunks = ((rng.cloud(64 - 12 * row)[:, :, :1] + 0.1 * leaves - rng.between(0.9, 2)) * 6).clamp(0, 1)
        cover = torch.maximum(crown, trunks * (groups > 0) * (up < 0.7)) * (up > 0.03 * leaves)
        paint = texture.roll(row + 1, 0).lerp(rng.between(0.3, 0.6, 3), rng.between(0.3, 1)) * rng.between(0.1, 0.8)
        scene = scene.behind(
            paint * torch.exp(leaves * rng.share()), near, cover * chosen * rng.chance(0.8 - 0.1 * row)
        )
        near = near + (1 - near) * rng.between(0.05, 0.2 + 0.15 * row)
    return scene._replace(clear=scene.clear.clamp(0, 1))


def add_chart(scene: Scene, rng: BatchRandom) -> Scene:
    """Flat patches, as walls and charts have."""
    patches = torch.rand(rng.count, 3, 32, 32, device=rng.device)
    patches = torch.lerp(patches[:, :1], patches, rng.share() * rng.chance(0.6)) ** 1.4 * rng.between(0.6, 1)
    nearness = (rng.y * rng.between(0.5, 1) + rng.between(0, 0.5)).clamp(0, 1)
    return scene.behind(F.interpolate(patches, scale_factor=4), nearness, rng.chance(0.03))


def add_things(scene: Scene, texture: Tensor, rng: BatchRandom) -> Scene:
    """Posts, people and vehicles stand on the ground, at its distance."""
    for widest, share in ((0.05, 0.3), (0.15, 0.3), (0.55, 0.25)):
        foot, height = rng.between(-0.1, 1.1), rng.between(0.15, 0.9)
        inside = rng.between(0.2, 1) * widest - (rng.x - rng.between(-1, 1)).abs()
        near = (0.1 + 0.8 * foot).clamp(0.05, 1)
        thing = (inside * 64).clamp(0, 1) * rng.chance(share) * ((rng.y < foot) & (rng.y > foot - height))
        paint = torch.lerp(rng.share(3), (rng.between(-0.6, 1.4)).clamp(0.04, 0.96), rng.chance(0.7))
        paint = torch.lerp(texture, paint, rng.between(0.4, 1.3).clamp(max=1))
        scene = scene.behind(paint, near, thing * (scene.nearness < near + 0.2))
    return scene


def regrade(scene: Scene, rng: BatchRandom, chosen: Tensor) -> Scene:
    """Other light on the land: its level, its colour, and the shadows of clouds."""
    light = rng.between(-0.3, 0.25) + rng.between(-0.07, 0.07, 3) + rng.cloud(5) * rng.between(0, 0.25)
    light = torch.exp(light * chosen * (1 - scene.sky))
    return scene._replace(clear=scene.clear * light / (1 + (light - 1) * scene.clear))


def add_sun(scene: Scene, rng: BatchRandom, share: Tensor) -> Scene:
    """A low sun glares in clear air too, and the camera lets the land go dark."""
    away = (1.4 * (rng.x - rng.between(-1, 1))) ** 2 + (rng.y - rng.between(-1, 0.2)) ** 2
    glare = rng.between(0.8, 2) / (1 + away * rng.between(2.5, 9) ** 2) * (0.15 + 0.85 * scene.sky)
    backlit = scene.clear * rng.between(0.3, 0.8) + glare * (1 - rng.between(0, 0.4) * rng.share(3).cumsum(1) / 2)
    return scene._replace(clear=scene.clear.lerp(backlit.clamp(max=1), rng.chance(share * (mean(scene.sky) > 0.2))))


def compose(atlas: Atlas, rng: BatchRandom, recipe: dict[str, Tensor]) -> Scene:
    """Things in front of others give depth edges whose truth is exact."""
    clear, nearness, sky = cut_out(atlas, rng, recipe["outdoors"])
    clear = torch.lerp(clear, clear.roll(1, 1), rng.chance(recipe["recolored"]) * rng.share() * (1 - sky))
    front, front_nearness = clear.roll(1, 0), nearness.roll(1, 0)
    land = torch.lerp(clear, clear.flip(2), sky).roll(2, 0)

    town = rng.chance(recipe["town"])
    country = rng.chance(recipe["country"]) * (1 - town)
    drawn = town + country
    sky = torch.maximum(sky, town * rng.chance(0.7) + country)
    clear = torch.lerp(clear, made_up_sky(rng), sky * rng.chance(recipe["new_sky"] + drawn))
    scene = add_town(Scene(clear, nearness * (1 - drawn), sky), land, rng, town)
    scene = add_chart(add_country(scene, land, rng, country), rng)

    layered = rng.chance(recipe["layered"] * (1 - 0.8 * drawn))
    ragged = front_nearness + 0.15 * rng.cloud(8) * rng.chance(0.5)
    in_front = ((ragged - rng.between(0.08, 0.8)) * 25).clamp(0, 1) * layered
    scene = scene._replace(nearness=scene.nearness * (1 - layered * rng.between(0.3, 0.9)))
    scene = add_things(scene.behind(front, 0.5 + 0.5 * front_nearness, in_front), front, rng)
    return regrade(scene, rng, rng.chance(recipe["regraded"]))


def develop(clear: Tensor, rng: BatchRandom, cleaned: Tensor) -> Tensor:
    """Another camera's look. Clear photos also hold some glare and haze of their own, of which `cleaned` goes."""
    veil = F.avg_pool2d(clear, 2).amin((1, 2, 3), keepdim=True).clamp(max=0.5) * cleaned
    clear = (clear - veil) / (1 - veil)
    gray = luma(clear)
    sharper = (gray - F.avg_pool2d(gray, 3, 1, 1, count_include_pad=False)) * rng.between(-0.7, 0.45)
    clear = (torch.lerp(gray, clear, rng.between(0.65, 1.25)) + sharper) * rng.between(0.97, 1.03, 3)
    return clear.clamp(1e-4, 1) ** rng.between(0.75, 1.2)
