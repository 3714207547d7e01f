#!/usr/bin/env python3
"""Scores a GStreamer element on folders of pictures. README.md defines the figures.

A folder holds hazy/ and clear/, or one of them. clear/NAME is the truth for hazy/NAME and for hazy/NAME_ANYTHING.
"""

import argparse
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[np.uint8]
Figures = Iterator[tuple[str, float]]

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
SUMMARIES = {"far gain": np.median, "far gain at dusk": np.median, "ground": np.min}


def read(path: Path) -> Picture:
    picture = cv2.imread(str(path))
    if picture is None:
        raise ValueError(f"{path} is not a picture")
    return np.asarray(picture, np.uint8)


def through(element: str, picture: Picture) -> Picture:
    height, width, _ = picture.shape
    source = f"fdsrc blocksize=1048576 ! rawvideoparse format=bgrx width={width} height={height} !"
    command = ["gst-launch-1.0", "-q", *shlex.split(f"{source} {element} ! video/x-raw,format=BGRx ! fdsink")]
    output = subprocess.check_output(command, input=cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA).tobytes())
    return np.frombuffer(output, np.uint8).reshape(height, width, 4)[..., :3].copy()


def psnr(one: Picture, other: Picture) -> float:
    return min(float(cv2.PSNR(one, other)), 50)


def gradient(picture: Picture) -> NDArray[np.float32]:
    luma = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) / np.float32(255), (0, 0), 1.5)
    return np.asarray(cv2.magnitude(cv2.Sobel(luma, -1, 1, 0), cv2.Sobel(luma, -1, 0, 1)), np.float32)


def fidelity(element: str, hazy: Picture, truth: Picture) -> Figures:
    yield "PSNR", psnr(through(element, hazy), truth)
    yield "PSNR between bars", psnr(through(element, np.pad(hazy, ((48, 48), (0, 0), (0, 0))))[48:-48], truth)


def restraint(element: str, clear: Picture) -> Figures:
    gray = np.dstack([cv2.cvtColor(clear, cv2.COLOR_BGR2GRAY)] * 3).astype(np.uint8)
    yield "PSNR", psnr(through(element, clear), clear)
    yield "PSNR in gray", psnr(through(element, gray), gray)


def look(element: str, hazy: Picture) -> Figures:
    result, edges, patch = through(element, hazy), gradient(hazy), max(hazy.shape) // 64 * 2 + 1
    dark = cv2.erode(hazy.min(2), np.ones((patch, patch), np.uint8))
    far = dark > 0.6 * np.percentile(dark, 99.5)
    detail, sky = far & (edges > 0.02), far & (cv2.blur(edges, (15, 15)) < 0.012)
    if detail.mean() > 0.01:
        dusk = (hazy * 0.35).round().astype(np.uint8)
        yield "far gain", gradient(result)[detail].mean() / edges[detail].mean()
        yield "far gain at dusk", gradient(through(element, dusk))[detail].mean() / gradient(dusk)[detail].mean()
    if sky.mean() > 0.05:
        before, after = (cv2.cvtColor(one, cv2.COLOR_BGR2YCrCb)[sky][:, 1:].astype(float) for one in (hazy, result))
        yield "sky tint", np.linalg.norm(after - before, axis=1).mean()
    yield "brightness", result.mean() / hazy.mean()
    yield "ground", result[-len(hazy) // 3 :].mean() / min(hazy[-len(hazy) // 3 :].mean(), 100)


def measure(element: str, folder: Path) -> Figures:
    hazy, clear = (
        {path.stem: path for path in sorted((folder / name).glob("*")) if path.suffix.lower() in SUFFIXES}
        for name in ("hazy", "clear")
    )
    if not hazy and not clear:
        raise ValueError(f"{folder} has no pictures in hazy/ or clear/")
    for path in () if hazy else clear.values():
        yield from restraint(element, read(path))
    for name, path in hazy.items():
        picture, truth = read(path), clear.get(name) or clear.get(name.split("_")[0])
        if not clear:
            yield from look(element, picture)
        elif truth and (expected := read(truth)).shape == picture.shape:
            yield from fidelity(element, picture, expected)
        else:
            raise ValueError(f"{path} has no clear picture of its name and size")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("element", help="as for gst-launch-1.0, such as 'cudadehaze relight=0'")
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()

    for folder in arguments.folders:
        figures = defaultdict(list)
        try:
            for name, value in measure(arguments.element, folder):
                figures[name].append(value)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            parser.error(str(error))
        summaries = (f"{name} {SUMMARIES.get(name, np.mean)(values):.2f}" for name, values in figures.items())
        print(f"{folder}: {', '.join(summaries)}")


if __name__ == "__main__":
    main()
