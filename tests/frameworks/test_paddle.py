"""Paddle's CPU build takes batches from its iterators, through DLPack, and at an address."""

# In this environment, a process that loads Paddle without PyTorch before it never ends.
import torch  # noqa: F401, I001

import numpy as np
import paddle
import pytest

import feedline as fl
from feedline import fn
from feedline.plugin.paddle import (
    DALIClassificationIterator,
    DALIGenericIterator,
    LastBatchPolicy,
    feed_ndarray,
    recursive_length,
)
from pipelines import echo, photo_folder, training


def by_dlpack(batch):
    tensor = paddle.from_dlpack(batch)
    assert tensor.data_ptr() == batch.data_ptr()
    return tensor


def by_address(batch):
    tensor = paddle.empty(batch.as_tensor().shape(), str(batch.dtype))
    batch.copy_to(tensor.data_ptr(), size=tensor.size * tensor.element_size())
    return tensor


@pytest.mark.parametrize("take", [by_dlpack, by_address])
def test_a_model_learns(take, tmp_path):
    photo_folder(tmp_path)
    paddle.seed(0)
    pipe, model = training(tmp_path), paddle.nn.Conv2D(3, 1, 8)
    optimizer, losses, kept = paddle.optimizer.SGD(0.005, model.parameters()), [], []
    for _ in range(3):
        for outputs in pipe:
            images, labels = map(take, outputs)
            kept += [(images, np.array(outputs[0])), (labels, np.array(outputs[1]))]
            loss = (model(images) - 10).square().mean()
            optimizer.clear_grad()
            loss.backward()
            optimizer.step()
            losses.append(float(loss))
    pipe.close()
    assert losses[-1] < losses[0] / 20
    assert all(np.array_equal(tensor.numpy(), expected) for tensor, expected in kept)


def test_a_tensor_that_is_too_small_is_left_alone():
    tensor = paddle.zeros([2, 3], "float32")
    with pytest.raises(fl.InvalidArgumentError, match="24"):
        fl.as_batch(np.ones((2, 4), np.float32)).copy_to(tensor.data_ptr(), size=24)
    assert not tensor.numpy().any()


def test_its_tensors_are_fed():
    tensor = paddle.arange(24, dtype="float32").reshape([2, 3, 4]).transpose([0, 2, 1])
    assert echo().run(x=tensor)[0].as_array().tolist() == tensor.tolist()


both_forms = pytest.mark.parametrize("copy", [True, False])


@pytest.fixture
def static_mode():
    paddle.enable_static()
    yield
    paddle.disable_static()


def note_addresses(pipe, monkeypatch):
    addresses, run = [], pipe.run

    def noting_run():
        outputs = run()
        addresses.append(outputs[0][0].data_ptr())
        return outputs

    monkeypatch.setattr(pipe, "run", noting_run)
    return addresses


@both_forms
def test_a_model_learns_from_an_iterator(copy, tmp_path, monkeypatch):
    photo_folder(tmp_path)
    paddle.seed(0)
    pipe, model = training(tmp_path), paddle.nn.Conv2D(3, 1, 8)
    addresses = note_addresses(pipe, monkeypatch)
    options = {"last_batch_policy": LastBatchPolicy.PARTIAL, "copy": copy}
    loader = DALIClassificationIterator(pipe, reader_name="Reader", **options)
    optimizer, losses, kept = paddle.optimizer.SGD(0.005, model.parameters()), [], []
    for _ in range(3):
        for (batch,) in loader:
            kept.append(images := paddle.to_tensor(batch["data"]))
            assert (images.data_ptr() != addresses[-1]) == copy
            loss = (model(images) - 10).square().mean()
            optimizer.clear_grad()
            loss.backward()
            optimizer.step()
            losses.append(float(loss))
    pipe.close()
    assert losses[-1] < losses[0] / 20
    same = training(tmp_path)
    assert [x.tolist() for x in kept] == [same.run()[0].as_array().tolist() for _ in range(9)]


@both_forms
def test_an_executor_is_fed_a_step(copy, static_mode):
    data = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    with paddle.static.program_guard(program := paddle.static.Program()):
        total = paddle.static.data("x", [None, 3], "float32").sum(1)
    run = paddle.static.Executor(paddle.CPUPlace()).run
    loader = DALIGenericIterator(echo(list(data)), ["x"], copy=copy)
    sums = [run(program, feed=batch, fetch_list=[total])[0].tolist() for (batch,) in loader]
    assert sums == data.sum(2).tolist()


@both_forms
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int64", "float16", "bfloat16"])
def test_element_types(copy, dtype):
    with fl.Pipeline(4) as pipe:
        pipe.set_outputs(fn.cast(fn.external_source([np.eye(2)]), dtype=dtype))
    x = paddle.to_tensor(next(DALIGenericIterator(pipe, ["x"], copy=copy))[0]["x"])
    assert (x.dtype, x.astype("float32").tolist()) == (getattr(paddle, dtype), np.eye(2).tolist())


@both_forms
@pytest.mark.parametrize(
    ("shapes", "levels", "size", "shape", "lod"),
    [
        ([(2, 4), (0, 4), (3, 4)], 1, -1, [5, 4], [[0, 2, 2, 5]]),
        ([(2, 4), (2, 4)], 1, -1, [4, 4], [[0, 2, 4]]),
        ([(2, 1), (1, 3), (1, 2)], 2, -1, [7], [[0, 2, 3, 4], [0, 1, 2, 5, 7]]),
        ([(2, 1), (1, 3), (1, 2)], 2, 2, [5], [[0, 2, 3], [0, 1, 2, 5]]),
        ([(0, 4), (0, 4)], 1, -1, [0, 4], [[0, 0, 0]]),
    ],
)
def test_levels_of_detail(copy, shapes, levels, size, shape, lod, monkeypatch):
    samples = [np.random.rand(*shape) for shape in shapes]
    addresses = note_addresses(pipe := echo([samples]), monkeypatch)
    options = {"last_batch_policy": LastBatchPolicy.PARTIAL, "copy": copy}
    tensor = next(DALIGenericIterator(pipe, [("x", levels)], size, **options))[0]["x"]
    pipe.close()
    values = np.concatenate([x.ravel() for x in samples])[: np.prod(shape)]
    assert (tensor.shape(), tensor.lod()) == (shape, lod)
    assert np.array(tensor).ravel().tolist() == values.tolist()
    assert not values.size or (tensor._ptr() != addresses[0]) == copy


@both_forms
def test_a_shards_last_batch_may_be_empty(copy, tmp_path):
    photo_folder(tmp_path, 9)
    pipes = [training(tmp_path, shard_id=i, num_shards=2) for i in range(2)]
    options = {"last_batch_policy": LastBatchPolicy.PARTIAL, "copy": copy}
    *_, last = DALIClassificationIterator(pipes, reader_name="Reader", **options)
    assert [batch["data"].shape() for batch in last] == [[1, 3, 8, 8], [0, 3, 8, 8]]


@pytest.mark.parametrize(
    ("samples", "entry", "message"),
    [
        ([np.ones((1, 2)), np.ones((2, 2))], "x", r"output 'x'.*fn.pad.*\('x', 1\)"),
        ([np.ones((1, 2)), np.ones((2, 3))], ("x", 1), r"differ after axis 0.*\('x', 2\)"),
        ([np.ones(2)], ("x", 2), "1 axes, expected at least 2"),
        ([np.ones(2, np.uint16)], "x", "Paddle has no uint16"),
        ([np.ones(2)], ("x", -1), "'output_map'"),
    ],
)
def test_what_is_refused(samples, entry, message):
    with pytest.raises(fl.Error, match=message):
        next(DALIGenericIterator(echo([samples]), [entry]))


def test_feed_ndarray_and_recursive_length():
    batch = fl.as_batch(data := np.arange(24, dtype=np.int32).reshape(2, 3, 4))
    for source, expected in (batch, data), (batch.as_tensor(), data), (batch[1], data[1]):
        tensor = paddle.zeros(expected.shape, "int32")
        assert feed_ndarray(source, tensor.data_ptr()) == tensor.data_ptr()
        assert tensor.tolist() == expected.tolist()
    with pytest.raises(fl.WrongTypeError, match="an address"):
        feed_ndarray(batch, tensor)
    assert recursive_length(batch, 2) == recursive_length(batch.as_tensor(), 2) == [[2], [3, 3]]
