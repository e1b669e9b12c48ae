"""DALI's operators on boxes: against their definitions, and against DALI where it is installed."""

import numpy as np
import pytest
from scipy import stats

import capi
import feedline as fl
from box_support import dali_apply, random_boxes
from capi import Samples
from feedline import fn
from references import assert_near, assert_same, refuses
from seeds import RNG

SSD = {"thresholds": [0, 0.1, 0.3, 0.5], "scaling": [0.3, 1.0], "aspect_ratio": [0.5, 2.0]}
BOXES = np.float32([[0.1, 0.2, 0.5, 0.6], [0.3, 0.35, 0.9, 0.95], [0.4, 0.1, 0.8, 0.7]])
NONE = np.zeros((0, 4), "float32")


def ragged(*counts):
    boxes = [random_boxes(count) for count in counts]
    return boxes, [RNG.integers(1, 81, count, "int32") for count in counts]


def areas(boxes):
    half = boxes.shape[-1] // 2
    return (boxes[..., half:] - boxes[..., :half]).clip(0).prod(-1)


def shared_areas(a, b):
    """Of each of `a` with each of `b`."""
    half, a = a.shape[-1] // 2, a[:, None]
    ends = np.maximum(a[..., :half], b[:, :half]), np.minimum(a[..., half:], b[:, half:])
    return areas(np.concatenate(ends, -1))


def overlaps(a, b):
    shared = shared_areas(a, b)
    return shared / (areas(a)[:, None] + areas(b) - shared)


def warnings_from(function, *inputs, **args):
    @fl.pipeline_def(batch_size=2, num_threads=1)
    def graph():
        return function(*map(fl.types.Constant, inputs), **args)

    with pytest.warns(fl.Warning) as caught:
        outputs = graph().run()
    return [np.asarray(output[0]) for output in outputs], " ".join(str(w.message) for w in caught)


def test_flipping_and_pasting():
    box = [np.float32([[0.125, 0.25, 0.5, 0.375]])]
    for op, args, expected in [
        ("bb_flip", {}, [0.375, 0.25, 0.5, 0.375]),
        ("bb_flip", {"ltrb": True, "horizontal": 0, "vertical": 1}, [0.125, 0.625, 0.5, 0.75]),
        ("bbox_paste", {"ratio": 2, "paste_x": 1, "paste_y": 0}, [0.5625, 0.125, 0.25, 0.1875]),
        ("bbox_paste", {"ratio": 2, "ltrb": True}, [0.3125, 0.375, 0.5, 0.4375]),
    ]:
        assert capi.apply(op, box, **args)[0].tolist() == [expected]
    points = [np.float32([[1, 2], [3, 5]])]
    assert capi.apply("coord_flip", points)[0].tolist() == [[0, 2], [-2, 5]]
    args = {"layout": "yx", "flip_x": 0, "flip_y": 1, "center_y": 4}
    assert capi.apply("coord_flip", points, **args)[0].tolist() == [[7, 2], [5, 5]]
    with refuses("sample 0: the points have the shape .* expected 1 to 3 coordinates"):
        capi.apply("coord_flip", box)
    assert "ratio=true" in warnings_from(fn.bb_flip, box[0] * 100)[1]


@pytest.mark.parametrize("ltrb", [False, True])
def test_flipping_and_pasting_as_in_dali(ltrb):
    boxes, _ = ragged(3, 0, 9, 1)
    switches = Samples(np.int32([0, 1, 1, 0]))
    shares = Samples(np.float32(RNG.random(4)))
    points = [np.float32(RNG.random((count, 3))) for count in (2, 5, 1, 9)]
    for op, data, args in [
        ("bb_flip", boxes, {"ltrb": ltrb, "vertical": switches}),
        ("bbox_paste", boxes, {"ltrb": ltrb, "ratio": 3.5, "paste_y": shares}),
        ("coord_flip", points, {"flip_z": switches, "center_x": shares, "layout": "zxy" * ltrb}),
    ]:
        assert_near(capi.apply(op, data, **args), dali_apply(op, data, **args)[0], 1e-6)


@pytest.mark.parametrize("args", [{}, {"keep_size": True}, {"size": (90, 150)}])
def test_a_rotated_box_stays_around_its_object(args):
    image = np.zeros((100, 161), "uint8")
    image[30:60, 60:110] = 255
    angles = Samples(np.float32([0, 17, 90, -123, 200]))
    pictures = capi.apply("rotate", [image] * 5, angle=angles, **args)
    box = np.float32([[60 / 161, 0.3, 110 / 161, 0.6]])
    boxes = capi.apply("bbox_rotate", [box] * 5, angle=angles, input_shape=image.shape, **args)
    for picture, turned in zip(pictures, boxes, strict=True):
        ys, xs = np.nonzero(picture > 64)
        found = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        assert_near([turned[0] * (picture.shape[::-1] * 2)], [found], 1)


@pytest.mark.parametrize("mode", ["expand", "fixed", "halfway"])
@pytest.mark.parametrize(
    "args",
    [
        {"keep_size": True},
        {"keep_size": True, "remove_threshold": 0.7, "bbox_layout": "xyWH"},
        {"size": [100.0, 120.0], "bbox_normalized": False},
    ],
)
def test_rotating_as_in_dali(mode, args):
    boxes, labels = ragged(20, 5, 30, 0, 11, 9)
    if "bbox_layout" in args:
        boxes = [np.hstack([each[:, :2], each[:, 2:] - each[:, :2]]) for each in boxes]
    if "size" in args:
        boxes = [each * np.float32([200, 100, 200, 100]) for each in boxes]
    angles = Samples(np.float32([30, 80, -50, 10, 170, 260]))
    args = {"angle": angles, "input_shape": [100, 200], "mode": mode, **args}
    got = capi.apply("bbox_rotate", boxes, labels, **args)
    expected = dali_apply("bbox_rotate", boxes, labels, **args)
    assert_same(got[1], expected[1])
    assert_near(got[0], expected[0], share=1e-5)


def centres_and_sizes(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def ssd_targets(boxes, labels, anchors, criteria):
    """Whether each anchor has a box, that box or else the anchor, and the label."""
    if len(boxes) == 0:
        return np.zeros(len(anchors), bool), anchors, np.zeros(len(anchors), "int32")
    table = overlaps(boxes, anchors)
    table[range(len(boxes)), len(anchors) - 1 - table[:, ::-1].argmax(1)] = 2
    matched, best = table.max(0) > criteria, len(boxes) - 1 - table[::-1].argmax(0)
    return matched, np.where(matched[:, None], boxes[best], anchors), labels[best] * matched


def test_encoding(apply):
    boxes, labels = ragged(7, 0, 1, 60)
    boxes[0][3] = boxes[0][2]  # These tie, and so do the anchors.
    anchors = np.tile(random_boxes(1001), (2, 1))
    means, stds = (0.1, 0.2, 0.3, 0.4), (0.1, 0.1, 0.2, 0.3)
    args = {"anchors": anchors.ravel().tolist(), "criteria": 0.4}
    plain = apply("box_encoder", boxes, labels, **args)
    offsets = apply("box_encoder", boxes, labels, offset=True, means=means, stds=stds, **args)
    for i, sample in enumerate(zip(boxes, labels, strict=True)):
        matched, chosen, expected = ssd_targets(*sample, anchors, np.float32(0.4))
        assert_same([plain[1][i], offsets[1][i]], [expected] * 2)
        own, chosen = centres_and_sizes(anchors), centres_and_sizes(chosen)
        assert_near([plain[0][i]], [chosen], 1e-6)
        moves = np.hstack([(chosen - own)[:, :2] / own[:, 2:], np.log(chosen / own)[:, 2:]])
        assert_near([offsets[0][i]], [(moves - means) / stds * matched[:, None]], 1e-4)


@pytest.mark.parametrize(
    "args", [{}, {"offset": True, "scale": 300.0, "stds": [0.1, 0.1, 0.2, 0.2]}]
)
def test_encoding_as_in_dali(args):
    inputs = ragged(7, 0, 1, 60)
    args = {"anchors": random_boxes(8732).ravel().tolist(), **args}
    got, expected = (
        capi.apply("box_encoder", *inputs, **args),
        dali_apply("box_encoder", *inputs, **args),
    )
    assert_same(got[1], expected[1])
    assert_near(got[0], expected[0], 1e-4)


def test_boxes_that_no_anchor_can_take_are_left_out_with_a_warning():
    boxes = np.float32([[0.2, 0.2, 0.2, 0.5], [2, 2, 3, 3], [np.nan] * 4, [0, 0, 0.25, 0.25]])
    args = {"anchors": [0, 0, 0.5, 0.5, 0.5, 0.5, 1, 1], "offset": True}
    (offsets, labels), text = warnings_from(fn.box_encoder, boxes, np.int32([1, 2, 3, 4]), **args)
    assert (labels.tolist(), np.isfinite(offsets).all()) == ([4, 0], True)
    assert "boxes with no area, or outside all the anchors, are left out" in text
    with refuses("sample 0: there are 2 labels, expected one for each of the 3 boxes"):
        capi.apply("box_encoder", [BOXES], [np.int32([1, 2])], **args)
    with refuses("anchor 1 has no area"):
        capi.apply("box_encoder", [BOXES], [np.arange(3)], anchors=[0, 0, 1, 1, 0.5, 0.5, 0.2, 0.2])


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("pruning", [{}, {"bbox_prune_threshold": 0.4}])
@pytest.mark.parametrize(("kind", "needs_all"), [("iou", True), ("overlap", False)])
def test_a_window_meets_its_conditions_and_its_boxes_follow(rank, pruning, kind, needs_all):
    boxes = BOXES if rank == 2 else np.insert(BOXES, [2, 4], [0.2, 0.9], axis=1)
    threshold = 0.15 if needs_all else 0.8
    args = {"thresholds": threshold, "threshold_type": kind, "all_boxes_above_threshold": needs_all}
    args |= {"allow_no_crop": False, "output_bbox_indices": True, **pruning}
    labels = np.int64([[5], [6], [7]])
    outputs = capi.apply("random_bbox_crop", [boxes] * 200, [labels] * 200, **SSD | args)
    for anchor, shape, got, got_labels, indices in zip(*outputs, strict=True):
        window = np.hstack([anchor, anchor + shape])
        assert window.min() >= 0 and window.max() <= 1 and shape.min() >= 0.3 - 1e-6
        assert shape.max() / shape.min() <= 2.0001
        shares = shared_areas(window[None], boxes)[0] / areas(boxes)
        deciding = overlaps(window[None], boxes).min() if needs_all else shares.max()
        assert deciding >= threshold - 1e-6
        centres = (boxes[:, :rank] + boxes[:, rank:]) / 2
        inside = ((centres >= anchor) & (centres < anchor + shape)).all(1)
        kept = np.flatnonzero(shares >= 0.4 if pruning else inside)
        assert len(kept) > 0
        assert_same([indices, got_labels], [np.int32(kept), labels[kept]])
        expected = (boxes[kept] - np.tile(anchor, 2)) / np.tile(shape, 2)
        assert_near([got], [expected.clip(0, 1)], 1e-5)


def test_leaving_the_image_whole_is_one_more_threshold():
    _, shapes, boxes = capi.apply("random_bbox_crop", [NONE] * 2000, **SSD | {"num_attempts": 50})
    assert stats.binomtest(sum(shape.min() == 1 for shape in shapes), 2000, 1 / 5).pvalue > 1e-3
    assert {each.shape for each in boxes} == {(0, 4)}


def test_windows_in_pixels():
    args = {"input_shape": (6, 9, 3), "shape_layout": "HWC", "bbox_layout": "xyWH"}
    whole = [np.float32([[0, 0, 1, 1]])] * 300
    anchors, shapes, boxes = capi.apply(
        "random_bbox_crop", whole, crop_shape=(8, 6), bbox_prune_threshold=0, **args
    )
    assert {tuple(a) for a in anchors} == {(x, y) for x in range(4) for y in (-2, -1, 0)}
    assert {tuple(shape) for shape in shapes} == {(6, 8)}
    assert_near(boxes, [[[0, -y / 8, 1, 6 / 8]] for _, y in anchors], 1e-6)
    _, shapes, _ = capi.apply("random_bbox_crop", whole, allow_no_crop=False, **args)
    assert_near(shapes, [[6 / 9, 1]] * 300, 1e-6)  # The largest square.


@pytest.mark.parametrize(
    "args",
    [
        SSD,
        SSD | {"num_attempts": 50, "allow_no_crop": False, "bbox_prune_threshold": 0.3},
        SSD | {"input_shape": [100, 160], "all_boxes_above_threshold": False},
        {"scaling": [0.3, 0.9], "aspect_ratio": [2.0, 2.0], "thresholds": [0.5, 0.7]}
        | {"threshold_type": "overlap"},
        {"input_shape": [300, 200], "crop_shape": [120, 100], "thresholds": [0.1]},
    ],
)
def test_windows_are_distributed_as_in_dali(args):
    def columns(outputs):
        anchors, shapes, boxes = outputs
        sums = [[len(each), each.sum()] for each in boxes]
        return np.hstack([anchors, shapes, sums]).round(4).T

    inputs = [BOXES] * 4000
    got = columns(capi.apply("random_bbox_crop", inputs, **args))
    expected = columns(dali_apply("random_bbox_crop", inputs, **args))
    for ours, theirs in zip(got, expected, strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-3


def test_a_search_that_cannot_succeed_ends_with_a_warning():
    args = {"scaling": (0.1, 0.2), "allow_no_crop": False}
    (_, shape, boxes), text = warnings_from(fn.random_bbox_crop, BOXES, thresholds=0.9, **args)
    assert (shape.max() <= 0.2, len(boxes) > 0) == (True, True)
    assert "no window met the conditions in 100000 attempts" in text
    args |= {"aspect_ratio": (3, 4), "total_num_attempts": 9}
    (_, shape, boxes), text = warnings_from(fn.random_bbox_crop, BOXES, **args)
    assert (shape.tolist(), len(boxes), "is not cropped" in text) == ([1, 1], 3, True)


def test_boxes_outside_the_image_are_clipped_and_those_in_pixels_refused():
    (_, _, boxes), text = warnings_from(fn.random_bbox_crop, BOXES + np.float32(0.2))
    assert_near([boxes], [(BOXES + 0.2).clip(0, 1)], 1e-6)
    assert "clipped" in text
    with refuses("sample 1: box 0 seems to be in pixels.*ratio=true"):
        capi.apply("random_bbox_crop", [BOXES, BOXES * 300])
    with refuses("sample 1: box 0 seems to be in pixels; write bbox_normalized=false"):
        capi.apply("bbox_rotate", [BOXES, BOXES * 300], angle=3, input_shape=(9, 9))
    with refuses("write shape_layout='HWC'"):
        capi.apply("random_bbox_crop", [BOXES], input_shape=(480, 640, 3))
