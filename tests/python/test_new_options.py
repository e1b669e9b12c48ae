"""An option that is newer than a program takes no argument away from its functions."""

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from feedline._pipeline.options import default_options
from pipelines import values

FIRST = {"batch_size", "num_threads", "device_id", "seed", "prefetch_queue_depth", "last_batch"}
FIRST |= {"input_queue_depth", "set_affinity", "on_error", "optimize", "debug"}
NEW = sorted({*default_options(), "sampler", "batch_sampler"} - FIRST)


def constant(number):
    return fn.constant(idata=number, shape=[])


@pytest.mark.parametrize("name", NEW)
def test_kwargs_get_the_name(name):
    @fl.pipeline_def(batch_size=1, num_threads=1)
    def open_ended(**kwargs):
        return constant(kwargs[name])

    with pytest.warns(fl.Warning, match=f"'{name}' goes to the function"):
        pipe = open_ended(**{name: -7})  # No option could have this value.
    assert values([pipe.run()]) == [[-7]]


def test_a_parameter_has_the_name_to_itself():
    @fl.pipeline_def(batch_size=1, num_threads=1)
    def named(sampler, max_pixels=0, bucket_by=0):
        return constant(sampler + max_pixels + bucket_by)

    assert values([named(sampler=1, max_pixels=-7, bucket_by=2).run()]) == [[-4]]


def test_the_first_releases_options_still_pass_kwargs_by():
    @fl.pipeline_def
    def open_ended(**kwargs):
        return constant(len(kwargs))

    given = {name: default_options()[name] for name in FIRST} | {"batch_size": 2}
    assert values([open_ended(**given).run()]) == [[0, 0]]


def test_the_decorator_makes_it_an_option():
    @fl.pipeline_def(batch_size=3, num_threads=1, sampler=None)
    def open_ended(**kwargs):
        return fn.external_source(lambda info: np.array(info.idx_in_dataset), batch=False, **kwargs)

    assert values(open_ended(length=9, sampler=[8, 0, 8])) == [[8, 0, 8]]
