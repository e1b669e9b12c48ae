"""How the benchmarks in Python take their time."""

import os
import statistics
import time

REPEATS, TRIALS = 16, 3
SECONDS = float(os.environ.get("FEEDLINE_BENCH_SECONDS", "2"))
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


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
