"""`random_erasing` against torchvision's and timm's `RandomErasing`."""

import random

import numpy as np
import pytest

import capi
import feedline as fl
from augment_support import LAYOUTS, mixed_batch
from capi import Samples
from distributions import assert_drawn_alike, assert_share, box_of
from feedline import fn
from references import DTYPES, noise, numpy_cast, refuses
from seeds import RNG

COUNT = 3000


def erased(size, count=COUNT, **args):
    """What becomes of one-channel images of 9."""
    images = Samples([np.full((1, *size), 9, "float32")] * count, "CHW")
    return np.array(capi.apply("random_erasing", images, **args))[:, 0]


def boxes_in(images):
    return np.array([box_of(image != 9) for image in images])


@pytest.mark.parametrize("dtype", DTYPES)
def test_one_box_holds_the_fill_value_and_the_rest_is_unchanged(apply, dtype):
    images = Samples(mixed_batch(dtype=dtype), dtype=dtype)
    got = apply("random_erasing", images, probability=1, fill_value=(1, 0, 100))
    masks = apply("random_erasing", [np.ones(x.shape[:2], "u1") for x in images], probability=1)
    assert sum(not mask.all() for mask in masks) >= 2
    for image, result, mask in zip(images, got, masks, strict=True):
        box_of(mask == 0)
        expected = np.where(mask[..., None], image, numpy_cast([1, 0, 100], dtype))
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_is_immaterial(apply, layout):
    frames = noise(2 if "F" in layout else 1, 19, 23, 3, dtype="float32")
    args = {"probability": 1, "mode": "pixel", "min_count": 2}
    (got,) = apply("random_erasing", [np.einsum(f"FHWC->{layout}", frames)], layout=layout, **args)
    alone = np.stack([apply("random_erasing", [frame], **args)[0] for frame in frames])
    assert (alone != frames).any()
    np.testing.assert_array_equal(got, np.einsum(f"FHWC->{layout}", alone))


def test_boxes_have_the_stated_chance_area_and_shape():
    boxes = boxes_in(erased((60, 60), 1000, probability=0.3, scale=(0.1, 0.2), ratio=(1, 4)))
    assert_share(boxes[:, 2] > 0, 0.3)
    _, _, heights, widths = boxes[boxes[:, 2] > 0].T
    assert_drawn_alike(heights * widths / 3600, RNG.uniform(0.1, 0.2, 9000))
    assert_drawn_alike(heights / widths, 4 ** RNG.uniform(size=9000))


def test_noise_is_standard_normal_in_each_element_or_each_channel(apply):
    images = [np.full((20, 20, 3), 9, "float32")] * 300
    pixels = np.array(apply("random_erasing", images, probability=1, mode="pixel"))
    values = pixels[pixels != 9]
    assert len(np.unique(values)) > 0.99 * len(values)
    assert_drawn_alike(values, RNG.normal(size=50000))
    boxes = apply("random_erasing", images, probability=1, mode="rand")
    colours = np.concatenate([np.unique(box[box[..., 0] != 9], axis=0) for box in boxes])
    assert colours.shape == (300, 3)
    assert len(np.unique(colours)) == 900
    assert_drawn_alike(colours.ravel(), RNG.normal(size=50000))


def test_each_number_of_boxes_is_equally_likely():
    images = erased((40, 40), 600, probability=1, mode="rand", max_count=3, scale=(0.02, 0.02))
    counts = np.array([len(np.unique(image)) - 1 for image in images])
    for count in (1, 2, 3):
        assert_share(counts == count, 1 / 3)


@pytest.mark.parametrize(
    ("size", "args"),
    [((32, 48), {}), ((6, 60), {}), ((30, 30), {"scale": (0.3, 0.9), "ratio": (1.5, 4)})],
)
def test_the_boxes_are_torchvisions(size, args):
    torch = pytest.importorskip("torch")
    theirs = pytest.importorskip("torchvision.transforms.v2").RandomErasing(**args)
    torch.manual_seed(0)
    expected = [theirs(torch.full((1, *size), 9.0))[0].numpy() for _ in range(COUNT)]
    assert_drawn_alike(boxes_in(erased(size, **args)), boxes_in(expected))


@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
def test_several_boxes_are_those_of_timm_on_torchvision_tensors(mode):
    torch = pytest.importorskip("torch")
    timm = pytest.importorskip("timm.data.random_erasing")
    torch.manual_seed(0)
    random.seed(0)
    args = {"probability": 0.75, "mode": mode, "min_count": 1, "max_count": 4}
    expected = timm.RandomErasing(**args, device="cpu")(torch.full((COUNT, 1, 24, 32), 9.0))
    got = erased((24, 32), scale=(0.02, 1 / 3), ratio=(0.3, 1 / 0.3), **args)

    def figures(images):
        return [((x != 9).sum(), (x != 9).any(0).sum(), len(np.unique(x)), x.min()) for x in images]

    assert_drawn_alike(figures(got), figures(expected[:, 0].numpy()))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"scale": (0.5, 0.1)}, "'scale' is 0.5 to 0.1"),
        ({"ratio": (0, 1)}, "'ratio' starts at 0"),
        ({"min_count": 3, "max_count": 2}, "at least 'min_count'"),
        ({"fill_value": (1, 2), "probability": 0}, "sample 0.* each of the 3 channels"),
        ({"p": 0.5}, "did you mean 'probability'"),
        ({"value": 3}, "did you mean 'fill_value'"),
    ],
)
def test_bad_calls_are_refused(args, message):
    with refuses(message):
        capi.apply("random_erasing", [noise(8, 8, 3)], **args)


def test_noise_in_bytes_gives_a_warning():
    @fl.pipeline_def(batch_size=1)
    def pipeline():
        return fn.random_erasing(noise(8, 8, 3), mode="pixel")

    with pytest.warns(fl.Warning, match="erase after normalizing"):
        pipeline().run()
