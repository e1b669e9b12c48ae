"""readers.table on CSV and JSON Lines, as people save them."""

import bz2
import csv
import gzip
import json
import unicodedata
import warnings

import numpy as np
import pytest

import feedline as fl
from table_support import (
    arrays_of,
    as_read,
    needs_module,
    read_skipping,
    read_table,
    table_pipeline,
    written,
)

pytestmark = needs_module
expects_warnings = pytest.mark.filterwarnings("ignore::feedline.Warning")

CLEAN = "id,label,score,note\n007,3,0.5,crème\n010,-1,2,b\n123,0,1e3,c\n"
COLUMNS = ["id", "label", "score", "note"]
VALUES = [[b"007", b"010", b"123"], [3, -1, 0], [0.5, 2, 1000], as_read(["crème", "b", "c"])]

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last break": CLEAN.rstrip(),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "other case": CLEAN.replace("id,label", " ID , Label"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comment": "# made on Monday, by a script\n" + CLEAN,
    "last delimiters": CLEAN.replace("\n", ",\n"),
    "pandas' index": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
    "line breaks in another column": CLEAN.replace("\n", ',"x\r\n""y"""\n'),
    "spaced numbers": CLEAN.replace(",3,", ", +3 ,"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.filterwarnings("error")
def test_a_table_gives_the_same_however_it_was_saved(tmp_path, how):
    arrays = arrays_of(table_pipeline(COLUMNS, paths=written(tmp_path / "t.csv", SAVED[how])))
    assert [column[0].dtype for column in arrays] == ["uint8", "int64", "float64", "uint8"]
    assert read_table(COLUMNS, paths=tmp_path / "t.csv") == VALUES


def test_titles_above_the_header_are_passed_over_with_a_warning(tmp_path):
    with pytest.warns(fl.Warning, match=r"t.csv.*above its header.*'Birds of 2024'"):
        path = written(tmp_path / "t.csv", "Birds of 2024\n\n" + CLEAN)
        assert read_table(COLUMNS, paths=path) == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "t.csv.*UTF-16; save it as UTF-8"),
        (b"PK\x03\x04\x14", "Excel workbook"),
        ("version https://git-lfs.example/spec/v1\n", "git lfs pull"),
        (bytes(100), "not UTF-8 text"),
        ("", "it is empty"),
        ("id,label\n", "has no rows"),
        ("id,lable\n1,2\n", "no column 'label' .did you mean 'lable'.*columns are 'id', 'lable'"),
        ("Label,LABEL\n1,2\n", "column 'label': two columns have this name"),
        ("id,label\n1,2,3\n", "none of its rows.*row 0: it has 3 cells, expected 2: '1,2,3'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "t.csv.*[Tt]runcated"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(fl.Error, match=message):
        read_table(["label"], paths=written(tmp_path / "t.csv", content))


@expects_warnings
def test_a_bad_row_costs_only_itself_and_is_named_with_its_column(tmp_path):
    rows = [b"a,1", b"b", b"c,three", b"d,", b"\xe9,5", b"f,6,7", b"g,NA", b'h,"1,234"', b"i,9"]
    path = written(tmp_path / "t.csv", b"name,label\n\n" + b"\n".join(rows))
    values, messages = read_skipping(["name", "label"], paths=path)
    assert values == [[b"a", b"i"], [1, 9]]
    causes = [
        "row 1): it has 1 cells, expected 2: 'b'",
        "row 2): column 'label': 'three' is not a number",
        "row 3): column 'label': it has no value",
        "row 4): column 'name': '\ufffd' is not UTF-8",
        "row 5): it has 3 cells",
        "row 6): column 'label': it has no value",
        "row 7): column 'label': '1,234' is not a number with decimal=\".\"",
    ]
    assert len(messages) == len(causes)
    for message, cause in zip(messages, causes, strict=True):
        assert f"{path}, {cause}" in message
    with pytest.raises(fl.BadDataError, match="row 1"):
        read_table(["name", "label"], paths=path)


def test_bad_rows_are_warned_of_before_the_first_step(tmp_path):
    path = written(tmp_path / "t.csv", "a,b\n1,2\n3\n4,x\n5,6\n")
    with pytest.warns(fl.Warning) as caught:
        table_pipeline(["b"], {"batch_size": 1}, paths=path).build()
    ragged, word = (str(warning.message) for warning in caught)
    assert "1 bad row, starting with row 1" in ragged
    assert f"'x' in {path}, row 2; if it is text, name it in 'as_text'" in word


@pytest.mark.filterwarnings("error")
def test_types_follow_from_all_the_files(tmp_path):
    written(tmp_path / "1.csv", "n,id,flag,big\n1,12,True,1\n")
    written(tmp_path / "2.tsv", "BIG\tflag\tid\tn\n18446744073709551615\tfalse\t007\t2.5\n")
    columns = ["n", "id", "flag", "big"]
    arrays = arrays_of(table_pipeline(columns, paths=tmp_path))
    assert [column[0].dtype for column in arrays] == ["float64", "uint8", "bool", "uint64"]
    expected = [[1, 2.5], [b"12", b"007"], [True, False], [1, 2**64 - 1]]
    assert read_table(columns, paths=tmp_path / "*.?sv") == expected
    assert read_table(["id"], paths=tmp_path / "1.csv", as_text="id") == [[b"12"]]


def test_decimal_commas_fill_value_and_dtype(tmp_path):
    path = written(tmp_path / "t.csv", "x;y;none;text\n1,5;1;;\n-,25;;;b\n")
    args = {"paths": path, "decimal": ",", "fill_value": -1}
    expected = [[1.5, -0.25], [1, -1], [-1, -1], [b"", b"b"]]
    assert read_table(["x", "y", "none", "text"], **args) == expected
    arrays = arrays_of(table_pipeline(["x", "y"], dtype="float32", **args))
    assert [column[0].dtype for column in arrays] == ["float32"] * 2
    with pytest.raises(fl.BadDataError, match=r"column 'x': int32 cannot hold 1.5"):
        read_table(["x"], dtype="int32", **args)
    with pytest.raises(fl.InvalidArgumentError, match="'fill_value' is -1, which uint8 cannot"):
        read_table(["y"], {"on_error": "skip"}, dtype="uint8", **args)


def test_a_list_with_no_header_and_quotes_that_are_only_text(tmp_path):
    path = written(tmp_path / "metadata.csv", 'a|"Well, he said\nb|plain\nc|so it ends."\nd|last\n')
    args = {"paths": path, "column_names": ["id", "text"]}
    assert read_table(["text"], quote="", **args) == [
        [b'"Well, he said', b"plain", b'so it ends."', b"last"]
    ]
    with pytest.warns(fl.Warning, match="row 0, column 'text'.*further rows.*quote=\"\""):
        assert read_table(["id"], **args) == [[b"a", b"d"]]
    with pytest.raises(fl.InvalidArgumentError, match="no header, give 'column_names'"):
        read_table(["id"], paths=path)


@pytest.mark.filterwarnings("error")
def test_rows_that_cross_the_reads_of_a_large_file(tmp_path):
    rng = np.random.default_rng(0)
    texts = ['é, "x"\n' * int(count) for count in rng.integers(1, 4000, 300)] + ["y" * (5 << 20)]
    with open(tmp_path / "t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("n", "m", "text"), *((i, 0, x) for i, x in enumerate(texts))])
    lines = (json.dumps({"n": i, "text": text}) + "\n" for i, text in enumerate(texts))
    for path in tmp_path / "t.csv", written(tmp_path / "t.jsonl", "".join(lines)):
        assert read_table(["n", "text"], paths=path) == [list(range(301)), as_read(texts)]


def test_more_rows_than_one_piece_holds(tmp_path):
    count = 110_000
    written(tmp_path / "t.csv", "n\n" + "\n".join(map(str, range(count))))
    written(tmp_path / "t.jsonl", "".join(f'{{"n":{i}}}\n' for i in range(count)))
    for path in tmp_path.iterdir():
        steps = table_pipeline(["n"], {"batch_size": 30_000}, paths=path)
        assert np.array_equal(np.concatenate([s[0].as_array() for s in steps]), np.arange(count))


def test_files_and_categories(tmp_path):
    for name in ("007", "8", "sub/9"):
        written(tmp_path / "images" / f"{name}.jpg", name)
    path = written(tmp_path / "t.csv", "id,breed,n\n007,pug,10\n8,akita,2\nsub\\9, pug,1\n")
    args = {"paths": path, "read_files": "id", "file_suffix": ".jpg", "categories": ["breed", "n"]}
    columns = ["breed", "id", "n"]
    pipeline = table_pipeline(columns, file_root=tmp_path / "images", **args)
    (step,) = pipeline
    assert list(pipeline.class_names) == ["akita", "pug"]
    assert step[0].as_array().dtype == np.int32
    assert step[1].origins()[1] == f"{path}, row 1: {tmp_path}/images/8.jpg"
    expected = [[1, 0, 1], [b"007", b"8", b"sub/9"], [2, 1, 0]]
    assert read_table(columns, file_root=tmp_path / "images", **args) == expected
    with pytest.raises(fl.NotFoundError, match=f"row 0.*column 'id': '{tmp_path}/007.jpg'"):
        read_table(columns, **args)
    args["paths"] = path.rename(tmp_path / "images/t.csv")
    assert read_table(columns, **args) == expected


def test_class_names_keep_the_numbers_of_another_split(tmp_path):
    args = {"paths": written(tmp_path / "t.csv", "c\npug\nakita\npugg\n"), "categories": "c"}
    with pytest.warns(fl.Warning, match="left out"):
        values, (message,) = read_skipping(["c"], class_names=["pug", "chow", "akita"], **args)
    assert values == [[0, 2]]
    assert "row 2): column 'c': 'pugg' is not among the 3 class names" in message


def test_names_that_are_nearly_the_same_are_warned_of(tmp_path):
    path = written(tmp_path / "t.csv", "c\npug\nPug.\n")
    with pytest.warns(fl.Warning, match=r"column 'c' has both 'Pug.' and 'pug'"):
        assert read_table(["c"], paths=path, categories="c") == [[1, 0]]


@pytest.mark.parametrize("name", ["crème brûlée", "Phở", "Škoda"])
def test_names_that_differ_in_unicode_form_are_warned_of(tmp_path, name):
    composed, decomposed = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
    path = written(tmp_path / "t.csv", f"c\n{composed}\n{decomposed}\n")
    with pytest.warns(fl.Warning, match=f"has both '{composed}' .* and '{decomposed}'"):
        assert read_table(["c"], paths=path, categories="c") == [[1, 0]]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_different_accents_in_one_unicode_form_are_no_twins(tmp_path, form):
    path = written(tmp_path / "t.csv", unicodedata.normalize(form, "c\ncote\ncôte\ncoté\ncotè\n"))
    with warnings.catch_warnings(action="error"):
        assert len(set(read_table(["c"], paths=path, categories="c")[0])) == 4


def test_several_labels_in_one_cell(tmp_path):
    path = written(tmp_path / "t.csv", "tags,ids,n\nroad  haze,10|2,0\n,,1\nwater road,0,2\n")
    pipeline = table_pipeline(["tags"], paths=path, multi_label="tags")
    ((vectors,),) = pipeline
    assert list(pipeline.class_names) == ["haze", "road", "water"]
    assert vectors.as_array().dtype == np.float32
    assert vectors.as_array().tolist() == [[1, 1, 0], [0, 0, 0], [0, 1, 1]]
    by_number = read_table(["ids"], paths=path, multi_label="ids", label_separator="|")
    assert by_number == [[[0, 1, 1], [0, 0, 0], [1, 0, 0]]]


@pytest.mark.filterwarnings("error")
def test_numbered_classes_as_pandas_and_r_save_them(tmp_path):
    path = written(tmp_path / "t.csv", "x,y\na,10.0\nb,NA\nc,2.0\nd,2\ne,\nf,-1.00\n")
    args = {"paths": path, "categories": "y", "fill_value": -1}
    assert list(table_pipeline(["y"], **args).class_names) == ["-1", "2", "10"]
    assert read_table(["y"], **args) == [[2, -1, 1, 1, -1, 0]]
    assert read_table(["y"], class_names=["10", "2", "-1"], **args) == [[0, -1, 1, 1, -1, 2]]
    written(path, "y\n1.10\n1.1\n1.0\n")
    assert list(table_pipeline(["y"], **args).class_names) == ["1.0", "1.1", "1.10"]


@pytest.mark.parametrize(
    ("cell", "args", "message"),
    [
        ("NA", {"categories": "y"}, "'NA', which is taken for a class"),
        ("cat|dog", {"multi_label": "y"}, "'label_separator'"),
        ("['cat', 'dog']", {"multi_label": "y", "label_separator": ","}, "saved as text"),
    ],
)
def test_what_is_hardly_a_class_is_warned_of(tmp_path, cell, args, message):
    with pytest.warns(fl.Warning, match=message):
        read_table(["y"], paths=written(tmp_path / "t.csv", f"x;y\n1;cat\n2;{cell}\n"), **args)


def test_quotes_that_would_be_lost_are_warned_of(tmp_path):
    rows = 'n,text,other\r\n0,"a ""b""\nc" ,"x" y\r\n\r\n,,\n1,5" nail,\n2,"Yes" he said,\n'
    path = written(tmp_path / "t.csv", rows)
    with pytest.warns(fl.Warning, match="row 2, column 'text' goes on after its closing quote"):
        read_table(["text"], paths=path)
    with warnings.catch_warnings(action="error"):
        assert read_table(["n"], paths=path) == [[0, 1, 2]]


def test_files_that_have_been_joined_have_one_header(tmp_path):
    with pytest.warns(fl.Warning, match="its header comes again before row 3"):
        both = read_table(COLUMNS, paths=written(tmp_path / "t.csv", CLEAN * 2))
    assert both == [column * 2 for column in VALUES]


def test_labels_with_leading_zeros_stay_text_with_a_warning_under_dtype(tmp_path):
    path = written(tmp_path / "t.csv", "month\n12\n01\n")
    with pytest.warns(fl.Warning, match="stays text in spite of 'dtype'.*'01' in .*row 1"):
        assert read_table(["month"], paths=path, dtype="int32") == [[b"12", b"01"]]


def test_a_number_does_not_become_infinite(tmp_path):
    path = written(tmp_path / "t.csv", "x\n70000\ninf\n65504\n")
    with warnings.catch_warnings(action="ignore"):
        numbers, messages = read_skipping(["x"], paths=path, dtype="float16")
    assert numbers == [[np.inf, 65504]]
    assert "float16 cannot hold 70000" in messages[0]


def test_json_lines_keep_their_values(tmp_path):
    rows = [
        {"day": "2024-01-02", "t": 1, "odd": 1, "o": {"box": [[1, 2.5], [3, 4]]}, "id": "007"},
        {"t": 2.5, "day": "2024-01-03", "odd": "x", "o": {"box": []}, "id": "8"},
    ]
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    expected = [[b"2024-01-02", b"2024-01-03"], [1, 2.5], [[[1, 2.5], [3, 4]], []], [b"007", b"8"]]
    for name, content in ("m.json", text), ("m.jsonl.gz", gzip.compress(text.encode())):
        path = written(tmp_path / name, content)
        assert read_table(["day", "T", "o.box", "id"], paths=path) == expected
    with pytest.raises(fl.WrongTypeError, match=r"int64 from .*row 0 on, but text from .*row 1"):
        read_table(["odd"], paths=path)
    assert read_table(["odd"], paths=path, as_text="odd") == [[b"1", b"x"]]
    with pytest.raises(fl.InvalidArgumentError, match=r"no column 'tt'.*'day'"):
        read_table(["tt"], paths=path)
    with pytest.raises(fl.BadDataError, match=r"one JSON array.*lines=True"):
        read_table(["t"], paths=written(tmp_path / "a.json", json.dumps(rows)))


@expects_warnings
def test_bad_json_lines_are_bad_samples(tmp_path):
    deep = '{"n":' + "[" * 100_000 + "]" * 100_000 + "}"
    lines = ['{"n": 0}', '{"n": 1', "[2]", '{"m": 3}', '{"n": 4}{"n": 4}', deep, '{"n": 6}', '{"n']
    values, messages = read_skipping(["n"], paths=written(tmp_path / "t.jsonl", "\n".join(lines)))
    assert values == [[0, 6]]
    for row, message in zip([1, 2, 3, 4, 5, 7], messages, strict=True):
        assert f"row {row})" in message
        assert {3: "no value", 5: "64 levels deep"}.get(row, "is not one JSON object") in message


@expects_warnings
@pytest.mark.parametrize(
    "bad", [['{"n":', '1}{"n": 2}'], ['{"n": 1}{"n": 2}', "\0"], ["null", '{"n": 1} null']]
)
def test_each_json_line_is_judged_alone(tmp_path, bad):
    # The spaces keep the file's start, which tells text from other data, free of zeros.
    lines = ['{"n": 0}' + " " * 256, *bad, '\ufeff {"n": 3}']
    values, messages = read_skipping(["n"], paths=written(tmp_path / "t.jsonl", "\n".join(lines)))
    assert values == [[0, 3]]
    assert ["is not one JSON object" in message for message in messages] == [True, True]


def json_lines(tmp_path, rows):
    return written(tmp_path / "t.jsonl", "\n".join(map(json.dumps, rows)))


def test_json_integers_up_to_64_bits_are_exact(tmp_path):
    hashes = [7, 2**63, 2**64 - 1, 2**63 + 1]
    rows = [
        {"id": h, "é": [{"h": h, "x": 0.5}], "large": 1e30, "odd": i or ""}
        for i, h in enumerate(hashes)
    ]
    path = json_lines(tmp_path, rows)
    expected = [hashes, [[h] for h in hashes], [[0.5]] * 4]
    assert read_table(["id", "é.h", "é.x"], paths=path) == expected
    assert read_table(["id"], paths=path, as_text="id") == [[b"%d" % h for h in hashes]]
    assert read_table(["large"], paths=json_lines(tmp_path, [{"large": 1e30}])) == [[1e30]]
    small = written(tmp_path / "small.jsonl", '{"id": 5}')
    assert read_table(["id"], paths=[small, json_lines(tmp_path, rows)]) == [[5, *hashes]]


@pytest.mark.parametrize("numbers", [[2**64 + 1], [-(2**63) - 1], [2**63 + 1, -1]])
def test_json_integers_that_no_type_holds_are_rounded_with_a_warning(tmp_path, numbers):
    path = json_lines(tmp_path, [{"n": n} for n in numbers])
    with pytest.warns(fl.Warning, match="column 'n' .* rounded to float64"):
        assert read_table(["n"], paths=path) == [list(map(float, numbers))]


def test_a_checkpoint_knows_its_table_wherever_that_lies(tmp_path):
    def pipeline(name, text):
        path = written(tmp_path / name, "n\n" + text)
        return table_pipeline(["n"], {"batch_size": 2, "seed": 1}, paths=path, random_shuffle=True)

    first = pipeline("a.csv", "1\n2\n3\n4\n5")
    first.run()
    moved = pipeline("moved/b.csv", "1\r\n2\r\n3\r\n4\r\n5\r\n")
    moved.restore(first.checkpoint())
    with pytest.raises(fl.InvalidArgumentError, match="another data set"):
        pipeline("c.csv", "1\n2\n3\n4\n6").restore(first.checkpoint())
    assert moved.run()[0].as_array().tolist() == first.run()[0].as_array().tolist()


@pytest.mark.filterwarnings("error")
def test_real_text_tables_against_pythons_own_parsers(data_folder):
    folder = data_folder / "tables"
    for name, dialect, args in [
        ("deepweeds_labels.csv", {}, {}),
        ("common_voice.tsv", {"delimiter": "\t"}, {}),
        (
            "ljspeech_metadata.csv",
            {"delimiter": "|", "quoting": csv.QUOTE_NONE, "fieldnames": ["id", "raw", "text"]},
            {"quote": "", "column_names": ["id", "raw", "text"]},
        ),
    ]:
        with open(folder / name, newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, **dialect))
        columns = list(rows[0])
        expected = [as_read(row[column] for row in rows) for column in columns]
        assert read_table(columns, paths=folder / name, as_text=columns, **args) == expected
    rows = list(map(json.loads, (folder / "nemo_an4_train.json").read_text().splitlines()))
    expected = [as_read(row[column] for row in rows) for column in rows[0]]
    assert read_table(list(rows[0]), paths=folder / "nemo_an4_train.json") == expected
