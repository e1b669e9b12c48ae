"""RandAugment and its kin against torchvision's and timm's own classes: draws, then pixels."""

import collections
import functools
import random

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import capi
from capi import Samples
from photo_support import GEOMETRIC, KINDS, SAMPLINGS, named, replayed, varied_images
from references import assert_near, photo

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
timm = pytest.importorskip("timm.data.auto_augment")

COUNT = 3000
SMALL = np.zeros((23, 37, 3), "uint8")
FILL = (10, 128, 250)
UNLIKELY = 1e-5  # Some hundreds of statistics are tested, each with fixed seeds.
FACTORS = ("Brightness", "Color", "Contrast", "Sharpness")
MODES = {"nn": "nearest", "linear": "bilinear", "cubic": "bicubic"}
TIMM_KINDS = {name.lower(): name for name in KINDS} | {"desaturate": "Color"}


@pytest.fixture(autouse=True)
def seed_the_libraries():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def our_draws(op, count=COUNT, image=SMALL, **args):
    return [*map(named, capi.apply(op, [image] * count, return_draws=True, seed=1, **args)[1])]


def torchvision_draws(transform, count=COUNT, image=SMALL):
    """What the transform would do to each of so many images."""
    drawn = []

    def record(image, kind, magnitude, interpolation, fill):
        value = 1 + magnitude if kind in FACTORS else magnitude
        value = int(value) if "Translate" in kind else value * (255 if kind == "Solarize" else 1)
        mode = list(MODES.values()).index(v2.InterpolationMode(interpolation).value)
        drawn[-1].append((kind, value, SAMPLINGS[mode if kind in GEOMETRIC else 0]))
        return image

    transform._apply_image_or_video_transform = record
    for _ in range(count):
        drawn.append([])
        transform(Image.fromarray(image))
    return drawn


def timm_draws(make, monkeypatch):
    """The same for the transform that `make` gives, once timm's functions only take notes."""
    drawn = []

    def record(name, image, value=0, *, resample, **_):
        base = name.removesuffix("_rel").removesuffix("_abs").removesuffix("_rand")
        kind = TIMM_KINDS[base.replace("_", "")]
        if kind.startswith("Translate"):
            value *= -image.size[kind.endswith("Y")] if name.endswith("_rel") else -1
        elif name == "desaturate":
            value = 1 - value
        elif name == "gaussian_blur_rand":
            value = random.uniform(0.1, 2 * value)
        sampling = (
            timm._interpolation({"resample": resample}) if kind in GEOMETRIC else SAMPLINGS[0]
        )
        drawn[-1].append((kind, value, sampling))
        return image

    for name, function in timm.NAME_TO_OP.items():
        monkeypatch.setitem(timm.NAME_TO_OP, name, functools.partial(record, function.__name__))
    transform = make()
    for _ in range(COUNT):
        drawn.append([])
        transform(Image.fromarray(SMALL))
    return drawn


def assert_equally_frequent(ours, theirs):
    counts = [collections.Counter(ours), collections.Counter(theirs)]
    table = np.array([[each[key] for each in counts] for key in counts[0] | counts[1]])
    is_rare = table.sum(1) < 16
    table = np.vstack([table[~is_rare], table[is_rare].sum(0) + 1])
    assert table[:-1].all()
    assert stats.chi2_contingency(table).pvalue > UNLIKELY


def assert_drawn_alike(ours, theirs):
    """Which operations come up, how many, after which, with what sampling and with what values."""
    for view in (len, lambda each: tuple(kind for kind, *_ in each[:2])):
        assert_equally_frequent(map(view, ours), map(view, theirs))
    ours, theirs = ([row for each in draws for row in each] for draws in (ours, theirs))
    assert_equally_frequent((row[::2] for row in ours), (row[::2] for row in theirs))
    for name in {kind for kind, *_ in ours + theirs}:
        values = [[round(v, 9) for kind, v, _ in rows if kind == name] for rows in (ours, theirs)]
        assert stats.ks_2samp(*values, method="asymp").pvalue > UNLIKELY, name
        assert_equally_frequent(*values)


@pytest.mark.parametrize(
    ("op", "name", "args"),
    [
        ("rand_augment", "RandAugment", {}),
        ("rand_augment", "RandAugment", {"num_ops": 3, "magnitude": 7, "num_magnitude_bins": 10}),
        ("trivial_augment", "TrivialAugmentWide", {}),
        ("trivial_augment", "TrivialAugmentWide", {"num_magnitude_bins": 4}),
        ("auto_augment", "AutoAugment", {}),
        ("auto_augment", "AutoAugment", {"policy": "cifar10"}),
        ("auto_augment", "AutoAugment", {"policy": "svhn"}),
        ("augmix", "AugMix", {}),
        (
            "augmix",
            "AugMix",
            {"severity": 10, "mixture_width": 2, "chain_depth": 2, "all_ops": False},
        ),
    ],
)
def test_the_draws_are_torchvisions(op, name, args):
    policy = {"policy": v2.AutoAugmentPolicy(args["policy"])} if "policy" in args else {}
    theirs = torchvision_draws(getattr(v2, name)(**args | policy))
    assert_drawn_alike(our_draws(op, **args), theirs)


@pytest.mark.parametrize("shape", [(1, 224), (331, 2), (32, 32)])
@pytest.mark.parametrize("bins", [10, 31])
def test_every_magnitude_is_torchvisions(shape, bins):
    for kind, (magnitudes, _) in v2.RandAugment._AUGMENTATION_SPACE.items():
        if (table := magnitudes(bins, *shape)) is None:
            continue
        args = {"operations": kind, "num_magnitude_bins": bins, "magnitude": Samples(range(bins))}
        draws = our_draws("rand_augment", bins, np.zeros(shape, "uint8"), **args)
        ours = np.abs([each[0][1] - (kind in FACTORS) for each in draws])
        theirs = table.double().numpy() * (255 if kind == "Solarize" else 1)
        theirs = np.trunc(theirs) if kind.startswith("Translate") else theirs
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, err_msg=kind)


def timm_transform(config, **hparams):
    makers = {"rand": timm.rand_augment_transform, "augmix": timm.augment_and_mix_transform}
    return makers.get(config.split("-")[0], timm.auto_augment_transform)(config, hparams)


@pytest.mark.parametrize(
    ("op", "config"),
    [
        *(("rand_augment", f"rand{rest}") for rest in ("", "-m9-mstd0.5-inc1", "-m7-n3-p0.8")),
        *(("rand_augment", f"rand-m6-t{name}") for name in ("weights", "3a", "3aw")),
        ("rand_augment", "rand-m18-mmax20-mstd3-inc1"),
        ("rand_augment", "rand-m8-mstd101"),
        *(("auto_augment", name) for name in ("v0", "v0r", "original", "originalr-mstd0.5", "3a")),
        ("augmix", "augmix-b1"),
        ("augmix", "augmix-m5-w2-d2-mstd1-b1"),
    ],
)
def test_the_draws_are_timms(op, config, monkeypatch):
    theirs = timm_draws(lambda: timm_transform(config, translate_pct=0.3), monkeypatch)
    assert_drawn_alike(our_draws(op, config=config, translate_pct=0.3), theirs)


def test_every_transform_of_timms_can_be_named(monkeypatch):
    names = list(timm.NAME_TO_OP)
    hparams = {"translate_const": 100}
    theirs = timm_draws(
        lambda: timm.rand_augment_transform("rand-m7-p1", hparams, names), monkeypatch
    )
    assert_drawn_alike(
        our_draws("rand_augment", config="rand-m7-p1", operations=names, **hparams), theirs
    )


def test_trivial_augment_in_timms_style_is_a_config_of_timms(monkeypatch):
    theirs = timm_draws(lambda: timm_transform("rand-n1-p1-mstd101-inc1"), monkeypatch)
    assert_drawn_alike(our_draws("trivial_augment", style="timm", increasing=True), theirs)


def torchvision_operation(image, kind, value, sampling, fill):
    magnitude = value - 1 if kind in FACTORS else value / 255 if kind == "Solarize" else value
    mode = v2.InterpolationMode(list(MODES.values())[SAMPLINGS.index(sampling)])
    transform = v2.RandAugment(fill=fill)
    return transform._apply_image_or_video_transform(image, kind, magnitude, mode, transform._fill)


def timm_operation(image, kind, value, sampling, fill):
    if kind == "Identity":
        return image
    value = -value if kind.startswith("Translate") else value
    value = int(value) if kind in ("Posterize", "SolarizeAdd") else value
    values = [value] if timm.LEVEL_TO_ARG[kind] else []
    return timm.NAME_TO_OP[kind](image, *values, resample=sampling, fillcolor=fill)


@pytest.mark.parametrize("interp_type", MODES)
@pytest.mark.parametrize("style", ["torchvision", "timm"])
def test_each_operation_is_within_a_level_of_the_librarys(apply, style, interp_type):
    images = varied_images() * 30
    args = {"style": style, "interp_type": interp_type, "fill_value": FILL, "return_draws": True}
    if style == "timm":
        args["operations"] = list(timm.NAME_TO_OP)
    got, draws = apply("trivial_augment", images, **args)
    operation = timm_operation if style == "timm" else torchvision_operation
    pairs = zip(images, map(named, draws), strict=True)
    assert_near(got, [replayed(*pair, FILL, operation) for pair in pairs], interp_type != "nn")


@pytest.mark.parametrize("fill", [None, FILL])
@pytest.mark.parametrize("interp_type", ["nn", "linear"])
def test_augmix_warps_and_mixes_as_torchvision_does(apply, interp_type, fill):
    """torchvision's AugMix turns even a Pillow image into a tensor, whose edges are soft."""
    images = [image for image in varied_images() if image.size] * 8
    args = {"interp_type": interp_type} | ({"fill_value": fill} if fill else {})
    results = apply("augmix", images, severity=10, chain_depth=1, return_draws=True, seed=2, **args)
    off, total = 0, 0
    for image, got, rows, shares in zip(images, *results, strict=True):
        tensor = torch.tensor(image).permute(2, 0, 1)
        chains = [torchvision_operation(tensor, *each, fill) for each in named(rows)]
        mixed = sum(float(w) * each for w, each in zip(shares, [tensor, *chains], strict=True))
        error = np.abs(got.astype(int) - mixed.byte().permute(1, 2, 0).numpy())
        if interp_type == "linear" or not np.isclose(np.abs(rows[:, 1:2]), (1 / 5, 1 / 15)).any():
            off, total = off + np.count_nonzero(error > 1), total + error.size
    # With tensors, float32's noise chooses between two pixels that are equally near, as they are in
    # whole rows under those two shears.
    assert off <= (total * 1e-4 if interp_type == "nn" else 0)


@pytest.mark.parametrize("config", ["augmix-m9-d2", "augmix-m9-d2-b1"])
def test_augmix_mixes_as_timm_does(apply, config, monkeypatch):
    images = [photo()[k : k + 60, k : k + 60].copy() for k in range(0, 300, 20)]
    results = apply("augmix", images, config=config, interp_type="nn", return_draws=True)
    transform = timm_transform(config)
    mix = transform._apply_blended if transform.blended else transform._apply_basic
    for image, got, rows, shares in zip(images, *results, strict=True):
        steps = [
            functools.partial(timm_operation, kind=kind, value=value, sampling=how, fill=(128,) * 3)
            for kind, value, how in named(rows)
        ]
        chains = iter([steps[:2], steps[2:4], steps[4:]])
        monkeypatch.setattr(np.random, "choice", lambda *_, chains=chains, **__: next(chains))
        edited = 1 - shares[0]
        expected = mix(Image.fromarray(image), np.float32(shares[1:] / edited), np.float32(edited))
        assert_near([got], [np.asarray(expected)], 1)
