"""Paddle's CPU build takes batches through DLPack, and through a copy to a tensor's address."""

import numpy as np
import paddle
import pytest

import feedline as fl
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
