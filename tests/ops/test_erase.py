"""`erase` against NumPy's slice assignment, torchvision and DALI."""

import numpy as np
import pytest

from augment_support import LAYOUTS, assert_layout_is_immaterial, dali, mixed_batch, torchvision
from capi import Samples
from references import assert_same, noise, refuses

S = np.s_


def erased(array, *boxes, fill=0):
    result = array.copy()
    for box in boxes:
        result[box] = fill
    return result


@pytest.mark.parametrize(("channels", "fill"), [((), 9), ((3,), 9), ((3,), (7, 8, 9))])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "float64"])
def test_boxes_may_overlap_and_stick_out(apply, dtype, channels, fill):
    images = mixed_batch(channels, dtype)
    args = {"anchor": (-5, 1, 2, 4, 900, -1e30), "shape": (9, 4500, 20, 6, 1e30, 3e30)}
    boxes = S[:4, 1:4501], S[2:22, 4:10], S[900:]
    got = apply("erase", images, fill_value=fill, **args)
    assert_same(got, [erased(image, *boxes, fill=fill) for image in images])


@pytest.mark.parametrize(
    ("args", "box"),
    [
        ({"anchor": (1.6, 2), "shape": (2.6, 3.9)}, S[1:4, 2:5]),
        ({"anchor": (1, 2), "shape": (3, 4), "axis_names": "WH"}, S[2:6, 1:4]),
        ({"anchor": (1, 2), "shape": (3, 4), "axes": (1, 0)}, S[2:6, 1:4]),
        ({"anchor": (1, 1), "shape": (3, 2), "axis_names": "WC"}, S[:, 1:4, 1:]),
        ({"anchor": (5, 1), "shape": (3, 5), "centered_anchor": True}, S[3:6, :3]),
        ({"anchor": (0.7, 0.29), "shape": (0.2, 0.71), "normalized": True}, S[7:9, 29:]),
        ({"anchor": (0.5, 0.5), "shape": (2, 3), "normalized_anchor": True}, S[5:7, 50:53]),
        ({"anchor": (2, 3), "shape": (0.5, 0.5), "normalized_shape": True}, S[2:7, 3:53]),
        ({"anchor": (5, 5), "shape": (-2, 3)}, S[:0]),
    ],
)
@pytest.mark.parametrize("reference", ["numpy", "dali"])
def test_coordinates(apply, args, box, reference):
    image, fill = noise(10, 100, 3), (7, 8, 9)
    expected = image.copy()
    expected[box] = np.broadcast_to(fill, image.shape)[box]
    if reference == "dali":
        expected = dali("erase", image, fill_value=fill, **args)
    assert_same(apply("erase", [image], fill_value=fill, **args), [expected])
    as_float32 = {name: Samples([np.float32(args[name])]) for name in ("anchor", "shape")}
    assert_same(apply("erase", [image], fill_value=fill, **args | as_float32), [expected])


def test_each_sample_has_its_own_boxes_and_fill(apply):
    images = [noise(8, 9, 3) for _ in range(3)]
    got = apply(
        "erase",
        images,
        anchor=Samples([np.zeros((0, 2)), [[1.0, 2.0]], [[0.0, 0.0], [6.0, 7.0]]]),
        shape=Samples([np.zeros((0, 2)), [[3.0, 4.0]], [[1.0, 1.0], [2.0, 2.0]]]),
        fill_value=Samples([[1], [2, 3, 4], [300]]),
    )
    second = erased(images[1], S[1:4, 2:6], fill=(2, 3, 4))
    assert_same(got, [images[0], second, erased(images[2], S[0, 0], S[6:, 7:], fill=255)])


def test_other_tensors(apply):
    bands, signal, block = noise(80, 50, dtype="float32"), noise(7000), noise(3, 4, 5, 6, 7)
    args = {"axis_names": "t", "anchor": (3, 40), "shape": (5, 2), "fill_value": -np.inf}
    got = apply("erase", [bands], layout="ft", **args)
    assert_same(got, [erased(bands, S[:, 3:8], S[:, 40:42], fill=-np.inf)])
    assert_same(apply("erase", [signal], anchor=10, shape=5000), [erased(signal, S[10:5010])])
    got = apply("erase", [block], axes=(-2, 0), anchor=(2, 1), shape=(3, 2))
    assert_same(got, [erased(block, S[1:, :, :, 2:5])])


def test_data_without_a_layout_gains_none(apply):
    bands = apply("erase", [noise(257, 9, dtype="float32")], anchor=(1, 2), shape=(3, 4))
    assert bands.layout == ""
    assert apply("mel_filter_bank", bands)[0].shape == (128, 9)


def test_an_empty_list_of_axes_is_none(apply):
    image, box = noise(8, 9, 3), {"anchor": (1, 2), "shape": (3, 4)}
    assert_same(apply("erase", [image], axis_names="", **box), [erased(image, S[1:4, 2:6])])
    got = apply("erase", [image], axis_names="", axes=(1, 0), **box)
    assert_same(got, [erased(image, S[2:6, 1:4])])
    with refuses("no axis to erase along"):
        apply("erase", [noise(3)], layout="C", anchor=0, shape=1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fill", [5, (1, 2, 3)])
def test_layouts(apply, layout, fill):
    args = {"anchor": (2, 3, 15, 0), "shape": (4, 5, 2, 99), "fill_value": fill}
    assert_layout_is_immaterial(apply, "erase", layout, **args)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"anchor": (1, 2, 3), "shape": (1, 2, 3)}, "have 3 and 3 values, expected 2 in each"),
        ({"shape": (1, 2, 3, 4)}, "have 2 and 4 values"),
        ({"axis_names": "HD"}, "'axis_names' names the axis D, but the layout is 'HWC'"),
        ({"axes": (0, 3)}, "'axes' holds 3, but there are 3 axes"),
        ({"axes": (0, -3)}, "axis 0 twice"),
        ({"fill_value": (1, 2)}, "'fill_value' has 2 values.*3 channels"),
    ],
)
def test_bad_boxes_are_refused(apply, args, message):
    with refuses(message):
        apply("erase", [noise(4, 4, 3)], **{"anchor": (1, 1), "shape": (2, 2)} | args)


def test_it_is_torchvisions(apply):
    image = noise(20, 30, 3)
    got = apply("erase", [image], anchor=(3, 4), shape=(10, 40), fill_value=77)
    assert_same(got, [torchvision("erase", image, 3, 4, 10, 40, 77)])
