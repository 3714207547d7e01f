"""Frames in NV12 and P010: two planes, or one array that has the chroma below the luma, as in OpenCV."""

from functools import lru_cache
from typing import Any, NamedTuple

from . import _native
from ._arrays import SAMPLE_SIZES, UINT8, UINT16, Home, Layout, check_home, check_out
from ._frames import Color, Colorimetry, Copier, Form, find_axes, find_color

STANDARD_DEFINITION_ROWS = 576
MATRIX_BT709, MATRIX_BT601, UNSPECIFIED = 1, 6, 2
SITE_LEFT, SITE_CENTER = 1, 2


class NV12(NamedTuple):
    """A frame as two planes: y of shape (H, W), and uv of (H/2, W/2, 2). As uint16 it is P010."""

    y: Any
    uv: Any
    colorimetry: Colorimetry = None


class Plan(NamedTuple):
    format: str
    length: int
    height: int
    width: int
    color: Color
    picture: _native.Picture
    steps: tuple[int, int]  # from one picture's planes to the next one's


def spell_out(color: Color, height: int) -> Color:
    """A result of another height would otherwise be taken for other colours."""
    matrix, transfer, primaries, range, site = color
    usual = (MATRIX_BT709, SITE_LEFT) if height > STANDARD_DEFINITION_ROWS else (MATRIX_BT601, SITE_CENTER)
    return (usual[0] if matrix in (0, UNSPECIFIED) else matrix, transfer, primaries, range, site or usual[1])


@lru_cache(maxsize=256)
def plan_planes(y: Layout, uv: Layout | None, colorimetry: Colorimetry) -> Plan:
    luma = find_axes(y, "none")
    count, _, height, width = luma.shape
    step, _, row, column = luma.strides
    size = SAMPLE_SIZES[luma.type]
    if uv is None:
        if height % 3 or width % 2:
            raise ValueError(f"NV12 in one array has an even width, and 3 rows for 2 of the picture, unlike {y[1]}")
        height = height // 3 * 2
        chroma_step, chroma_row, offset, is_woven = step, row, height * row, True
    else:
        chroma = find_axes(uv, "last")
        if (chroma.type, chroma.shape) != (luma.type, (count, 2, (height + 1) // 2, (width + 1) // 2)):
            raise ValueError(f"uv must have the type of y, and a pair for each 2x2 pixels of {y[1]}, unlike {uv[1]}")
        chroma_step, channel, chroma_row, pair = chroma.strides
        offset, is_woven = 0, (channel, pair) == (size, 2 * size)
    if luma.type not in (UINT8, UINT16) or column != size or not is_woven or min(row, chroma_row) <= 0:
        raise ValueError("NV12 is uint8 or uint16, with rows that are contiguous and run downwards")

    format, color = "NV12" if luma.type == UINT8 else "P010", spell_out(find_color(colorimetry), height)
    picture = _native.picture(_native.FORMATS[format], width, height, (0, offset, 0), (row, chroma_row, 0), color)
    return Plan(format, count, height, width, color, picture, (step, chroma_step))


class Nv12Frames:
    """As Frames, but never copied."""

    def __init__(self, array: Any, home: Home, form: Form) -> None:
        self.array, self.home, self.form = array, home, form
        if isinstance(array, NV12):
            check_home(array.uv, home)
            (y, self.layout), (uv, chroma) = home.inspect(array.y), home.inspect(array.uv)
            plan = plan_planes(self.layout, chroma, form.colorimetry or array.colorimetry)
        else:
            y, self.layout = home.inspect(array)
            uv, plan = y, plan_planes(self.layout, None, form.colorimetry)
        self.format, count, self.height, self.width, self.color, self.picture, steps = plan
        self.addresses = [(y + i * steps[0], uv + i * steps[1]) for i in range(count)]

    def load(self, copier: Copier) -> None:
        pass

    def store(self, copier: Copier) -> None:
        pass

    def make_plane(self, like: Any, shape: tuple[int, ...], out: Any) -> Any:
        shape = (*self.layout[1][:-2], *shape)
        if out is None:
            return self.home.empty_like(like, shape)
        check_out(out, self.home, self.layout[0], shape)
        return out

    def make_result(self, width: int, height: int, out: Any) -> "Nv12Frames":
        form = Form("nv12", None, self.color)
        if not isinstance(self.array, NV12):
            if width % 2 or height % 2:
                raise ValueError(f"NV12 in one array cannot be {width}x{height}. Give an even size")
            return Nv12Frames(self.make_plane(self.array, (height // 2 * 3, width), out), self.home, form)
        if out is not None and not isinstance(out, NV12):
            raise TypeError("out must be an NV12, as the frame is")
        y = self.make_plane(self.array.y, (height, width), out and out.y)
        uv = self.make_plane(self.array.uv, ((height + 1) // 2, (width + 1) // 2, 2), out and out.uv)
        return Nv12Frames(NV12(y, uv, self.color), self.home, form)
