"""gst-dehaze on clips: the result is the same kind of file, and nothing in it is lost."""

import functools
import math
import struct

from app_bench import FOG, TONE, X264, AppBench, QuietHandler

from workbench import HEIGHT, WIDTH, main

KEPT = [
    "codec_name", "codec_tag_string", "width", "height", "pix_fmt", "sample_aspect_ratio", "nb_read_frames",
    "color_range", "color_space", "color_transfer", "color_primaries",
]  # fmt: skip
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none"
BT2020 = "-vf scale=out_color_matrix=bt2020 -pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020"
SUBTITLES = "1\n00:00:00,200 --> 00:00:00,900\nFog ahead\n"


class Clips(AppBench):
    def assert_same_kind(self, original, result, fields=KEPT):
        before, after = (self.probe(name, "-count_frames", "-show_frames") for name in (original, result))
        self.assertEqual(after["format"]["format_name"], before["format"]["format_name"])
        self.assertEqual(len(after["streams"]), len(before["streams"]))
        for field in fields:
            if field in before["streams"][0]:
                self.assertEqual(after["streams"][0].get(field), before["streams"][0][field], field)
        for field in ["best_effort_timestamp_time", "interlaced_frame", "top_field_first"]:
            old, new = (
                [frame.get(field) for frame in probe["frames"] if frame["media_type"] == "video"]
                for probe in (before, after)
            )
            # The last frames of an MPEG stream have no time of their own.
            self.assertEqual(new[:-2], old[:-2], field)

    def packets(self, name, track):
        probe = self.probe(name, "-select_streams", track, "-show_packets", "-show_data_hash", "md5")
        return [(packet["pts_time"], packet["data_hash"]) for packet in probe["packets"]]

    def test_containers_and_codecs(self):
        clips = {
            "phone.MP4": f"{X264} -vf scale=out_color_matrix=bt709 -colorspace bt709 -color_trc bt709",
            "apple.mov": f"{X265} -pix_fmt yuv420p -tag:v hvc1",
            "full-range.mkv": "-c:v libx264 -pix_fmt yuvj420p",
            "web.webm": "-c:v libvpx-vp9 -cpu-used 8 -crf 20 -b:v 0 -pix_fmt yuv420p",
            "odd.webm": "-c:v libvpx -b:v 2M -s 321x179 -pix_fmt yuv420p",
            "xvid.avi": "-c:v mpeg4 -q:v 2 -vtag XVID",
            "dashcam.avi": "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
            "dvd.mpg": "-c:v mpeg2video -q:v 2 -r 25 -aspect 4:3",
            "broadcast.ts": X264,
            "camcorder.MTS": f"{X264} -f mpegts -mpegts_m2ts_mode 1",
            "stream.flv": X264,
            "archive.mkv": "-c:v ffv1 -pix_fmt yuv444p",
            "raw.mjpeg": "-q:v 2 -pix_fmt yuvj420p",
            "animation.gif": "-vf split[a][b];[a]trim=end_frame=1,palettegen[p];[b][p]paletteuse",
        }
        (self.folder / "in").mkdir()
        self.ffmpeg(FOG + "".join(f" {options} -frames:v 6 in/{name}" for name, options in clips.items()))
        self.dehaze("in", "-o", "out")
        for name in clips:
            with self.subTest(name):
                self.assert_same_kind(f"in/{name}", f"out/{name}")
                self.assert_dehazed(self.frames(f"out/{name}"), at_least=6)

    def test_prores_keeps_its_bits(self):
        self.ffmpeg(f"{FOG} -frames:v 2 -c:v prores_ks -profile:v 3 -pix_fmt yuv422p10le -timecode 01:02:03:04 a.mov")
        self.dehaze("a.mov")
        self.assert_same_kind("a.mov", "a-dehazed.mov", [*KEPT, "profile"])
        self.assertEqual(self.video("a-dehazed.mov")["tags"]["timecode"], self.video("a.mov")["tags"]["timecode"])
        self.assert_dehazed(self.frames("a-dehazed.mov"))

    def test_hdr(self):
        display = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300"
        self.ffmpeg(
            f"{FOG} -frames:v 3 {X265}:{display} {BT2020} -color_trc smpte2084 pq.mp4"
            f" -frames:v 3 {X265} {BT2020} -color_trc arib-std-b67 hlg.mp4"
        )
        self.dehaze("pq.mp4", "hlg.mp4")
        self.assert_same_kind("pq.mp4", "pq-dehazed.mp4")
        self.assert_same_kind("hlg.mp4", "hlg-dehazed.mp4")
        data = self.probe("pq-dehazed.mp4", "-show_frames")["frames"][0]["side_data_list"]
        fields = {key: value for entry in data for key, value in entry.items()}
        self.assertEqual(
            [fields[key] for key in ["red_x", "blue_y", "min_luminance", "max_content"]],
            ["34000/50000", "3000/50000", "50/10000", 900],
        )

    def test_interlacing(self):
        self.ffmpeg(
            f"{FOG} -frames:v 6 {X264} -vf setfield=tff -flags +ildct+ilme top.mp4"
            " -frames:v 6 -r 25 -c:v mpeg2video -q:v 2 -vf setfield=bff -flags +ildct+ilme bottom.ts"
        )
        self.dehaze("top.mp4", "bottom.ts")
        for name, result, order in [("top.mp4", "top-dehazed.mp4", "tt"), ("bottom.ts", "bottom-dehazed.ts", "bb")]:
            self.assert_same_kind(name, result)
            self.assertEqual(self.video(result)["field_order"], order)

        self.assertIn("deinterlaced", self.dehaze("top.mp4", "--size=160x160", "-o", "small.mp4"))
        video = self.video("small.mp4")
        self.assertEqual((video["field_order"], video["nb_read_frames"]), ("progressive", "6"))

    def test_uneven_frame_times(self):
        self.ffmpeg(
            f"{FOG} -vf settb=1/1000,setpts=N*N*37+500 -enc_time_base 1:1000 -vsync vfr -frames:v 8 {X264} a.mp4"
        )
        self.dehaze("a.mp4")
        self.assert_same_kind("a.mp4", "a-dehazed.mp4", [*KEPT, "start_time"])

    def test_every_track_is_copied(self):
        (self.folder / "words.srt").write_text(SUBTITLES)
        (self.folder / "chapters").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=9\ntitle=Pass\n")
        for extension, subtitles in [("mp4", "mov_text"), ("mkv", "srt")]:
            self.ffmpeg(
                f"{FOG} {TONE} -i words.srt -i chapters -map 0 -map 1 -map 1 -map 2 -map_chapters 3 -t 1 {X264}"
                f" -c:a:0 aac -c:a:1 ac3 -c:s {subtitles} -metadata:s:a:1 language=fra -metadata title=Alps"
                f" -metadata creation_time=2020-01-02T03:04:05Z a.{extension}"
            )
            self.dehaze(f"a.{extension}")
            result = f"a-dehazed.{extension}"
            self.assert_same_kind(f"a.{extension}", result)
            for track in ["a:0", "a:1", "s:0"]:
                self.assertEqual(self.packets(result, track), self.packets(f"a.{extension}", track))
            probe = self.probe(result, "-show_chapters")
            self.assertEqual(probe["streams"][2]["tags"]["language"], "fra")
            self.assertEqual(probe["chapters"][0]["tags"]["title"], "Pass")
            self.assertEqual(probe["format"]["tags"]["title"], "Alps")
            self.assertIn("2020-01-02T03:04:05", probe["format"]["tags"]["creation_time"])

    def test_sound_in_an_unknown_codec(self):
        self.ffmpeg(
            f"{FOG} {TONE} -t 0.5 {X264} -c:a pcm_s16le only.mov"
            f" -map 0 -map 1 -map 1 -t 0.5 {X264} -c:a:1 pcm_s16le spatial.mov"
        )
        for path in self.folder.glob("*.mov"):
            path.write_bytes(path.read_bytes().replace(b"sowt", b"xyzw"))
        self.refuse("audio track .* cannot be copied", "only.mov")
        self.assertIn("track 3 (audio) cannot be copied, and is left out", self.dehaze("spatial.mov"))

    def test_clip_that_was_trimmed_without_encoding(self):
        self.ffmpeg(f"{FOG} {TONE} -t 3 {X264} -g 100 whole.mp4")
        self.ffmpeg("-ss 1.5 -i whole.mp4 -c copy cut.mp4")
        self.dehaze("cut.mp4")
        self.assert_same_kind("cut.mp4", "cut-dehazed.mp4")
        before, after = (self.ffmpeg(f"-i {name} -f s16le -") for name in ["cut.mp4", "cut-dehazed.mp4"])
        self.assertAlmostEqual(len(after) / 2 / 48000, 1.5, delta=0.05)
        self.assertEqual(after, before)

    def test_streams_that_were_joined(self):
        self.ffmpeg(f"{FOG} {TONE} -t 2 {X264} piece.ts")
        (self.folder / "joined.ts").write_bytes(2 * (self.folder / "piece.ts").read_bytes())
        self.dehaze("joined.ts")
        for stream in self.probe("joined-dehazed.ts")["streams"]:
            self.assertAlmostEqual(float(stream["duration"]), 4, delta=0.3)
        self.assertEqual(self.video("joined-dehazed.ts")["nb_read_frames"], "40")

    def test_rotation(self):
        self.ffmpeg(f"{FOG} -frames:v 3 -vf transpose=cclock {X264} phone.mov")
        path = self.folder / "phone.mov"
        upright = struct.pack(">9i2I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30, HEIGHT << 16, WIDTH << 16)
        turned = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30) + upright[36:]
        path.write_bytes(path.read_bytes().replace(upright, turned))

        self.dehaze("phone.mov", "--before-after")
        self.assert_same_kind("phone.mov", "phone-dehazed.mov", [*KEPT, "side_data_list"])
        self.assert_dehazed(self.frames("phone-dehazed.mov"))
        self.assert_comparison("phone-before-after.png")

        self.dehaze("phone.mov", "--compare", "-o", "both.mov")
        self.assertEqual(self.size("both.mov"), (2 * WIDTH, HEIGHT))
        self.assert_comparison("both.mov")
        self.dehaze("phone.mov", "-o", "upright.mkv")
        self.assert_dehazed(self.frames("upright.mkv"))

    def test_another_kind(self):
        self.ffmpeg(f"{FOG} {TONE} -t 0.5 {X264} sound.mp4 -map 0 -t 0.5 -s 321x179 odd.gif")
        for name, result, codec in [
            ("sound.mp4", "a.mkv", "h264"),
            ("sound.mp4", "a.ts", "h264"),
            ("odd.gif", "b.mp4", "h264"),
            ("odd.gif", "b.webm", "vp9"),
            ("odd.gif", "b.avi", "h264"),
        ]:
            self.dehaze(name, "-o", result)
            self.assertEqual(self.video(result)["codec_name"], codec)
            self.assertEqual(len(self.frames(result)), 5)
        self.assert_dehazed(self.frames("a.ts"))
        self.refuse("audio track in aac cannot be copied into webm", "sound.mp4", "-o", "a.webm")
        self.refuse("clip cannot become a photo", "sound.mp4", "-o", "a.png")
        self.refuse('ends in ".doc"', "sound.mp4", "-o", "a.doc")

    def test_quality(self):
        self.ffmpeg(f"{FOG} -frames:v 10 -vf rotate=t/9,noise=alls=2:allf=t {X264} -crf 18 a.mp4")
        original = self.pixels("a.mp4", pixel_format="yuv420p")

        def psnr(*options):
            self.dehaze("a.mp4", "--strength=0", "--overwrite", *options)
            result = self.pixels("a-dehazed.mp4", pixel_format="yuv420p")
            error = sum((a - b) ** 2 for a, b in zip(original, result, strict=True)) / len(result)
            return 10 * math.log10(255**2 / error)

        default = psnr()
        self.assertGreater(default, 44)
        self.assertLess(psnr("--quality=50"), default - 3)

    def test_damaged_clips(self):
        names = ["a.mp4", "a.mkv", "a.avi"]
        noisy = f"-t 4 -vf noise=alls=9:allf=t {X264} -g 5 -movflags faststart"
        self.ffmpeg(FOG + "".join(f" {noisy} {name}" for name in names) + f" -t 1 {X264} no-index.mp4")
        for name in [*names, "no-index.mp4"]:
            data = (self.folder / name).read_bytes()
            (self.folder / name).write_bytes(data[: len(data) // 2])
            self.refuse(f"Cannot dehaze {name}: It is damaged", name)

    def test_clips_that_were_written_to_a_pipe(self):
        for muxer, name in [("avi", "a.avi"), ("matroska", "a.mkv"), ("mp4 -movflags empty_moov", "a.mp4")]:
            (self.folder / name).write_bytes(self.ffmpeg(f"{FOG} -t 1 {X264} -f {muxer} -"))
        self.dehaze("a.avi", "a.mkv", "a.mp4", "-o", "out")
        self.assertEqual([len(self.frames(path)) for path in self.folder.glob("out/*")], [10, 10, 10])

    def test_uri_with_a_duration_is_a_file(self):
        self.ffmpeg(f"{FOG} {TONE} -t 1 {X264} -movflags faststart a.mp4")
        url = self.serve_http(functools.partial(QuietHandler, directory=self.folder))
        printed = self.dehaze(f"{url.replace('//', '//me:secret@')}/a.mp4?token=secret", "-o", "out/")
        self.assertNotIn("secret", printed)
        self.assert_same_kind("a.mp4", "out/a-dehazed.mp4")
        self.dehaze(f"{url}/landscape.png", (self.folder / "a.mp4").as_uri())
        self.assert_dehazed(self.frames("landscape-dehazed.png") + self.frames("a-dehazed.mp4"))
        self.refuse("404", f"{url}/absent.mp4")


if __name__ == "__main__":
    main()
