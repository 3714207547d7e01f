#!/usr/bin/env python3
"""gst-dehaze on a GPU: the bus crossings of each path, the CPU time of many cameras beside ffmpeg's, and photos.

    tests/benchmarks/app.py build/app/gst-dehaze CLIP [NUMBER-OF-CAMERAS...]

CLIP is H.264 in 4:2:0, and stands in for each camera; the photos are its frames, enlarged. NVENC is a stand-in, so its
paths are counted and not timed.
"""

import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
import nvenc_stand_in  # noqa: E402

FRAMES = 30


def run(*command, **environment):
    """Returns what it prints, its CPU seconds, and the seconds that pass."""
    before, start = os.times(), time.monotonic()
    done = subprocess.run(
        command, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    after = os.times()
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return done.stdout + done.stderr, cpu, time.monotonic() - start


def count_crossings(app, clip):
    nvenc_stand_in.build(Path.cwd(), app)
    with_nvenc = {"LD_LIBRARY_PATH": f"{Path.cwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    short = ["-an", "-frames:v", str(FRAMES)]
    run("ffmpeg", "-i", clip, *short, "-c", "copy", "nvdec.mkv", *short, "-c:v", "ffvhuff", "software.mkv")
    paths = [
        ("NVDEC to NVENC", ["nvdec.mkv", "-o", "out.mkv"], with_nvenc),
        (
            "NVDEC, rotated and scaled, to NVENC",
            ["nvdec.mkv", "-o", "out.mkv", "--angle=3", "--size=960x540"],
            with_nvenc,
        ),
        ("NVDEC to software", ["nvdec.mkv", "-o", "out.mjpeg"], {}),
        ("NVDEC to --log", ["nvdec.mkv", "--log=haze.csv"], {}),
        ("Software to NVENC", ["software.mkv", "-o", "out.ts"], with_nvenc),
        ("Software to software", ["software.mkv", "-o", "out.mjpeg"], {}),
    ]
    print("| Path | Uploads a frame | Downloads a frame |\n|---|---|---|")
    for name, arguments, environment in paths:
        printed, *_ = run(
            app, "--backend=cuda", "--overwrite", *arguments, G_MESSAGES_DEBUG="gst-dehaze", **environment
        )
        up, down = (int(count) / FRAMES for count in re.findall(r"Bus: (\d+) uploads, (\d+) downloads", printed)[0])
        print(f"| {name} | {up:g} | {down:g} |", flush=True)


def time_cameras(app, clip, counts):
    print(
        "\n| Cameras | `--log`: CPU s | s | Warnings | `ffmpeg`, NVDEC alone: CPU s | s | Ratio |\n" + "|---" * 7 + "|"
    )
    for count in counts:
        printed, ours, our_seconds = run(app, "--backend=cuda", "--log=haze.csv", *[clip] * count)
        decode = shlex.split("-re -hwaccel cuda -hwaccel_device gpu -hwaccel_output_format cuda -threads 1")
        outputs = [word for index in range(count) for word in ["-map", f"{index}:v", "-f", "null", "-"]]
        _, theirs, seconds = run(
            "ffmpeg", "-v", "error", "-init_hw_device", "cuda=gpu", *[*decode, "-i", clip] * count, *outputs
        )
        warnings = len(re.findall("left out|leaves frames out|NVDEC refused", printed))
        figures = f"{ours:.1f} | {our_seconds:.1f} | {warnings} | {theirs:.1f} | {seconds:.1f} | {ours / theirs:.2f}"
        print(f"| {count} | {figures} |", flush=True)


def time_photos(app, clip):
    backends = ["cpu", "auto", "cuda"]
    print(f"\n| Photos of 12 megapixels | {' | '.join(f'`{each}`: s' for each in backends)} |\n" + "|---" * 4 + "|")
    for count in (1, 60):
        folder = Path(f"photos-{count}")
        folder.mkdir()
        run("ffmpeg", "-i", clip, "-frames:v", str(count), "-s", "4000x3000", "-q:v", "2", folder / "%d.jpg")
        rounds = [
            [run(app, f"--backend={each}", "--overwrite", folder, "-o", "clear/")[2] for each in backends]
            for _ in range(3)
        ]
        medians = (f"{statistics.median(times):.2f}" for times in zip(*rounds, strict=True))
        print(f"| {count} | {' | '.join(medians)} |", flush=True)


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    app, clip = (Path(argument).resolve() for argument in sys.argv[1:3])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        count_crossings(app, clip)
        time_cameras(app, clip, [int(count) for count in sys.argv[3:]] or [32])
        time_photos(app, clip)


if __name__ == "__main__":
    main()
