"""`filter`, `laplacian`, `dilate`, `erode` and `median_blur` against SciPy and NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal, special

from augment_support import (
    LAYOUTS,
    assert_layout_is_immaterial,
    assert_rounded,
    mixed_batch,
    real_photos,
    values_of,
)
from capi import Samples
from pipelines import in_child
from references import DTYPES, assert_same, noise, refuses

# NumPy's names for the borders.
PADDING = {
    "reflect_101": "reflect",
    "reflect_1001": "symmetric",
    "reflect": "symmetric",
    "wrap": "wrap",
    "clamp": "edge",
    "replicate": "edge",
    "constant": "constant",
}


def padded(array, taps, anchor=None, border="reflect_101", **args):
    """With room for a window over its first axes."""
    anchor = anchor or [size // 2 for size in taps]
    margins = [(before, size - 1 - before) for size, before in zip(taps, anchor, strict=True)]
    return np.pad(array, margins + [(0, 0)] * (array.ndim - len(taps)), PADDING[border], **args)


def correlated(array, weights, **args):
    if array.size == 0:
        return array.astype(float)
    wide = padded(array.astype(float), weights.shape, **args)
    return signal.correlate(wide, weights[(..., *[None] * (array.ndim - weights.ndim))], "valid")


def weights_of(*shape):
    weights = noise(*shape, dtype="float32") + 100
    return weights / np.abs(weights).sum()


@pytest.mark.parametrize("border", ["reflect_101", "reflect_1001", "wrap", "clamp", "constant"])
@pytest.mark.parametrize(("shape", "anchor"), [((3, 3), None), ((4, 7), None), ((6, 2), (5, 0))])
def test_filter_is_a_correlation(apply, border, shape, anchor):
    images = mixed_batch()
    filters = [weights_of(*shape) for _ in images]
    got = apply("filter", images, filters, border=border, anchor=anchor or -1)
    pairs = zip(images, filters, strict=True)
    assert_rounded(got, [correlated(*pair, anchor=anchor, border=border) for pair in pairs], 255)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_filter_takes_any_type(apply, dtype):
    images, weights = Samples([noise(13, 17, 2, dtype=dtype)], dtype=dtype), weights_of(3, 4)
    values = values_of(images[0], dtype)
    exact, scale = [correlated(values, weights)], np.abs(values).max()
    assert_rounded(apply("filter", images, [weights]), exact, scale)
    assert_rounded(apply("filter", images, [weights], dtype="float32"), exact, scale)


@pytest.mark.parametrize("layout", ["", "DHWC", "CDHW", "FDHWC"])
def test_filter_on_volumes(apply, layout):
    volume, weights = noise(7, 9, 70, 2), weights_of(4, 3, 5)
    exact = correlated(volume, weights, border="constant", constant_values=77)

    def arranged(array):
        return array.transpose(3, 0, 1, 2) if layout == "CDHW" else array[(None,) * ("F" in layout)]

    inputs = Samples([arranged(volume)], layout), [weights]
    assert_rounded(apply("filter", *inputs, [np.uint8(77)], border="constant"), [arranged(exact)])
    assert_rounded(apply("filter", *inputs, mode="valid"), [arranged(exact[2:-1, 1:-1, 2:-2])])


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
@pytest.mark.parametrize("anchors", [None, [(0, 0), (2, 1), (1, 3)]])
def test_a_filter_and_a_fill_value_for_each_frame(apply, layout, anchors):
    if anchors and layout == "CFHW":
        pytest.skip("arguments per frame need frames first")
    clip, weights, fills = noise(3, 8, 9, 2), weights_of(3, 3, 4) * 3, np.array([0, 99, 200])
    exact = [
        correlated(frame, own, anchor=anchor, border="constant", constant_values=fill)
        for frame, own, anchor, fill in zip(
            clip, weights, anchors or [None] * 3, fills, strict=True
        )
    ]
    got = apply(
        "filter",
        Samples([np.einsum(f"FHWC->{layout}", clip)], layout),
        Samples([weights], "F**"),
        Samples([fills], "F"),
        border="constant",
        anchor=Samples([anchors], "F*") if anchors else -1,
    )
    assert_rounded(got, [np.einsum(f"FHWC->{layout}", np.stack(exact))])


def sobel_laplacian(array, windows, smoothing=None, scales=None):
    """The result over the first axes, and how large its terms are. No scales normalize it."""

    def binomial(size):
        return special.comb(size - 1, range(size))

    total, largest = 0, 0
    for axis, size in enumerate(windows):
        weights = np.ones(())
        for other in range(len(windows)):
            own = binomial(smoothing[other] if smoothing else size)
            if other == axis:
                own = np.convolve(binomial(size - 2), [1, -2, 1])
            weights = np.multiply.outer(weights, own)
        weights *= scales[axis] if scales else 2.0 ** (len(windows) + 2 - sum(weights.shape))
        total += correlated(array, weights)
        largest += 255 * np.abs(weights).sum()
    return total, largest


@pytest.mark.parametrize(
    ("windows", "smoothing", "scales"),
    [
        ((3, 3), None, (1, 1)),
        ((3, 5), None, None),
        ((7, 3), (1, 5), (2, -0.5)),
        ((23, 9), (1, 1), (1, 1)),
        ((11, 11), None, None),
        ((3, 3, 3), None, (1, 2, 3)),
        ((5, 3, 7), None, None),
        ((5, 5, 5), (3, 1, 7), (1, 2, 3)),
        ((9,), None, None),
    ],
)
def test_laplacian(apply, windows, smoothing, scales):
    arrays = mixed_batch((2,))
    if len(windows) != 2:
        arrays = [noise(*size[: len(windows)], 2) for size in [(6, 13, 40), (1, 2, 1)]]
    args = {"scale": scales} if scales else {"normalized_kernel": True}
    args |= {"smoothing_size": smoothing} if smoothing else {}
    args |= {"window_size": windows, "layout": "DHW"[-len(windows) :] + "C"}
    exact, sizes = zip(
        *(sobel_laplacian(a, windows, smoothing, scales) for a in arrays), strict=True
    )
    assert_rounded(apply("laplacian", arrays, dtype="float32", **args), exact, sizes[0])
    assert_rounded(apply("laplacian", arrays, **args), exact, sizes[0])


def test_a_normalized_laplacian_is_the_second_derivative(apply):
    y, x = np.mgrid[:20, :20].astype("float32")
    for size in (3, 9):
        [got] = apply("laplacian", [x * x + 3 * y * y], window_size=size, normalized_kernel=True)
        assert (got[4:-4, 4:-4] == 8).all()


def picked(function, image, size, anchor=None, border="replicate"):
    """`size` and `anchor` have the width first."""
    if image.size == 0:
        return image
    wide = padded(image, size[::-1], anchor and anchor[::-1], border)
    return function(sliding_window_view(wide, size[::-1], (0, 1)), axis=(-2, -1))


def median(windows, axis):
    assert axis == (-2, -1)
    flat = windows.reshape(*windows.shape[:-2], -1)
    return np.sort(flat)[..., flat.shape[-1] // 2]


PICKS = {"dilate": np.max, "erode": np.min, "median_blur": median}


@pytest.mark.parametrize("op", ["dilate", "erode"])
@pytest.mark.parametrize("border", ["replicate", "reflect", "reflect_101", "wrap"])
@pytest.mark.parametrize(("size", "anchor"), [((3, 3), None), ((2, 5), (0, 4)), ((8, 5), (7, 1))])
def test_morphology(apply, op, border, size, anchor):
    images = mixed_batch()
    got = apply(op, images, mask_size=size, anchor=anchor or -1, border_mode=border)
    assert_same(got, [picked(PICKS[op], image, size, anchor, border) for image in images])


def test_a_constant_border_does_not_count(apply):
    image = -np.abs(noise(9, 8, dtype="float32"))
    wide = np.pad(image, 2, constant_values=-np.inf)
    assert_same(
        apply("dilate", [image], mask_size=5), [sliding_window_view(wide, (5, 5)).max((2, 3))]
    )


def test_iterations_repeat_it(apply):
    images = expected = [noise(40, 37, 3)]
    for count in range(4):
        assert_same(apply("erode", images, mask_size=(4, 3), iterations=count), expected)
        expected = [picked(np.min, expected[0], (4, 3))]


@pytest.mark.parametrize("size", [(3, 3), (1, 1), (5, 5), (7, 1), (3, 9), (15, 17), (17, 17)])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_median(apply, size, channels):
    images = [image[:200, :200] for image in mixed_batch(channels)]
    got = apply("median_blur", images, window_size=size)
    assert_same(got, [picked(median, image, size) for image in images])


@pytest.mark.parametrize("dtype", DTYPES)
def test_ranks_are_exact_in_any_type(apply, dtype):
    images = Samples([noise(11, 37, 2, dtype=dtype)], dtype=dtype)

    def comparable(array):
        return values_of(array, dtype) if dtype == "bfloat16" else array

    for op, function in PICKS.items():
        for size in [(3, 3), (5, 7)]:
            [got] = apply(
                op, images, **{"window_size" if function is median else "mask_size": size}
            )
            assert_same([comparable(got)], [picked(function, comparable(images[0]), size)])


def test_the_largest_windows(apply):
    image = noise(3, 4, 2)
    for each in (image, image.astype("uint16")):
        assert_same(
            apply("median_blur", [each], window_size=255), [picked(median, each, (255, 255))]
        )
    assert (apply("dilate", [image], mask_size=8191)[0] == image.max((0, 1))).all()


def test_real_photos(apply, data_folder):
    photos, weights = real_photos(data_folder), weights_of(5, 5)
    got = apply("filter", photos, [weights] * len(photos))
    assert_rounded(got, [correlated(photo, weights) for photo in photos], 255)
    got = apply("laplacian", photos, dtype="float32")
    assert_rounded(got, [sobel_laplacian(photo, (3, 3), None, (1, 1))[0] for photo in photos])
    for op, function in PICKS.items():
        assert_same(apply(op, photos), [picked(function, photo, (3, 3)) for photo in photos])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("laplacian", {"window_size": 9, "scale": 1e-4}),
        ("erode", {"mask_size": 5}),
        ("median_blur", {}),
    ],
)
def test_layouts(apply, op, args, layout):
    assert_layout_is_immaterial(apply, op, layout, **args)


def test_a_window_for_each_frame(apply):
    clip, sizes = noise(3, 9, 8, 3), [(1, 3), (5, 5), (3, 1)]
    [got] = apply("median_blur", [clip], layout="FHWC", window_size=Samples([sizes], "F*"))
    assert_same(got, [picked(median, *pair) for pair in zip(clip, sizes, strict=True)])


@pytest.mark.parametrize(
    ("op", "inputs", "args", "message"),
    [
        ("filter", [np.ones((3, 3))], {"anchor": (1, 3)}, "'anchor' is .* within the filter"),
        ("filter", [np.ones((3, 3))], {"anchor": (1, 1, 1)}, "'anchor' has 3 values"),
        ("filter", [np.ones((7, 3))], {"mode": "valid"}, "expected room for the filter"),
        ("filter", [np.ones((0, 3))], {}, "expected from 1 to 65536 weights"),
        ("filter", [np.ones((257, 256))], {}, "expected from 1 to 65536 weights"),
        ("filter", [np.ones(3)], {}, "the filter has rank 1"),
        ("filter", [np.ones((3, 3)), np.ones(2)], {"border": "constant"}, "expected one number"),
        ("laplacian", [], {"window_size": 4}, "'window_size' is 4, expected an odd"),
        ("laplacian", [], {"smoothing_size": (1, 2)}, "'smoothing_size' is 2, expected an odd"),
        ("laplacian", [], {"scale": (1, 2, 3)}, "'scale' has 3 values"),
        ("laplacian", [], {"scale": 2, "normalized_kernel": True}, "'scale' cannot be given"),
        ("laplacian", [], {"layout": "HCW"}, "channels first or last"),
        ("dilate", [], {"anchor": (3, 0)}, "'anchor' holds 3"),
        ("dilate", [], {"iterations": 5000}, "a mask of 10001 pixels"),
        ("erode", [], {"layout": "DHW"}, "expected images"),
        ("erode", [], {"layout": "WHC"}, "layout 'WHC', expected images"),
        ("water", [], {"layout": "WHC"}, "layout 'WHC', expected images"),
        ("median_blur", [], {"window_size": (3, 2)}, "expected an odd number"),
    ],
)
def test_mistakes(apply, op, inputs, args, message):
    with refuses(message):
        apply(op, [noise(6, 7, 3)], *([array] for array in inputs), **args)


@pytest.mark.parametrize(
    "call",
    [
        "median_blur(x, window_size=255)",
        "filter(x, np.ones((256, 256), 'float32'))",
        "dilate(x, mask_size=8191)",
    ],
)
def test_closing_does_not_wait_for_a_sample_that_takes_long(call):
    printed = in_child(f"""
        pipe = fl.Pipeline(batch_size=1, num_threads=1)
        with pipe:
            x = fn.external_source(name="x")
            pipe.set_outputs(fn.{call})
        pipe.feed_input("x", [np.zeros((10000, 500))])
        try:
            pipe.run(timeout=0.5)
        except TimeoutError:
            signal.alarm(5)
            pipe.close()
            print("closed")
        """)
    assert printed == ["closed"]
