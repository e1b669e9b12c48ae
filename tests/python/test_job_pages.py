"""The code of docs/jobs does what its page says."""

import io
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from audio_references import hiss, wav
from box_support import annotation, write_coco
from pages import ROOT, code_blocks, run_page
from pipelines import in_child, photo_folder
from shards import write_shard
from table_support import needs_module, written

pytestmark = pytest.mark.filterwarnings("error::feedline.Warning")


@pytest.fixture(autouse=True)
def in_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jpeg(colour):
    file = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(file, "JPEG")
    return file.getvalue()


def write_parquet(folder, files, name, **others):
    """As `datasets` does, with the files in the column `name`."""
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    (folder / "data").mkdir()
    cells = [{"bytes": bytes(file), "path": None} for file in files]
    pq.write_table(pa.table({name: cells, **others}), folder / "data/train-0.parquet")


@needs_module
def test_classification(tmp_path, capsys):
    for name in "007", "008", "009":
        written(tmp_path / f"images/{name}.jpg", jpeg("red"))
    (shown,) = code_blocks("docs/jobs/classification.md", "text")
    written(tmp_path / "val.csv", shown)
    written(tmp_path / "train.csv", shown + "009,cat\n010,pug\n")
    write_parquet(tmp_path, [jpeg("red")] * 5, "image", label=range(5))
    with pytest.warns(fl.Warning, match="skip"):
        page = run_page("docs/jobs/classification.md", tmp_path)
    printed = "[2, 3, 224, 224] [2, 3]\nrow 0 is a beagle\nrow 1 is a pug\n5 rows\n"
    assert capsys.readouterr().out == printed
    np.testing.assert_allclose(page["weights"].as_array().sum(0), [0.967, 0.067, 0.967], atol=1e-3)
    assert sorted(page["from_parquet"]().run()[1].as_array()) == list(range(5))


def test_detection(tmp_path, capsys):
    (images := tmp_path / "images").mkdir()
    objects = [annotation(i, 4, (10 + 5 * i, 20, 30, 40)) for i in range(6)]
    objects.append(annotation(0, 9, (100, 100, 0.2, 0.2)))  # Too small even in the square.
    path, _ = write_coco(images, dict.fromkeys(range(6), (160, 120)), objects)
    path.rename(tmp_path / path.name)
    for i in range(6):
        image = Image.new("RGB", (160, 120))
        image.paste("white", (10 + 5 * i, 20, 40 + 5 * i, 60))
        image.save(images / f"{i}.png")
    page = run_page("docs/jobs/detection.md", tmp_path)
    assert capsys.readouterr().out == "6 images with 6 boxes\n"
    for image, target in zip(page["images"].as_array(), page["targets"], strict=True):
        ys, xs = np.nonzero(image[0] > 0.5)
        found = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        np.testing.assert_allclose(target["boxes"], [found], atol=1)
        assert page["pipeline"].class_names[target["labels"][0]] == "dog"
    assert np.ptp(np.asarray(Image.open("boxes.png")), axis=2).max() > 150  # Colour.


@needs_module
def test_speech(tmp_path, capsys):
    written(tmp_path / "train.json", code_blocks("docs/jobs/speech.md", "json")[0])
    written(tmp_path / "clips/0001.flac", bytes(wav(hiss(20000), 8000)))
    seconds = [1, 0.25, 1, 0.25]
    clips = [wav(hiss(int(16000 * each))) for each in seconds]
    write_parquet(tmp_path, clips, "audio", sentence=list("abcd"), duration=seconds)
    run_page("docs/jobs/speech.md", tmp_path)
    first, *others = capsys.readouterr().out.splitlines()
    assert first == "[1, 80, 3000] ['turn on the light']"
    assert sorted(others) == ["[2, 23, 80] [23, 23]", "[2, 98, 80] [98, 98]"]


def test_video(tmp_path, capsys):
    from video_files import video  # Here, as it skips without PyAV.

    for name in "jump/0.mp4", "run/1.mp4":
        written(tmp_path / "videos" / name, bytes(video(15)))
    page = run_page("docs/jobs/video.md", tmp_path)
    assert capsys.readouterr().out.startswith("[2, 3, 16, 112, 112]\nvideos/jump/0.mp4 at")
    np.testing.assert_allclose(page["times"].at(1), np.arange(0, 15, 2) / 30)
    assert page["clips"].shape() == [(3, 8, 112, 112)] * 2
    assert Image.open("clips.png").width > 3 * Image.open("clips.png").height


def test_buckets(tmp_path, capsys, s3):
    objects = {"sizes.json": json.dumps({f"000{i}.tar": 3 for i in range(4)}).encode()}
    for i in range(4):
        samples = [[(f"{n}.jpg", jpeg("red")), (f"{n}.cls", b"%d" % (3 * i + n))] for n in range(3)]
        members = [member for sample in samples for member in sample]
        objects[f"000{i}.tar"] = write_shard(tmp_path / "shard.tar", members).read_bytes()
    s3.upload("private/page/train", objects)
    page = run_page("docs/jobs/buckets.md", tmp_path, ("my-bucket", "private/page"))
    assert capsys.readouterr().out.startswith("epoch 0, step 0: 12 images\nepoch 1, step 0: 12")
    assert sorted(page["labels"].as_array()) == list(range(12))
    assert run_page("docs/jobs/buckets.md", tmp_path, ("my-bucket", "private/page"))["pipeline"]
    assert "epoch" not in capsys.readouterr().out  # It has resumed, and nothing was left.

    # The first run may have read both epochs ahead at once, before the cache had anything.
    (tmp_path / "data-0.json").unlink()
    page = run_page("docs/jobs/buckets.md", tmp_path, ("my-bucket", "private/page"))
    assert page["stats"]["storage"]["cache_hits"] > 0


def test_serving(tmp_path, capsys):
    written(tmp_path / "photo.jpg", jpeg("white"))
    with pytest.warns(fl.Warning, match="skip"):
        page = run_page("docs/jobs/serving.md", tmp_path)
    assert capsys.readouterr().out.startswith("['bright', 'refused: ")
    assert page["answer"]([b""])[0].startswith("refused: ")
    with ThreadPoolExecutor(4) as clients:
        replies = clients.map(page["answer"], [[jpeg("black")], [jpeg("white")] * 2] * 4)
    assert list(replies) == [["dark"], ["bright", "bright"]] * 4
    assert fl.Pipeline.deserialize(filename="preparing.json").input_names == ["files"]


def test_own_operator(tmp_path):
    compiler = shutil.which(os.environ.get("CC", "cc")) or pytest.skip("no C compiler")
    written(tmp_path / "invert.c", code_blocks("docs/plugins.md", "c")[0])
    command = [compiler, "-shared", "-fPIC", f"-I{ROOT}/capi/include", f"-I{ROOT}/include"]
    subprocess.run([*command, "invert.c", "-o", "libinvert.so"], check=True)
    (tmp_path / "photos").mkdir()
    photo_folder(tmp_path / "photos", 16)
    code = """
        import pages, pathlib
        page = pages.run_page("docs/jobs/own-operator.md", pathlib.Path.cwd())
        page["plain"] = fl.pipeline_def(batch_size=16)(page["read"])
        for name in "plain", "foggy", "striped", "inverted":
            np.save(name, page[name]().run()[0].as_array())
    """
    in_child(code)  # A plug-in stays loaded for good.
    plain, foggy, striped = (np.load(f"{name}.npy") for name in ("plain", "foggy", "striped"))
    assert (foggy >= plain).all()
    assert 3 <= (foggy == plain).all(axis=(1, 2, 3)).sum() <= 13
    is_black = (striped == 0).all(axis=(2, 3))
    assert is_black.mean() == pytest.approx(0.1, abs=0.02)
    assert (striped[~is_black] == plain[~is_black]).all()
    assert (np.load("inverted.npy") == 255 - plain).all()
