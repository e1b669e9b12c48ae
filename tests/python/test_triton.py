"""A model file's marked pipeline is found and stored."""

import types

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from feedline._utils.autoserialize import invoke_autoserialize
from feedline.plugin.triton import autoserialize


def module(name, **members):
    vars(made := types.ModuleType(name)).update(members)
    return made


def marked():
    @autoserialize
    @fl.pipeline_def(batch_size=3, num_threads=1)
    def doubled():
        return fn.external_source(name="INPUT_0") * 2

    return doubled


def test_the_stored_graph_answers_requests(tmp_path):
    inner = module("inner", pipe=(pipe := marked()), np=np)
    inner.head = head = module("head", inner=inner, same=pipe, fl=fl)
    invoke_autoserialize(head, tmp_path / "model.dali")
    served = fl.Pipeline.deserialize(filename=tmp_path / "model.dali")
    (answer,) = served.submit(INPUT_0=np.array([1, 2])).result()
    assert (answer.as_array().tolist(), served.batch_size) == ([2, 4], 3)


def test_there_must_be_one_and_it_must_be_a_pipeline_def(tmp_path):
    for members, message in ({}, "has 0"), ({"a": marked(), "b": marked()}, "has 2.*doubled"):
        with pytest.raises(fl.InvalidArgumentError, match=message):
            invoke_autoserialize(module("model", **members), tmp_path / "model.dali")
    assert not list(tmp_path.iterdir())
    with pytest.raises(TypeError, match="above @pipeline_def"):
        autoserialize(lambda: None)
