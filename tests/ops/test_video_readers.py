"""readers.video and its kin. Their frames are those of decoders.video."""

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import fn
from references import assert_same, refuses
from soaking import bytes_read
from video_files import video


@pytest.fixture
def root(tmp_path):
    """Videos of 20, 5 and 11 frames, the last of another class."""
    for name, count, container in [("a/0.mp4", 20, "mp4"), ("a/1.mkv", 5, "matroska")]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        video(count, container).tofile(tmp_path / name)
    (tmp_path / "b").mkdir()
    video(11, "avi", "mpeg4", max_b_frames=2).tofile(tmp_path / "b/2.avi")
    return tmp_path


def whole(path):
    return capi.apply("decoders.video", [np.fromfile(path, np.uint8)])[0]


def pipeline_of(op="readers.video", options=None, **args):
    graph = capi.Graph(batch_size=64, num_threads=2, seed=1, **(options or {}))
    outputs = graph.add(op, **args)
    return graph.build(*(outputs if isinstance(outputs, list) else [outputs]))


def firsts(op="readers.video", **args):
    *_, numbers = pipeline_of(op, enable_frame_num=True, **args).run()
    return np.ravel(numbers).tolist()


def test_every_sequence_of_a_folder(root, device):
    args = {"sequence_length": 3, "stride": 2, "enable_frame_num": True, "enable_timestamps": True}
    clips, labels, numbers, times = pipeline_of(file_root=root, device=device, **args).run()
    places = [("a/0.mp4", 0), ("a/0.mp4", 6), ("a/0.mp4", 12), ("a/1.mkv", 0)]
    places += [("b/2.avi", 0), ("b/2.avi", 6)]
    assert_same(clips, [whole(root / name)[first : first + 5 : 2] for name, first in places])
    assert np.ravel(labels).tolist() == [0, 0, 0, 0, 1, 1]
    assert np.ravel(numbers).tolist() == [first for _, first in places]
    np.testing.assert_allclose(times[1], np.array([6, 8, 10]) / 30, rtol=1e-6)


@pytest.mark.parametrize("reader", [fn.readers.video, fn.experimental.readers.video])
def test_dalis_empty_lists_count_as_not_given(root, reader):
    _, labels = reader(file_root=root, filenames=[], file_list="", num_frames=10, batch_size=3)
    assert np.ravel(labels).tolist() == [0, 0, 1]
    with pytest.raises(fl.InvalidArgumentError, match="one of the arguments"):
        reader(filenames=[], num_frames=10, batch_size=3)


def test_labels_come_only_with_a_source_of_labels(root):
    names = [str(root / "a/1.mkv"), str(root / "b/2.avi")]

    @fl.pipeline_def(batch_size=2, num_threads=1)
    def clips():
        alone = fn.readers.video(filenames=names, num_frames=2)
        _, indices = fn.readers.video(filenames=names, num_frames=2, labels=[])
        _, given = fn.experimental.readers.video(filenames=names, num_frames=2, labels=[0, 7])
        return alone, indices, given

    alone, indices, given = clips().run()
    assert alone.as_array().shape == (2, 2, 48, 64, 3)
    assert (indices.as_array().tolist(), given.as_array().tolist()) == ([[0], [1]], [[0], [7]])


def test_dalis_words_for_frame_numbers(root):
    args = {"filenames": [root / "a/1.mkv"], "sequence_length": 3, "pad_sequences": True}
    for word, expected in [("scalar", [[[0], [3]]]), ("sequence", [[[0, 1, 2], [3, 4, -1]]])]:
        assert np.array(pipeline_of(enable_frame_num=word, **args).run()[1:]).tolist() == expected
    assert len(pipeline_of(enable_frame_num="none", **args).run()) == 1


@pytest.mark.parametrize("length", [1, 4, 9])
def test_uniform_sample_takes_the_nearest_frames_of_each_video(root, length):
    args = {"sequence_length": length, "uniform_sample": True, "enable_frame_num": "sequence"}
    *_, numbers = pipeline_of("experimental.readers.video", file_root=root, **args).run()
    expected = [np.floor(np.linspace(0, count - 1, length) + 0.5) for count in (20, 5, 11)]
    np.testing.assert_array_equal(numbers, expected)


def test_step_and_padding(root):
    name = root / "a/1.mkv"
    assert firsts(filenames=[name], sequence_length=3, step=1) == [0, 1, 2]
    [clips] = pipeline_of(filenames=[name], sequence_length=3, pad_sequences=True).run()
    padded = np.concatenate([whole(name), np.zeros((1, 48, 64, 3), "u1")])
    assert_same(clips, np.split(padded, 2))
    with refuses("no video has the 6 frames of one sequence"):
        pipeline_of(filenames=[name], sequence_length=6)
    with pytest.warns(fl.Warning, match=r"1 of 3 videos lack the 6 frames.*1\.mkv"):
        fl.pipeline_def(fn.readers.video, batch_size=1)(file_root=root, sequence_length=6).run()


@pytest.mark.parametrize(
    ("op", "line", "args", "expected"),
    [
        ("readers.video", "3", {}, range(20)),
        ("readers.video", "3 4 -13", {"file_list_frame_num": True}, [4, 5, 6]),
        ("readers.video", "3 0.11 0.21", {}, [4, 5]),
        ("readers.video", "3 0.11 0.21", {"file_list_include_preceding_frame": True}, [3, 4, 5, 6]),
        ("readers.video", "3 -0.1", {}, [17, 18, 19]),
        ("experimental.readers.video", "3 0.11 0.21", {}, [3, 4, 5, 6, 7]),
        ("experimental.readers.video", "3 2 4", {"file_list_format": "frames"}, [2, 3, 4]),
    ],
)
def test_a_file_list_may_give_ranges(root, op, line, args, expected):
    (root / "list.txt").write_text(f"a/0.mp4 {line}\r\n")
    assert firsts(op, file_list=root / "list.txt", sequence_length=1, **args) == list(expected)


def test_each_epoch_draws_another_clip_of_each_video(root):
    pipeline = pipeline_of(file_root=root, num_frames=4, enable_frame_num=True)
    frames, starts = whole(root / "a/0.mp4"), set()
    for _ in range(8):
        clips, _, numbers = pipeline.run()
        assert len(clips) == 3
        assert_same(clips[:1], [frames[numbers[0][0] :][:4]])
        starts.add(numbers[0][0])
    assert len(starts) > 2


def test_floats_and_ycbcr(root):
    args = {"filenames": [root / "a/1.mkv"], "sequence_length": 5}
    frames = whole(root / "a/1.mkv")
    [got] = pipeline_of(dtype="float32", normalized=True, **args).run()
    assert_same(got, [frames / np.float32(255)])
    [got] = pipeline_of(image_type="ycbcr", **args).run()
    luma = 16 + frames @ np.array([0.299, 0.587, 0.114]) * 219 / 255
    assert np.abs(got[0][..., 0] - luma).mean() < 0.6


def test_video_resize_is_resize(root):
    args = {"file_root": root, "sequence_length": 5}
    got, labels = pipeline_of("readers.video_resize", resize_shorter=20, **args).run()
    clips, expected = pipeline_of(**args).run()
    assert_same([*got, *labels], [*capi.apply("resize", clips, resize_shorter=20), *expected])


def test_a_bad_video_is_met_when_it_is_counted_or_else_when_it_is_read(root):
    (root / "b/3.mp4").write_bytes(b"no video")
    with refuses(r"3\.mp4: the file is in none of the containers.*on_error=skip"):
        pipeline_of(file_root=root, sequence_length=5)
    skip = {"on_error": "skip"}
    assert len(pipeline_of(options=skip, file_root=root, sequence_length=5).run()[0]) == 7
    pipeline = pipeline_of(file_root=root, num_frames=5)
    with refuses(r"3\.mp4.*none of the containers"):
        pipeline.run()
    assert len(pipeline_of(options=skip, file_root=root, num_frames=5).run()[0]) == 3
    with refuses("max_pixels"):
        pipeline_of(options={"max_pixels": 99}, file_root=root, num_frames=1).run()


@pytest.mark.own_process
def test_a_clip_reads_little_of_a_long_file(tmp_path):
    data = video(400, "mov", "mjpeg", size=(160, 160), pix_fmt="yuvj420p", bit_rate=40_000_000)
    data.tofile(tmp_path / "long.mov")
    args = {"num_frames": 4, "stride": 3, "sampling": "center"}
    expected = capi.apply("decoders.video", [data], **args)
    before = bytes_read()
    got = fn.readers.video(filenames=[tmp_path / "long.mov"], batch_size=1, **args)
    assert bytes_read() - before < len(data) / 8
    assert_same([np.asarray(got[0])], expected)


def test_videos_on_a_web_server(root, web):
    names = ["a/0.mp4", "a/1.mkv", "b/2.avi"]
    web.objects.update({name: (root / name).read_bytes() for name in names})
    args = {"sequence_length": 4, "labels": []}
    got, _ = pipeline_of(filenames=[f"{web.url}/{name}" for name in names], **args).run()
    assert_same(got, pipeline_of(filenames=[root / name for name in names], **args).run()[0])
