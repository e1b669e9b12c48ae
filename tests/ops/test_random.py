"""The generator, the operators `random.*` and `random_resized_crop`."""

import itertools
import math
import zlib

import numpy as np
import pytest

from capi import Graph, Samples, fetch
from philox import philox, philox64
from references import (
    AWKWARD,
    DTYPES,
    assert_same,
    noise,
    numpy_cast,
    photo,
    pillow_resize,
    refuses,
)


class Draws:
    """What the library draws for one sample in the first epoch."""

    def __init__(self, seed, ordinal, position):
        key = philox64(seed, ordinal, 0)
        self.bits = (philox64(key, position, index) for index in itertools.count())

    def uniform(self, low=0, high=1):
        return low + (high - low) * ((next(self.bits) >> 11) / 2**53)

    def below(self, count):
        return next(self.bits) % count


def window(draws, height, width, area=(0.08, 1), ratio=(3 / 4, 4 / 3)):
    """Top, left, height and width by torchvision's rules."""
    for _ in range(10):
        pixels = height * width * draws.uniform(*area)
        aspect = math.exp(draws.uniform(*map(math.log, ratio)))
        h, w = round(math.sqrt(pixels / aspect)), round(math.sqrt(pixels * aspect))
        if 0 < h <= height and 0 < w <= width:
            return draws.below(height - h + 1), draws.below(width - w + 1), h, w
    h, w = height, width
    if width / height < ratio[0]:
        h = round(width / ratio[0])
    elif width / height > ratio[1]:
        w = round(height * ratio[1])
    return (height - h) // 2, (width - w) // 2, h, w


def drawn_windows(apply, height, width, count, **args):
    """The windows that the library takes, read off enlarged crops of an image of coordinates."""
    grid = np.indices((height, width), "u1").transpose(1, 2, 0)
    crops = apply(
        "random_resized_crop", [grid] * count, size=(height, width), interp_type="nn", **args
    )
    corners = np.array([(crop[0, 0], crop[-1, -1]) for crop in crops], int)
    return np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0] + 1])


def test_the_reference_generator_gives_the_known_answers_of_random123():
    assert philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    ones = 0xFFFFFFFF
    assert philox([ones] * 4, [ones] * 2) == (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)
    pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0]
    assert philox(pi[:4], pi[4:]) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


@pytest.mark.parametrize("seed", [0, 7, 2**62 + 12345])
@pytest.mark.parametrize("own", [False, True])
def test_flips_are_philox_draws(apply, seed, own):
    options = {"batch_size": 5, "seed": 99 if own else seed}
    got = apply(
        "random.coin_flip", shape=300, probability=0.3, seed=seed if own else -1, options=options
    )
    samples = [Draws(seed, -1 if own else 0, position) for position in range(5)]
    assert_same(got, [np.int32([d.uniform() < 0.3 for _ in range(300)]) for d in samples])


def test_golden_draws(apply):
    """Stored results depend on these, so they may never change."""
    flips = apply("random.coin_flip", options={"batch_size": 32})
    assert "".join(str(flip) for flip in flips) == "00110110001011100001011100110011"
    assert drawn_windows(apply, 150, 200, 3).tolist() == [
        [16, 27, 125, 150],
        [0, 63, 146, 117],
        [54, 41, 78, 98],
    ]


def box_muller(bits):
    high, low = (((part ^ 2**31) + 0.5) / 2**32 for part in divmod(bits, 2**32))
    return math.sqrt(-2 * math.log(high)) * math.sin((low - 0.5) * math.pi)


def test_uniform_and_normal_values_are_philox_draws(apply):
    def check(op, draw, tolerance=0, **args):
        got = apply(op, shape=700, seed=5, options={"batch_size": 2}, **args)
        samples = [Draws(5, -1, position) for position in range(2)]
        expected = [[draw(draws) for _ in range(700)] for draws in samples]
        np.testing.assert_allclose(got, expected, 0, tolerance)

    check("random.uniform", lambda d: d.uniform(-3, 8), range=(-3, 8), dtype="float64")
    check("random.uniform", lambda d: np.float32(d.uniform(-1, 1)))
    check("random.uniform", lambda d: d.below(6) - 2, range=(-2.5, 4), dtype="int8")
    check("random.uniform", lambda d: [4, -np.inf, 0.5][d.below(3)], values=(4, -np.inf, 0.5))
    normal = {"mean": 2, "stddev": 3, "dtype": "float64"}
    check("random.normal", lambda d: 2 + 3 * box_muller(next(d.bits)), 1e-14, **normal)


def test_golden_values(apply):
    """Stored results depend on these, so they may never change."""
    uniform = apply("random.uniform", dtype="float64", options={"batch_size": 2})
    assert [float(value) for value in uniform] == [0.7296506184296441, 0.6090395026296676]
    (normal,) = apply("random.normal", shape=100_000, dtype="float64")
    assert normal[:2].tolist() == [-0.7200125694353274, -0.4848778139107824]
    assert zlib.crc32(normal) == 0xF2868E6F


def test_normal_values_have_the_normal_distribution(apply):
    (values,) = apply("random.normal", shape=10**6)
    assert values.dtype == "float32"
    for bound in np.arange(-4, 4.5, 0.5):
        share = (1 + math.erf(bound / math.sqrt(2))) / 2
        assert abs((values < bound).mean() - share) < 4 * math.sqrt(share * (1 - share) / 10**6)
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.004


@pytest.mark.parametrize(
    ("dtype", "bounds", "values"),
    [
        ("float32", (1, 1 + 2**-22), [1, 1 + 2**-23]),
        ("float32", (-1 - 2**-22 - 2**-24, -1), [-1 - 2**-22, -1 - 2**-23]),
        ("float16", (-(2**-23), 0), [-(2**-23), -(2**-24)]),
        ("float16", (2**-26, 3 * 2**-24), [2**-24, 2**-23]),
        ("float16", (65500, 1e6), [65504]),
        ("uint8", (253, 256), [253, 254, 255]),
        ("float32", (3, 3), [3]),
    ],
)
def test_rounding_never_leaves_the_range(apply, dtype, bounds, values):
    (got,) = apply("random.uniform", range=bounds, dtype=dtype, shape=500)
    assert np.unique(got).tolist() == values


def test_each_sample_has_its_own_choices(apply):
    got = apply("random.uniform", values=Samples([[1, 2], [7], [3, 4, 5]]), shape=99)
    assert [set(sample) for sample in got] == [{1, 2}, {7}, {3, 4, 5}]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"range": (2, 1)}, "is 2 to 1"),
        ({"range": (-1e308, 1e308)}, "a finite length"),
        ({"range": (0.2, 0.9), "dtype": "int32"}, "holds no whole number"),
        ({"range": (0, 257), "dtype": "uint8"}, "reaches 256"),
        ({"range": (1 + 1e-9, 1 + 2e-9)}, "holds no float32"),
        ({"range": (0, 1), "values": 1}, "cannot be combined"),
    ],
)
def test_bad_ranges(apply, args, message):
    with refuses(message):
        apply("random.uniform", **args)


def shuffled(seed, epoch, size):
    """Eight Feistel rounds over at least eight bits, repeated until the result is in range."""
    key, half = philox64(seed, -2, epoch), max(4, ((size - 1).bit_length() + 1) // 2)

    def permute(number):
        left, right = divmod(number, 2**half)
        for step in range(8):
            left, right = right, (left + philox64(key, right, step)) % 2**half
        number = left * 2**half + right
        return number if number < size else permute(number)

    return [permute(position) for position in range(size)]


def test_golden_shuffle(tmp_path):
    (tmp_path / "x").touch()
    assert shuffled(1, 0, 12) == [0, 6, 5, 8, 4, 11, 2, 9, 7, 10, 1, 3]
    for size in [12, 300]:
        graph = Graph(batch_size=size, seed=1)
        _, labels = graph.add("readers.file", files=[tmp_path / "x"] * size, random_shuffle=True)
        pipeline = graph.build(labels)
        for epoch in range(2):
            assert np.ravel(pipeline.run()[0]).tolist() == shuffled(1, epoch, size)


def test_each_samples_probability_and_shape(apply):
    shapes = [(2, 3), (0, 1), (600, 500), (1, 1)]
    got = apply(
        "random.coin_flip", probability=Samples([0.0, 1.0, 0.25, 1.0]), shape=Samples(shapes)
    )
    assert [flips.shape for flips in got] == shapes
    assert not got[0].any() and got[3].all()
    assert got[2].mean() == pytest.approx(0.25, abs=0.004)


def test_flips_of_every_type_and_shaped_like_an_input(apply):
    like = [noise(4, 9), noise(1, 2)]
    flips = apply("random.coin_flip", like)
    assert [f.shape for f in flips] == [(4, 9), (1, 2)]
    for dtype in DTYPES:
        assert_same(
            apply("random.coin_flip", like, dtype=dtype), [numpy_cast(f, dtype) for f in flips]
        )


def test_an_input_on_the_gpu_lends_its_shapes_without_a_download(gpu):
    graph = Graph(batch_size=2)
    # The host keeps what it has fed, so this is made anew.
    like = graph.add("cast", graph.add("external_source", name="x", device="gpu"), dtype="int32")
    on_host = graph.add("random.uniform", like, device="cpu", seed=1)
    pipeline = graph.build(on_host, graph.add("random.uniform", like, seed=1))
    pipeline.feed("x", [noise(4, 9), noise(1, 2)])
    batches = pipeline.run_batches()
    assert pipeline.stats()["bytes_copied"]["device_to_host"] == 0
    assert [batch.device for batch in batches] == ["cpu", "gpu"]
    assert_same(*map(fetch, batches))


def test_an_input_lends_its_shapes_and_layout_even_if_it_is_never_made(device):
    graph = Graph(batch_size=1)
    images = graph.add("external_source", name="x", device=device)
    resized = graph.add("resize", images, size=(20, 30))
    pipeline = graph.build(graph.add("random.normal", resized), graph.add("flip", resized))
    pipeline.feed("x", [noise(50, 60, 3)])
    draws, _ = pipeline.run()
    assert (draws[0].shape, draws.layout, draws.device) == ((20, 30, 3), "HWC", device)
    assert sum(node["counters"].get("fused_runs", 0) for node in pipeline.stats()["nodes"]) > 0


def test_conflicting_shapes_are_refused(apply):
    with refuses("'shape' cannot be combined"):
        apply("random.coin_flip", [noise(3)], shape=3)
    with refuses("sample 1.*'shape' has 1 values, expected 2"):
        apply("random.coin_flip", shape=Samples([[1, 2], [3]]))


@pytest.mark.parametrize("interp_type", ["nn", "linear", "cubic", "lanczos3"])
@pytest.mark.parametrize("size", [(224, 224), (31, 50)])
def test_a_crop_is_pillows_crop_then_resize(apply, interp_type, size):
    images = [photo(), photo(), *(noise(*shape, 3) for shape in [(375, 500), *AWKWARD])]
    expected = []
    for position, image in enumerate(images):
        top, left, height, width = window(Draws(3, 0, position), *image.shape[:2])
        crop = image[top : top + height, left : left + width]
        expected.append(pillow_resize(crop, size, interp_type))
    got = apply(
        "random_resized_crop", images, size=size, interp_type=interp_type, options={"seed": 3}
    )
    assert_same(got, expected)


@pytest.mark.parametrize("shape", [(30, 40), (60, 9), (5, 70)])
@pytest.mark.parametrize(("area", "ratio"), [((0.5, 0.9), (0.2, 3)), ((1, 1), (0.75, 1.5))])
def test_windows_follow_the_ranges(apply, shape, area, ratio):
    got = drawn_windows(apply, *shape, 50, random_area=area, random_aspect_ratio=ratio)
    assert got.tolist() == [list(window(Draws(0, 0, i), *shape, area, ratio)) for i in range(50)]


@pytest.mark.parametrize("shape", [(45, 60), (90, 12)])
def test_windows_are_distributed_as_torchvisions(apply, shape):
    torch = pytest.importorskip("torch")
    sample = pytest.importorskip("torchvision.transforms").RandomResizedCrop.get_params
    torch.manual_seed(0)
    count = 3000
    theirs = np.array(
        [sample(torch.empty(1, *shape), (0.08, 1), (3 / 4, 4 / 3)) for _ in range(count)]
    )
    ours = drawn_windows(apply, *shape, count)
    for bound in range(max(shape)):
        shares = [(windows <= bound).mean(axis=0) for windows in (ours, theirs)]
        np.testing.assert_allclose(*shares, atol=0.055)


def test_frames_and_a_mask_with_the_same_seed_share_the_window(apply):
    masks = [noise(40, 50, dtype="int32") % 256 for _ in range(4)]
    clips = [np.broadcast_to(mask.astype("u1"), (2, 3, 40, 50)) for mask in masks]
    args = {"size": 16, "interp_type": "nn", "seed": 5}
    cropped = apply("random_resized_crop", masks, options={"seed": 1}, **args)
    assert_same(
        apply("random_resized_crop", clips, layout="FCHW", options={"seed": 2}, **args),
        [np.broadcast_to(mask.astype("u1"), (2, 3, 16, 16)) for mask in cropped],
    )


@pytest.mark.parametrize("name", ["random_area", "random_aspect_ratio"])
@pytest.mark.parametrize("ends", [(0, 1), (0.9, 0.5), Samples([(0.9, 0.5)])])
def test_bad_ranges_are_refused(apply, name, ends):
    with refuses(f"'{name}' is 0.*the smaller first"):
        apply("random_resized_crop", [noise(8, 8)], size=4, **{name: ends})


def test_an_area_in_percent_is_refused(apply):
    with refuses("'random_area' starts at 8, expected a share"):
        apply("random_resized_crop", [noise(9, 9, 3)], size=4, random_area=(8, 100))
