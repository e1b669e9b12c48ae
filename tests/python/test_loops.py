"""Loops over a pipeline: shared by threads, left early, moved, and over subclasses."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import feedline as fl
from feedline import fn
from pipelines import echo, photo_folder, values


class MeetingBeforeSteps(fl.Pipeline):
    """All threads that share a loop have decided to take a step before any takes it."""

    def iter_setup(self):
        self.barrier.wait(60)


@fl.pipeline_def(batch_size=2, num_threads=1)
def listed(files):
    return fn.readers.file(files=files)[1]


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path)


def shared_by_four(loop):
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(list, [loop] * 4))
    return sorted((step.epoch, *step[0].as_array().ravel()) for part in parts for step in part)


def test_threads_that_meet_at_an_epochs_end_take_no_step_of_the_next(files):
    with MeetingBeforeSteps(2, 1) as pipe:
        pipe.set_outputs(fn.readers.file(files=files)[1])
    pipe.barrier, loop = threading.Barrier(1), iter(pipe)
    steps = [next(loop) for _ in range(3)]
    pipe.barrier = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        steps += filter(None, pool.map(next, [loop] * 4, [None] * 4))
    assert sorted((step.epoch, step.step) for step in steps) == [(0, i) for i in range(5)]
    assert (pipe.epoch, pipe.step) == (1, 0)


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("kind", ["reader", "source"])
def test_four_threads_get_each_sample_once(debug, kind, files):
    pairs = [[i, i + 1] for i in range(0, 10, 2)]
    pipe = listed(files, debug=debug) if kind == "reader" else echo(pairs, debug=debug)
    for epoch in range(10):
        assert shared_by_four(iter(pipe)) == [(epoch, *pair) for pair in pairs]


def test_a_loop_that_a_later_one_has_overtaken_has_ended(files):
    pipe = listed(files)
    next(old := iter(pipe))
    new = iter(pipe)
    assert (list(old), [step.epoch for step in new]) == ([], [1] * 5)


def test_a_loop_goes_on_from_where_the_program_moves_it(files):
    pipe = listed(files)
    pipe.run()
    saved, loop = pipe.checkpoint(), iter(pipe)
    pipe.set_epoch(3)
    assert next(loop).epoch == 3
    pipe.restore(saved)
    assert [(step.epoch, step.step) for step in loop] == [(0, i) for i in range(1, 5)]


def test_a_loop_calls_an_overridden_run(files):
    class Numbered(fl.Pipeline):
        def run(self):
            outputs = super().run()
            outputs.number = outputs.step + 1
            return outputs

    with Numbered(5, 1) as pipe:
        pipe.set_outputs(fn.readers.file(files=files)[1])
    assert [step.number for step in pipe] == [1, 2]


@pytest.mark.parametrize(("bad", "then"), [(0, (0, 0)), (4, (1, 0)), (9, (1, 0))])
def test_a_step_that_a_warning_kept_back_counts_as_not_taken(files, bad, then):
    @fl.pipeline_def(batch_size=2, num_threads=1, on_error="skip")
    def decoding():
        return fn.decoders.image(fn.readers.file(files=files)[0])

    files[bad].write_bytes(b"")
    pipe = decoding()
    with warnings.catch_warnings(action="error"), pytest.raises(fl.Warning):
        list(pipe)
    with warnings.catch_warnings(action="ignore"):
        step = next(iter(pipe))
    assert (step.epoch, step.step) == then


def test_a_source_counts_on_when_a_feed_by_hand_ends_the_epoch():
    with fl.Pipeline(1, 1) as pipe:
        pipe.set_outputs(fn.external_source(lambda step: [step]), fn.external_source(name="x"))
    steps = []
    for i in range(12):
        pipe.feed_input("x", [i], last=i % 3 == 2)
        steps.append(pipe.run())
    assert values(steps) == [[i] for i in range(12)]


def test_leaving_a_loop_warns_of_what_a_generator_loses():
    pipe = echo(([i] for i in range(100)), prefetch_queue_depth=2)
    assert values([next(iter(pipe))]) == [[0]]
    with pytest.warns(fl.Warning, match="dropped 2 batches .* source of 'x'"):
        assert values([next(iter(pipe))]) == [[3]]
