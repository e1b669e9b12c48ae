"""boxes.draw and segmentation.draw."""

import numpy as np
from PIL import Image, ImageDraw

from capi import Samples
from references import assert_near, assert_same, noise, refuses

BLACK = np.zeros((60, 100, 3), "uint8")


def test_outlines_are_those_that_pillow_draws(apply):
    boxes = np.float32([[10, 20, 50, 45], [70, -9, 130, 30], [200, 0, 300, 9], [np.nan] * 4])
    expected = Image.new("L", (100, 60))
    for left, top, right, bottom in boxes[:3]:
        ImageDraw.Draw(expected).rectangle([left, top, right - 1, bottom - 1], outline=1)
    (got,) = apply("boxes.draw", [BLACK], [boxes])
    assert_same([got.any(2)], [np.asarray(expected, bool)])
    assert got[20, 10].tolist() != got[29, 70].tolist()
    relative = np.float32([[0.1, 20 / 60, 0.4, 25 / 60], [0.7, -0.15, 0.6, 0.65]])
    assert_same(apply("boxes.draw", [BLACK], [relative], format="xywh", relative=True), [got])


def test_a_caption_shows_the_name_or_else_the_number(apply):
    boxes, labels = [np.float32([[10, 20, 50, 45]])] * 2, [np.int32([1]), np.int32([17])]
    got = apply("boxes.draw", [BLACK] * 2, boxes, labels, class_names=["none", "Hi"])
    rows = [
        ["".join(" #"[not pixel.any()] for pixel in row[10:19]) for row in image[14:19]]
        for image in got
    ]
    assert rows[0] == [" # # ### ", " # #  #  ", " ###  #  ", " # #  #  ", " # # ### "]
    assert rows[1] == ["  #  ### ", " ##    # ", "  #    # ", "  #   #  ", " ###  #  "]


def test_visible_points_are_dots(apply):
    (got,) = apply("boxes.draw", [BLACK], [np.float32([[[30, 10, 2], [50, 50, 0], [1e9, 5, 2]]])])
    assert np.argwhere(got.any(2)).tolist() == [[9, 29], [9, 30], [10, 29], [10, 30]]


def test_a_mask_has_the_colour_of_its_box(apply):
    image, labels = noise(60, 100, 3), np.zeros((60, 100, 1), "int32")
    labels[20:45, 10:50], labels[:5] = 2, 3
    (outlined,) = apply("boxes.draw", [image], [np.float32([[10, 20, 50, 45]])], [np.int32([2])])
    expected = np.where(labels == 2, image * 0.75 + outlined[44, 49] * 0.25, image)
    (got,) = apply("segmentation.draw", [image], [labels], opacity=0.25)
    assert_near([got[5:]], [expected[5:]], 0.5)
    planes = np.stack([labels[..., 0] == label for label in (1, 2, 3)])
    assert_same(apply("segmentation.draw", [image], [planes], opacity=0.25), [got])
    assert_same(apply("segmentation.draw", [image], [planes[:0]]), [image])


def test_normalized_and_gray_images_become_rgb(apply):
    image, none = noise(9, 7, 3), [np.zeros((0, 4), "float32")]
    mean, std = (120, 110, 100), (50, 60, 70)
    planar = Samples([np.float32((image - np.array(mean)) / std).transpose(2, 0, 1).copy()], "CHW")
    assert_same(apply("boxes.draw", planar, none, mean=mean, std=std), [image])
    assert_same(apply("boxes.draw", [image[..., 0].copy()], none), [image[..., [0, 0, 0]]])
    with refuses("the images are float32, so argument 'std' is required"):
        apply("boxes.draw", planar, none)


def test_targets_that_do_not_fit_are_refused(apply):
    with refuses("sample 1: the mask has the shape .* a height of 60 and a width of 100"):
        apply("segmentation.draw", [BLACK] * 2, [noise(60, 100), noise(100, 60)])
    with refuses("sample 0: there are 2 labels, expected one for each of the 1 boxes"):
        apply("boxes.draw", [BLACK], [np.float32([[1, 2, 30, 40]])], [np.arange(2)])
