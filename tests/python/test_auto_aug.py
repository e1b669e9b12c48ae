"""DALI's `auto_aug` package: its pixels against Pillow's, and what it draws and how often."""

import inspect
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import feedline as fl
from feedline import fn
from feedline.auto_aug import augmentations as a
from feedline.auto_aug import auto_augment, rand_augment, trivial_augment
from feedline.auto_aug.core import Policy, augmentation, select, signed_bin
from photo_support import GEOMETRIC, KINDS, SAMPLINGS, replayed
from references import assert_near, assert_same, photo

COUNT = 4096
POLICIES = ["image_net", "reduced_image_net", "reduced_cifar10", "svhn"]


def images_of(count=6):
    return [photo()[100 + i :: 9, 50::11][: 24 + i % 5].copy() // 2 + 20 for i in range(count)]


def arrays(batch):
    return [np.array(sample) for sample in batch.as_cpu()]


def tiny(count=COUNT):
    return fl.as_batch(np.zeros((count, 1, 1, 3), np.uint8), layout="HWC")


@pytest.fixture
def draws(monkeypatch):
    """The rows of each call of `apply_draws`, as (kind, value, sampling) for each sample."""
    calls, real = [], fn.apply_draws

    def noting(images, rows, **args):
        own = rows.as_array().tolist()
        calls.append([[(KINDS[int(k)], v, SAMPLINGS[int(s)]) for k, v, s in each] for each in own])
        return real(images, rows, **args)

    monkeypatch.setattr(fn, "apply_draws", noting)
    fl.seed(11)
    return calls


def assert_frequencies(found, expected):
    """`expected` maps each outcome to its weight."""
    counts, total = Counter(found), sum(expected.values())
    assert counts.keys() <= expected.keys()
    wanted = [weight / total * counts.total() for weight in expected.values()]
    assert stats.chisquare([counts[outcome] for outcome in expected], wanted).pvalue > 1e-4


def rounded(row):
    return row[0], round(row[1], 3) + 0.0


# At the bin 7 of 11, with the sign that does not negate.
EFFECTS = {
    "shear_x": ("ShearX", -0.21),
    "shear_y": ("ShearY", -0.21),
    "translate_x": ("TranslateX", 0.7 * 20),
    "translate_y": ("TranslateY", 0.7 * 10),
    "rotate": ("Rotate", 21),
    "brightness": ("Brightness", 1.63),
    "contrast": ("Contrast", 1.63),
    "color": ("Color", 1.63),
    "sharpness": ("Sharpness", 1.63),
    "posterize": ("Posterize", 3),
    "solarize": ("Solarize", 76.8),
    "solarize_add": ("SolarizeAdd", 77),
    "invert": ("Invert", 0),
    "equalize": ("Equalize", 0),
    "auto_contrast": ("AutoContrast", 0),
    "identity": ("Identity", 0),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_each_augmentation_gives_pillow_s_pixels_on_either_path(name, device):
    images, (kind, value) = images_of(), EFFECTS[name]
    batch = fn.copy(fl.as_batch(images, layout="HWC"), device=device)
    magnitude = signed_bin(7, random_sign=fl.as_batch(np.zeros(len(images), np.int32)))
    args = {"magnitude_bin": magnitude, "num_magnitude_bins": 11, "shape": (10, 20)}
    expected = [replayed(image, [(kind, value, SAMPLINGS[1])], fill=128) for image in images]
    built_in = getattr(a, name)
    assert_near(arrays(built_in(batch, **args)), expected, 1)

    class Own(type(built_in)):
        """A subclass may do anything, so its function is called."""

    got = arrays(built_in.augmentation(augmentation_cls=Own)(batch, **args))
    # The two ways to move pixels differ along the edge of the fill.
    far = [np.mean(abs(x.astype(int) - y) > 1) for x, y in zip(got, expected, strict=True)]
    assert np.mean(far) <= (0.1 if kind in GEOMETRIC else 0)


def test_without_a_fill_the_border_is_repeated():
    flat = fl.as_batch(np.full((64, 9, 9, 3), 7, np.uint8), layout="HWC")
    moving = [a.rotate, a.shear_x, a.translate_y_no_shape, a.identity]
    got = trivial_augment.apply_trivial_augment(moving, flat, fill_value=None).as_array()
    assert set(got.ravel()) == {7}
    assert 128 in trivial_augment.apply_trivial_augment(moving, flat).as_array()


def test_rand_augment_draws_its_operations_and_signs_evenly_and_independently(draws):
    rand_augment.rand_augment(tiny(), 2, 15, seed=3)
    signed = {"TranslateX": 50, "TranslateY": 50, "ShearX": 0.15, "ShearY": 0.15, "Rotate": 15}
    expected = {(kind, sign * value): 1 for kind, value in signed.items() for sign in (-1, 1)}
    expected |= {(kind, factor): 1 for kind in KINDS[6:10] for factor in (0.55, 1.45)}
    expected |= {(kind, 0): 2 for kind in ("Identity", "Equalize", "AutoContrast")}
    expected |= {("Posterize", 6): 2, ("Solarize", 128): 2}
    (rows,) = draws
    for stage in range(2):
        assert_frequencies([rounded(each[stage]) for each in rows], expected)
    kinds = {kind for kind, _ in expected}
    pairs = {(first, second): 1 for first in kinds for second in kinds}
    assert_frequencies([(first[0], second[0]) for first, second in rows], pairs)


def test_trivial_augment_draws_its_operations_and_bins_evenly(draws):
    names = [each.name for each in trivial_augment.get_trivial_augment_wide_suite()]
    excluded = set(names) - {"rotate", "posterize", "color"}
    trivial_augment.trivial_augment_wide(tiny(), 4, excluded=excluded, seed=3, interp_type="nn")
    expected = Counter(("Rotate", sign * angle) for angle in (0, 45, 90, 135) for sign in (-1, 1))
    expected.update(("Posterize", bits) for bits in (8, 6, 4, 2) * 2)
    for amount in (0.01, 0.337, 0.663, 0.99):
        expected.update(("Color", round(1 + sign * amount, 3)) for sign in (-1, 1))
    assert_frequencies([rounded(row) for (row,) in draws[0]], expected)
    assert {row[2] for (row,) in draws[0]} == {SAMPLINGS[0]}


def test_a_policy_s_steps_come_up_with_their_probabilities(draws):
    steps = [[(a.rotate, 0.6, 2), (a.invert, 0.3, None)], [(a.solarize, 1, 1)]]
    auto_augment.apply_auto_augment(Policy("own", 3, steps), tiny(), seed=3)
    none, invert = ("Identity", 0), ("Invert", 0)
    firsts = {("Rotate", 30): 0.3, ("Rotate", -30): 0.3, none: 0.4}
    expected = {
        (first, second): p * q
        for first, p in firsts.items()
        for second, q in [(invert, 0.3), (none, 0.7)]
    }
    found = [tuple(map(rounded, each)) for each in draws[0]]
    assert_frequencies(found, expected | {(("Solarize", 128), none): 1})


RECIPES = {
    "rand": lambda images, **args: rand_augment.rand_augment(images, 3, 20, **args),
    "trivial": trivial_augment.trivial_augment_wide,
    "auto": auto_augment.auto_augment_image_net,
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_is_one_operator_that_gives_pillow_s_pixels(recipe, draws, device):
    images = images_of(64)
    batch = fn.copy(fl.as_batch(images, layout="HWC"), device=device)
    got = RECIPES[recipe](batch, shape=fn.shapes(batch), fill_value=(9, 8, 7), interp_type="nn")
    (rows,) = draws
    expected = [replayed(*pair, fill=(9, 8, 7)) for pair in zip(images, rows, strict=True)]
    assert_same(arrays(got), expected)


def test_shifts_are_shares_of_each_image_s_own_sides(draws):
    shapes = fl.as_batch(np.array([(10 * i, 100 * i, 3) for i in range(1, 65)]))
    suite = rand_augment.get_rand_augment_suite(True, max_translate_rel=(0.5, 0.25))[:2]
    rand_augment.apply_rand_augment(suite, tiny(64), 1, 30, shape=shapes)
    found = {(kind, abs(value) / i) for i, ((kind, value, _),) in enumerate(draws[0], 1)}
    assert found == {("TranslateX", 25), ("TranslateY", 5)}


@augmentation(mag_range=(1, 4), randomly_negate=True, mag_to_param=np.int32)
def shifted(data, amount, scale=1):
    if amount > 2:
        amount = amount * scale
    return fn.cast(data + amount, dtype="uint8")


def test_custom_augmentations_mix_with_built_in_ones_in_every_mode(device):
    images = np.full((1024, 1, 1, 3), 100, np.uint8)

    def augment(data):
        suite = [shifted, a.invert]
        once = trivial_augment.apply_trivial_augment(suite, data, 4, seed=5, scale=10)
        return once, rand_augment.apply_rand_augment(suite, data, 2, 0, 4, seed=6)

    @fl.pipeline_def(batch_size=len(images), num_threads=1)
    def pipeline():
        return augment(fn.external_source(lambda: images, layout="HWC", device=device))

    fl.seed(0)
    eager = augment(fn.copy(fl.as_batch(images, layout="HWC"), device=device))
    results = [pipeline().run(), pipeline(debug=True).run(), eager]
    levels = [
        [batch.as_cpu().as_array()[:, 0, 0, 0].tolist() for batch in each] for each in results
    ]
    assert levels[0] == levels[1] == levels[2]
    once = dict.fromkeys([96, 97, 98, 99, 101, 102, 130, 140], 1) | {155: 8}
    assert_frequencies(levels[0][0], once)
    assert_frequencies(levels[0][1], {98: 1, 100: 2 + 4, 102: 1, 154: 4, 156: 4})
    pipeline(debug=True, checkpoint=pipeline().checkpoint()).run()


def test_select_and_bins_for_each_sample():
    numbers = fl.as_batch(np.arange(5, dtype=np.int32))
    ops = [lambda x, k=k: x * 10 + k for k in (5, 6, 7, 8, 9)]
    assert select(ops, 4 - numbers, numbers).as_array().tolist() == [9, 18, 27, 36, 45]
    squares = augmentation(lambda data, square: data + square, mag_range=np.arange(5) ** 2)
    assert squares(numbers, magnitude_bin=numbers).as_array().tolist() == [0, 2, 6, 12, 20]


@pytest.mark.parametrize("name", POLICIES)
def test_the_ready_made_policies_run(name, draws):
    auto_augment.auto_augment(tiny(64), name)
    assert len(draws) == 1
    assert len({row[0] for each in draws[0] for row in each}) > 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rand_augment.rand_augment(x, 2, 31), "'m' is 31, expected a bin from 0 to 30"),
        (lambda x: rand_augment.rand_augment(x, -1, 3), "'n' is -1"),
        (lambda x: rand_augment.rand_augment(x, 1, 3, excluded=["blur"]), "has 'blur'"),
        (lambda x: rand_augment.rand_augment(x, 1, 3, max_translate_rel=1), "needs the images'"),
        (lambda x: rand_augment.apply_rand_augment([a.invert], x, 1, 3, fill=1), "argument 'fill'"),
        (lambda x: rand_augment.apply_rand_augment([a.translate_x], x, 1, 3), "argument 'shape'"),
        (lambda x: rand_augment.apply_rand_augment([fn.flip], x, 1, 3), "is no augmentation"),
        (lambda x: auto_augment.auto_augment(x, "cifar"), "reduced_cifar10"),
        (lambda x: Policy("p", 3, [[(a.rotate, 0.5, None)]]), "'rotate': the magnitude is None"),
        (lambda x: Policy("p", 3, [[(a.invert, 2, None)]]), "the probability is 2"),
        (lambda x: a.solarize(x, magnitude_bin=1), "needs 'num_magnitude_bins'"),
        (lambda x: augmentation(lambda data: data), "a parameter by position"),
        (lambda x: fn.apply_draws(x, np.array([[18, 0, 0]])), "sample 0: .* the operation 18"),
        (lambda x: fn.apply_draws(x, np.array([[6, np.nan, 0]])), "the value nan"),
        (lambda x: fn.apply_draws(x, np.array([[1, 0, 0.5]])), "the sampling 0.5"),
        (lambda x: fn.apply_draws(x, np.zeros((1, 4))), "expected rows of 3"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(fl.Error, match=message):
        call(tiny(2))


def test_apply_draws_repeats_a_recipe(device):
    batch = fn.copy(fl.as_batch(images_of(32), layout="HWC"), device=device)
    images, rows = fn.rand_augment(batch, config="rand-n3-mstd0.5-inc1", return_draws=True)
    assert_same(arrays(fn.apply_draws(batch, rows, fill_value=128)), arrays(images))


def parameters_of(each, bins):
    magnitudes = np.linspace(*each.mag_range, bins, dtype=np.float32) if each.mag_range else []
    return [each.mag_to_param(magnitude) for magnitude in magnitudes]


def test_signatures_suites_and_policies_are_those_of_dali():
    def same(ours, theirs, bins):
        assert (ours.name, ours.randomly_negate) == (theirs.name, theirs.randomly_negate)
        assert_near(parameters_of(ours, bins), parameters_of(theirs, bins), 1e-5)

    for module in (rand_augment, trivial_augment, auto_augment):
        dali = pytest.importorskip(module.__name__.replace("feedline", "nvidia.dali"))
        for name, theirs in inspect.getmembers(dali, inspect.isfunction):
            if name.startswith("_") or theirs.__module__ != dali.__name__:
                continue
            ours = getattr(module, name)
            listed = [inspect.signature(each).parameters.values() for each in (ours, theirs)]
            assert [(p.name, p.default) for p in listed[0]] == [
                (p.name, p.default) for p in listed[1]
            ]
            for args in [(), (True,)][: 1 + len(listed[0])] if name.startswith("get_") else []:
                made, reference = ours(*args), theirs(*args)
                if isinstance(made, list):
                    for pair in zip(made, reference, strict=True):
                        same(*pair, 31)
                    continue
                assert (made.name, made.num_magnitude_bins) == (reference.name, 11)
                for steps in zip(made.sub_policies, reference.sub_policies, strict=True):
                    for step, expected in zip(*steps, strict=True):
                        assert step[1:] == expected[1:]
                        same(step[0], expected[0], 11)
