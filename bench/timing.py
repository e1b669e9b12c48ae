"""How the benchmarks in Python read their command lines and take their time."""

import os
import re
import statistics
import sys
import time
from pathlib import Path

REPEATS, TRIALS = 16, 3
SECONDS = float(os.environ.get("FEEDLINE_BENCH_SECONDS", "2"))
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
CORES = len(os.sched_getaffinity(0))


def parse(request, workloads):
    """The name and the options of NAME:OPTION=VALUE:..."""
    name, *settings = request.split(":")
    if name not in workloads:
        sys.exit(f"there is no workload '{name}'; there are: {' '.join(workloads)}")
    pairs = (setting.split("=") for setting in settings)
    return name, {key: int(value) if value.isdigit() else value for key, value in pairs}


def rates_of(step, warm_up=SECONDS / 2, seconds=SECONDS):
    """What `step` returns, summed per second: sorted, for each trial."""

    def rate_over(length):
        start, total = time.perf_counter(), 0
        while (now := time.perf_counter()) < start + length:
            total += step()
        return total / (now - start)

    rate_over(warm_up)
    return sorted(rate_over(seconds) for _ in range(TRIALS))


def images_per_second(step):
    rates = rates_of(step)
    return f"{statistics.median(rates):7.0f} images/s ({rates[0]:.0f} to {rates[-1]:.0f})"


def rate_and_cores(pipeline):
    """How fast its outputs become ready, as text, and how many cores that keeps busy."""

    def step():
        outputs = pipeline.run()
        for batch in outputs:
            batch.wait()
        return len(outputs[0])

    start, cpu_start = time.perf_counter(), time.process_time()
    rate = images_per_second(step)
    cores = (time.process_time() - cpu_start) / (time.perf_counter() - start)
    if "FEEDLINE_BENCH_STATS" in os.environ:
        print(pipeline.stats())
    return rate, cores


def megabytes(field):
    """VmRSS or its peak, VmHWM. getrusage's peak would start at that of the parent process."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1000
