"""The calls give the elements' results."""

import pickle
import threading
import time

import numpy as np
import pytest

import cudafilters

from conftest import HEIGHT, WIDTH, assert_close, through_elements

K, D = np.array([[150, 0, 83.5], [0, 140, 45], [0, 0, 1]]), np.array([[-0.3, 0.1, 0.001, 0, 0.02]])
LENS = "camera=<150,140,83.5,45> distortion=<-0.3,0.1,0.001,0,0.02>"


def film(hazy, count=6):
    noise = np.random.default_rng(1).normal(0, 4, (count, *hazy.shape))
    return (hazy + noise + np.arange(count).reshape(-1, 1, 1, 1)).clip(0, 255).astype(np.uint8)


def test_a_photo_equals_the_elements(library, hazy):
    for keywords, properties in [({}, ""), ({"strength": 0.5, "method": "dcp"}, "strength=0.5 method=dcp"), ({}, "")]:
        expected = through_elements(hazy, "rgb", f"cudadehaze backend={library.backend} {properties}")
        result = library.get(cudafilters.dehaze(library.put(hazy), **keywords))
        assert_close(result, expected.reshape(hazy.shape))
        assert np.abs(result.astype(int) - hazy).mean() > 3


def test_nv12_equals_the_elements(library, hazy_nv12):
    expected = through_elements(hazy_nv12, "nv12", f"cudadehaze backend={library.backend}").reshape(-1, WIDTH)
    assert_close(library.get(cudafilters.dehaze(library.put(hazy_nv12), order="nv12")), expected)

    planes = cudafilters.NV12(
        library.put(hazy_nv12[:HEIGHT]), library.put(hazy_nv12[HEIGHT:].reshape(-1, WIDTH // 2, 2))
    )
    result = cudafilters.dehaze(planes)
    assert_close(np.vstack([library.get(result.y), library.get(result.uv).reshape(-1, WIDTH)]), expected)
    cudafilters.dehaze(planes, out=planes)
    assert_close(library.get(planes.y), expected[:HEIGHT])


def test_hdr_equals_the_elements(hazy_nv12):
    deep = hazy_nv12.astype(np.uint16) << 7 & 0xFFC0
    expected = through_elements(deep, "p010-10le colorimetry=bt2100-pq", "cudadehaze backend=cpu").reshape(deep.shape)
    assert_close(cudafilters.dehaze(deep, order="nv12", colorimetry="bt2100-pq"), expected)


@pytest.mark.parametrize("kind", ["dehaze", "denoise"])
def test_a_video_equals_the_elements(library, hazy, kind):
    frames = film(hazy)
    expected = through_elements(frames, "rgb", f"cuda{kind} backend={library.backend} strength=0.8").reshape(
        frames.shape
    )
    make = cudafilters.Dehazer if kind == "dehaze" else cudafilters.Denoiser
    filter = make(strength=0.8)
    for i, frame in enumerate(frames):
        assert_close(library.get(filter(library.put(frame), i / 25)), expected[i])
    assert_close(library.get(make(strength=0.8)(library.put(frames), np.arange(6) / 25)), expected)

    filter.flush()
    assert_close(library.get(filter(library.put(frames[0]), 0)), expected[0])


def test_rotate_equals_the_elements(library, hazy):
    element = f"cudarotate backend={library.backend}"
    turned = through_elements(hazy, "rgb", f"{element} angle=7 fit=cover ! video/x-raw,width=80,height=48")
    assert_close(
        library.get(cudafilters.rotate(library.put(hazy), 7, fit="cover", size=(80, 48))), turned.reshape(48, 80, 3)
    )
    assert_close(library.get(cudafilters.rotate(library.put(hazy), video_direction="90r")), np.rot90(hazy, -1))


def test_undistort_equals_the_elements(library, hazy):
    expected = through_elements(hazy, "rgb", f"cudawarp backend={library.backend} {LENS}").reshape(hazy.shape)
    assert_close(library.get(cudafilters.undistort(library.put(hazy), K, D)), expected)


def test_undistort_is_opencvs(hazy):
    cv2 = pytest.importorskip("cv2", reason="there is no cv2")
    smooth = cv2.GaussianBlur(hazy, (0, 0), 1.5)
    assert_close(cudafilters.undistort(smooth, K, D)[4:-4, 4:-4], cv2.undistort(smooth, K, D)[4:-4, 4:-4], 2)


def test_readings_and_the_alarm(library, hazy):
    dehazer = cudafilters.Dehazer(alarm_threshold=0.1, alarm_delay=1)
    for i in range(8):
        dehazer(library.put(hazy), i / 4)
        assert dehazer.alarm == (i >= 4)
    assert dehazer.haze > 0.1 and dehazer.confidence > 0.5 and min(dehazer.measured_airlight) > 0.5

    denoiser = cudafilters.Denoiser()
    denoiser(library.put(film(np.full_like(hazy, 100))[..., 0]).reshape(6, HEIGHT, WIDTH, 1))
    assert 3 < denoiser.noise_level < 5


def test_settings_are_attributes_and_travel_with_a_pickle(hazy, tmp_path):
    dehazer = cudafilters.Dehazer(order="bgr", view="split", history_location=tmp_path / "history")
    assert (dehazer.view, dehazer.strength, dehazer.roi_x, dehazer.wrap) == ("split", 1, 0, False)
    dehazer.strength = 0.5
    copy = pickle.loads(pickle.dumps(dehazer))
    assert (copy.strength, copy.history_location) == (0.5, str(tmp_path / "history"))
    assert_close(copy(hazy), cudafilters.dehaze(hazy, order="bgr", view="split", strength=0.5))
    with pytest.raises(TypeError, match="strenght"):
        dehazer.strenght = 1
    assert "min_transmission=0.1: Lower limit" in cudafilters.dehaze.__doc__


def test_other_threads_run_during_a_call(hazy):
    large, ticks, done = np.tile(hazy, (12, 12, 1)), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    thread = threading.Thread(target=tick)
    thread.start()
    start = time.monotonic()
    cudafilters.rotate(large, 5, interpolation="lanczos", n_threads=1)
    end = time.monotonic()
    done.set()
    thread.join()
    assert any(abs(each - (start + end) / 2) < (end - start) / 4 for each in ticks)


@pytest.mark.parametrize(
    ("keywords", "error", "text"),
    [
        ({"strength": 3}, ValueError, "strength must be a number from 0 to 2"),
        ({"strength": "much"}, ValueError, "strength"),
        ({"strength": object()}, TypeError, "strength"),
        ({"method": "magic"}, ValueError, "adaptive, dcp"),
        ({"strenght": 1}, TypeError, "strenght.*strength"),
        ({"order": "gbr"}, ValueError, "order"),
        ({"channels": "middle"}, ValueError, "channels"),
        ({"colorimetry": "bt1"}, ValueError, "bt709"),
        ({"backend": "gpu"}, ValueError, "backend"),
        ({"n_threads": -1}, ValueError, "n_threads"),
        ({"backend": "cuda", "cuda_device_id": 99}, RuntimeError, "Cannot use the GPU"),
    ],
)
def test_bad_keywords_are_named_and_change_nothing(hazy, keywords, error, text):
    before = cudafilters.dehaze(hazy)
    with pytest.raises(error, match=text):
        cudafilters.dehaze(hazy, **{"relight": 0, **keywords})
    assert_close(cudafilters.dehaze(hazy), before)
