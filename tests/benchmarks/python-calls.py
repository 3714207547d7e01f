"""The Python package's calls beside their peers, as rows like those of the other benchmarks."""

import importlib.util
import statistics
import subprocess
import sys
import time

import numpy as np

import cudafilters

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SIZES = {"240p": (240, 320), "1080p": (1080, 1920), "4K": (2160, 3840)}


def report(name, own, peer="", peer_time=None):
    compared = f"{peer_time:9.1f} | {own / peer_time:6.3f}" if peer_time else f"{'':9} | {'':6}"
    print(f"| {name:52} | {own:9.1f} | {peer:28} | {compared} |       |      |", flush=True)


def measure(call, finish=lambda: None, calls=3, clock=time.perf_counter):
    """Microseconds for each call, of which several are under way at once on a GPU."""
    times = []
    for _ in range(8):
        start = clock()
        for _ in range(calls):
            call()
        finish()
        times.append((clock() - start) / calls * 1e6)
    return statistics.median(times[1:])


def fog(height, width, channels=3):
    """Blocks that fade towards the top, as NV12's rows too."""
    blocks = np.random.default_rng(1).random((height // 20 + 1, width // 20 + 1, channels), np.float32)
    scene = blocks.repeat(20, 0).repeat(20, 1)[:height, :width]
    clear = np.linspace(0.1, 0.8, height, dtype=np.float32).reshape(-1, 1, 1)
    return (255 * (scene * clear + 0.8 * (1 - clear))).astype(np.uint8)


def time_import():
    code = "import numpy, time; start = time.perf_counter(); import cudafilters; print(time.perf_counter() - start)"
    report(
        "Python, import beyond NumPy's",
        1e6 * min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3)),
    )


def time_on_cpu(name, height, width):
    def on_cpu(call):
        return measure(call, clock=time.thread_time)

    rgb, nv12 = fog(height, width), fog(height * 3 // 2, width, 1)[..., 0]
    dehazer, floats = cudafilters.Dehazer(n_threads=1), rgb.astype(np.float32) / 255
    report(f"Python, Dehazer, {name} RGB, one thread", on_cpu(lambda: dehazer(rgb)))
    report(f"Python, dehaze, {name} RGB, one thread", on_cpu(lambda: cudafilters.dehaze(rgb, n_threads=1)))
    report(f"Python, dehaze, {name} floats, one thread", on_cpu(lambda: cudafilters.dehaze(floats, n_threads=1)))
    own = on_cpu(lambda: cudafilters.to_tensor(nv12, mean=MEAN, std=STD, order="nv12", n_threads=1))
    peer = None
    if importlib.util.find_spec("cv2"):
        import cv2

        cv2.setNumThreads(1)
        peer = on_cpu(
            lambda: cv2.dnn.blobFromImage(
                cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12), 1 / 58, (640, 640), (124, 116, 104)
            )
        )
    report(f"Python, to_tensor, {name} NV12, one thread", own, "cvtColor, blobFromImage" * bool(peer), peer)


def time_on_gpu(library, put, finish):
    def on_gpu(call, calls=100):
        return measure(call, finish, calls)

    rgb, dehazer = put(fog(*SIZES["1080p"])), cudafilters.Dehazer()
    report(f"Python, dehaze, 1080p RGB, {library}", on_gpu(lambda: cudafilters.dehaze(rgb)))
    report(f"Python, dehaze, denoise=0, 1080p RGB, {library}", on_gpu(lambda: cudafilters.dehaze(rgb, denoise=0)))
    noise = np.random.default_rng(2).normal(0, 3, (*SIZES["1080p"], 3))
    noisy = put((fog(*SIZES["1080p"]) + noise).clip(0, 255).astype(np.uint8))
    report(f"Python, dehaze, noisy 1080p RGB, {library}", on_gpu(lambda: cudafilters.dehaze(noisy)))
    report(f"Python, Dehazer, 1080p RGB, {library}", on_gpu(lambda: dehazer(rgb)))
    floats = put((fog(*SIZES["1080p"]).transpose(2, 0, 1) / 255).astype(np.float32, order="C"))
    report(f"Python, dehaze, 1080p planar floats, {library}", on_gpu(lambda: cudafilters.dehaze(floats)))
    frames = put(np.stack([fog(3240, 3840, 1)[..., 0]] * 16))
    for name, given, count in [("a call", frames[0], 1), ("in batches of 16", frames, 16)]:
        own = on_gpu(
            lambda given=given: cudafilters.to_tensor(given, dtype="float16", mean=MEAN, std=STD, order="nv12"),
            100 // count,
        )
        report(f"Python, to_tensor, 4K NV12, {name}, {library}", own / count)


def time_torch():
    import torch

    if not torch.cuda.is_available():
        return
    with torch.cuda.stream(torch.cuda.Stream()):
        time_on_gpu("PyTorch", lambda array: torch.from_numpy(array).cuda(), torch.cuda.synchronize)
        if not importlib.util.find_spec("torchvision"):
            return
        from torchvision.transforms.v2 import functional

        planes = torch.from_numpy(fog(*SIZES["4K"])).cuda().permute(2, 0, 1).contiguous()

        def peer():
            small = functional.pad(functional.resize(planes, [360, 640], antialias=True), [0, 140], 114)
            return functional.normalize(functional.to_dtype(small, torch.float16, scale=True), MEAN, STD)

        own = measure(
            lambda: cudafilters.to_tensor(planes, dtype="float16", mean=MEAN, std=STD), torch.cuda.synchronize, 100
        )
        report(
            "Python, to_tensor, 4K planar RGB, PyTorch", own, "torchvision", measure(peer, torch.cuda.synchronize, 20)
        )


def time_cupy():
    import cupy

    if cupy.cuda.is_available():
        with cupy.cuda.Stream(non_blocking=True) as stream:
            time_on_gpu("CuPy", cupy.asarray, stream.synchronize)


if __name__ == "__main__":
    for library, function in [("torch", time_torch), ("cupy", time_cupy)]:
        if importlib.util.find_spec(library):
            function()
    time_import()
    for name, size in SIZES.items():
        time_on_cpu(name, *size)
