"""Functions and requests on GPU data, with CuPy and PyTorch where they are installed.

A slow kernel before, inside or after the function makes each race certain.
"""

import numpy as np
import pytest
from test_frameworks import EXPECTED, STEPS, WRAPPER, CuPy, Torch, extremes, late, warmed_up

import feedline as fl
from feedline import fn


@pytest.fixture(params=[Torch, CuPy])
def library(request, gpu):
    library = warmed_up(request.param)
    library.operator = fn.python_function
    if request.param is Torch:
        from feedline.plugin.pytorch.fn import torch_python_function

        library.operator = torch_python_function
    return library


@fl.pipeline_def(batch_size=4, input_queue_depth=STEPS)
def through(operator, function, **args):
    x = operator(fn.external_source(name="x", device="gpu"), function=function, **args)
    return x, fn.cast(x, dtype="float64")


def is_busy(stream):
    return not (stream.query() if hasattr(stream, "query") else stream.done)


def each(function):
    """For any `batch_processing`."""
    return lambda x: [function(item) for item in x] if isinstance(x, list) else function(x)


def warm(pipe, library):
    """First launches and allocations wait for the device, which would hide a race."""
    for _ in range(2):
        for future in [pipe.submit(x=library.new(-1)) for _ in range(STEPS)]:
            future.result(60)[1].wait()
    return pipe


@pytest.mark.parametrize("form", [False, True, "stacked"])
def test_it_reads_after_a_slow_producer_and_the_host_waits_for_nothing(library, form):
    pipe = warm(through(library.operator, each(lambda x: x * 1), batch_processing=form), library)
    with library.side_stream() as stream:
        array, steps = library.new(-1), []
        for step in range(STEPS):
            steps.append(pipe.run(x=late(library, array, step)))
        assert WRAPPER or is_busy(stream)
    assert extremes(step[1].as_array() for step in steps) == EXPECTED


@pytest.mark.parametrize("form", [True, "stacked"])
@pytest.mark.parametrize("in_place", [False, True])
def test_later_nodes_wait_for_a_slow_function_that_reuses_its_buffer(library, form, in_place):
    own = library.new(-1)

    def slow(x):
        library.stall()
        for i in range(len(x)):
            x[i] += 100
            own[i] = x[i]
        result = x if in_place else own
        return list(result) if form is True else result

    pipe = warm(through(library.operator, slow, batch_processing=form), library)
    futures = [pipe.submit(x=library.new(step - 100)) for step in range(STEPS)]
    for output in range(2):
        assert extremes(future.result(60)[output].as_array() for future in futures) == EXPECTED


def test_an_input_is_not_reused_while_the_function_or_a_slow_consumer_reads(library):
    def slow(x):
        library.stall()
        return x * 1

    pipe, results = warm(through(library.operator, slow, batch_processing="stacked"), library), []
    arrays = [library.new(step) for step in range(STEPS)]
    extremes(arrays)
    with library.side_stream():
        for array in arrays:
            view = library.take(pipe.run(x=array)[0])
            library.stall()
            results.append(view * 1)
        assert extremes(results) == EXPECTED


@pytest.mark.parametrize("synchronize", [False, True])
def test_capsules_are_ordered_on_the_default_stream(gpu, synchronize):
    library = warmed_up(Torch)
    dlpack = library.torch.utils.dlpack

    def slow(capsules):
        copies = [dlpack.from_dlpack(capsule) * 1 for capsule in capsules]
        library.stall()
        return [dlpack.to_dlpack(x.add_(100)) for x in copies]

    pipe = through(fn.dl_tensor_python_function, slow, synchronize_stream=synchronize)
    warm(pipe, library)
    with library.side_stream():
        array = library.new(-1)
        futures = [pipe.submit(x=late(library, array, step - 100)) for step in range(STEPS)]
    assert extremes(future.result(60)[1].as_array() for future in futures) == EXPECTED


def test_an_eager_call_is_on_the_current_stream(library):
    def slow(x):
        copy = x * 1
        library.stall()
        return copy * 1

    with library.side_stream():
        array, args = library.new(-1), {"function": slow, "batch_processing": "stacked"}
        batches = [library.operator(late(library, array, step), **args) for step in range(STEPS)]
    assert extremes(batch.as_array() for batch in batches) == EXPECTED


@pytest.mark.parametrize("debug", [False, True])
def test_ragged_empty_and_host_data_go_both_ways(library, debug):
    def both(label, x):
        assert type(label) is type(x) is type(library.new(0))
        return x + label, np.int32(len(x))

    @fl.pipeline_def(batch_size=3, debug=debug)
    def define():
        label, x = fn.external_source(name="label"), fn.external_source(name="x").gpu()
        return library.operator(label, x, function=both, num_outputs=2)

    pipe = define()
    for sizes in (2, 0, 5), (0, 0, 0):
        sums, lengths = pipe.run(label=[1, 2, 3], x=[np.arange(n, dtype=np.int32) for n in sizes])
        assert (sums.device, lengths.device, tuple(lengths.as_array())) == ("gpu", "gpu", sizes)
        assert [sums.at(i).tolist() for i in range(3)] == [
            list(range(i + 1, i + 1 + n)) for i, n in enumerate(sizes)
        ]


def test_a_request_may_come_from_two_streams_and_the_host(library):
    @fl.pipeline_def(batch_size=4, input_queue_depth=STEPS)
    def define():
        a, b, c = (fn.external_source(name=name, device="gpu") for name in "abc")
        return a + b + c

    pipe, futures = define(), []
    a, b, c = library.new(0), library.new(0), np.zeros(4, np.float32)
    pipe.run(a=a, b=b, c=c)[0].wait()
    first, second = library.side_stream(), library.side_stream()
    with first as one:
        for step in range(STEPS // 2):
            futures.append(pipe.submit(a=late(library, a, step + 1), b=late(library, b, -1), c=c))
        assert WRAPPER or is_busy(one)
        with second:
            others = [fl.as_batch(late(library, library.new(0), -1)) for _ in range(STEPS // 2)]
        for step, other in enumerate(others, STEPS // 2):
            futures.append(pipe.submit(a=late(library, a, step + 1), b=other, c=c))
    assert extremes(future.result(60)[0].as_array() for future in futures) == EXPECTED
