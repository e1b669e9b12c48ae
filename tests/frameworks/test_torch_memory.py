"""The memory and the ordering of what PyTorch gets. Slow kernels make each race certain."""

import copy
import weakref

import numpy as np
import pytest
import torch
from test_frameworks import SHAPE, Torch, late, warmed_up

import feedline as fl
from feedline import fn
from feedline.plugin.pytorch import GenericIterator, RaggedIterator, feed_ndarray
from feedline.plugin.pytorch.torch_utils import to_torch_tensor, to_torch_type
from pipelines import echo

BOXES = [np.arange(10.0).reshape(2, 5), np.arange(15.0).reshape(3, 5)]
TORCH_DEVICES = {"cpu": "cpu", "gpu": "cuda"}


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float64"])
def test_tensors_outlive_the_pipeline_and_only_the_gpus_are_copies(device, dtype, monkeypatch):
    with fl.Pipeline(batch_size=4) as pipe:
        steps = fn.external_source(lambda step: np.full((4, 3), step % 2), device=device)
        pipe.set_outputs(fn.cast(steps, dtype=dtype))
    addresses, run = [], pipe.run

    def noting_run():
        outputs = run()
        addresses.append(outputs[0].data_ptr())
        return outputs

    monkeypatch.setattr(pipe, "run", noting_run)
    tensors = [batch["x"] for (batch,) in GenericIterator(pipe, ["x"], size=40)]
    pipe.close()
    shared = [x.data_ptr() == address for x, address in zip(tensors, addresses, strict=True)]
    assert shared == [device == "cpu"] * 10
    assert {(x.dtype, x.device.type) for x in tensors} == {
        (getattr(torch, dtype), TORCH_DEVICES[device])
    }
    assert [x.tolist() for x in tensors] == [[[step % 2] * 3] * 4 for step in range(10)]


def test_boxes_of_two_shapes_give_a_list_or_an_error_that_points_to_pad(device):
    with pytest.raises(fl.InvalidArgumentError, match=r"'boxes'.*\(2, 5\).*\(3, 5\).*fn\.pad"):
        next(GenericIterator(echo([BOXES], device=device), ["boxes"]))
    lists = [RaggedIterator.SPARSE_LIST_TAG]
    (batch,) = next(RaggedIterator(echo([BOXES], device=device), ["boxes"], output_types=lists))
    assert [x.tolist() for x in batch["boxes"]] == [x.tolist() for x in BOXES]
    with pytest.raises(fl.InvalidArgumentError, match="'output_types'"):
        RaggedIterator(echo(), ["boxes"], output_types=["sparse"])


def test_a_sparse_tensor_holds_samples_of_any_length(device):
    for samples in [np.arange(n) + 1 for n in (2, 0, 3, 0)], BOXES:
        tags = [RaggedIterator.SPARSE_COO_TAG]
        x = next(RaggedIterator(echo([samples], device=device), ["x"], output_types=tags))[0]["x"]
        padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, samples)), True)
        assert (x.layout, x.device.type) == (torch.sparse_coo, TORCH_DEVICES[device])
        assert x.to_dense().tolist() == padded.tolist()


@pytest.mark.parametrize("copy", [False, True])
def test_to_torch_tensor(device, copy):
    (batch,) = echo(device=device).run(x=np.eye(2, dtype=np.int16))
    x = to_torch_tensor(batch.as_tensor(), copy)
    assert (x.dtype, x.tolist()) == (to_torch_type[batch.dtype], np.eye(2).tolist())
    assert (x.device.type, x.data_ptr() != batch.data_ptr()) == (TORCH_DEVICES[device], copy)


def test_a_change_to_one_tensor_of_a_list_is_none_to_the_others(device):
    lists = [RaggedIterator.SPARSE_LIST_TAG]
    loader = RaggedIterator(
        echo([[*BOXES, BOXES[0][:0]]], device=device), ["x"], output_types=lists
    )
    first, second, empty = next(loader)[0]["x"]
    weight = torch.ones_like(first, requires_grad=True)
    loss = (first * weight).sum()
    second.zero_()
    loss.backward()
    assert (weight.grad.tolist(), empty.shape) == (BOXES[0].tolist(), (0, 5))


def taker(kind):
    """A function that gives a tensor full of 0, then one full of 1, and so on."""
    pipe = echo(lambda step: np.full(SHAPE, step, np.float32), device="gpu")
    if kind == "from_dlpack":
        return lambda: torch.from_dlpack(pipe.run()[0])
    if kind == "dense":
        dense = GenericIterator(pipe, ["x"])
        return lambda: next(dense)[0]["x"]
    ragged = RaggedIterator(pipe, ["x"], output_types=[RaggedIterator.SPARSE_LIST_TAG])
    return lambda: next(ragged)[0]["x"][-1]


def wrong_steps_of_a_prefetcher(take, streams, record, steps=24):
    """It loads on one stream for a slow model on another, and the host never waits for either."""
    library = warmed_up(Torch)
    loading, model = (
        torch.cuda.Stream() if name == "side" else torch.cuda.default_stream()
        for name in streams.split(" to ")
    )
    seen = torch.empty((steps, *SHAPE), device="cuda")
    seen[0].copy_(library.new(0)[0])
    torch.cuda.synchronize()
    with torch.cuda.stream(loading):
        upcoming = take()
    for step in range(steps):
        model.wait_stream(loading)
        tensor = upcoming
        if record:
            tensor.record_stream(model)
        with torch.cuda.stream(loading):
            upcoming = take()
        with torch.cuda.stream(model):
            library.stall()
            seen[step].copy_(tensor)
    torch.cuda.synchronize()
    return [step for step in range(steps) if not seen[step].eq(step).all()]


@pytest.mark.parametrize("streams", ["side to default", "side to side", "default to side"])
@pytest.mark.parametrize("kind", ["dense", "ragged"])
def test_an_iterators_tensors_are_safe_under_record_stream(gpu, kind, streams):
    assert wrong_steps_of_a_prefetcher(taker(kind), streams, record=True) == []
    assert wrong_steps_of_a_prefetcher(taker(kind), streams, record=False) != []


@pytest.mark.parametrize("streams", ["side to default", "side to side", "default to side"])
def test_tensors_from_dlpack_are_safe_in_a_prefetcher(gpu, streams):
    steps = 300  # So many that the quarantine is freed on the way.
    assert wrong_steps_of_a_prefetcher(taker("from_dlpack"), streams, True, steps) == []


@pytest.mark.parametrize("slower", ["loader", "models"])
def test_two_identical_models_see_the_same_data_with_no_sync(gpu, slower):
    library, pipe, producer = warmed_up(Torch), echo(device="gpu"), torch.cuda.Stream()
    loader = GenericIterator(pipe, ["x"])
    first = torch.nn.Linear(SHAPE[-1], 8).cuda().requires_grad_(False)
    second, results = copy.deepcopy(first), []
    with library.side_stream() as consumer:
        expected = [first(library.new(step)) for step in range(20)]
        consumer.synchronize()
        for step in range(20):
            with torch.cuda.stream(producer):
                array = library.new(step)
                pipe.feed_input("x", late(library, array, step) if slower == "loader" else array)
            (batch,) = next(loader)
            early = first(batch["x"])
            if slower == "models":
                library.stall()
                producer.synchronize()  # So that the loader is free to reuse the memory.
            results.append((early, second(batch["x"])))
            del batch
        busy = not consumer.query()
        same = [a.equal(x) and b.equal(x) for (a, b), x in zip(results, expected, strict=True)]
        assert same == [True] * 20
        assert busy


class Fresh:
    """500 MB by DLPack alone. The array lives until its deleter has run."""

    def __init__(self, cupy, freed):
        array = cupy.empty((1, 500 << 20), np.uint8)
        weakref.finalize(array, freed.append, None)
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_a_fresh_array_fed_by_dlpack_100_times_leaves_memory_flat(gpu):
    cupy, pipe, freed, reserved = pytest.importorskip("cupy"), echo(device="gpu"), [], []
    for step in range(100):
        pipe.run(x=Fresh(cupy, freed))[0].wait()
        assert step - 1 <= len(freed) <= step + 1
        reserved.append(pipe.stats()["memory"]["device_reserved"])
    pipe.close()
    assert len(freed) == 100
    assert max(reserved) - reserved[0] <= 1024 << 20


@pytest.mark.parametrize("how", ["copy_to", "address", "feed_ndarray"])
def test_a_copy_into_a_buffer_that_was_just_freed(gpu, how):
    library = warmed_up(Torch)
    (batch,) = echo(device="gpu").run(x=np.full(SHAPE, 5, np.float32))
    with library.side_stream() as stream:
        old, before = library.new(1), library.new(0)
        for _ in range(5):
            library.stall()
        before.copy_(old)
        address = old.data_ptr()
        del old
        target = torch.empty(SHAPE, device="cuda")
        assert target.data_ptr() == address
        if how == "feed_ndarray":
            feed_ndarray(batch, target, cuda_stream=stream)
        else:
            batch.copy_to(*((address, stream) if how == "address" else (target,)))
        assert not stream.query()
        after = target * 1
        assert (before.unique().tolist(), after.unique().tolist()) == ([1], [5])


@pytest.mark.parametrize("same_device", [True, False])
def test_feed_ndarray(device, same_device):
    data = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    (batch,) = echo(device=device).run(x=data)
    where = {"dtype": torch.int16, "device": TORCH_DEVICES[device] if same_device else "cpu"}
    for source, expected in (batch, data), (batch.as_tensor(), data), (batch[1], data[1]):
        target = torch.zeros(expected.shape, **where)
        assert feed_ndarray(source, target) is target
        assert target.tolist() == expected.tolist()
    for target, message in [
        (torch.zeros(3, 3, 4, **where), "has the shape"),
        (torch.zeros(2, 3, 4), "is float32"),
        (torch.zeros(2, 4, 3, **where).mT, "strided"),
        (np.zeros((2, 3, 4), np.int16), "torch.Tensor"),
    ]:
        with pytest.raises(fl.Error, match=message):
            feed_ndarray(batch, target)
        assert not target.any()
