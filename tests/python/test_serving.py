"""Feeding several inputs at once, tags, places, and a future for each request."""

import asyncio
import gc
import io
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn
from feedline._run.feeding import Feed
from pipelines import echo, values

pytestmark = pytest.mark.filterwarnings("ignore:on_error=skip")
in_both_modes = pytest.mark.parametrize("debug", [False, True], ids=["graph", "debug"])


@fl.pipeline_def(batch_size=4, num_threads=1)
def difference(gate=None):
    a, b = (fn.external_source(name=name, dtype="int32") for name in "ab")
    if gate is not None:
        a = fn.python_function(a, function=lambda x: gate.wait(60) and x)
    return a - b


@fl.pipeline_def(batch_size=4, num_threads=1)
def widths():
    return fn.decoders.image(fn.external_source(name="files")).shape()[1]


def png(width):
    Image.new("RGB", (width, 2)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def answer(future):
    return future.result(60)[0].as_array().tolist()


def test_all_inputs_are_taken_or_none():
    pipe = difference(input_queue_depth=1)
    for wrong, message in [
        ({"b": [0.5]}, "input 'b'.*float32"),
        ({"b": [1, 2]}, "input 'b' is given 2 samples"),
        ({"b": ["text"]}, "input 'b': the elements"),
        ({"c": [1]}, "unknown input 'c'"),
        ({"b": [1], "tag": 2**63}, "64 bits"),
        ({"b": [1], "tag": "name"}, "expected an integer"),
    ]:
        with pytest.raises(fl.Error, match=message):
            pipe.feed_inputs(a=[100], **wrong)
    pipe.feed_inputs({"a": [5]}, b=[3], tag=-(2**63), last=True)
    with pytest.raises(fl.QueueFullError):
        pipe.feed_inputs(a=[0], b=[0])
    outputs = pipe.run()
    assert (values([outputs]), outputs.tag, outputs.last_in_epoch) == ([[2]], -(2**63), True)
    assert pipe.run(a=[0], b=[0]).tag == 0


@in_both_modes
@pytest.mark.parametrize("verb", ["submit", "run"])
def test_each_thread_gets_its_own_answers(verb, debug):
    pipe = difference(input_queue_depth=3, debug=debug)

    def ask(i):
        if verb == "run":
            return values([pipe.run(a=[3 * i, 0], b=[i, i])])[0]
        future = pipe.submit(a=[3 * i, 0], b=[i, i], tag=i)
        assert future.result(60).tag == i
        return answer(future)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(300))) == [[2 * i, -i] for i in range(300)]


def test_asyncio_awaits_them():
    pipe = difference()

    async def ask_all():
        futures = [pipe.submit(a=[i], b=[1]) for i in range(30)]
        return await asyncio.gather(*map(asyncio.wrap_future, futures))

    assert values(asyncio.run(ask_all())) == [[i - 1] for i in range(30)]


@in_both_modes
def test_places_lead_back_to_the_request(debug):
    pipe = widths(on_error="skip", debug=debug)
    outputs = pipe.submit(files=[b"junk", png(5), b"", png(7)]).result(60)
    assert (values([outputs]), outputs.places) == ([[5, 7]], (1, 3))
    assert [skipped.place for skipped in outputs.skipped] == [0, 2]


@in_both_modes
def test_a_failure_belongs_to_one_request(debug):
    pipe = widths(debug=debug)
    futures = [pipe.submit(files=[file], tag=7) for file in (png(3), b"junk", png(4))]
    with pytest.raises(fl.BadDataError, match=r"fn.decoders.image: sample 0(.|\n)*test_serving.py"):
        futures[1].result(60)
    assert debug or str(futures[1].exception()).startswith("the feed with tag 7: ")
    assert [answer(future) for future in futures[::2]] == [[3], [4]]


def test_a_functions_exception_is_the_cause():
    with fl.Pipeline(1) as pipe:
        x = fn.external_source(name="x")
        pipe.set_outputs(fn.python_function(x, function=lambda x: 1 // int(x)))
    assert type(pipe.submit(x=[0], tag=1).exception(60).__cause__) is ZeroDivisionError


def test_run_passes_over_requests():
    pipe = difference()
    future = pipe.submit(a=[5], b=[1])
    assert (values([pipe.run(a=[9], b=[1])]), answer(future)) == ([[8]], [4])


def test_what_could_never_be_answered_is_refused():
    with pytest.raises(fl.InvalidArgumentError, match=r"lacks the inputs \['b'\], and has \['c'\]"):
        difference().submit(a=[1], c=[1])
    with pytest.raises(fl.InvalidArgumentError, match="Python source"):
        echo([[1]]).submit(x=[1])


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_ending_the_pipeline_fails_its_requests(how):
    pipe = difference(gate := threading.Event(), input_queue_depth=3)
    futures = [pipe.submit(a=[i], b=[0]) for i in range(3)]
    with pytest.raises(fl.QueueFullError):
        pipe.submit(a=[0], b=[0], blocking=False)
    threading.Timer(0.05, getattr(pipe, how)).start()
    with pytest.raises((fl.CancelledError, fl.ClosedError)):
        pipe.submit(a=[0], b=[0])
    for future in futures:
        assert isinstance(future.exception(60), fl.CancelledError | fl.ClosedError)
    gate.set()


def test_a_cancelled_future_gives_back_its_room():
    pipe = difference(gate := threading.Event(), input_queue_depth=1)
    assert pipe.submit(a=[1], b=[0]).cancel()
    gate.set()
    assert answer(pipe.submit(a=[2], b=[0])) == [2]


def test_a_callback_may_submit_more_than_the_queue_holds():
    pipe = difference(gate := threading.Event(), input_queue_depth=2)
    later, done = [], threading.Event()

    def submit_more(_):
        later.extend(pipe.submit(a=[i], b=[0]) for i in range(6))
        done.set()

    pipe.submit(a=[0], b=[0]).add_done_callback(submit_more)
    gate.set()
    assert done.wait(60)
    assert list(map(answer, later)) == [[i] for i in range(6)]


def test_a_request_keeps_its_pipeline_only_until_it_is_answered():
    before = set(threading.enumerate())
    pipe = difference(gate := threading.Event())
    future, runner = pipe.submit(a=[3], b=[1]), weakref.ref(pipe._runner)
    threads = set(threading.enumerate()) - before
    del pipe
    gc.collect()
    gate.set()
    assert answer(future) == [2]
    for thread in threads:
        thread.join(60)
    assert (len(threads), any(t.is_alive() for t in threads), runner()) == (2, False, None)


def test_a_warning_that_is_an_error_costs_no_request():
    pipe = difference(gate := threading.Event())
    pipe.feed_inputs(a=[1], b=[1])
    fl._native.fdl_pipeline_set_epoch(pipe._runner.handle, 1)  # It warns of the dropped feed.
    gate.set()
    with warnings.catch_warnings(action="error"):
        assert answer(pipe.submit(a=[3], b=[1])) == [2]
        with pytest.raises(fl.Warning, match="dropped"):
            pipe.submit(a=[4], b=[1])
        assert answer(pipe.submit(a=[5], b=[1])) == [4]


def test_host_data_has_been_copied_on_return():
    pipe = difference(gate := threading.Event())
    future = pipe.submit(a=(a := np.int32([4])), b=(b := np.int32([1])))
    a[:] = b[:] = 0
    gate.set()
    assert answer(future) == [3]


def give_up_a_run(pipe, gate):
    with pytest.raises(fl.TimedOutError):
        pipe.run(a=[10], b=[1], timeout=0.01)
    gate.set()


def test_a_run_answers_its_own_inputs_after_one_that_timed_out():
    pipe = difference(gate := threading.Event())
    for _ in range(2):  # The second times out before it has fed anything.
        with pytest.raises(fl.TimedOutError):
            pipe.run(a=[10], b=[1], timeout=0.01)
    gate.set()
    with pytest.warns(fl.Warning, match="earlier run.*dropped"):
        assert values([pipe.run(a=[20], b=[2])]) == [[18]]
    assert values([pipe.run(a=[30], b=[3])]) == [[27]]


def test_the_step_of_a_run_that_timed_out_can_be_had():
    pipe = difference(gate := threading.Event())
    give_up_a_run(pipe, gate)
    assert values([pipe.run(), pipe.run(a=[20], b=[2])]) == [[9], [18]]


def test_a_program_that_feeds_ahead_loses_no_step_to_a_timeout():
    pipe = difference(gate := threading.Event())
    pipe.feed_inputs(a=[5], b=[0])
    give_up_a_run(pipe, gate)
    assert values([pipe.run(a=[20], b=[2]), pipe.run(), pipe.run()]) == [[5], [9], [18]]


@in_both_modes
def test_ctrl_c_between_the_feeds_of_a_run_leaves_its_inputs_paired(debug, monkeypatch):
    def send_and_interrupt(*arguments):
        monkeypatch.undo()
        Feed.send(*arguments)
        raise KeyboardInterrupt

    pipe = difference(debug=debug)
    monkeypatch.setattr(Feed, "send", send_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        pipe.run(a=[10], b=[1])
    with pytest.warns(fl.Warning, match="earlier run.*dropped"):
        assert values([pipe.run(a=[20], b=[2])]) == [[18]]
