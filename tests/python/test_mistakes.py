"""A mistake gets a message that says what to write, and an ignored argument a warning."""

import io
import wave

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn, types
from pipelines import echo

UNPACK = r"write `audio, \w+ = fn\.decoders\.audio\(\.\.\.\)`"


def clip():
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2000))
    return data.getvalue()


@pytest.mark.filterwarnings("ignore::feedline.Warning")
@pytest.mark.parametrize("mode", ["graph", "debug", "eager"])
@pytest.mark.parametrize(
    "use",
    [
        lambda both: fn.spectrogram(both, window_length=64),
        lambda both: fn.audio_resample(both[0], in_rate=both, out_rate=4000),
        lambda both: both.gpu(),
        lambda both: both / 2,
    ],
)
def test_a_tuple_of_outputs_that_is_not_unpacked(mode, use):
    def body(data=None):
        return use(fn.decoders.audio(data or fn.external_source([[clip()]]), downmix=True))

    with pytest.raises((fl.Error, AttributeError), match=UNPACK):
        if mode == "eager":
            body([clip()])
        else:
            fl.pipeline_def(body, batch_size=1, debug=mode == "debug")().run()


def test_a_tuple_of_outputs_among_a_pipelines():
    with fl.Pipeline(1) as pipe, pytest.raises(TypeError, match=UNPACK):
        pipe.set_outputs(fn.decoders.audio(fn.external_source(name="x")))


def test_a_tuple_of_outputs_still_serves_as_several_inputs():
    with pytest.warns(fl.Warning, match=UNPACK):
        audio, rate = fn.cast(fn.decoders.audio([clip()]), dtype="int32")
    assert (audio.shape(), rate.at(0)) == ([(1000, 1)], 8000)


def test_an_unknown_operator_gets_the_librarys_message():
    with pytest.raises(AttributeError, match=r"'resise'.*'resize'"):
        fn.resise  # noqa: B018
    with pytest.raises(AttributeError, match=r"'decoders\.imag'.*'decoders\.image'"):
        fn.decoders.imag  # noqa: B018
    assert not hasattr(fn, "__wrapped__")


def test_without_a_gpu_the_message_names_the_cause_and_the_way_out():
    if fl.gpu_count() > 0:
        pytest.skip("there is a GPU")
    for call in lambda: fl.as_batch([1]).gpu(), lambda: echo(device="gpu").build():
        with pytest.raises(fl.NoGpuError, match=r"driver.*device='auto'"):
            call()


@pytest.mark.parametrize(
    ("call", "ignored"),
    [
        (lambda _: echo(parallel=True), "parallel=True"),
        (lambda _: echo([[1]], batch_info=True), "batch_info=True"),
        (lambda _: echo(cuda_stream=0), "'cuda_stream'"),
        (lambda _: echo(batch=False), "batch=False"),
        (lambda _: echo(layout=["HW", "C"]), "the end of 'layout'"),
        (lambda _: echo(py_num_workers=4).build(), "py_num_workers"),
        (lambda path: echo().save_graph_to_dot_file(path, show_ids=True), "show_ids"),
        (lambda _: fl.as_batch(fl.as_batch([1]), stream=0), "'stream'"),
        (lambda _: fl.as_batch([1]).copy_to(np.int32([0]), size=2), "'size'"),
    ],
)
def test_an_ignored_argument_warns(tmp_path, call, ignored):
    with pytest.warns(fl.Warning, match=f"ignores {ignored}") as seen:
        call(tmp_path / "file")
    assert len(seen) == 1


def test_a_debug_body_warns_at_its_first_step_only():
    pipe = echo([[1]] * 3, batch_info=True, debug=True)
    with pytest.warns(fl.Warning, match="batch_info") as seen:
        assert len(list(pipe)) == 3
    assert len(seen) == 1


@pytest.mark.filterwarnings("error")
def test_what_asks_for_nothing_else_does_not_warn():
    options = {"enable_checkpointing": True, "device_id": types.CPU_ONLY_DEVICE_ID}
    assert len(list(echo([[1]], parallel=False, **options))) == 1


def test_a_gpu_in_spite_of_cpu_only_warns(gpu):
    with pytest.warns(fl.Warning, match="CPU_ONLY_DEVICE_ID"):
        echo(device="auto", device_id=types.CPU_ONLY_DEVICE_ID).build()


def test_data_that_is_given_to_the_wrong_reader_or_without_a_name(tmp_path):
    (tmp_path / "0.tar").touch()
    (table := tmp_path / "train.csv").write_text("id,breed,age\n007,pug,3\n")
    with pytest.raises(fl.NotFoundError, match=r"readers\.webdataset"):
        fn.readers.file(file_root=tmp_path, batch_size=1)
    with pytest.raises(fl.NotFoundError, match=r"use readers\.table"):
        fn.readers.file(file_list=table, batch_size=1)
    with fl.Pipeline(batch_size=1), pytest.raises(fl.Error, match="each argument by its name"):
        fn.readers.file("photos")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: fn.resize([np.zeros((4, 4, 3))], (2, 2)), "each argument by its name"),
        (lambda: fn.resize([clip()], size=2), r"decoders\.image first"),
        (lambda: fn.decoders.audio(clip()), "the bytes of a file in a list"),
        (
            lambda: fn.decoders.audio(["clip.wav"]),
            r"Give text as bytes.*fn\.io\.file\.read",
        ),
    ],
)
def test_inputs_in_the_wrong_form(call, advice):
    with pytest.raises(fl.Error, match=advice):
        call()


def test_an_argument_by_position_in_a_graph():
    with fl.Pipeline(batch_size=1), pytest.raises(fl.Error, match="each argument by its name"):
        fn.resize(fn.external_source(name="x"), 224)


@pytest.mark.filterwarnings("error")
def test_one_image_in_place_of_a_batch_warns():
    image = np.zeros((20, 30, 3), np.uint8)
    with pytest.warns(fl.Warning, match="20 gray images.*put it in a list"):
        assert len(fn.resize(image, size=8)) == 20
    assert fn.resize([image], size=8).shape() == [(8, 8, 3)]
    assert len(fn.cast(image, dtype="int16")) == 20  # Its samples need not be images.


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "use",
    [fn.flip, fl.as_batch, lambda data: echo(batch_size=20).submit(x=data).result()[0]],
)
def test_a_pillow_image_in_place_of_a_batch_warns(use):
    image = Image.new("RGB", (30, 20))
    with pytest.warns(fl.Warning, match="batch of its 20 rows.*put it in a list") as seen:
        assert use(image).shape() == [(30, 3)] * 20
    assert [warning.filename for warning in seen] == [__file__]
    assert use([image]).shape() == [(20, 30, 3)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gather", [list, np.stack])
def test_images_whose_channels_come_first_warn_without_a_layout(gather):
    images = gather([np.zeros((3, 20, 30), np.float32)] * 2)
    with pytest.warns(fl.Warning, match="images with 30 channels.*layout='CHW'"):
        assert fn.resize(images, size=(8, 8)).shape() == [(8, 8, 30)] * 2
    with pytest.warns(fl.Warning, match="images with 30 channels"):
        fn.flip(images, horizontal=fl.as_batch(np.int32([0, 1])))
    assert fn.resize(fl.as_batch(images, layout="CHW"), size=(8, 8)).shape() == [(3, 8, 8)] * 2
    assert len(fn.cast(images, dtype="int16")) == 2
    assert len(fn.flip(gather([np.zeros((3, 20, 3), np.uint8)] * 2))) == 2


@pytest.mark.filterwarnings("error")
def test_a_sheet_under_the_name_of_another_format_warns(tmp_path):
    batch = fl.as_batch(np.zeros((2, 4, 4, 3), np.uint8), "HWC")
    with pytest.warns(fl.Warning, match=r"sheet\.jpg' as a PNG"):
        batch.save(tmp_path / "sheet.jpg")
    for name in ("sheet.PNG", "sheet"):
        batch.save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == (tmp_path / "sheet.jpg").read_bytes()


def test_a_batch_or_a_step_in_place_of_a_tensor():
    step = echo([[1]]).run()
    with pytest.raises(AttributeError, match=r"'to'; torch\.from_dlpack"):
        step[0].to("cuda")
    with pytest.raises(AttributeError, match=r"'numpy'; batch\.as_array"):
        step[0].numpy()
    for name in ("as_array", "to"):
        with pytest.raises(AttributeError, match=r"for \(images,\) in"):
            getattr(step, name)
    for data in (step, step[0]):
        with pytest.raises(AttributeError, match=r"object has no attribute 'nothing'$"):
            data.nothing  # noqa: B018
    with pytest.raises(AttributeError, match="only GPU data"):
        step[0].__cuda_array_interface__  # noqa: B018


@pytest.mark.parametrize(
    ("request_to", "advice"),
    [
        (lambda pipe: pipe.submit([b"a file"]), "by the name of its external_source"),
        (lambda pipe: pipe.feed_inputs(np.zeros(3)), "by the name of its external_source"),
        (lambda pipe: pipe.submit(x=bytes(100)), "the bytes of a file in a list"),
        (lambda pipe: pipe.submit(x=bytes(100_000)), "the bytes of a file in a list"),
        (lambda pipe: pipe.submit(x=["photo.jpg"]), "its bytes, not its path"),
    ],
)
def test_a_request_in_the_wrong_form(request_to, advice):
    with pytest.raises(fl.Error, match=advice):
        request_to(echo())


def test_the_name_of_a_file_in_place_of_its_text(tmp_path):
    for call in (
        lambda: echo(checkpoint="run/data.json").build(),
        lambda: echo().restore(tmp_path / "data"),
        lambda: fl.Pipeline.deserialize("graph.json"),
    ):
        with pytest.raises(fl.InvalidArgumentError, match="not the name of its file"):
            call()
