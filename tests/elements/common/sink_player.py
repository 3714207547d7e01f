"""Plays a launch line as a player does: it pauses, switches the element `e` on and off, and seeks."""

import itertools
import sys
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

PATIENCE = 30 * Gst.SECOND


def play_to_end(pipeline):
    pipeline.set_state(Gst.State.PLAYING)
    message = pipeline.get_bus().timed_pop_filtered(PATIENCE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
    if not message or message.type == Gst.MessageType.ERROR:
        sys.exit(str(message.parse_error()) if message else "it hangs")


def play(line, name, *values):
    def switch(pad, info):
        number = next(numbers)
        if number % 4 == 0:
            Gst.util_set_object_arg(element, name, values[number // 4 % len(values)])
        return Gst.PadProbeReturn.OK

    pipeline, numbers = Gst.parse_launch(line), itertools.count()
    element = pipeline.get_by_name("e")
    element.get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, switch)
    pipeline.set_state(Gst.State.PAUSED)
    pipeline.get_state(PATIENCE)
    # The queue fills, so that the decoder lets go of some frames, which are then changed in place.
    time.sleep(0.1)
    play_to_end(pipeline)
    for flags, start in (Gst.SeekFlags.KEY_UNIT, 0), (Gst.SeekFlags.ACCURATE, Gst.SECOND // 2):
        if not pipeline.seek_simple(Gst.Format.TIME, Gst.SeekFlags.FLUSH | flags, start):
            sys.exit("the seek failed")
        play_to_end(pipeline)
    print(next(numbers), "frames")
    pipeline.set_state(Gst.State.NULL)


Gst.init(None)
for case in sys.argv[1:]:
    play(*case.split("|"))
