"""JAX takes batches through DLPack, on either device."""

import os

import jax
import numpy as np
import pytest

import feedline as fl
from pipelines import echo, photo_folder, training

# JAX reads it at its first use of a device.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def test_a_model_learns_from_batches_that_it_shares(device, tmp_path):
    photo_folder(tmp_path, 8)
    pipe = training(tmp_path, device, batch_size=8)

    @jax.jit
    def step(weights, x):
        loss, slope = jax.value_and_grad(lambda w: ((x.mean((2, 3)) @ w - 1) ** 2).mean())(weights)
        return weights - 0.2 * slope, loss

    weights, losses, kept = np.zeros(3, np.float32), [], []
    for _ in range(10):
        images, _ = pipe.run()
        x = jax.dlpack.from_dlpack(images)
        assert (x.device.platform, x.unsafe_buffer_pointer()) == (device, images.data_ptr())
        weights, loss = step(weights, x)
        losses.append(loss)
        kept.append((x, images.as_array().copy()))
    pipe.close()
    assert losses[-1] < losses[0] / 20
    assert all(np.array_equal(x, expected) for x, expected in kept)


def test_boxes_of_two_shapes_go_there_and_back_one_by_one(device):
    boxes = [jax.device_put(np.full((n, 5), n, np.float32), jax.devices(device)[0]) for n in (2, 3)]
    (batch,) = echo(device=device).run(x=boxes)
    assert [jax.dlpack.from_dlpack(x).tolist() for x in batch] == [x.tolist() for x in boxes]
    with pytest.raises(fl.InvalidArgumentError, match="pad"):
        jax.dlpack.from_dlpack(batch)
