"""fn.python_function and fn.dl_tensor_python_function on the CPU: in graphs, debugged, eager."""

import copy
import gc
import pickle
import re
import threading
import traceback
import weakref

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn
from pipelines import contents, photo_folder, values
from waiting import once_feedline_waits, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:on_error=skip")
FORMS = [False, True, "stacked"]
in_both_modes = pytest.mark.parametrize("debug", [False, True], ids=["graph", "debug"])


@fl.pipeline_def(batch_size=4, num_threads=1)
def on_photos(root, function, operator=fn.python_function, **args):
    data, labels = fn.readers.file(file_root=root)
    return operator(fn.decoders.image(data), function=function, **args), labels


@fl.pipeline_def(batch_size=4, num_threads=1)
def on_numbers(function, operator=fn.python_function, **args):
    """The samples are 0 to 9."""
    _, numbers = fn.readers.file(files=[__file__] * 10)
    results = operator(fn.reshape(numbers, shape=[]), function=function, **args)
    return numbers if results is None else results


def for_form(form, function):
    """`function` of one sample, as one that takes what `batch_processing=form` gives."""
    if not form:
        return function
    return lambda samples: (np.stack if form == "stacked" else list)([*map(function, samples)])


@in_both_modes
@pytest.mark.parametrize("form", [False, True])
def test_ragged_images_go_through_it(tmp_path, form, debug):
    paths = photo_folder(tmp_path)
    function = for_form(form, lambda image: 255 - image[::-1, 1:])
    pipe = on_photos(tmp_path, function, batch_processing=form, output_layouts="HWC", debug=debug)
    batches = [images for images, _ in pipe]
    assert {batch.layout() for batch in batches} == {"HWC"}
    assert [origin for batch in batches for origin in batch.origins()] == list(map(str, paths))
    for got, path in zip((x for batch in batches for x in batch), paths, strict=True):
        np.testing.assert_array_equal(
            got, 255 - np.asarray(Image.open(path))[::-1, 1:], strict=True
        )


@pytest.mark.parametrize("form", FORMS)
def test_what_each_form_is_given(form):
    seen = []

    def note(given):
        seen.append(given)
        return given

    assert values([on_numbers(note, batch_processing=form).run()]) == [[0, 1, 2, 3]]
    first = seen[0][0] if form is True else seen[0]
    assert (type(first), first.shape) == (np.ndarray, (4,) if form == "stacked" else ())
    assert form is not True or (type(seen[0]), len(seen[0])) == (list, 4)


@in_both_modes
def test_several_inputs_and_outputs_with_layouts_as_in_dali(debug):
    @fl.pipeline_def(batch_size=2, debug=debug)
    def define(layouts):
        x = fn.external_source(name="x")
        return fn.python_function(
            x, 10, function=lambda a, b: (a + b, a * 0.5), num_outputs=2, output_layouts=layouts
        )

    for layouts, expected in [("W", ["W", "W"]), (["W"], ["W", ""]), (None, ["", ""])]:
        outputs = define(layouts).run(x=np.int32([[1, 2], [3, 4]]))
        assert [batch.layout() for batch in outputs] == expected
        assert outputs[0].as_array().tolist() == [[11, 12], [13, 14]]
        assert outputs[1].as_array().tolist() == [[0.5, 1], [1.5, 2]]


def test_it_may_change_its_input_and_reuse_its_buffer():
    buffer = np.zeros(2)

    def spoil(x):
        buffer[:] = x
        x[...] = -1
        return buffer

    @fl.pipeline_def(batch_size=3)
    def define():
        x = fn.external_source(name="x")
        return fn.python_function(x, function=spoil), x + 0

    given = np.arange(6.0).reshape(3, 2)
    for batch in (*define().run(x=given), fn.python_function(given, function=spoil)):
        assert batch.as_array().tolist() == given.tolist() == [[0, 1], [2, 3], [4, 5]]


@in_both_modes
def test_without_outputs_it_runs_in_the_order_of_the_samples(debug):
    seen = []
    list(on_numbers(lambda x: seen.append(int(x)), num_outputs=0, debug=debug))
    assert seen[:10] == list(range(10))


def test_one_that_no_output_needs_gives_a_warning():
    with fl.Pipeline(1) as pipe:
        coin = fn.random.coin_flip()
        fn.python_function(coin, function=pytest.fail, name="log")
        pipe.set_outputs(coin)
    with pytest.warns(fl.Warning, match="'log' is never called.*num_outputs=0"):
        pipe.run()


def test_it_runs_ahead_of_run_on_a_thread_of_its_own():
    threads, third_step = set(), threading.Event()

    def note(x):
        threads.add(threading.current_thread())
        if fl.current_call().step == 2:
            third_step.set()
        return x

    pipe = on_numbers(note)
    pipe.build()
    assert third_step.wait(30)
    assert len(threads) == 1
    assert threading.current_thread() not in threads


def noisy(_):
    return np.random.default_rng(fl.current_call().seed).random(2)


def all_noisy(_):
    return [np.random.default_rng(seed).random(2) for seed in fl.current_call().seeds]


def test_seeds_depend_on_the_position_alone():
    def two_epochs(function=noisy, **options):
        pipe = on_numbers(function, **options)
        return [tuple(row) for _ in range(2) for step in values(pipe) for row in step]

    expected = two_epochs()
    assert len(set(expected)) == 20
    assert two_epochs(batch_size=3) == two_epochs(debug=True) == expected
    assert two_epochs(all_noisy, batch_processing=True) == expected
    assert set(two_epochs(seed=1)).isdisjoint(expected)
    with pytest.raises(fl.InvalidArgumentError, match="is for the function"):
        fl.current_call()


def test_eager_seeds_follow_the_eager_seed():
    def draws(seed):
        with fl.eager(seed=seed):
            batches = [fn.python_function(np.zeros(3), function=noisy) for _ in range(2)]
        return [tuple(row) for batch in batches for row in batch.as_array()]

    assert draws(1) == draws(1)
    assert len(set(draws(1) + draws(2))) == 12


@in_both_modes
def test_a_checkpoint_resumes_with_the_same_seeds(debug):
    pipe = on_numbers(noisy, seed=5)
    pipe.run()
    resumed = on_numbers(
        all_noisy, batch_processing=True, debug=debug, checkpoint=pipe.checkpoint()
    )
    assert [contents(step) for step in resumed] == [contents(step) for step in pipe]


def refuse_five(x):
    if x == 5:
        raise StopIteration("five")  # Which would end a loop in silence if it passed through.
    return x


@in_both_modes
def test_an_exception_fails_one_step_and_is_its_cause(debug):
    loop = iter(on_numbers(refuse_five, debug=debug, on_error="skip"))
    assert values([next(loop)]) == [[0, 1, 2, 3]]
    message = (
        r"^fn.python_function: in step 1 of epoch 0, .* sample 1 \(.*\.py\) with StopIteration"
    )
    with pytest.raises(fl.UserCodeError, match=message) as raised:
        next(loop)
    assert "results = operator(" in str(raised.value)
    assert traceback.extract_tb(raised.value.__cause__.__traceback__)[-1].name == "refuse_five"
    assert values(loop) == [[8, 9]]


class Unprintable(BaseException):
    def __str__(self):
        raise ValueError


@pytest.mark.parametrize("error", [SystemExit(1), Unprintable(), OSError("a\0b\udc80\nc")])
def test_any_exception_arrives(error):
    def fail(_):
        raise error

    with pytest.raises(fl.UserCodeError, match=type(error).__name__) as raised:
        on_numbers(fail).run()
    assert raised.value.__cause__ is error


def bad_if_odd(x):
    if x % 2 or x >= 8:
        raise fl.BadSampleError(f"{x} is no good")
    return 10 * x


def report_odd(samples):
    for i, x in enumerate(samples):
        if x % 2 or x >= 8:
            fl.current_call().fail_sample(i, f"{x} is no good")
    return 10 * samples if isinstance(samples, np.ndarray) else [10 * x for x in samples]


@in_both_modes
@pytest.mark.parametrize("form", FORMS)
def test_bad_samples_are_skipped_or_fail_their_step(form, debug):
    args = {"function": report_odd if form else bad_if_odd, "batch_processing": form}
    steps = list(on_numbers(**args, debug=debug, on_error="skip"))
    assert values(steps) == [[0, 20], [40, 60], []]
    assert steps[1].places == (0, 2)
    assert [(s.place, s.index, s.kind) for s in steps[1].skipped] == [
        (1, 5, fl.BadDataError),
        (3, 7, fl.BadDataError),
    ]
    with pytest.raises(fl.BadDataError, match=r"sample 1 .*: 1 is no good") as raised:
        on_numbers(**args, debug=debug).run()
    assert form or "in bad_if_odd" in "".join(traceback.format_exception(raised.value))
    with pytest.raises(fl.BadSampleError, match="1 is no good"):
        fn.python_function(np.arange(4), **args)


@in_both_modes
@pytest.mark.parametrize(("name", "label"), [(None, r"#\d+"), ("odd", " 'odd'")])
def test_messages_call_it_what_the_program_does(name, label, debug):
    @fl.pipeline_def(batch_size=2, on_error="skip", max_skipped=1, debug=debug)
    def pipeline():
        numbers = fn.external_source(lambda: [0, 1])
        return fn.python_function(numbers, function=bad_if_odd, name=name)

    pipe, words = pipeline(), f"python_function{label}: sample 1: 1 is no good"
    with pytest.warns(fl.Warning, match=f"each epoch: {words}"):
        (skipped,) = pipe.run().skipped
    assert re.fullmatch(words, skipped.message)
    with pytest.raises(fl.BadDataError, match=f"the latest: {words}"):
        pipe.run()


def test_a_whole_batch_cannot_be_called_bad():
    pipe = on_numbers(lambda x: bad_if_odd(x[1]), batch_processing=True, on_error="skip")
    with pytest.raises(fl.UserCodeError, match="fail_sample"):
        pipe.run()


def test_it_is_not_shown_the_samples_that_have_been_skipped(tmp_path):
    paths = photo_folder(tmp_path)
    paths[1].write_text("no image")
    pipe = on_photos(tmp_path, lambda image: image.shape[0], on_error="skip")
    assert values([pipe.run()]) == [[12, 14, 15]]


WRONG = [
    (lambda x: None, {}, "returned None.*num_outputs=0"),
    (lambda x: (x, x), {}, "a tuple of 2, but num_outputs is 1"),
    (lambda x: x, {"num_outputs": 2}, "no tuple, but num_outputs is 2"),
    (lambda x: x[1:], {"batch_processing": True}, "3 samples, expected 4"),
    (lambda x: x[1:], {"batch_processing": "stacked"}, "output 0: it has 3 samples, expected 4"),
    (lambda x: np.zeros([1] * int(x)), {}, "output 0: sample 1 is float64 of rank 1"),
    (lambda x: "text", {}, "the elements are str"),
    (lambda x: x, {"output_dtypes": "float"}, "it is int32, but output_dtypes says float"),
    (lambda x: x, {"output_layouts": "HW"}, "output 0: .*HW"),
    (lambda x: x, {"batch_processing": "yes"}, "^fn.python_function: .*'batch_processing'"),
    (lambda x: x, {"num_outputs": -1}, "^fn.python_function: .*'num_outputs'"),
    (lambda x: x, {"no_such": 1}, "^fn.python_function: .*'no_such'"),
    ("text", {}, "^fn.python_function: the function is a str"),
]


@pytest.mark.parametrize(("function", "args", "message"), WRONG)
def test_mistakes_are_named(function, args, message):
    with pytest.raises(fl.Error, match=message):
        on_numbers(function, **args).run()
    with pytest.raises(fl.Error, match=message):
        fn.python_function(np.arange(4, dtype=np.int32), function=function, **args)


def test_eager_calls_take_no_input_and_no_sample_and_pass_exceptions_on():
    made = fn.python_function(function=lambda: fl.current_call().sample, batch_size=3)
    assert made.as_array().tolist() == [0, 1, 2]
    empty = fn.python_function(np.zeros((0, 2)), function=pytest.fail, output_dtypes="int8")
    assert (len(empty), empty.dtype) == (0, "int8")
    with pytest.raises(StopIteration):
        fn.python_function(np.arange(6), function=refuse_five)


def test_it_may_call_operators():
    pipe = on_numbers(lambda x: fn.cast(x, dtype="float32") / 2, batch_processing="stacked")
    assert values([pipe.run()]) == [[0, 0.5, 1, 1.5]]


class Capsule:
    def __init__(self, capsule):
        self.__dlpack__ = lambda **_: capsule


@in_both_modes
def test_capsules_go_in_and_out(debug):
    def double(capsule):
        return np.array(2 * np.from_dlpack(Capsule(capsule))).__dlpack__()

    for function, args in [
        (lambda capsules: list(map(double, capsules)), {"preserve": True}),
        (double, {"batch_processing": False, "synchronize_stream": False}),
        (double, {"batch_processing": "stacked"}),
    ]:
        pipe = on_numbers(function, fn.dl_tensor_python_function, debug=debug, **args)
        assert values([pipe.run()]) == [[0, 2, 4, 6]]
    same = fn.dl_tensor_python_function(np.arange(3), function=lambda capsules: capsules)
    assert same.as_array().tolist() == [0, 1, 2]


def test_a_stored_graph_is_given_its_code_by_name():
    pipe = on_numbers(all_noisy, batch_processing=True, name="noise")
    text = pipe.serialize()
    loaded = fl.Pipeline.deserialize(text, functions={"noise": all_noisy})
    assert contents(loaded.run()) == contents(pipe.run())
    with pytest.raises(fl.InvalidArgumentError, match=r"functions=\{'noise': your_function\}"):
        fl.Pipeline.deserialize(text).build()
    with pytest.raises(fl.InvalidArgumentError, match=r"no function 'nose'; it has \['noise'\]"):
        fl.Pipeline.deserialize(text, functions={"nose": noisy})


def test_a_pickle_takes_the_function_along():
    pipe = on_numbers(noisy)
    pipe.run()
    others = pickle.loads(pickle.dumps(pipe)), copy.deepcopy(pipe)
    assert [contents(other.run()) for other in others] == [contents(pipe.run())] * 2


class Stuck:
    def __init__(self):
        self.entered, self.go_on, self.calls = threading.Event(), threading.Event(), 0

    def __call__(self, x):
        self.thread, self.calls = threading.current_thread(), self.calls + 1
        self.entered.set()
        self.go_on.wait()
        return x


@pytest.mark.parametrize("how", ["cancel", "close", "drop"])
def test_a_pipeline_ends_while_its_function_is_stuck(how):
    pipe = on_numbers(stuck := Stuck())
    with pytest.raises(fl.TimedOutError):
        pipe.run(timeout=0.01)
    assert stuck.entered.wait(30)
    if how == "drop":
        gone = weakref.ref(pipe)
        del pipe
        assert gone() is None
    else:
        ending = once_feedline_waits(getattr(pipe, how))
        with pytest.raises((fl.CancelledError, fl.ClosedError)):
            pipe.run()
        ending.join()
    stuck.go_on.set()
    stuck.thread.join(30)
    assert (stuck.thread.is_alive(), stuck.calls) == (False, 1)


@pytest.mark.parametrize("fails", [False, True])
def test_a_pipeline_whose_method_is_the_function_is_collected(fails):
    threads = []

    class Own(fl.Pipeline):
        def define_graph(self):
            return fn.python_function(function=self.compute)

        def compute(self):
            threads.append(threading.current_thread())
            return 1 // (not fails or len(threads) == 1)

    def has_ended():
        gc.collect()
        return not threads[0].is_alive()

    assert values([Own(1).run()]) == [[1]]
    wait_until(has_ended)
