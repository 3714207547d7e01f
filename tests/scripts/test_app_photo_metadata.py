"""A photo keeps all that it holds beside its pixels, or a note names what it has lost."""

import random
import shutil
import struct

from photo_bench import PhotoBench, color_profile, jpeg_segment, png, png_chunks

from workbench import HEIGHT, WIDTH, main

TAGS = {
    "EXIF:DateTimeOriginal": "2021:11:05 07:30:00",
    "EXIF:Model": "Fogcam 2",
    "EXIF:GPSLatitude": 46.5,
    "EXIF:GPSLatitudeRef": "N",
    "XMP:Title": "Brume à l'aube",
}
APP1, APP5, COMMENT = 0xE1, 0xE5, 0xFE
PHONE_XMP = b"""http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:GCamera="http://ns.google.com/photos/1.0/camera/" xmlns:Container="http://ns.google.com/photos/1.0/container/"
 hdrgm:Version="1.0" GCamera:MotionPhoto="1" xmp:Rating="4">
<Container:Directory><rdf:Seq><rdf:li>GainMap</rdf:li></rdf:Seq></Container:Directory>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


class Metadata(PhotoBench):
    def test_only_a_whole_panorama_wraps(self):
        def dehazed(*options):
            self.dehaze("landscape.png", "--overwrite", *options)
            return self.pixels("landscape-dehazed.png")

        if not shutil.which("exiftool"):
            self.skipTest("there is no exiftool")
        plain, wrapped = dehazed(), dehazed("--set=wrap=true")
        self.assertNotEqual(plain, wrapped)
        self.execute("exiftool", "-XMP-GPano:ProjectionType=equirectangular", "landscape.png")
        self.assertTrue(dehazed() == wrapped and dehazed("--set=wrap=false") == plain)
        for full, expected in [(WIDTH, wrapped), (2 * WIDTH, plain)]:
            widths = [f"-XMP-GPano:CroppedAreaImageWidthPixels={WIDTH}", f"-XMP-GPano:FullPanoWidthPixels={full}"]
            self.execute("exiftool", *widths, "landscape.png")
            self.assertTrue(dehazed() == expected)

    def test_metadata_and_color_profile(self):
        names = ["a.jpg", "a.png", "a.tif", "a.webp"]
        self.make(dict.fromkeys(names, ""))
        (self.folder / "fog.icc").write_bytes(color_profile())
        settings = [f"-{tag}={value}" for tag, value in TAGS.items()]
        self.exiftool("-overwrite_original", *settings, "-ICC_Profile<=fog.icc", "in")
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

    def test_iptc_and_dots_per_inch(self):
        self.make({"a.jpg": ""})
        self.exiftool(
            "-overwrite_original", "-IPTC:By-line=Somebody", "-JFIF:XResolution=300", "-JFIF:YResolution=300",
            "-JFIF:ResolutionUnit=1", "in/a.jpg",
        )  # fmt: skip
        route = ["in/a.jpg", "a.jpg", "a.png", "b.png", "a.tif", "b.tif", "b.jpg"]
        for source, result in zip(route, route[1:], strict=False):
            self.assertLessEqual(self.left_out(source, "-o", result), {"comment"})
        for tags in self.tags(*route):
            self.assertEqual(tags["IPTC:By-line"], "Somebody")
            dots = tags.get("JFIF:XResolution") or tags.get("EXIF:XResolution") or tags["PNG:PixelsPerUnitX"] * 0.0254
            self.assertAlmostEqual(dots, 300, delta=0.1)
        self.assertEqual(self.left_out("b.png", "-o", "a.webp"), {"IPTC", "dots per inch"})

    def test_profile_suits_the_channels(self):
        self.write("gray.icc", color_profile(b"GRAY"))
        self.make({"a.png": "-pix_fmt gray"})
        self.exiftool("-overwrite_original", "-ICC_Profile<=gray.icc", "in/a.png")
        self.assertEqual(self.left_out("in/a.png", "-o", "a.jpg"), set())
        self.assertEqual(self.left_out("a.jpg", "-o", "b.jpg"), set())
        (tags,) = self.tags("b.jpg")
        self.assertEqual((tags["File:ColorComponents"], tags["ICC_Profile:ColorSpaceData"]), (1, "GRAY"))
        self.assertEqual(self.left_out("b.jpg", "-o", "a.webp"), {"color profile"})
        self.exiftool("-ICC_Profile<=gray.icc", "-o", "wrong.png", "landscape.png")
        self.assertEqual(self.left_out("wrong.png"), {"color profile"})

    def test_png_chunks(self):
        kept = {
            "gAMA": struct.pack(">I", 100000),
            "cHRM": bytes(range(32)),
            "tEXt": b"Copyright\0Somebody",
            "pHYs": struct.pack(">IIB", 11811, 11811, 1),
            "tIME": struct.pack(">H5B", 2021, 11, 5, 7, 30, 0),
            "prVt": b"safe to copy",
        }
        self.write("a.png", png([[(90, 100, 110)] * 8] * 8, **kept, prVT=b"unsafe to copy") + b"more")
        self.assertEqual(self.left_out("a.png"), {"prVT chunk", "trailer after the picture"})
        chunks = png_chunks(self.read("a-dehazed.png"))
        self.assertEqual({name: data for name, data in chunks.items() if name[0].islower()}, kept)
        self.assertLessEqual({"text", "prVt chunk"}, self.left_out("a.png", "-o", "a.jpg"))

    def test_jpeg_segments(self):
        self.make({"a.jpg": "-q:v 2", "small.jpg": "-s 80x44"})
        self.exiftool(
            "-overwrite_original", f"-XMP:Description={'x' * 70000}", "-ThumbnailImage<=in/small.jpg",
            f"-ExifImageWidth={WIDTH}", f"-ExifImageHeight={HEIGHT}", "in/a.jpg",
        )  # fmt: skip
        own = jpeg_segment(APP5, b"a maker's own") + jpeg_segment(COMMENT, b"Fog until noon")
        self.write("a.jpg", self.read("in/a.jpg")[:2] + own + self.read("in/a.jpg")[2:])
        self.assertEqual(self.left_out("a.jpg", "--size=160x160"), {"thumbnail"})
        self.assertIn(own, self.read("a-dehazed.jpg"))
        self.assertNotIn(self.read("in/small.jpg")[-200:], self.read("a-dehazed.jpg"))
        (tags,) = self.tags("a-dehazed.jpg")
        self.assertEqual(len(tags["XMP:Description"]), 70000)
        self.assertEqual((tags["EXIF:ExifImageWidth"], tags["EXIF:ExifImageHeight"]), (160, 90))
        self.assertEqual(
            self.left_out("a.jpg", "-o", "a.png"), {"thumbnail", "extended XMP", "comment", "APP5 segment"}
        )

    def test_phone_photo_with_attachments(self):
        self.make({"a.jpg": "-q:v 2", "map.jpg": "-s 80x44"})
        photo, clip = self.read("in/a.jpg"), b"\0\0\0\x18ftypmp42" + bytes(range(256)) * 40
        self.write("a.jpg", photo[:2] + jpeg_segment(APP1, PHONE_XMP) + photo[2:] + self.read("in/map.jpg") + clip)
        self.assertLessEqual({"gain map", "motion clip"}, self.left_out("a.jpg"))
        self.assertEqual(self.size("a-dehazed.jpg"), (WIDTH, HEIGHT))
        (tags,) = self.tags("-XMP:all", "-Warning", "a-dehazed.jpg")
        self.assertEqual(tags, {"SourceFile": "a-dehazed.jpg", "XMP:Rating": 4})
        for trailer, notes in [(b"\0\xff\x10 a maker's", {"trailer after the picture"}), (bytes(9), set())]:
            self.write("a.jpg", photo + trailer)
            self.assertEqual(self.left_out("a.jpg"), notes)

    def test_comparison_holds_no_position(self):
        self.exiftool("-overwrite_original", "-GPSLatitude=46.5", "landscape.png")
        self.dehaze("landscape.png", "--before-after")
        self.assert_comparison("landscape-before-after.png")
        self.assertNotIn("eXIf", png_chunks(self.read("landscape-before-after.png")))

    def test_damaged_metadata_never_crashes(self):
        names = ["a.jpg", "a.png", "a.tif", "a.webp"]
        self.make(dict.fromkeys(names, "-s 16x16"))
        self.write("fog.icc", color_profile())
        settings = [f"-{tag}={value}" for tag, value in TAGS.items()]
        self.exiftool("-overwrite_original", *settings, "-ICC_Profile<=fog.icc", "-IPTC:By-line=Somebody", "in")
        generator = random.Random(30)
        for number in range(400):
            name = generator.choice(names)
            data = bytearray(self.read(f"in/{name}"))
            for _ in range(generator.choice([1, 4, 20])):
                data[generator.randrange(12, len(data))] = generator.choice([0, 1, 255, generator.randrange(256)])
            self.write(f"in/{number}{name}", data)
        printed = self.dehaze("in", "--backend=cpu", status=1)
        self.assertNotIn("crashed", printed)
        self.assertGreater(printed.count("Wrote"), 100)


if __name__ == "__main__":
    main()
