"""Runs programs in an empty folder, with the generated landscape and stand-ins for hardware."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["CF_TEST_BUILD"]).resolve()
SAMPLES = BUILD / "samples"
STAND_INS = BUILD / "tests/scripts"
APP = BUILD / "app/gst-dehaze"
PLUGIN = BUILD / "plugin/libgstcudafilters.so"

PATIENCE = 60
EXIT_SKIPPED = 77
BACKEND = "cuda" if os.environ.get("CF_REQUIRE_GPU") else "(cpu|cuda)"
WIDTH, HEIGHT = 320, 180

# Pictures are compared at this size, at which compression hardly shows. The least width keeps a coarser scaler
# upstream from doing the work.
THUMBNAIL = (
    "videoconvert ! video/x-raw,format=RGB,width=[64,16384]"
    " ! videoscale method=bilinear2 add-borders=false ! video/x-raw,width=32,height=18"
)
THUMBNAIL_SIZE = 32 * 18 * 3

LANDSCAPE = "filesrc location=landscape.png ! pngdec ! videoconvert ! videoscale"
H264 = "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10"
# jpegenc converts nothing, and JPEG is full-range BT.601.
FOR_JPEG = "format=I420,colorimetry=1:4:0:0"
SCREEN = f"{THUMBNAIL} ! filesink location=screen.rgb sync=true append=true buffer-mode=unbuffered"
CAMERA = "/dev/video-stand-in"
CAMERA_CAPS = "format=YUY2,width=640,height=480"


def footage(caps, options):
    """A launch line for the landscape as a video, with the options of imagefreeze."""
    return f"{LANDSCAPE} ! video/x-raw,{caps} ! imagefreeze {options} ! capsfilter caps=video/x-raw,framerate=10/1"


def distance(a, b):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True)) / len(a)


def split_thumbnails(data):
    ends = range(THUMBNAIL_SIZE, len(data) + 1, THUMBNAIL_SIZE)
    return [data[end - THUMBNAIL_SIZE : end] for end in ends]


class Workbench(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.pictures = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.pictures)
        size = [f"--width={WIDTH}", f"--height={HEIGHT}"]
        subprocess.run([BUILD / "tools/landscape/hazy-landscape", *size, cls.pictures], check=True)
        cls.references = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        shutil.copy(self.pictures / "landscape.png", self.folder)
        self.env = os.environ | {
            "LC_ALL": "C.UTF-8",
            "no_proxy": "127.0.0.1",
            "TMPDIR": str(self.folder),
            "GST_PLUGIN_PATH": f"{PLUGIN.parent}:{STAND_INS}",
            "GST_REGISTRY": str(STAND_INS / "registry.bin"),
            "CF_TEST_CAMERA": footage(CAMERA_CAPS, "is-live=true"),
            "CF_TEST_SCREEN": SCREEN,
        }

    def execute(self, *command, status=0, **options):
        """Returns all that the command prints."""
        process = self.start(*command, **options)
        return self.finish(process, status)

    def start(self, *command, stdin=subprocess.DEVNULL, cwd=None):
        with tempfile.NamedTemporaryFile(dir=self.pictures, delete=False) as log:
            process = subprocess.Popen(
                command, cwd=cwd or self.folder, env=self.env, stdin=stdin, stdout=log, stderr=log
            )
        process.printed = lambda: Path(log.name).read_text(errors="replace")
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, patience=PATIENCE):
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            self.fail(f"{process.args} hangs:\n{process.printed()}")
        self.assertEqual(process.returncode, status, process.printed())
        self.assertNotRegex(process.printed(), r"-(CRITICAL|WARNING) \*\*")
        return process.printed()

    def wait_until(self, process, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertIsNone(process.poll(), process.printed())
            self.assertLess(time.monotonic(), deadline, process.printed())
            time.sleep(0.05)

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        return self.finish(process)

    def launch(self, line):
        return self.execute("gst-launch-1.0", *shlex.split(line))

    def has_element(self, name):
        return self.start("gst-inspect-1.0", "--exists", name).wait(PATIENCE) == 0

    def require(self, *elements):
        for name in elements:
            if not self.has_element(name):
                self.skipTest(f"there is no {name}")

    def can_decode_h264(self):
        return any(map(self.has_element, ["avdec_h264", "nvh264dec", "openh264dec"]))

    def require_h264(self):
        self.require("x264enc")
        if not self.can_decode_h264():
            self.skipTest("there is no H.264 decoder")

    def make_jpeg_clip(self, frames):
        self.launch(f"{footage(FOR_JPEG, f'num-buffers={frames}')} ! jpegenc ! qtmux ! filesink location=fog.mov")
        return self.folder / "fog.mov"

    def start_rtsp_camera(self, port=0, credentials=()):
        """Returns its process, which has a `url`. Like most real ones, it has sound."""
        if not (STAND_INS / "rtsp-camera").exists():
            self.skipTest("gstreamer-rtsp-server was not found")
        self.require_h264()
        video = f"{footage('format=I420', 'is-live=true')} ! {H264} ! rtph264pay name=pay0"
        sound = "audiotestsrc is-live=true ! mulawenc ! rtppcmupay name=pay1"
        server = self.start(STAND_INS / "rtsp-camera", f"( {video} {sound} )", str(port), *credentials)
        self.wait_until(server, lambda: "/camera" in server.printed())
        server.url = server.printed().split()[-1]
        return server

    def decode(self, source, into):
        self.launch(f"{source} ! {into} ! filesink location=decoded")
        return (self.folder / "decoded").read_bytes()

    def frames(self, path, then="identity"):
        source = f"uridecodebin uri={(self.folder / path).as_uri()} ! videoconvert ! {then}"
        return split_thumbnails(self.decode(source, THUMBNAIL))

    def screen(self):
        path = self.folder / "screen.rgb"
        return split_thumbnails(path.read_bytes()) if path.exists() else []

    def hazy_and_clear(self):
        if not self.references:
            names = ["landscape.png", "landscape-clear.png"]
            type(self).references = [self.frames(self.pictures / name)[0] for name in names]
        return self.references

    def undehazed(self, caps):
        """The landscape in this format. Converting and scaling alone move it by several levels."""
        return self.decode(footage(caps, "num-buffers=1"), THUMBNAIL)

    def assert_dehazed(self, frames, at_least=1):
        """Each frame is clearly nearer to the ground truth than the input is."""
        hazy, clear = self.hazy_and_clear()
        self.assertGreaterEqual(len(frames), at_least)
        for frame in frames:
            self.assertLess(distance(frame, clear), 0.8 * distance(hazy, clear))

    def assert_sample_dehazes_on_the_device(self, program):
        self.decode(LANDSCAPE, "video/x-raw,format=RGB")
        printed = self.execute("sh", "-c", f'"$0" {WIDTH} {HEIGHT} <decoded >clear.rgb', program)
        self.assertRegex(printed, r"haze 0\.[1-9]")
        raw = f"filesrc location=clear.rgb ! rawvideoparse format=rgb width={WIDTH} height={HEIGHT}"
        self.assert_dehazed([self.decode(raw, THUMBNAIL)])


def main():
    """Reports as the C suites do."""
    result = unittest.main(exit=False, verbosity=2).result
    for test, reason in result.skipped:
        print(f"Skipped {test.id().split('.')[-1]}: {reason}")
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    print(f"Checks: {result.testsRun}, Failures: {len(failed)}, Errors: 0")
    if not result.wasSuccessful():
        sys.exit(1)
    if len(result.skipped) == result.testsRun:
        sys.exit(EXIT_SKIPPED)
