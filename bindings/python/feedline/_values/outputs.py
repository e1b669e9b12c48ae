"""What one step of a pipeline delivers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from feedline import _native
from feedline._abi.errors import Error, class_of
from feedline._abi.messages import naming_functions
from feedline._values.batch import Batch
from feedline._values.mistakes import advice_on_member


@dataclass(frozen=True, kw_only=True)
class SkippedSample:
    """A sample that was left out under `on_error="skip"`."""

    origin: str
    index: int  # Its index in the data set, or -1.
    message: str
    kind: type[Error]  # What it would have raised.
    place: int = -1  # Where it stood in the step, and so in the batches that were fed.


SkippedSample.__module__ = "feedline"  # What a pickle names.


class Outputs(tuple[Batch, ...]):
    """A batch for each output, and where in the epoch they belong.

    It is a tuple even if there is only one output, so write `(images,) = pipe.run()`.
    """

    names: tuple[str, ...]
    epoch: int
    step: int
    last_in_epoch: bool
    num_padding: int  # The samples at the end of each batch that only repeat another.
    skipped: tuple[SkippedSample, ...] = ()
    tag: int  # As given to `submit` or `feed_inputs`, or 0.
    places: tuple[int, ...]  # Where each sample stood in the step, and so in the batches fed.

    if not TYPE_CHECKING:  # A type checker would then accept any name.

        def __getattr__(self, name):
            if not name.startswith("_") and (hasattr(Batch, name) or advice_on_member(name)):
                raise AttributeError(
                    f"a step has no attribute '{name}': it is a tuple of batches, even if there is "
                    "only one; unpack it, as in `for (images,) in pipeline`"
                )
            return object.__getattribute__(self, name)

    def as_dict(self) -> dict[str, Batch]:
        """The batches by the names of their outputs."""
        return dict(zip(self.names, self, strict=True))


def _skipped_of(handle: object, number: int) -> SkippedSample:
    origin, index, message, status, place = _native.fdl_outputs_skipped(handle, number)
    message, kind = naming_functions(message), class_of(status)
    return SkippedSample(origin=origin, index=index, message=message, kind=kind, place=place)


def outputs_of(handle: object) -> Outputs:
    names, epoch, step, last, padding, num_skipped, tag, places = _native.fdl_outputs_info(handle)
    outputs = Outputs([Batch(_native.fdl_outputs_get(handle, i)) for i in range(len(names))])
    outputs.names, outputs.epoch, outputs.step = names, epoch, step
    outputs.last_in_epoch, outputs.num_padding = last, padding
    outputs.tag, outputs.places = tag, places
    for i in range(num_skipped):
        outputs.skipped += (_skipped_of(handle, i),)
    return outputs
