"""Eager calls and debug mode, and the sugar that must mean the same in both and in a graph."""

import inspect
import operator
import threading

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn, types
from pipelines import contents, photo_folder, training

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 9, 12, 3), np.uint8)
NUMBERS = np.arange(1, 25, dtype=np.int32).reshape(2, 3, 4)


@pytest.fixture(params=["graph", "debug", "eager"])
def evaluate(request, device):
    """Applies a function to batches of these arrays in each mode. Returns NumPy's view of it."""

    def run(function, *arrays):
        if request.param == "eager":
            with fl.eager(seed=0):
                made = function(*(fn.copy(array, device=device) for array in arrays))
        else:

            def body():
                return function(*(fn.external_source([a], device=device) for a in arrays))

            made = fl.pipeline_def(body)(batch_size=4, debug=request.param == "debug").run()
        made = [batch.as_array() for batch in (made if isinstance(made, list | tuple) else [made])]
        return made[0] if len(made) == 1 else made

    return run


def test_one_call(device):
    small = fn.resize([IMAGES[0], IMAGES[1, :5]], size=(4, 6), device=device)
    assert (small.layout(), small.device) == ("HWC", device)
    for made, image in zip(small, [IMAGES[0], IMAGES[1, :5]], strict=True):
        expected = np.asarray(Image.fromarray(image).resize((6, 4), Image.BILINEAR), int)
        assert np.abs(np.asarray(made) - expected).max() <= 1
    flipped = fn.flip(IMAGES, horizontal=fl.as_batch([0, 1, 0]), device=device)
    np.testing.assert_array_equal(flipped.as_array(), [IMAGES[0], IMAGES[1, :, ::-1], IMAGES[2]])


def test_a_large_host_input(device):
    data = np.random.default_rng(1).integers(0, 256, (3, 1_000_003), np.uint8)
    np.testing.assert_array_equal(fn.cast(data, dtype="int16", device=device).as_array(), data)


def test_a_changed_argument_is_seen():
    size = np.array([2, 3])
    for _ in range(2):
        assert fn.crop(IMAGES, crop=size).shape()[0] == (*size, 3)
        assert fn.crop(IMAGES, crop=[size[0], size[1]]).shape()[0] == (*size, 3)
        size += 1


def flips(**args):
    return fn.random.coin_flip(batch_size=64, **args).as_array().tobytes()


def test_draws_are_new_and_reproducible():
    runs = []
    for seed in 1, 1, 2:
        fl.seed(seed)
        runs.append([flips(), flips(), flips(seed=9), flips(seed=9)])
    assert runs[0] == runs[1]
    assert len({*runs[0], *runs[2][:2]}) == 6
    assert runs[2][2:] == runs[0][2:]

    fl.seed(1)
    first = flips()
    with fl.eager(seed=2):
        assert flips() == runs[2][0] == flips(repeat_draws=True)
    with fl.eager(num_threads=1):
        assert [first, flips()] == runs[0][:2]
    in_a_graph = fl.pipeline_def(lambda: fn.random.coin_flip())(batch_size=64, seed=1).run()
    assert in_a_graph[0].as_array().tobytes() == first


def test_threads_share_no_draw():
    drawn = []
    threads = [
        threading.Thread(target=lambda: drawn.extend([flips() for _ in range(50)])) for _ in "abcd"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(drawn)) == 200


def test_a_reader_goes_on(tmp_path):
    photo_folder(tmp_path, 5)

    def read():
        return fn.readers.file(file_root=tmp_path, batch_size=3)[1].indices()

    with fl.eager(seed=0):
        assert read() == [0, 1, 2]
        for width in range(1100):  # More than the cache holds.
            fn.random.coin_flip(probability=width / 1100, batch_size=1)
        assert [read(), read()] == [[3, 4], [0, 1, 2]]
        fl.seed(0)
        assert read() == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fn.random.coin_flip(), r"^fn\.random\.coin_flip: .*needs batch_size"),
        (lambda: fn.random.coin_flip(batch_size=0), "'batch_size' is 0"),
        (lambda: fn.cast(3, dtype="uint8"), "all scalars"),
        (lambda: fn.crop(IMAGES, crop=(50, 50)), r"^fn\.crop: sample 0"),
        (lambda: fn.flip(list(IMAGES), horizontal=fl.as_batch([1])), r"^fn\.flip: .*1 samples"),
        (lambda: fn.external_source(name="x"), "needs a pipeline"),
        (lambda: bool(fl.as_batch([True])), "neither true nor false"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(fl.Error, match=message), fl.eager():
        call()


def test_input_sets_share_their_draws(evaluate):
    def function(images, masks):
        pair = fn.random_resized_crop([images, masks], size=(5, 5), interp_type="nn", name="Crop")
        return *pair, fn.random_resized_crop(images, size=(5, 5), interp_type="nn")

    image, mask, other = evaluate(function, IMAGES, IMAGES[..., :1])
    np.testing.assert_array_equal(image[..., :1], mask)
    assert not np.array_equal(image, other)


def test_input_sets_of_unequal_length(evaluate):
    with pytest.raises(ValueError, match=r"^fn\.math\.add: .*\[2, 1\]"):
        evaluate(lambda x: fn.math.add([x, x], [x]), NUMBERS)
    sums = evaluate(lambda x: fn.math.add([x, x * 2], x), NUMBERS)
    np.testing.assert_array_equal(sums, [NUMBERS * 2, NUMBERS * 3])


OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor eq ne lt le gt ge"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_arithmetic(evaluate, name):
    apply, row, data = getattr(operator, name), np.int32([1, 2, 3, 2]), NUMBERS % 5 + 1

    def function(x):
        return apply(x, x), apply(x, 3), apply(2, x), apply(row, x), apply(x, [1, 2, 3, 2])

    for made, expected in zip(evaluate(function, data), function(data), strict=True):
        np.testing.assert_allclose(made, expected, rtol=1e-6)


def test_the_types_of_constants(evaluate):
    def function(x):
        return (
            *(x * 2, x * 0.5, x & True, x + (1 << 40), np.uint8(2) * x, x + np.float64(0.1)),
            x + types.Constant(3, types.UINT8),
            x * types.Constant(2).int16(),
            fl.math.max(-abs(+x - 30), float("-inf")),
        )

    made = evaluate(function, NUMBERS.astype(np.uint8))
    dtypes = "int32 float32 uint8 int64 uint8 float64 uint8 int16 float32"
    assert [array.dtype.name for array in made] == dtypes.split()
    np.testing.assert_array_equal(made[3], NUMBERS + np.int64(1 << 40))
    np.testing.assert_array_equal(made[5], NUMBERS + 0.1)
    np.testing.assert_array_equal(made[8], NUMBERS - 30)


@pytest.mark.parametrize("debug", [False, True])
def test_constant_nodes(debug, device):
    @fl.pipeline_def(batch_size=2, debug=debug)
    def pipeline():
        return (
            types.Constant(IMAGES[0], layout="HWC", device=device),
            types.Constant(0.1, types.FLOAT64, shape=[2]),
            types.Constant([[1, 2]]),
            np.uint64([1 << 62, 7]),
            7,
        )

    image, *rest = pipeline().run()
    assert (image.layout(), image.device) == ("HWC", device)
    np.testing.assert_array_equal(image.at(1), IMAGES[0], strict=True)
    assert [batch.at(1).tolist() for batch in rest] == [[0.1, 0.1], [[1, 2]], [1 << 62, 7], 7]


@pytest.mark.parametrize(
    "key", [1, -1, np.s_[1:], np.s_[::-1, 1], np.s_[..., None, np.int64(2)], np.s_[:, 3:1], ()]
)
def test_subscripts(evaluate, key):
    made = evaluate(lambda x: x.slice[key] if type(x) is fl.Batch else x[key], NUMBERS)
    np.testing.assert_array_equal(made, [sample[key] for sample in NUMBERS])


@pytest.mark.parametrize("debug", [False, True])
def test_subscripts_and_shapes_from_data(debug, device):
    @fl.pipeline_def(batch_size=2, debug=debug)
    def pipeline():
        x = fn.external_source([[np.arange(4), np.arange(6)]], layout="W", device=device)
        with pytest.raises(TypeError, match=r"fn\.subscript: an index is a list"):
            x[[0, 1]]
        return x[x.shape()[0] // 2 :, fl.newaxis("C")].cpu()

    (halves,) = pipeline().run()
    assert (halves.layout(), halves.device) == ("WC", "cpu")
    assert [halves.at(i).tolist() for i in (0, 1)] == [[[2], [3]], [[3], [4], [5]]]


@pytest.mark.parametrize("options", [{}, {"last_batch": "pad", "on_error": "skip"}])
def test_debug_mode_gives_the_graphs_bytes(tmp_path, device, options):
    paths = photo_folder(tmp_path)
    if options:
        paths[3].write_bytes(b"broken")
    made = [
        training(tmp_path, device, random_shuffle=True, seed=4, debug=debug, **options)
        for debug in (False, True)
    ]
    for _ in range(7):
        assert contents(made[0].run()) == contents(made[1].run())
    made[1].restore(made[0].checkpoint())
    assert contents(made[0].run()) == contents(made[1].run())


def test_a_debug_body_sees_values(device):
    seen = []

    @fl.pipeline_def(batch_size=2, debug=True)
    def pipeline():
        x = fn.external_source(lambda step: NUMBERS + step, device=device)
        if len(seen) == 1:  # Looking is no step of the body.
            assert x.get().shape() == x.as_cpu().shape() == [(3, 4)] * 2
            assert x.at(1)[0, 0] == 14
            with fl.eager():
                assert np.all(x > 0)
        seen.append(np.mean(x))
        return fn.math.mul(np.square(x), 1), x - np.asarray(x).max(axis=0)

    pipe = pipeline()
    for step in range(3):
        squares, lowered = pipe.run()
        np.testing.assert_array_equal(squares.as_array(), (NUMBERS + step) ** 2)
        np.testing.assert_array_equal(lowered.as_array(), NUMBERS - NUMBERS[1])
    assert seen == [12.5, 13.5, 14.5]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("flip", "copy", r"^fn\.copy: the first step called fn\.flip here"),
        ("flip", "vertical", r"^fn\.flip: argument 'vertical' differs"),
        ("nothing", "flip", r"^fn\.flip: the first step made no such call"),
        ("flip", "nothing", r"^fn\.flip: the first step called it"),
    ],
)
def test_a_debug_body_may_not_change(first, second, message):
    calls = {
        "flip": lambda x: fn.flip(x),
        "vertical": lambda x: fn.flip(x, vertical=1),
        "copy": lambda x: fn.copy(x),
        "nothing": lambda x: x,
    }
    names = iter([first, second, first])

    @fl.pipeline_def(batch_size=3, debug=True)
    def pipeline():
        return calls[next(names)](fn.external_source(lambda step: IMAGES + step))

    pipe = pipeline()
    pipe.run()
    with pytest.raises(ValueError, match=message) as caught:
        pipe.run()
    culprit = calls[first if second == "nothing" else second]
    assert f'"{__file__}", line {inspect.getsourcelines(culprit)[1]}' in str(caught.value)
    np.testing.assert_array_equal(pipe.run()[0].as_array(), calls[first](IMAGES + 2))


def test_a_debug_reader_lists_its_files_once(tmp_path):
    paths = photo_folder(tmp_path)
    pipe = training(tmp_path, debug=True)
    pipe.run()
    (paths[0].parent / "0.png").write_bytes(b"late")
    assert sum(len(labels) for _ in range(2) for _, labels in pipe) == 16


def test_what_a_debug_pipeline_lacks():
    with pytest.raises(ValueError, match="no graph"):
        training("", debug=True).serialize()
    with pytest.raises(ValueError, match="pipeline_def"):
        fl.Pipeline(1, debug=True).run()
    with pytest.raises(TypeError, match="root"):
        training(debug=True)


def test_a_negative_zero_is_not_taken_for_an_earlier_zero():
    def zeros(**size):
        return [fn.constant(fdata=zero, shape=(), **size) for zero in (0.0, -0.0)]

    for batches in zeros(batch_size=1), fl.pipeline_def(zeros, batch_size=1, debug=True)().run():
        assert [np.signbit(batch.at(0)) for batch in batches] == [False, True]


@pytest.mark.parametrize(
    ("first", "second"),
    [({"range": (-1, 1)}, {"range": (-2, 1)}), ({"name": "a"}, {"name": "b"})],
)
def test_calls_with_one_seed_and_other_arguments_are_counted_apart(first, second):
    def draw(args):
        return fn.random.uniform(seed=5, batch_size=8, **args).as_array().tolist()

    with fl.eager(seed=0):
        alone = [draw(second), draw(second)]
    with fl.eager(seed=0):
        mixed = [draw(args) for args in (first, second, first, second)]
    assert mixed[1::2] == alone
    assert alone[0] != alone[1]
