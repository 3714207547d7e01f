"""to_tensor, against PyTorch and plain arithmetic."""

import numpy as np
import pytest

import cudafilters

from conftest import assert_close, need

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@pytest.mark.parametrize("size", [(50, 30), (333, 77), (7, 200)])
def test_it_scales_as_pytorch_antialiases(library, hazy, size):
    torch = need("torch")
    planes = torch.from_numpy(hazy / 255).permute(2, 0, 1)[None]
    scaled = torch.nn.functional.interpolate(planes, size[::-1], mode="bilinear", antialias=True).numpy()
    expected = (scaled - MEAN.reshape(3, 1, 1)) / STD.reshape(3, 1, 1)
    for dtype, within in [("float32", 1e-3), (np.float16, 2e-3), (torch.float32, 1e-3)]:
        batch, _ = cudafilters.to_tensor(library.put(hazy), size, dtype, MEAN, STD, letterbox=False)
        assert_close(library.get(batch), expected, within)


def test_matrices_lead_back_to_frames_of_any_size_and_form(library):
    wide, tall = np.zeros((90, 400, 3), np.uint8), np.zeros((3, 300, 60), np.float32)
    wide[30:60, 100:150, 2] = 255
    tall[2, 200:260, 20:40] = 1
    batch, matrices = cudafilters.to_tensor([library.put(wide), library.put(tall)], (160, 120), order="bgr")
    assert batch.shape == (2, 3, 120, 160)
    for planes, matrix, box in zip(library.get(batch), matrices, [(100, 30, 150, 60), (20, 200, 40, 260)], strict=True):
        rows, columns = np.nonzero(planes[0] > 0.5)
        found = [*matrix @ (columns.min(), rows.min(), 1), *matrix @ (columns.max() + 1, rows.max() + 1, 1)]
        assert_close(np.array(found), np.array(box), 1.5)
        assert_close(planes[:, 0, 0], np.full(3, 114 / 255), 1e-6)


def test_nv12_gives_the_colors_of_rgb(library, hazy, hazy_nv12):
    out = library.put(np.zeros((2, 3, 24, 40), np.uint8))
    batch, _ = cudafilters.to_tensor(library.put(np.stack([hazy_nv12] * 2)), (40, 24), "uint8", order="nv12", out=out)
    assert batch is out
    assert_close(library.get(out), cudafilters.to_tensor([hazy] * 2, (40, 24), "uint8")[0], 4)


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        ({"size": (0, 4)}, "size"),
        ({"dtype": "int8"}, "dtype"),
        ({"dtype": "uint8", "mean": 0.5}, "no mean"),
        ({"std": (1, 1)}, "one number or three"),
        ({"backend": "cuda"}, "where its frames lie"),
    ],
)
def test_bad_keywords_are_named(hazy, keywords, text):
    with pytest.raises(ValueError, match=text):
        cudafilters.to_tensor(hazy, **keywords)
