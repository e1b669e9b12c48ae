"""File lists as people save them: what is read, what is assumed and what is refused."""

import re

import numpy as np
import pytest

import capi
from reader_support import build_reader, npy, read_files, warnings_of, write_files


def read_all(**args):
    return read_files(**args)[0]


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
        f'path,box.left,label\n{A},1,3\n"{B}",2,0\n{C},3,12\n',
        f'path,note,label\n{A},"two\nlines",3\n"{B}","a ""b""\r\n\r\nc.jpg,x,1",0\n{C},,12\n',
        f'path;label;"long\ntitle"\n{A};3;"x\ny"\n{B};0;\n{C};12;"\n"',
        f'"w, h";path;label\n5" disk;{A};3\n"open;{B};0\n;{C};12\n',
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


def read_list(folder, text):
    write_files(folder, [A, C, "17", "3"])
    (folder / "list.txt").write_text(text)
    return read_files(file_list=folder / "list.txt")


@pytest.mark.parametrize(
    ("text", "assumed"),
    [
        (f"filename,width\n{A},3\n{C},12\n", "column 'width' .* taken for the labels"),
        (f"id,filename\n3,{A}\n12,{C}\n", "column 'id' .* taken for the labels"),
        (f",filename\n3,{A}\n12,{C}\n", "column '' .* taken for the labels"),
        (f"Photos\nfilename width\n{A} 3\n{C} 12\n", "column 'width' .* line 2"),
        (f"Bild;Breite;;\n{A};3;;\n{C};12;;\n", "column 'Breite'"),
        (f"file,box.left\n{A},3\n{C},12\n", "column 'box.left'"),
        (f"gone 0\n{A} 3\n{C} 12\n", "line 1 .* 'gone 0', is taken for a title.*/gone'"),
        (f"path,label\ngone,0\n{A},3\n{C},12\n", "line 2 .* taken for a title"),
        (f"path,n,label\ngone,,0\n{A},,3\n{C},,12\n", "line 2 .* taken for a title"),
    ],
)
def test_what_is_assumed_is_said(tmp_path, text, assumed):
    found, [warning] = read_list(tmp_path, text)
    assert found == [(A, 3), (C, 12)]
    assert re.search(assumed, warning)


def test_a_missing_first_file_in_a_list_without_labels(tmp_path):
    found, [warning] = read_list(tmp_path, f"gone\n{C}\n")
    assert found == [(C, 0)] and "'gone', is taken for a title" in warning
    assert read_list(tmp_path, f"filename\n{C}\n") == (found, [])


@pytest.mark.parametrize(
    "above",
    ["", "Path,Label\n", "file label\n", "img,class\n", "My photos\n", "Set 2024\npath,label\n"],
)
def test_a_plain_heading_gives_no_warning(tmp_path, above):
    assert read_list(tmp_path, f"{above}{A},3\n{C},12\n") == ([(A, 3), (C, 12)], [])


def test_the_header_tells_a_label_from_a_name_that_is_a_number(tmp_path):
    assert read_list(tmp_path, "label,path\n3,17\n") == ([("17", 3)], [])
    assert read_list(tmp_path, "path,label\n3,17\n") == ([("3", 17)], [])


def test_a_reader_without_labels_does_not_warn_of_them(tmp_path):
    write_files(tmp_path, {"a.npy": npy(np.zeros(1)), "list.csv": b"filename,width\na.npy,3\n"})
    assert warnings_of(build_reader("readers.numpy", file_list=tmp_path / "list.csv")) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"path,label\n{A},cat\n", r"line 2 .* labels \('label'\), but it holds 'cat'"),
        (f"Class,File\ncat,{A}\n", r"labels \('Class'\), but it holds 'cat'"),
        (f"path,label\n{A},3\n{C},NaN\n", r"line 3 .* \('label'\), but it holds 'NaN'"),
        (f"file,breed\n{A},big cat\n", r"labels \('breed'\), but it holds 'big cat'"),
        (f"{C} cat\n{C} dog\n", r"line 1 .* \(the last\), but it holds 'cat'"),
        (f"cat\t{A}\n", r"\(the first\), but it holds 'cat'"),
        (f"id,path,target\n0,{A},nan\n", r"\('target'\), but it holds 'nan'"),
        (f'path,n,label\n{A},"1\n2",3\n{C},,\n', r"line 4 .* \('label'\), but it is empty"),
        (f"id,photo,label\n0,{A},3\n", r"\[id, photo, label\] on line 1 .* names; .*\[path, "),
        (f"path,width,kind\n{A},640,3\n", r"\[path, width, kind\] on line 1 .* labels; .*\[label"),
        (f"path,note,label\n{A},1,2,3\n", "4 cells under 3 titles"),
        ("id path label\n0 a.bin 3\n", "more than two columns need a tab"),
    ],
)
def test_a_refusal_names_the_column(tmp_path, text, message):
    with pytest.raises(capi.Error, match=message) as refusal:
        read_list(tmp_path, text)
    assert "there is no file" not in str(refusal.value)
