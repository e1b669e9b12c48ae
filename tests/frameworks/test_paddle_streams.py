"""The Paddle plug-in's GPU code, run on a stand-in for Paddle that is made of PyTorch.

It has what matters here: a current stream, and an allocator that hands out a block again while that
stream's kernels are still using it. Slow kernels make each race certain.
"""

import importlib.util
import math
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from test_frameworks import SHAPE, WRAPPER, Torch, late, warmed_up

from pipelines import echo

TRIES = 3  # Each has new streams, as two that share a queue of the hardware run in order anyway.


class DenseTensor:
    def __init__(self, memory=None):
        self.memory, self.dims = memory, None

    def _share_data_with(self, other):
        self.memory, self.dims = other.memory, other.dims

    def _set_dims(self, dims):
        self.dims = dims

    def set_recursive_sequence_lengths(self, lengths):
        self.lengths = lengths

    def values(self):
        return self.memory.view(-1)[: math.prod(self.dims)]


def empty(shape, dtype, device):
    memory = torch.empty(shape, dtype=getattr(torch, dtype), device=device)
    return SimpleNamespace(get_tensor=lambda: DenseTensor(memory), data_ptr=memory.data_ptr)


@pytest.fixture
def plugin(gpu, monkeypatch):
    paddle = MagicMock(empty=empty, CUDAPlace=lambda gpu: torch.device("cuda", gpu))
    paddle.base.core.DenseTensor = DenseTensor
    paddle.base.core.from_dlpack = lambda capsule: DenseTensor(torch.from_dlpack(capsule))
    paddle.device.current_stream = lambda place: SimpleNamespace(
        stream_base=torch.cuda.current_stream(place)
    )
    monkeypatch.setitem(sys.modules, "paddle", paddle)
    spec = importlib.util.find_spec("feedline.plugin.paddle")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def wrong_steps(plugin, copy, levels, slower, steps=12):
    """The model reads each step before and after a stall. Also, whether the host ran ahead."""
    library, pipe, producer = warmed_up(Torch), echo(device="gpu"), torch.cuda.Stream()
    loader = plugin.GenericIterator(pipe, [("x", levels)], copy=copy)
    seen = torch.zeros((steps, 2, 1000), device="cuda")
    seen[0, 0].copy_(seen[0, 1])
    torch.cuda.synchronize()
    ahead = 0
    with library.side_stream() as model:
        for step in range(steps):
            with torch.cuda.stream(producer):
                array = library.new(step + 1 if slower == "model" else -1)
                array = array if slower == "model" else late(library, array, step + 1)
                pipe.feed_input("x", [x[i:] for i, x in enumerate(array)] if levels else array)
            x = next(loader)[0]["x"].values()[-1000:]
            ahead += not (model if slower == "model" else producer).query()
            seen[step, 0].copy_(x)
            if slower == "model":
                library.stall()
                producer.synchronize()  # So that the pipeline is free to reuse its memory.
            seen[step, 1].copy_(x)
            del x
    torch.cuda.synchronize()
    return [step for step in range(steps) if not seen[step].eq(step + 1).all()], ahead > steps / 2


@pytest.mark.parametrize("slower", ["pipeline", "model"])
@pytest.mark.parametrize("levels", [0, 1])
@pytest.mark.parametrize("copy", [True, False])
def test_a_step_is_ordered_on_the_current_stream_alone(plugin, copy, levels, slower):
    runs = [wrong_steps(plugin, copy, levels, slower) for _ in range(TRIES)]
    assert [wrong for wrong, _ in runs] == [[]] * TRIES
    assert any(ran_ahead for _, ran_ahead in runs) or "compute-sanitizer" in WRAPPER


@pytest.mark.parametrize(
    ("copy", "levels", "slower"),
    [(True, 0, "pipeline"), (True, 0, "model"), (False, 0, "pipeline"), (False, 1, "pipeline")],
)
def test_on_another_stream_the_data_would_be_wrong(plugin, copy, levels, slower):
    other = torch.cuda.Stream()
    plugin.paddle.device.current_stream = lambda _: SimpleNamespace(stream_base=other)
    assert any(wrong_steps(plugin, copy, levels, slower)[0] for _ in range(TRIES))


@pytest.mark.parametrize("names_stream", [True, False])
def test_feed_ndarray_follows_the_streams_earlier_work(plugin, names_stream):
    library = warmed_up(Torch)
    (batch,) = echo(device="gpu").run(x=np.full(SHAPE, 5, np.float32))
    with library.side_stream() as stream:
        target = late(library, library.new(0), 1)
        plugin.feed_ndarray(batch, target.data_ptr(), stream.cuda_stream if names_stream else None)
        assert stream.query() != names_stream or "compute-sanitizer" in WRAPPER
        assert target.unique().tolist() == [5]
