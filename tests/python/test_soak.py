"""Memory, threads and file descriptors stay bounded over long runs."""

import gc
import os
from pathlib import Path

import numpy as np

from pipelines import echo, photo_folder, training

MOST_GROWTH_BYTES = 8 << 20  # 84 bytes for each step, or 8 KiB for each pipeline.


def usage():
    gc.collect()
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return resident, len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))


def soak(count, body):
    """Compares the end of `count` runs with the end of a warm-up."""
    for i in range(count // 10):
        body(i)
    memory, threads, files = usage()
    for i in range(count):
        body(i)
    memory_after, threads_after, files_after = usage()
    assert memory_after - memory <= MOST_GROWTH_BYTES
    assert threads_after <= threads + 2  # One that has been joined may still be listed.
    assert files_after <= files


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
