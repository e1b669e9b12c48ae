"""readers.file: folders, links and named files."""

import itertools
import os
from pathlib import Path

import pytest

import capi
from reader_support import read_files, write_files
from references import refuses


def read_all(**args):
    """One epoch, as (content, label) pairs. Each file made here holds its own name."""
    data, labels = capi.apply("readers.file", options={"batch_size": 100}, **args)
    assert (labels.dtype, labels[0].shape) == ("int32", (1,))
    return [(d.tobytes().decode(), int(n[0])) for d, n in zip(data, labels, strict=True)]


TREE = ["Zebra/1.jpg", "ant/10.JPG", "ant/9.jpeg", "ant/z.png", "ant/a/x.jpg", "ant/a b/x.jpg"]
TREE += ["ant/a/b/x.jpg", "bee/é.Png"]


def test_class_folders_are_ordered_and_labelled_as_by_imagefolder(tmp_path):
    write_files(tmp_path, [*TREE, "ant/notes.txt", "loose.jpg"])
    assert read_all(file_root=tmp_path) == list(zip(TREE, [0, 1, 1, 1, 1, 1, 1, 2], strict=True))


def test_against_torchvision(tmp_path):
    datasets = pytest.importorskip("torchvision.datasets")
    write_files(tmp_path, TREE)
    expected = [
        (os.path.relpath(p, tmp_path), n) for p, n in datasets.ImageFolder(tmp_path).samples
    ]
    assert read_all(file_root=tmp_path) == expected


def test_hidden_names_are_passed_over(tmp_path):
    write_files(tmp_path, ["a/1.jpg", "a/._1.jpg", "a/.thumbs/1.jpg", ".git/x.png", "b/2.jpg"])
    write_files(tmp_path, ["__MACOSX/a/._1.jpg"])
    assert read_all(file_root=tmp_path) == [("a/1.jpg", 0), ("b/2.jpg", 1)]


def test_an_empty_class_keeps_its_label(tmp_path):
    write_files(tmp_path, ["a/1.jpg", "b/readme.txt", "c/2.jpg"])
    assert read_all(file_root=tmp_path) == [("a/1.jpg", 0), ("c/2.jpg", 2)]


def test_flat_folder(tmp_path):
    write_files(tmp_path, ["b.wav", "a.JPG", "docs/readme.txt"])
    assert read_all(file_root=f"{tmp_path}/") == [("a.JPG", 0), ("b.wav", 0)]


def test_a_mostly_flat_folder_with_a_subfolder_is_refused(tmp_path):
    write_files(tmp_path, ["a.jpg", "b.jpg", "edited/a.jpg"])
    with pytest.raises(capi.Error, match="2 files of its own and 1 in folders"):
        read_all(file_root=tmp_path)
    assert read_all(file_root=tmp_path, dir_filters="*") == [("edited/a.jpg", 0)]


def test_a_missing_root_is_refused_whatever_names_the_files(tmp_path):
    with pytest.raises(capi.Error, match="typo': No such file or directory"):
        read_all(file_root=tmp_path / "typo", files=["a.jpg"])


def test_links_are_followed_but_not_in_circles(tmp_path):
    write_files(tmp_path, ["store/1.jpg", "set/b/2.jpg"])
    (tmp_path / "set/a").symlink_to(tmp_path / "store")
    (tmp_path / "set/b/up").symlink_to(tmp_path / "set")
    assert read_all(file_root=tmp_path / "set") == [("store/1.jpg", 0), ("set/b/2.jpg", 1)]


def test_filters(tmp_path):
    write_files(tmp_path, ["a/1.bin", "a/2.BIN", "a/3.jpg", "b/4.bin"])
    assert len(read_all(file_root=tmp_path, file_filters="*.bin")) == 3
    assert len(read_all(file_root=tmp_path, file_filters="*.bin", case_sensitive_filter=True)) == 2
    assert read_all(file_root=tmp_path, file_filters="*", dir_filters="b*") == [("b/4.bin", 0)]


def test_files_and_labels(tmp_path):
    write_files(tmp_path, ["x", "y"])
    assert read_all(file_root=tmp_path, files=["y", "x"]) == [("y", 0), ("x", 1)]
    assert read_all(files=[tmp_path / "x"], labels=[-7]) == [("x", -7)]
    with pytest.raises(capi.Error, match="'labels' has 1 values, expected one for each of the 2"):
        read_all(files=["x", "y"], labels=[1])


def test_files_may_change_between_epochs(tmp_path):
    """The reader remembers sizes, but does not trust them."""
    paths = [tmp_path / f"{i}.jpg" for i in range(3)]
    for path in paths:
        path.write_bytes(b"first")
    graph = capi.Graph(batch_size=3, prefetch_queue_depth=1, on_error="skip")
    data, _ = graph.add("readers.file", files=paths)
    pipeline = graph.build(data, graph.add("external_source", name="go"))
    for contents in [(b"first",) * 3, (b"longer than before", b"cut", b"other"), (b"", None, b"x")]:
        for path, content in zip(paths, contents, strict=True):
            path.unlink() if content is None else path.write_bytes(content)
        pipeline.feed("go", [[0]] * 3)
        assert [a.tobytes() for a in pipeline.run()[0]] == [c for c in contents if c is not None]


def test_relative_paths_survive_a_change_of_directory(tmp_path, monkeypatch):
    write_files(tmp_path, ["set/1.jpg"])
    monkeypatch.chdir(tmp_path)
    graph = capi.Graph(batch_size=1)
    pipeline = graph.build(graph.add("readers.file", file_root="set")[0])
    monkeypatch.chdir("/")
    assert {pipeline.run()[0][0].tobytes() for _ in range(10)} == {b"set/1.jpg"}


def test_absolute_paths_need_no_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert len(capi.apply("readers.file", files=[__file__])[0]) == 1


def test_files_of_other_formats_are_counted_in_a_warning(tmp_path):
    others = ["b/1.HEIC", "b/2.heic", "b/x/3.HEIC", "c/1.sph", "c/2.au", "c/3.caf", "c/4.w64"]
    write_files(tmp_path, ["a/1.jpg", *others, "c/5.wav", "c/raw"])
    found, [warning] = read_files(file_root=tmp_path)
    assert found == [("a/1.jpg", 0), ("c/5.wav", 2)]
    assert (
        "left out 8 files (3 .heic, 1 with no extension, 1 .au, 1 .caf, 1 .sph, 1 .w64)" in warning
    )
    assert "'b/1.HEIC'" in warning and "file_filters" in warning
    found, warnings = read_files(file_root=tmp_path, file_filters=["*.jpg", "*.heic", "*.au"])
    assert (len(found), warnings) == (5, [])


def test_a_flat_folder_of_other_formats(tmp_path):
    write_files(tmp_path, ["1.sph", "2.sph"])
    with pytest.raises(capi.Error, match=r"it has 2 files \(2 .sph\).*file_filters"):
        read_files(file_root=tmp_path)
    write_files(tmp_path, ["3.wav"])
    found, [warning] = read_files(file_root=tmp_path)
    assert found == [("3.wav", 0)] and "left out 2 files (2 .sph)" in warning


def test_loose_files_beside_class_folders_are_counted_in_a_warning(tmp_path):
    write_files(tmp_path, ["a/1.jpg", "b/1.jpg", "x.jpg", "y.png"])
    found, [warning] = read_files(file_root=tmp_path)
    assert found == [("a/1.jpg", 0), ("b/1.jpg", 1)]
    assert "2 files beside the class folders, such as 'x.jpg'" in warning and "file_list" in warning
    assert read_files(file_root=tmp_path, dir_filters="*") == (found, [])


def test_a_class_without_samples_is_named_in_a_warning(tmp_path):
    write_files(tmp_path, ["a/1.jpg", "b/1.txt", "c/1.jpg"])
    _, [warning] = read_files(file_root=tmp_path)
    assert "no samples in 1 class folder, such as 'b'" in warning


def test_class_folders_that_differ_in_unicode_form_are_warned_of(tmp_path):
    write_files(tmp_path, ["caf\u00e9/1.jpg", "cafe\u0301/1.jpg"])
    found, [warning] = read_files(file_root=tmp_path)
    assert "both 'caf\u00e9' (with composed accents) and 'cafe\u0301'" in warning
    assert read_files(file_root=tmp_path, dir_filters="*") == (found, [])


def test_ordinary_clutter_gives_no_warning(tmp_path):
    clutter = [".DS_Store", "._1.jpg", "Thumbs.db", "desktop.ini", "Icon\r", "1.xml", "1.trans.txt"]
    clutter += ["README", "LICENSE", "1.jpg:Zone.Identifier", "1.AAE", "labels.csv"]
    write_files(tmp_path, ["a/1.jpg", "meta.bin", *clutter, *(f"a/{name}" for name in clutter)])
    assert read_files(file_root=tmp_path) == ([("a/1.jpg", 0)], [])


@pytest.mark.parametrize("count", [2, 7, 30])
def test_folders_that_link_to_each_other_are_listed_once(tmp_path, count):
    names = [f"{i:02}" for i in range(count)]
    write_files(tmp_path, [f"{name}/1.jpg" for name in names])
    for name, other in itertools.permutations(names, 2):
        (tmp_path / name / f"to{other}").symlink_to(tmp_path / other)
    found, [warning] = read_files(file_root=tmp_path)
    assert found == [(f"{name}/1.jpg", i) for i, name in enumerate(names)]
    assert f"did not follow {count * (count - 1)} links, such as '00/to01'" in warning


def test_a_circle_outside_the_root_loses_no_file(tmp_path):
    write_files(tmp_path, ["set/a/1.jpg", "x/2.jpg", "y/3.jpg"])
    for link, target in [("set/a/x", "x"), ("x/y", "y"), ("y/x", "x")]:
        (tmp_path / link).symlink_to(tmp_path / target)
    found, [warning] = read_files(file_root=tmp_path / "set")
    assert found == [("set/a/1.jpg", 0), ("x/2.jpg", 0), ("y/3.jpg", 0)]
    assert "1 link, such as 'a/x/y/x'" in warning


def test_links_that_multiply_without_a_circle(tmp_path):
    """There are 2 ** 30 ways to the last folder."""
    write_files(tmp_path, [f"{i}/1.jpg" for i in range(31)])
    for i, name in itertools.product(range(30), "lr"):
        (tmp_path / f"{i}/{name}").symlink_to(f"../{i + 1}")
    found, [warning] = read_files(file_root=tmp_path / "0", dir_filters="*")
    assert found == [(f"{i}/1.jpg", 0) for i in range(1, 31)]
    assert "did not follow 30 links" in warning


def test_a_folder_that_several_links_lead_to_counts_for_each(tmp_path):
    write_files(tmp_path, ["set/a/1.jpg", "shared/2.jpg", "shared/deep/3.jpg", "set/c/4.jpg"])
    for link, target in [("a/s", "shared"), ("a/t", "shared"), ("b", "shared"), ("c/a", "set/a")]:
        (tmp_path / "set" / link).symlink_to(tmp_path / target)
    expected = [
        (Path(folder, name).read_text(), label)
        for label, top in enumerate("abc")
        for folder, _, names in sorted(os.walk(tmp_path / "set" / top, followlinks=True))
        for name in names
    ]
    assert read_files(file_root=tmp_path / "set") == (expected, [])
    (tmp_path / "shared/up").symlink_to(tmp_path / "set")
    assert read_files(file_root=tmp_path / "set")[0] == expected


def test_recursive_takes_files_wherever_they_lie(tmp_path):
    names = ["a.wav", "b.jpg", "c.wav", "x/1/d.flac"]
    write_files(tmp_path, [*names, "x/notes.txt", "x/.hidden.wav"])
    with refuses("neither flat nor a folder of classes.*recursive=true"):
        read_files(file_root=tmp_path)
    assert read_files(file_root=tmp_path, recursive=True) == ([(name, 0) for name in names], [])
    with refuses("with 'recursive' there are none"):
        read_files(file_root=tmp_path, recursive=True, dir_filters="x")


def test_a_kind_has_its_further_formats_and_no_others(tmp_path):
    kinds = {"images": ["a.jpg", "b.HEIC"], "audio": ["c.wav", "d.m4a"], "video": ["e.mp4"]}
    write_files(tmp_path, [name for names in kinds.values() for name in names])
    for kind, names in kinds.items():
        assert read_files(file_root=tmp_path, kind=kind) == ([(name, 0) for name in names], [])
    samples, (warning,) = read_files(file_root=tmp_path)
    assert samples == [("a.jpg", 0), ("c.wav", 0)]
    assert "left out 3 files" in warning
    assert warning.endswith("or give `kind`")
    write_files(tmp_path, ["f.xyz"])
    assert "left out 1 file (1 .xyz)" in read_files(file_root=tmp_path, kind="audio")[1][0]
    with refuses("'kind'.*'file_filters'"):
        read_files(file_root=tmp_path, kind="audio", file_filters="*.xyz")
