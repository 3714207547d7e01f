"""gst-dehaze's options, its folders, and its care for the user's files."""

import os
import pty
import re
import shutil
import signal
import subprocess

from app_bench import FOG, TONE, X264, AppBench

from workbench import APP, BACKEND, HEIGHT, SOURCE, WIDTH, distance, main


class Options(AppBench):
    def result(self, *options):
        self.dehaze("landscape.png", "--overwrite", *options)
        return "landscape-dehazed.png"

    def test_help_and_manuals_name_every_option(self):
        self.assertRegex(self.version, r"^gst-dehaze \d+\.\d+\.\d+\n")
        options = set(re.findall(r"--[a-z-]+", self.dehaze("--help")))
        self.assertGreater(len(options), 20)
        manual_page = (SOURCE / "app/gst-dehaze.1").read_text().replace("\\-", "-")
        pages = [SOURCE / f"docs/{name}.md" for name in ["gst-dehaze", "cameras"]]
        for text in [manual_page, "".join(page.read_text() for page in pages)]:
            self.assertEqual(options - set(re.findall(r"--[a-z-]+", text)), set())

    def test_strength_and_set(self):
        hazy = self.pixels("landscape.png")
        none, half, full = (distance(self.pixels(self.result("--strength", s)), hazy) for s in ["0", "0.5", "1"])
        self.assertEqual(none, 0)
        self.assertTrue(0 < half < full)
        gray = self.pixels(self.result("--set", "view=transmission"))
        self.assertEqual(gray[0::3], gray[2::3])

    def test_relight(self):
        dark, light = (sum(self.pixels(self.result("--relight", share))) for share in ["0", "1"])
        self.assertGreater(light, dark)

    def test_backend(self):
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        self.assertRegex(self.dehaze("a.mp4", "--log=haze.csv"), f"on the {BACKEND} backend")
        self.assertIn("on the cpu backend", self.dehaze("landscape.png", "--overwrite", "--backend=cpu"))
        self.refuse("CUDA|GPU", "landscape.png", "--overwrite", "--backend=cuda", "--set=cuda-device-id=99")

    def test_angle(self):
        self.assert_dehazed(self.frames(self.result("--angle=90"), "transpose=cclock"))
        self.assert_dehazed(self.frames(self.result("--angle=-90"), "transpose=clock"))
        tilted = self.result("--angle=10", "--strength=0")
        self.assertEqual(self.size(tilted), (WIDTH, HEIGHT))
        # Covering the corners takes a zoom of cos 10° + 16/9 sin 10°.
        expected = self.frames("landscape.png", "rotate=10*PI/180,crop=iw/1.2935:ih/1.2935")
        self.assertLess(distance(self.frames(tilted)[0], expected[0]), 1.5)

    def test_size_and_compare(self):
        self.assertEqual(self.size(self.result("--size=160x160")), (160, 90))
        both = self.result("--size=1000x90", "--compare")
        self.assertEqual(self.size(both), (320, 90))
        self.assert_comparison(both)

    def test_logo(self):
        self.ffmpeg("-f lavfi -i color=red:s=100x50 -frames:v 1 -pix_fmt rgba logo.png")
        self.ffmpeg(f"{FOG} -frames:v 5 {X264} a.mp4")
        self.dehaze("a.mp4", "landscape.png", "--logo=logo.png")
        for name in ["a-dehazed.mp4", "landscape-dehazed.png"]:
            corner = self.pixels(name, f"crop=40:16:{WIDTH - 50}:{HEIGHT - 26}")
            self.assertLess(distance(corner, b"\xff\0\0" * (len(corner) // 3)), 5)
        self.refuse("logo absent.png: No such file", "a.mp4", "--overwrite", "--logo=absent.png")

    def test_bad_options(self):
        reasons = {
            "--strength=9": "strength cannot be",
            "--strength=0,8": "strength cannot be",
            "--strength=nan": "strength cannot be",
            "--set=colour=1": "no property",
            "--set=view=sideways": "view cannot be",
            "--size=big": "WIDTHxHEIGHT",
            "--quality=0": "from 1 to 100",
            "--listen=::1": "needs --serve",
            "--warp=colour=1": "cudawarp has no property",
            "--denoise=3": "denoise cannot be",
            "--bitrate=fast": "--bitrate takes",
            "--keep=6m": "--keep takes",
            "--keep=14d": "needs --record",
            "--ca=absent.pem": "no file absent.pem",
            "--publish=http://127.0.0.1/": "--publish takes a URL",
            "--fast": "Unknown option",
        }
        for option, reason in reasons.items():
            self.refuse(reason, "landscape.png", option, status=2)
        self.refuse("Name a photo", status=2)


class Files(AppBench):
    def make_long_clip(self):
        self.ffmpeg(f"{FOG} -frames:v 10 {X264} short.mp4")
        self.ffmpeg("-stream_loop 3000 -i short.mp4 -c copy long.mp4")

    def test_any_name(self):
        names = ['-my fog: "é" ! 100%', "%03d", "a*[1]?", "http:x", "line\nbreak\033[2J", "\udcff latin", "x" * 240]
        for name in names:
            shutil.copy(self.folder / "landscape.png", self.folder / f"{name}.png")
        self.ffmpeg(f"{FOG} -frames:v 2 {X264} a.mp4")
        (self.folder / "a.mp4").rename(self.folder / "pipe:%d.mp4")
        self.env["LC_ALL"] = "C"
        self.assertNotIn("\033", self.dehaze("--", "pipe:%d.mp4", *(f"{name}.png" for name in names)))
        (result,) = {(self.folder / f"{name}-dehazed.png").read_bytes() for name in names}
        (self.folder / "result.png").write_bytes(result)
        self.assert_dehazed(self.frames("result.png") + self.frames("pipe:%d-dehazed.mp4"))

    def test_nothing_is_overwritten(self):
        (self.folder / "landscape-dehazed.png").write_text("mine")
        self.refuse("landscape-dehazed.png exists", "landscape.png")
        self.dehaze("landscape.png", "--overwrite")
        self.assert_dehazed(self.frames("landscape-dehazed.png"))

        (self.folder / "soft.png").symlink_to("landscape.png")
        (self.folder / "hard.png").hardlink_to(self.folder / "landscape.png")
        for output in ["./landscape.png", "soft.png", "hard.png"]:
            self.refuse("would replace an input", "landscape.png", "--overwrite", "-o", output)
        self.refuse("would replace the files", ".", "--overwrite", "-o", self.folder)

    def test_two_inputs_never_share_a_result(self):
        (self.folder / "other").mkdir()
        self.ffmpeg("-i landscape.png -s 64x36 other/landscape.png")
        printed = self.dehaze("landscape.png", "other/landscape.png", "--overwrite", "-o", "out", status=1)
        self.assertIn("that of another input", printed)
        self.assertEqual(self.size("out/landscape-dehazed.png"), (WIDTH, HEIGHT))

    def test_private_stays_private(self):
        (self.folder / "landscape.png").chmod(0o400)
        self.dehaze("landscape.png")
        self.assertEqual((self.folder / "landscape-dehazed.png").stat().st_mode & 0o777, 0o600)

    def test_unusable_inputs(self):
        (self.folder / "empty.mp4").touch()
        (self.folder / "notes.txt").write_text("Fog until noon.\n" * 10)
        (self.folder / "nothing").mkdir()
        os.mkfifo(self.folder / "fifo.mp4")
        self.ffmpeg(f"{TONE} -t 0.2 sound.mp4")
        reasons = {
            "absent.mp4": "No such file",
            "empty.mp4": "is empty",
            "notes.txt": "neither a photo nor a clip",
            "fifo.mp4": "neither a regular file nor a camera",
            "sound.mp4": "no picture or video",
            "nothing": "No photo or clip",
        }
        for name, reason in reasons.items():
            self.refuse(reason, name)

    def test_full_disk(self):
        """A limit on the size of files fails a write just as a full disk does."""
        self.ffmpeg(f"{FOG} -t 2 -vf noise=alls=9:allf=t {X264} a.mp4")
        before = self.contents()
        for name in ["a.mp4", "landscape.png"]:
            printed = self.execute("prlimit", "--fsize=9000", APP, name, status=1)
            self.assertIn("Cannot write the result: File too large", printed)
        self.assertEqual(self.contents(), before)

    def test_result_is_named_only_when_whole(self):
        self.make_long_clip()
        before = set(self.folder.iterdir())
        for number, status in [(signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)]:
            app = self.start(APP, "long.mp4")
            self.wait_until(app, lambda: any(path.stat().st_size for path in self.folder.glob(".*")))
            self.assertIn("Another run", self.dehaze("long.mp4", status=1))
            app.send_signal(number)
            self.finish(app, status)
            self.assertFalse((self.folder / "long-dehazed.mp4").exists())
        self.dehaze("short.mp4", "-o", "long-dehazed.mp4")
        self.assertEqual(set(self.folder.iterdir()) - before, {self.folder / "long-dehazed.mp4"})

    def test_progress(self):
        self.make_long_clip()
        figures = r"\d+%, [\d.]+ frames/s, \d+:\d\d left"
        plain = self.start(APP, "long.mp4", "-o", "plain.mp4")
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with subprocess.Popen([APP, "long.mp4"], cwd=self.folder, env=self.env, stdout=theirs, stderr=theirs) as app:
            os.close(theirs)
            shown = ""
            while shown.count("left") < 2:
                shown += os.read(ours, 1000).decode()
            app.terminate()
        self.assertRegex(shown, r"\r\033\[K\[[#-]{20}\] " + figures)
        self.wait_until(plain, lambda: "left" in plain.printed())
        self.assertRegex(plain.printed(), f"\nlong.mp4: {figures}\n")


if __name__ == "__main__":
    main()
