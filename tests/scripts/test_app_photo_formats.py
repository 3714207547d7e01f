"""Seeded photos of every depth, channel count and layout are the same after --strength 0.

FFmpeg reads the results, but for TIFFs, which libtiff's tiffcp unpacks.
"""

import array
import itertools
import random

from photo_bench import PNG_COLOR_TYPES, TIFF_PHOTOMETRIC, PhotoBench, flat, pack, png, png_chunks, tiff, tiff_tags

from workbench import main


def as_rgba(rows, most):
    """With 16 bits."""
    result = []
    for pixel in itertools.chain(*rows):
        values = [round(sample * 65535 / most) for sample in pixel]
        alpha = values.pop() if len(values) % 2 == 0 else 65535
        result += values * (3 // len(values)) + [alpha]
    return result


class Formats(PhotoBench):
    def setUp(self):
        super().setUp()
        self.random = random.Random(30)

    def noise(self, channels, most):
        width, height = (self.random.choice([1, 2, 7, self.random.randint(3, 70)]) for _ in range(2))
        levels = [0, most]

        def sample():
            return self.random.choice(levels) if self.random.random() < 0.1 else self.random.randint(0, most)

        return [[tuple(sample() for _ in range(channels)) for _ in range(width)] for _ in range(height)]

    def run_unchanged(self):
        self.assertNotIn("left out", self.dehaze("in", "-o", "out", "--strength=0"))

    def assert_read_by_ffmpeg(self, expected):
        """It has (depth, samples of 16-bit RGBA) for each result."""
        line = "".join(f" -i out/{name}" for name in expected)
        for number, (name, (depth, _)) in enumerate(expected.items()):
            line += f" -map {number} -pix_fmt {'rgba64le' if depth > 8 else 'rgba'} -f rawvideo {name}.raw"
        self.ffmpeg(line)
        for name, (depth, samples) in expected.items():
            with self.subTest(name):
                found = array.array("H" if depth > 8 else "B", (self.folder / f"{name}.raw").read_bytes())
                self.assertEqual(list(found), samples if depth > 8 else [round(sample / 257) for sample in samples])

    def test_png(self):
        expected, headers = {}, {}
        layouts = [(channels, depth) for channels in range(1, 5) for depth in [8, 16]] + [(1, 1), (1, 2), (1, 4)]
        for (channels, depth), interlaced, turn in itertools.product(layouts, [False, True], range(2)):
            name, rows = f"{channels}-{depth}-{interlaced}-{turn}.png", self.noise(channels, 2**depth - 1)
            (self.folder / "in" / name).write_bytes(png(rows, depth, interlaced))
            expected[name] = depth, as_rgba(rows, 2**depth - 1)
            headers[name] = bytes([max(depth, 8), PNG_COLOR_TYPES[channels], 0, 0, interlaced])
        for depth, interlaced, has_alpha in itertools.product([1, 2, 4, 8], [False, True], [False, True]):
            name, rows = f"palette-{depth}-{interlaced}-{has_alpha}.png", self.noise(1, 2**depth - 1)
            colors = [self.random.randbytes(3 + has_alpha) for _ in range(2**depth)]
            chunks = {"PLTE": b"".join(color[:3] for color in colors)}
            if has_alpha:
                chunks["tRNS"] = bytes(color[3] for color in colors)
            (self.folder / "in" / name).write_bytes(png(rows, depth, interlaced, **chunks))
            expected[name] = 8, as_rgba([[colors[index] for (index,) in row] for row in rows], 255)
            headers[name] = bytes([8, PNG_COLOR_TYPES[3 + has_alpha], 0, 0, interlaced])
        self.run_unchanged()
        self.assert_read_by_ffmpeg(expected)
        found = {name: png_chunks((self.folder / "out" / name).read_bytes())["IHDR"][8:] for name in headers}
        self.assertEqual(found, headers)

    def test_netpbm_bmp_and_lossless_webp(self):
        expected = {}
        for (channels, kind), most in itertools.product([(1, "pgm"), (3, "ppm")], [100, 255, 1023, 65535]):
            rows, depth = self.noise(channels, most), 16 if most > 255 else 8
            header = f"P{5 + channels // 3}\n# fog 1 2\n{len(rows[0])} {len(rows)}\n{most}\n".encode()
            (self.folder / f"in/{most}.{kind}").write_bytes(header + pack(flat(rows), depth))
            expected[f"{most}.{kind}"] = depth, as_rgba(rows, most)
        line = ""
        for number, (channels, pixels) in enumerate([(1, "gray"), (3, "bgr24"), (4, "bgra")]):
            # A WebP's encoder may change the color of what is wholly transparent.
            rows = [
                [(*pixel[:3], *(max(a, 1) for a in pixel[3:])) for pixel in row] for row in self.noise(channels, 255)
            ]
            (self.folder / f"{number}.png").write_bytes(png(rows))
            line += f" -i {number}.png -map {number} -pix_fmt {pixels} in/{number}.bmp"
            line += f" -map {number} -pix_fmt bgra -lossless 1 in/{number}.webp"
            expected[f"{number}.bmp"] = expected[f"{number}.webp"] = 8, as_rgba(rows, 255)
        self.ffmpeg(line)
        self.run_unchanged()
        self.assert_read_by_ffmpeg(expected)
        self.assertIn(b"# fog 1 2\n", (self.folder / "out/255.ppm").read_bytes())

    def test_tiff(self):
        self.require_program("tiffcp")
        expected = {}
        layouts = [("gray", 1), ("gray", 2), ("rgb", 3), ("rgb", 4), ("cmyk", 4)]
        storages = ["-c none", "-c lzw -8", "-c zip -t -w 16 -l 32", "-c packbits -B -r 3", "-c lzw:2 -8 -B -t"]
        for (colors, channels), depth, storage in itertools.product(layouts, [8, 16], storages):
            name, rows = (
                f"{colors}-{channels}-{depth}{storage.replace(' ', '')}.tif",
                self.noise(channels, 2**depth - 1),
            )
            (self.folder / "plain.tif").write_bytes(tiff([(0, rows)], depth, colors, self.random.choice("<>")))
            self.output_of("tiffcp", *storage.split(), "plain.tif", f"in/{name}")
            expected[name] = TIFF_PHOTOMETRIC[colors], channels, depth, pack(flat(rows), depth, "<")
        self.run_unchanged()
        for name, traits in expected.items():
            with self.subTest(name):
                self.output_of("tiffcp", *["-L", "-c", "none", "-s", "-r", "1000"], f"out/{name}", "plain.tif")
                data = (self.folder / "plain.tif").read_bytes()
                tags = tiff_tags(data)
                pixels = data[tags[273][0] :][: tags[279][0]]
                self.assertEqual((tags[262][0], tags[277][0], tags[258][0], pixels), traits)
                self.assertEqual(
                    (self.folder / "out" / name).read_bytes()[2] == ord("+"), "-8" in name.split("-c", 1)[1]
                )

    def test_jpeg(self):
        """Smooth pictures, since it is lossy."""
        line, names = "-i landscape.png", []
        for pixels, turn in itertools.product(["yuvj420p", "yuvj422p", "yuvj444p"], range(3)):
            width, height = self.random.randint(150, 200), self.random.randint(90, 120)
            names.append(f"{pixels}-{turn}.jpg")
            line += f" -s {width}x{height} -q:v 1 -qmin 1 -pix_fmt {pixels} in/{names[-1]}"
        self.ffmpeg(line)
        self.run_unchanged()
        for folder in ["in", "out"]:
            self.ffmpeg(
                "".join(f" -i {folder}/{name}" for name in names)
                + "".join(f" -map {number} -f rawvideo {folder}/{name}.raw" for number, name in enumerate(names))
            )
        for name in names:
            before, after = ((self.folder / folder / f"{name}.raw").read_bytes() for folder in ["in", "out"])
            errors = [abs(a - b) for a, b in zip(before, after, strict=True)]
            self.assertLess(sum(errors) / len(errors), 1, name)
            self.assertLess(max(errors), 14, name)


if __name__ == "__main__":
    main()
