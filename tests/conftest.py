"""Fixtures for seeds, devices, instruction sets, servers and data; and the mark `own_process`."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from ctypes import CDLL, c_int64
from pathlib import Path

import numpy as np
import pytest

import capi
import feedline as fl
import s3_server
import seeds
from web_server import WebServer

# No cloud client of any test finds the user's credentials, a proxy or a metadata service.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_REGION=s3_server.REGION,
    no_proxy="127.0.0.1,localhost",
    NO_PROXY="127.0.0.1,localhost",
)


def pytest_collectstart(collector):
    seeds.seed(collector.name)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Earlier tests leave threads, and pools with blocks of their sizes, which blur a measure."""
    if not pyfuncitem.get_closest_marker("own_process") or "IN_OWN_PROCESS" in os.environ:
        return None
    test = f"{pyfuncitem.path}::{pyfuncitem.name}"
    variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    variables["IN_OWN_PROCESS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", "-pno:cacheprovider", "--basetemp", folder, test]
        result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if result.returncode != 0 or "1 passed" not in result.stdout:
        pytest.fail(result.stdout + result.stderr, pytrace=False)
    return True


@pytest.fixture(autouse=True)
def own_seed(request):
    """A test has the same input on either device, in any order and in any process."""
    seeds.seed(request.path.name + request.node.name.replace("gpu", "cpu"))
    random.seed(0)
    np.random.seed(0)
    fl.seed(0)  # It also ends the eager readers of earlier tests, which may be reading ahead.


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


@pytest.fixture(scope="session")
def arrow_module():
    if not Path(os.environ["FEEDLINE_LIBRARY"]).with_name("libfeedline_arrow.so").exists():
        pytest.skip("no arrow module")


@pytest.fixture
def web(arrow_module):
    with WebServer() as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def s3_place(request, tmp_path_factory):
    """The server's folder and owner. It idles for its first 15 s, so other tests run meanwhile."""
    folder, owner = tmp_path_factory.getbasetemp(), os.getpid()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder, owner = folder.parent, os.getppid()
    is_needed = any("running_s3" in item.fixturenames for item in request.session.items)
    if is_needed and shutil.which("weed"):
        s3_server.start_early(folder / "s3", owner)
    return folder / "s3", owner


@pytest.fixture(scope="session")
def running_s3(arrow_module, s3_place):
    if shutil.which("weed") is None:
        pytest.skip("there is no S3 server, weed")
    return s3_server.shared_server(*s3_place)


@pytest.fixture
def s3(running_s3, monkeypatch):
    """The S3 server, with AWS's variables set to its address and its owner's credentials."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", running_s3.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3_server.KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.SECRET)
    return running_s3


@pytest.fixture
def s3_proxy(s3, monkeypatch):
    """A server that stands before it, to which the variables then point."""
    with WebServer(upstream=s3.host) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
def data_folder():
    if "FEEDLINE_TEST_DATA" not in os.environ:
        pytest.skip("FEEDLINE_TEST_DATA is not set")
    return Path(os.environ["FEEDLINE_TEST_DATA"])
