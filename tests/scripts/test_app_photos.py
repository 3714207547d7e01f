"""gst-dehaze on photos: they keep their format and their bits, or are converted or refused."""

import array
import functools
import shutil
import struct

from app_bench import FOG, QuietHandler
from photo_bench import PhotoBench, jpeg_segment, png, png_chunks, tiff, tiff_tags

from workbench import WIDTH, distance, main

# What makes the landscape into the stored picture for each EXIF orientation, and what undoes that.
TURNS = {
    2: ("hflip", "hflip"),
    3: ("hflip,vflip", "hflip,vflip"),
    4: ("vflip", "vflip"),
    5: ("transpose=cclock_flip", "transpose=cclock_flip"),
    6: ("transpose=cclock", "transpose=clock"),
    7: ("transpose=clock_flip", "transpose=clock_flip"),
    8: ("transpose=clock", "transpose=cclock"),
}
ALPHA_RAMP = "format=gbrap,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='255-X/4'"


def cmyk_jpeg():
    """8x8 and flat: each of the four inks has one block with no coefficients."""

    one_code = b"\1" + bytes(15) + b"\0"
    return b"".join([
        b"\xff\xd8", jpeg_segment(0xEE, b"Adobe\0\x64\0\0\0\0\0"), jpeg_segment(0xDB, b"\0" + b"\1" * 64),
        jpeg_segment(0xC0, b"\x08\0\x08\0\x08\x04" + b"".join(bytes([ink, 0x11, 0]) for ink in b"CMYK")),
        jpeg_segment(0xC4, b"\0" + one_code + b"\x10" + one_code),
        jpeg_segment(0xDA, b"\x04C\0M\0Y\0K\0\0\x3f\0"), b"\0\xff\xd9",
    ])  # fmt: skip


class Photos(PhotoBench):
    def assert_kept(self, photos):
        self.make(photos)
        self.dehaze("in", "-o", "out")
        for name in photos:
            with self.subTest(name):
                before, after = self.video(f"in/{name}"), self.video(f"out/{name}")
                for field in ["codec_name", "pix_fmt", "width", "height"]:
                    self.assertEqual(after[field], before[field])
                if "gray" not in name:
                    self.assert_dehazed(self.frames(f"out/{name}"))

    def test_formats(self):
        self.assert_kept({
            "a.jpg": "-q:v 2 -pix_fmt yuvj420p",
            "a.png": "",
            "odd.JPEG": "-q:v 2 -pix_fmt yuvj422p -s 319x181",
            "a.bmp": "",
            "a.tif": "",
            "a.webp": "-quality 95 -pix_fmt yuv420p",
            "lossless.webp": "-lossless 1 -pix_fmt bgra",
            "gray.png": "-pix_fmt gray",
            "gray16.tiff": "-pix_fmt gray16le",
            "png-by-another-name.jpg": "-c:v png",
        })  # fmt: skip

    def test_alpha(self):
        self.assert_kept({"a.png": f'-vf "{ALPHA_RAMP}" -pix_fmt rgba', "gray.png": f'-vf "{ALPHA_RAMP}" -pix_fmt ya8'})
        for name in ["a.png", "gray.png"]:
            before, after = (self.pixels(f"{folder}/{name}", "null", "rgba")[3::4] for folder in ["in", "out"])
            self.assertEqual(after, before)

    def test_sixteen_bits(self):
        deep = "-vf format=gbrp16le,gblur=sigma=0.7"
        self.assert_kept(
            {
                "a.png": f"{deep} -pix_fmt rgb48be",
                "a.tif": f"{deep} -pix_fmt rgb48le",
                "b.png": f"{deep} -pix_fmt rgba64be",
            }
        )
        self.assertGreater(len(set(array.array("H", self.pixels("out/a.png", "null", "rgb48le")))), 10000)
        self.dehaze("in/a.png", "--strength=0", "-o", "same.png")
        self.assertEqual(self.pixels("same.png", "null", "rgb48le"), self.pixels("in/a.png", "null", "rgb48le"))

    def test_palette(self):
        self.make({"a.png": "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse"})
        self.dehaze("in/a.png", "-o", "a.png")
        self.assertEqual(self.video("a.png")["pix_fmt"], "rgb24")
        self.assert_dehazed(self.frames("a.png"))

    def test_jpeg_shows_no_loss(self):
        self.make({"a.jpg": "-q:v 2 -pix_fmt yuvj420p"})
        self.dehaze("in/a.jpg", "--strength=0", "-o", "same.jpg")
        self.assertLess(distance(self.pixels("same.jpg"), self.pixels("in/a.jpg")), 1)
        self.dehaze("landscape.png", "--strength=0", "-o", "converted.jpg")
        self.assertLess(distance(self.pixels("converted.jpg"), self.pixels("landscape.png")), 1.5)

    def test_orientation(self):
        self.make({f"{number}.png": f"-vf {turns[0]}" for number, turns in TURNS.items()})
        self.exiftool("-overwrite_original", "-Orientation<BaseName", "in")
        self.dehaze("in", "-o", "kept")
        self.dehaze("in", "-o", "upright", "--size", f"{WIDTH}x{WIDTH}")
        self.dehaze("landscape.png")
        self.assertEqual(sorted(tags["EXIF:Orientation"] for tags in self.tags("kept")), list(TURNS))
        self.assertEqual({tags["EXIF:Orientation"] for tags in self.tags("upright")}, {1})
        # Without their tags, FFmpeg shows them as they are stored.
        self.exiftool("-overwrite_original", "-all=", "kept")
        expected = self.pixels("landscape-dehazed.png")
        for number, turns in TURNS.items():
            self.assertEqual(self.pixels(f"kept/{number}.png", turns[1]), expected, number)
            self.assertEqual(self.pixels(f"upright/{number}.png"), expected, number)

    def test_refusals(self):
        kinds = ["jpg", "png", "tif", "webp", "bmp", "ppm"]
        self.make({"wide.jpg": "-s 17000x16"} | {f"whole.{kind}": "" for kind in kinds})
        self.ffmpeg(f"{FOG} -frames:v 5 -f mjpeg sequence.jpg")
        self.ffmpeg(f"{FOG} -vf hue=h=n*40 -frames:v 3 -c:v libwebp_anim moving.webp")
        for kind in kinds:
            data = self.read(f"in/whole.{kind}")
            self.write(f"half.{kind}", data[: len(data) // 2])
        shutil.copy(self.folder / "landscape.png", self.folder / "IMG_2.NEF")
        page = 0, [[(1, 2, 3)]]
        self.write("pages.tif", tiff([page, page]))
        self.write("signed.tif", tiff([page], tags={339: (3, [2, 2, 2])}))
        self.write("lab.tif", tiff([page], tags={262: (3, [8])}))
        self.write("raw.tif", tiff([page], tags={50706: (1, [1, 4, 0, 0])}))
        reasons = {
            "in/wide.jpg": "17000x16, and the limit is 16384",
            "sequence.jpg": "sequence of pictures",
            "moving.webp": "animated",
            "IMG_2.NEF": "raw file",
            "raw.tif": "raw file",
            "pages.tif": "several pages",
            "signed.tif": "signed",
            "lab.tif": "Lab",
        } | {f"half.{kind}": "Cannot decode" for kind in kinds}
        for name, reason in reasons.items():
            with self.subTest(name):
                self.refuse(f"Cannot dehaze {name}: .*{reason}", name)
        self.refuse("A photo cannot become a clip", "landscape.png", "-o", "a.mp4")

    def test_conversions(self):
        self.make({"deep.png": f'-vf "{ALPHA_RAMP}" -pix_fmt rgba64be'})
        losses = {
            "tif": set(),
            "jpg": {"alpha", "16-bit depth"},
            "webp": {"16-bit depth"},
            "bmp": {"16-bit depth"},
            "ppm": {"alpha"},
            "pgm": {"alpha", "color"},
        }
        for kind, lost in losses.items():
            with self.subTest(kind):
                self.assertEqual(self.left_out("in/deep.png", "--strength=0", "-o", f"a.{kind}"), lost)
                # On the left it is opaque.
                before, after = (self.pixels(name, "crop=4:ih:0:0", "gray") for name in ["in/deep.png", f"a.{kind}"])
                self.assertLess(distance(before, after), 3)
        self.write("clear.png", png([[(0, 0, 0, 0)] * 8] * 8))
        self.dehaze("clear.png", "-o", "white.jpg")
        self.assertEqual(set(self.pixels("white.jpg")), {255})

    def test_colors_that_the_result_cannot_describe_become_srgb(self):
        """A linear 18% is 117 with a gamma of 2.2, and BT.2020's green is beyond that of sRGB."""
        self.write("linear.png", png([[(11796,) * 3] * 8] * 8, 16, gAMA=struct.pack(">I", 100000)))
        self.dehaze("linear.png", "--strength=0", "-o", "linear.bmp")
        self.assertEqual(set(self.pixels("linear.bmp")), {117})
        self.write("wide.png", png([[(120, 180, 120)] * 8] * 8, cICP=bytes([9, 13, 0, 1])))
        self.assertEqual(self.left_out("wide.png", "--strength=0", "-o", "wide.bmp"), {"HDR or wide gamut"})
        self.assertLess(self.pixels("wide.bmp")[0], 90)
        self.assertEqual(self.left_out("wide.png", "--strength=0", "-o", "same.png"), set())
        self.assertEqual(png_chunks(self.read("same.png"))["cICP"], bytes([9, 13, 0, 1]))
        self.assertEqual(self.pixels("same.png"), self.pixels("wide.png"))

    def test_cmyk(self):
        rgb = self.pixels("landscape.png")
        inks = []
        for pixel in zip(rgb[0::3], rgb[1::3], rgb[2::3], strict=True):
            left = (255 + max(pixel)) // 2
            inks.append((*(255 - round(255 * light / left) for light in pixel), 255 - left))
        self.write("a.tif", tiff([(0, [inks[at : at + WIDTH] for at in range(0, len(inks), WIDTH)])], colors="cmyk"))
        self.assertEqual(self.left_out("a.tif", "--strength=0", "-o", "a.jpg"), set())
        self.write("flat.jpg", cmyk_jpeg())
        self.dehaze("a.tif", "a.jpg", "flat.jpg")
        self.assertEqual(self.left_out("a.jpg", "-o", "rgb.png"), {"CMYK"})
        self.assertEqual(tiff_tags(self.read("a-dehazed.tif"))[262], [5])
        self.assertEqual(
            [tags["File:ColorComponents"] for tags in self.tags("a-dehazed.jpg", "flat-dehazed.jpg")], [4, 4]
        )
        for name in ["a-dehazed.tif", "a-dehazed.jpg", "rgb.png"]:
            self.assert_dehazed(self.frames(name))

    def test_cmyk_with_a_profile(self):
        """libvips's own profile is that of a press."""
        self.require_program("vips")
        self.output_of("vips", "icc_export", "landscape.png", "a.tif", "--output-profile=cmyk")
        self.assertEqual(self.left_out("a.tif", "--strength=0", "-o", "same.tif"), set())
        self.assertEqual(self.pixels("same.tif"), self.pixels("a.tif"))
        for options in [[], ["--size=160x90"]]:
            self.dehaze("a.tif", "--overwrite", *options)
            self.assertEqual(tiff_tags(self.read("a-dehazed.tif"))[262], [5])
            self.output_of("vips", "icc_transform", "a-dehazed.tif", "shown.png", "srgb", "--embedded")
            self.assert_dehazed(self.frames("shown.png"))

    def test_overviews_and_georeferencing(self):
        rows = [[(x * y,) for x in range(16)] for y in range(16)]
        geo = {
            33550: (12, [0.5, 0.5, 0]),
            33922: (12, [0, 0, 0, 5e5, 4e6, 0]),
            34735: (3, [1, 1, 0, 1, 3072, 0, 1, 32611]),
        }
        self.write("map.tif", tiff([(0, rows), (1, [[(9,)] * 8] * 8)], colors="gray", order=">", tags=geo))
        self.assertEqual(self.left_out("map.tif", "-o", "same.tif"), {"overviews"})
        tags = tiff_tags(self.read("same.tif"))
        self.assertEqual({tag: tags[tag] for tag in geo}, {tag: values for tag, (_, values) in geo.items()})
        self.assertIn("georeferencing", self.left_out("map.tif", "--size=8x8", "-o", "small.tif"))
        self.assertNotIn(33550, tiff_tags(self.read("small.tif")))

    def require_heif(self):
        if "HEIC and AVIF: yes" not in self.version:
            self.skipTest("gst-dehaze was built without libheif")
        self.require_program("heif-enc")

    def test_heic_and_avif(self):
        self.require_heif()
        self.make({"a.jpg": "-q:v 2", "deep.png": f'-vf "{ALPHA_RAMP}" -pix_fmt rgba64be'})
        self.exiftool("-overwrite_original", "-Model=Fogcam", "-XMP:Title=Fog", "in/a.jpg")
        inputs = {"a.HEIC": "-t 64 in/a.jpg", "a.avif": "in/a.jpg", "deep.heic": "-p chroma=444 in/deep.png"}
        for name, line in inputs.items():
            self.output_of("heif-enc", "-q", "80", *line.split(), "-o", name)
        self.assertEqual(self.left_out(*inputs, "-o", "out"), {"thumbnail"})
        self.dehaze(*inputs, "--strength=0", "-o", "same")
        wanted = [
            "-Model",
            "-Title",
            "-MajorBrand",
            "-ImageSize",
            "-ChromaFormat",
            "-BitDepthLuma",
            "-AuxiliaryImageType",
        ]
        for name in inputs:
            with self.subTest(name):
                result = name.replace(".", "-dehazed.")
                before, after = ({**tags, "SourceFile": ""} for tags in self.tags(*wanted, name, f"out/{result}"))
                self.assertEqual(after, before)
                for path in [name, f"out/{result}", f"same/{result}"]:
                    self.output_of("heif-convert", path, f"{path}.png")
                self.assertLess(distance(self.pixels(f"same/{result}.png"), self.pixels(f"{name}.png")), 1.5)
                if "deep" not in name:
                    self.assert_dehazed(self.frames(f"out/{result}.png"))

    def test_hdr_stays_hdr_through_heic_and_avif(self):
        self.require_heif()
        hlg = bytes([9, 18, 0, 1])
        self.write("a.png", png([[(20000, 30000, 40000)] * 64] * 64, 16, cICP=hlg))
        self.assertEqual(self.left_out("a.png", "--strength=0", "-o", "a.heic"), {"16-bit depth"})
        self.assertEqual(self.left_out("a.heic", "--strength=0", "-o", "a.avif"), set())
        self.assertEqual(self.left_out("a.avif", "--strength=0", "-o", "b.png"), set())
        self.assertEqual(png_chunks(self.read("b.png"))["cICP"], hlg)
        self.assertLess(distance(self.pixels("b.png"), self.pixels("a.png")), 1)
        self.assertEqual(self.left_out("a.avif", "-o", "a.jpg") & {"HDR or wide gamut"}, {"HDR or wide gamut"})

    def test_heic_becomes_jpeg_without_an_encoder(self):
        self.require_heif()
        self.require_program("cc")
        self.output_of("heif-enc", "landscape.png", "-o", "in/a.HEIC")
        self.make({"a.jpg": ""})
        self.write("none.c", b"int heif_have_encoder_for_format (int format) { return 0; }")
        self.output_of("cc", "-shared", "-fPIC", "none.c", "-o", "none.so")
        self.env["LD_PRELOAD"] = f"{self.env.get('LD_PRELOAD', '')} ./none.so"
        self.env["ASAN_OPTIONS"] = f"{self.env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        self.assertIn("in/a.HEIC: it became a JPEG", self.dehaze("in", "-o", "out"))
        self.assertIn("2 skipped", self.dehaze("in", "-o", "out"))
        self.assertEqual(self.video("out/a.HEIC.jpg")["codec_name"], "mjpeg")
        self.assert_dehazed(self.frames("out/a.HEIC.jpg"))

    def test_url(self):
        self.make({"a.jpg": "-q:v 2"})
        self.write("in/snapshot", self.read("landscape.png"))
        url = self.serve_http(functools.partial(QuietHandler, directory=self.folder / "in"))
        self.dehaze(f"{url}/a.jpg", f"{url}/snapshot")
        self.assert_dehazed(self.frames("a-dehazed.jpg") + self.frames("snapshot-dehazed.png"))


if __name__ == "__main__":
    main()
