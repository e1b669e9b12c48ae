"""paste, letterbox, multi_paste and mosaic against NumPy, Pillow and DALI."""

import collections

import numpy as np
import pytest

import capi
from augment_support import LAYOUTS, assert_layout_is_immaterial, dali, mixed_batch
from capi import Samples
from references import AWKWARD, WIDTHS, assert_near, assert_same, noise, pillow_resize, refuses
from seeds import RNG


def on_canvas(image, height, width, top, left, fill):
    canvas = np.empty((height, width, *image.shape[2:]), image.dtype)
    canvas[...] = fill
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    return canvas


@pytest.mark.parametrize("dtype", WIDTHS)
def test_paste_puts_the_image_on_a_canvas(apply, dtype):
    images = mixed_batch(dtype=dtype)
    got = apply("paste", images, ratio=1.5, paste_y=0.25, fill_value=(1, 2, 3), min_canvas_size=6)
    for image, output in zip(images, got, strict=True):
        height, width = (max(side * 3 // 2, 6) for side in image.shape[:2])
        place = (height - image.shape[0]) // 4, (width - image.shape[1]) // 2
        assert_same([output], [on_canvas(image, height, width, *place, (1, 2, 3))])


def test_paste_rounds_as_dali_does(apply):
    for _ in range(30):
        image = noise(*RNG.integers(1, 9, 2) * 10, 3)
        ratio, x, y = (RNG.integers(0, 11, 3) / 10 + (1, 0, 0)).tolist()
        args = {"ratio": ratio, "paste_x": x, "paste_y": y, "fill_value": [7, 8, 9]}
        assert_same(apply("paste", [image], **args), [dali("paste", image, **args)])


def test_paste_refuses_the_wrong_number_of_channels(apply):
    with refuses("sample 0.*'fill_value' has 2 values"):
        apply("paste", [noise(4, 4, 3)], ratio=2, fill_value=(1, 2))
    with refuses("sample 0.*3 channels, but argument 'n_channels' is 1"):
        apply("paste", [noise(4, 4, 3)], ratio=2, fill_value=1, n_channels=1)


# An image's size and the arguments; then the resized size, its top and left, and the output's size.
LETTERBOXES = [
    ((480, 640), {"size": 320}, (240, 320), (40, 0), (320, 320)),
    ((427, 640), {"size": 320}, (214, 320), (53, 0), (320, 320)),
    ((425, 640), {"size": 320}, (212, 320), (54, 0), (320, 320)),
    ((100, 33), {"size": (160, 96)}, (160, 53), (0, 21), (160, 96)),
    ((100, 33), {"size": 160, "center": False}, (160, 53), (0, 0), (160, 160)),
    ((100, 33), {"size": 160, "scale_up": False}, (100, 33), (30, 63), (160, 160)),
    ((108, 81), {"size": 640, "stride": 32}, (640, 480), (0, 0), (640, 480)),
    ((72, 128), {"size": 640, "stride": 32}, (360, 640), (12, 0), (384, 640)),
    ((1, 5000), {"size": 64}, (1, 64), (31, 0), (64, 64)),
]


@pytest.mark.parametrize(("shape", "args", "resized", "corner", "size"), LETTERBOXES)
def test_letterbox_has_yolos_sizes(apply, shape, args, resized, corner, size):
    image = noise(*shape, 3)
    got, scale, offset = apply("letterbox", [image], **args)
    assert_same(got, [on_canvas(pillow_resize(image, resized), *size, *corner, 114)])
    assert_near(scale, [np.divide(resized, shape)[::-1]], relative=1e-6)
    assert_same(offset, [np.array(corner[::-1], "float32")])


def test_letterbox_keeps_a_masks_labels(apply):
    masks = [noise(*size, dtype="int32") for size in [(0, 3), *AWKWARD]]
    got, scales, offsets = apply("letterbox", masks, size=48, interp_type="nn", fill_value=-1)
    assert (got[0] == -1).all()
    for mask, output, scale, offset in list(zip(masks, got, scales, offsets, strict=True))[1:]:
        resized = pillow_resize(mask, np.rint(scale[::-1] * mask.shape), "nn")
        assert_same([output], [on_canvas(resized, 48, 48, *offset[::-1].astype(int), -1)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_will_do(apply, layout):
    def images_of(*args, **kwargs):
        return apply(*args, **kwargs)[0]

    fill = {"fill_value": (1, 2, 3)}
    assert_layout_is_immaterial(apply, "paste", layout, ratio=2, **fill)
    assert_layout_is_immaterial(images_of, "letterbox", layout, size=30, **fill)
    regions = {"in_anchors": (3, 1), "shapes": (9, 20), "out_anchors": (4, 2)}
    assert_layout_is_immaterial(apply, "multi_paste", layout, **regions)
    frames = noise(2, 9, 11, 3)[: 1 + ("F" in layout)]
    whole = apply("mosaic", [frames], size=20, **fill)[0]
    got = apply("mosaic", [np.einsum(f"FHWC->{layout}", frames)], layout=layout, size=20, **fill)
    assert_same(got, [np.einsum(f"FHWC->{layout}", whole)])


@pytest.mark.parametrize("dtype", WIDTHS)
def test_multi_paste_lays_later_regions_over_earlier_ones(apply, dtype):
    images = [noise(30 + k, 45 - k, 2, dtype=dtype) for k in range(6)]
    counts = [0, 1, 2, 5, 12, 40]
    limits = {"in_anchors": 10, "shapes": 21, "out_anchors": 25}
    args = {name: [RNG.integers(0, end, (n, 2)) for n in counts] for name, end in limits.items()}
    args["in_ids"] = [RNG.integers(0, 6, n) for n in counts]
    per_sample = {name: Samples(values) for name, values in args.items()}
    got = apply("multi_paste", images, output_size=(44, 50), **per_sample)
    for output, *regions in zip(got, *args.values(), strict=True):
        canvas = np.zeros((44, 50, 2), dtype)
        for (y, x), (height, width), (top, left), source in zip(*regions, strict=True):
            part = images[source][y : y + height, x : x + width]
            canvas[top : top + height, left : left + width] = part
        assert_same([output], [canvas])


def test_multi_paste_takes_a_region_of_each_input(apply):
    back, front = noise(8, 9, 3), noise(8, 9, 3)
    [got] = apply("multi_paste", [back], [front], in_anchors=(0, 0, 5, 2), dtype="float32")
    back[:3, :7] = front[5:, 2:]
    assert_same([got], [back.astype("float32")])


def test_multi_paste_rounds_shares_as_dali_does(apply):
    for _ in range(30):
        image = noise(*RNG.integers(20, 60, 2), 3)
        names = ["in_anchors_rel", "shapes_rel", "out_anchors_rel"]
        args = {name: (RNG.integers(1, 10, (1, 2)) / 20).astype("float32") for name in names}
        expected = dali("multi_paste", image, output_size=[70, 80], **args)
        per_sample = {name: Samples([value]) for name, value in args.items()}
        assert_same(apply("multi_paste", [image], output_size=(70, 80), **per_sample), [expected])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"in_ids": 3}, "'in_ids' holds 3, but the batch has 3 samples"),
        ({"in_ids": 1}, "'output_size' is required"),
        ({"in_ids": 2, "output_size": 9}, r"shape \(4, 5, 1\).*same channels"),
        ({"in_anchors": (1, 1, 1)}, "'in_anchors' has 3 values, expected 2 for each of the 1"),
        ({"in_anchors": (5, 0)}, "rows 5 to 4.*its image is 4 high"),
        ({"shapes": (4, 6)}, "columns 0 to 6, but its image"),
        ({"out_anchors": (1, 0)}, "rows 1 to 5.*the canvas is 4 high"),
    ],
)
def test_multi_paste_refuses_regions_that_do_not_fit(apply, args, message):
    with refuses(f"sample 0.*{message}"):
        apply("multi_paste", [noise(4, 5, 3), noise(3, 3, 3), noise(4, 5, 1)], **args)


def test_multi_paste_hinders_skipping_only_with_in_ids(device):
    images = [noise(6, 6, 3), noise(2, 2, 3), noise(4, 4, 3), noise(7, 7, 3)]

    def cropped(**args):
        graph = capi.Graph(batch_size=4, num_threads=2, on_error="skip", skip_unfit=True)
        image = graph.add("external_source", name="x", device=device)
        pasted = graph.add("multi_paste", image, shapes=[3, 3], **args)
        pipeline = graph.build(graph.add("crop", pasted, crop=5, crop_pos_x=0, crop_pos_y=0))
        pipeline.feed("x", images)
        return pipeline.run()[0]

    assert_same(cropped(), [on_canvas(images[k][:3, :3], 5, 5, 0, 0, 0) for k in (0, 3)])
    with refuses("sample 0.*multi_paste|multi_paste.*sample 0"):
        cropped(in_ids=[0], output_size=4)


def numbered(count):
    """Images whose pixels hold the number of their sample from 1, their x and their y."""
    sizes = RNG.integers(10, 40, (count, 2))
    grids = [np.meshgrid(np.arange(width), np.arange(height)) for height, width in sizes]
    return [np.dstack([0 * x + k + 1, x, y]).astype("int16") for k, (x, y) in enumerate(grids)]


def shift_of(canvas, number):
    """The (x, y) by which one of the numbered images has moved."""
    y, x = np.argwhere(canvas[..., 0] == number)[0]
    return np.array([x, y]) - canvas[y, x, 1:]


def test_mosaic_moves_four_images_with_their_objects(apply):
    images = numbered(12)
    starts = [RNG.uniform(-3, image.shape[1::-1], (k % 5, 2)) for k, image in enumerate(images)]
    boxes = [np.hstack([start, start + 8]) for start in starts]
    labels = [np.array([(k + 1, row) for row in range(5)])[: k % 5] for k in range(12)]
    points = [np.dstack([b[:, ::2], b[:, 1::2], np.full((len(b), 2), 2)]) for b in boxes]
    outputs = apply("mosaic", images, boxes, labels, points, size=(50, 60), fill_value=0)
    for own, (canvas, *objects) in enumerate(zip(*outputs, strict=True), 1):
        numbers = set(np.unique(canvas[..., 0])) - {0}
        assert (len(numbers), own in numbers) == (4, True)
        expected, padded, meetings = {}, np.zeros((150, 160, 3), "int16"), []
        for number in numbers:
            image, shift = images[number - 1], shift_of(canvas, number)
            end = shift + image.shape[1::-1]
            padded[50 + shift[1] : 50 + end[1], 50 + shift[0] : 50 + end[0]] = image
            meetings.append({(x, y) for x in (shift[0], end[0]) for y in (shift[1], end[1])})
            low, high = np.maximum(shift, 0), np.minimum(end, (60, 50))
            for row, box in enumerate(boxes[number - 1]):
                ends = box.reshape(2, 2) + shift
                clipped = ends.clip(low, high)
                seen = (clipped == ends).all(axis=1, keepdims=True)
                if (clipped[0] < clipped[1]).all():
                    expected[number, row] = clipped.ravel(), np.hstack([ends, [[2], [2]]]) * seen
        assert_same([canvas], [padded[50:100, 50:110]])
        [(x, y)] = set.intersection(*meetings)
        assert (15 <= x < 45, 12 <= y < 38) == (True, True)
        assert sorted(map(tuple, objects[1])) == sorted(expected)
        for box, label, keypoints in zip(*objects, strict=True):
            assert_near([box, keypoints], expected[tuple(label)], 1e-4)
    assert sum(map(len, outputs[1])) > 40


def test_mosaic_keeps_the_format_of_the_boxes(apply):
    args = {"size": 12, "center_range": (0.5, 0.5), "format": "xywh"}
    _, boxes = apply("mosaic", [noise(8, 8)], [np.array([[1, 3, 4, 2]])], **args)
    expected = [[0, 1, 3, 2], [7, 1, 4, 2], [0, 9, 3, 2], [7, 9, 4, 2]]
    assert_same(boxes, [np.array(expected, "float32")])


def test_mosaic_draws_evenly():
    images = [np.full((2, 2), k % 5, "uint8") for k in range(2000)]
    got = np.array(capi.apply("mosaic", images, size=8, fill_value=9))
    centres, corners, partners = collections.Counter(), np.zeros(4), np.zeros(5)
    for k, canvas in enumerate(got):
        y, x = np.argwhere(canvas != 9).min(axis=0) + 2
        centres[y, x] += 1
        four = canvas[y - 1 : y + 1, x - 1 : x + 1].ravel()
        corners += four == k % 5
        partners += np.bincount((four.astype(int) - k) % 5, minlength=5)
    assert sorted(centres) == [(y, x) for y in range(2, 6) for x in range(2, 6)]
    assert_near([list(centres.values())], [[125] * 16], 45)
    assert_near([corners, partners], [[800] * 4, [3200, 1200, 1200, 1200, 1200]], 130)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_short_batch_repeats_its_images(apply, count):
    images = [np.full((4, 4), k, "uint8") for k in range(count)]
    for canvas in apply("mosaic", images, size=8, center_range=(0.5, 0.5)):
        assert set(canvas.ravel()) == set(range(count))


def test_a_mask_follows_and_a_skipped_sample_is_in_no_mosaic(device):
    images = numbered(9)
    images[4] = np.full((2, 2, 3), 99, "int16")
    graph = capi.Graph(batch_size=9, num_threads=2, on_error="skip", skip_unfit=True)
    image, mask = (graph.add("external_source", name=name, device=device) for name in "xy")
    outputs = [graph.add("mosaic", image, size=48, fill_value=0)]
    outputs.append(graph.add("mosaic", mask, size=48, fill_value=0, repeat_draws=True))
    pipeline = graph.build(*outputs, graph.add("crop", image, crop=5))
    pipeline.feed("x", images)
    pipeline.feed("y", [np.ascontiguousarray(image[..., 0]) for image in images])
    canvases, masks, _ = pipeline.run()
    assert len(canvases) == 8
    assert 99 not in np.array(canvases)[..., 0]
    assert_same(masks, [canvas[..., 0] for canvas in canvases])


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([np.ones((2, 3))], "the boxes have the shape"),
        ([np.full((1, 4), np.nan)], "box 0 holds a number that is not finite"),
        ([np.ones((2, 4)), np.ones(3)], "labels.*each of the 2 boxes"),
        ([np.ones((2, 4)), np.ones(2), np.ones((2, 5, 4))], "expected N x K x 2"),
    ],
)
def test_mosaic_refuses_malformed_objects(apply, objects, message):
    with refuses(f"sample 0.*{message}"):
        apply("mosaic", [noise(4, 4, 3)], *([each] for each in objects), size=8)
