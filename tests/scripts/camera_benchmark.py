"""Measures gst-dehaze on RTSP cameras of loopback, on a machine that is otherwise idle.

    CF_TEST_BUILD=build python3 tests/scripts/camera_benchmark.py delay [OPTION...]
    CF_TEST_BUILD=build python3 tests/scripts/camera_benchmark.py load CLIP CAMERAS SECONDS [OPTION...]

The first compares the delay through --serve at 720p with that straight from the camera. The second plays CLIP, which is
H.264 with no B-frames, at 30 frames a second from each camera. The options are those of gst-dehaze.
"""

import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

from camera_mocks import CameraBench, RtspCamera, split_frames

BITS = 6
RATE = 30


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Benchmark(CameraBench):
    def delays_of(self, camera, url):
        """From the sending of a frame, which shows its number in bars, to its decoding by a player."""
        player = (
            "ffmpeg -v error -rtsp_transport tcp -analyzeduration 1 -fpsprobesize 0 -flags low_delay -threads 1"
            f" -i {url} -vf crop=iw:16:0:16,scale={BITS}:1:flags=neighbor,setpts=N/TB -vsync passthrough"
            f" -frames:v {3 * RATE} -threads 1 -pix_fmt gray -flush_packets 1 -f rawvideo -"
        )
        delays = []
        with subprocess.Popen(player.split(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            while bars := process.stdout.read(BITS):
                now, latest = time.monotonic(), len(camera.sent) - 1
                number = sum((level > 128) << bit for bit, level in enumerate(bars))
                delays.append(1000 * (now - camera.sent[latest - (latest - number) % 2**BITS]))
        return delays[RATE:]

    def delay(self, *options):
        bars = ["drawbox=h=48:c=black:t=fill"] + [
            f"drawbox=x=iw*{bit}/{BITS}:w=iw/{BITS}:h=48:c=white:t=fill:enable=bitand(n\\\\,{1 << bit})"
            for bit in range(BITS)
        ]
        video = self.h264("1280x720", 2**BITS, ",".join(["noise=c0s=4:c0f=t", *bars]), "-b:v 2M -preset superfast")
        straight, through = (self.mock(RtspCamera, video=video, rate=RATE) for _ in range(2))
        app = self.watch({"camera": through}, "--serve=0", *options)
        direct = self.delays_of(straight, straight.url)
        self.wait_for(app, "connected")
        served = self.delays_of(through, self.served(app, "camera"))
        print(self.interrupt(app), end="")
        for name, delays in [("Straight", direct), ("Through --serve", served)]:
            print(f"{name}: median {statistics.median(delays):.0f} ms, most {max(delays):.0f} ms")

    def load(self, clip, count, seconds, *options):
        with_delimiters = "-c copy -bsf:v h264_mp4toannexb,h264_metadata=aud=insert -f h264 -"
        stream = self.ffmpeg(f"-i {shlex.quote(str(Path(clip).resolve()))} {with_delimiters}")
        camera = self.mock(RtspCamera, video=split_frames(stream), rate=RATE)
        start = time.monotonic()
        app = self.watch({f"c{n}": camera for n in range(int(count))}, "--http=0", *options)
        self.wait_for(app, "connected", int(count))
        connected, spent, first = time.monotonic(), cpu_seconds(app), self.status(app).values()
        time.sleep(float(seconds))
        cores, last = (cpu_seconds(app) - spent) / (time.monotonic() - connected), self.status(app).values()
        frames = sum(each["frames"] for each in last) - sum(each["frames"] for each in first)
        print(
            f"{count} cameras connect in {connected - start:.1f} s, and then take {cores:.2f} cores:"
            f" {1000 * cores * (time.monotonic() - connected) / frames:.2f} ms of CPU a frame."
            f" {sum(each['frames_left_out'] for each in last)} frames are left out in all,"
            f" {sum(each['frames_left_out'] for each in first)} of them before the last has connected,"
            f" and the greatest lag is {max(each['lag'] for each in last):.2f} s.",
            flush=True,
        )
        print(*dict.fromkeys(line.split(": ", 1)[-1] for line in self.interrupt(app).splitlines()), sep="\n")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["delay"], ["load"]):
        sys.exit(__doc__)
    Benchmark.setUpClass()
    benchmark = Benchmark()
    benchmark.setUp()
    try:
        getattr(benchmark, sys.argv[1])(*sys.argv[2:])
    finally:
        benchmark.doCleanups()
        Benchmark.doClassCleanups()
