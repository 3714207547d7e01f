"""Runs the library's filters on arrays."""

import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _settings
from ._arrays import FLOAT16, FLOAT32, HOST, TYPE_NAMES, UINT8, Home, check_home, check_out, find_home, make_native
from ._frames import Channels, Colorimetry, Form, Frames, Order
from ._nv12 import NV12, Nv12Frames
from ._settings import ConfiguredFilter

NO_TIME = -1
CONTEXT_KEYWORDS = ("backend", "cuda_device_id", "n_threads")
TENSOR_TYPES = {TYPE_NAMES[each]: each for each in (FLOAT32, FLOAT16, UINT8)}

AnyFrames = Frames | Nv12Frames
# The values of those keywords.
Choice = tuple[str, int, int]


def take_choice(settings: dict[str, Any]) -> Choice:
    return settings.pop("backend", "auto"), settings.pop("cuda_device_id", -1), settings.pop("n_threads", 0)


def choose_context(choice: Choice, gpu: int) -> tuple[str, ...]:
    """By default an array is filtered where it lies: opening a GPU is slow, and does not survive a fork."""
    backend, device, threads = choice
    if backend not in ("auto", "cuda", "cpu"):
        raise ValueError('backend must be "auto", "cuda" or "cpu"')
    if not (isinstance(threads, int) and 0 <= threads <= 64):
        raise ValueError("n_threads must be a whole number from 0 to 64")
    if gpu != HOST and (backend == "cpu" or device not in (-1, gpu)):
        raise ValueError(f"The array is on GPU {gpu}, and is filtered there. Move it, or leave out backend and device")
    if gpu != HOST or backend == "cuda" or (backend == "auto" and device != -1):
        return "backend=cuda", f"cuda-device-id={max(gpu, device)}"
    return "backend=cpu", f"n-threads={threads}"


class KeptFilters(threading.local):
    """A thread's filters for single calls, which keep their memory and threads for the next."""

    def __init__(self) -> None:
        self.filters: dict[tuple[str, Choice, int], ConfiguredFilter] = {}

    def get(self, kind: str, choice: Choice, gpu: int) -> ConfiguredFilter:
        key = kind, choice, gpu
        if key not in self.filters:
            self.filters[key] = ConfiguredFilter(kind, choose_context(choice, gpu))
        return self.filters[key]


kept = KeptFilters()


def find_frames(array: Any, form: Form, home: Home | None = None) -> AnyFrames:
    is_planes = isinstance(array, NV12)
    array = array if is_planes else make_native(array)
    if home:
        check_home(array.y if is_planes else array, home)
    else:
        home = find_home(array.y if is_planes else array)
    return (Nv12Frames if is_planes or form.order == "nv12" else Frames)(array, home, form)


def find_copier(choice: Choice, home: Home) -> _native.Filter:
    return kept.get("tensor", ("auto", -1, choice[2]), home.gpu).native


def overlap(first: Any, second: Any, home: Home) -> bool:
    spans = [
        [home.find_span(plane) for plane in (each[:2] if isinstance(each, NV12) else [each])]
        for each in (first, second)
    ]
    return any(a.start < b.stop and b.start < a.stop for a in spans[0] for b in spans[1])


def copy_array(array: Any) -> Any:
    if isinstance(array, NV12):
        return NV12(copy_array(array.y), copy_array(array.uv), array.colorimetry)
    return array.clone() if hasattr(array, "clone") else array.copy()


def run(
    filter: _native.Filter,
    choice: Choice,
    src: AnyFrames,
    size: Sequence[int],
    out: Any,
    times: Sequence[int] | None,
    works_in_place: bool = True,
) -> Any:
    """Without times, each picture stands alone."""
    dst = src.make_result(size[0], size[1], out)
    # Only the very same pixels can be filtered in place.
    if out is not None and not (out is src.array and works_in_place) and overlap(src.array, out, src.home):
        src = find_frames(copy_array(src.array), src.form)
    stream = src.home.stream

    def copier() -> _native.Filter:
        return find_copier(choice, src.home)

    src.load(copier)
    for i, (src_at, dst_at) in enumerate(zip(src.addresses, dst.addresses, strict=True)):
        if times is None:
            filter.flush()
        filter.process(src.picture, src_at, dst.picture, dst_at, stream, NO_TIME if times is None else times[i])
    dst.store(copier)
    if warning := filter.take_warning():
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return dst.array


def check_size(size: Sequence[int]) -> tuple[int, int]:
    if len(size) != 2 or not all(0 < side <= 16384 for side in size):
        raise ValueError("size is (width, height), each from 1 to 16384")
    return size[0], size[1]


def run_once(kind: str, array: Any, form: Form, size: Sequence[int] | None, out: Any, settings: dict[str, Any]) -> Any:
    src, choice = find_frames(array, form), take_choice(settings)
    filter = kept.get(kind, choice, src.home.gpu)
    filter.set_only(settings)
    if size is None:
        size = filter.native.output_size(_native.FORMATS[src.format], src.width, src.height)
    return run(filter.native, choice, src, check_size(size), out, None, works_in_place=kind == "dehaze")


def fill_tensor(
    frames: Any, form: Form, size: Sequence[int], dtype: Any, out: Any, settings: dict[str, Any]
) -> tuple[Any, NDArray[np.float64]]:
    arrays = frames if isinstance(frames, list | tuple) and not isinstance(frames, NV12) else [frames]
    if not arrays:
        raise ValueError("There are no frames")
    first = find_frames(arrays[0], form)
    home, choice = first.home, take_choice(settings)
    sources = [first, *(find_frames(array, form, home) for array in arrays[1:])]
    if home.gpu == HOST and (choice[0] == "cuda" or choice[1] != -1):
        raise ValueError("A tensor is made where its frames lie. Move them to the GPU first")
    filter = kept.get("tensor", choice, home.gpu)
    filter.set_only(settings)

    name = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    sample_type = TENSOR_TYPES.get(name)
    if sample_type is None or (sample_type == UINT8 and not (settings["mean"] is None and settings["std"] is None)):
        raise ValueError("dtype must be float32 or float16, or else uint8 with no mean and std")
    pictures = [(source.picture, at) for source in sources for at in source.addresses]
    width, height = check_size(size)
    shape = (len(pictures), 3, height, width)
    if out is None:
        out = home.empty(shape, name)
    else:
        check_out(out, home, sample_type, shape)

    for source in sources:
        source.load(lambda: filter.native)
    address, layout = home.inspect(out)
    matrices = np.empty((len(pictures), 2, 3))
    filter.native.to_tensor(pictures, _native.tensor(*layout), address, home.stream, matrices)
    return out, matrices


class VideoFilter:
    """One stream's settings and state. Settings are attributes too."""

    _kind: str

    def __init__(
        self, *, order: Order = "rgb", channels: Channels = None, colorimetry: Colorimetry = None, **settings: Any
    ) -> None:
        self._form = Form(order, channels, colorimetry)
        self._choice = take_choice(settings)
        self._lock = threading.Lock()
        self._gpu: int | None = None
        choose_context(self._choice, HOST)
        # Until the first frame says where the work is, this one checks the settings.
        self._filter = ConfiguredFilter(self._kind, ("backend=cpu",))
        self._filter.set_only(settings)

    def __call__(self, frame: Any, time: float | Sequence[float] | None = None, *, out: Any = None) -> Any:
        """Filters the stream's next frame, or a batch of them in order.

        `time` is in seconds, one for each frame. Without it, a frame counts for 1/30 s.
        """
        src = find_frames(frame, self._form)
        if time is None:
            times = [NO_TIME] * len(src.addresses)
        else:
            times = [round(each * 1e9) for each in ([time] if isinstance(time, float) else np.ravel(time).tolist())]
            if len(times) != len(src.addresses) or min(times) < 0:
                raise ValueError(
                    f"time must have a number of seconds from 0 up for each of {len(src.addresses)} frames"
                )
        with self._lock:
            if self._gpu is None:
                filter = ConfiguredFilter(self._kind, choose_context(self._choice, src.home.gpu))
                filter.set_only(self._filter.given)
                self._filter, self._gpu = filter, src.home.gpu
            if self._gpu != src.home.gpu:
                raise ValueError("A stream's frames must all be on one device, which holds its state")
            return run(self._filter.native, self._choice, src, (src.width, src.height), out, times)

    def flush(self) -> None:
        """Says that the next frame does not follow the last, as after a seek."""
        with self._lock:
            self._filter.native.flush()

    def _get(self, name: str) -> list[float]:
        with self._lock:
            return self._filter.native.get(name)

    def __getattr__(self, keyword: str) -> Any:
        setting = _settings.table(self._kind).get(keyword)
        if not setting:
            raise AttributeError(f"{type(self).__name__} has no attribute {keyword!r}")
        if setting.type == _settings.TEXT:
            return self._filter.given.get(keyword) or None
        return setting.to_python(self._get(setting.name)[0])

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            with self._lock:
                self._filter.set(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as for another process, has the settings and begins a stream of its own."""
        choice = dict(zip(CONTEXT_KEYWORDS, self._choice, strict=True))
        return {**self._form._asdict(), **choice, **self._filter.given}

    def __setstate__(self, keywords: dict[str, Any]) -> None:
        VideoFilter.__init__(self, **keywords)
