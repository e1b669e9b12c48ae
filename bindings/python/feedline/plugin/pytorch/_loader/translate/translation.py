"""Builds the graph of a transform, with host functions for what is not known."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from feedline import fn
from feedline._abi.errors import Error
from feedline.pipeline import Pipeline
from feedline.plugin.pytorch._loader.structures import leaves_of, map_leaves

# Importing them fills the table of rules.
from feedline.plugin.pytorch._loader.translate import policies, presets, warps  # noqa: F401
from feedline.plugin.pytorch._loader.translate.containers import CONTAINERS
from feedline.plugin.pytorch._loader.translate.conversions import Convert
from feedline.plugin.pytorch._loader.translate.interpreter import interpret
from feedline.plugin.pytorch._loader.translate.picture import Kind, Picture, Symbol
from feedline.plugin.pytorch._loader.translate.program import (
    SOURCE,
    Decoding,
    Field,
    Output,
    Program,
    Step,
)
from feedline.plugin.pytorch._loader.translate.rules import (
    RULES,
    Untranslatable,
    check_attributes,
    class_name,
    require,
    title_of,
)
from feedline.plugin.pytorch._loader.translate.user_steps import (
    Pending,
    TensorKind,
    UserStep,
    kind_of,
    tensor_kind_of,
)

LARGEST_BATCH = 65535

# What an attribute or a value that we do not know may lead to.
SURPRISES = (
    Untranslatable,
    Error,
    AttributeError,
    TypeError,
    ValueError,
    LookupError,
    RecursionError,
)


class NeedsWorkers(Exception):
    """No graph would help, so the data set runs as with PyTorch's loader. It goes after "as"."""


@dataclass(frozen=True, eq=False)
class _Stack(Symbol):
    node: Any


def reason_of(error: Exception) -> str:
    return str(error) if isinstance(error, Untranslatable) else f"it has an unknown form ({error})"


class Translation:
    """Turns transforms into nodes of the pipeline that is being defined."""

    def __init__(self, decoding: Decoding, allows_user_code: bool) -> None:
        self.steps: list[Step] = []
        self._allows_user_code = allows_user_code
        self._user_steps: dict[str, UserStep] = {}
        self._device_nodes = ["decoder"]
        self._counts_on_rgb = False
        self._outputs: list[Any] = []
        self._overwritten: list[Any] = []  # The symbols that a transform has changed in place.
        fed = fn.external_source(name=SOURCE, dtype="uint8", ndim=1, no_copy=not decoding.is_path)
        self._encoded = fn.io.file.read(fed) if decoding.is_path else fed
        pillow = sys.modules.get("PIL.ImageFile")
        node = fn.decoders.image(
            self._encoded,
            name="decoder",
            adjust_orientation=decoding.turns_upright,
            allow_16_bit_gray=False,
            allow_truncated=bool(pillow and pillow.LOAD_TRUNCATED_IMAGES),
        )
        self.decoded = Picture(node, has_mode_of_file=not decoding.converts_to_rgb)

    def apply(self, transform: Callable[..., Any], value: Any) -> Any:
        """What the transform makes of a symbol, or of a structure of them."""
        first_step, first_overwritten = len(self.steps), len(self._overwritten)
        try:
            return self.translated(transform, value)
        except SURPRISES as error:
            del self.steps[first_step:], self._overwritten[first_overwritten:]
            return self._as_user_code(transform, value, reason_of(error))

    def translated(self, transform: Any, value: Any) -> Any:
        """As `apply`, but it raises where that would fall back to the program's code."""
        name = class_name(transform)
        if name in CONTAINERS:
            check_attributes(transform, CONTAINERS[name].attributes)
            if "Random" in name:
                self.steps.append(Step(title_of(transform)))
            return CONTAINERS[name].translate(transform, value, self)
        if name in RULES:
            check_attributes(transform, RULES[name].attributes)
            picture = self.picture_of(value)
            if not isinstance(transform, Convert) or picture.node is not self.decoded.node:
                picture = self._as_rgb(picture)
            self.steps.append(Step(title_of(transform)))
            if getattr(transform, "inplace", False):
                self._overwritten.append(value)
            return RULES[name].translate(transform, picture)
        if transform is torch.stack:
            pictures = [self.picture_of(each) for each in value]
            require(not any(picture.is_pillow for picture in pictures), "it stacks Pillow images")
            return _Stack(fn.stack(*(picture.planar().node for picture in pictures)))
        require(not name, "Feedline has no operator for it")
        return self._intact(interpret(transform, [value], self._call))

    def _intact(self, value: Any) -> Any:
        """A graph changes nothing in place, so there a later use would see the old pixels."""
        is_stale = any(leaf is each for leaf in leaves_of(value) for each in self._overwritten)
        require(not is_stale, "it uses an image again that a transform has changed in place")
        return value

    def _call(self, callee: Any, args: Sequence[Any]) -> Any:
        self._intact(args)
        if len(args) > 1:
            return interpret(callee, args, self._call)
        # A function that is only a step of another is named better by that other.
        is_transform = class_name(callee) or not hasattr(callee, "__name__")
        return (self.apply if is_transform else self.translated)(callee, args[0])

    def _as_rgb(self, picture: Picture) -> Picture:
        self._counts_on_rgb |= picture.has_mode_of_file
        return replace(picture, has_mode_of_file=False)

    def _as_user_code(self, transform: Callable[..., Any], value: Any, why: str) -> Pending:
        title = title_of(transform)
        refusal = f"{title} cannot be translated: {why}"
        if not self._allows_user_code or not isinstance(value, Picture | Pending):
            raise NeedsWorkers(refusal)
        if isinstance(value, Picture) and value.node is self.decoded.node:
            # To ship whole photos from the decoder to the workers would cost more than it saves.
            raise NeedsWorkers(f"{refusal}; and it is given the whole photo")
        self.steps.append(Step(title, "your code", why))
        try:
            result = (value if isinstance(value, Pending) else Pending.of(value)).then(transform)
        except Untranslatable as error:
            raise NeedsWorkers(f"{refusal}; and {error}") from None
        if result.has_overwritten:
            self._overwritten.append(value)
        return result

    def _function_node(self, pending: Pending, returned: Kind | TensorKind) -> Any:
        name = f"function{len(self._user_steps)}"
        self._user_steps[name] = UserStep(pending.transforms, pending.picture.kind, returned)
        self._device_nodes.append(f"{name}_result")
        node = fn.python_function(
            pending.picture.settled().node,
            function=print,  # A stored graph has no code. It is given when the pipeline is built.
            name=name,
            device="cpu",
            batch_processing=True,
            output_dtypes=returned.dtype,
            output_layouts="HWC" if isinstance(returned, Kind) else None,
        )
        return fn.copy(node, name=self._device_nodes[-1])

    def picture_of(self, value: Any) -> Picture:
        if isinstance(value, Picture):
            return value
        kind = kind_of(value.example) if isinstance(value, Pending) else None
        if kind is None:
            raise Untranslatable("it is not given one RGB or gray image")
        return Picture(self._function_node(value, kind), kind, node_dtype=kind.dtype)

    def _output(self, value: Any) -> Any:
        if isinstance(value, Field):
            return value
        if isinstance(value, _Stack):
            node, form = value.node, "tensor"
        elif isinstance(value, Picture) and not value.is_pillow:
            node, form = self._as_rgb(value).planar().node, value.kind.form
        elif isinstance(value, Pending) and (kind := tensor_kind_of(value.example)):
            node, form = self._function_node(value, kind), kind.form
        elif isinstance(value, Pending):
            title = title_of(value.transforms[-1])
            raise NeedsWorkers(f"{title} gives a {type(value.example).__name__}, not a tensor")
        else:
            found = "Pillow images" if isinstance(value, Picture) else f"a {type(value).__name__}"
            raise NeedsWorkers(f"its samples hold {found}")
        self._outputs.append(node)
        return Output(len(self._outputs) - 1, form == "image")

    def finish(self, pipeline: Pipeline, sample: Any) -> Program:
        sample, channels_output = map_leaves(self._output, sample), None
        if not self._outputs:
            raise NeedsWorkers("its samples hold no image")
        if self._counts_on_rgb:
            channels_output = len(self._outputs)
            self._outputs.append(fn.peek_image_shape(self._encoded, output_type="any_data")[2])
        pipeline.set_outputs(*self._outputs)
        steps = tuple(self.steps)
        nodes = tuple(self._device_nodes)
        return Program(
            pipeline.serialize(), nodes, sample, steps, self._user_steps, channels_output
        )


def translate(
    decoding: Decoding, make_sample: Callable[[Translation], Any], allows_user_code: bool = True
) -> Program:
    """`make_sample` applies the data set's transforms to the translation's decoded picture."""
    with Pipeline(batch_size=LARGEST_BATCH) as pipeline:
        translation = Translation(decoding, allows_user_code)
        return translation.finish(pipeline, make_sample(translation))
