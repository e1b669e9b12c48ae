"""Seeded damage to what users store: each parser gives a sound result or a refusal, in silence.

tests/fuzz does the same at length. Images are in test_formats.py and tests/c/test_jpeg_stages.cc.
"""

import io
import json
import random
import re

import numpy as np
import pytest
from PIL import Image

import capi
from examples import all_examples
from image_files import as_batch, exif_with, picture, saved
from references import assert_same, noise
from shards import write_shard

REFUSALS = (capi.INVALID_ARGUMENT, capi.WRONG_TYPE, capi.NOT_FOUND, capi.BAD_DATA)
ODD_VALUES = [b"0", b"-1", b"1e999", b"0.5", b"9223372036854775807", b"null", b"[]", b"{}", b'""']
SMALL = {"batch_size": 4, "num_threads": 1, "prefetch_queue_depth": 1}


def mutations(whole, count):
    """Each has one byte changed, one stretch dropped or repeated, or one value replaced."""
    draws = random.Random(0)
    values = list(re.finditer(rb'"[^"]*"|[\d.]+', whole))
    for _ in range(count):
        at, length = draws.randrange(len(whole)), draws.randint(1, 9)
        start, end, new = draws.choice(
            [
                (at, at + 1, bytes([whole[at] ^ 1 << draws.randrange(8)])),
                (at, at + length, b""),
                (at, at, whole[at : at + length]),
                (*draws.choice(values).span(), draws.choice(ODD_VALUES)) if values else (0, 0, b""),
            ]
        )
        yield whole[:start] + new + whole[end:]


@pytest.fixture
def survivors(capfd):
    """Pairs of each mutation that `parse` accepts and its result. Some must be refused."""

    def run(whole, parse, count=300):
        found = []
        for damaged in mutations(whole, count):
            try:
                found.append((damaged, parse(damaged)))
            except capi.Error as error:
                assert error.status in REFUSALS, (damaged, error)
        assert 0 < len(found) < count
        assert capfd.readouterr() == ("", "")
        return found

    return run


def reading(op, path, **args):
    def parse(content):
        path.write_bytes(content)
        return capi.apply(op, options=SMALL, **args)

    return parse


def test_an_array_that_numpy_reads_too_has_its_values(survivors, tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, noise(3, 4, dtype="int16").astype(">i2", order="F"))
    for damaged, arrays in survivors(path.read_bytes(), reading("readers.numpy", path, files=path)):
        try:
            expected = np.load(io.BytesIO(damaged))
        except Exception:  # Its parser is Python's, which also minds what follows the header.
            continue
        assert_same(arrays, [expected.astype(expected.dtype.newbyteorder("="))])


def test_a_list_gives_only_files_that_it_names(survivors, tmp_path):
    for name in ("one", "two 2"):
        (tmp_path / name).write_text(name)
    path = tmp_path / "list.csv"
    parse = reading("readers.file", path, file_list=path)
    for damaged, (files, _) in survivors(b'id,path,label\r\n0,one,3\r\n1,"two 2",4\r\n', parse):
        assert all(file.tobytes() in damaged for file in files)


def test_a_shard_gives_only_what_it_holds(survivors, tmp_path):
    path = write_shard(tmp_path / "0.tar", ["a.x", "é.x"])
    parse = reading("readers.webdataset", path, paths=path, ext="x")
    for damaged, members in survivors(path.read_bytes()[:4096], parse):
        assert len(members) == 2 or "path=é.x".encode() not in damaged  # It has no checksum.
        assert all(member.tobytes() in damaged for member in members)


def test_damaged_exif_turns_an_image_or_leaves_it():
    exif = exif_with(6)
    exif[0x010F] = "camera"
    image = picture("RGB", 3, 2)
    files = [saved(image, "PNG", exif=damaged) for damaged in mutations(exif.tobytes(), 300)]
    turns = [image, *map(image.transpose, Image.Transpose)]
    found = {pixels.tobytes() for pixels in capi.apply("decoders.image", as_batch(files))}
    assert {image.tobytes(), image.rotate(-90, expand=True).tobytes()} <= found
    assert found <= {turn.tobytes() for turn in turns}


def test_a_graph_of_every_operator_survives_a_round_trip_or_is_refused(survivors):
    graph, schemas = capi.Graph(batch_size=2), capi.schemas()
    source = graph.add("external_source", name="source")
    for op, (example, *_) in sorted(all_examples().items()):
        inputs = [source] * len(example.inputs) if schemas[op]["inputs"] else []
        graph.add(op, *inputs, **example.args)

    def rewritten(text):
        return capi.Graph(text).to_json()

    whole = json.dumps(json.loads(graph.to_json())).encode()
    for _, text in survivors(whole, rewritten, 600):
        assert rewritten(text) == text


def test_a_checkpoint_leads_to_samples_of_the_data_set_or_changes_nothing(survivors):
    graph = capi.Graph(**SMALL)
    pipeline = graph.build(graph.add("readers.file", files=[__file__] * 9, random_shuffle=True)[1])
    pipeline.run()

    def restore(text):
        before = pipeline.checkpoint()
        try:
            capi.native.fdl_pipeline_restore(pipeline.handle, text)
        except capi.Error:
            assert pipeline.checkpoint() == before
            raise
        return {int(label[0]) for label in pipeline.run()[0]}

    for _, labels in survivors(pipeline.checkpoint().encode(), restore):
        assert set() < labels <= set(range(9))
