"""Ten minutes of 16 cameras, of which 12 reboot, stall, change size and are reloaded at random."""

import os
import random
import statistics
import time
from pathlib import Path

from app_bench import resident_kib
from camera_mocks import MU_LAW, CameraBench, JpegCamera, RtspCamera

from workbench import main

SECONDS = 600
RATE = 5


class Soak(CameraBench):
    def usage(self, app):
        counts = [len(list(Path(f"/proc/{app.pid}/{part}").iterdir())) for part in ["task", "fd"]]
        return [resident_kib(app), *counts]

    def settled_usage(self, app, cameras):
        """Memory, threads and descriptors, once every camera is up."""
        for camera in cameras.values():
            camera.is_off = camera.is_stalled = False
        self.wait_until(app, lambda: all(each["up"] for each in self.status(app).values()))
        samples = [time.sleep(0.5) or self.usage(app) for _ in range(7)]
        return [statistics.median(column) for column in zip(*samples, strict=True)]

    def test_nothing_grows_and_healthy_cameras_lose_no_frame(self):
        if not os.environ.get("CF_TEST_LONG"):
            self.skipTest("it needs CF_TEST_LONG")
        self.require_option("--http")
        self.require_option("--serve")
        sizes = ["96x54", "64x48", "128x72"]
        pictures = {"video": [self.h264(size) for size in sizes], "jpeg": [self.jpeg(size) for size in sizes]}
        kinds = [(RtspCamera, {"video": pictures["video"][0]}), (JpegCamera, {"jpeg": pictures["jpeg"][0]})]
        cameras = {
            f"c{n}": self.mock(kinds[n % 2][0], rate=RATE, audio=None if n % 4 else MU_LAW, **kinds[n % 2][1])
            for n in range(16)
        }
        healthy, others = list(cameras)[:4], list(cameras)[4:]
        lines = dict(cameras)
        outputs = ["--record=archive", "--segment=20", "--log=haze.csv", "--state=state", "--serve=0", "--http=0"]
        app = self.watch(lines, *outputs, "--alarm=0.3", "--timeout=5", "--keep=1h")
        chance, usages = random.Random(29), []

        def disturb(name):
            camera = cameras[name]
            event = chance.choice(["reboot", "off", "stall", "resize", "resize", "change", "remove", "watch", "heal"])
            camera.is_off, camera.is_stalled = event == "off", event == "stall"
            camera.boots += event in ["reboot", "off"]
            if event == "resize":
                camera.video, camera.jpeg = map(chance.choice, pictures.values())
            if event == "remove":
                self.reload(app, {other: line for other, line in lines.items() if other != name})
            if event in ["change", "remove"]:
                lines[name] = f"{camera.url} --strength {chance.random():.2f}"
                self.reload(app, lines)
            if event == "watch":
                watched = chance.choice(healthy)
                self.fetch(app, f"{watched}.jpg")
                self.ffmpeg(f"-rtsp_transport tcp -analyzeduration 1 -i {self.served(app, watched)} -t 0.4 -f null -")

        for _ in range(4):
            end = time.monotonic() + SECONDS / 4
            while time.monotonic() < end:
                disturb(chance.choice(others))
                time.sleep(chance.uniform(0, 1.5))
            usages.append(self.settled_usage(app, cameras))
        print(f"KiB, threads and descriptors: {usages}")

        status = self.status(app)
        sent = {name: len(cameras[name].sent) for name in healthy}
        time.sleep(2)
        self.interrupt(app)
        for name in healthy:
            self.assertEqual((status[name]["connections"], status[name]["frames_left_out"]), (1, 0))
            self.assertGreaterEqual(sum(len(self.times(segment)) for segment in self.segments(name)), sent[name])
        for early, late, slack in zip(usages[0], usages[-1], [0.1 * usages[0][0], 3, 3], strict=True):
            self.assertLess(late - early, slack, usages)


if __name__ == "__main__":
    main()
