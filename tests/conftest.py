"""Fixtures for the seeds, the devices, the instruction sets and the optional data folder."""

import os
from ctypes import CDLL, c_int64
from pathlib import Path

import pytest

import capi
import feedline as fl
import seeds


def pytest_collectstart(collector):
    seeds.seed(collector.name)


@pytest.fixture(autouse=True)
def own_seed(request):
    """A test has the same input on either device, in any order and in any process."""
    seeds.seed(request.path.name + request.node.name.replace("gpu", "cpu"))


@pytest.fixture(autouse=True)
def no_earlier_warnings():
    """An eager call through `capi` leaves its warnings for whoever asks next."""
    while capi.native.fdl_next_warning() is not None:
        pass


@pytest.fixture(scope="session")
def gpu():
    """Skips without a GPU. With one, a pipeline keeps the memory pools alive between tests."""
    if fl.gpu_count() == 0:
        if "FEEDLINE_REQUIRE_GPU" in os.environ:
            pytest.fail("FEEDLINE_REQUIRE_GPU is set, but there is no GPU")
        pytest.skip("no GPU")
    graph = capi.Graph(batch_size=1, num_threads=1)
    return graph.build(graph.add("external_source", name="unused", device="gpu"))


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def apply(device):
    """`capi.apply` on each device; `layout` labels the inputs."""

    def run(op, *inputs, layout="", **args):
        labelled = [capi.Samples(samples, layout) if layout else samples for samples in inputs]
        return capi.apply(op, *labelled, device=device, **args)

    return run


@pytest.fixture(params=[1 << 9, 1 << 14], ids=["avx2", "sse2"])
def use_narrower_vectors(request):
    """Narrows Highway's code and the loops under `with_avx2` alike.

    Highway numbers the instruction sets from the best down, with a bit for each.
    """
    disable = CDLL(os.environ["FEEDLINE_LIBRARY"])["_ZN3hwy14DisableTargetsEl"]
    yield lambda: disable(c_int64(request.param - 1))
    disable(c_int64(0))


@pytest.fixture
def data_folder():
    if "FEEDLINE_TEST_DATA" not in os.environ:
        pytest.skip("FEEDLINE_TEST_DATA is not set")
    return Path(os.environ["FEEDLINE_TEST_DATA"])
