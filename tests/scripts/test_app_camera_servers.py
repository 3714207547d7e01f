"""gst-dehaze's logins and certificates, its RTSP server, and publishing to a real MediaMTX."""

import re
import shutil
import socket
import ssl
import struct
import subprocess
import time

from camera_mocks import MU_LAW, CameraBench, JpegCamera, RtspCamera, whole

from workbench import main


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Logins(CameraBench):
    def certificate(self, name):
        if not shutil.which("openssl"):
            self.skipTest("there is no openssl")
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        self.output_of("openssl", *request.split(), "-keyout", f"{name}.key", "-out", f"{name}.pem")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        return tls

    def test_refused_login_waits_for_minutes(self):
        rtsp = self.mock(RtspCamera, video=self.h264(), login="admin:right")
        http = self.mock(JpegCamera, answers=[whole(b"", 401)] * 99)
        lines = {"rtsp": rtsp.url.replace("//", "//admin:wrong@"), "http": http}
        app = self.watch(lines, "--log=haze.csv")
        self.wait_for(app, "again in 2 minutes: The login was refused", 2)
        visits = len(http.visits)
        self.reload(app, lines)
        time.sleep(2)
        self.assertEqual((len(rtsp.visits), len(http.visits)), (1, visits))
        self.reload(app, lines | {"rtsp": rtsp.url.replace("//", "//admin:right@")})
        self.wait_for(app, "rtsp: connected")
        self.interrupt(app)

    def test_channels_of_a_recorder_do_not_all_fail_their_login(self):
        recorder = self.mock(RtspCamera, video=self.h264("64x36"), login="admin:right")

        def channels(password):
            return {f"c{n}": recorder.url.replace("//", f"//admin:{password}@") + f"/{n}" for n in range(8)}

        app = self.watch(channels("wrong"), "--log=haze.csv")
        self.wait_for(app, "The login was refused", 8)
        self.assertEqual(len(recorder.visits), 2)
        self.reload(app, channels("right"))
        self.wait_for(app, "connected", 8)
        self.interrupt(app)

    def test_certificates(self):
        tls, other = self.certificate("own"), self.certificate("other")
        https = self.mock(JpegCamera, jpeg=self.jpeg(), tls=tls).url
        rtsps = self.mock(RtspCamera, video=self.h264(), tls=tls).url
        self.env["no_proxy"] += ",localhost"
        foreign = self.hls_camera(tls=other)
        trusted = {
            "https-ca": f"{https} --ca own.pem",
            "https-insecure": f"{https} --insecure",
            "rtsps-insecure": f"{rtsps} --insecure",
            "hls-ca": f"{self.hls_camera(tls=tls).url} --ca own.pem",
        }
        refused = {
            "https": https,
            "rtsps": rtsps,
            "https-other": f"{https} --ca other.pem",
            "rtsps-other": f"{rtsps} --ca other.pem",
            "misnamed": f"{https.replace('127.0.0.1', 'localhost')} --ca own.pem",
        }
        segments = f"{self.hls_camera(tls=tls, base=foreign.url.removesuffix(foreign.path)).url} --ca own.pem"
        # Before version 8, FFmpeg cannot verify it at all.
        verified = {"rtsps-ca": f"{rtsps} --ca own.pem"}
        (trusted if int(re.search(r"FFmpeg n?(\d+)", self.version)[1]) >= 8 else refused).update(verified)
        app = self.watch(trusted | refused | {"segments": segments}, "--log=haze.csv", "--timeout=5")
        self.wait_for_rows(app, trusted, 2)
        for name in [*refused, "segments"]:
            self.wait_for(app, f"\n{name}: lost")
        printed = self.interrupt(app)
        for name in refused:
            self.assertRegex(printed, f"\n{name}: lost.*certificate.*--ca.*--insecure")
        self.assertEqual({row["camera"] for row in self.rows()}, set(trusted))
        self.assertEqual(foreign.visits, [])


class Servers(CameraBench):
    def assert_plays(self, url, audio):
        self.ffmpeg(f"-rtsp_transport tcp -timeout 30000000 -i {url} -t 3 -c copy played.mkv")
        self.assert_dehazed(self.frames("played.mkv"), at_least=3)
        codecs = [stream["codec_name"] for stream in self.probe("played.mkv")["streams"]]
        self.assertEqual(sorted(codecs), ["aac", "h264"] if audio else ["h264"])
        if audio:
            samples = [value for (value,) in struct.iter_unpack("h", self.ffmpeg("-i played.mkv -ar 8000 -f s16le -"))]
            rises = sum(a < 1000 <= b for a, b in zip(samples[-4000:], samples[-3999:], strict=False))
            self.assertAlmostEqual(rises, 250 if audio.payload else 0, delta=40)

    def describe(self, url):
        host, port = url.split("/")[2].split(":")
        with socket.create_connection((host, port), timeout=5) as connection:
            connection.sendall(f"DESCRIBE {url} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
            return int(connection.recv(100).split()[1])

    def test_serve(self):
        self.require_option("--serve")
        video = self.h264("320x180")
        audio = {"loud": MU_LAW, "off": MU_LAW._replace(payload=b""), "none": None}
        cameras = {name: self.mock(RtspCamera, video=video, audio=each) for name, each in audio.items()}
        app = self.watch(cameras | {"dead": self.mock(JpegCamera, is_off=True)}, "--serve=0", "--timeout=60")
        self.wait_for(app, "connected", 3)
        self.assertEqual(self.describe(self.served(app, "dead")), 503)
        cameras["none"].is_stalled = True
        stalled = time.monotonic()
        for name in ["loud", "off"]:
            self.assert_plays(self.served(app, name), audio[name])
        time.sleep(max(stalled + 4 - time.monotonic(), 0))
        self.assertEqual(self.describe(self.served(app, "none")), 503)

        # A client outlasts the camera's reboot, but not its removal.
        player = f"ffmpeg -v error -rtsp_transport tcp -i {self.served(app, 'loud')} -an -flush_packets 1 -f framecrc -"
        client = self.start(*player.split())
        self.wait_until(client, lambda: client.printed().count("\n0,") > 0)
        cameras["loud"].boots += 1
        self.wait_for(app, "loud: connected", 2)
        frames = client.printed().count("\n0,")
        self.wait_until(client, lambda: client.printed().count("\n0,") > frames + 10)
        self.reload(app, {"off": cameras["off"]})
        client.wait(30)
        self.assertEqual(self.describe(self.served(app, "loud")), 404)
        self.interrupt(app)

    def test_publish(self):
        if not shutil.which("mediamtx"):
            self.skipTest("there is no mediamtx")
        rtsp, rtmp, srt = (f"127.0.0.1:{port}" for port in [free_port(), free_port(), free_port(socket.SOCK_DGRAM)])
        (self.folder / "mediamtx.yml").write_text(
            f"rtspAddress: {rtsp}\nrtspTransports: [tcp]\nrtmpAddress: {rtmp}\nsrtAddress: {srt}\n"
            "hls: no\nwebrtc: no\npaths:\n  all_others:\n"
        )
        url = self.mock(RtspCamera, video=self.h264("320x180"), audio=MU_LAW).url
        lines = {"by-rtsp": url, "by-rtmp": f"{url} --publish rtmp://{rtmp}/{{camera}}"}
        if "srt" in subprocess.run(["ffmpeg", "-protocols"], capture_output=True, text=True).stdout.split():
            lines["by-srt"] = f"{url} --publish srt://{srt}?streamid=publish:{{camera}}"
        app = self.watch(lines, f"--publish=rtsp://{rtsp}/{{camera}}")
        self.wait_for(app, "by-rtsp: not published, and will be tried again")

        for plays in [True, False]:
            server = self.start("mediamtx", "mediamtx.yml")
            self.wait_until(app, lambda server=server: server.printed().count("is publishing to") == len(lines))
            for name in lines if plays else []:
                self.assert_plays(f"rtsp://{rtsp}/{name}", MU_LAW)
            server.terminate()
            server.wait()
        self.assertNotIn("lost", self.interrupt(app))


if __name__ == "__main__":
    main()
