"""The C# generator keeps the functions of earlier releases."""

import json
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "swig"))
csharp = pytest.importorskip("generate.csharp", reason="a bundle has no generators")


def generate(folder, **arguments):
    """The code of an operator whose arguments may or may not vary per sample."""
    common = {"type": "int", "doc": "", "required": False, "min_count": 1, "max_count": 1}
    operator = {
        "name": "blur",
        "doc": "",
        "random": False,
        "reader": False,
        "inputs": [{"name": "x", "doc": "", "layouts": [], "optional": False, "repeats": False}],
        "outputs": [{"name": "y", "doc": ""}],
        "args": [common | {"name": k, "per_sample": v} for k, v in arguments.items()],
    }
    (folder / "schemas.json").write_text(json.dumps({"options": [], "operators": [operator]}))
    csharp.main(folder / "schemas.json", folder / "out", folder)
    return (folder / "out/Fn.cs").read_text()


def release(folder, **arguments):
    generate(folder, **arguments)
    (folder / "out/signatures.txt").rename(folder / "0.1.0.txt")


def test_an_unchanged_function_has_no_second_overload(tmp_path):
    release(tmp_path, size=False)
    assert "EditorBrowsable" not in generate(tmp_path, size=False)


def test_a_new_argument_comes_last_and_the_old_overload_stays(tmp_path):
    release(tmp_path, size=False)
    code = generate(tmp_path, border=False, size=True)
    assert "Blur<T>(Operand<T> @x, IntArg? @size = null, long? @border = null)" in code
    assert "Blur<T>(Operand<T> @x, long? @size) where" in code
    assert "return Blur<T>((Operand<T>)@x, (IntArg?)@size, (long?)null);" in code


def test_a_released_argument_cannot_go(tmp_path):
    release(tmp_path, size=False)
    with pytest.raises(SystemExit, match=r"blur.*size"):
        generate(tmp_path, border=False)
