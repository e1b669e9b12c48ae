"""A `datasets.Dataset` with an image column, whose files are decoded where Arrow holds them."""

import os
import sys
from typing import Any

import numpy as np

from feedline._abi.dtypes import Array
from feedline.plugin.pytorch._loader.data.folders import loads_like
from feedline.plugin.pytorch._loader.data.headers import check_first_file
from feedline.plugin.pytorch._loader.data.rows import BatchOfRows, PerObjectCache, objects
from feedline.plugin.pytorch._loader.structures import leaves_of
from feedline.plugin.pytorch._loader.translate.conversions import as_tensor
from feedline.plugin.pytorch._loader.translate.interpreter import Column
from feedline.plugin.pytorch._loader.translate.program import Decoding, Field
from feedline.plugin.pytorch._loader.translate.translation import (
    NeedsWorkers,
    Translation,
    translate,
)

_columns = PerObjectCache()


def is_arrow_dataset(dataset: object) -> bool:
    return loads_like(dataset, "datasets", "Dataset", "_getitem")


def _spans_in(files: Any) -> Array:
    """The address and the length of each value of a binary array."""
    _, offsets, data = files.buffers()
    width = np.int64 if sys.modules["pyarrow"].types.is_large_binary(files.type) else np.int32
    bounds = np.frombuffer(offsets, width)[files.offset :][: len(files) + 1].astype(np.int64)
    return np.stack([bounds[:-1] + data.address, np.diff(bounds)], axis=1)


def _sources_of(column: Any) -> Array:
    files, paths = (
        column.flatten()[column.type.get_field_index(name)] for name in ("bytes", "path")
    )
    if files.null_count == 0:
        return np.concatenate([_spans_in(chunk) for chunk in files.chunks if len(chunk)])
    if files.null_count < len(files) or paths.null_count > 0:
        raise NeedsWorkers("only some of its rows hold their image's bytes")
    if "://" in paths[0].as_py():
        raise NeedsWorkers("its images are not local files")
    return np.array([os.fsencode(path) for path in paths.to_pylist()], bytes)


def _image_column(dataset: Any, names: list[str]) -> str:
    image = sys.modules["datasets"].Image
    found = [
        name
        for name in names
        if type(dataset.features[name]) is image and dataset.features[name].decode
    ]
    if len(found) != 1:
        raise NeedsWorkers(f"it has {len(found)} image columns to decode, not one")
    if (mode := dataset.features[found[0]].mode) not in (None, "RGB"):
        raise NeedsWorkers(f"its images have the mode {mode!r}")
    return found[0]


def _sample_of(translation: Translation, form: dict[str, Any], image_name: str) -> dict[str, Any]:
    sample: dict[str, Any] = {name: Field(name) for name in form["columns"]}
    if form["type"] == "torch" and not form["format_kwargs"]:
        return sample | {image_name: as_tensor(translation.decoded)}
    if form["type"] != "custom":
        raise NeedsWorkers("it has no transform that makes tensors of its images")
    batch = {
        name: Column(value) for name, value in (sample | {image_name: translation.decoded}).items()
    }
    batch = translation.apply(form["format_kwargs"]["transform"], batch)
    if type(batch) is not dict or not all(isinstance(value, Column) for value in batch.values()):
        raise NeedsWorkers("its transform does not give a list for each column")
    return {name: column.item for name, column in batch.items()}


class ArrowRows:
    runs_user_code = False

    def __init__(self, dataset: Any) -> None:
        form = dataset.format
        form["columns"] = [name for name in dataset.column_names if name in form["columns"]]
        if len(dataset) == 0 or (
            form["output_all_columns"] and form["columns"] != dataset.column_names
        ):
            raise NeedsWorkers("it is empty, or formats only some of its columns")
        name, self._table = _image_column(dataset, form["columns"]), dataset.data
        self._sources = self._column(name, _sources_of)
        self._length, indices = len(dataset), dataset._indices
        self._rows = None if indices is None else indices.column(0).to_numpy()
        decoding = Decoding(self._sources.ndim == 1, True, dataset.features[name].mode == "RGB")
        self.program = translate(decoding, lambda each: _sample_of(each, form, name))
        first = self._table.column(name)[0].as_py() or {}
        must_be_rgb = self.program.channels_output is not None
        check_first_file(first.get("bytes") or first.get("path", ""), must_be_rgb)
        self._choose_fields(dataset, is_torch=form["type"] == "torch")

    def _column(self, name: str, convert: Any) -> Array:
        known = _columns.value_for(self._table, lambda: {"": None})
        if name not in known:
            known[name] = convert(self._table.column(name))
        return np.asarray(known[name])

    def _choose_fields(self, dataset: Any, is_torch: bool) -> None:
        """Whole numbers, as labels are, are looked up here. The data set gives the rest."""
        names = {leaf.name for leaf in leaves_of(self.program.sample) if isinstance(leaf, Field)}
        self._numbers = {}
        for name in names:
            column = self._table.column(name)
            if not is_torch and str(column.type).startswith("int") and column.null_count == 0:
                self._numbers[name] = self._column(name, lambda x: x.to_numpy().astype(np.int64))
        self._rest = None
        if others := sorted(names - self._numbers.keys()):
            self._rest = dataset.with_format(None).select_columns(others)
            self._rest.set_format("torch" if is_torch else None)

    def __len__(self) -> int:
        return self._length

    def take(self, indices: Array) -> BatchOfRows:
        rows = indices if self._rows is None else self._rows[indices]
        fields = {name: column[rows] for name, column in self._numbers.items()}
        if self._rest is not None:
            fields |= {name: objects(list(x)) for name, x in self._rest[indices.tolist()].items()}
        return BatchOfRows(self._sources[rows], fields)
