"""A pipeline goes to another process as its graph and place. What cannot go says what to do."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import feedline as fl
from feedline import fn, types
from pipelines import contents, echo, photo_folder, training, values


def rest_of_epoch(pipe):
    return [contents(outputs) for outputs in pipe]


def test_a_spawned_process_goes_on_from_the_same_step(tmp_path):
    photo_folder(tmp_path)
    overrides = {"Reader.num_shards": 2, "Reader.shard_id": 1}
    pipe = training(tmp_path, random_shuffle=True, seed=3, batch_size=2, **overrides)
    pipe.set_epoch(2)
    pipe.run()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(rest_of_epoch, pipe).result()
    assert [step[1:3] for step in there] == [(2, 1), (2, 2)]
    assert there == rest_of_epoch(pipe)


def test_pickling_builds_nothing(tmp_path):
    pickled = pickle.dumps(training(tmp_path, last_batch="drop"))
    photo_folder(tmp_path)
    expected = rest_of_epoch(training(tmp_path, last_batch="drop"))
    assert (rest_of_epoch(pickle.loads(pickled)), len(expected)) == (expected, 2)


class Counting(fl.Pipeline):
    count = 0

    def define_graph(self):
        return fn.external_source(name="x")

    def iter_setup(self):
        self.count += 1
        self.feed_input("x", [self.count])


def test_a_subclass_keeps_its_members():
    pipe = pickle.loads(pickle.dumps(Counting(1)))
    pipe.run()
    other = copy.deepcopy(pipe)
    assert (other.step, values([other.run()]), pipe.step) == (1, [[2]], 1)
    copy.copy(pipe).run()
    assert pipe.step == 2


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: echo([[1]]), "Python source.*send the function"),
        (lambda: echo(debug=True), "debug mode.*checkpoint="),
        (lambda: iter(echo()), "send the pipeline"),
        (lambda: echo().run(x=[1]), r"np\.asarray"),
        (lambda: fl.as_batch(np.ones((1, 1)))[0], r"np\.asarray"),
    ],
)
def test_what_cannot_be_pickled_says_what_to_do(make, advice):
    with pytest.raises(TypeError, match=advice):
        pickle.dumps(make())


@pytest.mark.parametrize("value", [types.FLOAT, types.SampleInfo(1, 2, 3, 4)])
def test_a_pickle_names_no_private_module(value):
    assert b"feedline._" not in pickle.dumps(value)
    assert pickle.loads(pickle.dumps(value)) == value
