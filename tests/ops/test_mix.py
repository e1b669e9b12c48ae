"""`mix` against NumPy and timm, `batch_permutation` and `permute_batch`."""

import itertools

import numpy as np
import pytest
from PIL import Image

import capi
import feedline as fl
from augment_support import values_of
from capi import Samples
from distributions import assert_drawn_alike, assert_share, box_of
from feedline import fn
from references import assert_near, assert_same, noise, refuses
from seeds import RNG

CUTMIX = {"mixup_alpha": 0, "cutmix_alpha": 1}
BOTH = {"mixup_alpha": 0.8, "cutmix_alpha": 1}


def mix(device, images, **args):
    """Sample i has the class i, so that without smoothing its label shows its weight."""
    args = {"num_classes": len(images), "label_smoothing": 0} | args
    return capi.apply("mix", images, list(np.arange(len(images))), device=device, **args)


def draws_in(images, weights):
    """For images of 1 that were mixed with images of 0: kind, weight and box."""
    rows = []
    for image, weight in zip(images, weights, strict=True):
        is_mixup = np.ptp(image) == 0 and image.flat[0] not in (0, 1)
        rows.append((is_mixup, np.round(float(weight), 5), *box_of(image[0] == 0)))
    return np.array(rows)


def halves(count):
    """The first half, of ones and class 1, is paired with the second, of zeros and class 0."""
    classes = np.repeat([1, 0], count)
    return classes[:, None, None, None] * np.ones((1, 18, 25), "float32"), classes


def our_draws(count, **args):
    images, classes = halves(count)
    args |= {"num_classes": 2, "label_smoothing": 0}
    images, labels = capi.apply("mix", Samples(images.astype("f4"), "CHW"), list(classes), **args)
    return draws_in(images[:count], [label[1] for label in labels[:count]])


@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(8, 16, 3), (7, 5, 3), (1, 1), (4099,)])
def test_mixup_is_the_weighted_sum_that_the_labels_state(device, dtype, shape):
    images = Samples([noise(*shape, dtype=dtype) for _ in range(6)], dtype=dtype)
    got, labels = mix(device, images, mode="elem")
    assert (got.dtype, labels.dtype) == (dtype, "float32")
    weights = np.array(labels)
    assert len(set(np.diag(weights))) == 6
    np.testing.assert_allclose(np.diag(weights) + np.diag(weights[:, ::-1]), 1, 1e-6)
    expected = np.tensordot(weights.astype(float), values_of(np.array(images), dtype), 1)
    error = {"uint8": 0.5, "float16": 0.125, "bfloat16": 1}.get(dtype, 0) + 1e-4
    assert_near([values_of(image, dtype) for image in got], expected, error)


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW", "CFHW"])
@pytest.mark.parametrize(("width", "dtype"), [(32, "uint8"), (21, "uint8"), (20, "float32")])
def test_cutmix_takes_one_box_whose_area_the_labels_state(device, layout, width, dtype):
    frames = 2 if "F" in layout else 1
    clips = RNG.integers(0, 20, (8, frames, 13, width, 3)) + 30 * np.arange(8).reshape(
        8, 1, 1, 1, 1
    )
    images = Samples([np.einsum(f"FHWC->{layout}", c).astype(dtype) for c in clips], layout)
    got, labels = mix(device, images, mode="elem", **CUTMIX)
    assert got.layout == layout
    for i, (image, label) in enumerate(zip(got, labels, strict=True)):
        taken = np.einsum(f"{layout}->HW", (image != images[i]).astype(int)) > 0
        *_, height, across = box_of(taken)
        expected = np.where(taken[..., None], clips[7 - i], clips[i])
        np.testing.assert_array_equal(image, np.einsum(f"FHWC->{layout}", expected))
        assert label[7 - i] == pytest.approx(height * across / taken.size, abs=1e-6)
    assert np.count_nonzero(labels) > 12


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize("width", [112, 75])
def test_the_gpu_gives_the_bytes_of_the_cpu_for_each_element(gpu, dtype, width):
    images = Samples([noise(3, 90, width, dtype=dtype) for _ in range(33)], "CHW")
    args = {"mode": "elem", "prob": 0.8, "label_smoothing": 0.1, **BOTH}
    for got, expected in zip(mix("gpu", images, **args), mix("cpu", images, **args), strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize(("mode", "different"), [("batch", 1), ("pair", 4), ("elem", 8)])
def test_the_mode_says_who_shares_a_draw(mode, different):
    _, labels = mix("cpu", [noise(2, 2)] * 8, mode=mode)
    weights = np.diag(labels)
    assert len(set(weights)) == different
    assert (weights == weights[::-1]).all() == (mode != "elem")


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("args", [{}, CUTMIX, {"mode": "elem"}])
def test_a_sample_without_a_partner_stays_unmixed(device, count, args):
    images = [noise(6, 8, 3, dtype="float32") for _ in range(count)]
    got, labels = mix(device, images, num_classes=5, label_smoothing=0.1, **args)
    middle = count // 2
    assert_same([got[middle]], [images[middle]])
    np.testing.assert_allclose(labels[middle], 0.02 + 0.9 * np.eye(5)[middle], 1e-6)


def test_an_unmixed_sample_takes_nothing_of_its_partners_nan(device):
    images = [np.full((4, 4), value, "float32") for value in [1] * 20 + [np.nan] * 20]
    got, labels = mix(device, images, mode="elem", prob=0.5)
    unmixed = np.diag(labels)[:20] == 1
    assert 0 < unmixed.sum() < 20
    assert [np.isfinite(image).all() for image in got[:20]] == list(unmixed)


@pytest.mark.parametrize("args", [{}, CUTMIX, {"cutmix_minmax": (1, 1)}])
def test_empty_images_keep_their_shape(device, args):
    got, labels = mix(device, [noise(0, 4, 3)] * 2, **args)
    assert [image.shape for image in got] == [(0, 4, 3)] * 2
    np.testing.assert_allclose(np.sum(labels, 1), 1, 1e-6)


def test_the_draws_have_the_stated_chances():
    drawn = our_draws(3000, mode="elem", prob=0.7, switch_prob=0.2, correct_lam=False, **BOTH)
    is_mixup, weights = drawn[:, 0] == 1, drawn[:, 1]
    assert_share(weights != 1, 0.7)
    assert_share(is_mixup, 0.7 * 0.8)
    assert_drawn_alike(weights[is_mixup], RNG.beta(0.8, 0.8, 20000))
    assert_drawn_alike(weights[~is_mixup & (weights != 1)], RNG.uniform(size=20000))


def test_each_batch_has_a_draw_of_its_own():
    @fl.pipeline_def(batch_size=2, num_threads=1)
    def pipeline():
        labels = fn.external_source(lambda: np.arange(2))
        return fn.mix(fn.zeros(dtype="float32"), labels, num_classes=2, label_smoothing=0)[1]

    pipe = pipeline()
    weights = [pipe.run()[0].at(0)[0] for _ in range(300)]
    assert_drawn_alike(weights, RNG.uniform(size=20000))


@pytest.mark.parametrize(
    "args",
    [
        {},
        {**BOTH, "prob": 0.8, "switch_prob": 0.3},
        CUTMIX,
        {"mixup_alpha": 0, "cutmix_alpha": 0.3, "correct_lam": False},
        {"mixup_alpha": 0, "cutmix_minmax": (0.2, 0.8)},
    ],
    ids=str,
)
def test_the_draws_are_those_of_timm_on_torchvision_tensors(args):
    torch = pytest.importorskip("torch")
    timm = pytest.importorskip("timm.data")
    np.random.seed(1)
    if "cutmix_minmax" in args and not timm.mixup.rand_bbox_minmax((2, 2), (0.5, 1), 50)[0].any():
        pytest.skip("in this older timm, boxes never reach the far edges")
    images, classes = halves(4000)
    theirs = timm.Mixup(mode="elem", num_classes=2, label_smoothing=0, **args)
    images, labels = theirs(torch.tensor(images).float(), torch.tensor(classes))
    expected = draws_in(images[:4000].numpy(), labels[:4000, 1].numpy())
    assert_drawn_alike(our_draws(4000, mode="elem", **args), expected)


def test_the_values_are_those_of_timm_on_torchvision_tensors(device, monkeypatch):
    torch = pytest.importorskip("torch")
    timm = pytest.importorskip("timm.data")
    images, classes = noise(6, 3, 8, 8, dtype="float32"), np.array([4, 0, 2, 2, 9, 1])
    weight = float(mix(device, Samples(images, "CHW"))[1][0][0])
    got = capi.apply("mix", Samples(images, "CHW"), list(classes), num_classes=10, device=device)
    theirs = timm.Mixup(num_classes=10)
    monkeypatch.setattr(theirs, "_params_per_batch", lambda: (weight, False))
    expected = theirs(torch.tensor(images), torch.tensor(classes))
    for ours, tensor in zip(got, expected, strict=True):
        assert_near(ours, tensor.numpy(), share=3e-7)


@pytest.mark.parametrize(
    ("last_image", "last_label", "message"),
    [
        ((4, 4, 3), [5], "sample 2: the label is 5, expected a whole number from 0 to 4"),
        ((4, 4, 3), [-1], "sample 2: the label is -1"),
        ((4, 4, 3), [0.5], "sample 2: the label is 0.5"),
        ((4, 4, 3), [1, 2], "sample 2: the label has shape .* expected one class number"),
        ((4, 5, 3), [1], "sample 2: the image has shape .* but sample 0 has .* one size"),
    ],
)
def test_a_bad_sample_is_named_and_not_skipped(apply, last_image, last_label, message):
    images = [noise(4, 4, 3), noise(4, 4, 3), noise(*last_image)]
    labels = [np.float32(label) for label in ([0], [1], last_label)]
    with refuses(message):
        apply("mix", images, labels, num_classes=5, options={"on_error": "skip"})


@pytest.mark.parametrize(
    ("images", "args", "message"),
    [
        (noise(2, 4, 4, dtype="int32"), {}, "int32, expected uint8 or a floating type"),
        (noise(2, 4), CUTMIX, "expected images"),
        (noise(2, 4, 4), {"mixup_alpha": 0}, "are both 0"),
        (noise(2, 4, 4), {"cutmix_minmax": (0.8, 0.2)}, "the lesser first"),
    ],
)
def test_bad_calls_are_refused(images, args, message):
    with refuses(message):
        mix("cpu", list(images), **args)


def test_planes_without_a_layout_give_a_warning():
    images = noise(2, 3, 20, 20)
    with pytest.warns(fl.Warning, match="taken for HWC, with 20 channels"):
        fl.pipeline_def(batch_size=2)(
            lambda: fn.mix(fn.external_source(lambda: images), 0, num_classes=1, **CUTMIX)
        )().run()


def gray_files(folder, damaged):
    """Seven files, of which number i has the value 10 * i throughout."""
    folder.mkdir()
    paths = [folder / f"{i}.png" for i in range(7)]
    for i, path in enumerate(paths):
        Image.new("RGB", (4, 4), (10 * i,) * 3).save(path)
    for i in damaged:
        paths[i].write_bytes(b"damaged")
    return paths


def with_mix(images, labels):
    return fn.mix(images, labels, num_classes=7, label_smoothing=0, mode="elem")


def with_permutation(images, labels):
    order = fn.batch_permutation(no_fixed_points=True)
    labels = fn.one_hot(labels, num_classes=7)
    return [(x + fn.permute_batch(x, indices=order)) / 2 for x in (images, labels)]


@fl.pipeline_def(batch_size=7, num_threads=2, on_error="skip")
def mixing(folder, mixer, device, order):
    """File 1 is damaged, and so is file 4 of a second reader, whose images are not mixed."""

    def read(paths):
        data, labels = fn.readers.file(files=paths, labels=list(range(7)))
        return fn.cast(fn.decoders.image(data, device=device), dtype="float32"), labels

    photos, masks = folder
    images, labels = read(photos)
    if order == "masks first":
        return read(masks)[0], *mixer(images, labels)
    images, labels = mixer(images, labels)
    return read(masks)[0], images, labels


@pytest.fixture
def folder(tmp_path):
    return gray_files(tmp_path / "photos", [1]), gray_files(tmp_path / "masks", [4])


@pytest.mark.filterwarnings("ignore:on_error=skip")
@pytest.mark.parametrize("mixer", [with_mix, with_permutation])
def test_a_skipped_sample_does_not_survive_in_its_partner(folder, device, mixer):
    results = []
    for order, debug in [("masks first", False), ("masks last", False), ("masks first", True)]:
        outputs = mixing(folder, mixer, device, order, debug=debug).run()
        assert len(outputs.skipped) == 2
        masks, images, labels = (batch.as_cpu().as_array() for batch in outputs)
        assert list(masks[:, 0, 0, 0]) == [0, 20, 30, 50, 60]
        assert not labels[:, [1, 4]].any()
        assert np.count_nonzero(labels) >= 9
        np.testing.assert_allclose(images[:, 0, 0, 0], labels @ np.arange(0, 70, 10), 1e-6)
        results.append(images)
    assert_same(results[1:], results[:1] * 2)


@pytest.mark.parametrize("mixer", [with_mix, with_permutation])
def test_debug_mode_refuses_to_skip_what_it_has_mixed(folder, mixer):
    with pytest.raises(fl.Error, match=r"4\.png.*cannot be skipped, as .* has mixed it"):
        mixing(folder, mixer, "cpu", "masks last", debug=True).run()


def test_a_sample_that_fails_after_mixing_is_not_skipped(tmp_path):
    @fl.pipeline_def(batch_size=7, num_threads=1, on_error="skip")
    def pipeline():
        data, _ = fn.readers.file(files=gray_files(tmp_path / "photos", [1]))
        return fn.decoders.image(fn.permute_batch(data, indices=list(range(7))[::-1]))

    with pytest.raises(fl.Error, match=r"sample 5 \(.*1\.png\).*cannot be skipped"):
        pipeline().run()


def test_a_branch_mixes_its_own_samples_only(device):
    graph = capi.Graph(batch_size=6, num_threads=1)
    images, labels, chosen = (graph.add("external_source", name=name) for name in "abc")
    args = {"num_classes": 6, "label_smoothing": 0, "device": device}
    _, mixed = graph.add("mix", images, labels, when=chosen, **args)
    plain = graph.add("one_hot", labels, num_classes=6)
    pipeline = graph.build(graph.add("merge", mixed, plain, condition=chosen))
    pipeline.feed("a", [noise(2, 2)] * 6)
    pipeline.feed("b", list(np.arange(6)))
    pipeline.feed("c", list(np.array([1, 1, 0, 1, 1, 0], bool)))
    classes = [list(np.flatnonzero(label)) for label in pipeline.run()[0]]
    assert classes == [[0, 4], [1, 3], [2], [1, 3], [0, 4], [5]]


def orders(size, steps, **args):
    graph = capi.Graph(batch_size=size, num_threads=1)
    pipeline = graph.build(graph.add("batch_permutation", **args))
    return [tuple(pipeline.run_batches()[0].as_array().tolist()) for _ in range(steps)]


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("moves_all", [False, True])
def test_every_allowed_order_is_equally_likely(repeats, moves_all):
    allowed = {
        order
        for order in itertools.product(range(3), repeat=3)
        if (repeats or len(set(order)) == 3) and not (moves_all and any(order == np.arange(3)))
    }
    drawn = orders(3, 600, allow_repetitions=repeats, no_fixed_points=moves_all)
    assert set(drawn) == allowed
    for order in allowed:
        assert_share([each == order for each in drawn], 1 / len(allowed))
    assert orders(1, 1, allow_repetitions=repeats, no_fixed_points=moves_all) == [(0,)]


def test_permute_batch_takes_constants_or_a_batch_of_indices(apply):
    samples, indices = [noise(n, 3) for n in (4, 0, 7, 1)], [2, 2, 0, 1]
    for given in indices, Samples(np.array(indices)):
        got = apply("permute_batch", samples, indices=given, layout="WC")
        assert_same(got, [samples[i] for i in indices])
        assert got.layout == "WC"
    with refuses("sample 1: argument 'indices' holds 4, but the batch has 4 samples"):
        apply("permute_batch", samples, indices=[0, 4, 1, 2])
    with refuses("'indices' has 3 values, but the batch has 4 samples"):
        apply("permute_batch", samples, indices=[0, 1, 2])


@pytest.mark.parametrize("debug", [False, True])
def test_a_branch_permutes_its_own_samples_only(device, debug):
    @fl.pipeline_def(batch_size=8, num_threads=1, enable_conditionals=True, debug=debug)
    def pipeline():
        numbers = fn.external_source(lambda: np.arange(8))
        data = fn.copy(numbers, device=device)
        if numbers > 2:
            data = fn.permute_batch(data, indices=fn.batch_permutation(no_fixed_points=True))
        return data

    got = pipeline().run()[0].as_cpu().as_array()
    assert sorted(got) == list(range(8))
    assert list(got == np.arange(8)) == [True] * 3 + [False] * 5
