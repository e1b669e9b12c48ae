"""Plug-ins from Python: the sample's operator and reader, and one that a test compiles."""

import inspect
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import contents, in_child

pytestmark = pytest.mark.filterwarnings("ignore:on_error=skip")
ROOT = Path(__file__).parents[2]
SAMPLE = Path(os.environ["FEEDLINE_LIBRARY"]).with_name("libsample_plugin.so")
GRAY = np.full((2, 40, 50, 3), 128, np.uint8)


@pytest.fixture
def text(tmp_path):
    assert fl.load_plugin(SAMPLE) == ["sample.lines", "sample.salt_and_pepper"]
    (path := tmp_path / "lines.txt").write_text("zero\none\nt\0wo\nthree\nfour\nfive\n")
    return path


@fl.pipeline_def(batch_size=2, num_threads=1, on_error="skip")
def noisy_lines(path, **reader):
    lines, numbers = fn.sample.lines(path=path, name="Reader", **reader)
    return (
        lines,
        numbers,
        fn.sample.salt_and_pepper(fl.types.Constant(GRAY[0]), amount=numbers / 10),
    )


def epoch_of(pipe):
    return [contents(outputs) for outputs in pipe]


def test_its_operators_are_documented_functions_in_a_group(text):
    from feedline.fn.sample import salt_and_pepper

    parameters = inspect.signature(salt_and_pepper).parameters
    assert (next(iter(parameters)), parameters["amount"].default) == ("images", 0.05)
    assert "amount: The chance that a pixel is hit." in salt_and_pepper.__doc__
    assert ("sample" in fn.__all__, fn.sample.__all__) == (True, ["lines", "salt_and_pepper"])
    with pytest.raises(AttributeError, match=r"did you mean 'sample\.lines'"):
        _ = fn.sample.line
    with pytest.raises(fl.InvalidArgumentError, match=r"^fn\.sample\.salt_and_pepper: .*'amount'"):
        salt_and_pepper(GRAY, amount=2)


def test_eager_calls_draw_anew_and_read_on(text):
    with fl.eager(seed=1):
        first, second = (fn.sample.salt_and_pepper(GRAY, amount=0.5).as_array() for _ in range(2))
        lines = [fn.sample.lines(path=text, batch_size=1)[0].at(0).tobytes() for _ in range(2)]
    with fl.eager(seed=1):
        by_name = fl.call_operator("sample.salt_and_pepper", GRAY, amount=0.5).as_array()
    assert (set(first.flat), lines) == ({0, 128, 255}, [b"zero", b"one"])
    assert np.mean(first == 128) == pytest.approx(0.5, abs=0.05)
    assert (np.array_equal(first, second), np.array_equal(first, by_name)) == (False, True)


def test_any_operator_is_called_by_its_name():
    assert fl.call_operator("math.add", np.int32([1, 2]), 3).as_array().tolist() == [4, 5]
    with pytest.raises(fl.InvalidArgumentError, match="unknown operator 'flop'"):
        fl.call_operator("flop", GRAY)


def test_its_reader_is_a_reader_like_any_other(text):
    pipe = noisy_lines(text)
    steps = list(pipe)
    assert [step[1].as_array().tolist() for step in steps] == [[1, 2], [4], [5, 6]]
    assert [skipped.origin for skipped in steps[1].skipped] == ["line 3"]
    stored = fl.Pipeline.deserialize(pipe.serialize(), **{"Reader.num_shards": 2})
    assert (pipe.epoch_size(), stored.reader_meta("Reader")["number_of_shards"]) == (
        {"Reader": 6},
        2,
    )


def test_debug_mode_a_stored_graph_and_a_checkpoint_give_the_same(text):
    pipe = noisy_lines(text, random_shuffle=True, seed=3)
    pipe.run()
    place = pipe.checkpoint()
    debugged = noisy_lines(text, random_shuffle=True, debug=True, checkpoint=place)
    stored = fl.Pipeline.deserialize(pipe.serialize(), checkpoint=place)
    assert epoch_of(debugged) == epoch_of(stored) == epoch_of(pipe) != []


def load_and_run(pipe):
    fl.load_plugin(SAMPLE)
    return epoch_of(pipe)


def test_another_process_has_to_load_it(text):
    pipe = noisy_lines(text)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.raises(
            fl.InvalidArgumentError, match=r"load_plugin\('/.*libsample_plugin.so'\)"
        ):
            pool.submit(epoch_of, pipe).result()
        with pytest.raises(fl.InvalidArgumentError, match="load that plug-in first"):
            pool.submit(fl.Pipeline.deserialize, pipe.serialize()).result()
        assert pool.submit(load_and_run, pipe).result() == epoch_of(pipe)


def test_a_file_that_is_no_plugin_is_named(tmp_path):
    with pytest.raises(fl.NotFoundError, match=r"none\.so"):
        fl.load_plugin(tmp_path / "none.so")
    with pytest.raises(fl.Error, match="does not export fdl_plugin_init"):
        fl.load_plugin(os.environ["FEEDLINE_LIBRARY"])


AWKWARD = r"""
#include <feedline_plugin.h>

static void run(fdl_env* env) {
  const fdl_batch_view* out = fdl_env_output(env, 0, FDL_INT64, 0, NULL, NULL, 0);
  *(int64_t*)out->samples[0].data = fdl_env_integer(env, "lambda", 0);
}

static void add(fdl_env* env, const char* schema) {
  const fdl_operator_def def = {.struct_size = sizeof def, .schema = schema, .cpu = run};
  fdl_env_add_operator(env, &def);
}

#define REST "\"outputs\": [{\"name\": \"x\"}], \"doc\": \"\\\"\\\"\\\"\\\" \\\\\", " \
             "\"args\": [{\"name\": \"lambda\", \"type\": \"int\", \"default\": 1}]}"

FDL_PLUGIN_INIT(env) {
  add(env, "{\"name\": \"acme.in.class\", " REST);
  add(env, "{\"name\": \"random.own\", " REST);
  add(env, "{\"name\": \"python_function\", " REST);
}
"""


def test_names_that_python_cannot_spell_or_has_taken(tmp_path):
    compiler = shutil.which(os.environ.get("CC", "cc")) or pytest.skip("no C compiler")
    (source := tmp_path / "awkward.c").write_text(AWKWARD)
    headers = [f"-I{ROOT}/capi/include", f"-I{ROOT}/include"]
    subprocess.run(
        [compiler, "-shared", "-fPIC", *headers, source, "-o", tmp_path / "a.so"], check=True
    )
    code = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            fl.load_plugin(sys.argv[1])
        print("call_operator('python_function'" in str(caught[0].message))
        print(fn.acme.in_.class_(lambda_=2, batch_size=1).at(0), fn.random.own(batch_size=1).at(0))
        print(fl.call_operator("python_function", batch_size=1, **{"lambda": 3}).at(0))
        print(fn.python_function(function=lambda: 4, batch_size=1).at(0))
    """
    assert in_child(code, tmp_path / "a.so") == ["True", "2", "1", "3", "4"]


def test_the_sample_keeps_the_contract_of_all_operators():
    chosen = {"FEEDLINE_TEST_PLUGIN": str(SAMPLE)}
    chosen["FEEDLINE_TEST_EXAMPLES"] = str(ROOT / "samples/plugin/contract.py")
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    command.append(ROOT / "tests/ops/test_contract.py")
    done = subprocess.run(command, env=os.environ | chosen, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "test_samples_may_lie_anywhere[cpu-sample.salt_and_pepper] PASSED" in done.stdout
    assert "resize" not in done.stdout


def test_dalis_modules_load_it_and_have_its_classes(text, tmp_path):
    (tmp_path / "sample.so").symlink_to(SAMPLE)
    fl.plugin_manager.load_directory(tmp_path)
    noisy = fl.ops.sample.SaltAndPepper(amount=1)(GRAY)
    assert set(np.unique(noisy)) == {0, 255}
