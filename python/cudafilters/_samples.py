"""A GStreamer sample as an array over its own memory.

It calls the process's own GStreamer through ctypes, since GObject introspection copies what it maps.
"""

import ctypes
import importlib
import importlib.util
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._nv12 import NV12

MAP_READ = 1
MAP_CUDA = 1 << 17
RANGE_FULL, RANGE_LIMITED = 1, 2
SITE_H_COSITED, SITE_V_COSITED = 2, 4
# The type of a sample, the samples in a pixel, and those that the array shows.
PACKED = {
    "GRAY8": ("|u1", 1, 0),
    "GRAY16_LE": ("<u2", 1, 0),
    "RGB": ("|u1", 3, 3),
    "BGR": ("|u1", 3, 3),
    "RGBx": ("|u1", 4, 3),
    "BGRx": ("|u1", 4, 3),
    "RGBA": ("|u1", 4, 4),
    "BGRA": ("|u1", 4, 4),
    "RGBA64_LE": ("<u2", 4, 4),
}
PLANAR = ("RGBP", "BGRP")
SEMIPLANAR = {"NV12": "|u1", "P010_10LE": "<u2"}


class FormatInfo(ctypes.Structure):
    _fields_ = (("format", c_int), ("name", c_char_p))


class VideoInfo(ctypes.Structure):
    _fields_ = (
        ("finfo", ctypes.POINTER(FormatInfo)),
        *((name, c_int) for name in ("interlace_mode", "flags", "width", "height")),
        ("size", c_size_t),
        *((name, c_int) for name in ("views", "chroma_site", "range", "matrix", "transfer", "primaries")),
        ("fractions", c_int * 4),
        ("offset", c_size_t * 4),
        ("stride", c_int * 4),
        ("reserved", c_void_p * 4),
    )


class VideoFrame(ctypes.Structure):
    _fields_ = (
        ("info", VideoInfo),
        ("flags", c_int),
        ("buffer", c_void_p),
        ("meta", c_void_p),
        ("id", c_int),
        ("data", c_void_p * 4),
        ("maps", c_void_p * (4 * 13)),
        ("reserved", c_void_p * 4),
    )


@cache
def bind(library: str, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, ctypes.CDLL(f"libgst{library}-1.0.so.0")))


class Mapping:
    """Keeps a sample's buffer mapped, and out of its pool, for as long as an array shows it."""

    def __init__(self, sample: int, library: str | None) -> None:
        self.unmap = self.gpu_library = None
        buffer, caps = (
            bind("video", f"gst_sample_get_{part}", c_void_p, c_void_p)(sample) for part in ("buffer", "caps")
        )
        info, self.frame = VideoInfo(), VideoFrame()
        describe = bind("video", "gst_video_info_from_caps", c_int, c_void_p, c_void_p)
        if not (buffer and caps and describe(ctypes.byref(info), caps)) or info.finfo[0].name == b"ENCODED":
            raise ValueError("The sample is not raw video")

        memory = bind("video", "gst_buffer_peek_memory", c_void_p, c_void_p, c_uint)(buffer, 0)
        features = bind("video", "gst_caps_get_features", c_void_p, c_void_p, c_uint)(caps, 0)
        is_cuda = bind("video", "gst_caps_features_contains", c_int, c_void_p, c_char_p)(features, b"memory:CUDAMemory")
        map = bind("video", "gst_video_frame_map", c_int, c_void_p, c_void_p, c_void_p, c_int)
        if not map(ctypes.byref(self.frame), ctypes.byref(info), buffer, MAP_READ | (MAP_CUDA if is_cuda else 0)):
            raise ValueError("The sample's buffer cannot be mapped")
        self.unmap = bind("video", "gst_video_frame_unmap", None, c_void_p)
        if is_cuda:
            bind("cuda", "gst_cuda_memory_sync", None, c_void_p)(memory)
            self.gpu_library = importlib.import_module(
                library or ("torch" if importlib.util.find_spec("torch") else "cupy")
            )

    def show(self, plane: int, type: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
        interface = {"version": 3, "typestr": type, "shape": shape, "strides": strides}
        address = self.frame.data[plane]
        if not self.gpu_library:
            return np.asarray(SimpleNamespace(owner=self, __array_interface__={**interface, "data": (address, True)}))
        # PyTorch has no read-only tensors.
        memory = SimpleNamespace(owner=self, __cuda_array_interface__={**interface, "data": (address, False)})
        array = (self.gpu_library.as_tensor if self.gpu_library.__name__ == "torch" else self.gpu_library.asarray)(
            memory
        )
        self.device = array.device
        return array

    def __del__(self) -> None:
        # Work that reads the frame may still be queued, and the pool would hand it out again.
        if self.gpu_library and hasattr(self, "device"):
            if self.gpu_library.__name__ == "torch":
                self.gpu_library.cuda.synchronize(self.device)
            else:
                self.device.synchronize()
        if self.unmap:
            self.unmap(ctypes.byref(self.frame))


def describe_color(info: VideoInfo) -> tuple[int, ...]:
    parts = {"color_matrix": info.matrix, "transfer_function": info.transfer, "color_primaries": info.primaries}
    codes = [bind("video", f"gst_video_{name}_to_iso", c_uint, c_int)(value) for name, value in parts.items()]
    sites = {SITE_H_COSITED: 1, SITE_H_COSITED | SITE_V_COSITED: 3, SITE_V_COSITED: 4, 0: 2}
    site = sites[info.chroma_site & (SITE_H_COSITED | SITE_V_COSITED)] if info.chroma_site else 0
    return (*codes, {RANGE_FULL: 2, RANGE_LIMITED: 1}.get(info.range, 0), site)


def show_sample(sample: Any, library: str | None) -> Any:
    if library not in (None, "torch", "cupy"):
        raise ValueError('library must be "torch" or "cupy"')
    if not isinstance(sample, c_void_p) and getattr(getattr(sample, "__gtype__", None), "name", None) != "GstSample":
        raise TypeError(f"A {type(sample).__name__} is no Gst.Sample")
    # PyGObject's hash of a boxed value is its address.
    address = sample.value if isinstance(sample, c_void_p) else hash(sample)
    if not address:
        raise ValueError("The sample is NULL")
    mapping = Mapping(address, library)
    info, data = mapping.frame.info, mapping.frame.data
    format, height, width, stride = info.finfo[0].name.decode(), info.height, info.width, info.stride

    if format in PACKED:
        kind, samples, shown = PACKED[format]
        size, axes = int(kind[-1]), 3 if shown else 2
        return mapping.show(0, kind, (height, width, shown)[:axes], (stride[0], samples * size, size)[:axes])
    if format in SEMIPLANAR:
        kind, size = SEMIPLANAR[format], int(SEMIPLANAR[format][-1])
        uv = mapping.show(1, kind, ((height + 1) // 2, (width + 1) // 2, 2), (stride[1], 2 * size, size))
        return NV12(mapping.show(0, kind, (height, width), (stride[0], size)), uv, describe_color(info))
    if format in PLANAR and data[1] - data[0] == data[2] - data[1] > 0 and stride[0] == stride[1] == stride[2]:
        return mapping.show(0, "|u1", (3, height, width), (data[1] - data[0], stride[0], 1))
    formats = ", ".join([*PACKED, *PLANAR, *SEMIPLANAR])
    raise ValueError(f"This {format} cannot be shown as an array. Put cudacolor before the sink, and ask for {formats}")
