"""The operators that choose from masks and polygons, and roi_random_crop."""

from collections import Counter

import numpy as np
import pytest
from scipy import ndimage, stats

import capi
from box_support import dali_apply
from references import assert_same, refuses
from seeds import RNG

DRAWS = 1500
MASK = np.int32(
    [
        [1, 1, 0, 2, 2, 2],
        [0, 0, 1, 2, 0, 2],
        [3, 0, 1, 2, 2, 2],
        [0, 1, 0, 0, 0, 0],
    ]
)


def tally(*outputs):
    return Counter(tuple(np.hstack(sample).tolist()) for sample in zip(*outputs, strict=True))


def draws_of(op, mask, run=capi.apply, **args):
    outputs = run(op, [mask] * DRAWS, **args)
    return tally(outputs) if isinstance(outputs, capi.Samples) else tally(*outputs)


def assert_drawn(counts, weights):
    assert counts.keys() == weights.keys()
    expected = np.array(list(weights.values())) / sum(weights.values()) * DRAWS
    assert (
        len(weights) == 1 or stats.chisquare([counts[k] for k in weights], expected).pvalue > 1e-3
    )


@pytest.mark.parametrize(
    ("args", "wanted"),
    [
        ({}, MASK >= 0),
        ({"foreground": 1}, MASK > 0),
        ({"foreground": 1, "threshold": 1.5}, MASK > 1),
        ({"foreground": 1, "value": 1}, MASK == 1),
        ({"foreground": 1, "value": 9}, MASK >= 0),
    ],
)
def test_each_wanted_pixel_is_as_likely(args, wanted):
    counts = draws_of("segmentation.random_mask_pixel", np.float16(MASK[..., None]), **args)
    assert_drawn(counts, {(y, x, 0): 1 for y, x in np.argwhere(wanted).tolist()})


@pytest.mark.parametrize("shape", [(40,), (9, 11), (9, 11, 1), (1, 7), (4, 5, 6), (5, 1, 8)])
def test_the_objects_are_those_that_scipy_labels(shape):
    mask = RNG.choice(np.int16([0, 7, 7, 7, -2]), shape)
    expected = {
        (*(part.start for part in box), *(part.stop for part in box))
        for label in (7, -2)
        for box in ndimage.find_objects(ndimage.label(mask == label)[0])
    }
    args = {"format": "start_end", "ignore_class": True}
    assert draws_of("segmentation.random_object_bbox", mask, **args).keys() == expected


ONES = [(0, 0, 1, 2, 1), (1, 2, 2, 1, 1), (3, 1, 1, 1, 1)]
RING, DOT, WHOLE = (0, 3, 3, 3, 2), (2, 0, 1, 1, 3), (0, 0, 4, 6, 0)
OBJECT_DRAWS = [
    ({}, {**dict.fromkeys(ONES, 1), RING: 3, DOT: 3}),
    ({"classes": [3, 2, 8], "class_weights": [1.0, 4.0, 5.0]}, {DOT: 1, RING: 4}),
    ({"class_weights": [0.0, 1.0], "foreground_prob": 0.25}, {RING: 1, WHOLE: 3}),
    ({"threshold": [2, 1]}, {ONES[1]: 1, RING: 1}),
    ({"threshold": [4, 4]}, {WHOLE: 1}),
    ({"classes": [1], "k_largest": 2}, dict.fromkeys(ONES[:2], 1)),
    ({"classes": [0, 3], "foreground_prob": 0.0}, {(0, 0, 4, 6, -1): 1}),
]


@pytest.mark.parametrize(("args", "weights"), OBJECT_DRAWS)
@pytest.mark.parametrize("run", [capi.apply, dali_apply], ids=["feedline", "dali"])
def test_how_likely_each_object_is(run, args, weights):
    counts = draws_of("segmentation.random_object_bbox", MASK, run, output_class=True, **args)
    assert_drawn(counts, weights)


@pytest.mark.parametrize("run", [capi.apply, dali_apply], ids=["feedline", "dali"])
def test_a_window_holds_its_region_or_lies_in_it(run):
    args = {"crop_shape": [5, 5], "roi_start": [2, 3], "roi_shape": [2, 9]}
    counts = draws_of("roi_random_crop", np.zeros((6, 20), "uint8"), run, **args)
    assert_drawn(counts, {(y, x): 1 for y in (0, 1) for x in range(3, 8)})


def test_a_window_without_bounds():
    args = {"crop_shape": [5], "roi_start": [2], "roi_end": [4], "options": {"batch_size": DRAWS}}
    assert_drawn(tally(capi.apply("roi_random_crop", **args)), {(x,): 1 for x in range(-1, 3)})
    with refuses(r"sample 0: the window \(5\) is larger than the input \(4\)"):
        capi.apply("roi_random_crop", in_shape=[4], **args)


VERTICES = np.arange(26, dtype="float32").reshape(13, 2)


@pytest.mark.parametrize("reindexes", [False, True])
def test_selecting_polygons(reindexes):
    polygons = np.int32([[0, 0, 3], [1, 3, 7], [3, 7, 10], [0, 10, 13]])
    inputs = [np.int32([3, 2, 0]), np.int32([])], [polygons] * 2, [VERTICES] * 2
    got, vertices = capi.apply("segmentation.select_masks", *inputs, reindex_masks=reindexes)
    ids = [0, 2, 2] if reindexes else [3, 0, 0]
    assert_same(got, [np.int32([ids, [0, 3, 6], [3, 6, 9]]).T, polygons[:0]])
    assert_same(vertices, [VERTICES[[7, 8, 9, 0, 1, 2, 10, 11, 12]], VERTICES[:0]])


def test_selecting_polygons_as_in_dali():
    inputs = [np.int32([2, 0])], [np.int32([[0, 0, 3], [1, 3, 7], [2, 7, 13]])], [VERTICES]
    op = "segmentation.select_masks"
    for ours, theirs in zip(capi.apply(op, *inputs), dali_apply(op, *inputs), strict=True):
        assert_same(ours, theirs)


def test_what_cannot_be_chosen_from_is_refused():
    polygons = [np.int32([[0, 0, 14]])]
    with refuses("sample 0: polygon 0 spans the vertices 0 to 14, but there are 13"):
        capi.apply("segmentation.select_masks", [np.int32([0])], polygons, [VERTICES])
    with refuses("sample 0: the mask id 1 is given twice"):
        capi.apply("segmentation.select_masks", [np.int32([1, 1])], polygons, [VERTICES])
    with refuses("sample 1: the mask has the shape .* no pixels"):
        capi.apply("segmentation.random_mask_pixel", [MASK, MASK[:0]])
    with refuses("the masks are float32, expected integers"):
        capi.apply("segmentation.random_object_bbox", [np.float32(MASK)])


@pytest.mark.parametrize("output_class", [False, True])
def test_the_format_box_is_the_start_and_the_end_in_one_output(output_class):
    args = {"format": "BOX", "classes": [2], "output_class": output_class}
    outputs = capi.apply("segmentation.random_object_bbox", [MASK, MASK.T.copy()], **args)
    boxes = [np.int32([0, 3, 3, 6]), np.int32([3, 0, 6, 3])]
    assert_same(outputs[0] if output_class else outputs, boxes)
    assert not output_class or (len(outputs), list(outputs[1])) == (2, [2, 2])


def test_the_format_box_as_in_dali():
    call = ("segmentation.random_object_bbox", [MASK])
    args = {"format": "box", "classes": [2]}
    assert_same(capi.apply(*call, **args), dali_apply(*call, **args)[0])
