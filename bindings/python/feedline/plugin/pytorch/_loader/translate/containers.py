"""The transforms that only call others."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

from feedline import fn
from feedline.plugin.pytorch._loader.translate.branches import Edit, choose, maybe, one_of
from feedline.plugin.pytorch._loader.translate.picture import Picture, Symbol
from feedline.plugin.pytorch._loader.translate.rules import Rule, class_name, require, rule

CONTAINERS: dict[str, Rule] = {}
container = partial(rule, table=CONTAINERS)

_MOST_IN_RANDOM_ORDER = 6  # It takes the square of this number of branches.


class Translator(Protocol):
    def apply(self, transform: Callable[..., Any], value: Any) -> Any: ...

    def picture_of(self, value: Any) -> Picture: ...


def _in_turn(translator: Translator, transforms: Sequence[Any], value: Any) -> Any:
    for transform in transforms:
        value = translator.apply(transform, value)
    return value


def _edit(translator: Translator, transforms: Sequence[Any]) -> Edit:
    return lambda picture: translator.picture_of(_in_turn(translator, transforms, picture))


@container("Compose", "transforms")
def compose(transform: Any, value: Any, translator: Translator) -> Any:
    return _in_turn(translator, transform.transforms, value)


@container("nn.Sequential")
def sequential(transform: Any, value: Any, translator: Translator) -> Any:
    return _in_turn(translator, transform, value)


@container("Lambda", "lambd types")
def call_lambda(transform: Any, value: Any, translator: Translator) -> Any:
    if class_name(transform) == "v2.Lambda":
        require(transform.types == (object,), "it chooses by type")
        require(isinstance(value, Symbol), "it is given several images")
    return translator.apply(transform.lambd, value)


@container("RandomApply", "transforms p")
def random_apply(transform: Any, value: Any, translator: Translator) -> Picture:
    return maybe(transform.p, translator.picture_of(value), _edit(translator, transform.transforms))


@container("RandomChoice", "transforms p")
def random_choice(transform: Any, value: Any, translator: Translator) -> Picture:
    edits = [_edit(translator, [each]) for each in transform.transforms]
    return choose(translator.picture_of(value), edits, transform.p)


@container("RandomOrder", "transforms")
def random_order(transform: Any, value: Any, translator: Translator) -> Picture:
    edits = [_edit(translator, [each]) for each in transform.transforms]
    require(len(edits) <= _MOST_IN_RANDOM_ORDER, f"it has over {_MOST_IN_RANDOM_ORDER} transforms")
    picture = translator.picture_of(value)
    keys = fn.random.uniform(shape=len(edits), dtype="float64")
    for turn in range(len(edits)):
        rank = fn.reductions.sum(fn.cast(keys < keys[turn], dtype="int32"))
        picture = one_of(rank, picture, edits)
    return picture
