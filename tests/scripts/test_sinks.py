"""Real video sinks on a virtual screen, behind a decoder that pads its rows, with seeks and live changes."""

import re
import shutil
from pathlib import Path

from workbench import H264, SOURCE, Workbench, footage, main

PYTHON = "/usr/bin/python3"
FRAMES = 12
# Each is switched between passing frames on and changing them.
SWITCHES = [
    ("cudadehaze name=e", "strength|0|1"),
    ("cudacolor name=e", "saturation|1|0"),
    ("cudarotate name=e", "angle|0|5"),
    ("cudarotate name=e", "video-direction|identity|90r"),
    ("cudawarp name=e", "roll|0|5"),
    ("cudahistogram name=e", "draw|none|overlay"),
    ("cudablend name=e videotestsrc ! video/x-raw,width=40,height=30 ! e.overlay e.src", "alpha|0|1"),
]


class Sinks(Workbench):
    def setUp(self):
        super().setUp()
        if not shutil.which("Xvfb"):
            self.skipTest("there is no Xvfb")
        if not Path(PYTHON).exists() or self.start(PYTHON, "-c", "from gi.repository import Gst").wait() != 0:
            self.skipTest("there is no python3-gi")
        self.require("x264enc", "avdec_h264")
        clip = footage("format=I420,width=360,height=200,pixel-aspect-ratio=1/1", f"num-buffers={FRAMES}")
        self.launch(f"{clip} ! {H264} ! mp4mux ! filesink location=clip.mp4")
        screen = self.start("Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "640x480x24")
        self.addCleanup(screen.wait)
        self.addCleanup(screen.terminate)
        self.wait_until(screen, lambda: re.search(r"(?m)^\d+\n", screen.printed()))
        self.env |= {"DISPLAY": ":" + re.search(r"(?m)^\d+$", screen.printed())[0], "GST_GL_WINDOW": "x11"}

    def play_into(self, sink):
        source = "filesrc location=clip.mp4 ! qtdemux ! avdec_h264 ! queue"
        cases = [f"{source} ! {line} ! {sink} sync=false|{switch}" for line, switch in SWITCHES]
        printed = self.execute(PYTHON, "-B", SOURCE / "tests/elements/common/sink_player.py", *cases)
        shown = [int(count) for count in re.findall(r"(?m)^(\d+) frames", printed)]
        self.assertEqual(len(shown), len(SWITCHES), printed)
        self.assertGreaterEqual(min(shown), 2 * FRAMES, printed)

    def test_glimagesink(self):
        self.require("glimagesink")
        self.play_into("glimagesink")

    def test_ximagesink(self):
        self.require("ximagesink")
        self.play_into("ximagesink")


if __name__ == "__main__":
    main()
