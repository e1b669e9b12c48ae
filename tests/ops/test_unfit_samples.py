"""Samples whose shape does not suit an operator, or that would make too large an image."""

import numpy as np
import pytest

import capi
from capi import Samples
from references import assert_same, noise, refuses

RGB, SMALL, GRAY = (12, 16, 3), (5, 16, 3), (12, 16, 1)
OTHER = np.ones(RGB, "uint8")  # A second input, the same for all samples.


def build(op, shapes, args, layout="", **options):
    """The operator behind a reader, without which nothing is skipped. It is fed one batch."""
    device = options.pop("device", "cpu")
    graph = capi.Graph(batch_size=len(shapes), num_threads=2, prefetch_queue_depth=1, **options)
    _, labels = graph.add("readers.file", files=[__file__] * len(shapes))
    inputs = [Samples([noise(*shape) for shape in shapes], layout)]
    args = dict(args)
    if "other" in args:
        inputs.append(Samples([args.pop("other")] * len(shapes), layout))
    sources = [graph.add("external_source", name=f"input{k}") for k in range(len(inputs))]
    result = graph.add(op, *sources, device=device, **args)
    pipeline = graph.build(labels, result)
    for k, samples in enumerate(inputs):
        pipeline.feed(f"input{k}", samples)
    return pipeline, inputs


def check_middle_sample_is_skipped(op, fit, unfit, args, layout, device, **options):
    options |= {"device": device, "on_error": "skip"}
    pipeline, inputs = build(op, [fit, unfit, fit], args, layout, **options)
    _, got = pipeline.run()
    assert len(pipeline.skipped) == 1
    kept = [Samples(samples[::2], layout) for samples in inputs]
    args = {name: value for name, value in args.items() if name != "other"}
    assert_same(got, capi.apply(op, *kept, device=device, **args))


UNFIT = [
    ("crop", RGB, SMALL, {"crop": 8}),
    ("crop_mirror_normalize", RGB, SMALL, {"crop": 8}),
    ("crop_mirror_normalize", RGB, GRAY, {"mean": (1, 2, 3)}),
    ("resize", RGB, SMALL, {"size": 4, "roi_start": (0, 0), "roi_end": (80, 8)}),
    ("hue", RGB, GRAY, {"hue": 20}),
    ("color_space_conversion", RGB, GRAY, {"image_type": "rgb", "output_type": "bgr"}),
    ("rotate", RGB, GRAY, {"angle": 9, "fill_value": (1, 2, 3)}),
    ("erase", RGB, GRAY, {"anchor": (0, 0), "shape": (2, 2), "fill_value": (1, 2, 3)}),
    ("slice", RGB, SMALL, {"axes": 0, "end": 8}),
    ("slice", RGB, GRAY, {"axes": 0, "out_of_bounds_policy": "pad", "fill_values": (1, 2, 3)}),
    ("subscript", RGB, SMALL, {"index": "7"}),
    ("reshape", RGB, SMALL, {"shape": (36, 16)}),
    ("squeeze", GRAY, RGB, {"axes": 2}),
    ("cat", RGB, SMALL, {"axis": 1, "other": OTHER}),
    ("stack", RGB, SMALL, {"other": OTHER}),
    ("math.add", RGB, SMALL, {"other": OTHER}),
    ("normalize", RGB, GRAY, {"mean": (1, 2, 3)}),
    ("normalize", RGB, GRAY, {"axes": (0, 1), "batch": True}),
    ("shapes", RGB, (300, 1, 1), {"dtype": "uint8"}),
    ("spectrogram", (600, 1), (600, 2), {}),
    ("audio_resample", (600,), (0,), {"out_length": 50}),
    ("mel_filter_bank", (257, 4), (201, 4), {"nfft": 512}),
    ("mfcc", (30, 4), (1, 4), {"dct_type": 1}),
]


@pytest.mark.parametrize(("op", "fit", "unfit", "args"), UNFIT)
def test_an_unfit_sample_is_skipped_only_by_its_option(device, op, fit, unfit, args):
    check_middle_sample_is_skipped(op, fit, unfit, args, "", device, skip_unfit=True)
    pipeline, _ = build(op, [fit, unfit], args, device=device, on_error="skip")
    with refuses("sample 1.*skip_unfit"):
        pipeline.run()


@pytest.mark.parametrize(
    ("op", "args", "message"),
    [
        ("crop", {"crop": 0.5}, "not a fraction"),
        ("resize", {"size": 4, "roi_start": (2, 0), "roi_end": (2, 8)}, "not empty"),
        ("gaussian_blur", {"window_size": 4}, "odd number"),
    ],
)
def test_a_bad_argument_is_never_skipped(op, args, message):
    pipeline, _ = build(op, [RGB], args, on_error="skip", skip_unfit=True)
    with refuses(message):
        pipeline.run()


LINE = (1, 900, 1)  # Within the limit itself.
PADS = {"out_of_bounds_policy": "pad"}
GROWING = [
    ("resize", {"resize_shorter": 10}),
    ("rotate", {"angle": 45}),
    ("crop", {"crop_h": 20, **PADS}),
    ("crop_mirror_normalize", {"crop_h": 20, **PADS}),
    ("slice", {"axes": 0, "end": 20, **PADS}),
    ("pad", {"axes": 0, "shape": 20}),
    ("math.add", {"other": np.ones((12, 1, 1), "uint8")}),
]


@pytest.mark.parametrize(("op", "args"), GROWING)
def test_max_pixels_skips_the_sample_whose_output_is_too_large(device, op, args):
    check_middle_sample_is_skipped(op, GRAY, LINE, args, "HWC", device, max_pixels=1000)


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("random_resized_crop", {"size": (25, 40)}),
        ("warp_affine", {"matrix": (1, 0, 0, 0, 1, 0), "size": (25, 40)}),
        ("cat", {"other": np.ones((13, 40, 1), "uint8")}),
    ],
)
def test_max_pixels_is_the_most_that_is_allowed(op, args):
    pipeline, _ = build(op, [(12, 40, 1)], args, "HWC", max_pixels=1000)
    assert pipeline.run()[1][0].shape == (25, 40, 1)
    pipeline, _ = build(op, [(12, 40, 1)], args, "HWC", max_pixels=999)
    with refuses("40 x 25 pixels.*999 that max_pixels"):
        pipeline.run()


@pytest.mark.parametrize("optimize", [False, True])
def test_max_pixels_names_the_file_whether_or_not_the_resize_is_fused(device, optimize, tmp_path):
    np.save(tmp_path / "line.npy", noise(1, 4000, 3))
    graph = capi.Graph(batch_size=1, max_pixels=10_000_000, optimize=optimize)
    image = graph.add("readers.numpy", files=[tmp_path / "line.npy"])
    resized = graph.add("resize", image, resize_shorter=256, device=device)
    with refuses(r"^resize.*line\.npy.*1024000 x 256 pixels.*max_pixels"):
        graph.build(graph.add("crop", resized, crop=224)).run()
