"""Arrays of any type, layout and strides give the result of a plain one."""

import numpy as np
import pytest

import cudafilters

from conftest import assert_close

TYPES = [np.uint8, np.uint16, np.float16, np.float32, np.float64]


def random_picture(random, shape, type):
    if np.issubdtype(type, np.integer):
        return random.integers(0, np.iinfo(type).max, shape, type, endpoint=True)
    return random.random(shape).astype(type)


def scatter(random, library, array):
    """The same values, with their axes in any order in memory, gaps, and reversed where the library can."""
    order = random.permutation(array.ndim) if random.random() < 0.6 else np.arange(array.ndim)
    steps = random.choice([1, 1, 1, 1, 2, 1 if library.name.startswith("torch") else -1], array.ndim).tolist()
    stored = array.transpose(order)
    whole = np.zeros([length * abs(step) + 1 for length, step in zip(stored.shape, steps, strict=True)], array.dtype)
    if random.random() < 0.5:
        whole = np.ascontiguousarray(whole[..., 1:])
    spaced, cut = tuple(slice(None, None, step) for step in steps), tuple(map(slice, stored.shape))
    whole[spaced][cut] = stored
    view, back = library.put(whole)[spaced][cut], np.argsort(order).tolist()
    return view.permute(back) if library.name.startswith("torch") else view.transpose(back)


@pytest.mark.parametrize("seed", range(5))
def test_a_quarter_turn_moves_every_sample(library, seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        type, order = TYPES[seed], random.choice(["rgb", "bgr"]).item()
        count, height, width, depth = random.integers(1, [4, 12, 12, 5]).tolist()
        channels = random.choice(["first", "last"] + ["none"] * (depth == 1)).item()
        batch = random_picture(random, (count, height, width, depth), type)
        # Transparent pixels have no colour to keep.
        if depth % 2 == 0:
            batch[..., -1] = np.maximum(batch[..., -1], 1 if seed < 2 else 0.1)

        def arrange(pictures, channels=channels):
            pictures = {"first": pictures.transpose(0, 3, 1, 2), "last": pictures, "none": pictures[..., 0]}[channels]
            return pictures if len(pictures) > 1 else pictures[0]

        given, expected = scatter(random, library, arrange(batch)), arrange(np.rot90(batch, -1, (1, 2)))
        out = scatter(random, library, np.zeros_like(expected)) if random.random() < 0.5 else None
        result = cudafilters.rotate(given, video_direction="90r", channels=channels, order=order, out=out)
        assert out is None or result is out
        assert library.get(result).dtype == type
        assert_close(library.get(result), expected, 0 if seed < 2 else 1 / 65535)
        assert_close(library.get(given), arrange(batch))


@pytest.mark.parametrize("type", TYPES)
def test_dehazing_is_the_same_in_every_form(library, hazy, type):
    random = np.random.default_rng(7)
    scale = np.iinfo(type).max / 255 if np.issubdtype(type, np.integer) else 1 / 255
    plain = library.get(cudafilters.dehaze(library.put(hazy), denoise=0))
    opaque = np.dstack([hazy, np.full(hazy.shape[:2], 255)])
    for picture, order in [
        (hazy, "rgb"),
        (hazy[..., ::-1], "bgr"),
        (opaque, "rgb"),
        (opaque[..., [2, 1, 0, 3]], "bgr"),
    ]:
        for axes in [(0, 1, 2), (2, 0, 1)]:
            given = scatter(random, library, (picture * scale).astype(type).transpose(axes))
            result = library.get(cudafilters.dehaze(given, order=order, denoise=0)).transpose(np.argsort(axes)) / scale
            # Half floats round the input by an eighth of a level, which the dehazer multiplies.
            assert_close(
                result[..., :3] if order == "rgb" else result[..., 2::-1], plain, 2 if type == np.float16 else 1
            )
            assert result.shape[2] == 3 or np.allclose(result[..., 3], 255)


def test_each_picture_of_a_batch_stands_alone(library, hazy):
    batch = np.stack([hazy, hazy // 2 + 100, hazy[::-1]])
    result = library.get(cudafilters.dehaze(library.put(batch)))
    for picture, each in zip(batch, result, strict=True):
        assert_close(each, library.get(cudafilters.dehaze(library.put(picture))))


@pytest.mark.parametrize("type", [np.uint8, np.float32])
def test_out_may_be_the_input(library, hazy, type):
    image = library.put(hazy if type == np.uint8 else (hazy / 255).astype(type))
    expected = library.get(cudafilters.dehaze(image))
    assert cudafilters.dehaze(image, out=image) is image
    assert_close(library.get(image), expected)


def test_out_may_overlap_the_input(hazy):
    tall = np.vstack([hazy, hazy[:8]])
    assert_close(cudafilters.dehaze(tall[:-8], out=tall[8:]), cudafilters.dehaze(hazy))
    square = hazy[:, :96].copy()
    assert_close(cudafilters.rotate(square, 90, out=square), np.rot90(hazy[:, :96], -1))


def test_big_endian_gray_is_read(hazy):
    gray = hazy[..., 1].astype(np.uint16) * 257
    assert_close(cudafilters.dehaze(gray.astype(">u2")), cudafilters.dehaze(gray))


@pytest.mark.parametrize(
    ("array", "keywords", "error", "text"),
    [
        (np.zeros((3, 50, 4), np.uint8), {}, ValueError, 'channels="first" or channels="last"'),
        (np.zeros((8, 50, 50), np.uint8), {}, ValueError, 'channels="none"'),
        (np.zeros((8, 50, 50), np.uint8), {"channels": "last"}, ValueError, "1 to 4 channels"),
        (np.zeros(50, np.uint8), {}, ValueError, "neither a picture nor a batch"),
        (np.zeros((0, 50), np.uint8), {}, ValueError, "1 to 16384"),
        (np.zeros((1, 16385), np.uint8), {}, ValueError, "1 to 16384"),
        (np.zeros((9, 9), np.int32), {}, TypeError, "int32"),
        (np.zeros((9, 9), np.uint32), {}, TypeError, "uint32"),
        (np.zeros((9, 9), bool), {}, TypeError, "bool"),
        (np.full((9, 9), 255.0), {}, ValueError, "reach 255"),
        (np.full((9, 9), np.nan), {}, ValueError, "reach nan"),
        ([[1, 2]], {}, TypeError, "list is no array"),
        (np.zeros((10, 10), np.uint8), {"order": "nv12"}, ValueError, "3 rows for 2"),
        (np.zeros((9, 10), np.float32), {"order": "nv12"}, ValueError, "uint8 or uint16"),
        (cudafilters.NV12(np.zeros((8, 8), np.uint8), np.zeros((4, 3, 2), np.uint8)), {}, ValueError, "uv must"),
        (np.zeros((9, 9), np.uint8), {"out": np.zeros((9, 8), np.uint8)}, ValueError, r"shape \(9, 9\)"),
        (np.zeros((9, 9), np.uint8), {"out": np.zeros((9, 9), np.uint16)}, ValueError, "type uint8"),
        (np.zeros((3, 3), np.uint8), {"out": np.frombuffer(bytes(9), np.uint8).reshape(3, 3)}, ValueError, "read-only"),
    ],
)
def test_bad_arrays_are_named(array, keywords, error, text):
    with pytest.raises(error, match=text):
        cudafilters.dehaze(array, **keywords)
