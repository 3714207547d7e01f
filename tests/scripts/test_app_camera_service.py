"""gst-dehaze as a service: its list, its reloading, its disk and its pages."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
import urllib.error
import urllib.parse

from app_bench import FOG, X264
from camera_mocks import CameraBench, JpegCamera, RtspCamera, whole

from workbench import APP, BUILD, distance, main

PARSE_METRICS = """
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
print(json.dumps([[s.name, s.labels["camera"], s.value, f.type] for f in parse(sys.stdin.read()) for s in f.samples]))
"""


class List(CameraBench):
    def setUp(self):
        super().setUp()
        self.camera = self.mock(JpegCamera, jpeg=self.jpeg())

    def test_files_of_version_1(self):
        """A list and a log as release 1.1.0 took and wrote them."""
        self.ffmpeg(f"{FOG} -t 0.3 {X264} a.mp4")
        for name in ["it's a #1 --clip.mp4", "b.mp4"]:
            shutil.copy(self.folder / "a.mp4", self.folder / name)
        login = "my name:p'w \"d #1/@ -x"
        guarded = self.mock(RtspCamera, video=self.h264(), login=login).url
        spaced = self.mock(RtspCamera, video=self.h264(), login="admin:a --b").url
        text = (
            f'\ufeff# The pass\r\n\r\n  gate-1.north_\t {self.camera.url}?user=o\'neil&size="1"#x \r\n'
            f"  # off {self.camera.url}\nTürme {guarded.replace('//', f'//{login}@')}\n"
            f"7 {spaced.replace('//', '//admin:a --b@')}\n"
            f"clip it's a #1 --clip.mp4\nuri file://{self.folder}/b.mp4"
        )
        (self.folder / "cameras").write_bytes(text.encode() + b"\n# caf\xe9")
        old = "time,camera,haze,confidence,alarm\n2026-01-31T05:00:00Z,gate,0.612,0.980,1\n"
        (self.folder / "haze.csv").write_text(old)

        app = self.start(APP, "--cameras=cameras", "--log=haze.csv")
        names = {"gate", "gate-1.north_", "Türme", "7", "clip", "uri"}
        self.wait_until(app, lambda: {row["camera"] for row in self.rows()} == names)
        self.interrupt(app)
        self.assertIn("?user=o'neil&size=", self.camera.visits[0])
        log = (self.folder / "haze.csv").read_text("utf-8")
        self.assertTrue(log.startswith(old))
        for row in log.splitlines()[1:]:
            self.assertRegex(row, r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ,[^,]+,[01]\.\d{3},[01]\.\d{3},[01]$")

    def test_bad_lines_are_named(self):
        url = self.camera.url.replace("//", "//admin:s3cr@")
        reasons = {
            f"gate {url}": "gate is listed twice",
            f"yard {url} s3cr": "stray word",
            f"back yard {url}": "stray word",
            f"yard {url} --strength 0.5 s3cr": "stray word",
            f"yard {url} --fast=s3cr": "Unknown option --fast",
            f"yard {url} --strength 9": "strength cannot be",
            f"yard {url} --warp colour=1": "cudawarp has no property",
            f"yard {url} --serve 1": "--serve holds for all",
            f"yard {url} --set cuda-device-id=1": "holds for all",
            f"yard {url} --keep 14": "--keep takes",
            f"yard {url} --logo absent.png": "No such file",
            f"yard {url} --publish '{url}": "quotation",
            f"../yard {url}": "NAME URL",
            f"=1+1 {url}": "NAME URL",
            url: "NAME URL",
            "yard": "NAME URL",
            "yard --alarm 0.5": "NAME URL",
        }
        for line, reason in reasons.items():
            (self.folder / "cameras").write_text(f"# Two\ngate {url}\n{line}\n")
            printed = self.dehaze("--cameras=cameras", "--log=haze.csv", status=1)
            self.assertRegex(printed, f"cameras, line 3: .*{reason}")
            self.assertNotIn("s3cr", printed)
        (self.folder / "cameras").write_text(f"gate {url}\n", "utf-16")
        self.refuse("UTF-16", "--cameras=cameras", "--log=haze.csv")
        self.write_list({"a": url, "b": url})
        self.refuse("line 1: A camera needs --show", "--cameras=cameras")
        self.refuse("line 2: .*{camera}", "--cameras=cameras", "--publish", url.replace("http", "rtsp"))
        self.assertEqual(self.camera.visits, [])

    def test_each_camera_has_its_options(self):
        url = self.camera.url
        lines = {
            "बाहर": f"{url}  # by the gate, isn't it",
            "ประตู": f"{url} --strength 0 --size 160x90\t# hazy",
            "upright": f'"{url}" --angle=90',
            "lens": f"{url} --strength=0 --warp 'distortion=<-0.4, 0, 0, 0>'",
            "alarm": f"{url} --alarm 0.1 --set alarm-delay=0",
        }
        app = self.watch(lines, "--record=archive", "--log=haze.csv", "--size=96x96")
        self.wait_for_rows(app, lines, 2)
        self.wait_for(app, "alarm: fog alarm raised")
        self.assertEqual(self.interrupt(app).count("fog alarm"), 1)
        files = {name: self.segments(name)[0] for name in lines}
        self.assertEqual([self.size(files[name]) for name in list(lines)[:3]], [(96, 54), (160, 90), (54, 96)])
        self.assert_dehazed(self.frames(files["बाहर"]))
        self.assert_hazy(self.frames(files["ประตู"]))
        self.assertGreater(distance(self.frames(files["lens"])[0], self.frames(files["ประตู"])[0]), 1)

    def test_reload_touches_only_what_changed(self):
        cameras = {name: self.mock(JpegCamera, jpeg=self.camera.jpeg) for name in ["same", "changed", "gone", "new"]}
        app = self.watch({name: cameras[name] for name in list(cameras)[:3]}, "--record=archive", "--log=haze.csv")
        self.wait_for(app, "connected", 3)

        for count, text in enumerate(["", f"same {self.camera.url}\nbad\n"], 1):
            (self.folder / "cameras").write_text(text)
            app.send_signal(signal.SIGHUP)
            self.wait_for(app, "All cameras stay as they were", count)
        (self.folder / "haze.csv").rename(self.folder / "haze.csv.1")
        lines = {
            "new": cameras["new"],
            "changed": f"{cameras['changed'].url} --size 64x64",
            "same": f"  {cameras['same'].url} # moved down",
        }
        self.reload(app, lines)
        self.wait_for(app, "connected", 5)
        self.wait_for_rows(app, lines, 1)
        gone = len(self.rows("gone"))
        self.wait_for_rows(app, lines, 2)
        self.interrupt(app)
        self.assertEqual(len(self.rows("gone")), gone)
        self.assertEqual([len(camera.visits) for camera in cameras.values()], [1, 2, 1, 1])
        self.assertEqual([self.size(segment) for segment in self.segments("changed")], [(160, 90), (64, 36)])
        self.assertEqual(len(self.segments("same")), 1)
        self.assertIn("duration", self.probe(self.segments("gone")[0])["format"])

    def test_no_camera_stops_another(self):
        jpeg = self.jpeg("16x16")
        huge = self.ffmpeg("-f lavfi -i color=s=16400x8 -frames:v 1 -f mjpeg -")
        noise = b"HTTP/1.0 200 Mock\r\n\r\n" + bytes(range(256)) * 50
        recover = {
            "tiny": {},
            "placeholder": {"answers": [whole(jpeg), whole(b"<html>Starting</html>")]},
            "placeholder-later": {"answers": [None, whole(jpeg)], "frames": 5},
            "garbage": {"answers": [noise, whole(b"", 503)]},
            "long": {"head": JpegCamera.head + b"Content-Length: 2147483647\r\n", "frames": 12},
            "boundary-last": {"part": b"Content-Length: 1\r\n\r\n%s\r\n--next\r\n"},
            "cut-short": {"part": b"--next\r\n\r\n" + jpeg[:-9].replace(b"%", b"%%") + b"\r\n--next\r\n\r\n%s"},
            "bare": {"head": b"", "part": b"%s"},
        }
        cameras = {name: self.mock(JpegCamera, jpeg=jpeg, **traits) for name, traits in recover.items()}
        hopeless = {"huge": self.mock(JpegCamera, jpeg=huge), "absent": "absent.mp4", "photo": "landscape.png"}
        app = self.watch({"good": self.camera} | cameras | hopeless, "--record=archive", "--log=haze.csv")
        self.wait_for_rows(app, cameras, 3)
        self.wait_for(app, "huge: lost")
        app.terminate()
        printed = self.finish(app, status=1)
        self.assertRegex(printed, "absent: No such file")
        self.assertRegex(printed, "photo: It is a photo")
        self.assertEqual((len(self.camera.visits), len(self.segments("good"))), (1, 1))

    def test_state_is_kept(self):
        app = self.watch({"gate": self.camera}, "--log=haze.csv", "--alarm=0.5", "--state=state/of")
        self.wait_for_rows(app, ["gate"], 2)
        self.interrupt(app)
        (history,) = (self.folder / "state/of").iterdir()
        self.assertEqual(history.name, "gate.history")
        history.write_bytes(history.read_bytes()[:20])
        app = self.watch({"gate": self.camera}, "--log=haze.csv", "--alarm=0.5", "--state=state/of")
        self.wait_until(app, lambda: re.search("gate: .*gate.history", app.printed()))
        self.interrupt(app)

    def test_unit_runs_the_program(self):
        unit = (BUILD / "app/cameras/gst-dehaze.service").read_text()
        words = re.search(r"^ExecStart=\S+/gst-dehaze (.*) \$OPTIONS$", unit, re.M)[1].replace("/etc/gst-dehaze/", "")
        self.write_list({"gate": self.camera})
        app = self.start(APP, *words.split())
        self.wait_for_rows(app, ["gate"], 1)
        app.terminate()
        self.finish(app)
        self.assertTrue((self.folder / "state").is_dir())


class Disk(CameraBench):
    def test_full_disk_stops_only_the_recording(self):
        """A limit on the size of files fails a write just as a full disk does."""
        camera = self.mock(JpegCamera, jpeg=self.jpeg("320x180"))
        app = self.watch({"gate": camera}, "--record=archive", "--log=haze.csv", "--segment=1")
        self.wait_until(app, lambda: len(self.segments()) >= 2)
        limits = resource.prlimit(app.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(app.pid, resource.RLIMIT_FSIZE, (2500, limits[1]))
        self.wait_for(app, "gate: Cannot record: File too large")
        self.wait_for_rows(app, ["gate"], 3)
        resource.prlimit(app.pid, resource.RLIMIT_FSIZE, limits)
        self.wait_for(app, "gate: recording has resumed")
        self.assertEqual(self.interrupt(app).count("Cannot record"), 1)
        for segment in self.segments():
            self.assertGreater(len(self.times(segment)), 0)

    def test_log_resumes_with_whole_rows(self):
        start = "time,camera,haze,confidence,alarm\n" + "2026-01-31T05:00:00Z,old,0.612,0.980,1\n" * 100
        (self.folder / "haze.csv").write_text(start)
        limit = f"--fsize={len(start) + 25}:unlimited"
        app = self.watch({"gate": self.mock(JpegCamera, jpeg=self.jpeg())}, "--log=haze.csv", before=["prlimit", limit])
        self.wait_for(app, "Cannot write the log: File too large")
        resource.prlimit(app.pid, resource.RLIMIT_FSIZE, (-1, -1))
        self.wait_for(app, "The log has resumed")
        self.interrupt(app)
        self.assertEqual({row["alarm"] for row in self.rows("gate")}, {"0"})

    def put(self, camera, days, name="{}.mkv"):
        taken = time.time() - days * 86400
        path = self.folder / "archive" / camera / name.format(time.strftime("%Y-%m-%dT%H-%M-%SZ", time.gmtime(taken)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(1000000))
        os.utime(path, (taken, taken))
        return path

    def test_keep(self):
        url = self.mock(JpegCamera, jpeg=self.jpeg()).url
        lines = {"a": url, "b": url, "c": f"{url} --keep 1.5M"}
        old, numbered = self.put("a", 20), self.put("a", 15, "{}_2.mkv")
        a5, b4, a3, b2, c9, c8 = (self.put(*each) for each in zip("ababcc", [5, 4, 3, 2, 9, 8], strict=True))
        others = [self.put("a", 30, name) for name in ["{}.mp4", "{} burglar.mkv", "evidence/{}.mkv", "notes"]]
        others += [self.put("unlisted", 30), self.put("", 30), self.put("b", 40)]
        others[-1].unlink()
        others[-1].symlink_to(others[0])

        def left(*options):
            app = self.watch(lines, "--record=archive", "--log=haze.csv", *options)
            self.wait_for_rows(app, lines, 1)
            self.interrupt(app)
            self.assertTrue(all(path.exists() for path in others))
            return [path for path in [old, numbered, a5, b4, a3, b2, c9, c8] if path.exists()]

        self.assertEqual(left(), [old, numbered, a5, b4, a3, b2, c8])
        self.assertEqual(left("--keep=14d"), [a5, b4, a3, b2, c8])
        self.assertEqual(left("--keep=2.9M"), [a3, b2, c8])

    def test_keep_spares_the_segment_being_written(self):
        camera = self.mock(JpegCamera, jpeg=self.jpeg())
        app = self.watch({"gate": camera}, "--record=archive", "--keep=1k", "--segment=1")
        seen = set()
        self.wait_until(app, lambda: seen.update(self.segments()) or len(seen) >= 4)
        self.wait_until(app, lambda: len(self.segments()) == 1)
        self.assertNotIn("Cannot", self.interrupt(app))


class Http(CameraBench):
    NAME = "北門"

    def setUp(self):
        super().setUp()
        self.require_option("--http")
        self.camera = self.mock(JpegCamera, jpeg=self.jpeg("320x180"))
        url = self.camera.url.replace("//", "//admin:s3cr@") + "?token=s3cr"
        dead = self.mock(JpegCamera, is_off=True).url.replace("//", "//admin:s3cr@")
        lines = {
            self.NAME: f"{url} --alarm 0.1 --set alarm-delay=0",
            "yard": f"{url} --record archive --publish {dead.replace('http', 'rtsp')}",
            "dead": dead,
        }
        past = [time.strftime("%FT%TZ", time.gmtime(time.time() - 3600 * hours)) for hours in [30, 12]]
        (self.folder / "haze.csv").write_text("".join(f"{moment},dead,0.250,1.000,0\n" for moment in past))
        self.app = self.watch(lines, "--http=0", "--log=haze.csv")
        self.wait_until(self.app, lambda: self.status(self.app)[self.NAME]["alarm"])
        self.wait_until(self.app, lambda: self.status(self.app)["yard"]["recording"])
        for text in ["dead: lost", "yard: not published"]:
            self.wait_for(self.app, text)

    def picture(self, path):
        (self.folder / "picture.jpg").write_bytes(self.fetch(self.app, urllib.parse.quote(path, "?&=")))
        return "picture.jpg"

    def test_status_and_pictures(self):
        status = self.status(self.app)
        self.assertEqual(
            [(name, each["up"], each["recording"], each["alarm"]) for name, each in status.items()],
            [(self.NAME, True, False, True), ("yard", True, True, False), ("dead", False, False, False)],
        )
        yard = status["yard"]
        self.assertTrue(yard["frames"] > 0 and yard["bit_rate"] > yard["output_bit_rate"] > 0 and yard["lag"] < 5)
        self.assertTrue(0.2 < yard["haze"] < 1 and 0.5 < yard["confidence"] <= 1)
        self.assertTrue(status["dead"]["problem"] and yard["publishing_problem"] and status["dead"]["haze"] is None)

        self.assert_dehazed(self.frames(self.picture("yard.jpg")) + self.frames(self.picture(f"{self.NAME}.jpg")))
        self.assertEqual(self.size(self.picture("yard.jpg?before&width=160")), (160, 90))
        self.assert_hazy(self.frames("picture.jpg"))
        self.assertNotIn(b"s3cr", b"".join(self.fetch(self.app, path) for path in ["", "metrics", "status.json"]))

        refusals = [
            (404, "cameras", {}),
            (404, "absent.jpg", {}),
            (503, "dead.jpg", {}),
            (400, "yard.jpg?width=0", {}),
            (405, "status.json", {"method": "DELETE"}),
            (403, "yard.jpg", {"headers": {"Host": "elsewhere.example"}}),
        ]
        for code, path, request in refusals:
            with self.assertRaisesRegex(urllib.error.HTTPError, str(code)):
                self.fetch(self.app, path, **request)

        self.camera.is_off = True
        self.camera.boots += 1
        self.wait_until(self.app, lambda: not self.status(self.app)[self.NAME]["up"])
        self.assert_dehazed(self.frames(self.picture(f"{self.NAME}.jpg")))
        self.assertNotIn("s3cr", self.interrupt(self.app))

    def test_metrics(self):
        if subprocess.run(["/usr/bin/python3", "-c", "import prometheus_client"], capture_output=True).returncode:
            self.skipTest("there is no python3-prometheus-client")
        text = self.fetch(self.app, "metrics")
        samples = json.loads(subprocess.check_output(["/usr/bin/python3", "-Xutf8", "-c", PARSE_METRICS], input=text))
        values = {(name.removeprefix("gst_dehaze_"), camera): value for name, camera, value, _ in samples}
        self.assertEqual([values["up", name] for name in [self.NAME, "yard", "dead"]], [1, 1, 0])
        self.assertEqual([values[name, self.NAME] for name in ["alarm", "recording"]], [1, 0])
        for name in ["frames_total", "lag_seconds", "bit_rate", "haze", "confidence", "recording"]:
            self.assertGreater(values[name, "yard"] + (name == "lag_seconds"), 0, name)
        self.assertNotIn(("haze", "dead"), values)
        self.assertIn(["gst_dehaze_frames_left_out_total", "dead", 0, "counter"], samples)

    def test_page_in_a_browser(self):
        if not shutil.which("chromium"):
            self.skipTest("there is no chromium")
        url = re.search(r"shown at (\S+)", self.app.printed())[1]
        # No name resolves, so that the browser reaches nothing but our page.
        browser = (
            "chromium --headless --no-sandbox --disable-gpu --no-proxy-server --disable-background-networking"
            f" --user-data-dir={self.folder}/profile --window-size=1200,900 --screenshot=page.png --dump-dom"
        )
        page = self.output_of(
            *browser.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", url
        ).decode()
        self.assertEqual(re.findall("<bdi>(.*?)</bdi>", page), [self.NAME, "yard", "dead"])
        plots = re.findall(r'class="haze"[^>]* d="(M.*?)"', page)
        self.assertRegex(plots[2], r"^M14[34] 60.0h0$")
        self.assertNotRegex(page, "//|<script")
        # The first camera's pictures, in the first two thirds of the window.
        before, after = (self.frames("page.png", f"crop=340:180:{x}:115")[0] for x in [30, 425])
        hazy, clear = self.hazy_and_clear()
        self.assertLess(distance(before, hazy), 10)
        self.assertLess(distance(after, clear), distance(before, clear))


if __name__ == "__main__":
    main()
