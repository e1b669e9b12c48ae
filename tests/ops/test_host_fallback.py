"""What the host fallback moves. The contract test compares its results for every operator."""

import pytest

import capi
from audio_references import hiss
from references import assert_same

CLIPS = [hiss(n) for n in (100000, 0, 30000)]
SIZE = sum(clip.nbytes for clip in CLIPS)


def copied(pipeline):
    routes = pipeline.stats()["bytes_copied"]
    return [routes[route] for route in ("host_to_host", "host_to_device", "device_to_host")]


def places(pipeline):
    return [(node["device"], node["host_fallback"]) for node in pipeline.stats()["nodes"]]


def test_a_host_input_is_shared(gpu):
    graph = capi.Graph(batch_size=3)
    clips = graph.add("external_source", name="clips")
    halves = graph.add("cast", clips, dtype="float16", device="gpu", host_fallback=True)
    pipeline = graph.build(halves)
    pipeline.feed("clips", CLIPS, capi.NO_COPY)
    (batch,) = pipeline.run_batches()
    assert copied(pipeline) == [0, SIZE // 2, 0]
    assert_same(capi.fetch(batch), [clip.astype("float16") for clip in CLIPS])


@pytest.mark.parametrize("data_device", ["cpu", "gpu"])
def test_mixed_inputs_and_shapes_that_depend_on_the_data(gpu, data_device):
    """Only the inputs that are on the GPU come down."""
    graph = capi.Graph(batch_size=3)
    clips = graph.add("external_source", name="clips", device=data_device)
    starts = graph.add("external_source", name="starts")
    lengths = graph.add("external_source", name="lengths", device="gpu")
    # The host keeps what it has fed, so these are made anew.
    clips, lengths = (
        graph.add("cast", clips, dtype="float32"),
        graph.add("cast", lengths, dtype="int32"),
    )
    cut = graph.add("slice", clips, starts, lengths, axes=0, device="gpu", host_fallback=True)
    pipeline = graph.build(cut)
    for step, boxes in enumerate([[(5, 90000), (0, 0), (7, 1)], [(0, 0), (0, 0), (1, 29999)]], 1):
        pipeline.feed("clips", CLIPS)
        pipeline.feed("starts", [start for start, _ in boxes])
        pipeline.feed("lengths", [length for _, length in boxes])
        (batch,) = pipeline.run_batches()
        assert copied(pipeline)[2] == step * (12 + SIZE * (data_device == "gpu"))
        got = capi.fetch(batch)
        assert got.device == "gpu"
        assert_same(got, [clip[a : a + n] for clip, (a, n) in zip(CLIPS, boxes, strict=True)])


def test_the_steps_around_it_stay_on_the_gpu(gpu):
    """Two of them in a row bring the data down once."""
    graph = capi.Graph(batch_size=3)
    value = graph.add("external_source", name="clips", device="gpu")
    for dtype, falls_back in [("float64", 0), ("float32", 1), ("float64", 1), ("float32", 0)]:
        value = graph.add("cast", value, dtype=dtype, host_fallback=falls_back)
    pipeline = graph.build(value)
    pipeline.feed("clips", CLIPS)
    (batch,) = pipeline.run_batches()
    assert places(pipeline) == [("gpu", bool(flag)) for flag in (0, 0, 1, 1, 0)]
    assert copied(pipeline)[2] == 2 * SIZE
    assert_same(capi.fetch(batch), CLIPS)
