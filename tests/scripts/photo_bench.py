"""What the tests of photos share. It writes PNGs and TIFFs byte by byte."""

import itertools
import json
import re
import shutil
import struct
import zlib

from app_bench import AppBench

ADAM7 = (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
PNG_PALETTE = 3
TIFF_TYPES = {1: "B", 3: "H", 4: "I", 12: "d"}
TIFF_PHOTOMETRIC = {"gray": 1, "rgb": 2, "cmyk": 5}


def pack(samples, depth, order=">"):
    if depth == 16:
        return struct.pack(f"{order}{len(samples)}H", *samples)
    bits = "".join(format(sample, f"0{depth}b") for sample in samples)
    return bytes(int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8))


def png_chunk(name, payload):
    body = name.encode() + payload
    return struct.pack(">I", len(payload)) + body + struct.pack(">I", zlib.crc32(body))


def png_chunks(data):
    at, found = len(PNG_SIGNATURE), {}
    while at < len(data):
        size = int.from_bytes(data[at : at + 4], "big")
        found[data[at + 4 : at + 8].decode()] = data[at + 8 : at + 8 + size]
        at += size + 12
    return found


def flat(rows):
    return [sample for row in rows for pixel in row for sample in pixel]


def png(rows, depth=8, interlaced=False, **chunks):
    """Each row is a list of pixels, and each pixel a tuple of samples."""
    passes = [[row[x::dx] for row in rows[y::dy]] for x, y, dx, dy in ADAM7] if interlaced else [rows]
    lines = b"".join(b"\0" + pack(flat([row]), depth) for part in passes for row in part if row)
    color_type = PNG_PALETTE if "PLTE" in chunks else PNG_COLOR_TYPES[len(rows[0][0])]
    header = struct.pack(">IIBBxxB", len(rows[0]), len(rows), depth, color_type, interlaced)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(lines), "IEND": b""}
    return PNG_SIGNATURE + b"".join(itertools.starmap(png_chunk, parts.items()))


def tiff(pages, depth=8, colors="rgb", order="<", tags=None):
    """Pages are (subfile type, rows). Tags are {number: (type, values)}."""
    data = bytearray((b"II*\0" if order == "<" else b"MM\0*") + bytes(4))
    link = 4
    for subfile, rows in pages:
        channels, start = len(rows[0][0]), len(data)
        data += b"".join(pack(flat([row]), depth, order) for row in rows)
        entries = {
            254: (4, [subfile]), 256: (4, [len(rows[0])]), 257: (4, [len(rows)]), 258: (3, [depth] * channels),
            259: (3, [1]), 262: (3, [TIFF_PHOTOMETRIC[colors]]), 273: (4, [start]), 277: (3, [channels]),
            278: (4, [len(rows)]), 279: (4, [len(data) - start]),
        }  # fmt: skip
        if channels % 2 == 0 and colors != "cmyk":
            entries[338] = (3, [2])
        table = b""
        for tag, (kind, values) in sorted((entries | (tags or {})).items()):
            value = struct.pack(f"{order}{len(values)}{TIFF_TYPES[kind]}", *values)
            data += bytes(len(data) % 2)
            place = value.ljust(4, b"\0") if len(value) <= 4 else struct.pack(f"{order}I", len(data))
            table += struct.pack(f"{order}HHI", tag, kind, len(values)) + place
            data += value + bytes(len(value) % 2)
        struct.pack_into(f"{order}I", data, link, len(data))
        data += struct.pack(f"{order}H", len(table) // 12) + table + bytes(4)
        link = len(data) - 4
    return bytes(data)


def tiff_tags(data):
    """Of a little-endian TIFF."""
    (at,) = struct.unpack_from("<I", data, 4)
    tags = {}
    for row in range(at + 2, at + 2 + 12 * struct.unpack_from("<H", data, at)[0], 12):
        tag, kind, count, offset = struct.unpack_from("<HHII", data, row)
        if kind in TIFF_TYPES:
            layout = f"<{count}{TIFF_TYPES[kind]}"
            tags[tag] = list(struct.unpack_from(layout, data, row + 8 if struct.calcsize(layout) <= 4 else offset))
    return tags


def color_profile(space=b"RGB "):
    """The least that is one: a header and a description."""
    text = b"desc\0\0\0\0" + struct.pack(">I", 8) + b"Fog RGB\0" + bytes(range(200))
    tags = struct.pack(">I4sII", 1, b"desc", 144, len(text))
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x3I", 144 + len(text), 0x02100000, b"mntr", space, b"XYZ ", b"acsp", 63190, 65536, 54061
    )
    return header.ljust(128, b"\0") + tags + text


def jpeg_segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


class PhotoBench(AppBench):
    def setUp(self):
        if "EXIF: yes" not in self.version:
            self.skipTest("gst-dehaze was built without libvips")
        super().setUp()
        (self.folder / "in").mkdir()

    def require_program(self, name):
        if not shutil.which(name):
            self.skipTest(f"there is no {name}")

    def make(self, photos):
        self.ffmpeg("-i landscape.png" + "".join(f" {options} in/{name}" for name, options in photos.items()))

    def read(self, name):
        return (self.folder / name).read_bytes()

    def write(self, name, data):
        (self.folder / name).write_bytes(data)

    def exiftool(self, *arguments):
        self.require_program("exiftool")
        return self.output_of("exiftool", "-n", *arguments)

    def tags(self, *arguments):
        return json.loads(self.exiftool("-json", "-G", "-binary", *arguments))

    def left_out(self, *arguments):
        """Runs gst-dehaze, and returns what its notes name."""
        notes = re.findall("left out: (.*)", self.dehaze("--overwrite", *arguments))
        return {name for note in notes for name in note.split(", ")}
