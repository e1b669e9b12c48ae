"""PyTorch, CuPy, JAX and Numba in both directions on the GPU, where they are installed.

A slow kernel on a side stream makes each race certain: without the ordering, the data is wrong.
"""

import contextlib
import gc
import os

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import OnlyDlpack, echo

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SHAPE, STEPS, CYCLES = (4, 300, 200), 6, 20_000_000
WRAPPER = os.environ.get("FEEDLINE_TEST_WRAPPER", "")


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.take = self.torch.from_dlpack

    @contextlib.contextmanager
    def side_stream(self):
        with self.torch.cuda.stream(stream := self.torch.cuda.Stream()):
            yield stream

    def new(self, value):
        return self.torch.full(SHAPE, value, dtype=self.torch.float32, device="cuda")

    def fill(self, array, value):
        array.fill_(value)

    def stall(self):
        self.torch.cuda._sleep(CYCLES)


class TorchByInterface(Torch):
    def __init__(self):
        super().__init__()
        self.take = lambda batch: self.torch.as_tensor(batch, device="cuda")


class CuPy:
    SPIN = """extern "C" __global__ void spin(long long cycles) {
        for (long long end = clock64() + cycles; clock64() < end;) {}
    }"""

    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.take = self.cupy.from_dlpack
        self.spin = self.cupy.RawKernel(self.SPIN, "spin")

    def side_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def new(self, value):
        return self.cupy.full(SHAPE, value, np.float32)

    def fill(self, array, value):
        array.fill(value)

    def stall(self):
        self.spin((1,), (1,), (np.int64(CYCLES),))


class CuPyByInterface(CuPy):
    def __init__(self):
        super().__init__()
        self.take = self.cupy.asarray


def warmed_up(kind):
    """A kernel's first launch waits for the whole device, which would hide a race."""
    library = kind()
    array = library.new(0)
    library.fill(array, 1)
    library.stall()
    float((array * 1).min() + array.max())
    return library


@pytest.fixture(params=[Torch, CuPy])
def library(request, gpu):
    return warmed_up(request.param)


def late(library, array, value):
    library.stall()
    library.fill(array, value)
    return array


def extremes(arrays):
    return [(float(array.min()), float(array.max())) for array in arrays]


EXPECTED = [(step, step) for step in range(STEPS)]
FORMS = {
    "stacked": lambda array: array,
    "list": list,
    "strided": lambda array: array[:, ::2, 1:],
    "dlpack": OnlyDlpack,
    "batch": fl.as_batch,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("debug", [False, True])
def test_a_feed_is_ordered_both_ways_with_no_stream_given(library, form, debug):
    pipe = echo(device="gpu", debug=debug)
    with library.side_stream():
        array = library.new(-1)
        for step in range(STEPS):
            pipe.feed_input("x", FORMS[form](late(library, array, step)))
            library.fill(array, -1)
    assert extremes(pipe.run()[0].as_array() for _ in range(STEPS)) == EXPECTED
    assert pipe.stats()["bytes_copied"]["device_to_host"] == 0


@pytest.mark.parametrize("form", ["stacked", "strided", "dlpack"])
def test_a_source_of_samples_may_reuse_its_buffer(library, form):
    def samples(info):
        return FORMS[form](late(library, array, info.idx_in_epoch))

    with library.side_stream():
        array = library.new(-1)
        pipe = echo(samples, batch=False, device="gpu", batch_size=STEPS, prefetch_queue_depth=1)
        (batch,) = pipe.run()
    assert extremes(batch.as_array()) == EXPECTED


@pytest.mark.parametrize("options", [{}, {"sync": True}, {"no_copy": True}])
def test_a_feed_on_a_stream_that_is_not_current(library, options):
    pipe = echo(device="gpu")
    for step in range(STEPS):
        with library.side_stream() as stream:
            array = late(library, library.new(-1), step)
        pipe.feed_input("x", array, cuda_stream=stream, **options)
        del array
        assert extremes([pipe.run()[0].as_array()]) == [(step, step)]


@pytest.mark.parametrize("form", ["stacked", "list", "strided", "batch"])
def test_an_eager_call_is_ordered_and_does_not_wait(library, form):
    results = []
    with library.side_stream() as stream:
        array = library.new(-1)
        fn.cast(FORMS[form](array), dtype="int16").wait()
        for step in range(STEPS):
            results.append(fn.cast(FORMS[form](late(library, array, step)), dtype="int16"))
            library.fill(array, -1)
        done = stream.query() if isinstance(library, Torch) else stream.done
        assert not done or "compute-sanitizer" in WRAPPER  # It slows the host.
    assert extremes(batch.as_array() for batch in results) == EXPECTED
    assert all(batch.event != 0 for batch in results)


@pytest.mark.parametrize("kind", [Torch, TorchByInterface, CuPy, CuPyByInterface])
def test_an_output_is_shared_ordered_and_safe_to_drop(gpu, kind):
    library, pipe, copies, streams = warmed_up(kind), echo(device="gpu"), [], []
    for step in range(STEPS):
        with library.side_stream():
            pipe.feed_input("x", late(library, library.new(-1), step))
        (batch,) = pipe.run()
        with library.side_stream() as stream:
            array = library.take(batch)
            address = array.data_ptr() if isinstance(library, Torch) else array.data.ptr
            assert address == batch.data_ptr()
            copies.append(array * 1)
            for _ in range(3):
                library.stall()
            copies.append(array * 1)
        streams.append(stream)
        del batch, array
    for stream in streams:
        stream.synchronize()
    assert extremes(copies[::2]) == extremes(copies[1::2]) == EXPECTED


def test_copy_to_is_ordered_on_the_current_stream(library):
    (batch,) = echo(device="gpu").run(x=np.full(SHAPE, 5, np.float32))
    with library.side_stream():
        target = library.new(1)
        library.stall()
        before = target * 1
        batch.copy_to(target)
        assert extremes([before, target]) == [(1, 1), (5, 5)]


def test_a_stream_that_dies_first(gpu):
    library, pipe = warmed_up(CuPy), echo(device="gpu")
    for step in range(STEPS):
        with library.side_stream() as stream:
            wrapped = fl.as_batch(library.new(step))
            (batch,) = pipe.run(stream, x=wrapped)
            cycle = [batch, library.take(batch), stream]
            cycle.append(cycle)
            assert extremes(cycle[1:2]) == [(step, step)]
        del stream, batch, cycle
        gc.collect()
        assert extremes([fn.copy(wrapped).as_array()]) == [(step, step)]


def test_fed_tensors_are_given_back(gpu):
    torch, pipe = Torch().torch, echo(device="gpu")
    before = torch.cuda.memory_allocated()
    for _ in range(100):
        pipe.run(x=torch.empty((1, 500 << 20), dtype=torch.uint8, device="cuda"))[0].wait()
        assert torch.cuda.memory_allocated() - before <= 1000 << 20
    pipe.close()
    assert torch.cuda.memory_allocated() == before


def test_torchs_other_tensors(device):
    torch = Torch().torch
    data = torch.arange(24.0, device="cuda" if device == "gpu" else "cpu").reshape(2, 3, 4)
    for tensor in data.bfloat16(), data > 5, data.clone().requires_grad_(), data[:, :0], data.mT:
        made = torch.from_dlpack(fn.copy(tensor))
        assert (made.dtype, made.device, made.tolist()) == (
            tensor.dtype,
            data.device,
            tensor.tolist(),
        )
    assert fn.cast(data, dtype=torch.half).dtype == "float16"
    assert fn.crop(data[..., None], crop=data[0, 0, 1:3]).shape() == [(1, 2, 1)] * 2
    if device == "gpu":
        (batch,) = echo(device="gpu").run(x=data.cpu().pin_memory())
        assert torch.equal(torch.from_dlpack(batch[1]), data[1])


def test_cupys_other_arrays(gpu):
    cupy = CuPy().cupy
    data = cupy.arange(24, dtype=np.float16).reshape(2, 3, 4)
    repeated = cupy.broadcast_to(data[1, 0], (2, 3, 4))
    for array in data, data > 5, data[:, :0], data.T, data[::-1, 1:, ::-2], repeated, data[:, 0, 0]:
        made = fn.copy(array).as_array()
        assert (made.dtype, made.shape, made.tolist()) == (array.dtype, array.shape, array.tolist())
    with pytest.raises(TypeError, match="complex64"):
        fn.copy(cupy.ndarray((2, 3), np.complex64))


@pytest.mark.skipif("racecheck" in WRAPPER, reason="racecheck reports hazards within cuBLAS")
def test_jax(gpu):
    jax = pytest.importorskip("jax")
    pipe = echo(device="gpu")

    @jax.jit
    def slowly(step):
        ones = jax.numpy.ones((2048, 2048))
        ones = jax.lax.fori_loop(0, 50, lambda _, x: x @ x / 2048, ones)
        return ones[:4] * step

    for step in range(STEPS):
        (batch,) = pipe.run(x=slowly(step))
        array = jax.dlpack.from_dlpack(batch)
        assert array.unsafe_buffer_pointer() == batch.data_ptr()
        del batch
        assert extremes([array]) == [(step, step)]
    half = jax.dlpack.from_dlpack(fn.copy(slowly(3).astype("bfloat16")))
    assert (half.dtype.name, extremes([half])) == ("bfloat16", [(3, 3)])


def test_numba(gpu, monkeypatch):
    # Some releases of Numba need this name, which NumPy has dropped.
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def add_late(array, value, spins):
        for _ in range(spins):
            cuda.nanosleep(100_000)
        array[cuda.blockIdx.x, cuda.threadIdx.x] += value

    pipe, streams = echo(device="gpu"), [cuda.stream(), cuda.stream()]
    for step in range(STEPS):
        arrays = [cuda.to_device(np.zeros((128, 32), np.int32), stream) for stream in streams]
        for array, stream in zip(arrays, streams, strict=True):
            add_late[128, 32, stream](array, step, 100)
        # Each array names its own stream.
        (batch,) = pipe.run(x=arrays[: 1 + step % 2])
        view = cuda.as_cuda_array(batch[-1])
        assert view.__cuda_array_interface__["data"][0] == batch[-1].data_ptr()
        del batch
        add_late[128, 32, streams[0]](view, 1, 0)
        streams[0].synchronize()
        assert extremes([view.copy_to_host()]) == [(step + 1, step + 1)]
