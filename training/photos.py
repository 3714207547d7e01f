"""Reads clear photos, and how near each of their pixels is."""

import tarfile
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

SIZE = 256
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}


def picture_files(source: Path) -> dict[Path, bytes]:
    if source.is_dir():
        paths = (path for path in source.rglob("*") if path.suffix.lower() in SUFFIXES)
        return {path.relative_to(source): path.read_bytes() for path in paths}
    if not tarfile.is_tarfile(source):
        raise ValueError(f"{source} is neither a folder nor a tar archive")
    with tarfile.open(source) as archive:
        members = (member for member in archive if Path(member.name).suffix.lower() in SUFFIXES)
        return {Path(member.name): file.read() for member in members if (file := archive.extractfile(member))}


def decoded(name: Path, data: bytes) -> NDArray[np.uint8]:
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if picture is None:
        raise ValueError(f"{name} is not a picture")
    return np.asarray(cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA)[..., ::-1], np.uint8)


def guessed_nearness(photo: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A ground plane, under a sky that reaches down from the top as far as the photo is smooth and bright."""
    smooth = cv2.GaussianBlur(photo.max(2), (0, 0), 1).astype(np.float32)
    sky = np.logical_and.accumulate((np.abs(np.gradient(smooth, axis=0)) < 3) & (smooth > 110), axis=0)
    return np.asarray(np.linspace(50, 255, SIZE)[:, None] * ~sky, np.uint8)


def read_photos(source: Path) -> Tensor:
    """Returns N x 4 x SIZE x SIZE bytes: RGB, and nearness. nearness/NAME, if there is one, belongs to photo/NAME."""
    files, photos = picture_files(source), []
    for name in sorted(name for name in files if name.parts[0] != "nearness"):
        photo, partner = decoded(name, files[name]), Path("nearness", *name.parts[1:])
        nearness = decoded(partner, files[partner])[..., 0] if partner in files else guessed_nearness(photo)
        photos.append(np.dstack([photo, nearness]))
    if not photos:
        raise ValueError(f"{source} holds no photos")
    return torch.from_numpy(np.stack(photos)).permute(0, 3, 1, 2)


def shows_sky(photos: Tensor) -> Tensor:
    sky = (photos[:, 3] < 10).float().mean((1, 2))
    return (sky > 0.03) & (sky < 0.65)
