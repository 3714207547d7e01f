"""gst-dehaze on folders: what is done already, and that one file never costs another."""

import contextlib
import os
import shutil
import signal
import struct
import subprocess
import types
import zlib
from pathlib import Path

from app_bench import FOG, X264, resident_kib
from photo_bench import PNG_PALETTE, PNG_SIGNATURE, PhotoBench, png_chunk

from workbench import APP, main

MORNING_NS = 1636097400_123456789


def workers_of(process):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == process.pid:
                found.append(types.SimpleNamespace(pid=int(stat.parent.name)))
    return found


class Folders(PhotoBench):
    def fill(self, count):
        self.ffmpeg("-i landscape.png -q:v 2 a.jpg")
        for number in range(count):
            (self.folder / f"in/{number}.jpg").hardlink_to(self.folder / "a.jpg")

    def test_folder(self):
        card = self.folder / "DCIM/100FOGGY"
        card.mkdir(parents=True)
        self.ffmpeg(f"{FOG} -frames:v 1 {card}/a.JPG -frames:v 1 {card}/a.png -frames:v 2 {X264} {card}/z.MOV")
        for name in ["bad.jpg", "._a.JPG", "a.xmp"]:
            (card / name).write_text("Not a picture.")
        (card / "again").symlink_to("..")

        printed = self.dehaze("DCIM/", status=1)
        self.assertRegex(printed, r"3 dehazed, 0 skipped.* 1 failed, 3 left .*\nFailed: DCIM/100FOGGY/bad.jpg: .*\n$")
        results = self.folder / "DCIM-dehazed/100FOGGY"
        self.assertEqual(sorted(path.name for path in results.iterdir()), ["a.JPG", "a.png", "z.MOV"])
        for path in results.iterdir():
            self.assertEqual(path.stat().st_mtime_ns, (card / path.name).stat().st_mtime_ns)

        (results / "z.MOV").unlink()
        shutil.copy(card / "a.JPG", card / "bad.jpg")
        self.assertIn("2 dehazed, 2 skipped", self.dehaze("DCIM"))

        self.dehaze("DCIM", "-o", "DCIM/clear")
        self.assertIn("0 dehazed, 4 skipped", self.dehaze("DCIM", "-o", "DCIM/clear"))

    def test_second_card(self):
        """Its file has the name, the size and the time of the first card's."""
        try:
            os.setxattr(self.folder, "user.test", b"1")
        except OSError:
            self.skipTest("the file system has no extended attributes")
        for card, filters in [("one", "null"), ("two", "hflip")]:
            (self.folder / card).mkdir()
            self.ffmpeg(f"-i landscape.png -vf {filters} {card}/a.ppm")
            os.utime(self.folder / card / "a.ppm", ns=(MORNING_NS, MORNING_NS))
        self.dehaze("one", "-o", "clear")
        self.refuse("two/a.ppm: clear/a.ppm exists, and came from another file", "two", "-o", "clear")

        # Neither a copy of the card with new times nor the user's own edit is another file.
        os.utime(self.folder / "one/a.ppm")
        self.write("clear/a.ppm", b"mine")
        self.assertIn("1 skipped", self.dehaze("one", "-o", "clear"))
        self.assertEqual(self.read("clear/a.ppm"), b"mine")

    def test_results_without_attributes_go_by_their_time(self):
        self.fill(1)
        os.utime(self.folder / "in/0.jpg", ns=(MORNING_NS, MORNING_NS))
        (self.folder / "clear").mkdir()
        self.write("clear/0.jpg", b"as from an earlier release")
        self.refuse("came from another file", "in", "-o", "clear")
        # As ext4, NTFS, exFAT and FAT store it.
        for tick in [1, 100, 10**7, 2 * 10**9]:
            os.utime(self.folder / "clear/0.jpg", ns=(0, MORNING_NS // tick * tick))
            self.assertIn("1 skipped", self.dehaze("in", "-o", "clear"))
        os.utime(self.folder / "clear/0.jpg", ns=(0, MORNING_NS + 1000))
        self.refuse("came from another file", "in", "-o", "clear")

    def test_live_photo_with_before_after(self):
        self.ffmpeg(f"{FOG} -frames:v 1 in/a.JPG -frames:v 2 {X264} in/a.MOV")
        self.dehaze("in", "-o", "clear", "--before-after")
        self.assert_comparison("clear/a-before-after.png")
        self.assert_comparison("clear/a.MOV-before-after.png")

    def test_a_crash_costs_one_file(self):
        """A limit on CPU time kills whichever process takes on the huge photo."""
        self.fill(6)
        side = 16384
        header = struct.pack(">IIBBxxx", side, side, 1, PNG_PALETTE)
        rows = zlib.compress(bytes(side * (1 + side // 8)))
        chunks = [("IHDR", header), ("PLTE", b"fog"), ("IDAT", rows), ("IEND", b"")]
        self.write("in/2-huge.png", PNG_SIGNATURE + b"".join(png_chunk(*chunk) for chunk in chunks))
        printed = self.execute("prlimit", "--cpu=1", "--core=0", APP, "in", "-o", "out", "--backend=cpu", status=1)
        self.assertRegex(printed, "6 dehazed, 0 skipped.* 1 failed.*\nFailed: in/2-huge.png: It crashed")
        self.assertEqual({path.name for path in (self.folder / "out").iterdir()}, {f"{n}.jpg" for n in range(6)})

    def test_interruption_reaches_the_worker(self):
        self.fill(3000)
        app = self.start(APP, "in", "-o", "out")
        self.wait_until(app, lambda: "Wrote" in app.printed())
        app.send_signal(signal.SIGTERM)
        self.assertIn("Interrupted", self.finish(app, status=1))
        self.assertEqual(list(self.folder.glob("out/.*")), [])

    def test_memory_is_flat_over_a_thousand_photos(self):
        self.fill(1000)
        app = self.start(APP, "in")
        self.wait_until(app, lambda: workers_of(app))
        (worker,), peaks = workers_of(app), {}
        while app.poll() is None:
            with contextlib.suppress(OSError, StopIteration):
                peak = resident_kib(worker, "VmHWM")
                peaks[app.printed().count("Wrote")] = peak
            with contextlib.suppress(subprocess.TimeoutExpired):
                app.wait(0.02)
        self.assertIn("1000 dehazed", self.finish(app))
        # Ending touches the code of every library.
        peaks.pop(1000, None)
        early = min(count for count in peaks if count >= 200)
        self.assertLess(early, 500)
        # One leaked frame for each photo would be 70 MB.
        self.assertLess(max(peaks.values()) - peaks[early], 4000)


if __name__ == "__main__":
    main()
