"""What a pipeline can tell about its options, its data set and its position."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

from feedline import _native
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.structs import Props, props_of
from feedline._define.definition import Definition
from feedline._pipeline.options import default_options
from feedline._run.runner import Runner

_Value = TypeVar("_Value")


class assignable(Generic[_Value]):
    """A property that gives way to a subclass's own attribute, such as its `self.epoch`."""

    def __init__(self, getter: Callable[[Any], _Value]) -> None:
        self._getter, self.__doc__ = getter, getter.__doc__

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> _Value: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self._getter(instance)


class Facts(ABC):
    _options: dict[str, Any]
    _definition: Definition
    _runner: Runner | None

    @abstractmethod
    def _built(self) -> Runner: ...

    @abstractmethod
    def _readers(self) -> dict[str, dict[str, Any]]: ...

    def _props(self) -> Props:
        return self._built().props()

    def _option(self, name: str) -> Any:
        return self._options.get(name, default_options()[name])

    def __len__(self) -> int:
        """The steps in an epoch."""
        if (steps := self._built().num_steps()) < 0:
            raise WrongTypeError(
                "a pipeline without a reader or a source with `length` has no length"
            )
        return steps

    def __bool__(self) -> bool:
        return True

    @property
    def batch_size(self) -> int:
        """The most samples in a batch, or -1 if that has not been given."""
        return int(self._option("batch_size") or -1)

    max_batch_size = batch_size

    @property
    def seed(self) -> int:
        return int(self._option("seed"))

    @property
    def prefetch_queue_depth(self) -> int:
        return int(self._option("prefetch_queue_depth"))

    @assignable
    def last_batch(self) -> str:
        return str(self._option("last_batch"))

    @property
    def num_threads(self) -> int:
        return int(self._option("num_threads") or props_of(self._built().handle).num_threads)

    @property
    def device_id(self) -> int | None:
        """The GPU. Unless it was given, None before the build or if no node runs on one."""
        chosen = props_of(self._runner.handle).device_id if self._runner else -1
        device = max(int(self._option("device_id")), chosen)
        return device if device >= 0 else None

    @assignable
    def device_name(self) -> str:
        """The card's name, or "CPU"."""
        return self._props().device_name

    @assignable
    def epoch(self) -> int:
        """The epoch of the next step, counted from 0."""
        return self._built().position().epoch

    @assignable
    def step(self) -> int:
        """The next step's number in its epoch."""
        return self._built().position().step

    @assignable
    def num_samples(self) -> int | None:
        """The number of samples in the data set. None without a reader."""
        return props.num_samples if (props := self._props()).has_reader else None

    @assignable
    def shard_samples(self) -> int | None:
        """How many samples this rank gets in an epoch, without padding. None without a reader."""
        return props.shard_samples if (props := self._built().sizes()).has_reader else None

    @assignable
    def class_names(self) -> list[str]:
        """Each label's name, if the reader has a folder for each class or names its classes."""
        names = self._props().class_names
        if any(node.op == "readers.file" for node in self._definition.nodes.values()):
            return list(names)  # As `os.listdir` spells the folders.
        return [os.fsencode(name).decode(errors="surrogateescape") for name in names]

    @assignable
    def input_names(self) -> list[str]:
        """The names of the external inputs, as `feed_input` takes them."""
        return list(self._props().input_names)

    @assignable
    def output_names(self) -> list[str]:
        """The names of the outputs, as `Outputs.as_dict` has them."""
        return list(self._props().output_names)

    def stats(self) -> dict[str, Any]:
        """Where each node ran and for how long, who waited for whom, and the memory held."""
        return dict(json.loads(_native.fdl_pipeline_stats(self._built().handle)))

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of one reader, or of all by name, under DALI's keys."""
        size = self._props().num_samples
        readers = {key: _reader_meta(size, args) for key, args in self._readers().items()}
        if name not in readers and f"{name}[0]" in readers:  # A source with several outputs.
            name = f"{name}[0]"
        if name is not None and name not in readers:
            raise InvalidArgumentError(
                f"there is no reader '{name}' among {list(readers)}; a reader gets its name from "
                "its argument 'name'"
            )
        return readers if name is None else readers[name]

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in one reader's data set, or a dict of that for all readers."""
        if name is not None:
            return self.reader_meta(name)["epoch_size_padded"]
        return {key: meta["epoch_size_padded"] for key, meta in self.reader_meta().items()}


def _reader_meta(size: int, args: dict[str, Any]) -> dict[str, Any]:
    shards, pad = args.get("num_shards", 1), bool(args.get("pad_last_batch"))
    return {
        "epoch_size": size,
        "epoch_size_padded": -(-size // shards) * shards if pad else size,
        "number_of_shards": shards,
        "shard_id": args.get("shard_id", 0),
        "pad_last_batch": pad,
        "stick_to_shard": bool(args.get("stick_to_shard")),
    }
