"""A few rounds of training and an export, on the CPU. CF_TEST_TORCH names a Python with PyTorch and OpenCV."""

import os
import re
import shutil
import struct
import subprocess
import sys

from workbench import SOURCE, Workbench, main

PYTHON = os.environ.get("CF_TEST_TORCH", sys.executable)
MODEL = SOURCE / "cuda/ops/dehaze/adaptive/model"


def read_weights(folder):
    data = (folder / "weights.bin").read_bytes()
    return struct.unpack(f"<{len(data) // 2}e", data)


class Training(Workbench):
    def setUp(self):
        super().setUp()
        if "CF_TEST_TORCH" not in os.environ and subprocess.call(
            [PYTHON, "-c", "import torch, cv2"], stderr=subprocess.DEVNULL
        ):
            self.skipTest("PyTorch or OpenCV is not installed")
        self.env |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}

    def test_trains_and_exports_what_the_build_includes(self):
        (self.folder / "photos").mkdir()
        shutil.copy(self.pictures / "landscape-clear.png", self.folder / "photos")
        small = ["--set", "batch=2", "--set", "pool=8", "--set", "reuse=1"]
        log = self.execute(
            PYTHON, "-B", SOURCE / "training/train.py", "photos", "--output", "out", "--rounds", "10", *small
        )
        out = self.folder / "out"

        self.assertRegex(log, r"^10: truth=-\d")
        self.assertNotIn("nan", log)
        self.assertEqual((out / "layers.inc").read_text(), (MODEL / "layers.inc").read_text())
        weights = read_weights(out)
        self.assertEqual(len(weights), len(read_weights(MODEL)))
        last_layer = weights[int(re.findall(r"weights = (\d+)", (out / "layers.inc").read_text())[-1]) :]
        self.assertGreater(sum(weight != 0 for weight in last_layer), len(last_layer) / 2, "it starts as zeros")
        for stored in (MODEL / "pictures").glob("*-default.ppm"):
            self.assertEqual((out / "pictures" / stored.name).stat().st_size, stored.stat().st_size)


if __name__ == "__main__":
    main()
