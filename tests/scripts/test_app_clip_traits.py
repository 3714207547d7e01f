"""A result is the input with other pixels: clips' rarer traits, damage, and clips of mixed traits."""

import os
import random
import re
import struct

from app_bench import FOG, TONE, X264, AppBench

from workbench import HEIGHT, WIDTH, main

X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:bframes=0"
MOVING = "-f lavfi -i testsrc2=s=128x96:r=25:d=2"
SEEDS = range(70 if os.environ.get("CF_TEST_LONG") else 14)


def box(name, *parts):
    payload = b"".join(parts)
    return struct.pack(">I4s", 8 + len(payload), name) + payload


def grow_boxes(data, names, payload):
    """Adds to the end of the innermost of these boxes, in an MP4 whose index comes last."""
    data, at = bytearray(data), data.rindex(b"moov") - 4
    for name in names:
        at = data.index(name, at + 4) - 4
        (size,) = struct.unpack_from(">I", data, at)
        struct.pack_into(">I", data, at, size + len(payload))
    return bytes(data[: at + size] + payload + data[at + size :])


class ClipBench(AppBench):
    def edit(self, name, change):
        path = self.folder / name
        path.write_bytes(change(path.read_bytes()))

    def copy(self, name, result=None, *options):
        """Returns what is printed."""
        return self.dehaze(name, "-o", result or f"out-{name}", "--strength=0", "--overwrite", *options)

    def video_frames(self, name):
        return self.probe(name, "-select_streams", "v:0", "-show_frames")["frames"]

    def times(self, name):
        stamps = (frame.get("best_effort_timestamp_time") for frame in self.video_frames(name))
        return [float(stamp) for stamp in stamps if stamp]

    def assert_same_picture(self, original, result, tolerance=2):
        before, after = (self.pixels(name, "scale=16:12:flags=area", "rgba") for name in (original, result))
        self.assertEqual(len(after), len(before))
        self.assertLess(sum(abs(a - b) for a, b in zip(before, after, strict=True)) / len(before), tolerance)


class Traits(ClipBench):
    def test_mxf_takes_a_rate_that_television_lacks(self):
        self.ffmpeg(f"{FOG} -r 10 -frames:v 5 {X264} slow.mp4")
        self.dehaze("slow.mp4", "-o", "slow.mxf")
        self.assertEqual([round(time, 3) for time in self.times("slow.mxf")], [0, 0.1, 0.2, 0.3, 0.4])

    def test_codecs_of_cameras_and_editors(self):
        clips = {
            "prores.mov": "-an -c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le",
            "dnxhd.mxf": "-an -r 25 -s 1280x720 -c:v dnxhd -b:v 60M -pix_fmt yuv422p",
            "screen.mkv": "-an -c:v libx264rgb",
            "flac.mp4": f"{X264} -c:a flac -strict -2",
            "xavc.MP4": f"{X264} -c:a pcm_s16be -f mov -brand XAVC",
        }
        self.ffmpeg(f"{FOG} {TONE}" + "".join(f" -t 0.1 {options} {name}" for name, options in clips.items()))
        for name in clips:
            with self.subTest(name):
                self.copy(name)
                before, after = (
                    [(track["codec_name"], track.get("pix_fmt")) for track in self.probe(path)["streams"]]
                    for path in (name, f"out-{name}")
                )
                self.assertEqual(after, before)
                self.assert_same_picture(name, f"out-{name}")

    def test_full_range_in_a_codec_that_cannot_say_so(self):
        self.ffmpeg(f"{FOG} -frames:v 2 -vf scale=out_range=pc -color_range pc -c:v mpeg4 -q:v 2 a.mkv")
        for result in ["b.mp4", "b.mov", "b.avi"]:
            self.copy("a.mkv", result)
            self.assert_same_picture("a.mkv", result)

    def test_hdr_is_tone_mapped_where_it_cannot_be_kept(self):
        curve = "zscale=tin=iec61966-2-1:pin=bt709:t=smpte2084:p=bt2020:m=2020_ncl:r=tv:npl=203,format=yuv420p10le"
        if b"zscale" not in self.ffmpeg("-filters"):
            self.skipTest("this ffmpeg has no zscale")
        tags = "-color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc"
        self.ffmpeg(f"{FOG} -frames:v 1 -vf {curve} {X265} {tags} hdr.mov")
        for result in ["sdr.gif", "sdr.wmv", "sdr.mjpeg"]:
            self.assertIn("HDR, which is tone-mapped", self.copy("hdr.mov", result))
            self.assert_same_picture("landscape.png", result, tolerance=4)

    def test_square_stays_square(self):
        def piece(size, aspect):
            scene = f"color=gray:{size}:d=0.2,drawbox=40:40:48/({aspect}):48:white:fill,setsar={aspect}"
            return self.ffmpeg(f"-f lavfi -i {scene} {X264} -f mpegts -")

        for size, aspect in [("128x192", "1"), ("192x128", "4/3")]:
            (self.folder / "a.ts").write_bytes(piece("192x128", "1") + piece(size, aspect))
            self.copy("a.ts")
            last = self.pixels("out-a.ts", pixel_format="gray")[-192 * 128 :]
            white = [divmod(at, 192) for at, level in enumerate(last) if level > 200]
            self.assertAlmostEqual(len({x for _, x in white}), len({y for y, _ in white}), delta=2)

    def test_clock_that_leaps(self):
        pieces = [self.ffmpeg(f"{FOG} {TONE} -t 1 {X264} -output_ts_offset {at} -f mpegts -") for at in (0, 30000)]
        (self.folder / "a.ts").write_bytes(b"".join(pieces))
        self.assertIn("its clock leaps", self.copy("a.ts", "a.mp4"))
        for track in self.probe("a.mp4")["streams"]:
            self.assertAlmostEqual(float(track["duration"]), 2, delta=0.25)

    def test_film_with_repeat_flags(self):
        film = bytearray(self.ffmpeg(f"{FOG} -r 30000/1001 -frames:v 12 -c:v mpeg2video -flags +ildct -f mpeg2video -"))
        for number, extension in enumerate(re.finditer(b"\0\0\1\xb5[\x80-\x8f]", bytes(film))):
            top_first, repeats = number % 4 in (0, 3), number % 2 == 0
            film[extension.start() + 7] = film[extension.start() + 7] & 0x7D | top_first << 7 | repeats << 1
            film[extension.start() + 8] |= 0x80
        (self.folder / "film.m2v").write_bytes(film)
        self.ffmpeg("-fflags +genpts -i film.m2v -c copy film.ts")
        self.copy("film.ts")
        self.assertEqual(self.times("out-film.ts")[:10], self.times("film.ts")[:10])

    def test_trimmed_audio_stays_out(self):
        self.ffmpeg(f"{FOG} {TONE} -t 2 {X264} -g 100 whole.mp4")
        self.ffmpeg("-ss 1.5 -i whole.mp4 -c copy cut.mp4")
        self.copy("cut.mp4", "cut.mkv")
        self.assertAlmostEqual(len(self.ffmpeg("-i cut.mkv -f u8 -")) / 48000, 0.5, delta=0.06)

    def test_animations_play_as_often(self):
        self.ffmpeg(f"{FOG} -t 0.2 -loop -1 once.gif -t 0.2 -loop 2 thrice.gif -t 0.2 -plays 5 five.apng")
        for name, result in [("once.gif", "a.gif"), ("thrice.gif", "b.apng"), ("five.apng", "c.gif")]:
            self.copy(name, result)
        self.assertNotIn(b"NETSCAPE", (self.folder / "a.gif").read_bytes())
        self.assertIn(b"acTL" + struct.pack(">II", 2, 3), (self.folder / "b.apng").read_bytes())
        self.assertIn(b"NETSCAPE2.0\3\1\4\0", (self.folder / "c.gif").read_bytes())

    def test_360_degrees_and_stereo(self):
        def marks(name):
            return {entry["side_data_type"] for entry in self.video(name).get("side_data_list", [])}

        sphere = box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", box(b"prhd", bytes(16)), box(b"equi", bytes(20))))
        route = b"moov trak mdia minf stbl stsd avc1".split()
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        self.edit("a.mp4", lambda data: grow_boxes(data, route, box(b"st3d", b"\0\0\0\0\1") + sphere))
        for result in ["b.mp4", "b.mov", "b.mkv"]:
            self.assertNotIn("cannot keep", self.copy("a.mp4", result, "--size=160x90"))
            self.assertEqual(marks(result), {"Spherical Mapping", "Stereo 3D"})
        self.assertRegex(self.copy("a.mp4", "c.mp4", "--angle=5"), "cannot keep: .*Spherical")

        def dehazed(*options):
            self.dehaze("a.mp4", "--overwrite", "-o", "d.mjpeg", *options)
            return (self.folder / "d.mjpeg").read_bytes()

        self.assertTrue(dehazed() == dehazed("--set=wrap=true") != dehazed("--set=wrap=false"))

    def test_captions_in_hevc(self):
        caption = b"\0\0\1\x4e\1\4\x11\xb5\0\x31GA94\3\x42\xff\xfa\0\0\3\0\x94\x2c\xff\x80"
        video = self.ffmpeg(f"{FOG} -frames:v 3 {X265} -pix_fmt yuv420p -f hevc -")
        (self.folder / "a.hevc").write_bytes(re.sub(b"(?=\0\0\1[\x02\x26\x28]\1)", lambda _: caption, video))
        self.copy("a.hevc", "a.mp4")
        self.assertEqual(str(self.video_frames("a.mp4")).count("Closed Captions"), 3)
        self.assertIn(caption[3:], (self.folder / "a.mp4").read_bytes())
        self.assertRegex(self.copy("a.hevc", "a.gif"), "cannot keep: .*Closed Captions")

    def test_crop_of_matroska(self):
        def crop(data):
            # Two crops take the place of the display's size.
            display = re.search(b"\x54\xb0\x81.\x54\xba\x81.", data, re.DOTALL)[0]
            return data.replace(display, b"\x54\xbb\x81\x50\x54\xcc\x81\x10")

        self.ffmpeg(f"{FOG} -frames:v 2 -vf pad=iw+16:ih+80:16:80 -aspect 2 {X264} -write_crc32 0 a.mkv")
        self.edit("a.mkv", crop)
        self.copy("a.mkv")
        self.assertEqual(self.size("out-a.mkv"), (WIDTH, HEIGHT))
        self.assert_hazy(self.frames("out-a.mkv"))

    def test_user_data_of_mp4(self):
        maker = box(b"\xa9mak", b"\0\5\x55\xc4Maker") + box(b"XMP_", b"<x:xmpmeta/>") + box(b"LENS", b"50mm")
        sidecar = box(b"uuid", bytes(range(16)), b"a maker's own")
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        self.edit("a.mp4", lambda data: grow_boxes(data, [b"moov", b"udta"], maker) + sidecar)
        self.assertNotIn("cannot keep", self.copy("a.mp4"))
        for part in [maker, sidecar]:
            self.assertIn(part, (self.folder / "out-a.mp4").read_bytes())
        self.assertRegex(self.copy("a.mp4", "a.ts"), "cannot keep: .*the tag make.*XMP")
        self.edit("a.mp4", lambda data: data + b"a trailer of no known kind")
        self.assertIn("data of an unknown kind", self.copy("a.mp4"))

    def test_cover_art(self):
        cover = "-map 0 -map 1 -t 0.2 -c:v:0 libx264 -c:v:1 copy -disposition:v:1 attached_pic"
        self.ffmpeg(f"{FOG} -i landscape.png {cover} a.mp4")
        for name, result in [("a.mp4", "b.mp4"), ("a.mp4", "b.mkv"), ("b.mkv", "c.mkv")]:
            self.copy(name, result)
            self.assertEqual([track["disposition"]["attached_pic"] for track in self.probe(result)["streams"]], [0, 1])
        self.assertIn("track 2 (cover art) cannot be copied", self.copy("a.mp4", "b.ts"))

    def test_lost_frames_are_counted(self):
        clips = {"a.mkv": f"{X264} -g 10", "a.ts": f"{X264} -g 10", "a.avi": "-c:v mjpeg", "a.mov": "-c:v mjpeg"}
        self.ffmpeg(MOVING + "".join(f" {options} {name}" for name, options in clips.items()))
        for name in clips:
            with self.subTest(name):
                self.edit(name, lambda data: data[: len(data) // 2] + bytes(6000) + data[len(data) // 2 + 6000 :])
                printed = self.dehaze(name, "--strength=0", "-o", f"out-{name}", status=1)
                lost = 50 - len(self.video_frames(f"out-{name}"))
                self.assertGreater(lost, 0)
                self.assertAlmostEqual(int(re.search(r"damaged: (\d+) of its frames", printed)[1]), lost, delta=3)

    def test_missing_ends(self):
        refused = {"a.wmv": "", "a.mp4": f"{X264} -g 10 -movflags frag_keyframe+empty_moov"}
        noted = {"a.ts": X264, "a.gif": "", "a.mjpeg": ""}
        self.ffmpeg(MOVING + "".join(f" {options} {name}" for name, options in (refused | noted).items()))
        for name in refused | noted:
            with self.subTest(name):
                self.edit(name, lambda data: data[: len(data) // 2 | 1])
                if name in refused:
                    self.refuse("damaged or cut short", name, "--strength=0")
                else:
                    self.assertIn("may be cut short", self.copy(name))


class MixedTraits(ClipBench):
    CODECS = (
        ("libx264 -preset ultrafast -crf 10 -bf 2", "mp4 mov mkv ts", "yuv420p yuv422p yuv444p yuv420p10le"),
        ("libx265 -preset ultrafast -x265-params log-level=none", "mp4 mkv", "yuv420p yuv420p10le yuv420p12le gray"),
        ("libvpx-vp9 -cpu-used 8", "webm mkv", "yuv420p yuv444p yuva420p"),
        ("mpeg4 -q:v 2", "mp4 mkv", "yuv420p"),
        ("ffv1", "mkv", "yuv410p yuv444p16le yuva422p10le gbrp10le bgra gray16le ya8"),
        ("prores_ks", "mov", "yuv422p10le"),
        ("png", "mov", "rgb24 rgba rgb48be"),
    )
    COLORS = (
        "",
        "-colorspace bt709 -color_trc bt709 -color_primaries bt709",
        "-colorspace smpte170m -color_trc smpte170m -color_primaries smpte170m",
        "-colorspace bt709 -color_trc log100 -color_primaries smpte432",
    )
    KEPT = (
        "codec_name", "pix_fmt", "width", "height", "sample_aspect_ratio", "color_space", "color_transfer",
        "color_primaries", "nb_read_frames", "sample_rate", "channels",
    )  # fmt: skip

    def make_clip(self, seed):
        pick = random.Random(seed).choice
        codec, containers, formats = self.CODECS[seed % len(self.CODECS)]
        name, pixels = f"{seed}.{pick(containers.split())}", pick(formats.split())
        is_yuv, odd = pixels.startswith("yuv"), pick([0, 1]) if codec[:6] in ("libvpx", "ffv1", "png") else 0
        filters = f"scale={pick([64, 90, 130]) + odd}:{pick([64, 74]) + odd},setsar={pick(['1', '4/3'])}"
        if pixels in ("yuva420p", "yuva422p10le", "bgra", "rgba", "ya8"):
            filters += ",format=rgba,colorchannelmixer=aa=0.6"
        timing = pick(["-r 25", "-r 30000/1001", "-r 60", "-enc_time_base 1:1000 -vsync vfr"])
        if "vfr" in timing:
            filters += ",settb=1/1000,setpts=N*N*9+N*30"
        audio = pick(["-an", "-c:a libopus" if name.endswith("webm") else "-c:a aac"])
        color = f"{pick(self.COLORS)} {pick(['', '-color_range pc'])}" if is_yuv else ""
        title = "" if name.endswith("ts") else f"-metadata title=Nebel-{seed}"
        self.ffmpeg(
            f"{FOG} {TONE}:d=0.2 -frames:v 7 -vf rotate=t,{filters} {timing} -c:v {codec} -pix_fmt {pixels} {color}"
            f" {audio} {title} {name}"
        )
        return name

    def test_strength_0_changes_nothing(self):
        for seed in SEEDS:
            with self.subTest(seed):
                name = self.make_clip(seed)
                self.assertNotIn("cannot keep", self.copy(name))
                before, after = (self.probe(path, "-count_frames") for path in (name, f"out-{name}"))
                for old, new in zip(before["streams"], after["streams"], strict=True):
                    self.assertEqual(
                        *({key: track.get(key) for key in self.KEPT if key in old} for track in (new, old))
                    )
                self.assertEqual(*(probe["format"].get("tags", {}).get("title") for probe in (after, before)))
                self.assertEqual(self.times(f"out-{name}"), self.times(name))
                self.assert_same_picture(name, f"out-{name}")


if __name__ == "__main__":
    main()
