"""gst-dehaze on photos: they keep their format, their bits and their metadata."""

import array
import json
import shutil
import struct

from app_bench import FOG, AppBench

from workbench import HEIGHT, WIDTH, distance, main

TAGS = {
    "EXIF:DateTimeOriginal": "2021:11:05 07:30:00",
    "EXIF:Model": "Fogcam 2",
    "EXIF:GPSLatitude": 46.5,
    "EXIF:GPSLatitudeRef": "N",
    "XMP:Title": "Brume à l'aube",
}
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


def colour_profile():
    """The least that is one: a header and a description."""
    text = b"desc\0\0\0\0" + struct.pack(">I", 8) + b"Fog RGB\0" + bytes(range(200))
    tags = struct.pack(">I4sII", 1, b"desc", 144, len(text))
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x3I", 144 + len(text), 0x02100000, b"mntr", b"RGB ", b"XYZ ", b"acsp", 63190, 65536, 54061
    )
    return header.ljust(128, b"\0") + tags + text


def cmyk_jpeg():
    """8x8 and flat: each of the four inks has one block with no coefficients."""

    def segment(marker, body):
        return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body

    one_code = b"\1" + bytes(15) + b"\0"
    return b"".join([
        b"\xff\xd8", segment(0xEE, b"Adobe\0\x64\0\0\0\0\0"), segment(0xDB, b"\0" + b"\1" * 64),
        segment(0xC0, b"\x08\0\x08\0\x08\x04" + b"".join(bytes([ink, 0x11, 0]) for ink in b"CMYK")),
        segment(0xC4, b"\0" + one_code + b"\x10" + one_code),
        segment(0xDA, b"\x04C\0M\0Y\0K\0\0\x3f\0"), b"\0\xff\xd9",
    ])  # fmt: skip


class Photos(AppBench):
    def make(self, photos):
        (self.folder / "in").mkdir(exist_ok=True)
        self.ffmpeg("-i landscape.png" + "".join(f" {options} in/{name}" for name, options in photos.items()))

    def require_exif(self):
        if "EXIF: yes" not in self.version:
            self.skipTest("gst-dehaze was built without Exiv2")
        if not shutil.which("exiftool"):
            self.skipTest("there is no exiftool")

    def tags(self, *names):
        return json.loads(self.output_of("exiftool", "-json", "-n", "-G", "-binary", *names))

    def assert_kept(self, photos):
        if "EXIF: yes" not in self.version:
            photos = {name: options for name, options in photos.items() if ".tif" not in name}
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

    def test_metadata_and_colour_profile(self):
        self.require_exif()
        names = ["a.jpg", "a.png", "a.tif", "a.webp"]
        self.make(dict.fromkeys(names, ""))
        (self.folder / "fog.icc").write_bytes(colour_profile())
        settings = [f"-{tag}={value}" for tag, value in TAGS.items()]
        self.output_of("exiftool", "-overwrite_original", *settings, "-ICC_Profile<=fog.icc", "in")
        self.dehaze("in", "-o", "out")
        self.dehaze("in/a.tif", "-o", "out/from-tiff.jpg")
        self.dehaze("in/a.jpg", "-o", "out/from-jpeg.tif")
        results = self.tags("-all", "-ICC_Profile", "out")
        self.assertEqual(len(results), 6)
        profile = self.tags("-ICC_Profile", "in/a.jpg")[0]["ICC_Profile:ICC_Profile"]
        for tags in results:
            with self.subTest(tags["SourceFile"]):
                self.assertEqual({tag: tags.get(tag) for tag in TAGS}, TAGS)
                self.assertEqual(tags.get("ICC_Profile:ICC_Profile"), profile)
                self.assert_dehazed(self.frames(tags["SourceFile"]))

    def test_orientation(self):
        self.require_exif()
        self.make({f"{number}.png": f"-vf {turns[0]}" for number, turns in TURNS.items()})
        self.output_of("exiftool", "-overwrite_original", "-n", "-Orientation<BaseName", "in")
        self.dehaze("in", "-o", "kept")
        self.dehaze("in", "-o", "upright", "--size", f"{WIDTH}x{WIDTH}")
        self.dehaze("landscape.png")
        self.assertEqual(sorted(tags["EXIF:Orientation"] for tags in self.tags("kept")), list(TURNS))
        self.assertEqual({tags["EXIF:Orientation"] for tags in self.tags("upright")}, {1})
        # Without their tags, FFmpeg shows them as they are stored.
        self.output_of("exiftool", "-overwrite_original", "-all=", "kept")
        expected = self.pixels("landscape-dehazed.png")
        for number, turns in TURNS.items():
            self.assertEqual(self.pixels(f"kept/{number}.png", turns[1]), expected, number)
            self.assertEqual(self.pixels(f"upright/{number}.png"), expected, number)

    def test_phone_photo_with_attachments(self):
        self.make({"a.jpg": "-q:v 2", "preview.jpg": "-s 80x44"})
        photo, preview = ((self.folder / "in" / name).read_bytes() for name in ["a.jpg", "preview.jpg"])
        (self.folder / "a.jpg").write_bytes(photo + preview + b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 40)
        self.dehaze("a.jpg")
        self.assertEqual(self.size("a-dehazed.jpg"), (WIDTH, HEIGHT))

    def test_refusals(self):
        self.make({"wide.jpg": "-s 17000x16", "whole.jpg": "-q:v 2"})
        self.ffmpeg(f"{FOG} -frames:v 5 -f mjpeg sequence.jpg")
        (self.folder / "cmyk.jpg").write_bytes(cmyk_jpeg())
        for name, source in [("half.jpg", "in/whole.jpg"), ("half.png", "landscape.png")]:
            data = (self.folder / source).read_bytes()
            (self.folder / name).write_bytes(data[: len(data) // 2])
        for name in ["IMG_1.HEIC", "IMG_2.NEF"]:
            shutil.copy(self.folder / "landscape.png", self.folder / name)
        reasons = {
            "in/wide.jpg": "17000x16, and the limit is 16384",
            "cmyk.jpg": "in CMYK",
            "sequence.jpg": "sequence of pictures",
            "half.jpg": "Cannot decode",
            "half.png": "Cannot decode",
            "IMG_1.HEIC": "HEIF",
            "IMG_2.NEF": "raw file",
        }
        for name, reason in reasons.items():
            with self.subTest(name):
                self.refuse(f"Cannot dehaze {name}: .*{reason}", name)

    def test_tiffs(self):
        self.require_exif()
        self.ffmpeg("-i landscape.png -dpi 300 print.tif")
        self.dehaze("print.tif")
        self.assertEqual(self.tags("print-dehazed.tif")[0]["EXIF:XResolution"], 300)
        for tag, reason in [
            ("Compression=7", "as JPEG"),
            ("TileWidth=64", "tiles"),
            ("PhotometricInterpretation=5", "CMYK"),
        ]:
            self.output_of("exiftool", "-n", f"-{tag}", "-o", f"{tag}.tif", "print.tif")
            self.refuse(reason, f"{tag}.tif")

        self.ffmpeg("-i landscape.png pages.tif")
        data = bytearray((self.folder / "pages.tif").read_bytes())
        (first,) = struct.unpack_from("<I", data, 4)
        link = first + 2 + 12 * struct.unpack_from("<H", data, first)[0]
        second = data[first : link + 4]
        struct.pack_into("<I", data, link, len(data))
        (self.folder / "pages.tif").write_bytes(data + second)
        self.refuse("several pages", "pages.tif")


if __name__ == "__main__":
    main()
