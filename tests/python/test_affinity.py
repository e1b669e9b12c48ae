"""Where the option `set_affinity` puts a pipeline's threads."""

import ctypes
import os
from pathlib import Path

import capi
from audio_references import hiss

CLIPS = [hiss(n) for n in (100000, 0, 30000)]


def cores_near_the_gpu():
    bus = ctypes.create_string_buffer(32)
    assert ctypes.CDLL("libcuda.so.1").cuDeviceGetPCIBusId(bus, 32, 0) == 0
    listing = Path("/sys/bus/pci/devices", bus.value.decode().lower(), "local_cpulist")
    runs = [run.split("-") for run in listing.read_text().split(",")] if listing.exists() else []
    return {core for run in runs for core in range(int(run[0]), int(run[-1]) + 1)}


def test_set_affinity_places_the_pipelines_threads_and_no_other(gpu):
    allowed, before = os.sched_getaffinity(0), set(os.listdir("/proc/self/task"))
    graph = capi.Graph(batch_size=3, num_threads=3, prefetch_queue_depth=2, set_affinity=True)
    clips = graph.add("external_source", name="clips", device="gpu")
    pipeline = graph.build(graph.add("to_decibels", clips, host_fallback=True))
    for _ in range(8):
        pipeline.feed("clips", CLIPS)
        pipeline.run()
    threads = set(os.listdir("/proc/self/task")) - before
    masks = [os.sched_getaffinity(int(thread)) for thread in threads]
    assert masks == [cores_near_the_gpu() & allowed or allowed] * 5
    assert os.sched_getaffinity(0) == allowed
