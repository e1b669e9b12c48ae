"""`clahe` against the method in NumPy. tests/frameworks compares it with OpenCV."""

import numpy as np
import pytest
from scipy import ndimage

from augment_support import assert_layout_is_immaterial, mixed_batch, real_photos, small_photo
from references import assert_near, assert_same, noise, refuses

GRID = {"tiles_x": 5, "tiles_y": 3, "clip_limit": 2.5}


def table_of(tile, clip_limit):
    counts = np.bincount(tile.ravel(), minlength=256)
    if clip_limit:
        clipped = counts.clip(max=max(1, int(clip_limit * tile.size / 256)))
        share, rest = divmod(tile.size - clipped.sum(), 256)
        counts = clipped + share
        counts[:: 256 // max(rest, 1)][:rest] += 1
    return np.rint(counts.cumsum().astype("float32") * (np.float32(255) / np.float32(tile.size)))


def equalized(plane, tiles_x, tiles_y, clip_limit):
    if plane.size == 0:
        return plane
    wide, rests = plane, np.remainder(plane.shape, (tiles_y, tiles_x))
    if rests.any():
        wide = np.pad(plane, [(0, tiles_y - rests[0]), (0, tiles_x - rests[1])], "reflect")
    rows = np.split(wide, tiles_y)
    tables = [[table_of(tile, clip_limit) for tile in np.split(row, tiles_x, 1)] for row in rows]
    y, x = np.indices(plane.shape)
    places = [y * tiles_y / wide.shape[0] - 0.5, x * tiles_x / wide.shape[1] - 0.5, plane]
    return ndimage.map_coordinates(np.array(tables), places, order=1, mode="nearest")


@pytest.mark.parametrize(
    "grid",
    [GRID, {**GRID, "clip_limit": 0}, {"tiles_x": 1, "tiles_y": 1, "clip_limit": 1e30}],
)
def test_each_channel(apply, grid):
    images = [*mixed_batch((2,)), noise(30, 40, 2), noise(31, 40, 2), small_photo()[..., :2]]
    reference = {**grid, "clip_limit": min(grid["clip_limit"], 256)}
    exact = [np.dstack([equalized(i[..., c], **reference) for c in (0, 1)]) for i in images]
    assert_near(apply("clahe", images, luma_only=False, **grid), exact, 0.501)


def lab_of(image):
    """With L from 0 to 255."""
    linear = np.where(image <= 10, image / 255 / 12.92, ((image / 255 + 0.055) / 1.055) ** 2.4)
    matrix = np.array([[4124, 3576, 1804], [2127, 7152, 722], [193, 1192, 9502]])
    xyz = linear @ (matrix.T / matrix.sum(1))
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), xyz * 7.787 + 16 / 116), 2, 0)
    return (116 * y - 16) * 2.55, 500 * (x - y), 200 * (y - z)


def test_real_photos_keep_their_colours(apply, data_folder):
    photos = real_photos(data_folder)
    for got, photo in zip(apply("clahe", photos, **GRID), photos, strict=True):
        lightness, *color = lab_of(photo)
        expected = equalized(np.rint(lightness).astype("uint8"), **GRID), *color
        within_gamut = ((got > 0) & (got < 255)).all(2)
        errors = np.abs(np.subtract(lab_of(got), expected))[:, within_gamut].mean(1)
        # OpenCV's lightness is coarse in the shadows, which equalizing magnifies.
        assert errors[0] < np.abs(expected[0] - lightness).mean() / 5
        assert errors[1:].max() < 0.7


def test_gray_needs_no_channel_axis_and_frames_go_one_by_one(apply):
    gray = small_photo()[..., :1]
    assert_same(apply("clahe", [gray[..., 0]], **GRID), [apply("clahe", [gray], **GRID)[0][..., 0]])
    assert_layout_is_immaterial(apply, "clahe", "FHWC", **GRID)


def test_the_limit_on_tiles_counts_frames_and_channels(apply):
    finest = {"tiles_x": 256, "tiles_y": 256, "clip_limit": 2}
    for shape, luma_only, count in [((65, 1, 1, 3), True, 65), ((2, 1, 1, 40), False, 80)]:
        with refuses(f"65536 tiles in each of {count} channels.*limit is 4194304"):
            apply("clahe", [noise(*shape)], layout="FHWC", luma_only=luma_only, **finest)
    (frames,) = apply("clahe", [noise(65, 9, 9, 3)], layout="FHWC", **GRID)
    assert frames.shape == (65, 9, 9, 3)


def test_mistakes(apply):
    with refuses("4 channels, expected 1 or 3 unless 'luma_only' is false"):
        apply("clahe", [noise(9, 9, 4)], **GRID)
    with refuses("uint16, expected uint8"):
        apply("clahe", [noise(9, 9, dtype="uint16")], **GRID)
    with refuses("expected HW, HWC or FHWC"):
        apply("clahe", [noise(3, 9, 9)], layout="CHW", **GRID)
