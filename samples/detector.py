#!/usr/bin/env python3
"""Feeds a detector from a foggy video, and prints its boxes in the video's own pixels.

    detector.py FILE | v4l2:///dev/videoN | rtsp://...

It needs the cudafilters package and GStreamer's bindings: see docs/python.md.
"""

import sys
from typing import Any

import gi
import numpy as np

import cudafilters

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

# With video/x-raw(memory:CUDAMemory) here, the frame and its tensor are PyTorch's, and never leave the GPU.
PIPELINE = (
    "uridecodebin name=source ! cudadehaze ! cudahistogram equalize=clahe post-messages=false"
    " ! video/x-raw,format=NV12 ! appsink name=sink sync=false max-buffers=2"
)

Box = tuple[float, float, float, float]


def detect(batch: Any) -> list[Box]:
    """Put your model here. This one finds what is red, as left, top, right and bottom."""
    red, green, blue = batch[0]
    rows, columns = np.nonzero(red - np.maximum(green, blue) > 0.45)
    return [(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)] if rows.size else []


def print_boxes(pipeline: Gst.Pipeline) -> None:
    sink = pipeline.get_by_name("sink")
    while True:
        sample = sink.emit("try-pull-sample", Gst.SECOND // 10)
        if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            raise message.parse_error()[0]
        if sample:
            batch, (matrix,) = cudafilters.to_tensor(cudafilters.from_sample(sample), size=(640, 640))
            for left, top, right, bottom in detect(batch):
                edges = " ".join(f"{edge:.0f}" for edge in [*matrix @ (left, top, 1), *matrix @ (right, bottom, 1)])
                print(f"{sample.get_buffer().pts / Gst.SECOND:.2f} s: box {edges}")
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
