"""The kinds of data set that the DataLoader knows, and `defer` for the others."""

import csv
import json
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from loader_support import (
    LEVEL,
    MEAN,
    STD,
    STRICT,
    assert_alike,
    compare,
    photo,
    torch_device,
    write_photos,
)
from PIL import Image, ImageOps
from timm.data import ImageDataset, create_transform
from timm.data.loader import fast_collate
from torch.utils import data
from torchvision import datasets, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import v2

import feedline as fl
from feedline.plugin.pytorch import DataLoader, defer

pytestmark = STRICT

FIXED = v1.Compose([v1.Resize((8, 8)), v1.ToTensor()])
CROPPED = v1.Compose([v1.CenterCrop(8), v1.ToTensor()])
WORKERS = pytest.mark.parametrize("num_workers", [0, 2])


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


def apart(samples):
    """The `collate_fn` of torchvision's detection scripts."""
    return tuple(zip(*samples, strict=True))


def test_subsets_and_concatenations(photos, device):
    folder = datasets.ImageFolder(photos, FIXED)
    first, second = data.random_split(folder, [7, 5])
    relabelled = datasets.ImageFolder(photos, FIXED, lambda label: label + 3)
    joined = data.Subset(data.ConcatDataset([second, relabelled, first]), torch.arange(1, 24, 2))
    assert "reading" in compare(joined, device, shuffle=True).explain()
    compare(joined.dataset, device, sampler=[-1, 5, -24, 4])
    unlike = (
        first + datasets.ImageFolder(photos, CROPPED) + ImageDataset(str(photos), transform=FIXED)
    )
    compare(unlike, device, batch_size=16, shuffle=True, num_workers=1)


def test_timms_data_set_passes_over_a_bad_file(photos, device):
    dataset = ImageDataset(str(photos), transform=create_transform(16, use_prefetcher=True))
    compare(dataset, device, 0, collate_fn=fast_collate)
    Path(dataset.reader.samples[3][0]).write_bytes(b"")
    with pytest.warns(fl.Warning, match="asks the data set itself"):
        compare(dataset, device, 0)


class WithPaths(datasets.ImageFolder):
    def __getitem__(self, index):
        return *super().__getitem__(index), self.samples[index][0]


class SomeClasses(datasets.ImageFolder):
    def find_classes(self, directory):
        return ["class2"], {"class2": 7}


def test_a_subclass_is_known_unless_it_loads_in_its_own_way(photos):
    compare(SomeClasses(photos, FIXED))
    gray = datasets.ImageFolder(photos, FIXED, loader=lambda path: Image.open(path).convert("L"))
    for dataset in WithPaths(photos, FIXED), gray:
        with pytest.warns(fl.Warning, match="defer"):
            compare(dataset)
    with pytest.warns(fl.Warning, match="Pillow images"):
        compare(
            datasets.ImageFolder(photos), collate_fn=lambda samples: [x.size for x, _ in samples]
        )


class Table(data.Dataset):
    """As people write them. `load` makes a tensor of a path."""

    def __init__(self, photos, load):
        with open(name := photos / "table.csv", "w") as file:
            csv.writer(file).writerows((x, i % 3) for i, x in enumerate(sorted(photos.glob("*/*"))))
        with open(name) as file:
            self.rows, self.load = list(csv.reader(file)), load

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        path, label = self.rows[index]
        return {
            "image": self.load(path),
            "label": torch.tensor(int(label)),
            "path": path,
            "weight": 0.5,
        }


def test_a_data_set_over_a_csv_runs_unchanged(photos, device):
    augment = v1.Compose([v1.RandomResizedCrop(8), v1.ToTensor()])
    dataset = Table(photos, lambda path: augment(Image.open(path)))
    with pytest.warns(fl.Warning, match=r"defer\(transform\)\(path\)"):
        assert "defer" in compare(dataset, device, 0, shuffle=True, num_workers=2).explain()


def both_views(image):
    return FIXED(image), CROPPED(image)


LOADS = {
    "path": defer(FIXED),
    "bytes": lambda path: defer(FIXED)(Path(path).read_bytes()),
    "views": defer(both_views),
    "twice": lambda path: [
        defer(FIXED)(Path(path)),
        defer(FIXED)(path.replace("class0/03", "class1/01")),
    ],
    "by-class": lambda path: defer(FIXED if "class0" in path else CROPPED)(path),
    "some": lambda path: FIXED(Image.open(path)) if path.endswith("0.jpg") else defer(FIXED)(path),
}


@pytest.mark.parametrize("load", LOADS.values(), ids=list(LOADS))
@pytest.mark.parametrize("collate_fn", [None, list])
@WORKERS
def test_deferred_images_go_through_the_graph(photos, device, load, collate_fn, num_workers):
    compare(
        Table(photos, load),
        device,
        batch_size=6,
        shuffle=True,
        collate_fn=collate_fn,
        num_workers=num_workers,
    )


def test_defer_gives_the_image_outside_the_loader(photos, device):
    turned = Image.Exif()
    turned[0x0112] = 8
    photo(0).save(path := photos / "class0/00.jpg", exif=turned)
    image = Image.open(path)
    assert torch.equal(defer(FIXED)(path), FIXED(image))
    assert torch.equal(
        defer(FIXED, exif_transpose=True)(path), FIXED(ImageOps.exif_transpose(image))
    )
    assert "Resize" in compare(Table(photos, defer(FIXED, exif_transpose=True)), device).explain()
    with pytest.raises(TypeError, match="expected a path or the bytes"):
        defer(FIXED)(image)


def test_what_defer_cannot_do_is_said(photos):
    with pytest.warns(fl.Warning, match="neg cannot be translated"):
        compare(Table(photos, defer(v1.Compose([FIXED, torch.neg]))))
    with pytest.warns(fl.Warning, match="make them once"):
        compare(Table(photos, lambda path: defer(v1.Compose([FIXED]))(path)), sampler=[0, 1] * 10)
    with pytest.raises(AttributeError, match="do this in the transform"):
        list(DataLoader(Table(photos, lambda path: defer(FIXED)(path).flip(1))))
    with pytest.raises(TypeError, match="do this in the transform"):
        list(DataLoader(Table(photos, lambda path: 2 * defer(FIXED)(path) - 1)))


class Stream(data.IterableDataset):
    def __init__(self, photos):
        self.paths = sorted(photos.glob("*/*"))

    def __iter__(self):
        return (defer(FIXED)(path.read_bytes()) for path in self.paths)


@WORKERS
def test_a_bad_deferred_file_raises(photos, device, num_workers):
    compare(Stream(photos), device, num_workers=num_workers, drop_last=True)
    (photos / "class1/04.jpg").write_bytes(b"junk")
    options = {"num_workers": num_workers, "device": torch_device(device)}
    with pytest.raises(Image.UnidentifiedImageError, match=r"04\.jpg"):
        list(DataLoader(Table(photos, defer(FIXED)), 2, **options))
    with pytest.raises(fl.BadDataError):
        list(DataLoader(Stream(photos), 2, **options))


def test_workers_may_be_spawned(photos):
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "device": "cpu"}
    deferring = Table(photos, defer(FIXED))
    own_code = datasets.ImageFolder(photos, v1.Compose([FIXED, torch.neg]))
    assert_alike(list(DataLoader(deferring, 5, **options)), list(data.DataLoader(deferring, 5)))
    with pytest.warns(fl.Warning, match="neg"):
        assert_alike(list(DataLoader(own_code, 5, **options)), list(data.DataLoader(own_code, 5)))


def test_deferred_random_transforms_resume(photos):
    dataset = Table(photos, defer(v1.Compose([v1.RandomResizedCrop(8), v1.ToTensor()])))
    first, second = (DataLoader(dataset, 3, True, num_workers=1, device="cpu") for _ in "ab")
    next(batches := iter(first))
    second.load_state_dict(first.state_dict())
    assert_alike(list(second), list(batches), 0)


def for_the_hub(examples):
    """As in the examples of transformers."""
    examples["pixel_values"] = [FIXED(image.convert("RGB")) for image in examples["image"]]
    del examples["image"]
    return examples


@pytest.fixture(params=["paths", "bytes"])
def arrow(request, photos):
    hub = pytest.importorskip("datasets")
    turned = Image.Exif()
    turned[0x0112] = 6
    photo(0).save(photos / "class1/01.jpg", exif=turned)
    photo(1).convert("L").save(photos / "class2/02.jpg")
    paths = sorted(photos.glob("*/*"))
    images = [
        str(x) if request.param == "paths" else {"bytes": x.read_bytes(), "path": None}
        for x in paths
    ]
    columns = {
        "image": images,
        "label": [0, 1, 2] * 4,
        "name": [x.name for x in paths],
        "box": [[0.5, 2]] * 12,
    }
    whole = hub.Dataset.from_dict(columns).cast_column("image", hub.Image())
    return hub.concatenate_datasets([whole.select(range(5)), whole.select(range(5, 12))])


def test_a_datasets_dataset(arrow, device):
    assert "reading" in compare(arrow.with_transform(for_the_hub), device, shuffle=True).explain()
    chosen = (
        arrow.shuffle(seed=1).select(range(2, 11)).with_transform(for_the_hub, ["label", "image"])
    )
    compare(data.Subset(chosen, [8, 0, 3]) + chosen, device, collate_fn=list, num_workers=1)


def test_a_datasets_dataset_keeps_the_mode_of_each_file(arrow, device):
    unconverted = arrow.with_transform(lambda x: {"x": [FIXED(image) for image in x["image"]]})
    for dataset in unconverted, arrow.with_format("torch"):
        with pytest.warns(fl.Warning, match="not RGB"):
            compare(dataset, device, collate_fn=list)
    with pytest.warns(fl.Warning, match="no faster.*cannot be translated"):
        compare(arrow.with_transform(lambda x: {"first": [FIXED(x["image"][0])] * len(x["image"])}))


@pytest.fixture
def coco(photos):
    pytest.importorskip("pycocotools")
    paths, annotations = sorted(photos.glob("*/*")), []
    images = [{"id": i, "file_name": str(x.relative_to(photos))} for i, x in enumerate(paths)]
    for i in range(len(paths)):
        for k in range(1 + i % 3):
            x, y, side = 2.5 + 7 * k, 1 + i, 9.25 + k
            outline = [[x, y, x + side, y, x, y + side]]
            found = {"bbox": [x, y, side, side], "segmentation": outline, "category_id": k + 1}
            annotations.append(found | {"id": len(annotations), "image_id": i})
    (photos / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return lambda **transforms: datasets.CocoDetection(photos, photos / "coco.json", **transforms)


class Preset:
    """As in torchvision's reference scripts."""

    def __init__(self, *transforms):
        self.transforms = v2.Compose(transforms)

    def __call__(self, img, target):
        return self.transforms(img, target)


class PadIfSmaller(v2.Transform):
    """A transform of the program's own, in torchvision's way."""

    def make_params(self, sample):
        _, height, width = v2.query_chw(sample)
        return {"padding": [0, 0, max(30 - width, 0), max(30 - height, 0)]}

    def transform(self, inpt, params):
        fill = 255 if isinstance(inpt, tv_tensors.Mask) else 0
        return v2.functional.pad(inpt, padding=params["padding"], fill=fill)


FILL = {tv_tensors.Image: (123, 117, 104), "others": 9}
FLIP = v2.RandomHorizontalFlip()
# Each with the levels by which its images may differ.
DETECTION = {
    "hflip": ([FLIP], 0),
    "lsj": ([v2.ScaleJitter((40, 40)), v2.RandomCrop(32, pad_if_needed=True, fill=FILL), FLIP], 0),
    "multiscale": ([v2.RandomShortestSize((20, 28, 36), 50), FLIP], 0),
    "ssd": ([v2.RandomZoomOut(FILL, (1, 2)), v2.RandomIoUCrop(), FLIP], 0),
    "on-tensors": ([v2.ToImage(), v2.RandomZoomOut(FILL, (1, 2)), v2.Resize(20, max_size=25)], 1),
    "detr": (
        [
            v2.RandomChoice(
                [v2.Resize(20), v2.Compose([v2.CenterCrop(41), v2.RandomResizedCrop(16)])]
            )
        ],
        0,
    ),
    "branch": ([v2.RandomApply([v2.RandomVerticalFlip(), v2.Grayscale(3), v2.Pad([1, 4])])], 0),
}


@pytest.mark.parametrize("case", DETECTION.values(), ids=list(DETECTION))
@WORKERS
def test_detection_presets_give_the_very_boxes_masks_and_images(coco, device, case, num_workers):
    transforms, levels = case
    ending = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.ConvertBoundingBoxFormat("XYXY"),
    ]
    preset = Preset(*transforms, *ending, v2.SanitizeBoundingBoxes())
    keys = {"boxes", "labels", "masks", "image_id"}
    dataset = data.Subset(
        datasets.wrap_dataset_for_transforms_v2(coco(transforms=preset), keys), range(1, 12)
    )
    loader = compare(
        dataset, device, levels * LEVEL + 1e-6, collate_fn=apart, num_workers=num_workers
    )
    assert "targets only" in loader.explain()


def test_coco_with_a_transform_of_the_image_alone(coco, device):
    compare(coco(transform=FIXED), device, collate_fn=apart)
    compare(coco(transform=FIXED, target_transform=len), device)


@pytest.fixture
def voc(tmp_path):
    root = tmp_path / "VOCdevkit/VOC2012"
    for folder in ("JPEGImages", "SegmentationClass", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True)
    for i in range(8):
        photo(i, 30 + i, 44 - i).save(root / f"JPEGImages/{i}.jpg")
        photo(i, 30 + i, 44 - i).quantize(5).save(root / f"SegmentationClass/{i}.png")
    (root / "ImageSets/Segmentation/train.txt").write_text("\n".join(map(str, range(8))))
    return lambda *transforms: datasets.wrap_dataset_for_transforms_v2(
        datasets.VOCSegmentation(tmp_path, transforms=Preset(*transforms))
    )


TYPES = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
ENDING = [v2.ToImage(), v2.ToDtype(TYPES, scale=True), v2.Normalize(MEAN, STD), v2.ToPureTensor()]


@WORKERS
def test_segmentation_presets_give_the_very_masks_and_images(voc, device, num_workers):
    training = voc(v2.RandomResize(16, 48), FLIP, PadIfSmaller(), v2.RandomCrop(30), *ENDING)
    compare(training, device, shuffle=True, num_workers=num_workers)
    compare(voc(v2.Resize((26, 26)), *ENDING), device, num_workers=num_workers)


@pytest.mark.parametrize(
    "warp", [v2.RandomRotation(40), v2.RandomAffine(20, (0.2, 0.2), (0.7, 1), 15, fill=FILL)]
)
def test_an_image_is_warped_with_its_mask(voc, device, warp):
    dataset = voc(v2.CenterCrop(30), warp, v2.ToImage())
    torch.manual_seed(0)
    ((images, masks),) = DataLoader(dataset, 8, device=torch_device(device))
    torch.manual_seed(0)
    ((their_images, their_masks),) = data.DataLoader(dataset, 8)
    assert torch.equal(masks.cpu(), their_masks)
    assert (images.cpu() != their_images).float().mean() < 0.005


@pytest.mark.parametrize("policy", [v2.RandAugment, v2.TrivialAugmentWide, v2.AutoAugment])
def test_a_policy_does_not_warp_an_image_away_from_its_mask(voc, photos, policy):
    with pytest.raises(TypeError, match="not supported"):
        list(DataLoader(voc(v2.CenterCrop(30), policy(), v2.ToImage())))
    transform = defer(v2.Compose([v2.CenterCrop(30), policy(), v2.ToImage()]))
    assert len(list(DataLoader(Table(photos, lambda path: transform(path, 7)), 4))) == 3


def test_a_torchvision_with_other_insides_is_left_to_itself(voc, monkeypatch):
    monkeypatch.setattr(v2.functional, "_utils", None)
    with pytest.warns(fl.Warning, match="no faster.*CenterCrop"):
        compare(voc(v2.CenterCrop(30), v2.ToImage()))


def test_other_threads_transform_and_fork_while_one_follows_a_transform(voc):
    entered, released = threading.Event(), threading.Event()

    def waiting(image, mask):
        entered.set()
        released.wait()
        return image, mask

    held = DataLoader(voc(v2.CenterCrop(30), waiting, v2.ToImage()), 8, device="cpu")
    (thread := threading.Thread(target=list, args=(held,))).start()
    try:
        assert entered.wait(60)
        compare(voc(v2.CenterCrop(20), FLIP, v2.ToImage()), num_workers=1, timeout=30)
    finally:
        released.set()
        thread.join()


def darken(image, mask):
    mask += 1
    return image // 2, mask


def blacken(image, mask):
    image[:, :3] = 0
    return image, mask


def mask_by_size(image, mask):
    image, mask = (v2.functional.crop(x, 1, 2, 9, 40) for x in (image, mask))
    return v2.functional.hflip(image), mask + v2.functional.get_size(image)[0]


def test_own_code_beside_targets_runs_without_pixels_only_if_it_needs_none(voc):
    compare(voc(v2.CenterCrop(30), mask_by_size, v2.ToImage()))
    for own in darken, blacken:
        with pytest.warns(fl.Warning, match=f"{own.__name__}.* works on the pixels"):
            compare(voc(v2.CenterCrop(30), v2.ToImage(), own))


def test_defer_takes_targets_and_colours_only_the_image(photos, device):
    transform = defer(
        v2.Compose([v2.RandomPhotometricDistort(p=1), v2.Resize((10, 10)), v2.ToImage()])
    )

    def load(path):
        size = np.shape(Image.open(path))[:2]
        return transform(
            path,
            tv_tensors.BoundingBoxes(
                [[0.0, 0, size[1], size[0] / 2]], format="XYXY", canvas_size=size
            ),
        )

    (batch,) = DataLoader(Table(photos, load), 12, device=torch_device(device))
    images, boxes = batch["image"]
    assert images.shape == (12, 3, 10, 10)
    assert_alike(boxes.cpu(), torch.tensor([[[0.0, 0, 10, 5]]] * 12))
