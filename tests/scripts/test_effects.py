"""The samples of cudablend and cudahistogram."""

import math
import re
import statistics

from workbench import CAMERA, H264, SAMPLES, Workbench, footage, main

READING = r"([\d.]+) s  \[(.{19})\] +(\S+) EV  clipped: +([\d.]+)% black, +([\d.]+)% white"


class Effects(Workbench):
    def write_clip(self, name, frames, width=32, height=18, rate=10):
        """Each frame is given as its gray levels, which repeat across it."""
        raw = b"".join(
            bytes(level for level in levels for _ in "RGB") * (width * height // len(levels)) for levels in frames
        )
        (self.folder / "raw").write_bytes(raw)
        parse = f"rawvideoparse format=rgb width={width} height={height} framerate={rate}/1"
        self.launch(f"filesrc location=raw ! {parse} ! pngenc ! qtmux ! filesink location=clip")
        return (self.folder / "clip").rename(self.folder / name)

    def test_crossfade(self):
        first = self.write_clip("first ! é.mov", [[40]] * 35)
        second = self.write_clip("second.mov", [[240 - 10 * i] for i in range(20)], width=64, height=36, rate=5)
        self.execute(SAMPLES / "crossfade", first, second)

        levels = [statistics.mean(frame) for frame in self.screen()]
        self.assertEqual(len(levels), 35)
        for i, level in enumerate(levels):
            alpha = min(max((i - 10) / 20, 0), 1)
            overlay = 240 - 10 * ((i - 10) // 2)
            self.assertAlmostEqual(level, 40 + alpha * (overlay - 40), delta=1.5, msg=f"frame {i}")

    def test_h264_with_sound(self):
        self.require_h264()
        video = f"{footage('format=I420', 'num-buffers=15')} ! {H264}"
        sound = "audiotestsrc num-buffers=60 ! mulawenc"
        self.launch(f"qtmux name=mux ! filesink location=clip.mov {sound} ! mux. {video} ! mux.")

        self.assertEqual(len(re.findall(READING, self.execute(SAMPLES / "exposure-meter", "clip.mov"))), 3)
        self.execute(SAMPLES / "crossfade", "clip.mov", "clip.mov")
        self.assertEqual(len(self.screen()), 15)

    def test_crossfade_without_one_of_its_files(self):
        for files in ("absent.mp4", "landscape.png"), ("landscape.png", "absent.mp4"):
            self.assertIn("not found", self.execute(SAMPLES / "crossfade", *files, status=1))

    def test_exposure_meter(self):
        scenes = [[117], [62], [160], [0, 117, 117, 117, 117, 117, 255, 255], [0]]
        clip = self.write_clip("scenes ! é.mov", [scene for scene in scenes for _ in range(5)])
        readings = re.findall(READING, self.execute(SAMPLES / "exposure-meter", clip))

        self.assertEqual(
            [
                (float(time), scale.index("#"), float(stops), float(low), float(high))
                for time, scale, stops, low, high in readings
            ],
            [(0, 9, 0, 0, 0), (0.5, 3, -2, 0, 0), (1, 12, 1, 0, 0), (1.5, 9, 0, 12.5, 25), (2, 0, -math.inf, 100, 0)],
        )

    def test_exposure_meter_in_limited_range_at_ten_bits(self):
        self.env["CF_TEST_CAMERA"] = (
            "videotestsrc pattern=solid-color foreground-color=0xff757575 num-buffers=1 ! "
            "capsfilter caps=video/x-raw,format=P010_10LE,colorimetry=bt709"
        )
        [reading] = re.findall(READING, self.execute(SAMPLES / "exposure-meter", f"v4l2://{CAMERA}"))
        self.assertAlmostEqual(float(reading[2]), 0, delta=0.1)

    def test_exposure_meter_without_its_file(self):
        self.assertIn("not found", self.execute(SAMPLES / "exposure-meter", "absent.mp4", status=1))


if __name__ == "__main__":
    main()
