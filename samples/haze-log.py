#!/usr/bin/env python3
"""Prints, as CSV, the haze and its colour for each second of a video or a camera.

    haze-log.py FILE | v4l2:///dev/videoN | rtsp://...

It fails when a camera is lost. On Debian and Ubuntu it needs python3-gi and gir1.2-gstreamer-1.0.
"""

import contextlib
import sys
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

# With no strength the element only measures, and no frame comes back from the GPU.
PIPELINE = "uridecodebin name=source ! cudadehaze strength=0 post-messages=true interval=1000000000 ! fakesink"
LONGEST_SILENCE = 10


def print_messages(pipeline: Gst.Pipeline, is_local_file: bool) -> None:
    """Returns at the end of a file, and raises the pipeline's error if it has one."""
    wanted = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR
    print("seconds,haze,airlight")
    last_heard = time.monotonic()
    while True:
        # Python sees Ctrl-C only between waits.
        message = pipeline.get_bus().timed_pop_filtered(100 * Gst.MSECOND, wanted)
        if message is None:
            if not is_local_file and time.monotonic() - last_heard > LONGEST_SILENCE:
                sys.exit(f"The camera was lost: it has sent nothing for {LONGEST_SILENCE} s.")
            continue
        if message.type == Gst.MessageType.EOS:
            if not is_local_file and pipeline.query_duration(Gst.Format.TIME).duration <= 0:
                sys.exit("The camera was lost: its stream has ended.")
            return
        if message.type == Gst.MessageType.ERROR:
            raise message.parse_error()[0]
        if message.has_name("cudadehaze"):
            last_heard = time.monotonic()
            fields = message.get_structure()
            seconds = fields.get_value("running-time") / Gst.SECOND
            haze = fields.get_value("haze")
            colour = fields.get_value("airlight") & 0xFFFFFF
            print(f"{seconds:.2f},{haze:.3f},#{colour:06x}", flush=True)


def log_haze(address: str) -> None:
    uri = address if Gst.uri_is_valid(address) else Gst.filename_to_uri(address)
    pipeline = Gst.parse_launch(PIPELINE)
    pipeline.get_by_name("source").set_property("uri", uri)
    # A failure here is posted on the bus too, with its reason.
    pipeline.set_state(Gst.State.PLAYING)
    try:
        print_messages(pipeline, uri.startswith("file:"))
    finally:
        pipeline.set_state(Gst.State.NULL)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Gst.init([])
    try:
        with contextlib.suppress(KeyboardInterrupt):
            log_haze(sys.argv[1])
    except GLib.Error as error:
        sys.exit(error.message)


if __name__ == "__main__":
    main()
