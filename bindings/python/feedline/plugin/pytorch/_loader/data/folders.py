"""torchvision's `ImageFolder` and timm's `ImageDataset`: lists of paths and labels."""

import os
import sys
from typing import Any, NamedTuple

import numpy as np

from feedline._abi.dtypes import Array
from feedline.plugin.pytorch._loader.data.headers import check_first_file, is_tiff
from feedline.plugin.pytorch._loader.data.rows import BatchOfRows, PerObjectCache, objects
from feedline.plugin.pytorch._loader.translate.program import Decoding, Field, Step
from feedline.plugin.pytorch._loader.translate.translation import (
    NeedsWorkers,
    Translation,
    translate,
)

_listings = PerObjectCache()


def loads_like(dataset: object, module: str, name: str, *more_methods: str) -> bool:
    """Whether it is of that class, or of a subclass that leaves its loading alone."""
    original = getattr(sys.modules.get(module), name, None)
    return (
        original is not None
        and isinstance(dataset, original)
        and all(
            getattr(type(dataset), method, None) is getattr(original, method, None)
            for method in ("__getitem__", "__getitems__", *more_methods)
        )
    )


def is_image_folder(dataset: Any) -> bool:
    if not loads_like(dataset, "torchvision.datasets.folder", "DatasetFolder"):
        return False
    folder = sys.modules["torchvision.datasets.folder"]
    uses_pillow = sys.modules["torchvision"].get_image_backend() == "PIL"
    return dataset.loader is folder.pil_loader or (
        dataset.loader is folder.default_loader and uses_pillow
    )


def samples_of(dataset: Any) -> Any:
    """The list of paths and labels, or None if the data set is not known to load from one."""
    if is_image_folder(dataset):
        return dataset.samples
    is_plain = (
        loads_like(dataset, "timm.data.dataset", "ImageDataset")
        and loads_like(dataset.reader, "timm.data.readers.reader_image_folder", "ReaderImageFolder")
        and (dataset.input_img_mode, dataset.load_bytes) == ("RGB", False)
        and getattr(dataset, "additional_features", None) is None
    )
    return dataset.reader.samples if is_plain else None


class _Listing(NamedTuple):
    samples: list[Any]
    paths: Array
    labels: Array
    num_tiffs: int


def _listing_of(samples: list[Any]) -> _Listing:
    paths = [os.fsencode(path) for path, _ in samples]
    labels = [label for _, label in samples]
    kinds = set(map(type, labels))
    if type(None) in kinds:
        raise NeedsWorkers("some of its samples have no label")
    num_tiffs = sum(map(is_tiff, paths))
    column = np.array(labels, np.int64) if kinds == {int} else objects(labels)
    return _Listing(list(samples), np.array(paths, bytes), column, num_tiffs)


def _is_current(listing: _Listing, samples: list[Any]) -> bool:
    """Tuples that have stayed compare by their identity, which takes milliseconds for a million."""
    try:
        return listing.samples == samples and (not samples or type(samples[0]) is tuple)
    except (ValueError, RuntimeError):  # Labels that are arrays have been replaced.
        return False


class FolderRows:
    def __init__(self, dataset: Any) -> None:
        samples = samples_of(dataset)
        samples = samples if type(samples) is list else list(samples)
        self._length, self._target_transform = len(dataset), dataset.target_transform
        self._listing = _listings.value_for(
            dataset, lambda: _listing_of(samples), lambda listing: _is_current(listing, samples)
        )
        if samples:
            check_first_file(os.fsdecode(samples[0][0]))
        self.runs_user_code = self._target_transform is not None
        self.has_mixed_formats = 0 < self._listing.num_tiffs < len(samples)

        def make_sample(translation: Translation) -> Any:
            image = translation.decoded
            if dataset.transform is not None:
                image = translation.apply(dataset.transform, image)
            if self.runs_user_code:
                translation.steps.append(Step("target_transform", "your code, in this process"))
            return image, Field("label")

        self.program = translate(Decoding(turns_upright=self._listing.num_tiffs > 0), make_sample)

    def __len__(self) -> int:
        return self._length

    def take(self, indices: Array) -> BatchOfRows:
        labels = self._listing.labels[indices]
        if self._target_transform is not None:
            labels = objects([self._target_transform(label) for label in labels.tolist()])
        return BatchOfRows(self._listing.paths[indices], {"label": labels})
