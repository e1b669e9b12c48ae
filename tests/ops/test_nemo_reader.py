"""readers.nemo_asr, against the decoder and Python's own reading of a manifest."""

import json

import numpy as np
import pytest

import capi
import feedline as fl
from audio_references import hiss, pcm16, wav
from feedline import fn
from reader_support import build_reader, warnings_of
from references import assert_same, refuses
from soaking import bytes_read


def write_manifest(path, lines, start="", end="\n"):
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((start + "".join(text + end for text in texts)).encode())
    return path


def build(manifest, options=None, **args):
    options = {"batch_size": 100} | (options or {})
    return build_reader("readers.nemo_asr", options, manifest_filepaths=[manifest], **args)


def strings(samples):
    return [sample.tobytes().decode() for sample in samples]


@pytest.fixture
def files(tmp_path):
    """One is plain and long, and one must be decoded whole."""
    made = {"a.wav": wav(pcm16(hiss(80000, 2))), "é b.wav": wav(hiss(40000), 8000)}
    for name, file in made.items():
        file.tofile(tmp_path / name)
    return made


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, 2.5, 0.125)])
@pytest.mark.parametrize("args", [{}, {"downmix": False, "dtype": "int16"}, {"sample_rate": 11025}])
def test_clips_are_the_decoders(tmp_path, files, offsets, args):
    lines = [
        {"audio_filepath": name, "offset": offset, "duration": duration, "text": f"{name} 🐈"}
        for name, duration in zip([*files, *files], [1.5, 0.5, 0, 2], strict=True)
        for offset in offsets
    ]
    pipeline = build(write_manifest(tmp_path / "m.json", lines), read_idxs=True, **args)
    audio, rates, texts, indices = pipeline.run()
    for i, line in enumerate(lines):
        span = {"offset": line["offset"], "duration": line["duration"], "downmix": True}
        clip, rate = capi.apply("decoders.audio", [files[line["audio_filepath"]]], **span | args)
        assert_same([audio[i], rates[i], indices[i]], [clip[0], rate[0], np.int64([i])])
    assert strings(texts) == [line["text"] for line in lines]
    assert audio.origins == [str(tmp_path / line["audio_filepath"]) for line in lines]
    assert warnings_of(pipeline) == []


@pytest.mark.own_process
def test_a_segment_of_a_long_recording_reads_little_more_than_itself(tmp_path):
    clip = pcm16(hiss(4_000_000))
    wav(clip).tofile(tmp_path / "a.wav")
    line = {"audio_filepath": "a.wav", "offset": 200, "duration": 1}
    manifest, before = write_manifest(tmp_path / "m.json", [line]), bytes_read()
    audio, *_ = build(manifest, {"prefetch_queue_depth": 1}, dtype="int16").run()
    assert bytes_read() - before < clip.nbytes / 4
    assert_same(audio, [clip[3_200_000:3_216_000]])


@pytest.mark.usefixtures("files")
def test_manifests_as_people_save_them(tmp_path):
    lines = ['{"text": "a", "duration": "1.5", "offset": null, "audio_filepath": "a.wav"}', " "]
    lines += ['{"audio_filepath": "a.wav", "duration": -1, "score": NaN, "m": {"text": 1}}', ""]
    pipeline = build(write_manifest(tmp_path / "m.json", lines, "\ufeff", "\r\n"))
    audio, _, texts = pipeline.run()
    assert ([len(clip) for clip in audio], strings(texts)) == ([24000, 80000], ["a", ""])
    (warning,) = warnings_of(pipeline)
    assert "found no 'text' in 1 line, such as line 3 of" in warning


@pytest.mark.usefixtures("files")
def test_flags_choose_the_outputs_and_durations_the_lines(tmp_path):
    lines = [{"audio_filepath": "a.wav", "duration": n, "words": str(n)} for n in (1, 2, 3, 4)]
    write_manifest(tmp_path / "0.json", lines[:2])
    write_manifest(tmp_path / "1.json", lines[2:])
    args = {"manifest_filepaths": tmp_path / "*.json", "min_duration": 2, "max_duration": 3}
    got = fn.readers.nemo_asr(**args, read_sample_rate=False, text_field="words", batch_size=2)
    assert [got[0].shape(), got[1].as_strings()] == [[(32000,), (48000,)], ["2", "3"]]
    got = fn.readers.nemo_asr(**args, read_text=0, read_idxs=True, batch_size=2)
    assert [batch.as_array().tolist() for batch in got[1:]] == [[16000] * 2, [[0], [1]]]
    with refuses("leave out all 2"):
        build(tmp_path / "0.json", min_duration=9)


def test_where_relative_paths_lead(tmp_path, monkeypatch):
    for folder, frames in [("lists", 10), ("work", 20), ("root", 30)]:
        (tmp_path / folder).mkdir()
        wav(hiss(frames)).tofile(tmp_path / folder / "a.wav")
    manifest = write_manifest(tmp_path / "lists/m.json", [{"audio_filepath": "a.wav"}])
    assert len(build(manifest).run()[0][0]) == 10
    monkeypatch.chdir(tmp_path / "work")
    assert len(build(manifest).run()[0][0]) == 20
    assert len(build("../lists/m.json", file_root="../root").run()[0][0]) == 30


@pytest.mark.parametrize(
    ("line", "origin", "cause"),
    [
        ({"audio_filepath": "gone.wav"}, "gone.wav", "No such file"),
        ({"audio_filepath": "gone.wav", "offset": 1}, "gone.wav", "No such file"),
        ({"audio_filepath": "m.json"}, "m.json", "audio|JSON|text"),
        ({"audio_filepath": "a.wav", "offset": 9}, "a.wav", "offset is 9 s, but the clip lasts 5"),
        ({"audio_filepath": "a.wav", "offset": -2}, "m.json", "'offset' is -2"),
        ({"audio_filepath": "a.wav", "text": 7}, "m.json", "'text' is a number"),
        ({"audio_filepath": None}, "m.json", "'audio_filepath' is null"),
        ({"path": "a.wav"}, "m.json", r"is missing \(there are path\)"),
        ('{"audio_filepath": "a.w', "m.json", "not JSON"),
    ],
)
def test_a_bad_sample_has_its_file_and_line(tmp_path, files, line, origin, cause):
    good = {"audio_filepath": next(iter(files)), "text": "fine"}
    manifest = write_manifest(tmp_path / "m.json", [good, "", line, good])
    with refuses(rf"sample 1 \({tmp_path / origin}\): line 3 of '{manifest}': .*({cause})"):
        build(manifest).run()
    assert strings(build(manifest, {"on_error": "skip"}).run()[2]) == ["fine"] * 2


def test_what_is_no_manifest_is_refused_and_a_short_clip_is_noticed(tmp_path, files):
    line = {"audio_filepath": next(iter(files)), "duration": 7, "text": ""}
    for lines in ([json.dumps([line], indent=1)], ["path,text", "a.wav,yes"]):
        with refuses("m.json': it is no manifest, which has a JSON object on each line: line 1"):
            build(write_manifest(tmp_path / "m.json", lines))
    with refuses("there are no clips"):
        build(write_manifest(tmp_path / "m.json", []))
    with refuses("gone.json"):
        build(tmp_path / "gone.json")
    with pytest.warns(fl.Warning, match="line 1 of .* gives 5 s, where its line says 7"):
        fn.readers.nemo_asr(
            manifest_filepaths=write_manifest(tmp_path / "m.json", [line]), batch_size=1
        )


def test_a_checkpoint_knows_the_segments_but_not_the_folder(tmp_path):
    def checkpoint(folder, offset):
        lines = [{"audio_filepath": name, "offset": offset} for name in ("a.wav", "b/c.wav")]
        return build(write_manifest(tmp_path / folder / "m.json", lines)).checkpoint()

    found = [json.loads(checkpoint(*each))["data_set"] for each in [("x", 1), ("y", 1), ("x", 2)]]
    assert found[0] == found[1] != found[2]


def test_the_manifest_of_an4(tmp_path, data_folder):
    manifest = data_folder / "tables/nemo_an4_train.json"
    lines = [json.loads(line) for line in manifest.read_text().splitlines()]
    for line in lines:
        (tmp_path / line["audio_filepath"]).parent.mkdir(parents=True, exist_ok=True)
        wav(np.ones(int(line["duration"] * 16000) + 9, "int16")).tofile(
            tmp_path / line["audio_filepath"]
        )
    audio, _, texts = build(manifest, {"batch_size": len(lines)}, file_root=tmp_path).run()
    assert strings(texts) == [line["text"] for line in lines]
    assert [len(clip) for clip in audio] == [round(line["duration"] * 16000) for line in lines]


def test_buckets_go_by_the_stated_durations(tmp_path, files):
    lines = [{"audio_filepath": next(iter(files)), "duration": n} for n in (4, 1, 4, 1, 1, 1)]
    options = {"bucket_by": "duration", "max_batch_length": 8, "on_error": "skip"}
    pipeline = build(write_manifest(tmp_path / "m.json", [*lines, "{"]), options)
    batches = [[len(clip) // 16000 for clip in pipeline.run()[0]] for _ in range(3)]
    assert (sorted(batches), pipeline.last_in_epoch) == ([[], [1, 1, 1, 1], [4, 4]], True)
    with refuses("line 7 of .* gives no 'duration'"):
        build(write_manifest(tmp_path / "m.json", [*lines, {"audio_filepath": "b.wav"}]), options)
    with refuses("no column 'length', expected 'duration'"):
        build(tmp_path / "m.json", {"bucket_by": "length"})
