"""`fn.external_source` with a source, in graphs and in debug mode."""

import contextlib
import itertools
import time

import numpy as np
import pytest

import feedline as fl
from feedline import fn, types
from pipelines import OnlyDlpack, assert_bottleneck, contents, echo, photo_folder, values

pytestmark = pytest.mark.parametrize("debug", [False, True])

BATCHES = [[0, 1], [2, 3], [4]]


def generator():
    yield from BATCHES


def by_step(step):
    if step == len(BATCHES):
        raise StopIteration
    return BATCHES[step]


class Restarting:
    def __iter__(self):
        self.items = iter(BATCHES)
        return self

    def __next__(self):
        return next(self.items)


restartable = pytest.mark.parametrize("source", [BATCHES, generator, by_step, Restarting()])


@restartable
@pytest.mark.parametrize("depths", [(1, 1), (4, 16)])
def test_a_loop_is_an_epoch(debug, source, depths):
    pipe = echo(source, debug=debug, prefetch_queue_depth=depths[0], input_queue_depth=depths[1])
    for epoch in range(2):
        steps = list(pipe)
        assert values(steps) == BATCHES
        assert [(s.epoch, s.last_in_epoch) for s in steps] == [(epoch, i == 2) for i in range(3)]
    next(iter(pipe))
    assert (values(pipe), pipe.epoch) == (BATCHES, 4)


@restartable
def test_resuming(debug, source):
    pipe = echo(source, debug=debug)
    list(pipe)
    pipe.run()
    saved = pipe.checkpoint()
    pipe.run()
    pipe.restore(saved)
    assert values(pipe) == BATCHES[1:]
    resumed = echo(source, debug=debug, checkpoint=saved)
    assert (values(resumed), values(resumed), resumed.epoch) == (BATCHES[1:], BATCHES, 3)


def test_an_iterator_has_one_pass(debug):
    pipe = echo(generator(), debug=debug)
    pipe.run()
    saved = pipe.checkpoint()
    with pytest.raises(ValueError, match="cannot go back"):
        pipe.restore(saved)
    assert (values(pipe), values(pipe)) == (BATCHES[1:], [])
    assert values(echo(generator(), debug=debug, checkpoint=saved)) == BATCHES[1:]
    assert values(echo([], debug=debug)) == []


def outcomes(pipe, count):
    for _ in range(count):
        try:
            yield from values([pipe.run()])
        except StopIteration:
            yield "stop"
        except Exception as error:
            yield type(error)


@pytest.mark.parametrize(
    ("cycle", "then"),
    [(None, ["stop", "stop"]), ("raise", ["stop", [0, 1]]), (True, [[0, 1], [2, 3]])],
)
def test_cycle(debug, cycle, then):
    pipe = echo(generator, cycle=cycle, debug=debug)
    assert list(outcomes(pipe, 5)) == BATCHES + then
    if cycle is None:
        pipe.reset()
        assert list(outcomes(pipe, 1)) == BATCHES[:1]


def test_batch_and_sample_info(debug):
    def batches(info):
        assert isinstance(info, types.BatchInfo)
        return [[info.epoch_idx, info.iteration]]

    pipe = echo(batches, batch_info=True, debug=debug)
    pipe.set_epoch(5)
    assert values(itertools.islice(pipe, 2)) == [[[5, 0]], [[5, 1]]]

    reused = np.zeros(4, int)

    def samples(info):
        if info.idx_in_epoch == 6:
            raise StopIteration
        reused[:] = info.epoch_idx, info.iteration, info.idx_in_batch, info.idx_in_epoch
        return reused

    pipe = echo(samples, batch=False, debug=debug)
    for epoch in range(2):
        rows = [[epoch, i // 4, i % 4, i] for i in range(6)]
        assert values(pipe) == [rows[:4], rows[4:]]
    assert len(values(echo(samples, batch=False, last_batch="drop", debug=debug))) == 1


class Subclass(np.ndarray):
    pass


@pytest.mark.parametrize(
    ("make", "lend"),
    [
        (bytearray, None),
        (bytearray, memoryview),
        (list, None),
        (lambda zeros: np.array(zeros).view(Subclass), None),
        (np.array, OnlyDlpack),
    ],
)
def test_a_source_of_samples_may_reuse_any_buffer(debug, make, lend):
    buffer = make([0, 0])

    def samples():
        for i in range(5):
            buffer[0] = i
            yield lend(buffer) if lend else buffer

    assert values(echo(samples, batch=False, debug=debug)) == [[[i, 0] for i in range(4)], [[4, 0]]]


def test_an_interrupt_while_a_sample_is_copied_loses_nothing(debug):
    interrupts, numbers = [KeyboardInterrupt], itertools.count()

    class Late:
        def __init__(self):
            self.number = next(numbers)

        def __array__(self, dtype=None, copy=None):
            if self.number == 2 and interrupts:
                raise interrupts.pop()
            return np.array(self.number)

    pipe = echo(Late, batch=False, debug=debug)
    with pytest.raises(KeyboardInterrupt):
        pipe.run()
    assert values([pipe.run()]) == [[0, 1, 2, 3]]


def test_several_outputs(debug, device):
    def pairs():
        for i in range(5):
            yield np.full((i + 1, 2, 3), i, np.uint8), i

    @fl.pipeline_def(batch_size=2, debug=debug)
    def pipeline():
        fn.external_source([([1, 1],), ([1, 1],), ([1],)], num_outputs=1)  # No output needs it.
        images, labels = fn.external_source(
            pairs, 2, batch=False, device=device, layout=["HWC"], dtype=[types.UINT8, types.INT32]
        )
        return labels, images

    steps = list(pipeline())
    assert values(steps) == BATCHES
    images = steps[1][1]
    assert (images.layout(), images.device) == ("HWC", device)
    assert images.shape() == [(3, 2, 3), (4, 2, 3)]


@pytest.mark.parametrize("bad_step", [0, 2])
@pytest.mark.parametrize("kind", [ZeroDivisionError, fl.WrongTypeError])
def test_a_failure_costs_its_own_step(debug, bad_step, kind):
    def labels(step):
        if step == bad_step:
            return [1 / 0] if kind is ZeroDivisionError else [0.5]
        return [step]

    @fl.pipeline_def(batch_size=1, debug=debug)
    def pipeline():
        data = fn.external_source([[i] for i in range(4)])
        return fn.external_source(labels, dtype=types.INT32), data

    pipe = pipeline()
    for step in range(4):
        if step == bad_step:
            with pytest.raises(kind):
                pipe.run()
        else:
            assert [batch.as_array().tolist() for batch in pipe.run()] == [[step], [step]]


def test_an_interrupt_between_two_feeds_leaves_them_aligned(debug):
    interrupts = [KeyboardInterrupt]

    class Late:
        def __init__(self, step):
            self.step = step

        def __array__(self, dtype=None, copy=None):
            if self.step == 2 and interrupts:
                raise interrupts.pop()
            return np.array([self.step])

    pipe, steps = echo(lambda step: ([step], Late(step)), num_outputs=2, debug=debug), []
    while len(steps) < 5:
        with contextlib.suppress(KeyboardInterrupt):
            steps.append([int(batch.at(0)) for batch in pipe.run()])
    assert (steps, interrupts) == ([[i, i] for i in range(5)], [])


def test_beside_a_reader(debug, tmp_path):
    photo_folder(tmp_path)

    @fl.pipeline_def(batch_size=4, debug=debug)
    def pipeline():
        _, labels = fn.readers.file(file_root=tmp_path)
        places = fn.external_source(lambda i: [i.epoch_idx, i.idx_in_epoch], batch=False)
        return places, labels

    pipe = pipeline()
    for epoch in range(2):
        pipe.set_epoch(epoch)
        assert sum(values(pipe), []) == [[epoch, i] for i in range(10)]  # noqa: RUF017


def test_a_source_may_call_operators(debug):
    pipe = echo(lambda step: fn.cast(np.full((2, 1), step), dtype="uint8"), debug=debug)
    plain = echo(lambda step: np.full((2, 1), step, np.uint8))
    for _ in range(3):
        assert contents(pipe.run()) == contents(plain.run())
    with pytest.raises(ValueError, match="fed by its source"):
        pipe.feed_input("x", [1])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"source": 3}, "is a int, expected a callable"),
        ({"source": by_step, "cycle": True}, "can start over"),
        ({"source": iter([]), "cycle": "raise"}, "can start over"),
        ({"source": BATCHES, "cycle": "always"}, "'always'"),
        ({"num_outputs": 2}, "need a 'source'"),
        ({"source": [([1],)], "num_outputs": 2}, "gave 1, expected 2 outputs"),
        ({"source": ["text"], "batch": False}, "input 'x': the elements are"),
        ({"source": [[1] * 5]}, "batch_size is 4"),
    ],
)
def test_mistakes(debug, args, message):
    with pytest.raises(fl.Error, match=message):
        echo(debug=debug, **args).run()


@pytest.mark.parametrize("batch", [False, True])
def test_a_source_that_sleeps_is_the_bottleneck(debug, batch):
    def slow():
        time.sleep(0.05)
        return [1]

    pipe = echo(slow, batch=batch, batch_size=1, prefetch_queue_depth=1, debug=debug)
    assert_bottleneck(pipe, "input")
    assert pipe.stats()["wait_seconds"]["run_for_feeds"] >= 4 * 0.05


def test_a_source_that_blames_a_sample_is_told_how_to_skip_one(debug):
    def load(info):
        raise fl.BadSampleError(f"row {info.idx_in_epoch} is gone")

    with pytest.raises(fl.BadSampleError, match=r"row 0 is gone\n.*fn\.python_function"):
        echo(load, batch=False, on_error="skip", debug=debug).run()
