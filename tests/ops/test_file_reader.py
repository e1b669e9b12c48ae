"""readers.file: folders, file lists as people save them, and their errors."""

import os

import pytest

import capi
from reader_support import write_files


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


LISTED = [("cats/a 1.jpg", 3), ("dogs/crème, brûlée.png", 0), ("raw", 12)]
A, B, C = (name for name, _ in LISTED)


@pytest.mark.parametrize(
    "text",
    [
        f"{A} 3\n{B} 0\n{C} 12\n",
        f"{A} 3\r\n{B} 0\r\n{C} 12",
        f"{A} 3\r{B} 0\r{C} 12\r",
        f"\ufeff{A} 3\n{B} 0\n{C} 12\n",
        f"\n\n  {A}   3  \n \t\n{B} 0\n,,\n{C} 12\n\n",
        f"{A}\t3\n{B}\t0\n{C}\t12\n",
        f'{A},3\n"{B}",0\n{C},12\n',
        f'"{A}";"3";\n"{B}";"0";\n"{C}";"12";\n',
        f"label,path\n3,{A}\n0,{B}\n12,{C}\n",
        f"path,label\n{A}, 3\n{B}, 0\n{C}, 12\n",
        f"Training set 2024\n\nsep=;\nFile;Label\n{A};3\n{B};0\n{C};12\n",
        f"# made by hand\n{A} +3\n# gone.jpg 1\n{B} 0.0\n{C} 012\n",
        f"{A} 3.000000e+00\n{B} 0E+00\n{C} 1.2e1\n",
        f',path,label\n0,{A},3\n1,"{B}",0\n2,{C},12\n',
        f"Class;File;Label;Width\ncat;{A};3;640\n;{B};0;\n;{C};12\n",
        f"{A} 3\n{B} 0\n{C} 12\n".replace("/", "\\"),
    ],
)
def test_file_lists_as_people_save_them(tmp_path, text):
    write_files(tmp_path, [A, B, C])
    (tmp_path / "list.txt").write_bytes(text.encode())
    assert read_all(file_list=tmp_path / "list.txt") == LISTED


def test_a_file_list_without_labels_and_with_a_root(tmp_path):
    write_files(tmp_path / "set", [A, "7 up.jpg"])
    (tmp_path / "list.txt").write_text(f"7 up.jpg\n{A}\n")
    found = read_all(file_list=tmp_path / "list.txt", file_root=tmp_path / "set")
    assert found == [("7 up.jpg", 0), (A, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{A} 3\n\n{C} cat\n".encode(), "line 3 of .* is 'raw cat', expected .* whole number"),
        (f"{A},cat\n{C},1\n".encode(), "line 1 of .* whole number"),
        (f"{A} 3\n{C}\n".encode(), "line 2 of .* no label, but line 1 has one"),
        (f"{C},\n{A},3\n".encode(), "line 2 of .* a label, but line 1 has none"),
        (f"gone.npy 0\n{C} 1\n".encode(), "line 1 of .* there is no file '.*/gone.npy'"),
        (f"cats/gone 0\n{C} 1\n".encode(), "line 1 of"),
        (f"'{A}',3\n{C},1\n".encode(), "line 1 of"),
        (b"id,1\n" * 11, "line 11 of"),
        (f"0 {A} 3\n".encode(), "none of the files .* exists; the first, on line 1"),
        (f"{A} 3\n{C} 1.5\n".encode(), "line 2 of"),
        (f"{A} 3\n{C} 1.000\n".encode(), "line 2 of"),
        (f"{A} 3\n{C} 9999999999\n".encode(), "line 2 of"),
        (f"0,{A},3\n".encode(), "line 1 of"),
        (f"{A},3,4\n".encode(), "line 1 of"),
        (f"path,label\n{A},\n".encode(), "line 2 of .* whole number in the column of the labels"),
        (f"id,path,label\n0,{A},cat\n".encode(), "line 2 of .* column of the labels"),
        (f"path,note,label\n{A},1,2,3\n".encode(), "line 2 of"),
        (f"{A} 3\n".encode("utf-16"), "not UTF-8"),
        (b"path,label\n", "names no files"),
    ],
)
def test_ambiguous_file_lists_are_refused(tmp_path, text, message):
    write_files(tmp_path, [A, C])
    (tmp_path / "list.txt").write_bytes(text)
    with pytest.raises(capi.Error, match=message):
        read_all(file_list=tmp_path / "list.txt")


def test_absolute_paths_need_no_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    assert len(capi.apply("readers.file", files=[__file__])[0]) == 1
