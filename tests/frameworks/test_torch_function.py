"""torch_python_function on the CPU. tests/python/test_function_streams.py has the GPU."""

import numpy as np
import pytest
import torch

import feedline as fl
from feedline import fn
from feedline.plugin import pytorch
from pipelines import in_child


@fl.pipeline_def(batch_size=3)
def through(function, dtype="float32", **args):
    x = fn.cast(fn.external_source(name="x"), dtype=dtype)
    return fn.cast(pytorch.fn.torch_python_function(x, function=function, **args), dtype="float32")


@pytest.mark.parametrize("form", [False, True, "stacked"])
def test_a_model_runs_on_each_form(form):
    torch.manual_seed(0)
    model, x = torch.nn.Linear(4, 2), torch.rand(3, 4)
    function = (lambda rows: list(model(torch.stack(rows)))) if form is True else model
    (got,) = through(function, batch_processing=form).run(x=x)
    np.testing.assert_allclose(got.as_array(), model(x).detach(), atol=1e-6)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float64"])
def test_ragged_and_empty_samples_of_any_type(dtype):
    def flip(x):
        assert x.dtype == getattr(torch, dtype)
        return x.flip(0)

    pipe = through(flip, dtype)
    for rows in [[1, 0], [], [0, 1, 1]], [[], []]:
        (got,) = pipe.run(x=[np.float32(row) for row in rows])
        assert [np.asarray(sample).tolist() for sample in got] == [row[::-1] for row in rows]


def test_lists_of_views_keep_their_strides_and_signs():
    x = torch.arange(12.0).reshape(3, 2, 2)
    for views in [s.T for s in x], [s._neg_view() for s in x], [x[0], x[1].T, x[2]._neg_view()]:
        got = fl.as_batch(views).as_array()
        np.testing.assert_array_equal(got, torch.stack(views).resolve_neg(), strict=True)


@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 2, 4], [0, 1, 3], [4, 2, 0], [1, 1], [3]])
def test_lists_of_rows_lie_where_they_do(rows):
    x = torch.arange(30).reshape(5, 2, 3)
    np.testing.assert_array_equal(
        fl.as_batch([x[i] for i in rows]).as_array(), x[rows], strict=True
    )


def test_the_program_exits_while_a_function_is_inside_pytorch():
    code = """
        import torch
        from feedline.plugin.pytorch.fn import torch_python_function

        entered = threading.Event()

        def endless():
            entered.set()
            while True:
                torch.ones(99, 99) @ torch.ones(99, 99)

        with fl.Pipeline(1) as pipe:
            pipe.set_outputs(torch_python_function(function=endless))
        pipe.build()
        print(entered.wait())
    """
    assert in_child(code) == ["True"]


def test_a_star_import_of_the_iterators_leaves_fn_alone():
    names = {"fn": fn}
    exec("from feedline.plugin.pytorch import *", names)
    assert names["fn"] is fn
    assert names["DALIGenericIterator"] is pytorch.GenericIterator


def test_a_shards_empty_batch_has_the_dtype_that_the_function_gives():
    @fl.pipeline_def(batch_size=2)
    def pipeline():
        data, _ = fn.readers.file(files=[__file__] * 5, shard_id=1, num_shards=2, name="Reader")
        return pytorch.fn.torch_python_function(data, function=lambda x: x[:6].view(2, 3).float())

    policy = pytorch.LastBatchPolicy.PARTIAL
    loader = pytorch.GenericIterator(pipeline(), ["x"], -1, "Reader", last_batch_policy=policy)
    got = [(step["x"].shape, step["x"].dtype) for (step,) in loader]
    assert got == [((2, 2, 3), torch.float32), ((0, 2, 3), torch.float32)]
