"""Puts the graph's images and the rest of the samples together, as the `collate_fn` would."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data import default_collate
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from feedline._abi.dtypes import Array
from feedline.plugin.pytorch._loader.data.packets import Slot
from feedline.plugin.pytorch._loader.run.results import Result
from feedline.plugin.pytorch._loader.structures import map_leaves
from feedline.plugin.pytorch._loader.translate.program import Field, Output


def collated(sample: Any, result: Result, fields: dict[str, Array], column: type = list) -> Any:
    """What `default_collate` makes of samples of this structure, without making the samples.

    It leaves text in the `column` that it has gathered it in: a list from dicts, else a tuple.
    """
    kind = type(sample)
    if kind is Output:
        return result.stacked(sample)
    if kind is Field:
        values = fields[sample.name]
        return (
            default_collate(column(values)) if values.dtype == object else torch.from_numpy(values)
        )
    if kind is dict:
        return {name: collated(part, result, fields) for name, part in sample.items()}
    if kind is tuple or kind is list:
        return [collated(part, result, fields, tuple) for part in sample]
    return default_collate(column([sample] * len(result)))


def spread(
    sample: Any, images: Callable[[Output], list[Any]], fields: dict[str, Array], count: int
) -> list[Any]:
    """The samples of this structure, one by one."""
    kind = type(sample)
    if kind is Output:
        return images(sample)
    if kind is Field:
        return list(fields[sample.name].tolist())
    if kind not in (tuple, list, dict) or not sample:
        return [sample] * count
    parts = sample.values() if kind is dict else sample
    rows = zip(*(spread(part, images, fields, count) for part in parts), strict=True)
    return (
        [dict(zip(sample, row, strict=True)) for row in rows]
        if kind is dict
        else list(map(kind, rows))
    )


def filled(samples: list[Any], results: Sequence[Result], on_cpu: bool) -> list[Any]:
    """The samples with an image from `results` in the place of each slot."""

    def image_for(leaf: Any) -> Any:
        return (
            results[leaf.feed].samples(leaf.output, on_cpu)[leaf.row]
            if type(leaf) is Slot
            else leaf
        )

    return list(map_leaves(image_for, samples))


def collated_with_slots(samples: list[Any], results: Sequence[Result]) -> Any:
    """`default_collate` of the filled samples. A step's output that is one column is not copied."""

    def gather(column: Sequence[Any], **options: Any) -> Any:
        slots = [each for each in column if type(each) is Slot]
        if not slots:
            return default_collate_fn_map[torch.Tensor](column, **options)
        feed, output = slots[0].feed, slots[0].output
        whole = [(feed, row, output.index) for row in range(len(results[feed]))]
        if len(slots) == len(column) and [(x.feed, x.row, x.output.index) for x in slots] == whole:
            return results[feed].stacked(output)
        device = results[feed].samples(output)[slots[0].row].device
        return torch.stack([image.to(device) for image in filled(list(column), results, False)])

    return collate(
        samples, collate_fn_map=default_collate_fn_map | {Slot: gather, torch.Tensor: gather}
    )
