#!/usr/bin/env python3
"""Feeds a detector from a foggy video, and prints its boxes in the video's own pixels.

    detector.py FILE | v4l2:///dev/videoN | rtsp://...

On Debian and Ubuntu it needs python3-numpy and python3-gst-1.0.
"""

import sys

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

SIDE = 640
# The frame crosses the bus once. What comes back is a letterboxed tensor of three planes.
PIPELINE = (
    "uridecodebin name=source ! cudadehaze ! cudahistogram equalize=clahe post-messages=false"
    f" ! cudarotate name=resize ! video/x-raw,format=RGBP,width={SIDE},height={SIDE},pixel-aspect-ratio=1/1"
    " ! appsink name=sink sync=false max-buffers=2"
)

Box = tuple[float, float, float, float]


def detect(planes: NDArray[np.uint8]) -> list[Box]:
    """Put your model here. This one finds what is red, as left, top, right and bottom."""
    red, green, blue = planes.astype(np.int16)
    rows, columns = np.nonzero(red - np.maximum(green, blue) > 120)
    return [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)] if rows.size else []


def map_back(box: Box, transform: Gst.ValueArray) -> Box:
    """cudarotate's transform leads from the video to the tensor."""
    forward = np.array([*(list(row) for row in transform), [0, 0, 1]])
    left, top, right, bottom = box
    x, y, _ = np.linalg.solve(forward, [[left, right, left, right], [top, top, bottom, bottom], [1, 1, 1, 1]])
    return x.min(), y.min(), x.max(), y.max()


def print_boxes(pipeline: Gst.Pipeline) -> None:
    sink, resize = map(pipeline.get_by_name, ["sink", "resize"])
    while True:
        sample = sink.emit("try-pull-sample", Gst.SECOND // 10)
        if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            raise message.parse_error()[0]
        if sample:
            buffer = sample.get_buffer()
            with buffer.map(Gst.MapFlags.READ) as mapped:
                boxes = detect(np.ndarray((3, SIDE, SIDE), np.uint8, mapped.data))
            for box in boxes:
                edges = " ".join(f"{edge:.0f}" for edge in map_back(box, resize.get_property("transform")))
                print(f"{buffer.pts / Gst.SECOND:.2f} s: box {edges}")
        elif sink.get_property("eos"):
            return


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Gst.init([])
    address = sys.argv[1]
    try:
        pipeline = Gst.parse_launch(PIPELINE)
        pipeline.get_by_name("source").set_property(
            "uri", address if Gst.uri_is_valid(address) else Gst.filename_to_uri(address)
        )
        # A failure here is posted on the bus too, with its reason.
        pipeline.set_state(Gst.State.PLAYING)
        try:
            print_boxes(pipeline)
        finally:
            pipeline.set_state(Gst.State.NULL)
    except GLib.Error as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
