"""gst-dehaze with NVDEC, where there is a GPU, and with FFmpeg's h264_nvenc over a stand-in driver."""

import os
import re

import nvenc_stand_in
from app_bench import FOG, TONE, X264, AppBench

from workbench import APP, distance, main

CONSTANT_QUANTISER = 0
ON_GPU = "--backend=cuda"
MOVING = "-vf rotate=t/9"


class Drivers(AppBench):
    def setUp(self):
        super().setUp()
        self.env["G_MESSAGES_DEBUG"] = "gst-dehaze"
        self.backend = ON_GPU if nvenc_stand_in.has_gpu() else "--backend=auto"

    def require_gpu(self):
        if not nvenc_stand_in.has_gpu():
            self.assertNotIn("CF_REQUIRE_GPU", os.environ)
            self.skipTest("there is no GPU")

    def crossings(self, printed):
        return tuple(map(int, re.search(r"Bus: (\d+) uploads, (\d+) downloads", printed).groups()))

    def assert_as_on_the_cpu(self, name, *options):
        """Returns what it prints on the GPU."""
        extension = name.rpartition(".")[2]
        printed = self.dehaze(name, ON_GPU, "--overwrite", "-o", f"gpu.{extension}", *options)
        self.dehaze(name, "--backend=cpu", "--overwrite", "-o", f"cpu.{extension}", *options)
        for ours, theirs in zip(self.frames(f"gpu.{extension}"), self.frames(f"cpu.{extension}"), strict=True):
            self.assertLess(distance(ours, theirs), 1.5)
        return printed


class Nvenc(Drivers):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        nvenc_stand_in.build(cls.pictures, APP)

    def setUp(self):
        super().setUp()
        self.env["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(self.pictures), os.environ.get("LD_LIBRARY_PATH")]))

    def encode(self, *arguments):
        printed = self.dehaze(self.backend, "--overwrite", *arguments)
        if re.search("API version|encoded by libx264$", printed, re.MULTILINE):
            self.skipTest("this FFmpeg has no h264_nvenc for these headers")
        self.assertIn("encoded by h264_nvenc", printed)
        return printed

    def times(self, name):
        packets = self.probe(name, "-select_streams", "v", "-show_packets")["packets"]
        return [float(packet["pts_time"]) for packet in packets]

    def test_frames_keep_their_times(self):
        clips = {
            "even.mp4": "-r 30",
            "ntsc.mkv": "-r 30000/1001",
            "uneven.mov": "-vf settb=1/1000,setpts=N*N*7+N*20 -enc_time_base 1:1000 -vsync vfr",
        }
        for name, options in clips.items():
            with self.subTest(name):
                self.ffmpeg(f"{FOG} {options} -frames:v 14 {X264} {name}")
                self.encode(name, "-o", f"out-{name}")
                times = self.times(f"out-{name}")
                self.assertNotEqual(times, sorted(times), "there are no B-frames")
                self.assertEqual(sorted(times), sorted(self.times(name)))
                self.assert_dehazed(self.frames(f"out-{name}"), at_least=14)

    def test_quality_has_no_limit_on_its_bit_rate(self):
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        self.assertIn(f"mode {CONSTANT_QUANTISER}, quantiser 18,", self.encode("a.mp4"))
        self.assertIn(f"mode {CONSTANT_QUANTISER}, quantiser 14,", self.encode("a.mp4", "--quality=100"))

    def test_what_nvenc_would_lose_goes_to_software(self):
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        self.encode("a.mp4")
        for pixels in ["yuv420p10le", "yuv422p"]:
            self.ffmpeg(f"{FOG} -frames:v 2 {X264} -pix_fmt {pixels} {pixels}.mp4")
            printed = self.dehaze(self.backend, f"{pixels}.mp4")
            self.assertIn(f"encoded by libx264 (NVENC is not used for {pixels})", printed)
            self.assertEqual(self.video(f"{pixels}-dehazed.mp4")["pix_fmt"], pixels)

    def test_camera_has_a_limit_on_its_bit_rate(self):
        self.ffmpeg(f"{FOG} -t 1 {X264} a.mp4")
        self.assertIn("limit 300000, 10 frames", self.encode("a.mp4", "--record=kept", "--bitrate=300k"))
        self.assert_dehazed(self.frames(next(self.folder.glob("kept/*/*.mkv"))), at_least=10)

    def test_frames_stay_on_the_gpu(self):
        self.require_gpu()
        self.ffmpeg(f"{FOG} {TONE} -t 4 {MOVING} {X264} a.mp4")
        for options, uploads in [([], 0), (["--angle=5", "--size=256x256", "--compare", "--logo=landscape.png"], 1)]:
            printed = self.assert_as_on_the_cpu("a.mp4", *options)
            self.assertIn("decoded by NVDEC, encoded by h264_nvenc", printed)
            self.assertIn("40 frames, 40 in CUDA memory", printed)
            self.assertEqual(self.crossings(printed), (uploads, 0))


class Nvdec(Drivers):
    def setUp(self):
        super().setUp()
        self.require_gpu()

    def test_codecs(self):
        clips = {
            "h264.mp4": X264,
            "full.mkv": "-c:v libx264 -pix_fmt yuvj420p",
            "hevc.mp4": "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le",
            "vp9.webm": "-c:v libvpx-vp9 -cpu-used 8 -crf 20 -b:v 0 -pix_fmt yuv420p",
            "av1.mkv": "-c:v libaom-av1 -cpu-used 8 -crf 20 -pix_fmt yuv420p",
            "mpeg2.ts": "-c:v mpeg2video -r 25 -q:v 2 -flags +ildct+ilme",
        }
        self.ffmpeg(FOG + "".join(f" {MOVING} {options} -frames:v 9 {name}" for name, options in clips.items()))
        for name in clips:
            with self.subTest(name):
                printed = self.assert_as_on_the_cpu(name)
                if name == "av1.mkv" and "NVDEC refused it: Hardware is lacking" in printed:
                    self.skipTest("this GPU has no decoder for AV1")
                self.assertIn("decoded by NVDEC", printed)
                self.assertEqual(self.crossings(printed), (0, 0 if "_nvenc" in printed else 9))

    def test_refusal_is_named_and_loses_no_frame(self):
        self.ffmpeg(f"{FOG} -frames:v 9 {X264} -pix_fmt yuv444p a.mp4 -frames:v 9 {X264} -s 32x18 tiny.mp4")
        self.assertIn("decoded by h264 (NVDEC is not used for yuv444p)", self.assert_as_on_the_cpu("a.mp4"))
        self.assertIn("decoded by h264 (NVDEC refused it", self.assert_as_on_the_cpu("tiny.mp4"))

    def test_size_changes(self):
        pieces = [self.ffmpeg(f"{FOG} -t 1 -s {size} {X264} -f mpegts -") for size in ["320x180", "192x256", "640x360"]]
        (self.folder / "a.ts").write_bytes(b"".join(pieces))
        self.assertIn("decoded by NVDEC", self.assert_as_on_the_cpu("a.ts"))

    def test_log_downloads_nothing(self):
        self.ffmpeg(f"{FOG} -t 2 {X264} a.mp4")
        self.assertEqual(self.crossings(self.dehaze(ON_GPU, "a.mp4", "--log=haze.csv")), (0, 0))
        self.assertRegex((self.folder / "haze.csv").read_text(), r",a\.mp4,0\.[1-9]")

    def test_short_clip_does_not_wait_for_the_gpu(self):
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        self.assertIn("on the cpu backend", self.dehaze("a.mp4"))


if __name__ == "__main__":
    main()
