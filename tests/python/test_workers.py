"""Other processes give the same results, also when they are forked from one that has run the filters."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cudafilters

from conftest import assert_close, need

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


class Photos:
    def __init__(self, photos):
        self.photos = photos

    def __len__(self):
        return len(self.photos)

    def __getitem__(self, index):
        return cudafilters.to_tensor(cudafilters.dehaze(self.photos[index], n_threads=3), (64, 64))[0][0]


@pytest.fixture
def photos(hazy):
    return np.stack([np.tile(np.roll(hazy, 20 * i, 1), (3, 3, 1)) for i in range(4)])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loaders_workers(photos, method):
    torch = need("torch")
    dataset = Photos(photos)
    expected = np.stack([dataset[i] for i in range(len(photos))])
    workers = 2 if method == "fork" else 1
    loader = torch.utils.data.DataLoader(dataset, 2, num_workers=workers, multiprocessing_context=method, timeout=200)
    assert_close(torch.cat(list(loader)).numpy(), expected)


def test_a_forked_child_can_close_what_it_inherits(photos):
    dehazer = [cudafilters.Dehazer(n_threads=3)]
    dehazer[0](photos[0])

    def use_and_close():
        dehazer.pop()(photos[1])
        cudafilters._filters.kept.filters.clear()

    child = multiprocessing.get_context("fork").Process(target=use_and_close, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_threads(photos):
    with ThreadPoolExecutor(4) as pool:
        assert_close(np.stack(list(pool.map(cudafilters.dehaze, photos))), cudafilters.dehaze(photos))


def test_dasks_distributed_scheduler(photos):
    distributed, array = need("distributed"), pytest.importorskip("dask.array")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        archive = array.from_array(photos, chunks=(1, -1, -1, -1))
        clear = archive.map_blocks(cudafilters.dehaze, strength=0.8, meta=archive).compute()
    assert_close(clear, cudafilters.dehaze(photos, strength=0.8))
