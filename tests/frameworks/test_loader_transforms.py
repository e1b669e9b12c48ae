"""The DataLoader's translation of each transform, against that transform itself."""

import functools
import random

import numpy as np
import pytest
import torch
from loader_support import LEVEL, MEAN, STD, STRICT, compare, photo, torch_device, write_photos
from PIL import Image, ImageFilter, ImageOps
from timm.data import create_transform
from torchvision import models
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import feedline as fl
from distributions import assert_drawn_alike
from feedline.plugin.pytorch import DataLoader

pytestmark = STRICT

NEAREST, LINEAR, CUBIC, LANCZOS = (
    v1.InterpolationMode(name) for name in ("nearest", "bilinear", "bicubic", "lanczos")
)
BOTH = pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


def one_by_one(samples):
    return samples


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=list(table))


# Each gives transforms of Pillow images, and by how many levels they may differ.
ON_PILLOW = {
    "shorter": lambda tv: ([tv.Resize(24), tv.CenterCrop(21)], 0),
    "both-sides": lambda tv: ([tv.Resize((20, 70), CUBIC)], 0),
    "nearest": lambda tv: ([tv.Resize([17], NEAREST)], 0),
    "lanczos": lambda tv: ([tv.Resize(40, LANCZOS)], 0),
    "max-size": lambda tv: ([tv.Resize(29, max_size=37)], 0),
    "crop-pads": lambda tv: ([tv.CenterCrop((45, 40))], 0),
    "pad": lambda tv: ([tv.Pad((1, 2, 3, 4), fill=(9, 99, 199))], 0),
    "pad-edge": lambda tv: ([tv.Pad((3, 2), padding_mode="edge")], 0),
    "pad-reflect": lambda tv: ([tv.Resize((9, 9)), tv.Pad((1, 0, 3, 4), 0, "reflect")], 0),
    "pad-symmetric": lambda tv: ([tv.Resize((9, 9)), tv.Pad((0, 2, 3, 0), 0, "symmetric")], 0),
    "flips": lambda tv: ([tv.RandomHorizontalFlip(1), tv.RandomVerticalFlip(1)], 0),
    "two-mirrors": lambda tv: ([tv.RandomHorizontalFlip(1), tv.RandomHorizontalFlip(1)], 0),
    "gray": lambda tv: ([tv.Grayscale(), tv.Resize(20), tv.Grayscale(3)], 0),
    "one-channel": lambda tv: ([tv.Grayscale(), tv.RandomInvert(1), tv.Pad(2, 7)], 0),
    "levels": lambda tv: ([tv.RandomPosterize(3, 1), tv.RandomSolarize(99, 1)], 0),
    "histograms": lambda tv: ([tv.RandomAutocontrast(1), tv.RandomEqualize(1)], 0),
    "sharpness": lambda tv: ([tv.RandomAdjustSharpness(2.5, 1)], 0),
    "hue": lambda tv: ([tv.ColorJitter(hue=(0.2, 0.2))], 2),
    "blur": lambda tv: ([tv.GaussianBlur((3, 7), 1.5)], 1),
    "never": lambda tv: ([tv.RandomApply([tv.Grayscale(3)], 0), tv.RandomGrayscale(0)], 0),
    "lambda": lambda tv: ([tv.Lambda(lambda image: image.convert("L")), tv.Resize(9)], 0),
    "quarter-turn": lambda tv: ([tv.RandomRotation((90, 90), expand=True)], 0),
}


@BOTH
@cases(ON_PILLOW)
def test_a_transform_of_pillow_images_gives_its_levels(photos, device, tv, case):
    transforms, levels = case(tv)
    dataset = ImageFolder(photos, tv.Compose([*transforms, tv.PILToTensor()]))
    compare(dataset, device, levels, collate_fn=one_by_one)


@BOTH
@pytest.mark.parametrize("interpolation", [NEAREST, LINEAR])
@pytest.mark.parametrize(
    "make",
    [
        lambda tv: functools.partial(tv.RandomRotation, (25, 25), fill=(200, 0, 99)),
        lambda tv: functools.partial(tv.RandomRotation, (-70, -70), center=(11, 19)),
        lambda tv: functools.partial(tv.RandomAffine, (9, 9), None, (1.3, 1.3), (7, 7, -15, -15)),
    ],
)
def test_a_warp_gives_pillows_pixels_but_for_ties(photos, device, tv, make, interpolation):
    dataset = ImageFolder(
        photos, tv.Compose([make(tv)(interpolation=interpolation), tv.PILToTensor()])
    )
    for i, (image, _) in enumerate(DataLoader(dataset, device=torch_device(device))):
        assert ((image[0].cpu().int() - dataset[i][0]).abs() > 1).float().mean() < 0.005


FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
WHOLE = {
    "v1": ([v1.Resize(24), v1.CenterCrop(20), v1.ToTensor(), v1.Normalize(MEAN, STD)], 1e-5),
    "v2": ([v2.Resize(24), v2.CenterCrop(20), *FLOATS, v2.Normalize(MEAN, STD)], 1e-5),
    "pure": ([v2.PILToTensor(), v2.ToDtype(torch.float32), v2.ToImage(), v2.ToPureTensor()], 0),
    "half": ([v1.PILToTensor(), v1.ConvertImageDtype(torch.float16)], 1e-3),
    "by-type": ([v2.ToImage(), v2.ToDtype({"others": torch.bfloat16}, scale=True)], 5e-3),
    "twice": ([v1.ToTensor(), v1.Normalize(0.5, 0.5), v1.Normalize(MEAN, STD)], 1e-5),
    "bytes-resized": ([v2.ToImage(), v2.Resize(20)], 1),
    "bytes-cubic": ([v2.ToImage(), v2.Resize(20, CUBIC)], 1),
    "no-antialias": ([v1.PILToTensor(), v1.Resize((13, 17), antialias=False)], 1),
    "floats-resized": ([*FLOATS, v2.Resize(20)], LEVEL),
    "floats-cubic": ([v1.ToTensor(), v1.Resize(60, CUBIC)], 1e-4),
    "padded-after": (
        [v1.ToTensor(), v1.Normalize(MEAN, STD), v1.CenterCrop(45), v1.Pad(1, 2)],
        1e-5,
    ),
    "back-to-pillow": (
        [v1.PILToTensor(), v1.ToPILImage(), v1.Resize(9, NEAREST), v1.ToTensor()],
        1e-6,
    ),
    "longer": (
        [v2.Resize(None, max_size=25), v2.Identity(), v2.Grayscale(), v2.RGB(), *FLOATS],
        1e-6,
    ),
    "shortest": ([v2.RandomShortestSize(29, 41), v2.ToImage()], 0),
    "scale-jitter": ([v2.ScaleJitter((64, 32), (0.77, 0.77)), v2.ToImage()], 0),
    "sequential": (
        [v1.ToTensor(), torch.nn.Sequential(v1.CenterCrop(8), v1.Normalize(0, 2))],
        1e-6,
    ),
    "resnet": ([models.ResNet18_Weights.DEFAULT.transforms(crop_size=20, resize_size=24)], 1e-5),
    "fcn": ([models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=24)], 1e-5),
    "ssd": ([models.detection.SSD300_VGG16_Weights.DEFAULT.transforms()], 1e-6),
    "timm": ([create_transform(24, interpolation="bicubic")], 1e-5),
    "timm-oblong": ([create_transform((3, 16, 28))], 1e-5),
    "timm-squash": ([create_transform(24, crop_mode="squash", use_prefetcher=True)], 0),
    "timm-border": ([create_transform(24, crop_mode="border", crop_pct=1)], 1e-5),
}


@cases(WHOLE)
def test_a_whole_preset_gives_its_values_and_types(photos, device, case):
    transforms, tolerance = case
    compare(ImageFolder(photos, v1.Compose(transforms)), device, tolerance, collate_fn=one_by_one)


def timm_training(**options):
    return [create_transform(16, is_training=True, **options)]


RANDOM_IN_BOTH = {
    "resized-crop": lambda tv: [
        tv.RandomResizedCrop(12, (0.2, 0.7), (1, 2)),
        tv.RandomHorizontalFlip(0.3),
    ],
    "crop": lambda tv: [tv.Resize((12, 12)), tv.RandomCrop((10, 11)), tv.RandomVerticalFlip(0.8)],
    "crop-padded": lambda tv: [tv.RandomCrop(24, (1, 9, 4, 0), fill=255)],
    "crop-if-needed": lambda tv: [tv.RandomCrop((30, 14), pad_if_needed=True)],
    "jitter": lambda tv: [tv.ColorJitter(0.4, 0.2, (0.1, 0.5), 0.1), tv.RandomGrayscale(0.3)],
    "apply": lambda tv: [tv.RandomApply([tv.RandomInvert(0.7), tv.GaussianBlur(5, (0.1, 4))], 0.7)],
    "choice": lambda tv: [
        tv.RandomChoice([tv.RandomInvert(1), tv.CenterCrop(8), tv.Pad(6)], [6, 1, 3])
    ],
    "order": lambda tv: [
        tv.RandomOrder([tv.RandomInvert(1), tv.Pad(3), tv.RandomSolarize(120, 1)])
    ],
    "rotation": lambda tv: [tv.RandomRotation((-20, 70))],
    "affine": lambda tv: [tv.RandomAffine((0, 20), (0.1, 0.4), (0.6, 1), (0, 30))],
    "rand-augment": lambda tv: [tv.RandAugment(3, 20, interpolation=LINEAR, fill=[250, 0, 0])],
    "trivial-augment": lambda tv: [tv.TrivialAugmentWide()],
    "auto-augment": lambda tv: [tv.AutoAugment(tv.AutoAugmentPolicy.SVHN)],
    "augmix": lambda tv: [tv.AugMix(8, 2, 1)],
    "erasing": lambda tv: [
        tv.ToTensor(),
        tv.RandomErasing(0.8, value=(1, 0, 2)),
        tv.CenterCrop(16),
    ],
    "noise": lambda tv: [tv.ToTensor(), tv.RandomErasing(0.7, (0.2, 0.3), value="random")],
}
RANDOM = {
    f"{name}-{version}": functools.partial(make, tv)
    for name, make in RANDOM_IN_BOTH.items()
    for version, tv in (("v1", v1), ("v2", v2))
} | {
    "photometric": lambda: [v2.RandomPhotometricDistort()],
    "channels": lambda: [v2.RandomChannelPermutation()],
    "zoom-out": lambda: [v2.RandomZoomOut({"others": (0, 200, 0)}, (1, 2), 0.7)],
    "random-resize": lambda: [v2.RandomResize(8, 11)],
    "shortest": lambda: [v2.RandomShortestSize([8, 12, 30], 33)],
    "scale-jitter": lambda: [v2.ScaleJitter((16, 24))],
    "on-tensors": lambda: [v2.PILToTensor(), v2.RandomResizedCrop(12), v2.TrivialAugmentWide()],
    "timm": lambda: timm_training(interpolation="random", vflip=0.2, grayscale_prob=0.2),
    "timm-deit": lambda: timm_training(
        auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.5, re_mode="pixel"
    ),
    "timm-weights": lambda: timm_training(
        auto_augment="rand-m7-n3-p1-tweights", interpolation="random"
    ),
    "timm-original": lambda: timm_training(auto_augment="original-mstd0.5", scale=(0.9, 1)),
    "timm-3a": lambda: timm_training(auto_augment="3a", scale=(0.9, 1), re_prob=1, re_count=2),
    "timm-augmix": lambda: timm_training(auto_augment="augmix-m5-w2-d2", scale=(0.9, 1)),
}


def features_of(samples):
    """The size, the means of nine parts of each channel, and the contrast between neighbours."""
    rows = []
    for image, _ in samples:
        image = image.cpu().float() / (255 if image.dtype == torch.uint8 else 1)
        parts = torch.nn.functional.adaptive_avg_pool2d(image, 3).flatten()
        rows.append([*image.shape, *parts.tolist(), float(image.diff().abs().mean())])
    return np.array(rows)


@cases(RANDOM)
def test_a_random_transform_has_its_distribution(tmp_path, device, case):
    (tmp_path / "only").mkdir()
    photo(5, 20, 24).save(tmp_path / "only/one.png")
    dataset = ImageFolder(tmp_path, v2.Compose([*case(), v2.ToImage()]))
    options = {"sampler": [0] * 500, "collate_fn": features_of, "device": "cpu"}
    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    theirs = features_of(dataset[0] for _ in range(500))
    (ours,) = DataLoader(dataset, 500, **options | {"device": torch_device(device)})
    # Where many draws give one value, being off by a level must not count.
    blur = np.random.default_rng(0).normal(0, 2 * LEVEL, (2, *theirs.shape))
    assert_drawn_alike(ours + blur[0], theirs + blur[1])


SMALL = v1.Compose([v1.Resize((12, 12)), v1.ToTensor()])
LARGE = v1.Compose([v1.Resize((20, 20)), v1.RandomHorizontalFlip(1), v1.ToTensor()])


class Preset:
    """As in torchvision's reference scripts."""

    def __init__(self, transforms):
        self.transforms = transforms

    def __call__(self, img):
        return self.transforms(img)


class MultiCrop(torch.nn.Module):
    """As in DINO."""

    def __init__(self):
        super().__init__()
        self.count, self.large, self.small = 2, v2.Compose([LARGE]), SMALL

    def forward(self, image):
        """The large one comes first."""
        crops = []
        crops.append(self.large(image))
        for _ in range(self.count):
            crops.append(self.small(image))
        return crops


def named_views(image, second=None):
    if image.mode != "RGB":
        image = image.convert("RGB")
    return {"first": SMALL(image), "second": image if second is None else second(image), "count": 2}


VIEWS = {
    "preset": Preset(SMALL),
    "multi-crop": MultiCrop(),
    "comprehension": lambda image: tuple(each(image) for each in (SMALL, LARGE)),
    "named": functools.partial(named_views, second=LARGE),
    "ten-crop": v1.Compose(
        [v1.TenCrop(9), v1.Lambda(lambda crops: torch.stack([v1.ToTensor()(x) for x in crops]))]
    ),
}


@cases(VIEWS)
@pytest.mark.parametrize("collate_fn", [None, one_by_one])
def test_a_function_that_only_calls_transforms_is_followed(photos, device, case, collate_fn):
    compare(ImageFolder(photos, case), device, collate_fn=collate_fn)


def test_each_view_has_draws_of_its_own(photos):
    view = v1.Compose([v1.RandomResizedCrop(8), v1.ToTensor()])
    ((first, second), _), *_ = DataLoader(
        ImageFolder(photos, lambda x: [view(x), view(x)]), 12, device="cpu"
    )
    assert not (first == second).flatten(1).all(1).any()


class Counting:
    count = 0

    @property
    def current(self):
        return SMALL

    def __call__(self, image):
        self.count += 1
        return SMALL(image)


SHARED = []


@pytest.mark.parametrize(
    "function",
    [
        Counting(),
        lambda image: SMALL(image) if random.random() < 2 else None,
        lambda image, holder=Counting(): holder.current(image),  # noqa: B008
        lambda image: (SHARED.append(image), SMALL(image))[1],
        lambda image: SMALL(image) if image.width > 0 else None,
    ],
)
def test_a_function_that_does_more_is_left_to_run(photos, function):
    with pytest.warns(fl.Warning, match="no faster than PyTorch's: .* cannot be translated"):
        compare(ImageFolder(photos, function))
    assert all(isinstance(image, Image.Image) for image in SHARED)


class Smooth:
    def __call__(self, image):
        assert isinstance(image, Image.Image)
        return image.filter(ImageFilter.SMOOTH)


class OwnFlip(v1.RandomHorizontalFlip):
    def forward(self, image):
        return ImageOps.flip(image)


def changed(transform, **attributes):
    vars(transform).update(attributes)
    return transform


def hooked(transform):
    transform.register_forward_hook(lambda _module, _inputs, image: ImageOps.invert(image))
    return transform


OWN_CODE = {
    "pillow": ([Smooth(), v1.CenterCrop(9), v1.ToTensor()], "Smooth"),
    "subclass": ([OwnFlip(1), v1.ToTensor()], "OwnFlip"),
    "attribute": ([changed(v1.CenterCrop(9), news=1), v1.ToTensor()], "CenterCrop.*'news'"),
    "hook": ([hooked(v1.CenterCrop(9)), v1.ToTensor()], "CenterCrop.*hooks"),
    "value": ([v1.Resize(9, v1.InterpolationMode.BOX), v1.ToTensor()], "Resize.*no filter"),
    "tensor": ([v1.ToTensor(), v1.Lambda(lambda x: x.cumsum(2)), v1.Normalize(0, 9)], "lambda"),
    "flattened": ([*FLOATS, v2.Lambda(lambda x: x.flatten().double())], "lambda"),
    "tv-image": ([v2.ToImage(), v2.Resize(7, NEAREST)], "Resize.*on tensors"),
    "through-numpy": (
        [lambda x: np.array(x)[::2], v1.ToTensor(), v1.CenterCrop(4)],
        "lambda|ToTensor",
    ),
    "in-a-branch": (
        [v1.RandomChoice([Smooth(), v1.RandomInvert(1)], [1, 0]), v1.ToTensor()],
        "Smooth",
    ),
}


@cases(OWN_CODE)
@pytest.mark.parametrize("num_workers", [0, 2])
def test_an_unknown_transform_runs_between_operators(photos, device, case, num_workers):
    transforms, name = case
    dataset = ImageFolder(photos, v1.Compose([v1.Resize((14, 16)), *transforms]))
    with pytest.warns(fl.Warning, match=f"({name}).* It runs as your own code") as caught:
        loader = compare(dataset, device, num_workers=num_workers, collate_fn=one_by_one)
        list(loader)
    assert len([x for x in caught if x.category is fl.Warning]) == 1 + ("|" in name)
    assert "your code" in loader.explain()


def add_noise(image):
    return image + torch.rand(()) + random.random() + float(np.random.rand())


def test_the_draws_of_own_code_follow_the_seed_and_leave_the_programs_alone(photos):
    def epoch(seed, num_workers):
        torch.manual_seed(seed), random.seed(0)
        dataset = ImageFolder(photos, v1.Compose([SMALL, add_noise]))
        with pytest.warns(fl.Warning, match="add_noise"):
            batches = list(DataLoader(dataset, 4, num_workers=num_workers, device="cpu"))
        assert random.random() == random.Random(0).random()
        return torch.cat([images for images, _ in batches])

    first = epoch(1, 0)
    assert torch.equal(first, epoch(1, 2))
    assert not torch.equal(first, epoch(2, 0))
    noise = first - torch.stack([image for image, _ in ImageFolder(photos, SMALL)])
    assert len(noise.mean((1, 2, 3)).round(decimals=4).unique()) == 12


def test_own_code_raises_its_own_exception_and_may_change_its_type(photos):
    def odd(image):
        if image.size == (25, 16):
            raise KeyError("this one")
        return image.convert("L") if image.height > 22 and image.width < 99 else image

    dataset = ImageFolder(photos, v1.Compose([v1.Resize(16), odd, v1.ToTensor()]))
    with pytest.warns(fl.Warning) as caught:
        compare(dataset, sampler=[0, 1, 2, 3, 6], collate_fn=one_by_one)
    assert "another type" in str(caught[-1].message)
    with pytest.warns(fl.Warning), pytest.raises(KeyError, match="this one"):
        list(DataLoader(dataset, 12, collate_fn=one_by_one, device="cpu"))


def test_explain_names_each_transform_and_its_place(photos):
    transform = v1.Compose([v1.RandomResizedCrop(8), Smooth(), v1.ToTensor()])
    lines = DataLoader(ImageFolder(photos, transform), 2, device="cpu").explain().splitlines()
    found = [line.split()[:2] for line in lines[2:6]]
    assert found == [
        ["decoding", "cpu"],
        ["RandomResizedCrop", "cpu"],
        ["Smooth", "your"],
        ["ToTensor", "cpu"],
    ]
