"""Memory, threads and file descriptors stay bounded over long runs."""

import numpy as np
import pytest

from pipelines import echo, photo_folder, training
from soaking import soak

pytestmark = pytest.mark.own_process


def test_100000_steps(device):
    pipe, data = echo(device=device), np.zeros((4, 64), np.int32)
    pipe.build()

    def step(i):
        data[0, 0] = i
        (batch,) = pipe.run(x=data)
        if i % 10 == 0:
            assert np.from_dlpack(batch.as_cpu())[0, 0] == i

    soak(100_000, step)


def test_1000_pipelines_closed_or_dropped(tmp_path, device):
    photo_folder(tmp_path, 2)

    def use(i):
        pipe = training(tmp_path, device, batch_size=1, num_threads=1)
        assert len(pipe.run()[0]) == 1
        if i % 2 == 0:
            pipe.close()

    soak(1000, use)
