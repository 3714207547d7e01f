"""Runs gst-dehaze. FFmpeg's programs and ExifTool make its inputs and read its results."""

import http.server
import json
import shlex
import shutil
import subprocess
import threading
import unittest
from pathlib import Path

from workbench import APP, Workbench, distance, split_thumbnails

FOG = "-loop 1 -framerate 10 -i landscape.png"
TONE = "-f lavfi -i sine=r=48000"
X264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"


def resident_kib(process, field="VmRSS"):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class AppBench(Workbench):
    @classmethod
    def setUpClass(cls):
        if not APP.exists():
            raise unittest.SkipTest("gst-dehaze was not built")
        if not shutil.which("ffmpeg"):
            raise unittest.SkipTest("there is no ffmpeg")
        super().setUpClass()
        cls.version = subprocess.run([APP, "--version"], check=True, capture_output=True, text=True).stdout

    def dehaze(self, *arguments, status=0):
        return self.execute(APP, *arguments, status=status)

    def refuse(self, reason, *arguments, status=1):
        """It fails for that reason, and leaves every file as it was."""
        before = self.contents()
        self.assertRegex(self.dehaze(*arguments, status=status), reason)
        self.assertEqual(self.contents(), before)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def output_of(self, *command):
        result = subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def ffmpeg(self, line, *more):
        return self.output_of("ffmpeg", "-v", "error", "-y", *shlex.split(line), *more)

    def probe(self, name, *options):
        command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", *options]
        return json.loads(self.output_of(*command, f"file:{name}"))

    def video(self, name):
        return self.probe(name, "-select_streams", "v:0", "-count_frames")["streams"][0]

    def size(self, name):
        video = self.video(name)
        return video["width"], video["height"]

    def pixels(self, name, filters="null", pixel_format="rgb24"):
        """Of every frame, as a player shows it."""
        return self.ffmpeg(
            "-i", f"file:{name}", "-map", "0:v:0", "-vsync", "passthrough", "-vf", filters,
            "-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", pixel_format, "-f", "rawvideo", "-",
        )  # fmt: skip

    def frames(self, path, then="null"):
        return split_thumbnails(self.pixels(path, f"{then},scale=32:18:flags=area+accurate_rnd+full_chroma_int"))

    def assert_hazy(self, frames):
        self.assertLess(distance(frames[0], self.hazy_and_clear()[0]), 3)

    def assert_comparison(self, name):
        self.assert_hazy(self.frames(name, "crop=iw/2:ih:0:0"))
        self.assert_dehazed(self.frames(name, "crop=iw/2:ih:iw/2:0"))

    def serve_http(self, handler):
        """Returns the URL."""
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"
