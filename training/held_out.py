#!/usr/bin/env python3
"""Writes pairs from photos that training never sees, by which to compare recipes.

Their haze follows plain formulas, and shares no code with pairs.py.
"""

import argparse
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from photos import SIZE, read_photos, shows_sky

Picture: TypeAlias = NDArray[np.float64]

EVERY = 7  # of the photos with a sky
REPEATS = 3


def split(photos: Tensor) -> tuple[Tensor, Tensor]:
    """Those to train on, and those to hold out."""
    outdoors = shows_sky(photos)
    held = outdoors & (outdoors.cumsum(0) % EVERY == 0)
    return photos[~held], photos[held]


def mixed(scene: Picture, airlight: Picture | float, t: Picture, power: float) -> Picture:
    return np.asarray((scene**power * t[..., None] + airlight**power * (1 - t[..., None])) ** (1 / power))


def textbook(scene: Picture, nearness: Picture, random: np.random.Generator) -> Picture:
    """Bright gray haze on the encoded values, by a rough depth, as in most synthetic sets."""
    depth = 2 + random.uniform(2, 8) * (1 - cv2.GaussianBlur(nearness, (0, 0), 8))
    return mixed(scene, random.uniform(0.8, 1), np.exp(-random.uniform(0.04, 0.2) * depth), 1)


def fog(scene: Picture, nearness: Picture, random: np.random.Generator) -> Picture:
    """Koschmieder's law on light, with a visibility from 50 to 1000 metres."""
    metres = random.uniform(3, 15) / (nearness + 0.06)
    visibility = 50 * 20 ** random.uniform()
    return mixed(scene, random.uniform(0.7, 0.95), np.exp(-3.9 * metres / visibility), 2.2)


def smoke(scene: Picture, nearness: Picture, random: np.random.Generator) -> Picture:
    """Close, uneven and bluish, and the camera takes back some of its light."""
    billows = cv2.resize(random.normal(0, 0.3, (4, 4)), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    t = np.exp(-random.uniform(0.4, 1.2) * (1.6 - nearness) * np.exp(billows))
    airlight = random.uniform(0.55, 0.85) * (1 - random.uniform(0, 0.3) * np.array([1, 0.5, 0]))
    hazy = mixed(scene, airlight, t, 1.6)
    return np.asarray(hazy * min(scene.mean() / hazy.mean(), 1) ** random.uniform(0, 0.7))


def recorded(picture: Picture, random: np.random.Generator) -> Picture:
    """With a camera's noise and compression."""
    noisy = (255 * picture + random.normal(0, random.uniform(0, 1.5), picture.shape)).round().clip(0, 255)
    jpeg = cv2.imencode(".jpg", noisy[..., ::-1].astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 97])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)[..., ::-1] / 255)


def write(path: Path, picture: Picture) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", (255 * picture[..., ::-1]).round().astype(np.uint8))[1].tobytes())


def write_pairs(photos: Tensor, folder: Path) -> None:
    """Each folder that this makes is one for score.py."""
    random = np.random.default_rng(1)
    for number, photo in enumerate(photos.to(torch.float64).permute(0, 2, 3, 1).numpy() / 255):
        scene, nearness = photo[..., :3], np.ascontiguousarray(photo[..., 3])
        write(folder / f"unchanged/clear/{number}.png", scene)
        write(folder / f"look/hazy/{number}.png", recorded(fog(scene, nearness, random), random))
        for haze in (textbook, fog, smoke):
            write(folder / f"{haze.__name__}/clear/{number}.png", scene)
            for repeat in range(REPEATS):
                hazy = recorded(haze(scene, nearness, random), random)
                write(folder / f"{haze.__name__}/hazy/{number}_{repeat}.png", hazy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="the folder or tar archive that train.py was given")
    parser.add_argument("output", type=Path, help="a folder")
    arguments = parser.parse_args()

    try:
        _, held = split(read_photos(arguments.photos))
        if len(held) == 0:
            parser.error(f"fewer than {EVERY} of the photos show a sky, so none is held out")
        write_pairs(held, arguments.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
