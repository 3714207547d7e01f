"""Dehazing, denoising, rotation, lens correction and detectors' tensors, on an NVIDIA GPU or the CPU.

A result is the same kind of array as its input: NumPy, PyTorch or CuPy. A CUDA array is used where it lies, in order
with the current stream. These keywords describe arrays:

    order: "rgb" or "bgr", with alpha last if there is any, or "nv12" for one array with the chroma below the luma.
    channels: "first", "last" or "none", for a shape that could mean two things.
    colorimetry: "bt601", "bt709", "bt2020", "bt2100-pq", "bt2100-hlg" or "jpeg".
    out: the array to write the result into.
    backend, cuda_device_id, n_threads: "cuda" sends an array of the host to the GPU and back.
"""

from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _settings
from ._filters import VideoFilter, fill_tensor, run_once
from ._frames import Channels, Colorimetry, Form, Order
from ._nv12 import NV12

__all__ = ["NV12", "Dehazer", "Denoiser", "dehaze", "from_sample", "rotate", "to_tensor", "undistort"]
__version__ = _native.VERSION

_Array = TypeVar("_Array")


def dehaze(
    image: _Array,
    *,
    order: Order = "rgb",
    channels: Channels = None,
    colorimetry: Colorimetry = None,
    out: _Array | None = None,
    **settings: Any,
) -> _Array:
    """Removes haze and fog from a picture, or from each of a batch. For video, use Dehazer."""
    return cast(_Array, run_once("dehaze", image, Form(order, channels, colorimetry), None, out, settings))


def rotate(
    image: _Array,
    angle: float = 0,
    *,
    size: tuple[int, int] | None = None,
    order: Order = "rgb",
    channels: Channels = None,
    colorimetry: Colorimetry = None,
    out: _Array | None = None,
    **settings: Any,
) -> _Array:
    """Crops, flips, rotates clockwise by `angle` degrees, and scales to `size`, which is (width, height)."""
    form = Form(order, channels, colorimetry)
    return cast(_Array, run_once("rotate", image, form, size, out, {"angle": angle, **settings}))


def undistort(
    image: _Array,
    K: ArrayLike,
    D: ArrayLike | None,
    *,
    size: tuple[int, int] | None = None,
    order: Order = "rgb",
    channels: Channels = None,
    colorimetry: Colorimetry = None,
    out: _Array | None = None,
    **settings: Any,
) -> _Array:
    """Corrects a lens, from OpenCV's camera matrix and coefficients. For cv2.fisheye's, add lens="fisheye"."""
    matrix = np.asarray(K, float)
    if matrix.shape != (3, 3) or matrix[0, 1] or matrix[1, 0] or matrix[2].tolist() != [0, 0, 1]:
        raise ValueError("K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
    lens = {"camera": (matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2]), "distortion": D}
    return cast(_Array, run_once("warp", image, Form(order, channels, colorimetry), size, out, {**lens, **settings}))


def to_tensor(
    frames: Any,
    size: tuple[int, int] = (640, 640),
    dtype: Any = "float32",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    *,
    order: Order = "rgb",
    channels: Channels = None,
    colorimetry: Colorimetry = None,
    out: Any = None,
    **settings: Any,
) -> tuple[Any, NDArray[np.float64]]:
    """Makes a detector's input from a frame, a batch, or a list of frames of any sizes.

    Returns RGB of the shape (N, 3, height, width), where `size` is (width, height), and N matrices of 2x3 from its
    pixels to the frames' own: `matrices[i] @ (x, y, 1)`.
    """
    form = Form(order, channels, colorimetry)
    return fill_tensor(frames, form, size, dtype, out, {"mean": mean, "std": std, **settings})


def from_sample(sample: Any, library: Literal["torch", "cupy"] | None = None) -> Any:
    """Shows an appsink's Gst.Sample as an array, with no copy. Do not write to it.

    Packed formats give (H, W, C) or (H, W), planar RGB gives (3, H, W), and NV12 and P010 give an NV12. System memory
    gives NumPy's arrays, and CUDAMemory those of `library`: PyTorch, or else CuPy. The array holds its buffer.
    """
    from ._samples import show_sample

    return show_sample(sample, library)


class Dehazer(VideoFilter):
    """Dehazes a video, steadily from frame to frame, and measures its haze. A reading waits for the latest frame."""

    _kind = "dehaze"

    @property
    def haze(self) -> float:
        """From 0 in clear air to 1 in thick fog."""
        return self._get("haze")[0]

    @property
    def confidence(self) -> float:
        """In `haze`, from 0 to 1."""
        return self._get("confidence")[0]

    @property
    def measured_airlight(self) -> tuple[float, ...]:
        """The colour of the haze as R, G and B, from 0 to 1."""
        return tuple(self._get("measured-airlight"))

    @property
    def alarm(self) -> bool:
        """Whether the haze has stayed above `alarm_threshold`."""
        return bool(self._get("alarm")[0])


class Denoiser(VideoFilter):
    """Removes a video's noise, over time where nothing moves and over space where something does."""

    _kind = "denoise"

    @property
    def noise_level(self) -> float:
        """The latest frame's noise, as a standard deviation in 8-bit levels."""
        return self._get("noise-level")[0]


for _each, _kind in {
    dehaze: "dehaze",
    rotate: "rotate",
    undistort: "warp",
    to_tensor: "tensor",
    Dehazer: "dehaze",
    Denoiser: "denoise",
}.items():
    _each.__doc__ = (_each.__doc__ or "") + _settings.document(_kind)
