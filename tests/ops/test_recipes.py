"""RandAugment and its kin: their pixels against Pillow, their arguments and their warnings.

test_recipes_torchvision.py compares their draws with those of torchvision and timm.
"""

import collections
import math

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import capi
import feedline as fl
from capi import Samples
from feedline import fn
from photo_support import GEOMETRIC, KINDS, named, replayed, varied_images
from references import assert_near, assert_same, noise, photo, refuses

FILL = (10, 128, 250)
EMPTY = np.zeros((0, 40, 3), "uint8")


def with_replay(apply, op, images, fill, **args):
    """The operator's images, and what Pillow makes of its draws."""
    got, draws = apply(op, images, return_draws=True, fill_value=fill, **args)
    return got, [replayed(a, named(rows), fill) for a, rows in zip(images, draws, strict=True)]


def draws_of(op, count, **args):
    return [*map(named, capi.apply(op, [EMPTY] * count, return_draws=True, seed=3, **args)[1])]


@pytest.mark.parametrize("gray", [False, True], ids=["rgb", "gray"])
@pytest.mark.parametrize("style", ["torchvision", "timm"])
@pytest.mark.parametrize("interp_type", ["nn", "linear", "cubic"])
def test_geometry_is_pillows_with_its_borders_and_fill(apply, interp_type, style, gray):
    names = [*GEOMETRIC, *["TranslateXRel", "TranslateYRel"] * (style == "timm")]
    args = {"style": style, "operations": names, "interp_type": interp_type}
    got, expected = with_replay(
        apply, "trivial_augment", varied_images(gray) * 12, 77 if gray else FILL, **args
    )
    assert_near(got, expected, interp_type != "nn")
    # Float32 against Pillow's doubles shows only where a value is all but whole.
    wrong = sum(np.count_nonzero(a != b) for a, b in zip(got, expected, strict=True))
    assert wrong < 0.005 * sum(a.size for a in got)


def test_nearest_pixels_are_pillows_beyond_its_fixed_point(apply):
    args = {"operations": ["ShearX", "ShearY", "Rotate"], "num_ops": 1, "magnitude": 1}
    assert_same(*with_replay(apply, "rand_augment", [noise(5, 40000)] * 8, 0, **args))


@pytest.mark.parametrize("gray", [False, True], ids=["rgb", "gray"])
@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("rand_augment", {"num_ops": 7}),
        ("rand_augment", {"config": "rand-m9-n8-mstd0.5-inc1"}),
        ("rand_augment", {"config": "rand-m15-mmax30-n4-mstd101-t3aw"}),
        ("rand_augment", {"num_ops": 11, "operations": ["Color", "Brightness", "Invert"]}),
        ("auto_augment", {"policy": "cifar10"}),
        ("auto_augment", {"config": "v0r"}),
        ("auto_augment", {"config": "3a"}),
    ],
)
def test_whole_chains_give_pillows_bytes(apply, op, args, gray):
    images = varied_images(gray) * 5
    assert_same(*with_replay(apply, op, images, 77 if gray else FILL, interp_type="nn", **args))


def test_real_photos_give_pillows_bytes(apply, data_folder):
    paths = sorted((data_folder / "photos").rglob("*.[jJ][pP]*[gG]"))[:24]
    images = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    assert_same(*with_replay(apply, "rand_augment", images, FILL, num_ops=3))
    assert_near(*with_replay(apply, "trivial_augment", images, FILL, style="timm"), 1)


@pytest.mark.parametrize(("style", "fill"), [("torchvision", 0), ("timm", 128)])
def test_the_fill_is_the_librarys(apply, style, fill):
    white = np.full((20, 20, 3), 255, "uint8")
    args = {"style": style, "operations": "Rotate", "probability": 1, "num_ops": 1}
    assert set(apply("rand_augment", [white], **args)[0].flat) == {fill, 255}


def test_the_frames_of_a_clip_share_their_operations(apply):
    clips = [noise(3, 3, 20, 30) // k for k in range(1, 9)]
    got, draws = apply("rand_augment", clips, layout="FCHW", num_ops=4, return_draws=True)
    for result, clip, rows in zip(got, clips, draws, strict=True):
        expected = [replayed(frame.transpose(1, 2, 0), named(rows)) for frame in clip]
        assert_same(result.transpose(0, 2, 3, 1), expected)


@pytest.mark.parametrize(
    ("args", "lost"),
    [({}, 1), ({"style": "timm"}, 2), ({"config": "augmix-m9-w4-d2-a0.3-b1"}, 4)],
)
def test_augmix_is_the_weighted_sum_of_its_chains(apply, args, lost):
    """Each time that the library cuts values to whole levels, it may lose one."""
    images = varied_images() * 2
    if not args:
        args = {"operations": KINDS[6:15]}  # Its geometry is that of tensors, and not Pillow's.
    got, draws, weights = apply("augmix", images, interp_type="nn", return_draws=True, **args)
    for result, image, rows, shares in zip(got, images, draws, weights, strict=True):
        chains = [
            replayed(image, named(rows[rows[:, 3] == k]), 128) for k in range(len(shares) - 1)
        ]
        shortfall = np.tensordot(shares, [image, *chains], 1) - result
        assert ((shortfall > -1e-3) & (shortfall < lost + 1e-3)).all()


@pytest.mark.parametrize("alpha", [0.2, 1, 5])
def test_augmix_draws_beta_and_dirichlet_weights(alpha):
    weights = np.array(
        capi.apply("augmix", [EMPTY] * 2000, alpha=alpha, return_draws=True, seed=1)[2]
    )
    assert stats.kstest(weights[:, 0], stats.beta(alpha, alpha).cdf).pvalue > 1e-3
    mixed = weights[weights[:, 0] < 1, 1:]
    for shares in mixed.T / mixed.sum(1):
        assert stats.kstest(shares, stats.beta(alpha, 2 * alpha).cdf).pvalue > 1e-3


def test_augmix_has_weights_for_the_least_alpha():
    weights = np.array(capi.apply("augmix", [EMPTY] * 50, alpha=1e-6, return_draws=True)[2])
    np.testing.assert_allclose(weights.sum(1), 1)


def test_rand_augments_defaults_are_those_of_the_paper():
    draws = draws_of("rand_augment", 2000)
    assert {len(each) for each in draws} == {2}
    kinds = collections.Counter(kind for each in draws for kind, *_ in each)
    assert set(kinds) == set(KINDS[:14])
    assert stats.chisquare(list(kinds.values())).pvalue > 1e-3
    assert {value for each in draws for kind, value, _ in each if kind == "Rotate"} == {-9, 9}


def test_each_sample_may_have_its_own_magnitude():
    draws = draws_of("rand_augment", 31, operations="Rotate", magnitude=Samples(range(31)))
    assert [abs(each[0][1]) for each in draws] == list(range(31))
    with refuses("sample 1.*'magnitude' is 31, expected a whole number below the 31"):
        draws_of("rand_augment", 2, magnitude=Samples([30, 31]))


def test_weighted_operations_never_repeat():
    args = {"operations": ["Invert", "Rotate", "Equalize"], "weights": [100, 0, 1]}
    for each in draws_of("rand_augment", 50, **args):
        assert sorted(kind for kind, *_ in each) == ["Equalize", "Invert"]


@pytest.mark.parametrize(
    ("op", "config", "args"),
    [
        (
            "rand_augment",
            "rand-m9-mstd0.5-inc1",
            {"magnitude": 9, "magnitude_std": 0.5, "increasing": 1},
        ),
        (
            "rand_augment",
            "rand-n3-p0.8-mmax20",
            {"num_ops": 3, "probability": 0.8, "magnitude_max": 20},
        ),
        ("rand_augment", "rand-mstd101", {"magnitude_std": math.inf}),
        ("auto_augment", "originalr-mstd1", {"policy": "originalr", "magnitude_std": 1}),
        ("auto_augment", "3a", {"policy": "three_augment"}),
        ("augmix", "augmix-m5-w4-d2", {"severity": 5, "mixture_width": 4, "chain_depth": 2}),
    ],
)
def test_a_config_string_stands_for_arguments(op, config, args):
    assert draws_of(op, 40, config=config) == draws_of(op, 40, style="timm", **args)


@pytest.mark.parametrize(
    ("op", "args", "message"),
    [
        ("rand_augment", {"magnitude": 9.5}, "'magnitude' is 9.5, expected a whole number"),
        ("rand_augment", {"num_magnitude_bins": 5}, "'magnitude' is 9.*below the 5"),
        ("rand_augment", {"magnitude_std": 0.5}, "'magnitude_std' needs style='timm'"),
        ("rand_augment", {"style": "timm", "magnitude_std": math.nan}, "'magnitude_std' is nan"),
        ("rand_augment", {"style": "timm", "num_magnitude_bins": 9}, "needs style='torchvision'"),
        ("rand_augment", {"operations": "SolarizeAdd"}, "'SolarizeAdd', which needs style='timm'"),
        ("rand_augment", {"weights": [1, 2]}, "one for each name in 'operations'"),
        (
            "rand_augment",
            {"operations": ["Rotate", "Color"], "weights": [1, 0]},
            "only 1 are above",
        ),
        ("rand_augment", {"config": "rand-m9", "magnitude": 3}, "'magnitude' cannot be combined"),
        ("rand_augment", {"config": "rand", "style": "torchvision"}, "'style' cannot be combined"),
        ("rand_augment", {"config": "rand-w0"}, "'rand-w0'.*'w0', expected .* m, n, p, mstd"),
        ("rand_augment", {"config": "rand-mstdinf"}, "the part 'mstdinf'"),
        ("rand_augment", {"config": "rand-m9x"}, "the part 'm9x'"),
        ("rand_augment", {"config": "rand--m9"}, "the part ''"),
        ("rand_augment", {"config": "rand-m9-m8"}, "'m' twice"),
        (
            "rand_augment",
            {"config": "rand-p2"},
            "'rand-p2'.*'probability' is 2, expected at most 1",
        ),
        ("rand_augment", {"config": "rand-tall"}, "'all', expected weights, 3a or 3aw"),
        ("rand_augment", {"config": ""}, "no first part"),
        ("rand_augment", {"fill_value": (1, 2)}, "'fill_value' has 2 values.*3 channels"),
        ("auto_augment", {"config": "rand-m9"}, "is for rand_augment"),
        ("auto_augment", {"config": "v1"}, "'policy' is 'v1', expected one of"),
        ("auto_augment", {"policy": "v0"}, "'v0', which needs style='timm'"),
        ("augmix", {"severity": 11}, "'severity' is 11, expected 1 to 10"),
        ("augmix", {"blended": True}, "'blended' needs style='timm'"),
    ],
)
def test_arguments_that_do_not_go_together_are_refused(op, args, message):
    with refuses(message):
        draws_of(op, 1, **args)


@pytest.mark.parametrize(
    ("config", "message"),
    [("rand-m15", "clips magnitudes at 10"), ("rand-inc0", "turns 'increasing' on")],
)
def test_timms_surprises_are_kept_with_a_warning(config, message):
    with pytest.warns(fl.Warning, match=message):
        fn.rand_augment(fl.as_batch([EMPTY]), config=config)


@pytest.mark.parametrize("op", ["rand_augment", "augmix", "color_jitter"])
@pytest.mark.parametrize("chosen", [[1, 0, 0, 1, 1, 0], [0] * 6], ids=["some", "none"])
def test_a_branch_edits_its_own_samples_alike(device, op, chosen):
    images = [photo()[k : k + 40, :50].copy() for k in range(6)]
    args = {"seed": 5, "device": device} | ({"contrast": 0.5} if op == "color_jitter" else {})
    graph = capi.Graph(batch_size=6, num_threads=2)
    source, when = (graph.add("external_source", name=name) for name in ("images", "when"))
    merged = graph.add("merge", graph.add(op, source, when=when, **args), source, condition=when)
    pipeline = graph.build(merged, graph.add(op, source, **args))
    pipeline.feed("images", images)
    pipeline.feed("when", Samples(np.array(chosen, bool)))
    got, everywhere = pipeline.run()
    assert_same(got, [(everywhere if flag else images)[i] for i, flag in enumerate(chosen)])
