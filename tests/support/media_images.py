"""Checks that the media module's image formats share."""

import io

import numpy as np
from PIL import Image, ImageOps

import capi
from references import assert_near, assert_same, refuses


def check_image(data, device):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    file = np.frombuffer(data, np.uint8)
    got = capi.apply("decoders.image", [file], device=device, output_type="any_data")
    assert_near(got, [np.atleast_3d(np.asarray(image))], 2)
    assert_same(capi.apply("peek_image_shape", [file]), [np.array([*got[0].shape[:2], 3])])


def check_cut(data, name):
    data = np.frombuffer(bytes(data), np.uint8)
    for length in (40, len(data) * 9 // 10):
        with refuses(f"cannot decode the {name}") as refusal:
            capi.apply("decoders.image", [data[:length]])
        assert refusal.value.status == capi.BAD_DATA
