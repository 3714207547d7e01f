"""An appsink's samples as arrays."""

import ctypes
import gc
import os
import re
import subprocess
import sys
from ctypes import c_char_p, c_int, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

import cudafilters

from conftest import assert_close, launch, need

SOURCE = "videotestsrc pattern=smpte75 num-buffers=1 ! video/x-raw,format={},width=70,height=38"
NULL, PLAYING, PATIENCE = 1, 4, 60 * 10**9


def call(name, result, *arguments):
    """GStreamer by itself, since a virtual environment may have no bindings."""
    return ctypes.CFUNCTYPE(result, *map(type, arguments))((name, ctypes.CDLL("libgstapp-1.0.so.0")))(*arguments)


def pull(line, library=None):
    """The array outlives its sample and its pipeline."""
    call("gst_init", None, c_void_p(), c_void_p())
    pipeline = c_void_p(
        call("gst_parse_launch", c_void_p, c_char_p(f"{line} ! appsink name=sink".encode()), c_void_p())
    )
    sink = c_void_p(call("gst_bin_get_by_name", c_void_p, pipeline, c_char_p(b"sink")))
    call("gst_element_set_state", c_int, pipeline, c_int(PLAYING))
    sample = c_void_p(call("gst_app_sink_try_pull_sample", c_void_p, sink, c_uint64(PATIENCE)))
    try:
        return cudafilters.from_sample(sample, library), cudafilters.from_sample(sample, library)
    finally:
        call("gst_mini_object_unref", None, sample)
        call("gst_element_set_state", c_int, pipeline, c_int(NULL))
        call("gst_object_unref", None, sink)
        call("gst_object_unref", None, pipeline)


@pytest.fixture(scope="module")
def bars():
    return np.frombuffer(launch(SOURCE.format("RGBA")), np.uint8).reshape(38, 70, 4)


@pytest.mark.parametrize(("format", "order"), [("RGB", [0, 1, 2]), ("BGRx", [2, 1, 0]), ("BGRA", [2, 1, 0, 3])])
def test_padded_rows_are_shown_where_they_lie(bars, format, order):
    array, again = pull(f"{SOURCE.format('RGBA')} ! cudacolor ! video/x-raw,format={format}")
    assert np.shares_memory(array, again) and not array.flags.writeable
    del again
    gc.collect()
    assert_close(array, bars[..., order])


def test_planes(bars):
    assert_close(
        pull(f"{SOURCE.format('RGBA')} ! cudacolor ! video/x-raw,format=RGBP")[0], bars[..., :3].transpose(2, 0, 1)
    )
    assert pull(SOURCE.format("GRAY16_LE"))[0].shape == (38, 70)


@pytest.mark.parametrize("caps", ["NV12,colorimetry=1:3:7:1", "P010_10LE,colorimetry=2:6:7:1"])
def test_nv12_keeps_its_colorimetry(bars, caps):
    frame, _ = pull(f"{SOURCE.format('RGBA')} ! cudacolor ! video/x-raw,format={caps}")
    planes = cudafilters.to_tensor(frame, (70, 38), "uint8")[0][0]
    assert_close(planes[:, 9, 5::10].T, bars[9, 5::10, :3], 2)


def test_other_samples_are_refused():
    with pytest.raises(ValueError, match=r"YUY2.*cudacolor"):
        pull(SOURCE.format("YUY2"))
    with pytest.raises(ValueError, match="not raw video"):
        pull(SOURCE.format("I420") + " ! jpegenc")
    with pytest.raises(TypeError, match=r"no Gst\.Sample"):
        cudafilters.from_sample(1234)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_cuda_memory_stays_on_the_gpu(bars, library):
    need(library, on_gpu=True)
    if b"CUDAMemory" not in subprocess.run(["gst-inspect-1.0", "cudacolor"], capture_output=True, check=True).stdout:
        pytest.skip("this build has no CUDAMemory")
    line = f"{SOURCE.format('RGBA')} ! cudacolor ! video/x-raw(memory:CUDAMemory),format="
    array, again = pull(line + "RGB", library)
    assert array.__cuda_array_interface__["data"] == again.__cuda_array_interface__["data"]
    assert (array + 0).tolist() == bars[..., :3].tolist()

    planes = cudafilters.to_tensor(pull(line + "NV12", library)[0], (70, 38), "uint8")[0][0]
    assert_close(np.array(planes.tolist())[:, 9, 5::10].T, bars[9, 5::10, :3], 2)


def test_the_detector_maps_boxes_back_through_changes_of_size(tmp_path):
    need("gi")
    clip = b""
    for width, height in [(1280, 720), (318, 482)]:
        clip += launch(
            f"videotestsrc pattern=red num-buffers=3 ! video/x-raw,width=100,height=60 ! videobox left=-150 top=-100"
            f" right={250 - width} bottom={160 - height} ! video/x-raw,format=I420,colorimetry=1:4:0:0"
            " ! jpegenc ! multipartmux"
        )
    (tmp_path / "car.mjpeg").write_bytes(clip)
    sample = Path(__file__).parents[2] / "samples/detector.py"
    printed = subprocess.run(
        [sys.executable, sample, tmp_path / "car.mjpeg"], capture_output=True, text=True, env=os.environ, timeout=120
    )
    boxes = [box.split() for box in re.findall(r"box (.*)", printed.stdout)]
    assert len(boxes) >= 5, printed
    assert_close(np.array(boxes, float), np.tile([150, 100, 250, 160], (len(boxes), 1)), 3)
