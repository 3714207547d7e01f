"""CUDA arrays are used in order with the caller's stream."""

import pytest

import cudafilters

from conftest import assert_close, need

# A tenth of a second, in a GPU's cycles.
LONG = 200_000_000


def test_pytorchs_stream_is_followed_and_not_waited_for(hazy):
    torch = need("torch", on_gpu=True)
    source = torch.from_numpy(hazy.copy()).cuda()
    expected = cudafilters.to_tensor(cudafilters.dehaze(source / 255))[0]
    image, stream = torch.zeros_like(source), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        # PyTorch's allocator waits when a stream first needs memory.
        cudafilters.to_tensor(cudafilters.dehaze(image / 255))
        torch.cuda.synchronize()
        torch.cuda._sleep(LONG)
        image.copy_(source)
        result = cudafilters.to_tensor(cudafilters.dehaze(image / 255))[0]
        image.zero_()
        assert not stream.query()
        assert torch.equal(result, expected)


def test_cupys_stream_is_followed(hazy):
    cupy = need("cupy", on_gpu=True)
    source = cupy.array(hazy)
    expected, image = cudafilters.dehaze(source).get(), cupy.zeros_like(source)
    code = f'extern "C" __global__ void spin() {{ for (long long t = clock64(); clock64() - t < {LONG};); }}'
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.RawKernel(code, "spin")((1,), (1,), ())
        image[...] = source
        cudafilters.dehaze(image, out=image)
        assert not stream.done
        assert_close(image.get(), expected)


def test_any_dlpack_array_is_taken_with_out(hazy):
    torch = need("torch", on_gpu=True)

    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    source = torch.from_numpy(hazy.copy()).cuda()
    result = torch.zeros_like(source)
    cudafilters.dehaze(Foreign(source), out=Foreign(result))
    assert torch.equal(result, cudafilters.dehaze(source))
    with pytest.raises(TypeError, match="out="):
        cudafilters.dehaze(Foreign(source))


def test_an_array_of_the_host_may_be_sent_there(hazy):
    torch = need("torch", on_gpu=True)
    source = torch.from_numpy(hazy.copy()).cuda()
    assert_close(cudafilters.dehaze(hazy, backend="cuda"), cudafilters.dehaze(source).cpu().numpy())
    floats = hazy / 255
    assert_close(
        cudafilters.dehaze(floats, backend="cuda"),
        cudafilters.dehaze(torch.tensor(floats).cuda()).cpu().numpy(),
        2 / 65535,
    )
    with pytest.raises(ValueError, match="is on GPU 0"):
        cudafilters.dehaze(source, backend="cpu")
    with pytest.raises(ValueError, match="one device"):
        cudafilters.dehaze(source, out=source.cpu())

    dehazer = cudafilters.Dehazer()
    dehazer(source)
    with pytest.raises(ValueError, match="one device"):
        dehazer(hazy)
