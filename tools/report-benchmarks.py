#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md, and its chart, from what the benchmarks printed.

meson test -C build --benchmark | tools/report-benchmarks.py
"""

import re
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
TABLES_START = "## Figures\n"
CHART_LINK = "\n![Each element beside its peer and the limit of the machine](images/performance.svg)\n"
HEADER = "| Case | µs | Beside | µs | Ratio | Target | |\n|---|--:|---|--:|--:|--:|---|"

# The first pattern that a row's name matches decides its table.
SECTIONS = {
    "Memory paths": r"foreign|32 streams|chain of four| on CUDAMemory",
    "The first frame": r"^first frame",
    "cudadehaze": r"^(cudadehaze|dcp)",
    "cudarotate": r"^cudarotate",
    "cudahistogram": r"^histogram",
    "cudablend": r"^cudablend",
    "cudacolor": r"^cudacolor",
    "cudarangeimage": r"^rangeimage",
    "Limits of the machine": r"",
}

# For each element: its row, a peer's label and row, and a limit's row. No peer's row means that of the element.
CHART = [
    ("cudadehaze, 4K NV12, system memory, queue", "bare pageable round trip", "pageable round trip, 4K NV12", None),
    ("cudarotate 30° bicubic, 4K RGBA on the device", "NPP", None, "device copy, 4K RGBA"),
    ("histogram luma, 4K NV12, from system memory", "OpenCV, one thread",
     "histogram luma, 4K NV12 noise, one CPU thread", None),
    ("cudablend, CUDAMemory, two 4K NV12", "cudacompositor", None, "device copy, 4K NV12"),
    ("cudacolor, 1080p NV12, system memory", "videobalance", "cudacolor, 1080p NV12, CPU, two threads", None),
    ("rangeimage, 1M points from pinned memory, queue", "its CPU twin, two threads",
     "rangeimage, 1M scattered points on the CPU, two threads", None),
]  # fmt: skip

WIDTH, LABEL_WIDTH, LONGEST_BAR, LINE = 760, 200, 470, 20
COLOURS = ["#2a7d2e", "#8a8f98", "#2f6fb3"]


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


def tables(rows: dict[str, Row]) -> str:
    lines: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for row in rows.values():
        title = next(title for title, pattern in SECTIONS.items() if re.search(pattern, row.name))
        lines[title].append("| " + " | ".join(vars(row).values()) + " |")
    return "".join(f"\n### {title}\n\n{HEADER}\n" + "\n".join(body) + "\n" for title, body in lines.items())


def bars(rows: dict[str, Row], name: str, peer: str, peer_row: str | None, limit: str | None) -> dict[str, float]:
    ours, theirs = rows[name], rows[peer_row or name]
    # Without OpenCV its row has only our own time, which must not stand under OpenCV's name.
    if peer.startswith("OpenCV") and not theirs.peer_time:
        sys.exit("The chart needs OpenCV's time: install its Python module, and run the benchmarks again.")
    return {
        "cudafilters": float(ours.time),
        peer: float(theirs.peer_time or theirs.time),
        f"limit: {limit.split(',')[0] if limit else ours.peer}": float(rows[limit].time if limit else ours.peer_time),
    }


def chart(rows: dict[str, Row]) -> str:
    shapes, y = [], LINE
    for panel in CHART:
        times = bars(rows, *panel)
        shapes.append(f'<text x="10" y="{y + 14}" font-weight="bold">{escape(panel[0])}</text>')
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
    try:
        picture = chart(rows)
    except KeyError as row:
        sys.exit(f"The row {row} is missing: run all the benchmarks, on a GPU.")
    page = DOCS / "performance.md"
    page.write_text(page.read_text().partition(TABLES_START)[0] + TABLES_START + CHART_LINK + tables(rows))
    (DOCS / "images/performance.svg").write_text(picture)


if __name__ == "__main__":
    main()
