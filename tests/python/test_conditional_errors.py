"""What a condition on data cannot do is refused, by a message that names the program's line."""

import importlib.util
import inspect
import os
import time
import traceback
from types import SimpleNamespace

import numpy as np
import pytest

import feedline as fl
from conditional_modes import MODES, NUMBERS, in_each_mode, one_branch, pipeline_of
from feedline import fn
from feedline.pipeline import do_not_convert

REFUSED = []


def refused(message):
    return lambda function: REFUSED.append(pytest.param(function, message, id=function.__name__))


@refused("the variable 'y' is set in only one branch")
def one_sided(x):
    if x > 0:
        y = x
    return y


@refused("the variable 'mode' is 'a' or None, depending on the branch")
def python_values(x):
    mode = None
    if x > 0:
        mode = "a"
    return x if mode is None else -x


@refused("the function's result is data or None")
def returns_on_one_side(x):
    if x > 0:
        return x


@refused("the expression is a tuple of length 2 or a tuple of length 1")
def other_lengths(x):
    return ((x, x) if x > 0 else (x,))[0]


@refused("the item 1 of a list is set in only one branch")
def appends(x):
    items = [x]
    if x > 0:
        items.append(x)
    return x * len(items)


@refused("the attribute 'extra' of a SimpleNamespace is set in only one branch")
def new_attribute(x):
    state = SimpleNamespace()
    if x > 0:
        state.extra = x
    return getattr(state, "extra", -x)


@refused("a ndarray is changed in place")
def changes_an_array(x):
    table = np.zeros((2, 2), np.int32)
    if x > 0:
        table[0][0] = 1
    return x + int(table.sum())


@refused("one branch gives float32 and the other int32")
def other_types(x):
    if x > 100:
        x = x * 0.5
    return x


@refused("`break`, `continue` or `return` leaves a branch")
def breaks(x):
    for k in range(3):
        if x > k:
            break
        x = x + 1
    return x


@refused("`break`, `continue` or `return` leaves a branch")
def continues(x):
    for k in range(3):
        if x > k:
            x = x - 1
        else:
            continue
    return x


@refused("`break`, `continue` or `return` leaves a branch")
def returns_in_a_loop(x):
    for k in range(3):
        if x > k:
            return x
    return -x


@refused("an exception has left a branch and was caught outside it")
def catches(x):
    try:
        if x > 0:
            raise OverflowError
    except OverflowError:
        x = -x
    return x


@refused("`while`, `assert`")
def loops_on_data(x):
    while x > 0:
        x = x - 1
    return x


@refused("2 values, expected 1")
def vector_condition(x):
    return -x if fn.stack(x, x) > 0 else x


@do_not_convert
def left_alone(x):
    return x + 1 if x > 0 else x


@refused("has not converted left_alone, as it is marked do_not_convert")
def calls_what_is_left_alone(x):
    return left_alone(x)


@refused("has not converted typed, as Python does not have its source")
def calls_without_source(x):
    scope = {}
    exec("def typed(x):\n    return -x if x > 0 else x", scope)
    return scope["typed"](x)


@pytest.mark.parametrize(("function", "message"), REFUSED)
@pytest.mark.parametrize("mode", ["graph", "debug"])
def test_what_cannot_be_done_is_refused_and_leaves_no_branch_open(function, message, mode):
    with pytest.raises(fl.Error, match=message):
        MODES[mode](function)
    assert MODES["eager"](one_branch).as_array()[-1] == 80


@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.fill(1),
        lambda table: table[0].put(0, 1),
        lambda table: np.copyto(table, 1),
        lambda table: np.add(table, 1, out=table),
    ],
)
@in_each_mode
def test_a_library_cannot_write_to_an_array_from_a_branch(run, write):
    def outside(x):
        view = np.zeros(4, np.int32).reshape(2, 2)
        if x > 0:
            write(view)
        return x + int(view.any())

    def inside(x):
        if x > 0:
            write(view := np.zeros(4, np.int32).reshape(2, 2))
            x = x + int(view.any())
        return x

    with pytest.raises(fl.Error, match="a ndarray is changed in place"):
        run(outside)
    assert run(inside) == [inside(x) for x in NUMBERS]


def test_a_file_that_was_edited_after_its_import_is_not_trusted(tmp_path):
    path = tmp_path / "edited.py"
    text = "def f(x):\n    return -x if x > 0 else x\ndef g(x):\n    return 0 if x > 0 else x\n"
    path.write_text(text)
    spec = importlib.util.spec_from_file_location("edited", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    path.write_text(text.replace("-x if x > 0", "-x if x < 0"))
    os.utime(path, (time.time() + 5,) * 2)
    with pytest.raises(fl.WrongTypeError, match="has changed since it was imported"):
        pipeline_of(module.f)
    assert MODES["graph"](module.g).as_array().tolist() == np.minimum(NUMBERS, 0).tolist()


def test_without_the_option_the_error_names_it():
    with pytest.raises(fl.WrongTypeError, match=r"pipeline_def\(enable_conditionals=True\)"):
        pipeline_of(one_branch, enable_conditionals=False)


def line_with(text, function):
    lines, first = inspect.getsourcelines(function)
    return first + next(i for i, line in enumerate(lines) if text in line)


def test_errors_name_the_program_s_own_lines():
    def raising(x):
        if x > 0:
            x = x + {}["missing"]
        return x

    with pytest.raises(KeyError) as caught:
        pipeline_of(raising)
    last = traceback.extract_tb(caught.tb)[-1]
    assert (last.filename, last.name) == (__file__, "raising")
    assert last.lineno == line_with("missing", raising)
    assert f"line {line_with('if x', raising)}" in caught.value.__notes__[0]

    def failing_later(x):
        if x > 0:
            x = x[3]
        if x > 1:
            x = x * 0.5
        return x

    place = f'"{__file__}", line {line_with("x[3]", failing_later)}'
    with pytest.raises(fl.InvalidArgumentError, match=place):
        pipeline_of(failing_later).run()

    def mismatched(x):
        if x > 1:
            x = x * 0.5
        return x

    with pytest.raises(fl.WrongTypeError, match=f"line {line_with('if x', mismatched)}"):
        pipeline_of(mismatched).run()
