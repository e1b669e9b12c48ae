"""usage: video.py FOLDER WORKLOAD[:OPTION=VALUE...]...

Random clips of 16 frames at stride 4, from 10 s of H.264 with a key frame every 60, which PyAV
makes by panning over the folder's photos. Feedline also crops them to 224 x 224 and normalizes
them. `pyav` only decodes them to RGB, in a process for each core.
"""

import contextlib
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

import feedline as fl
from data_sets import photos_in
from feedline import fn
from timing import CORES, MEAN, SECONDS, STD, TRIALS, megabytes, parse, rates_of

FRAMES, STRIDE, LENGTH = 16, 4, 300
SMALL, LARGE = (256, 340), (720, 1280)


def write_video(photo, path, size):
    import av

    height, width = size
    scene = np.asarray(Image.open(photo).convert("RGB").resize((width * 2, height * 2)))
    codec = "libx264" if "libx264" in av.codecs_available else "libopenh264"
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, 30, {"g": "60", "sc_threshold": "0"})
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.bit_rate = height, width, 5 * height * width
        for i in range(LENGTH):
            y, x = i * height // LENGTH, i * width // LENGTH
            pixels = np.ascontiguousarray(scene[y : y + height, x : x + width])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode())


@cache
def make_videos(folder, scratch, size):
    photos = photos_in(folder)[: min(CORES, 8 if size == SMALL else 2)]
    paths = [scratch / f"{size[0]}-{i}.mp4" for i in range(len(photos))]
    with multiprocessing.Pool(len(paths)) as pool:
        pool.starmap(partial(write_video, size=size), zip(photos, paths, strict=True))
    return [str(path) for path in paths]


def summary(rates):
    return f"{statistics.median(rates):7.0f} clips/s ({min(rates):.0f} to {max(rates):.0f})"


@fl.pipeline_def(batch_size=16)
def training(paths, device, fed, load):
    paths = paths * (4096 // len(paths))
    clip = {"num_frames": FRAMES, "stride": STRIDE, "device": device, "hw_decoder_load": load}
    if fed:
        files, _ = fn.readers.file(files=paths, random_shuffle=True)
        clips = fn.decoders.video(files, **clip)
    else:
        clips = fn.readers.video(filenames=paths, random_shuffle=True, **clip)
    clips = fn.random_resized_crop(clips, size=224)
    return fn.crop_mirror_normalize(clips, mirror=fn.random.coin_flip(), mean=MEAN, std=STD)


def step(pipeline):
    (clips,) = pipeline.run()
    clips.wait()
    return len(clips)


def share_of_nvdec(pipeline):
    counters = [node.get("counters", {}) for node in pipeline.stats()["nodes"]]
    on_nvdec, on_cores = (
        sum(each.get(f"clips_on_{side}", 0) for each in counters) for side in ("nvdec", "cores")
    )
    return f"{on_nvdec / (on_nvdec + on_cores):.0%} by NVDEC"


def feedline(paths, device="gpu", fed=True, load=None, **options):
    with contextlib.closing(training(paths, device, fed, load, **options)) as pipeline:
        for _ in range(4):  # NVDEC's sessions open during these.
            step(pipeline)
        start, cpu_start = time.perf_counter(), time.process_time()
        rates = rates_of(partial(step, pipeline))
        cores = (time.process_time() - cpu_start) / (time.perf_counter() - start)
        share = share_of_nvdec(pipeline)
        return f"{summary(rates)}, {cores:.1f} cores on {pipeline.device_name}, {share}"


def megabytes_in_use():
    """Of the process, and of the whole card, as the driver holds NVDEC's memory."""
    resident = megabytes("VmRSS")
    if fl.gpu_count() == 0:
        return resident, 0
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return resident, int(subprocess.check_output(query))


def memory(paths, clips=100_000):
    """Short clips that start at key frames, so that so many take little time."""
    reading = {"filenames": paths * 16, "sequence_length": 2, "step": 60, "device": "auto"}
    reading["hw_decoder_load"] = 0.5 if fl.gpu_count() > 0 else None
    sizes = []
    define = fl.pipeline_def(lambda: fn.readers.video(**reading))
    with contextlib.closing(define(batch_size=16)) as pipeline:
        for _ in range(4):
            for _ in range(clips // 64):
                step(pipeline)
            sizes.append(megabytes_in_use())
        host, gpu = (" to ".join(map(str, each)) for each in zip(*sizes, strict=True))
        return f"host {host} MB, GPU {gpu} MiB over {clips} clips, {share_of_nvdec(pipeline)}"


def pyav_clip(path):
    import av

    first = random.randrange(LENGTH - (FRAMES - 1) * STRIDE)
    frames = []
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        container.seek(int(first / 30 / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            if round(frame.time * 30) == first + len(frames) * STRIDE:
                frames.append(frame.to_ndarray(format="rgb24"))
            if len(frames) == FRAMES:
                return np.stack(frames)
    raise ValueError(f"{path} lacks frames")


def pyav_rate(paths):
    start, count = time.perf_counter(), 0
    while time.perf_counter() < start + SECONDS:
        pyav_clip(random.choice(paths))
        count += 1
    return count / (time.perf_counter() - start)


def pyav(paths):
    with multiprocessing.Pool(CORES) as pool:
        rates = [sum(pool.map(pyav_rate, [paths] * CORES, 1)) for _ in range(TRIALS + 1)]
    return f"{summary(rates[1:])}, {CORES} processes"


WORKLOADS = {
    "video": (SMALL, feedline),
    "video-4": (SMALL, partial(feedline, num_threads=4)),
    "video-cores": (SMALL, partial(feedline, load=0)),
    "video-nvdec": (SMALL, partial(feedline, load=1)),
    "video-cpu": (SMALL, partial(feedline, device="cpu")),
    "video-reader": (SMALL, partial(feedline, fed=False)),
    "pyav": (SMALL, pyav),
    "video-720p": (LARGE, feedline),
    "pyav-720p": (LARGE, pyav),
    "video-memory": (SMALL, memory),
}


def main(scratch, folder, *requests):
    for request in requests:
        name, options = parse(request, WORKLOADS)
        size, workload = WORKLOADS[name]
        result = "skipped: there is no PyAV to make the videos"
        try:
            if find_spec("av"):
                result = workload(make_videos(folder, scratch, size), **options)
        except fl.NoGpuError:
            result = "skipped: no GPU"
        print(f"{request:24} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as for_videos:
        main(Path(for_videos), *sys.argv[1:])
