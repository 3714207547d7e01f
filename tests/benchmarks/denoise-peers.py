#!/usr/bin/python3
"""Scores cudadenoise beside FFmpeg's denoisers, each at its best setting, and times it beside hqdn3d on one thread.

    GST_PLUGIN_PATH=build/plugin tests/benchmarks/denoise-peers.py CLIP

CLIP is a clean video from a fixed camera, in which something moves. Needs ffmpeg and NumPy.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

WIDTH, HEIGHT, FRAMES = 640, 480, 45
SETTLED = 15  # frames that are not scored
NOISES = (3, 6, 12)
RAW = ["-f", "rawvideo", "-pix_fmt", "yuv420p"]


def ffmpeg(*arguments, data=None):
    line = ["ffmpeg", "-v", "error", "-threads", "1", "-filter_threads", "1", *map(str, arguments)]
    return subprocess.check_output(line, input=data)


def as_frames(data):
    return np.frombuffer(data, np.uint8).reshape(-1, HEIGHT * 3 // 2, WIDTH)


def through_ffmpeg(frames, graph):
    size = f"{WIDTH}x{HEIGHT}"
    return as_frames(ffmpeg(*RAW, "-s", size, "-i", "-", "-vf", graph, *RAW, "-", data=frames.tobytes()))


def launch_line(width, height, element):
    line = f"gst-launch-1.0 -q fdsrc blocksize={width * height * 3 // 2} ! "
    return f"{line}rawvideoparse format=i420 width={width} height={height} ! {element}".split()


def through_ours(frames):
    line = launch_line(WIDTH, HEIGHT, "cudadenoise ! fdsink")
    return as_frames(subprocess.check_output(line, input=frames.tobytes()))


def box(frames, size):
    padded = np.pad(frames, ((0, 0), (size // 2,) * 2, (size // 2,) * 2), "edge")
    rows = sum(padded[:, i : i + HEIGHT] for i in range(size))
    return sum(rows[:, :, i : i + WIDTH] for i in range(size)) / size**2


def find_motion(clean):
    """Within 4 pixels of where luma changes by more than 20 levels."""
    change = np.abs(np.diff(clean[SETTLED - 1 :, :HEIGHT].astype(np.float32), axis=0))
    return box((box(change, 5) > 20).astype(np.float32), 9) > 0


def score(frames, clean, moving):
    """The PSNR of luma: overall, still and moving."""
    errors = (frames[SETTLED:, :HEIGHT].astype(np.float32) - clean[SETTLED:, :HEIGHT]) ** 2
    return tuple(10 * np.log10(255**2 / part.mean()) for part in (errors, errors[~moving], errors[moving]))


def peer_settings(noise):
    return {
        "hqdn3d": [
            f"hqdn3d=luma_spatial={space * noise}:luma_tmp={time * noise}"
            for space in (0.5, 1.25, 2)
            for time in (1, 2.5, 4, 5.5, 7)
        ],
        "atadenoise": [
            f"atadenoise=0a={min(limit * noise / 255, 0.3)}:0b={4 * limit * noise / 255}:s=25:p=1" for limit in (3, 4.5)
        ],
        "nlmeans": [f"nlmeans=s={strength * noise}:p=5:r=7" for strength in (0.55, 0.75)],
    }


def report_quality(clip):
    clean = as_frames(ffmpeg("-i", clip, "-frames:v", FRAMES, "-s", f"{WIDTH}x{HEIGHT}", *RAW, "-"))
    moving, random = find_motion(clean), np.random.default_rng(0)
    print("| Noise | Filter | PSNR | Still | Moving |\n|--:|---|--:|--:|--:|")
    for noise in NOISES:
        noisy = (clean + noise * random.standard_normal(clean.shape, np.float32)).round().clip(0, 255).astype(np.uint8)
        rows = {"none": score(noisy, clean, moving), "cudadenoise": score(through_ours(noisy), clean, moving)}
        for name, graphs in peer_settings(noise).items():
            scores = [score(through_ffmpeg(noisy, graph), clean, moving) for graph in graphs]
            rows[name] = max(scores)
            if name == "hqdn3d":
                rows["hqdn3d, set for motion"] = max(scores, key=lambda figures: figures[2])
        for name, figures in rows.items():
            print(f"| {noise} | {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |", flush=True)
    change = np.abs(through_ours(clean).astype(np.int16) - clean).mean()
    print(f"\nWithout noise, cudadenoise changes a sample by {change:.2f} on average.")


def cpu_seconds(line, path):
    def run():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with path.open("rb") as frames:
            subprocess.run(line, stdin=frames, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(run() for _ in range(3))


def report_speed(clip, frames=120):
    """Each program's time without its filter is taken off."""

    def peer(graph):
        line = ["ffmpeg", "-v", "error", "-filter_threads", "1", *RAW, "-s", "1920x1080", "-i", "-"]
        return cpu_seconds([*line, "-vf", graph, "-f", "null", "-"], path)

    def ours(element):
        return cpu_seconds(launch_line(1920, 1080, f"{element} backend=cpu n-threads=1 ! fakesink"), path)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "noisy.yuv"
        graph = "scale=1920:1080,noise=alls=10:allf=t"
        ffmpeg("-stream_loop", -1, "-i", clip, "-frames:v", frames, "-vf", graph, *RAW, path)
        idle = ours("cudadenoise strength=0")
        times = {"hqdn3d": peer("hqdn3d") - peer("null")}
        times |= {element: ours(element) - idle for element in ("cudadenoise", "cudadehaze denoise=0", "cudadehaze")}
    print("\n| 1080p I420, one thread | ms of CPU |\n|---|--:|")
    for name, seconds in times.items():
        print(f"| {name} | {1000 * seconds / frames:.1f} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report_quality(sys.argv[1])
    report_speed(sys.argv[1])
