"""The embedding samples."""

import re
import signal
import subprocess
import sys
from pathlib import Path

from workbench import (
    BACKEND,
    CAMERA,
    CAMERA_CAPS,
    LANDSCAPE,
    PATIENCE,
    SAMPLES,
    SOURCE,
    THUMBNAIL,
    Workbench,
    distance,
    footage,
    main,
)

# The sample must give the bytes that gst-launch-1.0 gave, from an array that is not contiguous.
NUMPY_CHECK = """
import sys, numpy, numpy_frames
width = int(sys.argv[1])
hazy, clear = (
    numpy.fromfile(name, numpy.uint8).reshape(180, -1)[:, : 3 * width].reshape(180, width, 3)
    for name in ["hazy.rgb", "clear.rgb"]
)
with numpy_frames.Dehazer(width, 180) as dehazer:
    result = dehazer.process(numpy.asfortranarray(hazy))
    dehazer.process(numpy.zeros_like(hazy))
assert (result == clear).all() and (result != hazy).any()
"""


class Samples(Workbench):
    def make_clip(self, frames):
        return self.make_jpeg_clip(frames).rename(self.folder / "fog ! é.mov")

    def test_viewer(self):
        viewer = self.start(SAMPLES / "viewer", f"v4l2://{CAMERA}", stdin=subprocess.PIPE)
        hazy = self.undehazed(CAMERA_CAPS)

        def press(keys):
            viewer.stdin.write(keys)
            viewer.stdin.flush()

        with viewer.stdin:
            report = rf"[1-9]\d*\.\d fps, haze 0\.[1-9]\d, backend {BACKEND}"
            self.wait_until(viewer, lambda: re.search(report, viewer.printed()))
            self.assert_dehazed(self.screen())
            press(b"+" + b"-" * 12)
            self.wait_until(viewer, lambda: distance(self.screen()[-1], hazy) < 4)
            press(b"vv")
            self.wait_until(viewer, lambda: distance(self.screen()[-1][0::3], self.screen()[-1][2::3]) < 2)
            press(b"q")
        self.assertRegex(self.finish(viewer), r"(?s)strength 1\.1.*strength 0\.0.*view split.*view transmission")

    def test_viewer_without_its_file(self):
        self.assertIn("not found", self.execute(SAMPLES / "viewer", "absent.mp4", status=1))

    def test_device_frame(self):
        program = SAMPLES / "device-frame"
        if BACKEND != "cuda" and not (program.exists() and Path("/dev/nvidiactl").exists()):
            self.skipTest("it needs a GPU")
        self.assert_sample_dehazes_on_the_device(program)

    def test_appsrc_appsink(self):
        printed = self.execute(SAMPLES / "appsrc-appsink")
        contrasts = [int(number) for number in re.findall(r"contrast (\d+)", printed)]
        self.assertEqual(len(contrasts), 60)
        drawn = (200 - 10) * 0.35
        self.assertGreater(min(contrasts), 1.2 * drawn)
        self.assertRegex(printed, f"60 frames, 0 of them staged, backend {BACKEND}")

    def test_cameras_outlive_one_that_fails(self):
        self.require("autovideosink")
        self.env["CF_TEST_CAMERA"] = footage("format=YUY2", "is-live=true num-buffers=8")
        printed = self.execute(SAMPLES / "cameras", f"v4l2://{CAMERA}", "absent.mp4", self.make_clip(6), status=1)
        self.assertRegex(printed, "camera 2: .*not found")
        for number in 1, 3:
            self.assertRegex(printed, rf"camera {number}: haze 0\.[1-9]")
            self.assertRegex(printed, rf"camera {number}: ended after [1-8] frames, backend {BACKEND}")
        self.assert_dehazed(self.screen(), at_least=2)

    def test_cameras_over_rtsp(self):
        url = self.start_rtsp_camera().url
        cameras = self.start(SAMPLES / "cameras", url, url)
        self.wait_until(cameras, lambda: all(f"camera {n}: haze" in cameras.printed() for n in (1, 2)))
        self.wait_until(cameras, self.screen)
        self.assert_dehazed(self.screen())

    def find_python(self, modules="gi"):
        check = f"import {modules}; gi.require_version('Gst', '1.0'); from gi.repository import Gst"
        pythons = [sys.executable, "/usr/bin/python3"]
        python = next((p for p in pythons if self.start("env", p, "-c", check).wait(PATIENCE) == 0), None)
        if not python:
            self.skipTest(f"no Python has {modules} with GStreamer's bindings")
        return python

    def test_haze_log_fails_when_its_camera_is_lost(self):
        python = self.find_python()
        cameras = [self.start_rtsp_camera() for _ in range(2)]
        logs = [self.start(python, SOURCE / "samples/haze-log.py", camera.url) for camera in cameras]
        for camera, log, end in zip(cameras, logs, [signal.SIGSTOP, signal.SIGKILL], strict=True):
            self.wait_until(log, lambda log=log: "#" in log.printed())
            camera.send_signal(end)
        self.assertIn("sent nothing", self.finish(logs[0], status=1))
        self.finish(logs[1], status=1)

    def test_haze_log(self):
        python = self.find_python()
        script = SOURCE / "samples/haze-log.py"
        rows = [line.split(",") for line in self.execute(python, script, self.make_clip(25)).splitlines()]
        self.assertEqual([row[0] for row in rows], ["seconds", "0.00", "1.00", "2.00"])
        for _, haze, colour in rows[1:]:
            self.assertGreater(float(haze), 0.1)
            self.assertLess(distance(bytes.fromhex(colour[1:]), [204, 209, 217]), 25)
        self.assertIn("not found", self.execute(python, script, "absent.mp4", status=1))

    def test_numpy_arrays_of_any_width(self):
        python = self.find_python("gi, numpy")
        self.env["PYTHONPATH"] = str(SOURCE / "samples")
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"
        self.assertRegex(
            self.execute(python, SOURCE / "samples/numpy_frames.py"), f"0 of them staged, backend {BACKEND}"
        )
        for width in [317, 318, 320]:
            caps = f"video/x-raw,format=RGB,width={width},height=180"
            self.launch(
                f"{LANDSCAPE} ! {caps} ! tee name=t ! queue ! filesink location=hazy.rgb"
                " t. ! queue ! cudadehaze ! filesink location=clear.rgb"
            )
            self.execute(python, "-c", NUMPY_CHECK, str(width))

    def test_look_around(self):
        """Dragging left by a quarter of a view of 90 degrees turns right, and dragging down looks up."""
        self.require("autovideosink")
        self.env["CF_TEST_CAMERA"] = footage("format=YUY2", "is-live=true")
        self.env["CF_TEST_MOUSE"] = "move 10 10,press 640 360,move 320 520,release 320 520,move 0 0"
        sample = self.start(SAMPLES / "look-around", "equirectangular", f"v4l2://{CAMERA}")
        self.wait_until(sample, lambda: len(self.screen()) >= 8)
        self.assertEqual(re.findall(r"pan=.*", sample.printed()), ["pan=22.50 tilt=11.25 fov=90.00"])
        view = "cudawarp lens=equirectangular pan=22.5 tilt=11.25 fov=90 ! video/x-raw,width=1280,height=720"
        expected = self.decode(f"{footage('format=YUY2', 'num-buffers=1')} ! {view}", THUMBNAIL)
        self.assertLess(distance(self.screen()[-1], expected), 1)
        self.assertGreater(distance(self.screen()[0], expected), 3)


if __name__ == "__main__":
    main()
