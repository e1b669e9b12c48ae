"""The library's warnings reach the program once, at its own line, and cost it no step."""

import warnings

import pytest

import feedline as fl
from feedline import fn
from pipelines import echo, photo_folder, values

modes = pytest.mark.parametrize("debug", [False, True])


@fl.pipeline_def(batch_size=2, num_threads=1, on_error="skip")
def labels_of_photos(root):
    data, labels = fn.readers.file(file_root=root)
    return labels, fn.decoders.image(data)


@pytest.fixture
def damaged(tmp_path):
    """Four photos, of which the second is damaged."""
    photo_folder(tmp_path, 4)[1].write_bytes(b"no photo")
    return tmp_path


@modes
def test_each_comes_once_from_the_users_line(debug, damaged):
    pipe = labels_of_photos(damaged, debug=debug)
    with pytest.warns(fl.Warning) as seen:
        for _ in range(6):
            pipe.run()
    assert ["a first sample" in str(w.message) for w in seen] == [True, False]
    assert "left out 1 of 4" in str(seen[1].message)
    assert {w.filename for w in seen} == {__file__}


def test_that_of_a_request_names_no_line_of_pythons_own():
    with fl.Pipeline(batch_size=1, on_error="skip") as pipe:
        pipe.set_outputs(fn.decoders.image(fn.external_source(name="files")))
    with pytest.warns(fl.Warning, match="a first sample") as seen:
        assert pipe.submit(files=[b"no photo"]).result().skipped
    assert [w.filename for w in seen] == ["<feedline>"]


@modes
def test_a_warning_that_is_an_error_costs_no_step(debug, damaged):
    loop, steps = iter(labels_of_photos(damaged, debug=debug)), []
    with warnings.catch_warnings(action="error", category=fl.Warning):
        for text in ("a first sample", "left out 1 of 4"):
            with pytest.raises(fl.Warning, match=text):
                next(loop)
            steps.append(next(loop))
        assert list(loop) == []
    assert values(steps) == [[[0]], [[1], [1]]]


def test_a_failed_step_gives_its_warning_and_then_its_error(damaged):
    pipe = labels_of_photos(damaged, max_skipped=0)
    with warnings.catch_warnings(action="error", category=fl.Warning):
        with pytest.raises(fl.Warning, match="a first sample"):
            pipe.run()
        assert pipe.step == 0
        with pytest.raises(fl.BadDataError, match="max_skipped"):
            pipe.run()
    assert pipe.step == 1


def test_moving_warns_of_what_it_drops():
    pipe = echo()
    pipe.feed_input("x", [1])
    with pytest.warns(fl.Warning, match="dropped batches"):
        pipe.set_epoch(1)


def test_a_star_import_leaves_pythons_own_warning_alone():
    assert issubclass(fl.Warning, UserWarning)
    assert "Warning" not in fl.__all__
