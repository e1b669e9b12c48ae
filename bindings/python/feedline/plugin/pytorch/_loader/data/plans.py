"""Decides, for each epoch anew, which way a data set goes."""

from typing import Any, NamedTuple

import numpy as np

from feedline.plugin.pytorch._loader.data.adapters import adapted, is_concatenation, is_subset
from feedline.plugin.pytorch._loader.data.folders import FolderRows, samples_of
from feedline.plugin.pytorch._loader.data.hugging_face import ArrowRows, is_arrow_dataset
from feedline.plugin.pytorch._loader.data.rows import JoinedRows, Rows, SubsetRows
from feedline.plugin.pytorch._loader.translate.translation import SURPRISES, NeedsWorkers, reason_of


class Plan(NamedTuple):
    """Where an epoch's samples come from.

    Without rows, PyTorch's workers ask `dataset` for samples, which may defer their images.
    """

    rows: Rows | None
    dataset: Any
    refusal: str = ""  # Why no graph will have a part in it, if that is known already.


def _rows_of(dataset: Any) -> Rows | None:
    if is_subset(dataset):
        whole, indices = _rows_of(dataset.dataset), np.asarray(dataset.indices)
        return (
            SubsetRows(whole, indices) if whole is not None and indices.dtype.kind in "iu" else None
        )
    if is_concatenation(dataset):
        try:
            parts = [rows for part in dataset.datasets if (rows := _rows_of(part)) is not None]
        except NeedsWorkers:  # The other parts may still defer their images.
            return None
        is_whole = len(parts) == len(dataset.datasets)
        is_alike = is_whole and all(
            part.program.does_the_same_as(parts[0].program) for part in parts
        )
        return JoinedRows(parts) if is_alike else None
    if is_arrow_dataset(dataset):
        return ArrowRows(dataset)
    if samples_of(dataset) is None:
        return None
    folder = FolderRows(dataset)
    return None if folder.has_mixed_formats else folder


def plan_for(dataset: Any, is_batched: bool) -> Plan:
    if not is_batched:
        return Plan(None, dataset, "batch_size is None")
    try:
        rows = _rows_of(dataset)
    except NeedsWorkers as reason:
        return Plan(None, dataset, str(reason))
    except SURPRISES as error:
        return Plan(None, dataset, f"the data set cannot be translated: {reason_of(error)}")
    return Plan(rows, dataset if rows is not None else adapted(dataset))
