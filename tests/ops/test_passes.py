"""Pipelines give the same bytes and the same errors with `optimize` as without."""

import numpy as np
import pytest

import capi
from capi import Samples
from image_files import as_batch, exif_with, picture, png_16, saved
from references import assert_same, noise, pillow_resize

NORMALIZE = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}

GOOD = [
    saved(picture("RGB", 301, 170), "JPEG", subsampling=i % 3, exif=exif_with(i + 1))
    for i in range(8)
]
GOOD += [
    saved(picture("RGB", 640, 1100), "JPEG", quality=30, restart_marker_rows=1),
    saved(picture("RGB", 90, 75), "JPEG", progressive=True),
    saved(picture("L", 70, 130), "JPEG"),
    saved(picture("CMYK", 64, 64), "JPEG", exif=exif_with(7)),
    saved(picture("P", 77, 66), "PNG", exif=exif_with(6)),
    saved(picture("RGB", 41, 40), "BMP"),
]
TINY = [saved(picture("RGB", *size), "JPEG") for size in [(1, 1), (300, 2), (3, 5)]]
TALL = [saved(picture("RGB", 2, 700), "JPEG")]
# Their damage lies below most windows.
BAD = [GOOD[0][:-300], GOOD[8][:-900], GOOD[9][:-99], GOOD[12][:-99], b""]
BAD += [GOOD[0][:-200] + b"\xff\xd8" + GOOD[0][-200:], TINY[1][:-9]]


def outcome(define, feeds, device, **options):
    """Two steps' outputs and skipped samples, or their errors; and the nodes' counters."""
    size = len(next(iter(feeds.values())))
    graph = capi.Graph(batch_size=size, num_threads=2, prefetch_queue_depth=1, seed=5, **options)
    made = define(graph, graph.add("external_source", name="x", device=device))
    pipeline = graph.build(*(made if isinstance(made, list) else [made]))
    steps = []
    for _ in range(2):
        for name, batch in feeds.items():
            pipeline.feed(name, batch)
        try:
            steps.append((pipeline.run(), pipeline.skipped))
        except capi.Error as error:
            steps.append(([], str(error)))
    totals = {"decoded_pixels": 0, "fused_runs": 0}
    for node in pipeline.stats()["nodes"]:
        for name in totals:
            totals[name] += node["counters"].get(name, 0)
    return steps, totals


def compare(define, feeds, device, *, windows, fused, **options):
    """Returns the first step. `windows` and `fused` say which passes must have applied."""
    plain, plain_totals = outcome(define, feeds, device, optimize=False, **options)
    optimized, totals = outcome(define, feeds, device, **options)
    for (got, notes), (expected, plain_notes) in zip(optimized, plain, strict=True):
        assert notes == plain_notes
        for a, b in zip(got, expected, strict=True):
            assert (a.dtype, a.layout, a.device) == (b.dtype, b.layout, b.device)
            assert_same(a, b)
    assert plain_totals["fused_runs"] == 0
    if windows is not None:
        assert (totals["decoded_pixels"] < plain_totals["decoded_pixels"]) == windows
        assert (totals["fused_runs"] > 0) == fused
    return optimized[0]


def chain(*calls):
    """Each call is an operator and its arguments, of which a function makes a per-sample one."""

    def define(graph, value):
        for op, args in calls:
            made = {name: arg(graph) if callable(arg) else arg for name, arg in args.items()}
            value = graph.add(op, value, **made)
        return value

    return define


def coin(graph):
    return graph.add("random.coin_flip")


def any_filter(graph):
    return graph.add("random.uniform", range=(0, 6), dtype="int32")


def fed(name):
    return lambda graph: graph.add("external_source", name=name)


DECODE = ("decoders.image", {})
RANDOM_CROP = ("random_resized_crop", {"size": (56, 72)})
FINISH = ("crop_mirror_normalize", {"mirror": coin, **NORMALIZE})
PAD = {"out_of_bounds_policy": "pad", "fill_values": 3}
TRIM = {"out_of_bounds_policy": "trim_to_shape"}
BEYOND = {"roi_start": (-0.4, 1.5), "roi_end": (0.6, 0.3), "roi_relative": True}

# The calls, and whether they decode windows and fuse.
CHAINS = {
    "train": ([DECODE, RANDOM_CROP, FINISH], True, True),
    "eval": (
        [
            DECODE,
            ("resize", {"resize_shorter": 64, "max_size": 400}),
            ("crop_mirror_normalize", {"crop": 36, **TRIM, **NORMALIZE}),
        ],
        True,
        True,
    ),
    "random_resized_crop": ([DECODE, RANDOM_CROP], True, False),
    "crop": ([DECODE, ("crop", {"crop": (33, 50), "crop_pos_x": coin, **PAD})], True, False),
    "normalize": ([DECODE, (FINISH[0], {**FINISH[1], "crop": (21, 47), **PAD})], True, False),
    "region": (
        [
            ("decoders.image", {"output_type": "bgr"}),
            (
                "resize",
                {"size": 30, "roi_start": (0.7, 0.2), "roi_end": (0.3, 0.55), "roi_relative": 1},
            ),
        ],
        True,
        False,
    ),
    "beyond": (
        [DECODE, ("resize", {"size": 90, **BEYOND}), (FINISH[0], {**FINISH[1], "crop": 70})],
        True,
        True,
    ),
    "subpixel": (
        [
            DECODE,
            ("resize", {"resize_x": 60.6, "subpixel_scale": True, "interp_type": "gaussian"}),
            (FINISH[0], {**FINISH[1], "crop": 36, "crop_pos_x": coin, **TRIM}),
        ],
        True,
        True,
    ),
    "filters": (
        [DECODE, (RANDOM_CROP[0], {**RANDOM_CROP[1], "interp_type": any_filter}), FINISH],
        True,
        True,
    ),
    "flip": ([DECODE, RANDOM_CROP, ("flip", {"horizontal": coin, "vertical": coin})], True, True),
    "gray": (
        [("decoders.image", {"output_type": "gray"}), RANDOM_CROP, (FINISH[0], {"std": 3})],
        True,
        True,
    ),
    "one_row": ([("decoders.image_crop", {"crop_h": 1}), RANDOM_CROP, FINISH], True, True),
    "slice": ([("decoders.image_slice", {"rel_start": (0.2, 0.1)}), RANDOM_CROP], True, False),
    "resize_crop_mirror": (
        [
            DECODE,
            ("resize_crop_mirror", {"size": (70, 90), "crop": (50, 41), "mirror": coin}),
            (FINISH[0], {**FINISH[1], "crop": 30, "crop_pos_x": 0.2}),
        ],
        True,
        True,
    ),
    "paste": ([DECODE, RANDOM_CROP, ("paste", {"ratio": 1.5, "fill_value": 3})], True, True),
    "two_crops": ([("decoders.image_random_crop", {}), RANDOM_CROP, FINISH], True, True),
    "two_resizes": ([DECODE, RANDOM_CROP, RANDOM_CROP, FINISH], True, True),
    "decoder_crops": (
        [("decoders.image_random_crop", {}), ("resize", {"size": 40}), FINISH],
        False,
        True,
    ),
    "other_between": ([DECODE, ("copy", {}), RANDOM_CROP, ("copy", {}), FINISH], False, False),
}


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("more", [[], TINY, TALL, BAD], ids=["good", "tiny", "tall", "bad"])
def test_chains(device, name, more):
    calls, windows, fused = CHAINS[name]
    files = as_batch(more[:2] + GOOD + more[2:])
    (images,), skipped = compare(
        chain(*calls), {"x": files}, device, windows=windows, fused=fused, on_error="skip"
    )
    assert len(skipped) == (len(BAD) if more is BAD else 0)
    assert len(images) == len(files) - len(skipped)


@pytest.mark.parametrize("interp_type", ["nn", "linear", "cubic", "lanczos3"])
@pytest.mark.parametrize("antialias", [True, False])
def test_each_filter_under_windows_that_vary_by_sample(device, interp_type, antialias):
    rng = np.random.default_rng(1)
    count = len(GOOD)
    feeds = {
        "x": as_batch(GOOD),
        "size": rng.integers(30, 330, (count, 2)) * rng.choice([-1, 1], (count, 2)),
        "crop": rng.integers(1, 31, (count, 2)) * 5,
        "y": rng.uniform(0, 1, count).round(1),
    }
    define = chain(
        DECODE,
        ("resize", {"size": fed("size"), "interp_type": interp_type, "antialias": antialias}),
        (FINISH[0], {**FINISH[1], "crop": fed("crop"), "crop_pos_y": fed("y"), **TRIM}),
    )
    assert len(compare(define, feeds, device, windows=True, fused=True)[0][0]) == count


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("width", [64, 37])
def test_each_type_and_layout_of_the_output(device, dtype, layout, width):
    args = {"dtype": dtype, "output_layout": layout, "scale": 90.0, "shift": 4.5}
    define = chain(("resize", {"size": (150, width)}), (FINISH[0], {**FINISH[1], **args}))
    feeds = {"x": [noise(*size, 3) for size in [(200, 90), (31, 17), (1, 1), (1500, 40)]]}
    assert len(compare(define, feeds, device, windows=False, fused=True)[0][0]) == 4


@pytest.mark.parametrize(
    ("layout", "shape", "dtype"),
    [
        ("HW", (40, 50), "uint8"),
        ("HWC", (40, 50, 4), "uint8"),
        ("HWC", (40, 50, 3), "uint16"),
        ("HWC", (0, 50, 3), "uint8"),
        ("HWC", (40, 50, 0), "uint8"),
        ("CHW", (3, 40, 50), "float32"),
        ("FHWC", (2, 40, 50, 3), "uint8"),
        ("CFHW", (3, 2, 40, 50), "uint8"),
    ],
)
@pytest.mark.parametrize("pad_output", [False, True])
def test_any_input_is_fused(device, layout, shape, dtype, pad_output):
    finish = {"crop": (9, 44), "mirror": coin, "std": 3, "pad_output": pad_output, **PAD}
    define = chain(("resize", {"size": (23, 31)}), (FINISH[0], finish))
    feeds = {"x": Samples([noise(*shape, dtype=dtype) for _ in range(4)], layout)}
    assert len(compare(define, feeds, device, windows=False, fused=True)[0][0]) == 4


@pytest.mark.parametrize(("layout", "fused"), [("DHWC", False), ("FHWC", True), ("CFHW", True)])
def test_volumes_are_not_fused_and_frames_that_are_cut_are(device, layout, fused):
    finish = {"crop": (3, 9, 44), "crop_pos_z": coin, "crop_pos_y": coin, "mirror": coin, **PAD}
    define = chain(("resize", {"resize_y": 23, "resize_x": 31}), (FINISH[0], finish))
    feeds = {"x": Samples([noise(4, 2 + i, 40, 3) for i in range(4)], layout)}
    assert len(compare(define, feeds, device, windows=False, fused=fused)[0][0]) == 4


def test_windows_of_16_bit_files(device):
    files = as_batch([png_16(noise(50, 60, 3, dtype="uint16")), GOOD[5]])
    define = chain(("decoders.image", {"output_type": "any_data"}), RANDOM_CROP, FINISH)
    assert len(compare(define, {"x": files}, device, windows=True, fused=True)[0][0]) == 2


@pytest.mark.parametrize("shared", ["decoded", "resized"])
@pytest.mark.parametrize("by", ["output", "node"])
def test_a_value_with_two_readers_is_made_whole(device, shared, by):
    def define(graph, files):
        values = {"decoded": graph.add("decoders.image", files)}
        values["resized"] = chain(RANDOM_CROP)(graph, values["decoded"])
        other = values[shared] if by == "output" else graph.add("flip", values[shared])
        return [chain(FINISH)(graph, values["resized"]), other]

    passes = {"windows": shared == "resized", "fused": shared == "decoded"}
    assert len(compare(define, {"x": as_batch(GOOD)}, device, **passes)[0]) == 2


def test_a_reader_of_shapes_sees_the_whole_image(device):
    def define(graph, files):
        decoded = graph.add("decoders.image", files)
        resized = chain(RANDOM_CROP)(graph, decoded)
        shapes = [graph.add("shapes", value) for value in (decoded, resized)]
        return [chain(FINISH)(graph, resized), *shapes]

    outputs, _ = compare(define, {"x": as_batch(GOOD[:2])}, device, windows=True, fused=True)
    assert [list(batch[0]) for batch in outputs[1:]] == [[170, 301, 3], [56, 72, 3]]


@pytest.mark.parametrize("source", ["decoded", "files", "files, before the decoder"])
def test_a_window_that_depends_on_the_data(device, source):
    """Its arguments cannot always be computed before the decoder has judged the files."""

    def define(graph, files):
        def size_from(op, value):
            return graph.add("slice", graph.add(op, value), start=0, shape=2, axes=0)

        sizes = {"files, before the decoder": size_from("peek_image_shape", files)}
        decoded = graph.add("decoders.image", files)
        sizes["files"] = size_from("peek_image_shape", files)
        sizes["decoded"] = size_from("shapes", decoded)
        resized = graph.add("random_resized_crop", decoded, size=sizes[source])
        return chain(FINISH)(graph, resized)

    feeds = {"x": as_batch(GOOD + BAD)}
    outputs, _ = compare(
        define, feeds, device, windows="before" in source, fused=True, on_error="skip"
    )
    assert outputs[0][0].shape == (3, 170, 301)


@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_errors_name_the_same_node_and_sample(device, on_error):
    """A file that is both truncated and too small is refused by the decoder, which comes first."""
    define = chain(
        ("decoders.image", {"name": "Decode"}),
        ("resize", {"resize_longer": 90, "name": "Resize"}),
        ("crop", {"crop": 30, "name": "Crop"}),
    )

    def notes(files):
        feeds = {"x": as_batch(files)}
        return compare(define, feeds, device, windows=None, fused=None, on_error=on_error)[1]

    assert "'Decode'" in str(notes([GOOD[0], BAD[-1]]))
    assert "'Crop'" not in str(notes([GOOD[0], BAD[-1]]))
    assert "'Crop'" in notes([GOOD[0], TINY[1]])


def test_the_fused_result_is_pillows(device):
    images = [noise(375, 500, 3), noise(1300, 900, 3), noise(100, 60, 3)]
    crop = (FINISH[0], {"crop": 224, "mirror": 1, **NORMALIZE})
    define = chain(("resize", {"size": (256, 300)}), crop)
    (got,), _ = compare(define, {"x": images}, device, windows=False, fused=True)
    mean, std = (np.float32(NORMALIZE[name]) for name in ("mean", "std"))
    windows = [pillow_resize(image, (256, 300))[16:240, 38:262][:, ::-1] for image in images]
    assert_same(got, [((window - mean) / std).transpose(2, 0, 1) for window in windows])


def test_the_decoders_random_crop_is_random_resized_crops_window(device):
    """Nearest-neighbour resizing of an image of coordinates gives the window's corners away."""
    args = {"seed": 11, "random_area": (0.05, 0.7), "random_aspect_ratio": (0.4, 3.0)}
    files = as_batch(GOOD + TINY + TALL)
    whole = capi.apply("decoders.image", files)

    def taken(axis, size):
        places = [np.indices(image.shape[:2], "int16")[axis] for image in whole]
        resized = capi.apply("random_resized_crop", places, size=size, interp_type="nn", **args)
        return [slice(line.min(), line.max() + 1) for line in resized]

    windows = zip(whole, taken(0, (3000, 1)), taken(1, (1, 3000)), strict=True)
    expected = [image[rows, columns] for image, rows, columns in windows]
    assert_same(capi.apply("decoders.image_random_crop", files, device=device, **args), expected)


def test_over_four_gibibytes_in_and_out(gpu):
    """Whole 12-megapixel images, and an output of as many bytes, fused and not."""
    large = picture("RGB", 400, 300).resize((4000, 3000))
    files = [saved(large, "JPEG", restart_marker_rows=1), saved(large.rotate(180), "JPEG")]
    whole = capi.apply("decoders.image", as_batch(files))
    expected = [pillow_resize(image, (1500, 2000)).transpose(2, 0, 1) for image in whole]
    for optimize in (True, False):
        graph = capi.Graph(batch_size=124, prefetch_queue_depth=1, optimize=optimize)
        images = graph.add("decoders.image", graph.add("external_source", name="x"), device="gpu")
        images = graph.add("resize", images, size=(1500, 2000))
        images = graph.add("crop_mirror_normalize", images, mean=1)
        corners = graph.add("crop", images, crop=(40, 300), crop_pos_y=1, crop_pos_x=1)
        pipeline = graph.build(corners)
        pipeline.feed("x", as_batch(files * 62))
        assert_same(pipeline.run()[0], [e[:, -40:, -300:] - np.float32(1) for e in expected] * 62)


@pytest.mark.parametrize("name", ["train", "eval", "flip", "one_row", "resize_crop_mirror"])
def test_matrices_hinder_no_pass(name, device):
    def define(graph, value):
        matrices = []
        for op, args in CHAINS[name][0]:
            value, matrix = chain((op, {**args, "return_matrix": True}))(graph, value)
            matrices.append(graph.add("math.neg", matrix))
        return [value, *matrices]

    feeds = {"x": as_batch(GOOD)}
    (images, *matrices), _ = compare(define, feeds, device, windows=True, fused=True)
    assert {matrix.device for matrix in matrices} == {"cpu"}
    steps, totals = outcome(chain(*CHAINS[name][0]), feeds, device)
    assert_same(images, steps[0][0][0])
    assert outcome(define, feeds, device)[1] == totals
