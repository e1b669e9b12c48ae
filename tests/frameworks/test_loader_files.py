"""The DataLoader gives what the data set itself gives for an odd or bad file."""

import os

import pytest
from loader_support import FIXED, STRICT, compare, photo, torch_device, write_photos
from PIL import Image, ImageFile, UnidentifiedImageError
from torch.utils import data
from torchvision.datasets import ImageFolder

import feedline as fl
from feedline.plugin.pytorch import DataLoader

pytestmark = STRICT


@pytest.fixture
def dataset(tmp_path):
    return ImageFolder(write_photos(tmp_path), FIXED)


def test_odd_photos_are_opened_as_the_data_set_opens_them(tmp_path, device):
    (folder := tmp_path / "odd").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    photo(0).save(folder / "turned.jpg", exif=turned)
    photo(1).save(folder / "progressive.jpg", progressive=True)
    for mode, suffix in ("L", "jpg"), ("CMYK", "jpg"), ("RGBA", "png"), ("P", "png"), ("1", "bmp"):
        photo(2).convert(mode).save(folder / f"crème {mode}.{suffix}")
    photo(3).save(folder / "misnamed.jpg", "WEBP")
    compare(ImageFolder(tmp_path, FIXED), device)
    photo(4).save(folder / "turned.tiff", exif=turned)
    compare(ImageFolder(tmp_path, FIXED), device)
    compare(ImageFolder(tmp_path, FIXED, is_valid_file=lambda name: name.endswith("tiff")), device)


def test_16_bit_gray_is_left_to_pillow(tmp_path):
    (tmp_path / "deep").mkdir()
    Image.linear_gradient("L").convert("I;16").save(tmp_path / "deep/ramp.png")
    with pytest.warns(fl.Warning, match="16-bit gray, which Pillow clips"):
        compare(ImageFolder(tmp_path, FIXED))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_so_is_a_stray_16_bit_gray_file(dataset, device, kind):
    Image.linear_gradient("L").convert("I").point(lambda x: 3 * x).convert("I;16").save(
        dataset.samples[6][0], kind
    )
    with pytest.warns(fl.Warning, match="asks the data set itself.*more than 8 bits"):
        compare(dataset, device)


@pytest.mark.parametrize("collate_fn", [None, lambda samples: data.default_collate(samples)[::-1]])
def test_pillow_opens_a_file_that_the_graph_cannot(dataset, device, collate_fn):
    for index in (1, 5, 6, 7, 8, 9):
        photo(index).save(dataset.samples[index][0], "PCX")
    with pytest.warns(fl.Warning, match=r"asks the data set itself.*03\.jpg") as caught:
        compare(dataset, device, collate_fn=collate_fn)
    assert sum("asks the data set" in str(each.message) for each in caught) == 1


def test_a_bad_file_raises_what_pytorch_raises_and_costs_only_its_batch(
    dataset, device, monkeypatch
):
    paths = [path for path, _ in dataset.samples]
    with open(paths[2], "wb") as file:
        file.write(b"not an image")
    os.remove(paths[5])
    os.truncate(paths[6], os.path.getsize(paths[6]) - 150)
    batches = iter(DataLoader(dataset, 2, device=torch_device(device)))
    assert next(batches)[1].tolist() == [0, 0]
    for error, name in (UnidentifiedImageError, 2), (FileNotFoundError, 5), (OSError, 6):
        with pytest.raises(error) as caught:
            next(batches)
        assert not isinstance(caught.value, fl.Error) and paths[name] in caught.value.__notes__[0]
    assert len(list(batches)) == 2
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.warns(fl.Warning, match=os.path.basename(paths[6])):
        compare(dataset, device, sampler=[6, 7])
