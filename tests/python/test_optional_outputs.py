"""Outputs that are there only with a flag or an optional input."""

import numpy as np
import pytest

import feedline as fl
from feedline import fn

IMAGES = np.arange(48, dtype="uint8").reshape(2, 4, 6)
HALF = [[[0.5, 0, 0], [0, 0.5, 0]]] * 2


def test_a_call_gives_the_outputs_that_are_there(device):
    images = fn.copy(fl.as_batch(IMAGES), device=device)
    assert isinstance(fn.resize(images, size=(2, 3), return_matrix=False), fl.Batch)
    small, matrix = fn.resize(images, size=(2, 3), return_matrix=True)
    assert (small.device, matrix.device) == (device, "cpu")
    assert matrix.as_array().tolist() == HALF
    smalls, matrices = fn.resize([images, images], size=(2, 3), return_matrix=True)
    assert [each.device for each in smalls + matrices] == [device, device, "cpu", "cpu"]


@pytest.mark.parametrize("debug", [False, True])
def test_a_pipeline_leaves_them_on_the_host(device, debug):
    @fl.pipeline_def(batch_size=2, num_threads=1, debug=debug)
    def define():
        images = fn.external_source(lambda: IMAGES, device=device)
        small, sizes, matrix = fn.resize(images, size=(2, 3), save_attrs=True, return_matrix=True)
        return small, sizes, matrix * 1

    small, sizes, matrix = define().run()
    assert (small.device, sizes.device, matrix.device) == (device, "cpu", "cpu")
    assert (sizes.as_array().tolist(), matrix.as_array().tolist()) == ([[4, 6]] * 2, HALF)


def test_the_advice_names_the_outputs_that_are_there():
    images, boxes = fl.as_batch(IMAGES), fl.as_batch(np.ones((2, 1, 4)))
    with pytest.raises(AttributeError, match=r"2 outputs; write `images, matrix = fn\.resize"):
        fn.resize(images, size=2, return_matrix=True).gpu()
    with pytest.raises(AttributeError, match=r"2 outputs; write `images, boxes = fn\.mosaic"):
        fn.mosaic(images, boxes, size=fl.as_batch(np.full(2, 8))).gpu()
