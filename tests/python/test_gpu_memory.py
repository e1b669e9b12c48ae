"""How much of the GPU a pipeline takes: max_gpu_memory, decoding in parts, and early steps."""

import os
import time
import zlib

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn
from pipelines import in_child

MIB = 1 << 20


def photo(seed, height, width):
    noise = np.random.default_rng(seed).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    return Image.fromarray(noise).resize((width, height), Image.BICUBIC)


def photos(folder, count, height=480, width=640, suffix="jpg"):
    paths = [folder / f"{i}.{suffix}" for i in range(count)]
    for i, path in enumerate(paths):
        photo(i, height - 8 * (i % 5), width).save(path)
    return [str(path) for path in paths]


@fl.pipeline_def(batch_size=32, seed=5)
def training(files, device="gpu"):
    data, _ = fn.readers.file(files=files, random_shuffle=True, name="Reader")
    return fn.random_resized_crop(fn.decoders.image(data, device=device), size=(160, 160))


def checksums(pipe, steps):
    return [zlib.crc32(pipe.run()[0].as_cpu().as_array()) for _ in range(steps)]


def steps_ahead(pipe):
    """How many steps have been read and not delivered, once the lanes have come to rest."""
    time.sleep(0.5)
    stats = pipe.stats()
    return next(n["runs"] for n in stats["nodes"] if n["name"] == "Reader") - stats["iterations"]


@pytest.mark.parametrize("limit", [48 * MIB, 100 * MIB])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_limit_changes_no_output(gpu, tmp_path, limit, suffix):
    files = photos(tmp_path, 10, 240, 320, suffix) * 16
    expected = checksums(training(files, "cpu"), 12)
    assert checksums(training(files, max_gpu_memory=limit), 12) == expected


WATCHING = """
with fl.Pipeline(32, prefetch_queue_depth=16, max_gpu_memory=int(sys.argv[1])) as pipe:
    data, _ = fn.readers.file(files=sys.argv[2:] * 16)
    pipe.set_outputs(fn.resize(fn.decoders.image(data, device="gpu"), size=(300, 300)))
most = 0
for _ in range(40):
    outputs = pipe.run()
    for _ in range(5):
        time.sleep(0.001)
        most = max(most, pipe.stats()["memory"]["device_in_use"])
print(most)
"""


def test_the_pipeline_keeps_to_its_limit(gpu, tmp_path):
    files = photos(tmp_path, 10)
    (free,), (limited,) = (in_child(WATCHING, str(size), *files) for size in (1 << 40, 100 * MIB))
    assert int(limited) <= 100 * MIB < int(free)


@pytest.mark.parametrize("debug", [False, True])
def test_a_step_that_cannot_fit_names_the_option(gpu, tmp_path, debug):
    pipe = training(photos(tmp_path, 4) * 8, max_gpu_memory=2 * MIB, debug=debug)
    with pytest.raises(MemoryError, match="max_gpu_memory is 2097152 bytes"):
        pipe.run()


def test_outputs_that_are_held_count_until_they_are_dropped(gpu, tmp_path):
    pipe = training(photos(tmp_path, 4, 240, 320) * 8, max_gpu_memory=32 * MIB)
    held = []
    with pytest.raises(MemoryError, match="outputs that the program holds"):
        for _ in range(14):  # Of 2.3 MiB each.
            held.append(pipe.run())
    assert len(held) > 4
    held.clear()
    assert len(checksums(pipe, 20)) == 20


def test_large_photos_in_parts_and_turns_give_the_same_pixels(gpu, tmp_path):
    if "FEEDLINE_TEST_WRAPPER" in os.environ:
        pytest.skip("it would take many minutes")
    files = photos(tmp_path, 3, 3000, 4000) * 32
    options = {"batch_size": 32, "optimize": False}  # 1.1 GB of pixels, and 650 MB of scratch.
    expected = checksums(training(files, "cpu", **options), 4)
    pipe = training(files, **options)
    assert checksums(pipe, 4) == expected
    pipe.set_epoch(0)  # While steps wait for their turn.
    assert checksums(pipe, 4) == expected


def test_closing_while_steps_wait_for_their_turn_harms_nothing(gpu, tmp_path):
    if "FEEDLINE_TEST_WRAPPER" in os.environ:
        pytest.skip("it would take many minutes")
    files = photos(tmp_path, 3, 3000, 4000) * 32
    first_steps = set()
    for _ in range(10):
        pipe = training(files, optimize=False)
        first_steps.update(checksums(pipe, 1))
        pipe.close()
    assert len(first_steps) == 1


@pytest.mark.filterwarnings("ignore::feedline.Warning")
def test_steps_begin_early_for_slow_files_unless_the_consumer_is_slow(gpu, tmp_path):
    slow = tmp_path / "slow.webp"
    photo(0, 1600, 1600).save(slow, quality=95, method=0)
    files = [*photos(tmp_path, 7, 64, 64), str(slow)] * 80
    expected = checksums(training(files, "cpu", batch_size=8), 80)
    pipe = training(files, batch_size=8)
    assert checksums(pipe, 80) == expected
    assert 4 < steps_ahead(pipe) <= 20

    pipe = training(files, batch_size=8)
    for _ in range(5):
        pipe.run()
        assert steps_ahead(pipe) == 4


def test_a_limit_means_nothing_to_a_pipeline_without_a_gpu(tmp_path):
    files = photos(tmp_path, 4, 64, 64) * 16
    pipe = training(files, "cpu", max_gpu_memory=MIB)
    assert checksums(pipe, 3) == checksums(training(files, "cpu"), 3)
    with pytest.raises(fl.InvalidArgumentError, match="max_gpu_memory"):
        training(files, "cpu", max_gpu_memory=4).run()  # As if it were in gigabytes.
