"""samples/python/clip_pairs.py keeps each image with its caption."""

import io

import pytest
from PIL import Image

import feedline as fl
from pipelines import sample_script
from shards import write_shard


def test_the_clip_sample(tmp_path, capsys):
    for shard in range(2):
        members = []
        for red in range(100 * shard, 100 * shard + 50, 10):
            file = io.BytesIO()
            Image.new("RGB", (40, 30), (red, 0, 0)).save(file, "PNG")
            content = b"<html>" if red == 20 else file.getvalue()
            members += [(f"{red}.png", content), (f"{red}.txt", f"rouge à {red}".encode())]
        write_shard(tmp_path / f"0000{shard}.tar", members)
        (tmp_path / f"0000{shard}_stats.json").write_text('{"count": 8, "successes": 5}')
    sample = sample_script("clip_pairs.py")
    with pytest.warns(fl.Warning):
        images, captions = sample["pairs"](str(tmp_path), 0, 1).run()
        sample["main"](str(tmp_path))
    reds = images.as_cpu().as_array()[:, 0, 9, 9] * sample["STD"][0] + sample["MEAN"][0]
    assert captions.as_strings() == [f"rouge à {round(red)}" for red in reds]
    assert capsys.readouterr().out.startswith("1 steps in an epoch\n9 pairs, such as")
