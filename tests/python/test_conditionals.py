"""`if`, `and`, `or` and `not` on data. The reference is the same function on each plain number."""

import contextlib
import dataclasses
import functools
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

import feedline as fl
from conditional_modes import MODES, NUMBERS, in_each_mode, one_branch, pipeline_of
from feedline import fn
from feedline.pipeline import do_not_convert
from pipelines import photo_folder

Pair = namedtuple("Pair", "first second")
TOTAL = 0
SETTINGS = {"step": 1}


PROGRAMS = [one_branch]


def program(function):
    PROGRAMS.append(function)
    return function


@program
def chain_with_plain_tests(x, plain=False):
    if plain:
        y = None
    elif x < 0:
        y = -x
    elif x < 3:
        y = 100
    elif not plain:
        y = x * x
    else:
        raise AssertionError
    return y


@program
def nested_with_numbers_as_conditions(x):
    y = z = x
    if x:
        if x & 1:
            y += 20
        else:
            z = y - 50
            if x > 100:
                z = z * z
    return y + z


@program
def logic(x):
    is_small = x > 0 and x < 5
    if (is_small or x & 1) and not x == 3 and True:  # noqa: SIM201
        return x + 100
    return (x and x + 1) or 77


@program
def expressions(x):
    return sum([1 if -1 < x <= k else 10 if not x & 2 else x for k in range(3)])


@program
def early_returns(x):
    if x < 0:
        return 0
    y = x * 2
    if y > 6:
        if y > 12:
            return y
        y += 1
        return -y
    return y + 1000


@program
def loops(x):
    for k in range(5):
        if k == 1:
            continue
        if k == 4:
            break
        if x > k:
            for j in range(9):
                if j == 2:
                    break
                x = x + j
    return x


@program
def constants(x):
    if x > 2:
        scale, table = 0.5, np.int32(3)
    else:
        scale, table = 2, np.int32(4)
    return scale * table


@program
def structures(x):
    if x > 2:
        y = {"a": (x, [x + 1, 5]), "b": Pair(x, "same"), "c": SimpleNamespace(v=1)}
    else:
        y = {"b": Pair(-x, "same"), "a": (7, [x, 6]), "c": SimpleNamespace(v=x)}
    assert y["b"].second == "same"
    return y["a"][0] + 10 * y["a"][1][0] + 100 * y["a"][1][1] + 1000 * y["b"].first + y["c"].v


@dataclasses.dataclass(slots=True)
class Slotted:
    value: object


@program
def changes_in_place(x):
    items, named, plain, slotted = [x], {"a": x}, SimpleNamespace(a=x), Slotted(x)
    alias = items
    if x > 2:
        items[0] = x + 1
        items.append(x)
        named.update(a=x * 2)
        plain.a += 3
        held = items
    else:
        items += [items[0] * 5]
        named["a"] -= 1
        setattr(slotted, "value", 9)  # noqa: B010
        held = [x, 1]
    return alias[0] + 3 * alias[1] + 5 * named["a"] + 7 * plain.a + 11 * slotted.value + held[0]


@program
def objects_made_in_a_branch(x):
    if x > 2:
        parts, matrix, seen = sorted([]), np.eye(2, dtype=np.int32), set()
        parts.append(x)
        matrix[0][1] = 4
        seen.add(1)
        box = Slotted(0)
        box.value = parts
        x = box.value[0] + int(matrix.sum()) + len(seen)
    return x


@program
def unused_variables_need_not_agree(x):
    if x > 2:
        temporary, only_here, text = x * 0.5, x, "a"
        x = only_here + 1
    else:
        temporary, text = x, "b"  # noqa: F841
    return x


def decorated(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) + 1

    return wrapper


@decorated
def limited(x, *, most=4):
    return most if x > most else x


@contextlib.contextmanager
def doubled_if_odd(x):
    if x & 1:
        x = x * 2
    yield x


class Base:
    def step(self, x):
        if x < 0:
            self.total = self.total - x
        return x


class Counter(Base):
    def __init__(self, x):
        self.__bonus = 5
        self.total = 0
        if x == 1:
            self.total = 50

    def step(self, x):
        return super().step(x) if x != -2 else self.__bonus

    def __call__(self, x):
        if x < 5:
            x = self.step(x)
        return x

    @staticmethod
    def static(x):
        return x or 9

    @classmethod
    def named(cls, x):
        return cls.static(x) if x < 2 else 1


def collatz(x, steps):
    if steps == 0:
        return x
    if x & 1:
        return collatz(3 * x + 1, steps - 1)
    return collatz(x // 2, steps - 1)


@program
def called_functions(x):
    counter = Counter(x)
    first, second = (lambda y: y if y > 0 else 1), (lambda y: 2 if y > 0 else y)
    with doubled_if_odd(x) as doubled:
        parts = [limited(x), functools.partial(limited, most=1)(x), counter(x), doubled]
    parts += [Counter.named(x), first(x), second(x), collatz(x, 3), counter.total]
    return sum(part * 3**k for k, part in enumerate(parts))


def add_to_total(x):
    global TOTAL
    TOTAL = TOTAL + x * SETTINGS["step"]


@program
def closures_and_globals(x):
    global TOTAL
    TOTAL = count = 0
    SETTINGS["step"] = 1

    def bump(by):
        nonlocal count
        if by > 5:
            count += 100
        count += by

    if x > 2:
        bump(x)
        SETTINGS["step"] = 2
    else:
        add_to_total(x)
    if x & 1:
        TOTAL += 7
    add_to_total(x)
    return count + 1000 * TOTAL


@pytest.mark.parametrize("function", PROGRAMS)
@in_each_mode
def test_each_sample_gets_what_plain_python_gives_it(function, run):
    expected = [function(int(number)) for number in NUMBERS]
    assert run(function) == expected
    assert [fl.with_conditionals(function)(int(number)) for number in NUMBERS] == expected


def test_plain_conditions_add_nothing_to_the_graph():
    def plain(x, sizes=()):
        if sizes and sizes[0] > 1:
            return x
        return -x if (count := len(sizes)) == 0 and (found := count + 1) else found

    assert pipeline_of(plain).serialize() == pipeline_of(lambda x: -x).serialize()


@in_each_mode
def test_when_and_merge_by_hand_and_within_a_branch(run):
    def by_hand(x):
        if x > 0:
            odd = (x & 1) == 1
            x = fn.merge(fl.math.neg(x, when=odd), fl.math.abs(x, when=True), condition=odd)
        return x

    assert run(by_hand) == [-n if n > 0 and n % 2 else n for n in NUMBERS.tolist()]
    with pytest.raises(fl.InvalidArgumentError, match="no value for sample 0"):
        pipeline_of(lambda x: fn.copy(x, when=x > 0)).run()


@in_each_mode
def test_a_branch_does_not_touch_the_other_samples(run):
    def guarded(x):
        table = fn.stack(x, x + 1, x + 2)
        if x >= 0 and x < 3 and fn.subscript(table, x, index="?") > 1:
            return fn.subscript(table, x, index="?")
        return x

    assert run(guarded) == [2 * n if n in (1, 2) else n for n in NUMBERS.tolist()]


def test_a_python_function_gets_only_its_branch_s_samples():
    seen = set()

    def halve(number):
        seen.add(int(number))
        return number // 2 if number > 0 else None

    def halving(x):
        return fn.python_function(x, function=halve) if x > 5 else x

    for mode in ("graph", "debug"):
        got = MODES[mode](halving).as_array()
        assert got.tolist() == np.where(NUMBERS > 5, NUMBERS // 2, NUMBERS).tolist()
    assert seen == {6, 7, 8}
    with pytest.raises(fl.InvalidArgumentError, match="cannot be in a branch"):
        MODES["eager"](halving)


def test_inputs_and_eager_blocks_in_a_branch_are_not_masked():
    def feeding(x):
        if x > 2:
            with fl.eager():
                two = fl.as_batch(np.ones(3, np.int32)) + 1
            x = fn.external_source(lambda: NUMBERS * 5) + int(two.as_array().sum())
        return x

    for mode in ("graph", "debug"):
        got = MODES[mode](feeding).as_array()
        assert got.tolist() == np.where(NUMBERS > 2, NUMBERS * 5 + 6, NUMBERS).tolist()


def test_images_are_the_same_in_debug_mode_and_checkpoints_pass(tmp_path, device):
    photo_folder(tmp_path)

    @fl.pipeline_def(batch_size=4, num_threads=2, seed=3, enable_conditionals=True)
    def training():
        files, labels = fn.readers.file(file_root=tmp_path, random_shuffle=True)
        images = fn.decoders.image(files, device=device)
        if fn.random.coin_flip() and images[0, 0, 0] > 50:
            images, labels = fn.rotate(images, angle=fn.random.uniform(range=(0, 90))), -labels
        elif not fn.random.coin_flip(probability=0.3):
            images = fn.gaussian_blur(fn.random_resized_crop(images, size=(8, 8)), sigma=1)
        return images, labels

    compiled, debug = training(), training(debug=True)
    for _ in range(4):
        assert step_of(compiled) == step_of(debug)
    resumed = training(debug=True, checkpoint=compiled.checkpoint())
    assert step_of(resumed) == step_of(training(checkpoint=debug.checkpoint()))


def step_of(pipeline):
    return [[np.array(sample).tolist() for sample in batch.as_cpu()] for batch in pipeline.run()]


@in_each_mode
def test_unconverted_functions_work_in_a_branch(run):
    scope = {}
    exec("def typed(x, flag):\n    return -x if flag else x", scope)
    calls = []

    @do_not_convert
    def noted(x):
        calls.append("called")
        return x * 2

    got = run(lambda x: noted(scope["typed"](x, True)) if x > 0 else x)
    assert got == [-2 * n if n > 0 else n for n in NUMBERS.tolist()]
    assert set(calls) == {"called"}


def test_a_subclass_may_have_conditionals():
    class Subclass(fl.Pipeline):
        def define_graph(self):
            return one_branch(fn.external_source(lambda: NUMBERS))

    outputs = Subclass(len(NUMBERS), 1, enable_conditionals=True).run()
    assert outputs[0].as_array().tolist() == list(map(one_branch, NUMBERS.tolist()))
