"""What editors, `help` and type checkers see of the generated functions."""

import inspect
import json
import operator
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import feedline as fl
from feedline import _native, fn

PROGRAM = """
from typing import assert_type
import numpy as np
import feedline as fl
from feedline import fn, types

data, labels = fn.readers.file(file_root="photos", random_shuffle=True)
image = fn.decoders.image(data, device="auto", output_type=types.RGB)
assert_type(fn.flip(image / 255, horizontal=fn.random.coin_flip())[1:], fl.DataNode)
assert_type(fn.resize([image, image], size=(2, 2)), list[fl.DataNode])
assert_type(fl.math.sqrt(fn.cast(fl.as_batch(np.ones(3)), dtype=types.FLOAT)), fl.Batch)
assert_type(fn.random.coin_flip(batch_size=2), fl.Batch)
assert_type(fn.external_source(name="x", layout="HWC"), fl.DataNode)
assert_type(fn.resize(image, size=2), fl.DataNode)
assert_type(fn.resize(image, size=2, return_matrix=True), tuple[fl.DataNode, fl.DataNode])
assert_type(fn.flip([image], return_matrix=True), tuple[list[fl.DataNode], list[fl.DataNode]])
assert_type(fn.mosaic(image, size=2), fl.DataNode)
assert_type(fn.mosaic(image, image, labels, size=2), tuple[fl.DataNode, fl.DataNode, fl.DataNode])
small, sizes, matrix = fn.resize(image, size=2, save_attrs=True, return_matrix=bool(input()))
fn.resize(image, sise=3)  # wrong
fn.readers.file(num_shards="2")  # wrong
fn.cast(image)  # wrong
fn.no_such(image)  # wrong
"""


def test_every_operator_is_a_documented_function():
    for schema in json.loads(_native.fdl_schemas())["operators"]:
        if schema["name"] == "host_function":  # fn.python_function stands for it.
            assert not hasattr(fn, "host_function")
            continue
        function = operator.attrgetter(schema["name"])(fn)
        parameters = inspect.signature(function).parameters
        if function is not fn.external_source:
            assert " ".join(function.__doc__.split()).startswith(" ".join(schema["doc"].split()))
            for arg in (arg for arg in schema["args"] if arg["name"] != "when"):
                assert (parameters[arg["name"]].default is inspect._empty) == arg["required"]
                assert f"{arg['name']}: " in function.__doc__


def test_the_native_stub_names_what_exists():
    stub = Path(_native.__file__).with_name("_native.pyi").read_text()
    names = re.findall(r"^(?:def )?((?:fdl|FDL)_\w+)", stub, re.MULTILINE)
    assert len(names) > 50
    assert [name for name in names if not hasattr(_native, name)] == []


def test_mypy_finds_the_mistakes_and_only_those(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    # On MYPYPATH the package is checked too, generated stubs included.
    environment = os.environ | {"MYPYPATH": str(Path(fl.__file__).parents[1]), "PYTHONPATH": ""}
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, "program.py"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    found = set(re.findall(r"^(\S+:\d+): error", result.stdout, re.MULTILINE))
    lines = enumerate(PROGRAM.split("\n"), 1)
    assert found == {f"program.py:{i}" for i, line in lines if "wrong" in line}, result.stdout
