"""Makes hazy pictures, and what each should come out as, from clear scenes."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lighting import illumination, tinted_glass
from network import THUMBNAIL, enlarged, luma, mean
from randomness import BatchRandom
from scenes import Scene, add_sun, develop

# Shares of the pictures, unless a comment says otherwise.
RECIPE = {
    "clear": 0.3,
    "textbook": 0.45,  # of the hazy ones: bright gray haze, mixed into the encoded values
    "blurred": 0.5,  # of those: by a depth that ignores edges, as an estimated one does
    "smoke": 0.32,  # of the other hazy ones: close, uneven and often blue
    "open": 0.5,  # of fog: none on the nearest things
    "linear": 0.6,  # of fog and smoke: mixed as light is
    "exposed": 0.45,  # of fog and smoke: the camera takes back the brightening
    "night": 0.5,  # of fog, and a quarter as many in clear air
    "metered": 0.65,  # of nights: the camera exposes for them
    "backlit": 0.3,  # of fog, and a third as many in clear air: the land is far darker than the sky
    "dim": 0.15,
    "tinted": 0.06,
    "graded": 0.35,  # of fog and of clear air: a tone curve deepens the shadows
    "kept_glow": 0.3,  # how much of the glow of lamps stays in the targets
    "cleaned": 0.28,  # how much of a photo's own veil is taken off before haze is added
    "sky": 1.0,  # the added importance of a sky that the fog hides
    "floor": 0.11,  # the transmission below which the target keeps haze
    "overshoot": 1.1,  # a factor on the haze that the relit target loses, since real fog is underestimated
    "saturation": 1.15,  # a factor on its colors
    "kept_tint": 0.7,  # how much of the color of the light stays in the relit target
}


class Pairs(NamedTuple):
    hazy: Tensor
    target: Tensor  # for relight=0
    relit: Tensor  # the target for the default
    weight: Tensor  # 0 where the element would know that there is no scenery
    importance: Tensor  # of each pixel's error
    haze: Tensor  # its share of the light: 1 - t, and more in a glow
    sky: Tensor
    airlight: Tensor
    thickness: Tensor  # the mean haze, whatever is in front of it
    visible: Tensor  # 0 if the camera sees nothing
    night_noise: Tensor  # its size in the thumbnail, if the picture is dark

    def changed(self, change: Callable[[Tensor], Tensor]) -> "Pairs":
        return self._replace(hazy=change(self.hazy), target=change(self.target), relit=change(self.relit))

    def painted(self, paint: Tensor, cover: Tensor, importance: float = 1) -> "Pairs":
        """With something in front of all the haze."""
        pairs = self.changed(lambda picture: picture.lerp(paint, cover))
        pairs = pairs._replace(haze=self.haze * (1 - cover), sky=self.sky * (1 - cover))
        return pairs._replace(importance=self.importance * (1 + (importance - 1) * cover))


def transmission(
    nearness: Tensor, sky: Tensor, rng: BatchRandom, kinds: list[Tensor], recipe: dict[str, Tensor]
) -> Tensor:
    textbook, smoke, fog = kinds
    even, knee = 1 - nearness, rng.between(0.05, 0.6)
    receding = even * knee / (nearness + knee)
    distance = torch.lerp(even, receding, rng.chance(0.4 + 0.35 * fog))
    rough = enlarged(F.avg_pool2d(distance, 16), THUMBNAIL, THUMBNAIL) + rng.cloud(6) * rng.between(0, 0.2)
    distance = distance.lerp(rough.clamp(0, 1), textbook * rng.chance(recipe["blurred"]))
    nearest = rng.between(0.1, 0.8)
    thickness = textbook * rng.between(0.2, 1.8) * (nearest + (1 - nearest) * distance)
    thickness = thickness + smoke * (rng.between(0.3, 1.3) + rng.share() * distance)
    veil = rng.share() ** 1.5 * (1 - rng.chance(recipe["open"]))
    onset = rng.between(-0.5, 0.5).clamp(min=0)  # a camera's own contrast hides the thinnest haze
    distance = ((distance - onset) / (1 - onset)).clamp(min=0)
    thickness = thickness + fog * (veil + distance * (0.6 + 4 * rng.share() ** 1.5) + 2 * sky * rng.chance(0.7))
    unevenness = rng.share() * (0.1 + 0.3 * smoke + 0.2 * rng.chance(0.3))
    return torch.exp(-thickness * torch.exp(rng.cloud(5) * unevenness))


def light_of_haze(
    clear: Tensor, rng: BatchRandom, textbook: Tensor, shade: Tensor, indoors: Tensor
) -> tuple[Tensor, Tensor]:
    """Its level and its tint. Haze is lit like the scene: bright by day, dim and gathered round the lamps at night."""
    natural = 1 - textbook
    sand, blue = rng.share() * rng.chance(0.12), (rng.share() * rng.chance(0.3)).lerp(rng.between(0.3, 2), shade)
    tint = torch.cat([1 - 0.2 * blue, 1 - 0.1 * blue - 0.16 * sand, 1 - 0.45 * sand], 1)
    tint = tint * rng.between(0.985, 1.015, 3) * (1 - rng.between(0, 0.25, 3) * rng.chance(0.25))
    tint = 1 + (tint / tint.amax(1, keepdim=True) - 1) * (natural + textbook * rng.chance(0.15))
    shading = rng.chance(0.7) * natural * (0.04 * rng.cloud(3) - rng.between(-0.03, 0.1) * rng.y)
    window = rng.between(-0.35, 0.35) * rng.x + rng.between(-0.25, 0.25) * rng.y - rng.between(0, 0.25)
    shading = shading + indoors * rng.chance(0.6) * (window.exp() - 1)
    level = torch.lerp(rng.between(0.52, 0.98), rng.between(0.7, 1), textbook) * (1 + shading)
    lamps = F.avg_pool2d(F.avg_pool2d(luma(clear) ** 3, THUMBNAIL // 16), 5, 1, 2)
    night = rng.between(0.15, 0.45) + enlarged(lamps.sqrt(), THUMBNAIL, THUMBNAIL) * rng.between(0.3, 1)
    day = ((mean(luma(clear)) - 0.07) / 0.08).clamp(0, 1)
    return torch.lerp(night, level, day).clamp(0.02, 1), tint


def relight(target: Tensor, hazy: Tensor) -> Tensor:
    """Dark regions get back the light that the camera showed, and others part of it."""
    left, shown = (F.avg_pool2d(F.avg_pool2d(luma(x), 8), 3, 1, 1, count_include_pad=False) for x in (target, hazy))
    left = left.clamp(0.005, 0.98)

    def to_reach(level: Tensor) -> Tensor:
        return level / (1 - level) * (1 - left) / left

    exposure = torch.maximum(to_reach(shown.clamp(max=0.24)).clamp(1, 4), to_reach(0.62 * shown).clamp(1, 2.2)).log()
    exposure = enlarged(F.avg_pool2d(exposure, 3, 1, 1, count_include_pad=False), THUMBNAIL, THUMBNAIL).exp()
    return (target * exposure / (1 + (exposure - 1) * luma(target))).clamp(0, 1)


def make_pairs(scene: Scene, rng: BatchRandom, recipe: dict[str, Tensor]) -> Pairs:
    is_hazy = 1 - rng.chance(recipe["clear"])
    textbook = is_hazy * rng.chance(recipe["textbook"])
    natural = is_hazy - textbook
    smoke = natural * rng.chance(recipe["smoke"])
    shade = smoke * rng.chance(0.6)  # lit by the sky alone, so that the smoke is blue and the scene dull
    night = (1 - textbook - smoke) * rng.chance(recipe["night"] * (1 + 3 * is_hazy) / 4)

    clear, nearness, sky = add_sun(scene, rng, 0.12 * (1 - night))
    clear = develop(clear, rng, torch.lerp(rng.between(0.3, 1), recipe["cleaned"] * 2 * natural, is_hazy))
    clear = torch.lerp(clear, luma(clear), sky * rng.chance(0.3 - 0.1 * textbook + 0.45 * natural))  # overcast
    dull = clear.lerp(luma(clear), 0.2).lerp(mean(luma(clear)), rng.between(0, 0.3)) * rng.between(0.6, 1)
    clear = clear.lerp(dull, shade)
    clear = (clear * (1 - sky * night * (1 - is_hazy) * rng.between(0.88, 1))).clamp(min=1e-4)
    t = transmission(nearness, sky, rng, [textbook, smoke, natural - smoke], recipe)
    level, tint = light_of_haze(clear, rng, textbook, shade, smoke - shade)
    airlight, thickness = level * tint, 1 - mean(t)
    varied = 1 - textbook - smoke
    # Lamps light the fog far more than the ground.
    clear = clear * (1 - night * rng.between(-0.3, 1.1).clamp(0, 0.92) * (0.6 + 0.4 * is_hazy))
    backlit = (varied - night) * rng.chance(recipe["backlit"] * (1 + 2 * is_hazy) / 3)
    clear = clear * (1 - backlit * rng.between(0.3, 0.85) * (1 - sky))
    lit = 1 + (tint / luma(tint) - 1) * (rng.between(-0.4, 0.9) + 0.5 * shade).clamp(min=0) * natural * thickness

    power = 1 + natural * rng.chance(recipe["linear"]) * rng.between(0.2, 1.2)
    air = airlight**power
    hazy = torch.lerp(air, (clear * lit) ** power, t) ** (1 / power)
    # What lies in the thickest haze cannot come back, so the target keeps that part.
    back = (t / (recipe["floor"] * (1 - 0.3 * textbook)) ** power.sqrt()).clamp(max=1)
    vivid = luma(clear).lerp(clear, 1 + (recipe["saturation"] - 1) * thickness.sqrt() * (1 - sky)).clamp(min=1e-4)
    target, relit = (air.lerp(x**power, back) ** (1 / power) for x in (clear, vivid * lit ** recipe["kept_tint"]))
    relit = relit * (luma(hazy).lerp(luma(relit), recipe["overshoot"]) / luma(relit)).clamp(0.5, 1)

    brightening = (mean(luma(hazy)) / mean(luma(target))).clamp(1, 2)
    exposure = brightening ** -(
        rng.between(0.3, 1) * rng.chance(recipe["exposed"] * (1 + smoke - 1.5 * shade)) * natural * (1 - night)
    )
    light, lamps, glow = illumination(rng, night, varied)
    light = light * torch.exp(-rng.chance(recipe["dim"]) * rng.between(0.3, 2.4) * (1 - 0.75 * night))
    light = light * tinted_glass(rng, rng.chance(recipe["tinted"]) * (1 - night))
    glow = glow * thickness.sqrt() * (rng.between(1, 1.3) - t).clamp(max=1)
    metered = (rng.between(0.12, 0.45) / mean(luma(hazy * light + glow))).clamp(0.5, 4)
    metered = metered ** (night * rng.chance(recipe["metered"]))
    light, glow = light * metered, glow * metered
    graded = varied * rng.chance(recipe["graded"] * (1 + night))
    black, gamma = graded * rng.between(-0.03, 0.05).clamp(min=0), 1 + graded * rng.between(0, 0.5)
    shoulder = graded * rng.between(-0.5, 0.8).clamp(min=0) * (1 - 0.6 * night)
    vividness = 1 + night * rng.between(-0.3, 0.4).clamp(min=0)  # a camera's, which empties a channel under lamps

    def shown(picture: Tensor, glow: Tensor) -> Tensor:
        picture = picture * light + lamps + glow
        picture = ((luma(picture).lerp(picture, vividness) - black) / (1 - black)).clamp(0, 1) ** gamma
        return picture.lerp(picture.square() * (3 - 2 * picture), shoulder)

    hazy, unglowing = shown(hazy * exposure, glow), shown(hazy * exposure, 0 * glow)
    target, relit = (shown(picture, glow * recipe["kept_glow"]) for picture in (target, relit))

    where = 1.01 - t
    airlight = mean(shown(airlight * exposure, glow) * where) / mean(where)
    hidden = sky * (1 - t / recipe["floor"]).clamp(min=0)
    importance = (1 + recipe["sky"] * hidden) / (mean(luma(light)) ** gamma).clamp(0.12, 1) * (1 - 0.3 * night)
    # A sky that the fog all but hides loses only the glow of lamps, or what stands against it gets a rim.
    relit = relight(relit, hazy).lerp(relit.lerp(hazy, 1 - night), sky * (1.5 - 4 * t).clamp(0, 1))
    # Photos have some haze of their own, and the glow of lamps is haze too.
    haze = 1 - t**1.12 * ((luma(unglowing) + 1e-3) / (luma(hazy) + 1e-3)).clamp(max=1)
    thickness = thickness.lerp(mean(haze), night)
    visible = ((mean(luma(hazy).clamp(max=0.1)) - 0.006) / 0.012).clamp(0, 1)
    return Pairs(
        hazy,
        target,
        relit,
        torch.ones_like(t),
        importance,
        haze,
        sky,
        airlight,
        thickness,
        visible,
        0 * visible,
    )
