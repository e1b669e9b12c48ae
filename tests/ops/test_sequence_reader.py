"""readers.sequence against the frames that were written."""

import pytest
from PIL import Image

import capi
from image_files import as_batch
from reader_support import build_reader, warnings_of
from references import assert_same, noise, refuses


@pytest.fixture
def videos(tmp_path):
    shapes = {"a": (5, 6, 4, 3), "b": (2, 3, 3, 3), "c/nested": (7, 2, 9, 3)}
    made = {name: noise(*shape) for name, shape in shapes.items()}
    for name, frames in made.items():
        (tmp_path / name).mkdir(parents=True)
        for k, frame in enumerate(frames):
            Image.fromarray(frame).save(tmp_path / name / f"{k}.png")
    return made


def reader(root, options=None, **args):
    options = {"batch_size": 20} | (options or {})
    return build_reader("readers.sequence", options, file_root=root, **args)


@pytest.mark.parametrize(("length", "step", "stride"), [(1, 1, 1), (3, 1, 1), (2, 2, 2), (2, 9, 6)])
def test_the_whole_sequences_of_each_folder(tmp_path, videos, length, step, stride):
    span = (length - 1) * stride + 1
    pipeline = reader(tmp_path, sequence_length=length, step=step, stride=stride)
    [clips] = pipeline.run()
    assert clips.layout == "FHWC"
    starts = [(x, start) for x in videos.values() for start in range(0, len(x) - span + 1, step)]
    assert_same(clips, [frames[start : start + span : stride] for frames, start in starts])
    short = sum(len(frames) < span for frames in videos.values())
    assert [f"left out {short} folder" in text for text in warnings_of(pipeline)] == [True][:short]


@pytest.mark.parametrize("space", ["bgr", "gray", "ycbcr"])
def test_colour_spaces_are_the_decoders(tmp_path, videos, space):
    files = [(tmp_path / f"a/{k}.png").read_bytes() for k in range(5)]
    expected = capi.apply("decoders.image", as_batch(files), output_type=space)
    [clips] = reader(tmp_path, sequence_length=5, image_type=space).run()
    assert_same(clips[0], expected)


@pytest.mark.parametrize("fault", ["size is not that", "frame '.*a/4.png'"])
def test_a_bad_frame_spoils_only_its_sequences(tmp_path, videos, fault):
    Image.new("RGB", (9, 9)).save(last := tmp_path / "a/4.png")
    if fault.startswith("frame"):
        last.write_bytes(b"no image")
    with refuses(fault):
        reader(tmp_path, sequence_length=4, step=1).run()
    [clips] = reader(tmp_path / "a", {"on_error": "skip"}, sequence_length=4).run()
    assert_same(clips, [videos["a"][:4]])


def test_sequences_longer_than_every_folder_are_refused(tmp_path, videos):
    with refuses("no folder has the 8 frames"):
        reader(tmp_path, sequence_length=8)


@pytest.mark.parametrize(("pattern", "warns"), [("frame_{}.png", True), ("frame_{:02}.png", False)])
def test_numbers_that_sort_out_of_order_give_a_warning(tmp_path, pattern, warns):
    for k in range(11):
        Image.new("RGB", (2, 2)).save(tmp_path / pattern.format(k))
    texts = warnings_of(reader(tmp_path, sequence_length=2))
    assert ["'frame_10.png' comes before 'frame_2.png'" in text for text in texts] == [True][:warns]
