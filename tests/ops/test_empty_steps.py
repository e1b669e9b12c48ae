"""A step with no sample passes through operators whose rank follows from the samples."""

import pytest
from PIL import Image

import feedline as fl
from feedline import fn

VOLUMES = {
    "one_hot": lambda image: fn.one_hot(image[:, :, 0], num_classes=3),
    "reshape": lambda image: fn.reshape(image, shape=image.shape()),
    "normal": lambda image: fn.random.normal(shape=image.shape()),
}


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("volume", VOLUMES)
def test_a_skipped_batch_and_a_spent_shard_are_delivered_empty(tmp_path, device, volume, debug):
    for index in range(5):
        Image.new("RGB", (5, 4)).save(tmp_path / f"{index}.png")
    (tmp_path / "3.png").write_bytes(b"")

    @fl.pipeline_def(batch_size=1, on_error="skip", debug=debug)
    def pipeline():
        files, _ = fn.readers.file(file_root=tmp_path, shard_id=1, num_shards=2)
        image = fn.decoders.image(files, device=device)
        return fn.transpose(VOLUMES[volume](image), perm=[2, 0, 1])

    assert [batch.shape() for (batch,) in pipeline()] == [[(3, 4, 5)], [], []]
