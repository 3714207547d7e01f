"""A camera's time, audio and bit rate: in simulated time where it can be, and else from recordings."""

import itertools
import os
import random
import re
import signal
import struct
import subprocess
import time
import unittest

from camera_mocks import MU_LAW, Audio, CameraBench, JpegCamera, RtspCamera, start_of

from workbench import APP, STAND_INS, main

VIDEO, AUDIO = 0, 1


def stall(start, end):
    """What is taken during it arrives at its end, in a burst."""
    return lambda taken: end + (taken - start) / 1000 if start <= taken < end else taken


class Clock(unittest.TestCase):
    """A camera takes 25 frames a second and audio for 40 s. Each packet must be put near when it was taken."""

    def run_clock(self, stamp=lambda t: t, arrival=lambda t: t, lost=(0, 0), audio_stamp=lambda t: t, **more):
        if not APP.exists():
            self.skipTest("gst-dehaze was not built")
        jitter, rate = random.Random(1), more.get("rate", 25)
        packets = [(n / rate, VIDEO, stamp) for n in range(round(40 * rate))]
        packets += [(n / 50 + 0.001, AUDIO, audio_stamp) for n in range(2000)]
        wait = more.get("audio_wait", 0)

        def sent(packet):
            return (packet[0] // wait + 1) * wait if wait and packet[1] == AUDIO else packet[0]

        packets = [p for p in sorted(packets, key=sent) if not lost[0] <= p[0] < lost[1]]
        lines, now = [], 0
        for taken, track, clock in packets:
            delay = jitter.expovariate(1 / more.get("jitter", 0.005)) if arrival(taken) == taken else 0
            now = max(now, arrival(sent((taken, track))) + delay)
            told = round(1e6 * (5000 + clock(taken))) if clock else -1
            lines.append(f"{track} {told} {round(1e6 * (100 + now))} {20000 * track}\n")
        printed = subprocess.check_output([STAND_INS / "camera-clock"], input="".join(lines), text=True)
        placed = [[], []]
        for number, put, released in (map(int, line.split()) for line in printed.splitlines()):
            taken, track, _ = packets[number]
            placed[track].append((taken, put / 1e6 - 100, released / 1e6 - 100))
        self.assertEqual(len(placed[VIDEO]), sum(track == VIDEO for _, track, _ in packets))
        self.assertGreater(len(placed[AUDIO]), 0.9 * sum(track == AUDIO for _, track, _ in packets))
        return placed

    def check(self, tolerance, audio_tolerance=0.3, **camera):
        video, audio = self.run_clock(**camera)
        self.assertLess(max(abs(put - taken) for taken, put, _ in video), tolerance)
        self.assertLess(max(abs(put - taken) for taken, put, _ in audio), max(tolerance, audio_tolerance))
        self.assertTrue(all(a[1] < b[1] for a, b in itertools.pairwise(video)))
        return video

    def test_sane_stamps_smooth_the_jitter_and_delay_nothing(self):
        video = self.check(0.06, jitter=0.03)[250:]
        uneven = [abs(b[1] - a[1] - 0.04) > 0.001 for a, b in itertools.pairwise(video)]
        self.assertLess(sum(uneven), 0.03 * len(video))
        self.assertLess(max(released - taken for taken, _, released in video), 0.3)

    def test_clock_that_runs_slow_or_fast(self):
        for speed in [0.01, 0.5, 0.84, 0.98, 0.9999, 1.02, 1.2, 2.5, 90]:
            with self.subTest(speed):
                self.check(0.5 if speed < 0.6 else 0.2, 0.55, stamp=lambda t, speed=speed: t * speed)

    def test_clock_that_stands(self):
        self.check(0.1, stamp=lambda t: 0)
        self.check(0.1, stamp=lambda t: min(t, 10))
        self.check(0.1, stamp=lambda t: min(t, 10) + max(t - 20, 0), audio_stamp=lambda t: 0)

    def test_clock_that_steps(self):
        for step in [-3600, -5, -1.2, 0.3, 0.7, 5, 3600]:
            with self.subTest(step):
                self.check(0.1, stamp=lambda t, step=step: t + step * (t > 10))
                self.check(
                    0.1,
                    0.55,
                    stamp=lambda t, step=step: t + step * (t > 10),
                    audio_stamp=lambda t, step=step: t + step * (t > 12),
                )

    def test_no_stamps_at_any_rate(self):
        for rate in [0.5, 1, 7.3, 60]:
            with self.subTest(rate):
                self.check(0.1, 0.55, stamp=None, rate=rate)

    def test_backlog_keeps_its_spacing(self):
        for stamp in [lambda t: t, None]:
            self.check(0.1, stamp=stamp, arrival=stall(10, 17))
            self.check(0.15, stamp=stamp, arrival=stall(0, 2))

    def test_stall_that_loses_frames_leaves_a_hole(self):
        for stamp in [lambda t: t, lambda t: t - 7 * (t > 10), None]:
            self.check(0.1, stamp=stamp, lost=(10, 17))

    def test_bursts_of_two_seconds(self):
        self.check(0.15, arrival=lambda t: t // 2 * 2 + 2 + t % 2 / 1000)

    def test_audio_that_waits_to_fill_its_packets(self):
        for stamp in [lambda t: t, None]:
            _, audio = self.run_clock(stamp=stamp, audio_wait=0.7)
            self.assertLess(max(abs(put - taken) for taken, put, _ in audio[100:]), 0.3)
            self.assertTrue(all(abs(b[1] - a[1] - 0.02) < 0.001 for a, b in itertools.pairwise(audio[100:])))

    def test_b_frames_keep_their_order(self):
        def shown(taken):
            number = round(taken * 25)
            return (number + [0, 2, -1, -1][number and (number - 1) % 3 + 1]) / 25

        video, _ = self.run_clock(stamp=shown)
        errors = [put - shown(taken) for taken, put, _ in video[25:]]
        self.assertLess(max(errors) - min(errors), 0.03)


class Recordings(CameraBench):
    def record(self, cameras, seconds, *options):
        app = self.watch(cameras, "--record=archive", "--log=haze.csv", *options)
        self.wait_for_rows(app, cameras, seconds)
        return self.interrupt(app)

    def samples(self, segment):
        return [value for (value,) in struct.iter_unpack("h", self.ffmpeg(f"-i {segment} -ar 8000 -ac 1 -f s16le -"))]

    def test_odd_clocks(self):
        stamps = {"stands": lambda n: 0, "steps": lambda n: n / 10 + 5 * (n > 25), "slow": lambda n: n / 14}
        video = self.h264()
        cameras = {name: self.mock(RtspCamera, video=video, audio=MU_LAW, stamp=s) for name, s in stamps.items()}
        self.record(cameras, 7)
        for name, camera in cameras.items():
            (segment,) = self.segments(name)
            times = self.times(segment)
            self.assertAlmostEqual(times[-1], camera.sent[len(times) - 1] - camera.sent[0], delta=0.7, msg=name)
            self.assertAlmostEqual(times[-1], self.times(segment, "a")[-1], delta=0.7, msg=name)

    def test_our_own_stall_and_the_name_of_a_segment(self):
        camera = self.mock(JpegCamera, jpeg=self.jpeg("64x36"))
        app = self.watch({"gate": camera}, "--record=archive", "--log=haze.csv", "--segment=1", "--timeout=60")
        self.wait_for_rows(app, ["gate"], 2)
        app.send_signal(signal.SIGSTOP)
        time.sleep(4)
        app.send_signal(signal.SIGCONT)
        self.wait_until(app, lambda: len(self.segments()) >= 8)
        self.interrupt(app)
        frames = 0
        for segment in self.segments():
            taken = camera.sent[frames] + time.time() - time.monotonic()
            self.assertAlmostEqual(start_of(segment) + 0.5, taken, delta=1.2)
            frames += len(self.times(segment))
            self.assertLess(len(self.times(segment)), 20)

    def test_overload_stays_near_the_present(self):
        self.require_option("--http")
        noisy = self.h264("640x360", 25, "noise=alls=40:allf=t", "-qp 30")
        cameras = {
            "decoding": self.mock(RtspCamera, video=noisy, rate=500),
            "encoding": self.mock(RtspCamera, video=self.h264(), rate=200),
        }
        lines = cameras | {"encoding": f"{cameras['encoding'].url} --size 1920x1080 --record archive"}
        core = str(min(os.sched_getaffinity(0)))
        app = self.watch(lines, "--http=0", "--log=haze.csv", "--backend=cpu", before=["taskset", "-c", core])
        self.wait_for_rows(app, cameras, 3)
        lags = []
        for _ in range(8):
            time.sleep(0.5)
            status = self.status(app)
            lags += [camera["lag"] for camera in status.values()]
        self.assertLess(sorted(lags)[-3], 2, lags)
        for name, camera in cameras.items():
            counted = status[name]["frames"] + status[name]["frames_left_out"]
            self.assertTrue(len(camera.sent) - 3 * camera.rate < counted <= len(camera.sent), name)
        self.assertGreater(status["encoding"]["frames_left_out"], 0)
        self.assertIn("encoding: this machine cannot keep up", self.interrupt(app))

    def test_another_size_starts_a_segment(self):
        cameras = {"jpeg": self.mock(JpegCamera, jpeg=self.jpeg()), "h264": self.mock(RtspCamera, video=self.h264())}
        odd, large = self.jpeg("91x161"), self.h264("320x180")
        app = self.watch(cameras, "--record=archive")
        self.wait_for(app, "connected", 2)
        cameras["jpeg"].jpeg, cameras["h264"].video = odd, large
        self.wait_until(app, lambda: sum(segment.stat().st_size > 1000 for segment in self.segments()) == 4)
        self.assertNotIn("lost", self.interrupt(app))
        sizes = [self.size(segment) for segment in self.segments()]
        self.assertEqual(sizes, [(160, 90), (320, 180), (160, 90), (90, 160)])

    def test_audio(self):
        aac = self.ffmpeg("-f lavfi -i sine=r=16000 -c:a aac -frames:a 4 -f adts -").split(b"\xff\xf1")[-1][5:]
        generic = "MPEG4-GENERIC/16000\r\na=fmtp:97 mode=AAC-hbr;sizelength=13;indexlength=3;indexdeltalength=3"
        packet = struct.pack(">HH", 16, 8 * len(aac)) + aac
        kinds = {
            "g711": (MU_LAW, "pcm_mulaw"),
            "g726": (Audio("G726-32/8000", (b"\x77" * 4 + b"\x88" * 4) * 20), "aac"),
            "aac": (Audio(generic + ";config=1408", packet, 0.064), "aac"),
            "aac-with-no-config": (Audio(generic, packet, 0.064), "aac"),
            "unknown": (Audio("X-UNKNOWN/8000", b"?" * 100), None),
            "off": (MU_LAW._replace(payload=b""), None),
        }
        video = self.h264("64x36")
        cameras = {name: self.mock(RtspCamera, video=video, audio=audio) for name, (audio, _) in kinds.items()}
        self.assertIn("unknown: its audio is left out", self.record(cameras, 4))
        for name, (_, codec) in kinds.items():
            (segment,) = self.segments(name)
            self.assertGreater(len(self.times(segment)), 25, name)
            if codec:
                self.assertEqual(self.probe(segment)["streams"][1]["codec_name"], codec)
                self.assertAlmostEqual(self.times(segment, "a")[-1], self.times(segment)[-1], delta=0.7, msg=name)
                samples = self.samples(segment)
                self.assertGreater(max(samples), 1000, name)
                self.assertAlmostEqual(len(samples) / 8000, self.times(segment)[-1], delta=0.7, msg=name)
        self.assertAlmostEqual(len(self.rows("off")), len(self.rows("g711")), delta=1)

    def test_bit_rate_and_keyframes(self):
        video = self.h264("320x180", 50, "noise=c0s=7:c0f=t", "-g 25 -b:v 400k -maxrate 400k -bufsize 400k")
        sent = sum(len(unit) for frame in video for unit in frame) * 8 / 5
        camera = self.mock(RtspCamera, video=video)
        self.record({"plain": camera, "low": f"{camera.url} --bitrate 60k"}, 11, "--quality=100")
        for name, least, most in [("plain", sent, 2 * sent), ("low", 30e3, 75e3)]:
            (segment,) = self.segments(name)
            packets = self.probe(segment, "-show_packets")["packets"]
            rate = 8 * sum(int(packet["size"]) for packet in packets) / float(packets[-1]["pts_time"])
            self.assertTrue(least < rate < most, f"{name}: {rate:.0f} of {sent:.0f}")
            keyframes = [float(packet["pts_time"]) for packet in packets if "K" in packet["flags"]]
            self.assertAlmostEqual(keyframes[4], 8, delta=0.5)

    def test_playlist_that_stalls_is_not_recorded_twice(self):
        camera = self.hls_camera(is_stalled=True)
        app = self.watch({"live": camera}, "--record=archive", "--timeout=2")
        self.wait_for(app, "live: lost")
        visits = len(camera.visits)
        self.wait_until(app, lambda: len(camera.visits) > visits + 4)
        (first,) = self.segments()
        camera.is_stalled = False
        self.wait_for(app, "live: connected", 2)
        self.interrupt(app)
        times = self.times(first)
        self.assertAlmostEqual(len(times), 15, delta=2)
        self.assertAlmostEqual(times[-1], (len(times) - 1) / 5, delta=0.5)

    def test_live_playlist_into_one_file(self):
        app = self.start(APP, self.hls_camera().url, "-o", "live.mp4")
        self.wait_until(app, lambda: re.search(r"\d\d frames, ", app.printed()))
        self.interrupt(app)
        self.assertGreaterEqual(len(self.times("live.mp4")), 10)


if __name__ == "__main__":
    main()
