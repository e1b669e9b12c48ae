"""A likely mistake gets a warning, and another library's name gets an error with ours in it."""

import re
import warnings

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import fn
from references import noise, refuses

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BOX = {"anchor": (0, 0), "shape": (2, 2)}
PADS = {"out_of_bounds_policy": "pad"}
FILES = {"files": [__file__]}


def warnings_of(make, dtype="uint8", device="cpu"):
    """What two steps of a pipeline warn of. `make` gives its output from its images."""
    images = [noise(12, 16, 3, dtype=dtype)] * 2

    @fl.pipeline_def(batch_size=2, num_threads=1)
    def pipeline():
        return make(fn.external_source(lambda: images, device=device))

    with warnings.catch_warnings(record=True, action="always") as seen:
        pipe = pipeline()
        for _ in range(2):
            pipe.run()
    return [str(each.message) for each in seen if each.category is fl.Warning]


def assert_one_warning(got, pattern):
    assert len(got) == 1, got
    assert re.search(pattern, got[0]), got


@pytest.mark.parametrize(
    ("make", "argument"),
    [
        (lambda x: fn.crop_mirror_normalize(x, mean=MEAN), "mean"),
        (lambda x: fn.crop_mirror_normalize(fn.resize(x, size=8), mean=0.5), "mean"),
        (lambda x: fn.crop_mirror_normalize(x, mean=fn.constant(fdata=MEAN)), "mean"),
        (lambda x: fn.crop_mirror_normalize(x, mean=120, std=STD), "std"),
        (lambda x: fn.normalize(x, mean=MEAN), "mean"),
        (lambda x: fn.normalize(x, stddev=STD), "stddev"),
        (lambda x: fn.contrast(x, contrast=2, contrast_center=0.5), "contrast_center"),
        (lambda x: fn.erase(x, **BOX, fill_value=MEAN), "fill_value"),
        (lambda x: fn.rotate(x, angle=9, fill_value=0.5), "fill_value"),
        (lambda x: fn.crop(x, crop=20, **PADS, fill_values=MEAN), "fill_values"),
    ],
)
def test_values_for_pixels_from_0_to_1_warn_on_bytes_only(device, make, argument):
    assert_one_warning(warnings_of(make, "uint8", device), f"'{argument}' holds 0.*run to 255")
    assert warnings_of(make, "float32", device) == []


def test_a_threshold_for_pixels_from_0_to_1_warns(device):
    got = warnings_of(lambda x: fn.solarize(x, threshold=0.5), "uint8", device)
    assert_one_warning(got, "'threshold' holds 0.5.*run to 255")


def test_sixteen_bit_pixels_run_further():
    got = warnings_of(lambda x: fn.crop_mirror_normalize(x, mean=MEAN), "uint16")
    assert_one_warning(got, "uint16 pixels run to 65535")


def repeated(images, first_seed, second_seed):
    first = fn.random_resized_crop(images, size=4, seed=first_seed)
    return first, fn.random_resized_crop(images, size=4, seed=second_seed, repeat_draws=True)


@pytest.mark.parametrize(
    ("make", "pattern"),
    [
        (lambda x: fn.rotate(x, angle=9, fill_value=-1), "holds -1, which becomes 0 in uint8"),
        (lambda x: fn.pad(x, fill_value=-100), "holds -100, which becomes 0"),
        (lambda x: fn.slice(x, end=(20, 20), **PADS, fill_values=np.nan), "nan, which becomes 0"),
        (lambda x: fn.crop_mirror_normalize(x, **PADS, fill_values=300, dtype="int8"), "127"),
        (lambda x: fn.one_hot(x, num_classes=3, on_value=0.9, dtype="int32"), "'on_value'"),
        (lambda x: fn.crop(x, crop_h=4, crop_pos_x=0.1), "'crop_pos_x' has no effect without"),
        (
            lambda x: fn.crop_mirror_normalize(x, crop_pos_y=fn.random.uniform(range=(0, 1))),
            "pos_y",
        ),
        (lambda x: fn.crop(x, crop=4, fill_values=9), "'fill_values' has no effect unless"),
        (lambda x: fn.slice(x, end=(2, 2), fill_values=9), "'fill_values' has no effect unless"),
        (lambda x: fn.erase(x, **BOX, axes=(1, 0), axis_names="HW"), "'axes' has no effect"),
        (lambda x: fn.slice(fn.flip(x), end=2, axes=1, axis_names="H"), "'axes' has no effect"),
        (lambda x: fn.normalize(x, stddev=50, ddof=1), "'ddof' has no effect"),
        (lambda x: fn.stack(x, x, axis_name="F"), "'axis_name' has no effect.*no layout"),
        (lambda x: fn.one_hot(x, num_classes=2, axis_name="N"), "'axis_name' has no effect"),
        (lambda x: fn.expand_dims(x, axes=0, new_axis_names="F"), "'new_axis_names' has no"),
        (lambda x: fn.mfcc(x, n_mfcc=40), "'n_mfcc' is 40, but .* only 16"),
        (lambda x: fn.mel_filter_bank(x, nfilter=80), "of the 80 filters .* always give 0"),
        (lambda x: fn.readers.file(**FILES, shuffle_seed=3), "without 'random_shuffle'"),
        (lambda x: repeated(x, 5, -1), "'repeat_draws' has no effect"),
        (lambda x: repeated(x, -1, 5), "'repeat_draws' has no effect"),
    ],
)
def test_an_argument_that_is_lost_warns_once(make, pattern):
    assert_one_warning(warnings_of(make), pattern)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: fn.crop_mirror_normalize(x, mean=np.multiply(MEAN, 255), std=57.4),
        lambda x: fn.crop_mirror_normalize(x, mean=120, std=STD, scale=1 / 255),
        lambda x: fn.crop_mirror_normalize(x, mean=(0, 1, 0), std=1),
        lambda x: fn.crop_mirror_normalize(x, pad_output=True, fill_values=0.5),
        lambda x: fn.crop(x, crop_pos_x=0.5, fill_values=0),
        lambda x: fn.rotate(x, angle=9, fill_value=127.5),
        lambda x: fn.rotate(x, angle=9, fill_value=-1, dtype="int32"),
        lambda x: fn.stack(fn.flip(x), x, axis_name="F"),
        lambda x: fn.readers.file(**FILES, shuffle_seed=3, random_shuffle=False),
        lambda x: repeated(x, -1, -1),
        lambda x: repeated(x, 5, 5),
    ],
)
def test_proper_calls_do_not_warn(make):
    assert warnings_of(make) == []


@pytest.mark.parametrize(
    ("op", "args", "advice"),
    [
        ("readers.file", {"shuffle": True}, "did you mean 'random_shuffle'"),
        ("readers.file", {"batch_size": 8}, "the pipeline has the options 'batch_size'"),
        ("readers.file", {"world_size": 8}, "did you mean 'num_shards'"),
        ("random_resized_crop", {"scale": (0.1, 1)}, "did you mean 'random_area'"),
        ("random_resized_crop", {"ratio": (1, 2)}, "did you mean 'random_aspect_ratio'"),
        ("resize", {"scale": 0.5}, "give the size in pixels"),
        ("resize", {"interpolation": "cubic"}, "did you mean 'interp_type'"),
        ("resize", {"shorter": 8}, "did you mean 'resize_shorter'"),
        ("flip", {"p": 0.5}, "random.coin_flip"),
        ("spectrogram", {"hop_length": 160}, "did you mean 'window_step'"),
        ("resize", {"interp_type": "bicubic"}, "did you mean 'cubic'"),
        ("resize", {"interp_type": "InterpolationMode.NEAREST"}, "did you mean 'nn'"),
        ("resize", {"interp_type": 3}, "is a number, expected string: one of nn, linear, cubic"),
        ("rotate", {"interp_type": "bicubic"}, "expected one of nn, linear$"),
        ("flip", {"device": "cuda:0"}, "did you mean 'gpu'"),
        ("RandomResizedCrop", {}, "did you mean 'random_resized_crop'"),
        ("CenterCrop", {}, "did you mean 'crop'"),
        ("RandomHorizontalFlip", {}, "give 'flip' the output of random.coin_flip"),
        ("coin_flip", {}, "did you mean 'random.coin_flip'"),
        ("experimental.decoders.image", {}, "did you mean 'decoders.image'"),
        ("readers.parquet", {}, "did you mean 'readers.table'"),
        ("fn.inputs.video", {}, "did you mean 'inputs.video'"),
        ("readers.caffe", {}, "is left out"),
        ("readers.telegrams", {}, r"there are (readers\.\w+(, |\)$))+"),
        ("enchant", {}, "there are .*crop, .*resize"),
        ("acme.enchant", {}, "unknown operator 'acme.enchant'$"),
    ],
)
def test_a_foreign_name_is_refused_with_what_to_write(op, args, advice):
    with refuses(advice):
        capi.Graph().add(op, **args)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"shuffle": True}, "give the reader 'random_shuffle'"),
        ({"num_workers": 4}, "did you mean 'num_threads'"),
        ({"num_shards": 8}, "give the reader 'shard_id' and 'num_shards'"),
        ({"drop_last": True}, "last_batch='drop'"),
    ],
)
def test_a_foreign_option_is_refused_with_what_to_write(options, advice):
    with refuses(advice):
        capi.Graph(**options)
