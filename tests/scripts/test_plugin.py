"""The plugin's file, as GStreamer's own tools and elements meet it."""

import re
from pathlib import Path

from workbench import BACKEND, HEIGHT, PLUGIN, STAND_INS, WIDTH, Workbench, footage, main

ELEMENTS = [
    f"cuda{name}" for name in ["blend", "color", "dehaze", "denoise", "histogram", "rangeimage", "rotate", "warp"]
]
STOCK_PROPERTIES = {"name", "parent", "qos"}
UNITS = r"(?i)pixel|second|degree|metre|threads|number|factor|multipl|share|fraction|unit|0xAARRGGBB|\b0\b.* \b1\b"


class Plugin(Workbench):
    def make_clip(self):
        """In H.264 if there is a decoder, since a GPU's gives CUDAMemory."""
        if not self.can_decode_h264():
            return self.make_jpeg_clip(5)
        self.launch(f"{footage('format=I420', 'num-buffers=1')} ! filesink location=frame")
        return Path(self.execute(STAND_INS / "write-h264", "frame", str(WIDTH), str(HEIGHT)))

    def test_exports_only_its_entry_points(self):
        symbols = self.execute("nm", "--dynamic", "--defined-only", "--format=just-symbols", PLUGIN).split()
        self.assertEqual(symbols, ["gst_plugin_cudafilters_get_desc", "gst_plugin_cudafilters_register"])

    def test_needs_no_nvidia_library_to_load(self):
        self.assertNotRegex(self.execute("readelf", "--dynamic", PLUGIN), r"NEEDED.*\[lib(cuda|nv|npp)")

    def test_properties_are_explained_with_their_units(self):
        self.assertEqual(re.findall(r"(?m)^  (cuda\w+):", self.execute("gst-inspect-1.0", "cudafilters")), ELEMENTS)
        for element in ELEMENTS:
            text = self.execute("gst-inspect-1.0", element).partition("Element Properties:")[2]
            properties = re.findall(r"(?m)^  ([a-z][\w-]*) *: (.*)\n +flags: .*\n +(.*)", text)
            self.assertIn("backend", [name for name, _, _ in properties])
            for name, description, kind in properties:
                with self.subTest(element=element, property=name):
                    if name not in STOCK_PROPERTIES:
                        self.assertGreaterEqual(len(description.split()), 3)
                    if "Range:" in kind:
                        self.assertRegex(description, UNITS)

    def test_first_pipeline_of_the_readme(self):
        self.make_clip().rename(self.folder / "fog")
        # Before GStreamer 1.24, FFmpeg's decoder ranks as high.
        self.env["GST_PLUGIN_FEATURE_RANK"] = "nvh264dec:MAX"
        sink = "autovideosink" if self.has_element("autovideosink") else "screen"
        printed = self.launch(f"-v filesrc location=fog ! decodebin ! cudadehaze ! videoconvert ! {sink}")
        self.assert_dehazed(self.screen())
        if BACKEND == "cuda":
            self.assertNotIn("Using the CPU", printed)
            self.assertEqual("nvh264dec" in printed, self.has_element("nvh264dec"))

    def test_playbin_video_filter(self):
        clip = self.make_clip()
        for player in "playbin", "playbin3":
            with self.subTest(player):
                (self.folder / "screen.rgb").unlink(missing_ok=True)
                self.launch(f"{player} uri={clip.as_uri()} video-filter=cudadehaze")
                self.assert_dehazed(self.screen())

    def test_loads_beside_nvcodec(self):
        """Without a GPU nvcodec has no elements, but it loads."""
        found = self.start("gst-inspect-1.0", "nvcodec")
        if found.wait() != 0:
            self.skipTest("there is no nvcodec")
        nvcodec = re.search(r"Filename +(.*)", found.printed())[1]
        around = "cudaupload ! {} ! cudadownload" if self.has_element("cudaupload") else "{}"
        line = f"{footage('format=NV12', 'num-buffers=2')} ! {around.format('cudadehaze')} ! screen"
        for order in f"{nvcodec},{PLUGIN}", f"{PLUGIN},{nvcodec}":
            self.execute("gst-launch-1.0", f"--gst-plugin-load={order}", *line.split())
        self.assert_dehazed(self.screen(), at_least=2)


if __name__ == "__main__":
    main()
