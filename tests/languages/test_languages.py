"""The four languages give the same bytes, and run each other's graphs."""

import numpy as np
from PIL import Image
from programs import ROOT, lines, programs

from pages import code_blocks


def write_photos(folder):
    random = np.random.default_rng(0)
    for index in range(35):
        path = folder / f"class{index % 3}" / f"{index}.{'jpg' if index % 4 else 'png'}"
        path.parent.mkdir(exist_ok=True)
        shape = (*random.integers(40, 300, 2), 3)
        Image.fromarray(random.integers(0, 256, shape, np.uint8)).save(path)


def test_the_samples_agree(tmp_path):
    write_photos(tmp_path)
    samples = programs("evaluate", "samples/python")
    found = {language: lines(*command, tmp_path)[-1] for language, command in samples.items()}
    assert found["c"].startswith("checksum: ")
    assert len(set(found.values())) == 1, found


def test_the_deit_samples_agree(tmp_path):
    write_photos(tmp_path)
    samples = programs("deit", "samples/python")
    found = [lines(*samples[language], tmp_path) for language in ("python", "java", "csharp")]
    assert [line.split()[0] for line in found[0]] == ["32", "3"]
    assert found[0] == found[1] == found[2]


def test_the_readmes_examples_are_the_samples_and_run(tmp_path, monkeypatch):
    sources = ["quickstart.c", "quickstart.py", "Quickstart.java", "Quickstart/Program.cs"]
    (tmp_path / "photos/cats").mkdir(parents=True)
    for index in range(3):
        Image.new("RGB", (40, 30)).save(tmp_path / f"photos/cats/{index}.jpg")
    monkeypatch.chdir(tmp_path)
    commands = programs("quickstart", "samples/python")
    for (language, command), source in zip(commands.items(), sources, strict=True):
        shown = code_blocks("README.md", language)[-1]
        assert shown == (ROOT / "samples" / language / source).read_text()
        assert lines(*command) == ["3 images"], language


def test_a_graph_saved_in_one_language_runs_in_the_others(tmp_path):
    exchanges = programs("exchange", "tests/languages/exchange")
    graphs = [tmp_path / f"{language}.json" for language in exchanges]
    own = [
        lines(*command, graph, graph)[0]
        for command, graph in zip(exchanges.values(), graphs, strict=True)
    ]
    # The seeds differ only in bits that a double would lose.
    assert len(set(own)) == len(own)
    for language, command in exchanges.items():
        assert lines(*command, tmp_path / "unused.json", *graphs) == own, language
