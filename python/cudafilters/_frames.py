"""An array's pictures as the library takes them: where they lie if it can, and otherwise by a copy."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from . import _native
from ._arrays import FLOAT16, HOST, SAMPLE_SIZES, UINT8, UINT16, Home, Layout, check_out

Order = Literal["rgb", "bgr", "nv12"]
Channels = Literal["first", "last", "none"] | None
# The numbers of a CfColor: H.273's matrix, transfer and primaries, then range and chroma site.
Color = tuple[int, ...]
Colorimetry = str | Color | None
Addresses = tuple[int, int]
# Gives the filter that copies tensors.
Copier = Callable[[], _native.Filter]

MAX_SIDE = 16384
# Floats may overshoot, as after bicubic scaling, but not this far.
LARGEST_FLOAT = 2
COLORIMETRIES = {
    None: (0, 0, 0, 0, 0),
    "bt601": (6, 6, 6, 0, 0),
    "bt709": (1, 1, 1, 0, 0),
    "bt2020": (9, 14, 9, 0, 0),
    "bt2100-pq": (9, 16, 9, 0, 0),
    "bt2100-hlg": (9, 18, 9, 0, 0),
    "jpeg": (6, 13, 1, 2, 2),
}


class Form(NamedTuple):
    """What the caller says of arrays."""

    order: Order
    channels: Channels
    colorimetry: Colorimetry


class Axes(NamedTuple):
    """The length and the stride of pictures, channels, rows and columns, and where the array has them."""

    type: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    row_axis: int = 0
    channels: Channels = None


def find_color(colorimetry: Colorimetry) -> Color:
    if isinstance(colorimetry, tuple):
        return colorimetry
    if colorimetry not in COLORIMETRIES:
        raise ValueError(f"colorimetry must be one of {', '.join(filter(None, COLORIMETRIES))}")
    return COLORIMETRIES[colorimetry]


def guess_channels(shape: tuple[int, ...]) -> Literal["first", "last", "none"]:
    if len(shape) < 3:
        return "none"
    first, last = shape[-3] <= 4, shape[-1] <= 4
    if first and last:
        raise ValueError(f'The shape {shape} could mean two things. Say channels="first" or channels="last"')
    if not first and not last:
        raise ValueError(f'The shape {shape} has no axis of 1 to 4 channels. For gray pictures, say channels="none"')
    return "first" if first else "last"


def find_axes(layout: Layout, channels: Channels) -> Axes:
    type, shape, strides = layout
    if channels not in (None, "first", "last", "none"):
        raise ValueError('channels must be "first", "last" or "none"')
    channels = channels or guess_channels(shape)
    names = {"first": "nchw", "last": "nhwc", "none": "nhw"}[channels]
    if len(shape) == len(names) - 1:
        names = names[1:]
    if len(shape) != len(names):
        raise ValueError(f"The shape {shape} is neither a picture nor a batch")

    lengths, steps = dict(zip(names, shape, strict=True)), dict(zip(names, strides, strict=True))
    count, depth, height, width = (lengths.get(name, 1) for name in "nchw")
    if not (count > 0 and 0 < depth <= 4 and 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise ValueError(f"The shape {shape} must have 1 to 4 channels, and 1 to {MAX_SIDE} pixels a side")
    # The stride of an axis of length 1 is arbitrary.
    channel = steps["c"] if depth > 1 else SAMPLE_SIZES[type]
    column = steps["w"] if width > 1 else depth * SAMPLE_SIZES[type]
    row = steps["h"] if height > 1 else width * abs(column)
    strides = (steps.get("n", 0), channel, row, column)
    return Axes(type, (count, depth, height, width), strides, names.index("h"), channels)


def find_format(axes: Axes, order: Order) -> str | None:
    """The library's format that these very bytes are in."""
    _, depth, _, width = axes.shape
    _, channel, row, column = axes.strides
    size = SAMPLE_SIZES[axes.type]
    if not width * column <= row < 2**31:
        return None
    if (channel, column) == (size, depth * size):
        return {
            (UINT8, 1): "GRAY8",
            (UINT16, 1): "GRAY16",
            (UINT8, 3): order.upper(),
            (UINT8, 4): order.upper() + "A",
            (UINT16, 4): "RGBA64" if order == "rgb" else None,
        }.get((axes.type, depth))
    return order.upper() + "P" if (axes.type, depth, column) == (UINT8, 3, 1) else None


class Copy(NamedTuple):
    """Some channels of an array, and the same in its packed copy. Each is a tensor and its offset."""

    array: tuple[_native.Tensor, int]
    packed: tuple[_native.Tensor, int]


class Plan(NamedTuple):
    axes: Axes
    format: str
    picture: _native.Picture
    step: int  # from one picture to the next
    # For an array that is in none of the library's formats.
    packs: tuple[Copy, ...] = ()
    unpacks: tuple[Copy, ...] = ()


def describe_picture(format: str, axes: Axes, color: Color) -> _native.Picture:
    offsets = [plane * axes.strides[1] for plane in range(3)]
    return _native.picture(_native.FORMATS[format], axes.shape[3], axes.shape[2], offsets, [axes.strides[2]] * 3, color)


def plan_packing(axes: Axes, order: Order, color: Color) -> Plan:
    """Packs to gray or RGB, in 8 bits or else 16. Gray with alpha becomes RGBA."""
    count, depth, height, width = axes.shape
    type = UINT8 if axes.type == UINT8 else UINT16
    size = SAMPLE_SIZES[type]
    lanes = depth if depth == 1 or (depth, type) == (3, UINT8) else 4
    strides = (height * width * lanes * size, size, width * lanes * size, lanes * size)
    packed = Axes(type, (count, lanes, height, width), strides)

    def part(of: Axes, first: int, length: int, direction: int = 1) -> tuple[_native.Tensor, int]:
        picture, channel, *rest = of.strides
        tensor = _native.tensor(of.type, (count, length, height, width), (picture, direction * channel, *rest))
        return tensor, first * channel

    colors = part(axes, 0, 1) if depth < 3 else part(axes, 2, 3, -1) if order == "bgr" else part(axes, 0, 3)
    packs = [Copy(part(axes, 0, 3, 0) if depth == 2 else colors, part(packed, 0, lanes))]
    unpacks = [Copy(colors, part(packed, int(depth == 2), 3 if depth > 2 else 1))]
    alpha = [Copy(part(axes, depth - 1, 1), part(packed, 3, 1))] if depth % 2 == 0 else []
    format = find_format(packed, "rgb") or ""
    return Plan(axes, format, describe_picture(format, packed, color), strides[0], (*packs, *alpha), (*unpacks, *alpha))


@lru_cache(maxsize=256)
def plan_frames(layout: Layout, form: Form) -> Plan:
    if form.order not in ("rgb", "bgr"):
        raise ValueError('order must be "rgb", "bgr" or "nv12"')
    axes, color = find_axes(layout, form.channels), find_color(form.colorimetry)
    if format := find_format(axes, form.order):
        return Plan(axes, format, describe_picture(format, axes, color), axes.strides[0])
    return plan_packing(axes, form.order, color)


class Frames:
    """The pictures of one array."""

    def __init__(self, array: Any, home: Home, form: Form) -> None:
        self.array, self.home, self.form = array, home, form
        self.address, self.layout = home.inspect(array)
        self.plan = plan = plan_frames(self.layout, form)
        count, _, self.height, self.width = plan.axes.shape
        self.format, self.picture = plan.format, plan.picture
        self.start = self.address
        if plan.packs:
            self.packed = home.empty((count * plan.step,), "uint8")
            self.start = home.inspect(self.packed)[0]
        self.addresses: list[Addresses] = [(self.start + i * plan.step,) * 2 for i in range(count)]

    def load(self, copier: Copier) -> None:
        """Before the pictures are read."""
        # On a GPU, looking would make the call wait.
        if self.layout[0] >= FLOAT16 and self.home.gpu == HOST and not self.array.max() <= LARGEST_FLOAT:
            raise ValueError(f"Floats run from 0 to 1, but these reach {self.array.max().item():g}. Divide by 255?")
        for (src, src_offset), (dst, dst_offset) in self.plan.packs:
            copier().copy_tensor(src, self.address + src_offset, dst, self.start + dst_offset, self.home.stream)

    def store(self, copier: Copier) -> None:
        """After they have been written."""
        for (dst, dst_offset), (src, src_offset) in self.plan.unpacks:
            copier().copy_tensor(src, self.start + src_offset, dst, self.address + dst_offset, self.home.stream)

    def make_result(self, width: int, height: int, out: Any) -> "Frames":
        """Pictures like these at that size, in `out` unless that is None."""
        shape, row = self.layout[1], self.plan.axes.row_axis
        wanted = (*shape[:row], height, width, *shape[row + 2 :])
        if out is None:
            out = self.home.empty_like(self.array, None if wanted == shape else wanted)
        else:
            check_out(out, self.home, self.layout[0], wanted)
        return Frames(out, self.home, Form(self.form.order, self.plan.axes.channels, self.form.colorimetry))
