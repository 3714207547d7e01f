#!/usr/bin/env python3
"""Rewrites the figures and the chart of docs/performance.md, and tests/benchmarks/results.md.

meson test -C build --benchmark --verbose | tools/report-benchmarks.py
"""

import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE, CHART, RESULTS = "docs/performance.md", "docs/images/performance.svg", "tests/benchmarks/results.md"

JOBS = {
    "USB camera to encoder, 1080p YUY2 to NV12": "job: USB camera to encoder, 1080p YUY2 to NV12",
    "To a window, 1080p NV12 to BGRx": "job: to a window, 1080p NV12 to BGRx",
    "To a detector, 4K NV12 to 640x360 RGBP": "job: to a detector, 4K NV12 to RGBP",
}

# The page's tables: for each heading, a label for each row.
TABLES = {
    "Whole jobs": {
        "`cudadehaze`, 1080p NV12": "cudadehaze, 1080p NV12, system memory, queue",
        "`cudadehaze`, 4K NV12": "cudadehaze, 4K NV12, system memory, queue",
        **JOBS,
    },
    "On the GPU": {
        "`cudadehaze denoise=0`, NV12": "cudadehaze, 4K NV12, on the device",
        "`cudadenoise`, NV12": "cudadenoise, 4K NV12, on the device",
        "`cudarotate` by 30°, RGBA": "cudarotate 30° bilinear, 4K RGBA on the device",
        "`cudawarp`, lens correction, RGBA": "cudawarp lens correction, 4K RGBA on the device",
        "`cudablend`, RGBA": "cudablend kernels, 4K RGBA, per-pixel alpha",
        "`cudahistogram`, luma of NV12": "histogram luma, 4K NV12 noise, on the device",
        "`cudacolor`, NV12": "cudacolor, 4K NV12, on the device",
    },
    "From Python": {
        "`Dehazer`, 1080p RGB": "Python, Dehazer, 1080p RGB, PyTorch",
        "`dehaze`, 1080p RGB": "Python, dehaze, 1080p RGB, PyTorch",
        "`to_tensor`, 4K planar RGB": "Python, to_tensor, 4K planar RGB, PyTorch",
        "`to_tensor`, 4K NV12, in batches of 16": "Python, to_tensor, 4K NV12, in batches of 16, PyTorch",
    },
    "Without a GPU": {
        "`cudadehaze denoise=0`, NV12, two threads": "cudadehaze, 1080p NV12, CPU, two threads",
        "NV12 to BGRx, one thread": "convert, 1080p NV12 to BGRx, CPU, one thread",
    },
    "Many cameras": {
        "64 streams in system memory, a frame": "wall: 64 streams of cudadehaze, system memory, worst of five runs",
        "64 streams in CUDAMemory, a frame": "wall: 64 streams of cudadehaze, CUDAMemory",
        "14 streams from `nvh264dec`, a frame": "wall: 14 streams of nvh264dec ! cudadehaze",
        "64 live cameras, delay of 99% of frames": "wall: 64 live cameras, delay of 99% of frames",
    },
}

# For rows that have only a target or nothing beside them: a label, and the row that stands there.
BESIDE = {
    "cudadehaze, 4K NV12, on the device": ("in-place pass", "in-place pass, 4K NV12"),
    "cudadenoise, 4K NV12, on the device": ("device copy", "device copy, 4K NV12"),
    "cudawarp lens correction, 4K RGBA on the device": ("device copy", "device copy, 4K RGBA"),
    "Python, Dehazer, 1080p RGB, PyTorch": ("its kernels", "cudadehaze, 1080p RGB, on the device"),
    "Python, dehaze, 1080p RGB, PyTorch": ("`denoise=0`", "Python, dehaze, denoise=0, 1080p RGB, PyTorch"),
    "Python, to_tensor, 4K NV12, in batches of 16, PyTorch": ("in-place pass", "in-place pass, 4K NV12"),
    "cudadehaze, 1080p NV12, CPU, two threads": ("`method=dcp`", "dcp, 1080p NV12 on the CPU, two threads"),
    "wall: 64 streams of cudadehaze, CUDAMemory": ("in-place pass", "in-place pass, 1080p NV12"),
    "wall: 64 live cameras, delay of 99% of frames": (
        "with nothing to do",
        "wall: 64 live cameras, the same with nothing to do",
    ),
}

RESULTS_HEAD = """# Other benchmark results

`tools/report-benchmarks.py` writes this file. [Performance](../../docs/performance.md) has the
main rows, the method and the machine. *Target* is the highest ratio that we aim for.

| Case | µs | Beside | µs | Ratio | Target | |
|---|--:|---|--:|--:|--:|---|
"""

WIDTH, LABEL_WIDTH, LONGEST_BAR, LINE = 760, 200, 470, 20
COLOURS = ["#2a7d2e", "#2f6fb3", "#8a8f98"]


@dataclass
class Row:
    name: str
    time: str
    peer: str
    peer_time: str
    ratio: str
    target: str
    verdict: str


def parse(text: str) -> dict[str, Row]:
    lines = (line.split("|")[1:-1] for line in text.splitlines() if line.startswith("| "))
    return {row.name: row for row in (Row(*(cell.strip() for cell in cells)) for cells in lines)}


def table_line(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |\n"


def take_line(rows: dict[str, Row], label: str, name: str) -> str:
    row = rows.pop(name)
    if name not in BESIDE:
        return table_line(label, row.time, row.peer, row.peer_time)
    peer, peer_name = BESIDE[name]
    return table_line(label, row.time, peer, rows[peer_name].time)


def take_table(rows: dict[str, Row], names: dict[str, str]) -> str:
    lines = (take_line(rows, label, name) for label, name in names.items())
    return "| Case | µs | Beside | µs |\n|---|--:|---|--:|\n" + "".join(lines)


def replace_table(page: str, heading: str, new: str) -> str:
    """Replaces the first table under a heading."""
    old = re.compile(r"^(\|.*\n)+", re.MULTILINE).search(page, page.index(f"## {heading}\n"))
    if not old:
        sys.exit(f"There is no table under {heading}.")
    return page[: old.start()] + new + page[old.end() :]


def chart(rows: dict[str, Row]) -> str:
    shapes, y = [], LINE
    for title, name in JOBS.items():
        times = {
            "cudafilters": float(rows[name].time),
            "limit: the bus": float(rows[name].peer_time),
            "converting with videoconvert": float(rows[name + ", beside videoconvert"].peer_time),
        }
        shapes.append(f'<text x="10" y="{y + 14}" font-weight="bold">{escape(title)}</text>')
        for (label, time), colour in zip(times.items(), COLOURS, strict=True):
            y += LINE
            length = LONGEST_BAR * time / max(times.values())
            shapes += [
                f'<text x="{LABEL_WIDTH - 8}" y="{y + 13}" text-anchor="end">{escape(label)}</text>',
                f'<rect x="{LABEL_WIDTH}" y="{y + 1}" width="{length:.1f}" height="16" fill="{colour}"/>',
                f'<text x="{LABEL_WIDTH + length + 6:.1f}" y="{y + 13}">{time:,.0f} µs</text>',
            ]
        y += 2 * LINE
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" font-family="sans-serif" font-size="13"'
    return "\n".join([f"<svg {frame}>", f'<rect width="{WIDTH}" height="{y}" fill="white"/>', *shapes, "</svg>\n"])


def main() -> None:
    rows = parse(sys.stdin.read())
    page = (ROOT / PAGE).read_text()
    try:
        picture = chart(rows)
        for heading, names in TABLES.items():
            page = replace_table(page, heading, take_table(rows, names))
    except KeyError as row:
        sys.exit(f"The row {row} is missing: run all the benchmarks, on a GPU.")
    (ROOT / PAGE).write_text(page)
    (ROOT / CHART).write_text(picture)
    (ROOT / RESULTS).write_text(RESULTS_HEAD + "".join(table_line(*vars(row).values()) for row in rows.values()))


if __name__ == "__main__":
    main()
