"""Memory and streams that PyTorch and CuPy lend to a pipeline, where they are easy to get wrong."""

import itertools

import numpy as np
import pytest
import torch
from test_frameworks import SHAPE, STEPS, CuPy, Torch, warmed_up

import feedline as fl
from feedline import fn
from pipelines import echo, in_child

COUNT, TWO_MIB = 48, (2, 512, 512)


def cupy_arrays():
    """Each function gives arrays, their addresses, and the addresses at which allocations begin."""
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.using_allocator(cupy.cuda.MemoryPool().malloc):
        arrays = [cupy.empty((3, 224, 224), np.float32) for _ in range(COUNT)]
    return arrays, [x.data.ptr for x in arrays], [x.data.mem.ptr for x in arrays]


def cuda_tensors():
    # Two of these fill a segment. On a new stream, PyTorch uses no gaps in those that it has.
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.empty_cache()
        tensors = [torch.empty(512, 512, device="cuda") for _ in range(COUNT)]
    segments = [segment["address"] for segment in torch.cuda.memory_snapshot()]
    return tensors, [x.data_ptr() for x in tensors], segments


def pinned_tensors():
    tensors = [torch.empty(TWO_MIB, pin_memory=True) for _ in range(COUNT)]
    addresses = [x.data_ptr() for x in tensors]
    return tensors, addresses, addresses


WAYS = {
    "gpu input": lambda arrays: echo(device="gpu", batch_size=COUNT).run(x=arrays)[0],
    "cpu input": lambda arrays: echo(device="cpu", batch_size=COUNT).run(x=arrays)[0],
    "eager": lambda arrays: fn.copy(arrays, device="gpu"),
    "as_batch": fl.as_batch,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("make", [cupy_arrays, cuda_tensors, pinned_tensors])
def test_separate_arrays_that_lie_side_by_side(gpu, make, way):
    arrays, addresses, allocations = make()
    arrays = [arrays[i] for i in np.argsort(addresses)]
    size = arrays[0].nbytes
    neighbours = itertools.pairwise(sorted(addresses))
    assert any(left + size == right and right in allocations for left, right in neighbours)

    expected = np.random.default_rng(0).random((COUNT, *arrays[0].shape), np.float32)
    for array, values in zip(arrays, expected, strict=True):
        torch.as_tensor(array).copy_(torch.from_numpy(values))
    assert np.array_equal(WAYS[way](arrays).as_array(), expected)


def test_a_pinned_tensor_may_be_overwritten_once_it_is_fed_on_a_busy_stream(gpu):
    library, pipe, busy = warmed_up(Torch), echo(device="gpu"), torch.cuda.Stream()
    pinned, target = torch.empty(SHAPE, pin_memory=True), library.new(0)
    torch.cuda.synchronize()

    def overwrite_after(upload, value):
        pinned.fill_(value)
        with torch.cuda.stream(busy):
            for _ in range(5):
                library.stall()
        upload()
        pinned.fill_(-1)
        busy.synchronize()

    def upload_by_torch():
        with torch.cuda.stream(busy):
            target.copy_(pinned, non_blocking=True)

    overwrite_after(upload_by_torch, 1)
    assert target.unique().tolist() == [-1]  # A copy that is only queued loses the race.
    for step in range(STEPS):
        overwrite_after(lambda: pipe.feed_input("x", pinned, cuda_stream=busy), step)
        assert np.unique(pipe.run()[0].as_array()).tolist() == [step]


DESTROYED_STREAM = """
    import cupy
    from cupy.cuda import runtime

    spin = cupy.RawKernel(sys.argv[1], "spin")
    with fl.Pipeline(batch_size=4) as pipe:
        pipe.set_outputs(fn.external_source(name="x", device="gpu"))
    uses = [lambda batch: pipe.run(x=batch)[0], fn.copy, lambda batch: batch.as_cpu()]
    for step, use in enumerate(uses * 2):
        array = cupy.full((4, 1000), -1, np.int32)
        runtime.deviceSynchronize()
        stream = runtime.streamCreateWithFlags(runtime.streamNonBlocking)
        with cupy.cuda.ExternalStream(stream):
            spin((1,), (1,), (np.int64(100_000_000),))
            array.fill(step)
        batch = fl.as_batch(array, stream=stream)
        runtime.streamDestroy(stream)
        if step >= len(uses):  # Only now is the stream really gone.
            runtime.deviceSynchronize()
        print(*np.unique(use(batch).as_array()))
"""


def test_a_batch_outlives_the_stream_that_it_was_wrapped_on(gpu):
    pytest.importorskip("cupy")
    assert in_child(DESTROYED_STREAM, CuPy.SPIN) == list("012345")
