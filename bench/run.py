"""Runs the benchmarks and their baselines, prints a table, and draws image-train's chart."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import data_sets
from chart import bar_chart

HERE = Path(__file__).resolve().parent


class Row(NamedTuple):
    """The command prints a line for each result. `{photos}` is the folder, or one made from it."""

    group: str
    name: str
    command: str
    seconds: float = 2  # Of each of the three trials.
    bar: str = ""  # Its label in the chart.


def native(group, name, request=None, data="photos", **more):
    return Row(group, name, f"feedline_bench {{{data}}} {request or name}", **more)


def python(group, name, script, request, data="photos", **more):
    return Row(group, name, f"{script} {{{data}}} {request}", **more)


def sweep(name, options="", data="photos"):
    return native("sweeps", name, f"image-train:{options}", data, seconds=1)


IDENTITIES = "identity-cupy identity-cupy-stacked identity-torch identity-torch-stacked"
RECIPES = """rand-augment dali-rand-augment torchvision-rand-augment deit timm-deit
    multi-crop multi-crop-twist dali-multi-crop"""
LOADERS = "loader loader-mixup loader-defer loader-own-code loader-resnet18"
RECORDS = "tfrecord tfrecord-streamed shards shards-streamed stream-start stream-shuffle"
VIDEO = "video video-4 video-cores video-nvdec video-cpu video-reader pyav"
VIDEO += " video-720p pyav-720p video-memory"
TABLES = "parquet parquet-snappy read-parquet read-parquet-snappy"
OPENING = "open-table open-json-lines open-annotations open-records"

ROWS = [
    native("images", "image-train", bar="Feedline"),
    native("images", "image-train-4", "image-train:num_threads=4", bar="Feedline, 4 threads"),
    native("images", "image-eval"),
    native("images", "read-files", bar="Only reading the files"),
    python("conditionals", "blur-branch", "conditionals.py", "", seconds=1),
    native("cpu", "image-train-cpu", bar="Feedline without a GPU"),
    native("cpu", "image-train-cpu-2", "image-train-cpu:num_threads=2", seconds=4),
    python("cpu", "pillow-2", "peers.py", "pillow:2", seconds=4),
    python("peers", "dali-tuned", "peers.py", "dali-tuned", bar="DALI, tuned"),
    python("peers", "dali", "peers.py", "dali", bar="DALI"),
    python("peers", "torchvision", "peers.py", "torchvision", bar="torchvision, CUDA"),
    python("peers", "dataloader", "peers.py", "dataloader", bar="PyTorch DataLoader"),
    python("detection", "detection", "detection.py", "feedline"),
    python("detection", "detection-encode", "detection.py", "feedline:encode"),
    python("detection", "dali-detection", "detection.py", "dali"),
    python("detection", "dali-detection-encode", "detection.py", "dali:encode"),
    *(python("recipes", name, "recipes.py", name) for name in RECIPES.split()),
    *(python("tables", name, "tables.py", name) for name in TABLES.split()),
    *(python("opening", name, "opening.py", name) for name in OPENING.split()),
    native("speech", "audio"),
    native("speech", "audio-host-decoder"),
    native("speech", "audio-host-decoder-kept", "audio-host-decoder:optimize=0"),
    native("speech", "audio-cpu"),
    native("speech", "whisper"),
    native("speech", "whisper-cpu"),
    native("speech", "read-clips"),
    *(python("video", name, "video.py", name, seconds=3) for name in VIDEO.split()),
    python("training", "fed-training", "bench.py", "fed-training"),
    python("training", "fed-resnet18", "bench.py", "fed-resnet18"),
    *(python("loader", name, "loader.py", name) for name in LOADERS.split()),
    native("feeding", "round-trip", seconds=0.3),
    native("feeding", "slow-consumer"),
    python("workers", "source-workers", "workers.py", "scaling", seconds=3),
    python("workers", "source-blocking", "workers.py", "blocking"),
    python("storage", "remote", "remote.py", ""),
    *(python("records", name, "records.py", name) for name in RECORDS.split()),
    native("plugins", "plugin-copy", seconds=0.3),
    native("plugins", "plugin-copy-cpu", seconds=0.3),
    python("functions", "functions", "bench.py", f"image-train {IDENTITIES}"),
    python("languages", "python", "bench.py", "image-train"),
    python("languages", "python-latency", "bench.py", "round-trip eager-call", seconds=0.3),
    python("languages", "python-debug", "bench.py", "image-train-debug"),
    Row("languages", "java", "bench_java {photos}"),
    Row("languages", "csharp", "bench_csharp {photos}"),
    *(sweep(f"batch-{size}", f"batch_size={size}") for size in (1, 32, 1024)),
    *(sweep(f"threads-{count}", f"num_threads={count}") for count in (1, 2, 8)),
    sweep("unoptimized", "optimize=0"),
    sweep("limited", f"max_gpu_memory={700 << 20}"),
    sweep("camera", "batch_size=64", "camera"),
    sweep("mixed", data="mixed"),
    sweep("progressive", data="progressive"),
    sweep("png", data="png"),
    native("sweeps", "png-cpu", "image-train-cpu", "png", seconds=1),
    python("sweeps", "png-masks", "masks.py", "", seconds=1),
    sweep("mixed-webp", data="mixed_webp"),
    python("sweeps", "dali-mixed", "peers.py", "dali", "mixed", seconds=1),
    python("sweeps", "dali-progressive", "peers.py", "dali", "progressive", seconds=1),
    sweep("repeating", data="repeating"),
    python("sweeps", "dali-repeating", "peers.py", "dali", "repeating", seconds=1),
    sweep("framed", "batch_size=64", "framed"),
    sweep("corrupt", "on_error=skip", "corrupt"),
]


def chosen(patterns):
    """A word that names no row or group goes to feedline_bench as it is."""
    if not patterns:
        return ROWS
    rows = []
    for pattern in patterns:
        named = [row for row in ROWS if fnmatch(row.name, pattern) or row.group == pattern]
        rows += named or [native("", pattern)]
    return rows


class Folders(dict):
    """The folder of each data set, which is made when it is first asked for."""

    def __init__(self, photos, scratch):
        super().__init__(photos=photos)
        self.scratch = Path(scratch)

    def __missing__(self, name):
        data_sets.make(name, self["photos"], self.scratch / name)
        return self.setdefault(name, self.scratch / name)


def results_of(row, folders, seconds):
    """Yields a name and a result for each line that the row's command prints."""
    command = [word.format_map(folders) for word in shlex.split(row.command)]
    if command[0].endswith(".py"):
        command = [sys.executable, str(HERE / command[0]), *command[1:]]
    if shutil.which(command[0]) is None:
        yield row.name, f"skipped: there is no {command[0]}"
        return
    environment = os.environ | {"FEEDLINE_BENCH_SECONDS": str(seconds or row.seconds)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    lines = re.findall(r"^(\S+).*? +(\d[\d.]* .*|skipped.*)$", done.stdout, re.MULTILINE)
    for label, result in lines:
        yield row.name if len(lines) == 1 else f"{row.name} {label}", result
    if done.returncode != 0:
        yield row.name, "failed: " + (done.stderr or done.stdout).strip().rpartition("\n")[2]


def main():
    groups = {row.group: [other.name for other in ROWS if other.group == row.group] for row in ROWS}
    parser = argparse.ArgumentParser(
        prog="bench",
        description=__doc__,
        epilog="\n".join(f"{group}: {' '.join(names)}" for group, names in groups.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", help="JPEG photos")
    parser.add_argument("rows", nargs="*", help="groups, rows, or WORKLOAD:OPTION=VALUE:...")
    parser.add_argument("--seconds", type=float, help="the length of every trial")
    parser.add_argument("--chart", type=Path, default="image-train.svg", help="where it goes")
    args = parser.parse_intermixed_args()

    bars, machine, failed, start = [], "", False, time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folders = Folders(args.folder, scratch)
        for row in chosen(args.rows):
            for name, result in results_of(row, folders, args.seconds):
                print(f"| {name:24} | {result}", flush=True)
                failed |= result.startswith("failed")
                if row.bar and (rate := re.match(r"(\d+) images/s", result)):
                    bars.append((row.bar, int(rate[1]), row.bar.startswith("Feedline")))
                machine = machine or "".join(re.findall(r" on .*", result))
    print(f"{time.monotonic() - start:.0f} s in all")
    if len(bars) > 1:
        title = f"image-train: images a second{machine}, {len(os.sched_getaffinity(0))} cores"
        args.chart.write_text(bar_chart(title, bars))
        print(f"the chart is {args.chart}")
    return failed


if __name__ == "__main__":
    sys.exit(main())
