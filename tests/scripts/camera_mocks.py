"""Cameras on loopback that misbehave on request, and a bench that runs gst-dehaze on them."""

import base64
import contextlib
import csv
import datetime
import itertools
import json
import re
import signal
import socket
import socketserver
import struct
import threading
import time
import urllib.request
from typing import NamedTuple

from app_bench import AppBench

from workbench import APP

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Audio(NamedTuple):
    description: str  # what follows "a=rtpmap:97 "
    payload: bytes  # of each packet; empty for a microphone that is off
    seconds: float = 0.04


# A square wave of 500 Hz.
MU_LAW = Audio("PCMU/8000", (b"\x20" * 8 + b"\xa0" * 8) * 20)


class Mock(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 200

    def __init__(self, tls=None, **traits):
        super().__init__(("127.0.0.1", 0), None)
        self.tls = tls
        self.visits = []  # the head of each connection's first request
        self.sent = []  # the monotonic time of each frame
        self.boots = 0  # a change drops every connection
        self.is_off = False
        self.is_stalled = False
        self.__dict__.update(traits)
        self.url = f"{self.scheme}{'s' if tls else ''}://127.0.0.1:{self.server_address[1]}/{self.path}"
        threading.Thread(target=self.serve_forever, args=[0.2], daemon=True).start()

    def close(self):
        self.boots += 1
        self.shutdown()
        self.server_close()

    def finish_request(self, connection, client):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            connection = self.tls.wrap_socket(connection, server_side=True) if self.tls else connection
            with connection, connection.makefile("rb") as lines:
                heads = iter(lambda: b"".join(itertools.takewhile(bytes.strip, lines)).decode(), "")
                if not self.is_off and (first := next(heads, None)):
                    self.visits.append(first)
                    self.talk(connection, itertools.chain([first], heads))

    def ticks(self):
        """The number of each frame, at its time. Those of a stall are lost."""
        boots, start = self.boots, time.monotonic()
        for number in itertools.count():
            time.sleep(max(start + number / self.rate - time.monotonic(), 0))
            if self.boots != boots:
                return
            if not self.is_stalled:
                self.sent.append(time.monotonic())
                yield number


class RtspCamera(Mock):
    """Sends `video`, a list of frames that are lists of H.264 units, in a loop over TCP."""

    scheme, path = "rtsp", "stream"
    rate, audio, login = 10, None, None

    def stamp(self, number):
        return number / self.rate

    def talk(self, connection, heads):
        description = "v=0\r\ns=Mock\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:0\r\n"
        if self.audio:
            description += f"m=audio 0 RTP/AVP 97\r\na=rtpmap:97 {self.audio.description}\r\na=control:1\r\n"
        for head in heads:
            method, target = head.split()[:2]
            code, fields, body = 200, {"CSeq": re.search(r"CSeq: *(\d+)", head)[1], "Session": 7}, ""
            if self.login and base64.b64encode(self.login.encode()).decode() not in head:
                code, fields["WWW-Authenticate"] = 401, 'Basic realm="mock"'
            elif method == "DESCRIBE":
                body = description
            elif method == "SETUP":
                channel = 2 * int(target[-1])
                fields["Transport"] = f"RTP/AVP/TCP;unicast;interleaved={channel}-{channel + 1}"
            lines = [f"{name}: {value}\r\n" for name, value in (fields | {"Content-Length": len(body)}).items()]
            connection.sendall(f"RTSP/1.0 {code} Mock\r\n{''.join(lines)}\r\n{body}".encode())
            if method == "PLAY" and code == 200:
                self.play(connection)
                return

    def play(self, connection):
        numbers = [itertools.count(), itertools.count()]

        def packet(track, ticks, payload, is_last):
            head = (0x80, is_last << 7 | 96 + track, next(numbers[track]) & 0xFFFF, int(ticks) & 0xFFFFFFFF, track + 1)
            return struct.pack(">cBHBBHII", b"$", 2 * track, 12 + len(payload), *head) + payload

        def fragments(unit, size=30000):
            if len(unit) <= size:
                return [unit]
            return [
                bytes([unit[0] & 0xE0 | 28, (at == 1) << 7 | (at + size >= len(unit)) << 6 | unit[0] & 31])
                + unit[at : at + size]
                for at in range(1, len(unit), size)
            ]

        heard, video, first = 0, None, 0
        for number in self.ticks():
            if video is not self.video:
                video, first = self.video, number
            pieces = [piece for unit in video[(number - first) % len(video)] for piece in fragments(unit)]
            ticks = round(90000 * (1 + self.stamp(number)))
            data = [packet(0, ticks, piece, i == len(pieces)) for i, piece in enumerate(pieces, 1)]
            while self.audio and self.audio.payload and heard * self.audio.seconds <= number / self.rate:
                clock = int(re.search(r"/(\d+)", self.audio.description)[1])
                data.append(packet(1, round(clock * (1 + heard * self.audio.seconds)), self.audio.payload, True))
                heard += 1
            connection.sendall(b"".join(data))


def whole(body, code=200):
    return b"HTTP/1.0 %d Mock\r\nContent-Length: %d\r\n\r\n%s" % (code, len(body), body)


class JpegCamera(Mock):
    """Sends `jpeg` again and again, each time within `part`. `answers` has those to the first visits."""

    scheme, path = "http", "video.cgi"
    rate, frames, answers = 10, None, ()
    head = b"Content-Type: multipart/x-mixed-replace;boundary=next\r\n"
    part = b"--next\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n"

    def talk(self, connection, heads):
        if answer := dict(enumerate(self.answers, 1)).get(len(self.visits)):
            connection.sendall(answer)
            return
        connection.sendall(b"HTTP/1.0 200 Mock\r\n%s\r\n" % self.head)
        for _ in itertools.islice(self.ticks(), self.frames):
            connection.sendall(self.part % self.jpeg)


class HlsCamera(Mock):
    """A live playlist of the files `folder`/partN.ts, each a second long, which are at `base`."""

    scheme, path = "http", "live.m3u8"
    base, start, newest = "", None, 2

    def talk(self, connection, heads):
        name = next(heads).split()[1][1:]
        if name != self.path:
            connection.sendall(whole((self.folder / name).read_bytes()))
            return
        self.start = self.start or time.monotonic()
        if not self.is_stalled:
            self.newest = 2 + int(time.monotonic() - self.start)
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{self.newest - 2}"]
        lines += [f"#EXTINF:1,\n{self.base}part{number}.ts" for number in range(self.newest - 2, self.newest + 1)]
        connection.sendall(whole("\n".join(lines).encode() + b"\n"))


def split_frames(stream):
    """H.264 with delimiters, as a list of frames that are lists of units."""
    frames = []
    for unit in re.split(b"\0?\0\0\1", stream)[1:]:
        if unit[0] & 31 == 9:
            frames.append([])
        elif unit[0] & 31 != 6:
            frames[-1].append(unit)
    return frames


def start_of(segment):
    return datetime.datetime.strptime(segment.name[:20], "%Y-%m-%dT%H-%M-%S%z").timestamp()


class CameraBench(AppBench):
    def h264(self, size="160x90", frames=10, filters="null", options=""):
        stream = self.ffmpeg(
            f"-loop 1 -i landscape.png -vf scale={size},{filters} -frames:v {frames} -pix_fmt yuv420p -c:v libx264"
            f" -preset veryfast -bf 0 -threads 1 -x264-params aud=1 -g {frames} {options} -f h264 -"
        )
        return split_frames(stream)

    def jpeg(self, size="160x90", name="landscape.png"):
        return self.ffmpeg(f"-i {self.pictures / name} -s {size} -q:v 2 -pix_fmt yuvj420p -f mjpeg -")

    def mock(self, kind, **traits):
        camera = kind(**traits)
        self.addCleanup(camera.close)
        return camera

    def hls_camera(self, **traits):
        if not (self.folder / "part0.ts").exists():
            self.ffmpeg(
                "-loop 1 -r 5 -i landscape.png -s 64x36 -t 150 -pix_fmt yuv420p -c:v libx264 -preset ultrafast -g 5"
                " -hls_time 1 -hls_list_size 0 part.m3u8"
            )
        return self.mock(HlsCamera, folder=self.folder, **traits)

    def write_list(self, cameras):
        """Each value is a mock, or the rest of a line."""
        lines = [f"{name} {getattr(camera, 'url', camera)}\n" for name, camera in cameras.items()]
        (self.folder / "cameras").write_text("".join(lines), "utf-8")

    def watch(self, cameras, *options, before=()):
        self.write_list(cameras)
        return self.start(*before, APP, "--cameras=cameras", *options)

    def reload(self, app, cameras):
        count = app.printed().count("Reloaded")
        self.write_list(cameras)
        app.send_signal(signal.SIGHUP)
        self.wait_for(app, "Reloaded", count + 1)

    def wait_for(self, app, text, count=1):
        self.wait_until(app, lambda: app.printed().count(text) >= count)

    def wait_for_rows(self, app, names, more):
        wanted = {name: len(self.rows(name)) + more for name in names}
        self.wait_until(app, lambda: all(len(self.rows(name)) >= count for name, count in wanted.items()))

    def segments(self, camera="*"):
        return sorted(self.folder.glob(f"archive/{camera}/*.mkv"))

    def rows(self, camera=None):
        path = self.folder / "haze.csv"
        rows = csv.DictReader(path.read_text("utf-8").splitlines()) if path.exists() else []
        return [row for row in rows if camera in (None, row["camera"])]

    def times(self, segment, track="v"):
        packets = self.probe(segment, "-select_streams", track, "-show_packets").get("packets", [])
        return sorted(float(packet["pts_time"]) for packet in packets)

    def require_option(self, option):
        if f"{option}: yes" not in self.version:
            self.skipTest(f"gst-dehaze was built without {option}")

    def fetch(self, app, path, **request):
        self.wait_for(app, "shown at")
        url = re.search(r"shown at (\S+)", app.printed())[1] + path
        with DIRECT.open(urllib.request.Request(url, **request), timeout=60) as response:
            return response.read()

    def status(self, app):
        return json.loads(self.fetch(app, "status.json"))["cameras"]

    def served(self, app, name):
        self.wait_for(app, f"{name}: served as")
        return re.search(rf"{name}: served as (\S+)", app.printed())[1]
