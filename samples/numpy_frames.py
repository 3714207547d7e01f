#!/usr/bin/env python3
"""Dehazes NumPy arrays. They go through cudadehaze's own pool, which is pinned memory when there is a GPU.

    with Dehazer(width, height) as dehazer:
        clear = dehazer.process(hazy)  # of the shape (height, width, 3), in RGB

On Debian and Ubuntu it needs python3-numpy, and python3-gst-1.0, without which a mapped buffer is only a copy.
"""

import contextlib
from collections.abc import Iterator

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import Gst, GstVideo  # noqa: E402

PIPELINE = "appsrc name=source format=time ! cudadehaze name=dehaze ! appsink name=sink sync=false async=false"


class Dehazer(contextlib.AbstractContextManager["Dehazer"]):
    def __init__(self, width: int, height: int, rate: int = 30) -> None:
        Gst.init([])
        caps = Gst.Caps.from_string(f"video/x-raw,format=RGB,width={width:d},height={height:d},framerate={rate:d}/1")
        self.shape = (height, width, 3)
        # Rows are padded to four bytes.
        self.stride = GstVideo.VideoInfo.new_from_caps(caps).stride[0]
        self.period = Gst.SECOND // rate
        self.time = 0
        self.pipeline = Gst.parse_launch(PIPELINE)
        self.source, self.element, self.sink = map(self.pipeline.get_by_name, ["source", "dehaze", "sink"])
        self.source.set_property("caps", caps)
        self.pipeline.set_state(Gst.State.PLAYING)
        self.raise_any_error()
        self.pool = self.ask_for_pool(caps)

    def __exit__(self, *exception: object) -> None:
        self.pipeline.set_state(Gst.State.NULL)
        self.pool.set_active(False)

    def raise_any_error(self) -> None:
        message = self.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
        if message:
            raise message.parse_error()[0]

    def ask_for_pool(self, caps: Gst.Caps) -> Gst.BufferPool:
        """appsrc does not ask for a pool, so ask in its place, once the element knows the caps."""
        pad = self.source.get_static_pad("src")
        pad.push_event(Gst.Event.new_stream_start("arrays"))
        pad.push_event(Gst.Event.new_caps(caps))
        query = Gst.Query.new_allocation(caps, True)
        if not pad.peer_query(query) or query.get_n_allocation_pools() == 0:
            raise ValueError(f"cudadehaze does not take {caps.to_string()}")
        pool = query.parse_nth_allocation_pool(0).pool
        pool.set_active(True)
        return pool

    @contextlib.contextmanager
    def as_array(self, buffer: Gst.Buffer, flags: Gst.MapFlags) -> Iterator[NDArray[np.uint8]]:
        """The array is the buffer's memory, and must not outlive the block."""
        with buffer.map(flags) as mapped:
            yield np.ndarray(self.shape, np.uint8, mapped.data, strides=(self.stride, 3, 1))

    def process(self, frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Frames are taken as one video, over which the estimate of the haze is smoothed."""
        if frame.shape != self.shape or frame.dtype != np.uint8:
            raise ValueError(f"A frame must be uint8 of the shape {self.shape}")
        buffer = self.pool.acquire_buffer(None).buffer
        with self.as_array(buffer, Gst.MapFlags.WRITE) as pixels:
            pixels[:] = frame
        buffer.pts, buffer.duration = self.time, self.period
        self.time += self.period
        self.source.emit("push-buffer", buffer)

        while not (sample := self.sink.emit("try-pull-sample", Gst.SECOND // 10)):
            self.raise_any_error()
        # Mapping waits until the GPU is done.
        with self.as_array(sample.get_buffer(), Gst.MapFlags.READ) as pixels:
            return pixels.copy()


def main() -> None:
    width, height = 641, 360
    tiles = np.random.default_rng(1).integers(0, 200, (height // 8, width // 8 + 1, 3))
    scene = tiles.repeat(8, axis=0).repeat(8, axis=1)[:, :width]
    transmission = np.linspace(0.05, 0.65, height)[:, None, None]
    hazy = (scene * transmission + 220 * (1 - transmission)).astype(np.uint8)

    with Dehazer(width, height) as dehazer:
        for _ in range(30):
            clear = dehazer.process(hazy)
        stats = dehazer.element.get_property("stats")
    frames, staged, backend = map(stats.get_value, ["frames", "staged", "backend"])
    print(f"Contrast {hazy.std():.0f} became {clear.std():.0f}")
    print(f"{frames} frames, {staged} of them staged, backend {backend}")


if __name__ == "__main__":
    main()
