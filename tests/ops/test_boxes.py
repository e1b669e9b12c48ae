"""boxes.transform, boxes.sanitize, boxes.select and boxes.convert."""

import numpy as np
import pytest
from PIL import Image

import capi
import feedline as fl
from box_support import annotation, random_boxes, write_coco
from capi import Samples
from feedline import fn
from references import assert_near, assert_same, noise, refuses
from seeds import RNG

HEIGHT, WIDTH = SHAPE = (120, 200)
FORMATS = ["xyxy", "xywh", "cxcywh"]
MIRROR = np.float32([[-1, 0, WIDTH], [0, 1, 0]])
NONE = np.zeros((0, 4), "float32")


def in_format(boxes, name):
    start, end = boxes[:, :2], boxes[:, 2:]
    pairs = {"xyxy": (start, end), "xywh": (start, end - start)}
    return np.hstack(pairs.get(name, ((start + end) / 2, end - start)))


def moved(points, matrix):
    return points @ matrix[:, :2].T + matrix[:, 2]


@pytest.mark.parametrize("name", FORMATS)
def test_a_box_becomes_the_box_around_its_corners_under_all_the_matrices(name):
    boxes = random_boxes(9, WIDTH, HEIGHT)
    first, second = RNG.uniform(-2, 2, (2, 2, 3)) * (1, 1, 50)
    corners = moved(moved(boxes[:, [[0, 1], [2, 1], [0, 3], [2, 3]]], first), second)
    expected = np.hstack([corners.min(1), corners.max(1)])
    inputs = [in_format(boxes, name), NONE], [first] * 2, [second] * 2
    got = capi.apply("boxes.transform", *inputs, format=name)
    assert_near(got, [in_format(expected, name), NONE], 1e-3)
    got = capi.apply("boxes.transform", *inputs, format=name, shape=(*SHAPE, 3))
    assert_near(got, [in_format(expected.clip(0, (WIDTH, HEIGHT) * 2), name), NONE], 1e-3)


def test_keypoints_keep_their_sides_and_lose_their_visibility_outside_the_image():
    person = np.float32([[[10, 20, 2], [30, 5, 1], [0, 0, 0], [-4, 9, 2]]])
    args = {"shape": SHAPE, "mirrored_order": [0, 2, 1, 3]}
    got = capi.apply("boxes.transform", [person] * 2, [MIRROR, np.eye(2, 3, dtype="f4")], **args)
    assert got[0].tolist() == [[[190, 20, 2], [0, 0, 0], [170, 5, 1], [0, 0, 0]]]
    assert got[1].tolist() == [[[10, 20, 2], [30, 5, 1], [0, 0, 0], [0, 0, 0]]]
    vertices = capi.apply("boxes.transform", [person[0, :, :2]], [MIRROR], shape=SHAPE)
    assert vertices[0].tolist() == [[190, 20], [170, 5], [200, 0], [204, 9]]


@fl.pipeline_def(batch_size=16, num_threads=2)
def through_a_chain(path, device):
    reading = {"ltrb": True, "instance_masks": True, "keypoints": True}
    files, boxes, labels, masks, points = fn.readers.coco(annotations_file=path, **reading)
    images, masks = fn.decoders.image(files, device=device), fn.copy(masks, device=device)
    matrices, coin = [], fn.random.coin_flip
    for step, args in [
        (fn.rotate, {"angle": 90 * fn.random.uniform(values=[0, 1, 2, 3]), "interp_type": "nn"}),
        (fn.resize, {"size": (150, 170), "interp_type": "nn"}),
        (fn.flip, {"horizontal": coin(), "vertical": coin()}),
        (fn.crop, {"crop": (150, 80), "crop_pos_x": fn.random.uniform(range=[0, 1])}),
    ]:
        (images, matrix), masks = step(images, return_matrix=True, **args), step(masks, **args)
        matrices.append(matrix)
    shape = images.shape()
    boxes, labels, masks, kept = fn.boxes.sanitize(
        fn.boxes.transform(boxes, *matrices), labels, masks, shape=shape, return_indices=True
    )
    points = fn.boxes.transform(fn.boxes.select(points, kept), *matrices, shape=shape)
    return images, boxes, labels, masks, points


def test_targets_stay_on_their_objects_through_exif_and_a_chain_of_operators(device, tmp_path):
    places = {9: (5, 8, 30, 20), 4: (70, 50, 40, 25)}
    objects = [
        annotation(i, category, (x, y, w, h), keypoints=[x + 4, y + 5, 2])
        for i in range(16)
        for category, (x, y, w, h) in places.items()
    ]
    path, _ = write_coco(tmp_path, dict.fromkeys(range(16), (120, 80)), objects)
    stored, exif = Image.new("L", (120, 80)), Image.Exif()
    for label, (x, y, w, h) in enumerate(places.values(), 1):
        stored.paste(label, (x, y, x + w, y + h))
    for i in range(16):
        exif[0x0112] = (1, 5, 6, 7, 8)[i % 5]
        stored.save(tmp_path / f"{i}.png", exif=exif)
    outputs = [capi.fetch(output) for output in through_a_chain(path, device).run()]
    assert {len(labels) for labels in outputs[2]} >= {1, 2}
    for image, *targets in zip(*outputs, strict=True):
        for box, label, mask, ((x, y, visibility),) in zip(*targets, strict=True):
            ys, xs = np.nonzero(mask)
            assert_same([mask == 1], [image[..., 0] == label])
            assert_near([box], [[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]], 0.51)
            assert visibility == 0 or mask[int(y), min(int(x), 79)]


def torchvision_steps():
    """Pairs of a function of torchvision's and its matrix."""
    steps = pytest.importorskip("torchvision.transforms.v2.functional")
    cos, sin = np.cos(np.radians(25)), np.sin(np.radians(25))
    turn = np.array([[cos, sin], [-sin, cos]])
    centre = np.array([WIDTH, HEIGHT]) / 2
    return [
        (lambda x: steps.resize(x, [90, 333]), [[333 / WIDTH, 0, 0], [0, 90 / HEIGHT, 0]]),
        (lambda x: steps.crop(x, 10, 30, 70, 90), [[1, 0, -30], [0, 1, -10]]),
        (lambda x: steps.pad(x, [3, 5, 7, 9]), [[1, 0, 3], [0, 1, 5]]),
        (lambda x: steps.rotate(x, 25), np.column_stack([turn, centre - turn @ centre])),
        (steps.horizontal_flip, MIRROR),
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_boxes_move_as_in_torchvision(name):
    tensors = pytest.importorskip("torchvision.tv_tensors")
    boxes = in_format(random_boxes(30, WIDTH, HEIGHT), name)
    for step, matrix in torchvision_steps():
        expected = step(tensors.BoundingBoxes(boxes, format=name, canvas_size=SHAPE))
        args = {"format": name, "shape": expected.canvas_size}
        got = capi.apply("boxes.transform", [boxes], [np.float32(matrix)], **args)
        assert_near(got, [expected.numpy()], 0.01)


def test_points_move_as_in_torchvision():
    tensors = pytest.importorskip("torchvision.tv_tensors")
    points = np.float32(RNG.uniform((70, 40), (110, 70), (3, 17, 2)))
    for step, matrix in torchvision_steps():
        expected = step(tensors.KeyPoints(points, canvas_size=SHAPE)).numpy()
        # To mirror a point, and only then, torchvision takes it for a pixel's index.
        expected[..., 0] += matrix is MIRROR
        assert_near(capi.apply("boxes.transform", [points], [np.float32(matrix)]), [expected], 0.01)


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_converting(source, target):
    boxes, sides = random_boxes(6, WIDTH, HEIGHT), (WIDTH, HEIGHT) * 2
    given, expected = in_format(boxes, source), in_format(boxes, target)

    def convert(sample, **args):
        return capi.apply("boxes.convert", [sample], in_format=source, out_format=target, **args)

    assert_near(convert(given), [expected], 1e-4)
    assert_near(convert(given, out_relative=True, shape=SHAPE), [expected / sides], 1e-6)
    planar = {"shape": (3, *SHAPE), "shape_layout": "CHW"}
    assert_near(convert(given / sides, in_relative=True, **planar), [expected], 1e-4)


def test_sanitizing_drops_labels_and_masks_with_their_boxes(apply):
    boxes = np.float32(
        [
            [10, 10, 50, 50],
            [190, 100, 230, 140],  # An eighth of it is in the image.
            [210, 10, 250, 50],
            [30, 30, 30, 60],
            [np.nan, 0, 9, 9],
            [0, 0, WIDTH, HEIGHT],
        ]
    )
    labels, masks = np.arange(6) * 10, noise(6, *SHAPE)
    inputs = [boxes, NONE], [labels, labels[:0]], Samples([masks, masks[:0]], "CHW")
    got = apply("boxes.sanitize", *inputs, shape=SHAPE, return_indices=True)
    clipped = np.float32([boxes[0], [190, 100, 200, 120], boxes[5]])
    kept = np.int32([0, 1, 5])
    for output, expected in zip(got, [clipped, labels[kept], masks[kept], kept], strict=True):
        assert_same(output, [expected, expected[:0]])
    assert got[2].layout == "CHW"
    for args in ({"clip": False}, {"min_visibility": 0.13}, {"min_size": 11}, {"min_area": 201}):
        assert apply("boxes.sanitize", *inputs, shape=SHAPE, **args)[1][0].tolist() == [0, 50]


def test_sanitizing_keeps_what_torchvision_keeps():
    steps = pytest.importorskip("torchvision.transforms.v2.functional")
    tensors = pytest.importorskip("torchvision.tv_tensors")
    boxes = random_boxes(300, WIDTH * 1.4, HEIGHT * 1.4) - 20
    given = tensors.BoundingBoxes(boxes, format="xyxy", canvas_size=SHAPE)
    limits = {"min_size": 15, "min_area": 900}
    for clip, source in [(False, given), (True, steps.clamp_bounding_boxes(given))]:
        expected, valid = steps.sanitize_bounding_boxes(source, **limits)
        args = {"shape": SHAPE, "clip": clip, "return_indices": True, **limits}
        got, indices = capi.apply("boxes.sanitize", [boxes], **args)
        assert_near(got, [expected.numpy()], 0.01)
        assert indices[0].tolist() == np.flatnonzero(valid).tolist()


def test_selecting(apply):
    data = [noise(5, 17, 3, dtype="float32"), noise(0, 17, 3, dtype="float32")]
    indices = [np.array([4, 0, 4]), np.array([], int)]
    assert_same(apply("boxes.select", data, indices), [data[0][[4, 0, 4]], data[1]])
    with refuses("sample 0: the index 5 names none of the 5 objects"):
        apply("boxes.select", data, [np.array([5]), indices[1]])


def test_what_does_not_fit_is_refused_with_its_sample():
    boxes, labels = [random_boxes(2, WIDTH, HEIGHT)] * 2, [np.arange(2)] * 2
    with refuses(r"sample 1: the labels have the shape \(3\), expected one for each of the 2"):
        capi.apply("boxes.sanitize", boxes, [np.arange(2), np.arange(3)], shape=SHAPE)
    masks = Samples([noise(2, *SHAPE), noise(2, WIDTH, HEIGHT)], "CHW")
    with refuses("sample 1: the masks have .* the image has a height of 120 and a width of 200"):
        capi.apply("boxes.sanitize", boxes, labels, masks, shape=SHAPE)
    with refuses("sample 1: the boxes have the shape .* expected 4 numbers"):
        capi.apply("boxes.convert", [boxes[0], np.ones((4, 5), "float32")])
    with refuses("sample 0: matrix 0 has the shape"):
        capi.apply("boxes.transform", boxes, [np.eye(3)] * 2)
    with refuses("name its axes with 'shape_layout'"):
        capi.apply("boxes.sanitize", boxes, shape=(3, *SHAPE))
    with refuses("'shape' is required to convert"):
        capi.apply("boxes.convert", boxes, out_relative=True)
    with refuses("'mirrored_order' must hold each number from 0 to 1 once"):
        capi.apply("boxes.transform", boxes, [MIRROR] * 2, mirrored_order=[1, 1])


@pytest.mark.parametrize(
    ("box", "advice"), [([50, 60, 20, 20], "format='xywh'"), ([0.1, 0.2, 0.5, 0.6], "in_relative")]
)
def test_boxes_in_other_terms_give_a_warning(box, advice):
    @fl.pipeline_def(batch_size=1, num_threads=1)
    def sanitized():
        return fn.boxes.sanitize(fl.types.Constant(np.float32([box])), shape=SHAPE)

    with pytest.warns(fl.Warning, match=advice):
        sanitized().run()
