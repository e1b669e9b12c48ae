"""inputs.video. Its frames are those of decoders.video."""

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import fn
from references import assert_same, refuses
from video_files import video


def whole(data):
    return capi.apply("decoders.video", [data])[0]


def pipeline_of(op="inputs.video", options=None, **args):
    graph = capi.Graph(**{"batch_size": 3, "num_threads": 2, **(options or {})})
    return graph.build(graph.add(op, name="file", **args))


def sequences(frames, length):
    return [frames[first : first + length] for first in range(0, len(frames), length)]


@pytest.mark.parametrize("op", ["inputs.video", "experimental.inputs.video"])
@pytest.mark.parametrize("policy", ["partial", "pad"])
def test_files_become_batches_of_their_sequences(op, policy, device):
    pipeline = pipeline_of(op, sequence_length=5, last_sequence_policy=policy, device=device)
    files = [video(37), video(15, "avi", "mpeg4", max_b_frames=2), video(1, size=(16, 32))]
    for data in files:
        pipeline.feed("file", [data])
    for data, sizes in zip(files, [[3, 3, 2], [3], [1]], strict=True):
        batches = [pipeline.run()[0] for _ in sizes]
        assert [len(batch) for batch in batches] == sizes
        assert {(batch.layout, batch.device) for batch in batches} == {("FHWC", device)}
        frames = whole(data)
        if policy == "pad":
            frames = np.pad(frames, [(0, -len(frames) % 5), (0, 0), (0, 0), (0, 0)])
        assert_same([sample for batch in batches for sample in batch], sequences(frames, 5))
    with refuses("input 'file' has not been fed"):
        pipeline.run()


def test_a_large_batch_is_decoded_in_parts():
    data = video(300, size=(16, 16))
    pipeline = pipeline_of(options={"batch_size": 64}, sequence_length=7)
    pipeline.feed("file", [data], capi.NO_COPY)
    assert_same(pipeline.run()[0], sequences(whole(data), 7))
    assert pipeline.stats()["nodes"][0]["counters"]["clips_on_cores"] == 2


def test_frames_that_are_decoded_together_keep_within_the_limit_of_a_clip():
    # Its track claims frames of 4096 x 4096, of which 128 are the most that a clip may have.
    data = video(130, size=(16, 16)).tobytes()
    at = data.index(b"avc1", data.index(b"stsd")) + 28
    data = np.frombuffer(data[:at] + (4096).to_bytes(2) * 2 + data[at + 4 :], np.uint8)
    pipeline = pipeline_of(options={"batch_size": 65}, sequence_length=2)
    pipeline.feed("file", [data])
    assert len(pipeline.run()[0]) == 65
    assert pipeline.stats()["nodes"][0]["counters"]["clips_on_cores"] == 2


def test_the_queue_counts_files_until_their_last_step_is_delivered():
    data = video(9)
    pipeline = pipeline_of(options={"input_queue_depth": 2}, sequence_length=1)
    pipeline.feed("file", [data])
    pipeline.feed("file", [data])
    for _ in range(3):
        with refuses("the queue is full"):
            pipeline.feed("file", [data])
        pipeline.run()
    pipeline.feed("file", [data])


def test_a_loop_takes_the_crops_of_a_file(device):
    @fl.pipeline_def(batch_size=2, num_threads=1)
    def crops():
        clips = fn.inputs.video(name="file", sequence_length=4, device=device)
        return fn.crop(clips, crop=[8, 10], crop_pos_x=0, crop_pos_y=0)

    data, pipeline = video(18), crops()
    pipeline.feed_input("file", [data])
    pipeline.end_input("file")
    got = [np.asarray(sample) for (batch,) in pipeline for sample in batch.as_cpu()]
    assert_same(got, sequences(whole(data)[:, :8, :10], 4))


def test_a_branch_takes_its_own_sequences():
    data = video(12)
    graph = capi.Graph(batch_size=3, num_threads=1)
    when = graph.add("external_source", name="when")
    clips = graph.add("inputs.video", name="file", sequence_length=4, when=when)
    other = graph.add("constant", idata=1, dtype="uint8", shape=[1] * 4, layout="FHWC")
    pipeline = graph.build(graph.add("merge", clips, other, condition=when))
    pipeline.feed("file", [data])
    pipeline.feed("when", [np.array(flag) for flag in (False, True, True)])
    assert_same(pipeline.run()[0][1:], sequences(whole(data), 4)[1:])


def test_a_bad_feed_is_refused_and_leaves_nothing():
    data, pipeline = video(3), pipeline_of(sequence_length=3)
    for batch, message in [
        ([data, data], "has 2 samples, expected one video file"),
        ([data.astype("i2")], "expected the bytes of video files"),
        ([data[: len(data) // 2]], "header is cut or damaged"),
    ]:
        with refuses(f"input 'file': .*{message}"):
            pipeline.feed("file", batch)
    pipeline.feed("file", [data])
    assert_same(pipeline.run()[0], [whole(data)])


def test_what_cannot_make_several_steps_refuses_it():
    with refuses("only a pipeline can be fed"):
        fn.inputs.video(name="file", sequence_length=2, batch_size=1)
    body = fl.pipeline_def(lambda: fn.inputs.video(name="file", sequence_length=2))
    with refuses("which debug mode cannot do"):
        body(batch_size=1, debug=True).run()
    with refuses("a request is one step"):
        body(batch_size=1).submit({"file": [video(2)]})
