"""The landscape as an array, the elements as a reference, and the libraries whose arrays are tried."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["CF_TEST_BUILD"]).resolve()
WIDTH, HEIGHT = 160, 96
os.environ |= {"GST_PLUGIN_PATH": str(BUILD / "plugin"), "GST_REGISTRY": str(BUILD / "tests/python/registry.bin")}


def launch(line, data=b""):
    command = ["gst-launch-1.0", "-q", *shlex.split(f"{line} ! fdsink")]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True, timeout=60).stdout


def through_elements(frames, format, elements, size=(WIDTH, HEIGHT)):
    """The bytes that come out, for frames whose rows need no padding."""
    parser = f"rawvideoparse format={format} width={size[0]} height={size[1]} framerate=25/1"
    return np.frombuffer(launch(f"fdsrc ! {parser} ! {elements}", frames.tobytes()), frames.dtype)


@pytest.fixture(scope="session")
def landscape(tmp_path_factory):
    folder = tmp_path_factory.mktemp("landscape")
    subprocess.run(
        [BUILD / "tools/landscape/hazy-landscape", f"--width={WIDTH}", f"--height={HEIGHT}", folder], check=True
    )
    return folder / "landscape.png"


@pytest.fixture(scope="session")
def hazy(landscape):
    line = "fdsrc ! pngdec ! videoconvert ! video/x-raw,format=RGB"
    return np.frombuffer(launch(line, landscape.read_bytes()), np.uint8).reshape(HEIGHT, WIDTH, 3)


@pytest.fixture(scope="session")
def hazy_nv12(hazy):
    return through_elements(hazy, "rgb", "videoconvert ! video/x-raw,format=NV12").reshape(-1, WIDTH)


def need(module, on_gpu=False):
    """Skips the case, unless a GPU or PyTorch has been promised."""
    is_promised = os.environ.get("CF_REQUIRE_GPU" if on_gpu else "CF_TEST_TORCH") and module == "torch"
    found = __import__(module) if is_promised else pytest.importorskip(module, reason=f"there is no {module}")
    if on_gpu and not os.environ.get("CF_REQUIRE_GPU") and not found.cuda.is_available():
        pytest.skip("there is no GPU")
    return found


class Library:
    """Moves NumPy's arrays to a library's own and back."""

    def __init__(self, name):
        self.name = name
        self.is_gpu = name in ("torch-cuda", "cupy")
        self.backend = "cuda" if self.is_gpu else "cpu"
        self.module = np if name == "numpy" else need(name.partition("-")[0], self.is_gpu)

    def put(self, array):
        if self.name.startswith("torch"):
            return self.module.from_numpy(array.copy()).to(self.backend)
        return self.module.array(array)

    def get(self, array):
        assert type(array).__module__.partition(".")[0] == self.module.__name__
        return array.cpu().numpy() if self.name.startswith("torch") else array.get() if self.is_gpu else array


@pytest.fixture(params=["numpy", "torch", "torch-cuda", "cupy"])
def library(request):
    if request.param == "torch-cuda":
        need("torch", on_gpu=True)
    return Library(request.param)


def assert_close(actual, expected, within=0.0):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(float) - expected.astype(float)).max() <= within


def pytest_terminal_summary(terminalreporter):
    """Reports as the C suites do."""
    passed, failed, errors, skipped = (
        terminalreporter.stats.get(k, []) for k in ("passed", "failed", "error", "skipped")
    )
    for report in skipped:
        terminalreporter.write_line(f"Skipped case: {report.longrepr[2].removeprefix('Skipped: ')}")
    total = len(passed + failed + errors + skipped)
    terminalreporter.write_line(f"Checks: {total}, Failures: {len(failed)}, Errors: {len(errors)}")
