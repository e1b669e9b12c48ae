"""torchvision's data sets as they would be if they had been written with `defer`."""

import os
import sys
from collections.abc import Callable
from typing import Any

from torch.utils.data import ConcatDataset, Subset

from feedline.plugin.pytorch._loader.data.deferring import defer
from feedline.plugin.pytorch._loader.data.folders import is_image_folder, loads_like
from feedline.plugin.pytorch._loader.data.headers import size_of
from feedline.plugin.pytorch._loader.translate.picture import Kind
from feedline.plugin.pytorch._loader.translate.stand_ins import stand_in

_WRAPPER = ("torchvision.tv_tensors._dataset_wrapper", "VisionDatasetTVTensorWrapper")

# Gives a sample's path and its target, before any transform.
_Load = Callable[[Any, int], tuple[Any, Any]]


def _of_folder(dataset: Any, index: int) -> tuple[Any, Any]:
    path, label = dataset.samples[index]
    return os.fsdecode(path), label


def _of_coco(dataset: Any, index: int) -> tuple[Any, Any]:
    image_id = dataset.ids[index]
    name = dataset.coco.loadImgs(image_id)[0]["file_name"]
    return os.path.join(dataset.root, name), dataset._load_target(image_id)


def _of_voc(dataset: Any, index: int) -> tuple[Any, Any]:
    return dataset.images[index], sys.modules["PIL.Image"].open(dataset.masks[index])


def _load_of(dataset: Any) -> _Load | None:
    if is_image_folder(dataset):
        return _of_folder
    if loads_like(dataset, "torchvision.datasets", "CocoDetection", "_load_image"):
        return _of_coco
    return _of_voc if loads_like(dataset, "torchvision.datasets", "VOCSegmentation") else None


def _as_it_is(image: Any) -> Any:
    return image


class _Adapter:
    def __init__(self, dataset: Any, load: _Load, is_wrapped: bool) -> None:
        self._dataset, self._load, self._is_wrapped = dataset, load, is_wrapped

    def __getattr__(self, name: str) -> Any:
        """A `worker_init_fn` may look at the data set."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._dataset, name)

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> Any:
        dataset = self._dataset
        path, target = self._load(dataset._dataset if self._is_wrapped else dataset, index)
        if self._is_wrapped:
            _, target = dataset._wrapper(index, (stand_in(Kind(), size_of(path)), target))
        both = dataset if self._load is _of_folder and not self._is_wrapped else dataset.transforms
        if both is None:
            return defer(_as_it_is)(path), target
        if (
            both is dataset
            or type(both) is sys.modules["torchvision.datasets.vision"].StandardTransform
        ):
            image = defer(_as_it_is if both.transform is None else both.transform)(path)
            return image, target if both.target_transform is None else both.target_transform(target)
        return tuple(defer(both)(path, target))


def is_subset(dataset: object) -> bool:
    return loads_like(dataset, "torch.utils.data", "Subset")


def is_concatenation(dataset: object) -> bool:
    return loads_like(dataset, "torch.utils.data", "ConcatDataset")


def adapted(dataset: Any) -> Any:
    """A data set with the same samples, which defers its images if we know how they are loaded."""
    if is_subset(dataset):
        whole = adapted(dataset.dataset)
        return dataset if whole is dataset.dataset else Subset(whole, dataset.indices)
    if is_concatenation(dataset):
        parts = list(map(adapted, dataset.datasets))
        return (
            dataset
            if all(a is b for a, b in zip(parts, dataset.datasets, strict=True))
            else ConcatDataset(parts)
        )
    wrapper = getattr(sys.modules.get(_WRAPPER[0]), _WRAPPER[1], None)
    is_wrapped = (
        wrapper is not None and getattr(type(dataset), "__getitem__", None) is wrapper.__getitem__
    )
    load = _load_of(dataset._dataset if is_wrapped else dataset)
    return dataset if load is None else _Adapter(dataset, load, is_wrapped)
