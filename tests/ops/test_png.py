"""PNG on either device: sound files give Pillow's pixels, and damaged ones the CPU's verdict."""

import os
import random
import zlib

import numpy as np
import pytest

import capi
from image_files import OUTPUT_TYPES, as_batch, chunk, decode, exif_with, pillow
from png_files import DEPTHS, deflated, filtered_rows, mutated_png, png_around, png_like_a_photo
from references import assert_same, refuses

KINDS = [(depth, color_type) for color_type, depths in DEPTHS.items() for depth in depths]
UNDER_A_SANITIZER = "FEEDLINE_TEST_WRAPPER" in os.environ


def decoded(files, device, op="decoders.image", **args):
    """The image of each file that is not refused, by its number, and how many the GPU decoded."""
    graph = capi.Graph(batch_size=len(files), on_error="skip", seed=1)
    images = graph.add(op, graph.add("external_source", name="files"), device=device, **args)
    pipeline = graph.build(images, graph.add("external_source", name="numbers"))
    pipeline.feed("files", as_batch(files))
    pipeline.feed("numbers", np.arange(len(files)).reshape(-1, 1))
    found = {int(number[0]): image for image, number in zip(*pipeline.run(), strict=True)}
    counters = (node.get("counters", {}) for node in pipeline.stats()["nodes"])
    return found, sum(each.get("gpu_decoded", 0) for each in counters)


def expect_exact(files, device, expected, **args):
    found, on_gpu = decoded(files, device, **args)
    assert_same(list(found.values()), expected)
    assert on_gpu == (len(files) if device == "gpu" else 0)


@pytest.mark.parametrize("output_type", OUTPUT_TYPES)
def test_every_colour_type_and_depth_interlaced_or_not(device, output_type):
    # Pillow has no mode for 16-bit gray with alpha.
    kinds = [kind for kind in KINDS if kind != (16, 4) or output_type != "ANY_DATA"]
    headers = [(45, 31, *kind, interlaced) for kind in kinds for interlaced in (False, True)]
    files = [png_like_a_photo(*header) for header in headers]
    expected = [pillow(file, output_type) for file in files]
    expect_exact(files, device, expected, output_type=output_type, dtype="uint8")


@pytest.mark.parametrize("args", [{}, {"output_type": "ANY_DATA"}], ids=["rgb", "uint16"])
def test_windows_of_turned_images_are_the_cpus(gpu, args):
    turns = [chunk(b"eXIf", exif_with(turn).tobytes()[6:]) for turn in range(1, 9)]
    files = [
        png_like_a_photo(70, 53, *kind, i % 3 == 0, before=turn)
        for kind in KINDS
        for i, turn in enumerate(turns)
    ]
    args = {"op": "decoders.image_random_crop", **args}
    expect_exact(files, "gpu", list(decoded(files, "cpu", **args)[0].values()), **args)


def test_large_files_of_every_kind_of_block(device):
    header = (320, 600, 8, 2) if UNDER_A_SANITIZER else (700, 600, 8, 2)
    rows = filtered_rows(*header)
    streams = [deflated(rows, level) for level in (0, 1)]
    streams += [deflated(rows, 1, kind) for kind in (zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED)]
    streams += [deflated(filtered_rows(*header, spread=spread)) for spread in (0, 0.15, 60)]
    files = [png_around(stream, *header) for stream in streams]
    expect_exact(files, device, [pillow(file) for file in files])


@pytest.mark.parametrize("allow_truncated", [False, True])
def test_a_small_file_that_inflates_far_beyond_its_header_is_refused(device, allow_truncated):
    packer = zlib.compressobj(9)
    start, more = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    bomb = png_around(start + more * 4096, 10, 10, 8, 0)  # 4 GiB
    assert len(bomb) < 5 << 20
    with refuses("inflates to more than 1048796 bytes, where its header describes 110") as refusal:
        decode([bomb, bomb], device, allow_truncated=allow_truncated)
    assert refusal.value.status == capi.BAD_DATA


def test_a_few_rows_too_many_are_ignored_as_in_pillow(device):
    files = [png_around(deflated(filtered_rows(20, 30, 8, 2)), 20, 25, 8, 2)] * 2
    assert_same(decode(files, device), [pillow(file) for file in files])


def test_mutated_files_get_the_cpus_verdict_and_pixels(gpu):
    batches, size = (1, 200) if UNDER_A_SANITIZER else (10, 1000)
    headers = [(57, 40, *kind, i % 3 == 0) for i, kind in enumerate(KINDS)]
    ways = [(6, zlib.Z_DEFAULT_STRATEGY), (1, zlib.Z_FIXED), (0, 0), (6, zlib.Z_HUFFMAN_ONLY)]
    sound = [(each, deflated(filtered_rows(*each), *way)) for each in headers for way in ways]
    # These have several pieces, or many tiles from few bytes.
    for header, spread in [((330, 260, 8, 2), 3), ((600, 520, 8, 0), 0.15)]:
        sound += [(header, deflated(filtered_rows(*header, spread=spread)))] * 2
    draws, accepted, on_gpu = random.Random(0), 0, 0
    for batch in range(batches):
        files = [mutated_png(*draws.choice(sound), draws) for _ in range(size)]
        args = {"output_type": OUTPUT_TYPES[batch % 4], "allow_truncated": batch % 3 == 2}
        args["op"] = "decoders.image_random_crop" if batch % 5 > 2 else "decoders.image"
        expected, _ = decoded(files, "cpu", **args)
        found, count = decoded(files, "gpu", **args)
        assert list(found) == list(expected)
        assert [i for i in found if not np.array_equal(found[i], expected[i])] == []
        accepted, on_gpu = accepted + len(found), on_gpu + count
    assert 0.2 * batches * size < on_gpu <= accepted < 0.8 * batches * size
