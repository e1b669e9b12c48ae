"""The options and members of a pipeline, and of its batches, that come from DALI."""

import numpy as np
import pytest
from feedline.pipeline.experimental import pipeline_def

import feedline as fl
from feedline import fn, ops, types
from feedline.backend import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU
from pipelines import echo, photo_folder, values


class Counting(fl.Pipeline):
    """Three steps to an epoch. It has attributes by the names of a pipeline's own."""

    def __init__(self):
        super().__init__(1, 1, None, 3, True, {"cpu_size": 3, "gpu_size": 2}, False)
        self.epoch, self.step, self.last_batch, self.num_outputs = 0, 0, None, "one"
        self._step = self._sampler = self._workers = self._load = "its own"

    def define_graph(self):
        self.numbers = ops.ExternalSource()()
        return self.numbers

    def iter_setup(self):
        if self.step == 3:
            self.epoch, self.step = self.epoch + 1, 0
            raise StopIteration
        self.feed_input(self.numbers, [10 * self.epoch + self.step])
        self.step += 1


def test_options_by_position():
    pipe = Counting()
    assert (pipe.seed, pipe.exec_pipelined, pipe.exec_async, pipe.exec_dynamic) == (3, 1, 0, 1)
    assert (pipe.exec_separated, pipe.cpu_queue_size, pipe.gpu_queue_size) == (True, 3, 2)
    hinted = fl.Pipeline(1, stream_policy=fl.StreamPolicy.SINGLE, prefetch_queue_depth=5)
    assert (hinted.stream_policy, hinted.gpu_queue_size) == (fl.StreamPolicy.SINGLE, 5)


def test_iter_setup_ends_epochs_whether_or_not_the_program_counts():
    pipe = Counting()
    assert [values(pipe), values(pipe)] == [[[0], [1], [2]], [[10], [11], [12]]]
    for epoch in 20, 30:
        assert values(pipe.run() for _ in range(3)) == [[epoch], [epoch + 1], [epoch + 2]]
        pipe.reset()


@pytest.mark.parametrize("make", [Counting, lambda: echo([[0], [1], [2]])])
def test_running_in_three_calls(make):
    pipe = make()
    for _ in range(2):
        steps = []
        assert pipe.empty()
        pipe.schedule_run()
        while not pipe.empty():
            with pipe._check_api_type_scope(types.PipelineAPIType.ITERATOR):
                steps.append(pipe.share_outputs())
                pipe.release_outputs()
                pipe.schedule_run()
        assert [number % 10 for (number,) in values(steps)] == [0, 1, 2]
        with pytest.raises(StopIteration):
            pipe.outputs()
        pipe.reset()


def test_prefetching_again_schedules_no_further_step():
    pipe = Counting()
    pipe._prefetch()
    pipe._prefetch()
    assert values([pipe.share_outputs()]) == [[0]] and pipe.empty()


def test_a_seed_that_is_random_in_dali_gives_a_warning():
    with pytest.warns(fl.Warning, match="seed=-1 means the seed 0"):
        assert fl.Pipeline(1, seed=-1).seed == 0


def test_shared_outputs_are_ready_for_a_raw_pointer(monkeypatch):
    pipe, waits = Counting(), []
    monkeypatch.setattr(fl.Batch, "wait", lambda batch, stream=None: waits.append(stream))
    pipe.run()
    assert waits == []
    pipe.share_outputs()
    pipe.outputs(cuda_stream=2)
    assert waits == [None, 2]


def test_moving_drops_the_steps_that_were_scheduled():
    pipe = Counting()
    pipe.schedule_run()
    with pytest.warns(fl.Warning, match="dropped"):
        pipe.set_epoch(4)
    assert pipe.empty() and values([pipe.run()]) == [[1]]


def test_pushing_sinks_and_storing():
    outer, inner, seen = fl.Pipeline(2), fl.Pipeline(2), []
    assert (fl.Pipeline.push_current(outer), fl.Pipeline.push_current(inner)) == (None, outer)
    inner.add_sink(fn.external_source(lambda: seen.append(1) or np.zeros(2)))
    inner.set_outputs(fn.ones())
    fl.Pipeline.pop_current()
    assert fl.Pipeline.current() is outer
    fl.Pipeline.pop_current()
    with pytest.raises(ValueError, match="needs an earlier push_current"):
        fl.Pipeline.pop_current()
    assert values([inner.run()]) == [[1, 1]] and seen and inner.num_outputs == 1

    loaded = fl.Pipeline(3)
    loaded.deserialize_and_build(outer.serialize(define_graph=lambda: fn.ones() * 4))
    assert values([loaded.run()]) == [[4, 4, 4]]


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(
    ("option", "value", "fault"),
    [
        ("output_dtype", [types.UINT8, None], None),
        ("output_dtype", types.UINT8, "output 'output1' is int32, .* output_dtype is uint8"),
        ("output_dtype", "byte8", "expected a dtype"),
        ("output_ndim", [None, 0], None),
        ("output_ndim", [3, 0], "'output0' have rank 2, .* output_ndim is 3"),
        ("output_ndim", [2, 0, 0], "has 3 values, .* each of the 2 outputs"),
        ("output_layout", ["HW", None], None),
        ("output_layout", "HW", "'output1' has the layout '', .* output_layout is 'HW'"),
    ],
)
def test_declared_outputs(option, value, fault, debug):
    @pipeline_def(batch_size=2, debug=debug)
    def two():
        return fn.zeros(shape=(1, 2), dtype=types.UINT8, layout="HW"), fn.ones()

    if fault:
        with pytest.raises(fl.Error, match=fault):
            two(**{option: value}).run()
        return
    pipe = two(**{option: value})
    assert pipe.run()[1].as_array().tolist() == [1, 1]
    assert pipe.output_dtype() == (value if option == "output_dtype" else [None, None])
    if not debug:
        stored = fl.Pipeline.deserialize(pipe.serialize())
        assert stored.output_ndim() == (value if option == "output_ndim" else [None, None])


@pytest.mark.parametrize("debug", [False, True])
def test_repeat_last(device, debug):
    @pipeline_def(batch_size=2, debug=debug)
    def scaled():
        factors = fn.external_source(name="factors", repeat_last=True, no_copy=True, device=device)
        return fn.external_source(name="x") * factors, factors

    pipe, factors = scaled(), np.int32([1, 10])
    pipe.feed_input("x", [1, 1])
    with pytest.raises(fl.NoDataError, match="'factors' has not been fed"):
        pipe.run()
    pipe.feed_input("factors", factors)
    for number in 2, 3, 4:  # No lane may run ahead with the factors of now.
        pipe.feed_input("x", [number] * 2)
    for number in 1, 2:
        products, given = pipe.run()
        assert products.as_array().tolist() == [number, 10 * number]
        given.as_array()[:] = factors[:] = 0
    pipe.feed_input("factors", [7, 7])
    assert values([pipe.run(), pipe.run()]) == [[21, 21], [28, 28]]
    with pytest.raises(fl.NoDataError, match="'x' has not been fed"):
        pipe.run()
    pipe.end_input("factors")
    with pytest.raises(StopIteration):
        pipe.run(x=[1, 1])


@pytest.mark.parametrize("debug", [False, True])
def test_repeats_serve_the_feeds_that_are_left_when_all_inputs_end(debug):
    @pipeline_def(batch_size=1, debug=debug)
    def scaled():
        return fn.external_source(name="x") * fn.external_source(name="factor", repeat_last=True)

    pipe = scaled()
    pipe.feed_input("factor", [10])
    for number in 1, 2, 3:
        pipe.feed_input("x", [number])
    pipe.end_input()
    assert values(pipe) == [[10], [20], [30]]


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(("last_batch", "last"), [("partial", [0, 1]), ("pad", [0, 1, 1, 1])])
def test_whole_batches_may_be_fed_beside_a_reader(tmp_path, device, debug, last_batch, last):
    photo_folder(tmp_path)

    @pipeline_def(batch_size=4, debug=debug, last_batch=last_batch)
    def beside():
        _, labels = fn.readers.file(file_root=tmp_path)
        return fn.external_source(
            lambda: fn.copy(np.arange(4), device=device), device=device
        ), labels

    with pytest.warns(fl.Warning, match="fed 4 samples .* the readers give 2; the others are not"):
        assert values(beside()) == [[0, 1, 2, 3], [0, 1, 2, 3], last]


# ---- stick_to_shard ----


def shard(length, rank, ranks, **args):
    @pipeline_def(batch_size=2, num_threads=1, checkpoint=args.pop("checkpoint", None))
    def indices():
        order = {"shard_id": rank, "num_shards": ranks, "stick_to_shard": True} | args
        return fn.external_source(np.arange(length), batch=False, length=length, **order)

    return indices()


def epoch_of(pipe):
    return [index for step in values(pipe) for index in step]


@pytest.mark.parametrize(("length", "ranks"), [(10, 4), (12, 3), (23, 7), (3, 5)])
def test_kept_shards_are_runs(length, ranks):
    for rank in range(ranks):
        pipe = shard(length, rank, ranks)
        run = list(range(length * rank // ranks, length * (rank + 1) // ranks))
        assert [epoch_of(pipe), epoch_of(pipe), pipe.shard_samples] == [run, run, len(run)]


def test_kept_shards_are_shuffled_within_themselves():
    pipes = [shard(50, rank, 4, random_shuffle=True) for rank in range(4)]
    first, second = ([epoch_of(pipe) for pipe in pipes] for _ in range(2))
    assert sorted(index for part in first for index in part) == list(range(50))
    for a, b in zip(first, second, strict=True):
        assert sorted(a) == sorted(b) and a != b and max(a) - min(a) > 25
    pipes[0].run()
    checkpoint = pipes[0].checkpoint()
    assert (
        epoch_of(shard(50, 1, 4, random_shuffle=True, checkpoint=checkpoint))
        == (epoch_of(pipes[1])[2:])
    )
    with pytest.raises(ValueError, match="4 shuffled shards with stick_to_shard"):
        shard(50, 1, 2, random_shuffle=True, checkpoint=checkpoint).build()
    with pytest.raises(ValueError, match="does not go with 'weights'"):
        shard(2, 0, 2, weights=[1, 2])


# ---- Tensors ----


def test_tensors_are_made_and_relabelled(device):
    array = np.arange(12, dtype=np.int32).reshape(2, 1, 6)
    batch = fn.copy(array, device=device)
    many, one = (TensorListGPU, TensorGPU) if device == "gpu" else (TensorListCPU, TensorCPU)
    assert np.array_equal(many(batch.__dlpack__(), "HW"), array)
    assert np.array_equal(many.from_dlpack_list([x.__dlpack__() for x in batch]), array)
    assert np.array_equal(many.broadcast(one(batch[1].__dlpack__()), 3), array[[1, 1, 1]])
    reversed_ = many([batch[1], batch[0]], contiguous=True)
    assert reversed_.data_ptr() and np.array_equal(reversed_, array[::-1])
    assert np.array_equal(batch.as_reshaped_tensor([3, 4]), array.reshape(3, 4))

    address = batch.data_ptr()
    batch.set_layout("HW")
    batch.reinterpret(types.FLOAT)
    assert (batch.layout(), batch.data_ptr(), batch.stream) == ("HW", address, None)
    assert np.array_equal(batch, array.view(np.float32))
    whole, sample = batch.as_tensor(), batch[1]
    assert (whole.squeeze(0), whole.squeeze(), sample.squeeze(-2)) == (False, True, True)
    assert (whole.shape(), whole.layout(), sample.get_property("layout")) == ([2, 6], "NW", "W")
    assert np.array_equal(sample, array[1, 0].view(np.float32))
    with pytest.raises(TypeError, match="uint8 has another size"):
        batch.reinterpret(types.UINT8)
    with pytest.raises(ValueError, match="12 elements"):
        batch.as_reshaped_tensor([5])
    empty = fn.copy(array[:0], device=device)
    empty.set_layout("HW")
    assert (empty.layout(), empty.as_reshaped_tensor([0, 6]).shape()) == ("HW", [0, 6])
