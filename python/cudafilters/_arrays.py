"""Where an array lies, and how its own library makes another."""

import sys
from typing import Any

import numpy as np

from . import _native

# A CfSampleType, a shape, and strides in bytes.
Layout = tuple[int, tuple[int, ...], tuple[int, ...]]

UINT8, UINT16, FLOAT16, FLOAT32, FLOAT64 = range(1, 6)
TYPE_NAMES = {UINT8: "uint8", UINT16: "uint16", FLOAT16: "float16", FLOAT32: "float32", FLOAT64: "float64"}
SAMPLE_SIZES = {UINT8: 1, UINT16: 2, FLOAT16: 2, FLOAT32: 4, FLOAT64: 8}
HOST = -1
DLPACK_CUDA = 2
LEGACY_STREAM = 1


def refuse_type(array: Any) -> TypeError:
    return TypeError(f"An array of {array.dtype} is no picture. Use one of {', '.join(TYPE_NAMES.values())}")


def make_native(array: Any) -> Any:
    """Files of 16 bits are often read as big-endian arrays."""
    if isinstance(array, np.ndarray) and not (array.dtype.isnative and array.flags.aligned):
        return array.astype(array.dtype.newbyteorder("="))
    return array


class Home:
    """NumPy's arrays. Subclasses have those of other libraries."""

    gpu = HOST
    stream: int | None = None

    def __init__(self, array: Any) -> None:
        pass

    def export(self, array: Any) -> object:
        if array.dtype.kind not in "uf" or not (array.dtype.isnative and array.flags.aligned):
            raise refuse_type(array)
        return array

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def empty_like(self, array: Any, shape: tuple[int, ...] | None) -> Any:
        return np.empty_like(array, shape=shape, subok=False)

    def inspect(self, array: Any) -> tuple[int, Layout]:
        """The address and the layout. They hold for as long as the array lives."""
        address, layout = _native.inspect(self.export(array))
        if not layout[0]:
            raise refuse_type(array)
        return address, layout

    def find_span(self, array: Any) -> range:
        """The addresses from its lowest sample to its highest."""
        address, (_, shape, strides) = self.inspect(array)
        reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
        return range(
            address + sum(min(each, 0) for each in reaches), address + sum(max(each, 0) for each in reaches) + 1
        )


class TorchHome(Home):
    def __init__(self, array: Any) -> None:
        self.torch = sys.modules["torch"]
        self.device = array.device
        if array.is_cuda:
            self.gpu = self.device.index
            self.stream = self.torch.cuda.current_stream(self.gpu).cuda_stream
        elif not array.is_cpu:
            raise TypeError(f"A tensor on {self.device} is neither on the CPU nor on an NVIDIA GPU")

    def export(self, array: Any) -> object:
        return self.torch.utils.dlpack.to_dlpack(array)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=self.device)

    def empty_like(self, array: Any, shape: tuple[int, ...] | None) -> Any:
        return self.torch.empty_like(array) if shape is None else array.new_empty(shape)


class CupyHome(Home):
    def __init__(self, array: Any) -> None:
        self.cupy = sys.modules["cupy"]
        self.device = array.device
        self.gpu = self.device.id
        self.stream = self.cupy.cuda.get_current_stream(self.gpu).ptr

    def export(self, array: Any) -> object:
        with self.device:
            return array.__dlpack__(stream=-1)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        with self.device:
            return self.cupy.empty(shape, dtype)

    def empty_like(self, array: Any, shape: tuple[int, ...] | None) -> Any:
        with self.device:
            return self.cupy.empty_like(array, shape=shape)


class DlpackHome(Home):
    """Any other library's CUDA arrays. It orders its own work before the default stream's."""

    def __init__(self, array: Any) -> None:
        kind, self.gpu = array.__dlpack_device__()
        self.stream = LEGACY_STREAM
        if kind != DLPACK_CUDA:
            raise TypeError(f"Turn this {type(array).__name__} into a NumPy array, as with numpy.from_dlpack()")

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=LEGACY_STREAM)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        raise TypeError("Only PyTorch's and CuPy's CUDA arrays can be made. Use their from_dlpack(), or give out=")

    def empty_like(self, array: Any, shape: tuple[int, ...] | None) -> Any:
        return self.empty((), "")


def find_home(array: Any) -> Home:
    """Imports no library: an array's own is loaded already."""
    if isinstance(array, np.ndarray):
        return Home(array)
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return TorchHome(array)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return CupyHome(array)
    if hasattr(array, "__dlpack_device__"):
        return DlpackHome(array)
    raise TypeError(f"A {type(array).__name__} is no array. For a PIL image, use numpy.asarray(image.convert('RGB'))")


def check_home(array: Any, home: Home) -> None:
    other = find_home(array)
    if type(other) is not type(home) or other.gpu != home.gpu:
        raise ValueError("The arrays of a call must be of one library, and on one device")


def check_out(out: Any, home: Home, sample_type: int, shape: tuple[int, ...]) -> None:
    check_home(out, home)
    _, (found_type, found_shape, strides) = home.inspect(out)
    if (found_type, found_shape) != (sample_type, shape):
        raise ValueError(f"out must have the shape {shape} and the type {TYPE_NAMES[sample_type]}")
    is_broadcast = any(stride == 0 and length > 1 for stride, length in zip(strides, shape, strict=True))
    if is_broadcast or (isinstance(out, np.ndarray) and not out.flags.writeable):
        raise ValueError("out is read-only")
