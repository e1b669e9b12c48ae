"""What a pipeline takes of its machine: cores, address space, and memory that it gives back."""

import os
import subprocess
import sys

import pytest

from pipelines import in_child

COUNT_THREADS = """
with fl.Pipeline(1, prefetch_queue_depth=1) as pipe:
    pipe.set_outputs(fn.external_source(name="x"))
before = len(os.listdir("/proc/self/task"))
pipe.build()
print(len(os.listdir("/proc/self/task")) - before - 1)
"""


def test_the_ranks_of_a_node_divide_its_cores(monkeypatch):
    monkeypatch.delenv("LOCAL_WORLD_SIZE", raising=False)
    alone = int(in_child(COUNT_THREADS)[0])
    assert alone <= len(os.sched_getaffinity(0))
    for ranks, threads in ("2", max(alone // 2, 1)), ("4096", 1), ("none", alone):
        monkeypatch.setenv("LOCAL_WORLD_SIZE", ranks)
        assert in_child(COUNT_THREADS) == [str(threads)]


NEARLY_EXHAUSTED = """
import os, resource, feedline as fl

stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
# A thread's stack fits but its thread-local data does not in a window of a few pages.
for threads in range(3):
    for spare in [*range(0, 1 << 15, 4096), *range(1 << 21, (1 << 21) + (1 << 15), 4096)]:
        if os.fork() == 0:
            with fl.Pipeline(1, 3, prefetch_queue_depth=2) as pipe:
                pipe.set_outputs(fl.fn.random.coin_flip())
            used = int(open("/proc/self/statm").read().split()[0]) * 4096
            limit = used + threads * (stack + 4096) + spare
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
            try:
                pipe.run()
            except MemoryError:
                os._exit(3)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_nearly_exhausted_address_space_gives_an_error():
    command = ["sh", "-c", 'ulimit -s 8192 && exec "$@"', "sh", sys.executable, "-c"]
    done = subprocess.run(
        [*command, NEARLY_EXHAUSTED], capture_output=True, text=True, timeout=300, check=True
    )
    # Where the system gives stacks another size, some of the limits leave enough.
    assert set(done.stdout.split()) - {"0"} == {"3"}, done.stderr


SHRINKING = """
with fl.Pipeline(8, 2) as pipe:
    sizes = fn.external_source(name="size")
    images = fn.external_source(name="image", device=sys.argv[1], layout="HWC")
    pipe.set_outputs(fn.resize(images, size=sizes, interp_type=fl.types.INTERP_NN))

def step(side):
    image = np.ones((8, 4, 4, 3), np.uint8)
    (batch,) = pipe.run(size=np.full((8, 2), side, np.float32), image=image)
    batch.wait()
    return batch

def held():
    if sys.argv[1] == "gpu":
        return pipe.stats()["memory"]["device_reserved"]
    return int(open("/proc/self/statm").read().split()[1]) * 4096

def has_shrunk():
    step(16)
    return held() - before <= 64 << 20

step(16)
before = held()
large = step(5000)
print(held() - before > 500 << 20)
del large
wait_until(has_shrunk, lambda: held() - before)
"""


def test_the_pools_shrink_after_one_large_batch(device):
    if "FEEDLINE_TEST_WRAPPER" in os.environ:
        pytest.skip("it measures the process")
    assert in_child(SHRINKING, device) == ["True"]
