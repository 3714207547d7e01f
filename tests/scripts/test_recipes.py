"""samples/recipes.sh, with each camera and each output."""

import socket

from workbench import CAMERA, PATIENCE, SOURCE, THUMBNAIL, Workbench, footage, main, split_thumbnails

RECIPES = SOURCE / "samples/recipes.sh"
RTP_MARKER = 0x80


class Recipes(Workbench):
    def assert_shows(self, *camera):
        self.require("autovideosink")
        recipe = self.start(RECIPES, *camera)
        self.wait_until(recipe, lambda: len(self.screen()) >= 5)
        self.interrupt(recipe)
        self.assert_dehazed(self.screen())

    def test_usb_camera_in_yuy2(self):
        self.assert_shows("yuy2", CAMERA)

    def test_usb_camera_in_mjpeg(self):
        self.env["CF_TEST_CAMERA"] = footage("format=Y42B,width=1280,height=720", "is-live=true") + " ! jpegenc"
        self.assert_shows("mjpeg", CAMERA)

    def test_rtsp_camera(self):
        self.assert_shows("rtsp", self.start_rtsp_camera().url)

    def test_record(self):
        self.require_h264()
        file = self.folder / "my \"fog\" ! 'é'.mkv"
        recipe = self.start(RECIPES, "yuy2", CAMERA, "record", file)
        self.wait_until(recipe, lambda: file.exists() and file.stat().st_size > 50000)
        self.interrupt(recipe)
        self.assert_dehazed(self.frames(file))
        matroska_cues = bytes.fromhex("1c53bb6b")
        self.assertIn(matroska_cues, file.read_bytes()[-1000:], "the file was not finished")

    def test_lost_camera_fails_and_its_recording_is_kept(self):
        camera = self.start_rtsp_camera()
        file = self.folder / "clear.mkv"
        command = [RECIPES, "rtsp", camera.url, "record", file]
        recipe = self.start(*command)
        self.wait_until(recipe, lambda: file.exists() and file.stat().st_size > 20000)
        camera.kill()
        self.assertIn("camera was lost", self.finish(recipe, status=1))
        recording = file.read_bytes()
        self.assertIn("cannot overwrite", self.execute(*command, status=1))
        self.assertEqual(file.read_bytes(), recording)

        file.unlink()
        self.execute(*command, status=1)
        self.assertFalse(file.exists())

    def test_stream(self):
        self.require_h264()
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
            receiver.settimeout(PATIENCE)
            receiver.bind(("127.0.0.1", 0))
            recipe = self.start(RECIPES, "yuy2", CAMERA, "stream", *map(str, receiver.getsockname()))
            packets = []
            while sum(bool(packet[1] & RTP_MARKER) for packet in packets) < 5:
                packets.append(receiver.recv(65536))
            self.interrupt(recipe)

        (self.folder / "received").write_bytes(b"".join(len(p).to_bytes(2, "big") + p for p in packets))
        source = (
            "filesrc location=received ! application/x-rtp-stream,media=video,clock-rate=90000,encoding-name=H264"
            " ! rtpstreamdepay ! rtph264depay ! decodebin"
        )
        self.assert_dehazed(split_thumbnails(self.decode(source, THUMBNAIL)), at_least=5)

    def test_bad_arguments(self):
        for arguments in [[], ["yuy2"], ["vhs", CAMERA], ["yuy2", CAMERA, "record"]]:
            self.assertIn("Usage", self.execute(RECIPES, *arguments, status=2))
        self.assertIn("spaces", self.execute(RECIPES, "yuy2", "my camera", status=2))


if __name__ == "__main__":
    main()
