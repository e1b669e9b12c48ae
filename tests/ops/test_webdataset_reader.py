"""readers.webdataset on shards that Python's tarfile writes."""

import bz2
import gzip
import locale
import lzma
import os
import re
import tarfile

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import fn
from reader_support import build_reader, warnings_of
from references import assert_same, noise, refuses
from shards import write_shard
from soaking import bytes_read


def build(paths, ext, options=None, **args):
    options = {"batch_size": 100, **(options or {})}
    return build_reader("readers.webdataset", options, paths=paths, ext=ext, **args)


def texts(outputs):
    return [tuple(part.tobytes().decode() for part in row) for row in zip(*outputs, strict=True)]


def read_all(paths, ext, **args):
    return texts(build(paths, ext, **args).run())


def special(name, kind, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_each_format_with_long_and_accented_names(tmp_path, kind):
    keys = ["a", "v1.0/b", "d" * 120 + "/c", "cre\u0300me 🐈"]
    keys += ["e" * 600] * (kind != tarfile.USTAR_FORMAT)
    samples = [(f"{key}.jpg", f"{key}.cls") for key in keys]
    shard = write_shard(tmp_path / "0.tar", [name for pair in samples for name in pair], kind)
    before = locale.setlocale(locale.LC_CTYPE)
    try:
        for name in ("C", "C.UTF-8"):
            locale.setlocale(locale.LC_CTYPE, name)
            outputs = build(shard, ["jpg", "cls"]).run()
            assert texts(outputs) == samples
            assert outputs[0].origins == [f"{shard}:{key}" for key in keys]
    finally:
        locale.setlocale(locale.LC_CTYPE, before)


def test_contents_of_awkward_sizes_in_several_shards(tmp_path):
    contents = [noise(size) for size in (0, 1, 511, 512, 513, 4096, 70_001, 3)]
    members = [(f"{i}.bin", content.tobytes()) for i, content in enumerate(contents)]
    parts = [[], members[:3], [], members[3:], []]
    paths = [write_shard(tmp_path / f"{i}.tar", part) for i, part in enumerate(parts)]
    assert_same(build(paths, "bin").run()[0], contents)


def test_what_is_no_component_is_passed_over(tmp_path):
    members = [special("x.jpg", tarfile.DIRTYPE), "README", "./a.jpg", "._a.jpg", "./a.cls"]
    members += ["d/.hidden.jpg", special("link.jpg", tarfile.SYMTYPE, "a.jpg"), "b.jpg", "b.cls"]
    shard = write_shard(tmp_path / "0.tar", members)
    assert read_all(shard, ["jpg", "cls"]) == [("./a.jpg", "./a.cls"), ("b.jpg", "b.cls")]


def test_a_hard_link_gives_its_targets_content(tmp_path):
    members = ["a.jpg", "a.cls", "b.jpg", special("b.cls", tarfile.LNKTYPE, "a.cls")]
    shard = write_shard(tmp_path / "0.tar", members)
    assert read_all(shard, ["jpg", "cls"]) == [("a.jpg", "a.cls"), ("b.jpg", "a.cls")]


def test_choices_dots_and_letter_case_in_extensions(tmp_path):
    members = ["a.left.png", "a.png", "a.jpg", "b.JPG", "c.jpg"]
    shard = write_shard(tmp_path / "0.tar", members)
    ext = ["jpg;png", "left.png", "jpg"]
    first, last = ("a.png", "a.left.png", "a.jpg"), ("c.jpg", "", "c.jpg")
    assert read_all(shard, ext) == [first, ("", "", ""), last]
    found = read_all(shard, [e.title() for e in ext], case_sensitive_extensions=False)
    assert found == [first, ("b.JPG", "", "b.JPG"), last]


def test_scattered_components_find_each_other_and_repeated_keys_stay_apart(tmp_path):
    shard = write_shard(tmp_path / "0.tar", ["a.jpg", "b.cls", "b.jpg", "a.json", "a.cls"])
    pairs = [("a.jpg", "a.cls"), ("b.jpg", "b.cls")]
    assert read_all(shard, ["jpg", "cls"], missing_component_behavior="error") == pairs
    samples = [("a", "1"), ("a", "2"), ("b", "3"), ("a", "4")]
    members = [(f"{key}.{e}", n.encode()) for key, n in samples for e in ("json", "jpg", "cls")]
    write_shard(shard, members)
    assert read_all(shard, ["jpg", "cls"]) == [(n, n) for _, n in samples]


def test_archives_joined_end_to_end(tmp_path):
    parts = [write_shard(tmp_path / "part", [name]).read_bytes() for name in ("a.x", "b.x")]
    (tmp_path / "0.tar").write_bytes(b"".join(parts))
    assert read_all(tmp_path / "0.tar", "x") == [("a.x",), ("b.x",)]


def test_missing_components(tmp_path):
    shard = write_shard(tmp_path / "0.tar", ["a.jpg", "b.jpg", ("b.cls", b""), "c.cls"])
    ext = ["jpg", "cls"]
    assert read_all(shard, ext) == [("a.jpg", ""), ("b.jpg", ""), ("", "c.cls")]
    assert read_all(shard, ext, missing_component_behavior="skip") == [("b.jpg", "")]
    with refuses(r"0\.tar': the sample 'a' has no member with the extension 'cls'"):
        build(shard, ext, missing_component_behavior="error")
    with refuses(r"no sample has any of the extensions \[png\]; the first shard has \[cls, jpg\]"):
        build(shard, "png")
    with refuses(r"no sample has all of the extensions \[jpg, json\]"):
        build(shard, ["jpg", "json"], missing_component_behavior="skip")
    with refuses("'ext' is 'png;.jpg', expected extensions without their first dot"):
        build(shard, "png;.jpg")


def test_dtypes(tmp_path):
    floats, label = noise(5, dtype="float32"), np.array([-7])
    members = [("a.f", floats.tobytes()), ("a.n", label.tobytes()), ("b.f", b"12345")]
    shard = write_shard(tmp_path / "0.tar", members)
    pipeline = build(shard, ["f", "n"], {"on_error": "skip"}, dtypes=["float32", "int64"])
    assert_same([output[0] for output in pipeline.run()], [floats, label])
    [(origin, message)] = pipeline.skipped
    assert origin == f"{shard}:b"
    assert "'f' has 5 bytes, expected a multiple of 4 for float32" in message
    with refuses("'dtypes' has 1 values, expected one for each of the 2 in 'ext'"):
        build(shard, ["f", "n"], dtypes="float32")


def test_any_byte_but_zero_is_a_valid_true(tmp_path):
    shard = write_shard(tmp_path / "0.tar", [("a.b", bytes([0, 1, 2, 255]))])
    [[flags]] = build(shard, "b", dtypes="bool").run()
    assert (flags.dtype, flags.tobytes()) == (bool, bytes([0, 1, 1, 1]))


@pytest.mark.parametrize("compressor", [bz2, lzma])
def test_a_shard_that_is_compressed_but_not_by_gzip_is_refused(tmp_path, compressor):
    shard = write_shard(tmp_path / "0.tar", [("a.jpg", noise(5000).tobytes())])
    shard.write_bytes(compressor.compress(shard.read_bytes()))
    with refuses(r"0\.tar': it is not a tar archive, plain or gzipped .* decompress"):
        build(shard, "jpg")


@pytest.mark.parametrize("window", [1, 2, 100])
def test_a_gzipped_shard_gives_what_the_plain_one_does(tmp_path, window):
    members = ["a.jpg", "b.cls", ("b.jpg", noise(300_000).tobytes().hex().encode()), "c.jpg"]
    members += ["d.jpg", "a.cls", special("d.cls", tarfile.LNKTYPE, "b.cls")]
    plain = write_shard(tmp_path / "0.tar", members)
    whole, packed = plain.read_bytes(), tmp_path / "0.tgz"
    packed.write_bytes(gzip.compress(whole[:1000]) + gzip.compress(whole[1000:], 1) + bytes(9))
    pipeline = build([packed, plain], ["jpg", "cls"], shuffle_window=window)
    outputs = pipeline.run()
    assert texts(outputs) == read_all(plain, ["jpg", "cls"]) * 2
    assert outputs[0].origins[:2] == [f"{packed}:a", f"{packed}:b"]
    [warning] = warnings_of(pipeline)
    assert "an empty component to 2 samples" in warning


@pytest.mark.parametrize("stream", [False, True])
def test_a_gzipped_shard_that_is_cut_within_a_member_that_is_passed_over(tmp_path, stream):
    shard = write_shard(tmp_path / "0.tgz", ["a.x", "b.x", ("b.y", noise(900_000).tobytes())])
    shard.write_bytes(gzip.compress(shard.read_bytes(), 1)[:500_000])
    with refuses(r"0\.tgz': the compressed file is truncated"):
        build(shard, "x", stream=stream)
    assert texts(build(shard, "x", {"on_error": "skip"}, stream=stream).run()) == [("a.x",)]


def test_real_shards(data_folder):
    for name, ext in [("webdataset_sample.tgz", ["png", "cls"]), ("curator_00000.tar", ["txt"])]:
        path = data_folder / "records" / name
        with tarfile.open(path) as archive:
            members = {m.name: archive.extractfile(m).read() for m in archive}
        expected = [[v for n, v in members.items() if n.endswith(e)] for e in ext]
        for stream in (False, True):
            outputs = build(path, ext, stream=stream).run()
            assert [[part.tobytes() for part in output] for output in outputs] == expected


def test_a_folders_shard_in_another_compression_is_named(tmp_path):
    plain = write_shard(tmp_path / "0.tar", ["a.txt"])
    (tmp_path / "1.tar.xz").write_bytes(lzma.compress(plain.read_bytes()))
    with fl.Pipeline(4) as pipe:
        pipe.set_outputs(fn.readers.webdataset(paths=tmp_path, ext="txt"))
    with pytest.warns(fl.Warning, match=r"left out .*\.xz.*unpack them"):
        assert pipe.run()[0].as_strings() == ["a.txt"]


def test_braces_globs_and_folders(tmp_path):
    for name in ("train/08", "train/09", "train/more/10", "val/0"):
        write_shard(tmp_path / f"{name}.tar", [("a.x", name.encode())])
    (tmp_path / "train/08_stats.json").write_text("{}")
    (tmp_path / "train/._08.tar").write_text("no shard")
    for pattern, names in [
        ("train/{09..08}.tar", ["train/09", "train/08"]),
        ("*/0*.tar", ["train/08", "train/09", "val/0"]),
        ("train", ["train/08", "train/09", "train/more/10"]),
    ]:
        assert read_all(tmp_path / pattern, "x") == [(name,) for name in names]
    with refuses(r"no file matches '.*test/\*\.tar'"):
        build(tmp_path / "test/*.tar", "x")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_a_shard_with_no_end_blocks_is_read_with_a_warning(tmp_path, compress):
    shard = write_shard(tmp_path / "0.tar", ["a.x", "b.x"])
    shard.write_bytes(compress(shard.read_bytes()[:2048]))
    assert read_all(shard, "x") == read_all(shard, "x", stream=True) == [("a.x",), ("b.x",)]
    [warning] = warnings_for(shard, "x")
    assert re.search(r"no end blocks in 1 shard, such as '.*0\.tar'", warning)


def test_damaged_shards_are_named_and_left_out_under_skip(tmp_path):
    def shard(name, change=bytes):
        members = [(f"{name}{i}.x", noise(3000 + i).tobytes()) for i in range(3)]
        path = write_shard(tmp_path / f"{name}.tar", members)
        path.write_bytes(change(path.read_bytes()))
        return path

    def with_wrong_checksum(whole):
        return gzip.compress(whole)[:-8] + bytes(8)

    paths = [shard("good"), shard("cut", lambda whole: whole[:9000]), tmp_path / "gone.tar"]
    paths += [shard("junk", lambda _: b"junk" * 999), shard("flipped", with_wrong_checksum)]
    with refuses(r"cut\.tar': the archive is truncated within 'cut2.x'.*on_error=skip"):
        build(paths, "x")
    pipeline = build(paths, "x", {"on_error": "skip"})
    keys = [origin.split(":")[1] for origin in pipeline.run()[0].origins]
    assert keys == ["good0", "good1", "good2", "cut0"]
    causes = ["but for its first 1 sample", "No such file", "not a tar", "incorrect data check"]
    for path, cause, warning in zip(paths[1:], causes, warnings_of(pipeline), strict=True):
        assert f"left out the shard '{path}'" in warning
        assert cause in warning


def test_a_shard_cut_within_a_member_is_refused(tmp_path, capfd):
    good = write_shard(tmp_path / "0.tar", ["a.jpg"])
    shard = write_shard(tmp_path / "1.tar", [("a.jpg", b"x" * 9000), "é.jpg"])
    whole = shard.read_bytes()
    end = whole.rindex("é.jpg".encode()) + 512
    between_members = 512 + 9216
    for size in set(range(512, end + 1, 256)) - {between_members, end}:
        shard.write_bytes(whole[:size])
        with refuses(r"1\.tar': the archive is .*truncated") as refusal:
            build([good, shard], "jpg")
        assert refusal.value.status == capi.BAD_DATA
    shard.write_bytes(whole[: end - 500] + whole[end - 499 :] + b"junk" * 200)
    with refuses("damaged"):
        build(shard, "jpg")
    shard.write_bytes(b"")
    with refuses("the file is empty"):
        build(shard, "jpg")
    with refuses(r"2\.tar': cannot read the file: No such file"):
        build(tmp_path / "2.tar", "jpg")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.own_process
def test_only_the_headers_of_a_huge_shard_are_read(tmp_path, kind):
    hole = tarfile.TarInfo("a.video")
    hole.size = 9 << 30  # Beyond what a ustar header can say.
    with open(tmp_path / "0.tar", "wb") as shard:
        shard.write(hole.tobuf(kind))
        shard.seek(hole.size, 1)
        shard.write(write_shard(tmp_path / "tail", ["a.cls"], kind).read_bytes())
    assert read_all(tmp_path / "0.tar", "cls") == [("a.cls",)]
    before = bytes_read()
    read_all(tmp_path / "0.tar", "cls")
    assert bytes_read() - before < 1 << 20


def test_a_shard_that_is_replaced_is_not_misread(tmp_path):
    shard = write_shard(tmp_path / "0.tar", ["a.x"])
    pipeline = build(shard, "x", {"prefetch_queue_depth": 1})
    write_shard(tmp_path / "new", [("b.x", bytes(20_000))]).replace(shard)
    with refuses(r"0\.tar:a\): the shard has changed"):
        for _ in range(5):
            assert texts(pipeline.run()) == [("a.x",)]


def build_gated(shard):
    """A function that runs one step, which reads nothing before it is called; and the pipeline."""
    graph = capi.Graph(batch_size=2)
    data = graph.add("readers.webdataset", paths=shard, ext="x")
    pipeline = graph.build(data, graph.add("external_source", name="go"))

    def step():
        pipeline.feed("go", [[0]] * 2)
        return [sample.tobytes() for sample in pipeline.run()[0]]

    return step, pipeline


@pytest.mark.parametrize("how", ["renamed", "renamed with its time", "overwritten"])
@pytest.mark.parametrize("others", [[("a.x", bytes(600)), "b.x"], ["c.x", "d.x"]])
def test_a_shard_that_is_replaced_by_one_of_equal_size(tmp_path, how, others):
    shard = write_shard(tmp_path / "0.tar", ["a.x", "b.x"])
    os.utime(shard, (1, 1))
    step, _ = build_gated(shard)
    assert step() == [b"a.x", b"b.x"]
    new = write_shard(tmp_path / "new", others)
    assert new.stat().st_size == shard.stat().st_size
    if how == "renamed with its time":
        os.utime(new, (1, 1))
    shard.write_bytes(new.read_bytes()) if how == "overwritten" else new.replace(shard)
    for _ in range(2):
        with refuses(r"0\.tar:a\): the shard has changed"):
            step()


def test_a_shard_whose_members_stay_in_place_is_read_on(tmp_path):
    shard = write_shard(tmp_path / "0.tar", ["a.x", "b.x"])
    os.utime(shard, (1, 1))
    step, pipeline = build_gated(shard)
    shard.chmod(0o600)
    assert (step(), warnings_of(pipeline)) == ([b"a.x", b"b.x"], [])
    write_shard(tmp_path / "new", [("a.x", b"new"), "b.x"]).replace(shard)
    assert step() == [b"new", b"b.x"]
    [warning] = warnings_of(pipeline)
    assert "0.tar' was written to" in warning


def warnings_for(shard, ext, **args):
    return warnings_of(build(shard, ext, **args))


def test_members_in_another_letter_case_are_counted_in_a_warning(tmp_path):
    paths = [write_shard(tmp_path / f"{i}.tar", ["a.jpg", "b.JPG"]) for i in range(2)]
    assert read_all(paths, "jpg") == [("a.jpg",), ("",)] * 2
    for behavior in ("empty", "skip"):
        warning, _ = warnings_for(paths, "jpg", missing_component_behavior=behavior)
        assert re.search(r"2 members, such as '.*0\.tar:b\.JPG'.*extensions=false", warning)
    with refuses("case_sensitive_extensions=false takes members such as 'b.JPG'"):
        build(paths, "jpg", missing_component_behavior="error")
    assert warnings_for(paths, "jpg", case_sensitive_extensions=False) == []


def test_metadata_that_becomes_a_sample_is_counted_in_a_warning(tmp_path):
    shard = write_shard(tmp_path / "0.tar", ["__meta__/info.json", "__index__.json", "a.jpg"])
    assert read_all(shard, "jpg") == [("",), ("",), ("a.jpg",)]
    [warning] = warnings_for(shard, "jpg")
    assert re.search("2 samples, .*__meta__/info.*missing_component_behavior", warning)
    assert warnings_for(shard, "jpg", missing_component_behavior="skip") == []


def test_samples_that_lack_a_member_are_counted_in_a_warning(tmp_path):
    members = ["a.jpg", "a.cls", "b.jpeg", "b.cls", special("c.jpg", tarfile.SYMTYPE, "a.jpg")]
    shard = write_shard(tmp_path / "0.tar", members)
    for behavior, verb in [("empty", "an empty component to"), ("skip", "left out")]:
        links, lacking = warnings_for(shard, ["jpg", "cls"], missing_component_behavior=behavior)
        assert re.search(r"1 link, such as '.*:c\.jpg'.*--dereference", links)
        assert re.search(rf"{verb} 1 sample, .*:b'.*\[jpg\].*\[cls, jpeg, jpg\].*`ext`", lacking)


def test_unwanted_members_and_clutter_give_no_warning(tmp_path):
    shard = write_shard(tmp_path / "0.tar", ["README", ".DS_Store", "._a.jpg", "a.jpg", "a.json"])
    assert warnings_for(shard, "jpg") == []
