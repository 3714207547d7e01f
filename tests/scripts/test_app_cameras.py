"""gst-dehaze on cameras: stand-ins for V4L2 and the screen, and RTSP and HTTP servers on loopback."""

import contextlib
import datetime
import itertools
import re
import signal
import socket
import threading
import time
import urllib.parse
from pathlib import Path

from app_bench import FOG, X264, QuietHandler, resident_kib
from camera_mocks import CameraBench

from workbench import APP, CAMERA, H264, footage, main, split_thumbnails

PASSWORD = "s3cr@t/#1"
BOUNDARY = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"


class Cameras(CameraBench):
    def start_http_camera(self, pictures, period=0.05):
        """Each connection gets, as Motion JPEG, the files that pictures() names. Returns the URL."""
        folder = self.folder
        self.ffmpeg(
            f"-i landscape.png -i {self.pictures}/landscape-clear.png -map 0 -q:v 2 fog.jpg -map 1 -q:v 2 clear.jpg"
        )

        class Handler(QuietHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
                self.end_headers()
                with contextlib.suppress(OSError):
                    for name in pictures():
                        jpeg = (folder / name).read_bytes()
                        self.wfile.write(BOUNDARY % len(jpeg) + jpeg + b"\r\n")
                        time.sleep(period)

        return self.serve_http(Handler) + "/video.cgi"

    def start_foggy_camera(self):
        return self.start_http_camera(lambda: itertools.repeat("fog.jpg"))

    def seconds(self, segment, track="v"):
        times = self.times(segment, track)
        return times[-1] - times[0]

    def require_server(self):
        if "--serve: yes" not in self.version:
            self.refuse("needs gst-rtsp-server", CAMERA, "--serve=0")
            self.skipTest("gst-dehaze was built without gst-rtsp-server")

    def test_usb_camera_is_shown_in_its_best_mode(self):
        modes = [
            "video/x-raw,format=YUY2,width=320,height=180,framerate=60/1",
            "video/x-raw,format=YUY2,width=160,height=90,framerate=30/1",
            "video/x-raw,format=YUY2,width=1280,height=720,framerate=5/1",
            "video/x-raw,format=YUY2,width=320,height=180,framerate={10/1,30/1}",
        ]
        self.env["CF_TEST_CAMERA"] = (
            "filesrc location=landscape.png ! pngdec ! imagefreeze is-live=true ! videoconvert ! videoscale"
            f' ! capsfilter caps="{";".join(modes)}"'
        )
        self.env |= {"GST_DEBUG": "GST_EVENT:4", "GST_DEBUG_FILE": "events"}
        app = self.start(APP, CAMERA, "--show")
        self.wait_until(app, lambda: len(self.screen()) >= 5)
        self.assertIn("video-stand-in: connected, 320x180", self.interrupt(app))
        events = (self.folder / "events").read_text()
        self.assertEqual(set(re.findall(r"creating caps event(?=.*YUY2).*framerate=\(fraction\)(\d+)", events)), {"30"})
        self.assert_dehazed(self.screen())

    def test_usb_camera_in_h264_needs_no_decoder_of_gstreamer(self):
        self.require("x264enc")
        caps = "video/x-h264,profile=baseline,stream-format=byte-stream,width=320,height=180,framerate=10/1"
        self.env["CF_TEST_CAMERA"] = f"{footage('format=I420', 'is-live=true')} ! {H264} ! capsfilter caps={caps}"
        app = self.start(APP, CAMERA, "--show")
        self.wait_until(app, lambda: len(self.screen()) >= 5)
        self.assertRegex(self.interrupt(app), "decoded by (h264|NVDEC)")
        self.assert_dehazed(self.screen())

    def test_a_slow_scan_of_plugins_is_not_a_silent_camera(self):
        scanner = self.folder / "slow-scanner"
        real = '"$(pkg-config --variable=pluginscannerdir gstreamer-1.0)/gst-plugin-scanner"'
        scanner.write_text(f'#!/bin/sh\nsleep 3\nexec {real} "$@"\n')
        scanner.chmod(0o755)
        self.env |= {"GST_PLUGIN_SCANNER_1_0": str(scanner), "GST_REGISTRY": str(self.folder / "registry.bin")}
        app = self.start(APP, CAMERA, "-o", "a.mkv", "--timeout=2")
        self.wait_for(app, "frames/s")
        self.assertNotIn("no video", self.interrupt(app))

    def test_closing_the_window_ends_it(self):
        self.env["CF_TEST_SCREEN"] = "identity error-after=3 ! fakesink"
        self.assertIn("no longer shown", self.dehaze(CAMERA, "--show"))

    def test_camera_into_one_file(self):
        """As the demo does it, here with a USB camera in Motion JPEG."""
        self.env["CF_TEST_CAMERA"] = (
            footage("format=Y42B,colorimetry=1:4:0:0", "is-live=true")
            + " ! jpegenc ! capsfilter caps=image/jpeg,width=320,height=180,framerate=10/1"
        )
        app = self.start(APP, "--before-after", "-o", "out/", CAMERA)
        self.wait_for(app, "frames/s")
        self.interrupt(app)
        self.assertEqual(self.video("out/video-stand-in-dehazed.mkv")["codec_name"], "h264")
        self.assert_dehazed(self.frames("out/video-stand-in-dehazed.mkv"), at_least=5)
        self.assert_comparison("out/video-stand-in-before-after.png")

    def test_one_file_keeps_what_a_lost_camera_sent(self):
        url = self.start_http_camera(lambda: ["fog.jpg"] * 10)
        self.assertIn("camera was lost", self.dehaze(url, "-o", "a.mp4", status=1))
        self.assert_dehazed(self.frames("a.mp4"), at_least=9)

    def test_one_file_of_any_container_plays(self):
        """Raw streams need their parameter sets among the frames, and MXF must be told to take this rate."""
        url = self.start_http_camera(lambda: ["fog.jpg"] * 8, period=0.1)
        for name in ("a.h264", "a.hevc", "a.mxf", "a.ts", "a.avi", "a.mpg"):
            with self.subTest(name):
                self.assertIn("camera was lost", self.dehaze(url, "-o", name, status=1))
                self.assert_dehazed(self.frames(name), at_least=4)

    def test_bit_rate_is_refused_where_it_would_not_hold(self):
        url = self.start_http_camera(lambda: ["fog.jpg"] * 8, period=0.1)
        self.assertIn("camera was lost", self.dehaze(url, "--bitrate=1M", "-o", "a.mkv", status=1))
        for arguments in [[url, "-o", "a.webm"], ["a.mkv"], ["fog.jpg"]]:
            self.refuse("--bitrate works only on a camera's H.264", *arguments, "--bitrate=1M")

    def test_one_file_has_audio_and_video_in_order(self):
        app = self.start(APP, self.start_rtsp_camera().url, "-o", "a.wmv")
        self.wait_for(app, "frames/s")
        self.interrupt(app)
        self.assertEqual([track["codec_type"] for track in self.probe("a.wmv")["streams"]], ["video", "audio"])
        self.assert_dehazed(self.frames("a.wmv"), at_least=5)

    def test_recording_survives_a_kill(self):
        app = self.start(APP, self.start_rtsp_camera().url, "--record=archive", "--segment=4")
        self.wait_until(app, lambda: len(self.segments()) == 2)
        time.sleep(3.2)
        app.kill()
        first, last = self.segments()[:2]
        started = datetime.datetime.strptime(first.name, "%Y-%m-%dT%H-%M-%S%z.mkv")
        self.assertAlmostEqual(started.timestamp(), time.time(), delta=60)
        for segment, least in [(first, 3.8), (last, 1.5)]:
            self.assertGreater(self.seconds(segment), least)
            self.assertAlmostEqual(self.seconds(segment, "a"), self.seconds(segment), delta=0.5)
            self.assert_dehazed(self.frames(segment), at_least=10)
            self.assertEqual(self.probe(segment)["streams"][1]["codec_name"], "pcm_mulaw")

    def test_camera_that_stalls_stops_and_restarts(self):
        camera = self.start_rtsp_camera()
        (self.folder / "cameras").write_text(
            f"\ufeff# The pass\r\ngate  {camera.url}\r\n\r\nyard\t{self.start_foggy_camera()}\r\n"
        )
        app = self.start(APP, "--cameras=cameras", "--record=archive", "--log=haze.csv", "--timeout=3")
        self.wait_for(app, "gate: connected")

        camera.send_signal(signal.SIGSTOP)
        self.wait_for(app, "gate: lost, and will be tried again: It has sent no video for 3 s")
        camera.send_signal(signal.SIGCONT)
        self.wait_for(app, "gate: connected", 2)

        camera.kill()
        self.wait_for(app, "Connection refused")
        count = len(self.rows())
        self.wait_until(app, lambda: len(self.rows()) >= count + 2)
        self.start_rtsp_camera(urllib.parse.urlparse(camera.url).port)
        self.wait_for(app, "gate: connected", 3)
        self.wait_until(app, lambda: len(self.segments("gate")) == 3)

        app.terminate()
        printed = self.finish(app)
        self.assertEqual((printed.count("Connection refused"), printed.count("yard: connected")), (1, 1))
        for segment in self.segments():
            self.assertIn("duration", self.probe(segment)["format"], "it was not finished")
            self.assert_dehazed(self.frames(segment)[:3])
        (yard,) = self.segments("yard")
        self.assertAlmostEqual(self.seconds(yard), sum(row["camera"] == "yard" for row in self.rows()), delta=2.5)

    def test_delay_grows(self):
        times = []
        url = self.start_http_camera(lambda: times.append(time.monotonic()) or [])
        app = self.start(APP, url, "--log=haze.csv")
        self.wait_until(app, lambda: len(times) == 4)
        self.assertEqual(self.interrupt(app).count("lost"), 1)
        for (before, after), least in zip(itertools.pairwise(times), [0.5, 1, 2], strict=True):
            self.assertGreaterEqual(after - before, least)

    def test_passwords_appear_nowhere(self):
        url = self.start_rtsp_camera(credentials=["admin", PASSWORD]).url
        escaped = urllib.parse.quote(PASSWORD, safe="")
        (self.folder / "cameras").write_text(f"gate {url.replace('//', f'//admin:{escaped}@')}\n")
        http = self.start_foggy_camera()
        others = [
            url.replace("//", f"//admin:{PASSWORD}@"),
            url.replace("//", "//admin:s3cr-wrong@"),
            f"{http}?user=admin&pwd=s3cr@t",
            f"{http}/user=admin_password=s3cr_channel=1",
        ]
        app = self.start(APP, "--cameras=cameras", *others, "--record=archive", "--log=haze.csv")
        self.wait_until(app, lambda: len(self.segments()) == 4 and len({row["camera"] for row in self.rows()}) == 4)
        self.wait_for(app, "401")
        printed = self.interrupt(app) + self.dehaze("admin:s3cr@camera/stream", status=1)
        self.assertNotIn("s3cr", printed)
        for path in [*self.segments(), self.folder / "haze.csv"]:
            self.assertNotIn(b"s3cr", bytes(path.relative_to(self.folder)) + path.read_bytes())

    def test_serve(self):
        self.require_server()
        camera = self.start_foggy_camera()
        for options, address in [([], "127.0.0.1"), (["--listen=127.0.0.2"], "127.0.0.2")]:
            app = self.start(APP, camera, "--serve=0", *options)
            self.wait_for(app, "connected")
            url, port = re.search(rf"served as (rtsp://{address}:(\d+)/\S+)", app.printed()).groups()
            listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines() if " 0A " in line]
            self.assertIn(f"{socket.inet_aton(address)[::-1].hex()}:{int(port):04x}".upper(), listening)
            # The second client comes after the first has left.
            for _ in range(1 if options else 2):
                client = (
                    f"-analyzeduration 1 -i {url} -frames:v 3 -s 32x18 -sws_flags area -pix_fmt rgb24 -f rawvideo -"
                )
                self.assert_dehazed(split_thumbnails(self.ffmpeg(client)), at_least=3)
            self.assertIn("in use", self.dehaze(camera, f"--serve={port}", *options, status=1))
            self.interrupt(app)

    def test_log_is_appended(self):
        self.ffmpeg(f"{FOG} -t 1.2 {X264} a.mp4")
        self.dehaze("a.mp4", "--log=haze.csv")
        self.dehaze("a.mp4", "--log=haze.csv")
        rows = self.rows()
        self.assertEqual([list(row) for row in rows], 4 * [["time", "camera", "haze", "confidence", "alarm"]])
        for row in rows:
            self.assertAlmostEqual(
                datetime.datetime.strptime(row["time"], "%Y-%m-%dT%H:%M:%S%z").timestamp(), time.time(), delta=60
            )
            self.assertEqual((row["camera"], row["alarm"]), ("a.mp4", "0"))
            self.assertTrue(0.2 < float(row["haze"]) < 1)
        self.refuse("not a log", "a.mp4", "--log=a.mp4")

    def test_alarm(self):
        scene = ["fog.jpg"]
        url = self.start_http_camera(lambda: (scene[0] for _ in range(30)))
        app = self.start(APP, url, "--log=haze.csv", "--alarm=0.3", "--set=alarm-delay=0.2", "--set=smoothing=0")
        self.wait_for(app, "fog alarm raised")
        self.wait_for(app, "connected", 2)
        self.wait_until(app, lambda: [row["alarm"] for row in self.rows()[-1:]] == ["1"])
        self.assertGreater(float(self.rows()[-1]["confidence"]), 0.5)
        scene[0] = "clear.jpg"
        self.wait_until(app, lambda: self.rows()[-1]["alarm"] == "0")
        self.assertEqual(re.findall(r"fog alarm (\w+)", self.interrupt(app)), ["raised", "cleared"])

    def test_memory_is_flat_over_reconnections(self):
        allowed = threading.Semaphore(0)
        self.addCleanup(allowed.release, 100)
        url = self.start_http_camera(lambda: allowed.acquire() and ["fog.jpg"] * 3, period=0)
        # Each further arena keeps some freed memory, and it takes long until all of them have been used.
        self.env["MALLOC_ARENA_MAX"] = "1"
        app = self.start(APP, *[url] * 20, "--record=archive", "--log=haze.csv", "--size=160x90", "--timeout=60")

        def resident_after(connections):
            """Measures while every camera waits, and so has no decoder or encoder."""
            lost = app.printed().count("lost")
            allowed.release(connections)
            self.wait_for(app, "lost", lost + connections)
            return resident_kib(app)

        early = resident_after(200)
        late = resident_after(200)
        self.interrupt(app)
        # One leaked frame for each of these 200 would be 17 MB.
        self.assertLess(late - early, 3000)


if __name__ == "__main__":
    main()
