"""The program behind samples/demo.sh. The script itself is run by test_installation.py."""

import array
import functools
import http.server
import struct
import threading

from workbench import (
    BACKEND,
    CAMERA,
    CAMERA_CAPS,
    FOR_JPEG,
    HEIGHT,
    LANDSCAPE,
    SAMPLES,
    WIDTH,
    Workbench,
    distance,
    footage,
    main,
)

DEMO = SAMPLES / "dehaze-demo"
DIVIDER = 4
ON_ITS_SIDE = "videoflip video-direction=90l"


class Demo(Workbench):
    def dehaze(self, name, status=0):
        return self.execute(DEMO, name, ".", status=status)

    def png_size(self, name):
        return struct.unpack(">II", (self.folder / name).read_bytes()[16:24])

    def assert_comparison(self, name, caps, width=WIDTH, height=HEIGHT):
        self.assertEqual(self.png_size(name), (2 * width + DIVIDER, height))
        (before,) = self.frames(name, f"videocrop right={width + DIVIDER}")
        self.assertLess(distance(before, self.undehazed(caps)), 4)
        self.assert_dehazed(self.frames(name, f"videocrop left={width + DIVIDER}"))

    def make_phone_video(self, frames):
        """With sound, stored on its side, and marked to be turned clockwise."""
        self.require("audiotestsrc", "opusenc", "vp8enc")
        self.launch(
            f"qtmux name=mux faststart=true ! filesink location=phone.mov "
            f"{footage(FOR_JPEG, f'num-buffers={frames}')} ! {ON_ITS_SIDE} ! jpegenc ! mux. "
            f"audiotestsrc num-buffers={frames} samplesperbuffer=4410 ! audio/x-raw,format=S16LE,rate=44100 ! mux."
        )
        path = self.folder / "phone.mov"
        data = path.read_bytes()
        upright = struct.pack(">9i2I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30, HEIGHT << 16, WIDTH << 16)
        turned = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30) + upright[36:]
        self.assertIn(upright, data)
        path.write_bytes(data.replace(upright, turned))
        return path

    def test_picture(self):
        name = '-my fog: "é" ! 100%'
        (self.folder / f"{name}.png").hardlink_to(self.folder / "landscape.png")
        self.assertRegex(self.dehaze(f"{name}.png"), f"Dehazed 1 frame on the {BACKEND} backend")
        self.assertEqual(self.png_size(f"{name}-dehazed.png"), (WIDTH, HEIGHT))
        self.assert_dehazed(self.frames(f"{name}-dehazed.png"))
        self.assert_comparison(f"{name}-before-after.png", "format=RGB")

    def test_photo_is_turned_upright(self):
        self.require("jpegparse")
        jpeg = self.decode(LANDSCAPE, f"video/x-raw,{FOR_JPEG} ! {ON_ITS_SIDE} ! jpegenc")
        exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)
        segment = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
        (self.folder / "photo.jpg").write_bytes(jpeg[:2] + segment + jpeg[2:])
        self.dehaze("photo.jpg")
        self.assert_comparison("photo-before-after.png", FOR_JPEG)

    def test_video_keeps_its_sound_and_orientation(self):
        self.assertIn("Dehazed 10 frames", self.dehaze(self.make_phone_video(10)))
        self.assert_dehazed(self.frames("phone-dehazed.webm"), at_least=10)
        self.assert_comparison("phone-before-after.png", FOR_JPEG)

        source = "filesrc location=phone-dehazed.webm ! matroskademux ! opusdec ! audioconvert ! audioresample"
        sound = array.array("h", self.decode(source, "audio/x-raw,format=S16LE,channels=1,rate=8000"))
        self.assertAlmostEqual(len(sound) / 8000, 1, delta=0.05)
        self.assertAlmostEqual(max(sound) / 32768, 0.8, delta=0.15)

    def test_http(self):
        self.require("souphttpsrc")
        self.make_phone_video(10)
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=self.folder)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.addCleanup(server.shutdown)
            self.dehaze(f"http://127.0.0.1:{server.server_port}/phone.mov?size=small")
        self.assert_dehazed(self.frames("phone-dehazed.webm"), at_least=10)

    def record_until_interrupted(self, address, name):
        self.require("opusenc", "vp8enc")
        demo = self.start(DEMO, address, ".")
        self.wait_until(demo, lambda: "frames (Ctrl-C" in demo.printed())
        self.interrupt(demo)
        self.assert_dehazed(self.frames(f"{name}-dehazed.webm"))

    def test_usb_camera(self):
        self.record_until_interrupted(CAMERA, "video-stand-in")
        self.assert_comparison("video-stand-in-before-after.png", CAMERA_CAPS, 480 * WIDTH // HEIGHT, 480)

    def test_rtsp_camera(self):
        self.record_until_interrupted(self.start_rtsp_camera(), "camera")

    def test_truncated_video(self):
        path = self.make_phone_video(40)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
        self.assertRegex(self.dehaze(path, status=1), "ends early|incomplete")

    def test_unusable_inputs(self):
        self.require("audiotestsrc")
        (self.folder / "empty.mp4").touch()
        (self.folder / "notes.txt").write_text("Fog until noon.\n" * 10)
        self.launch("audiotestsrc num-buffers=2 ! qtmux ! filesink location=sound.mov")
        reasons = {
            "absent.mp4": "no such file",
            ".": "neither a regular file nor a camera",
            "empty.mp4": "no data",
            "notes.txt": "text file",
            "sound.mov": "no picture or video",
        }
        for name, reason in reasons.items():
            self.assertRegex(self.dehaze(name, status=1), f"Cannot dehaze {name}: .*{reason}")
        self.assertEqual(list(self.folder.glob("*-dehazed.*")), [])


if __name__ == "__main__":
    main()
