"""The stream of batches behind TensorFlow's data sets, on either device and without TensorFlow."""

from itertools import islice

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from feedline.plugin._passes import Passes, Supplier, fitted_shape
from pipelines import echo, photo_folder

pytestmark = pytest.mark.filterwarnings("error::feedline.Warning")


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path)


@fl.pipeline_def(num_threads=1)
def numbered(files, device="cpu", **reader):
    return fn.copy(fn.readers.file(files=files, **reader)[1], device=device)


def first(steps, count):
    return [step[-1].ravel().tolist() for step in islice(steps, count)]


@pytest.mark.parametrize("samples", [1, 3, 8, 10])
def test_batches_run_on_into_the_next_epoch(files, device, samples, recwarn):
    passes = Passes(numbered(files[:samples], device), {"batch_size": 4})
    expected = (np.arange(36) % samples).reshape(9, 4).tolist()
    one, other = iter(passes), iter(passes)
    assert (first(one, 2), first(other, 9), first(one, 7)) == (expected[:2], expected, expected[2:])
    assert ["from the GPU" in str(w.message) for w in recwarn] == [True] * (device == "gpu")


@pytest.mark.parametrize(
    ("own", "third"),
    [
        ({"pad_last_batch": True}, [8, 9, 9, 9]),
        ({"last_batch": "partial"}, [8, 9]),
        ({"last_batch": "drop"}, [0, 1, 2, 3]),
    ],
)
def test_the_pipelines_own_last_batch_is_kept(files, own, third):
    assert first(Passes(numbered(files, batch_size=4, **own), {}), 3)[-1] == third


def test_it_starts_where_the_pipeline_is_and_leaves_that_alone(files):
    (pipe := numbered(files, batch_size=4)).run()
    assert first(Passes(pipe, {"batch_size": 3}), 2) == [[4, 5, 6], [7, 8, 9]]
    assert pipe.run()[0].as_array().ravel().tolist() == [4, 5, 6, 7]
    assert first(Passes(numbered(files), {"batch_size": None}), 2) == [[0], [1]]


def test_batches_of_other_shapes_are_not_joined(files):
    with fl.Pipeline(4, 1) as pipe:
        data, labels = fn.readers.file(files=files)
        pipe.set_outputs(fn.pad(fn.decoders.image(data)), labels)
    with pytest.warns(fl.Warning, match="repeats its last sample"):
        assert first(Passes(pipe, {}), 4)[2:] == [[8, 9, 9, 9], [0, 1, 2, 3]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("options", [{}, {"debug": True}, {"parallel": True}])
def test_a_source_starts_over_and_has_one_iterator_at_a_time(options):
    passes = Passes(echo([np.array([n]) for n in range(9)], **options), {})
    older = iter(passes)
    assert first(older, 2) == [[0], [1]]
    assert first(passes, 20) == first(passes, 20) == [[n] for n in range(9)]
    with pytest.raises(fl.InvalidArgumentError, match="newer iterator"):
        next(older)


def test_inputs_of_samples_and_of_batches():
    with fl.Pipeline(2, 1) as pipe:
        pipe.set_outputs(fn.external_source(name="a") + fn.external_source(name="b"))
    a = Supplier(lambda: np.arange(41), False, None)
    b = Supplier(lambda: np.full((30, 2), 100), True, None)
    with pytest.warns(fl.Warning, match="last 1 samples of 'a'"):
        steps = first(Passes(pipe, {}, {"a": a, "b": b}), 99)
    assert steps == np.arange(100, 140).reshape(20, 2).tolist()
    with pytest.raises(fl.InvalidArgumentError, match=r"nothing feeds the inputs \['b'\]"):
        Passes(pipe, {}, {"a": a})
    with pytest.raises(fl.InvalidArgumentError, match="names 'c'"):
        Passes(pipe, {}, {"a": a, "b": b, "c": a})


@pytest.mark.parametrize("shards", [1, 3])
def test_an_input_keeps_step_with_a_reader(files, shards):
    with fl.Pipeline(3, 1) as pipe:
        _, labels = fn.readers.file(files=files, shard_id=shards - 1, num_shards=shards)
        pipe.set_outputs(labels + fn.external_source(name="x"))
    hundreds = Supplier(lambda: np.arange(0, 3000, 100).reshape(10, 3), True, None)
    expected = np.resize(np.arange(10)[shards - 1 :: shards], 15) + np.arange(15) * 100
    assert first(Passes(pipe, {}, {"x": hundreds}), 5) == expected.reshape(5, 3).tolist()


@pytest.mark.parametrize(
    ("found", "wanted", "fitted"),
    [
        ((4, 1), (4,), (4,)),
        ((4,), (None, 1), (4, 1)),
        ((1, 5, 3), (None, 3), (5, 3)),
        ((1, 1), (), ()),
        ((4, 2), (8,), None),
        ((4, 2), (2, 4), None),
    ],
)
def test_only_extents_of_one_are_fitted(found, wanted, fitted):
    assert fitted_shape(found, wanted) == fitted
