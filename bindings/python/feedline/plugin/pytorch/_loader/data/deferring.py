"""`defer`, with which a data set of the program's own leaves its images to the graph."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

from feedline._abi.errors import WrongTypeError
from feedline.plugin.pytorch._loader.data.headers import (
    File,
    check_first_file,
    is_tiff,
    opened,
    size_of,
)
from feedline.plugin.pytorch._loader.structures import Leaf, map_leaves
from feedline.plugin.pytorch._loader.translate.motions import Motion
from feedline.plugin.pytorch._loader.translate.program import Decoding, Output, Program
from feedline.plugin.pytorch._loader.translate.targets import Paired
from feedline.plugin.pytorch._loader.translate.translation import (
    NeedsWorkers,
    Translation,
    translate,
)

_MOST_TRANSFORMS = 16  # Each gets a pipeline.


class Translated(NamedTuple):
    transform: Any  # Held, as its id may be its key.
    program: Program
    paired: Paired | None

    @property
    def motions(self) -> list[Motion]:
        return self.paired.motions if self.paired else []


class Request(NamedTuple):
    """One call of a deferred transform."""

    translated: Translated
    source: bytes  # The path or the file.
    is_path: bool
    numbers: dict[str, tuple[float, ...]]


_NOT_YET_COMPUTED = (
    "as it is computed after the data set has returned it; do this in the transform that you give "
    "to defer"
)


class Deferred(Leaf):
    """Takes the place of a transformed image in a sample."""

    __slots__ = ("output", "request")

    def __init__(self, request: Request, output: Output) -> None:
        self.request, self.output = request, output

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a deferred image has no '{name}', {_NOT_YET_COMPUTED}")

    def _refuse(self, *_: Any) -> NoReturn:
        raise WrongTypeError(f"a deferred image takes no arithmetic, {_NOT_YET_COMPUTED}")

    __add__ = __sub__ = __mul__ = __truediv__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _refuse


class Scope:
    """While one is open, `defer` defers. It reads each transform once."""

    def __init__(self) -> None:
        self.has_deferred = False
        self.refusals: list[str] = []
        self._translated: dict[Hashable, Translated | None] = {}

    def _translate(self, transform: Any, decoding: Decoding, count: int) -> Translated:
        if len(self._translated) >= _MOST_TRANSFORMS:
            raise NeedsWorkers("defer is given ever new transforms; make them once, in __init__")
        paired = None

        def make_sample(translation: Translation) -> Any:
            nonlocal paired
            if count == 1:
                return translation.apply(transform, translation.decoded)
            paired = Paired(transform, count, translation)
            return paired.picture

        program = translate(decoding, make_sample, allows_user_code=False)
        return Translated(transform, program, paired)

    def deferred(self, transform: Any, file: File, targets: tuple[Any, ...], upright: bool) -> Any:
        """What the transform returns, with stand-ins for the images. None if it must run now."""
        is_path = isinstance(file, str | os.PathLike)
        source = os.fsencode(file) if isinstance(file, str | os.PathLike) else bytes(file)
        decoding = Decoding(is_path, upright or is_tiff(source, is_path))
        identity = transform if isinstance(transform, Hashable) else id(transform)
        key = identity, decoding, len(targets)
        try:
            if key not in self._translated:
                check_first_file(file)
                self._translated[key] = self._translate(transform, decoding, 1 + len(targets))
            if (translated := self._translated[key]) is None:
                return None
            sample = translated.paired and translated.paired.run(size_of(file, upright), targets)
        except NeedsWorkers as reason:
            if len(self._translated) < _MOST_TRANSFORMS or key in self._translated:
                self._translated[key] = None
            if str(reason) not in self.refusals:
                self.refusals.append(str(reason))
            return None
        self.has_deferred = True
        request = Request(translated, source, is_path, sample.numbers if sample else {})
        images = map_leaves(lambda output: Deferred(request, output), translated.program.sample)
        return (images, *sample.targets) if sample else images


class _Current(threading.local):
    scope: Scope | None = None


current = _Current()


@contextmanager
def deferring(scope: Scope | None) -> Iterator[None]:
    outer, current.scope = current.scope, scope
    try:
        yield
    finally:
        current.scope = outer


class defer:
    """Makes of a transform of images one of image files, which a `DataLoader` runs in its graph.

    `defer(transform)(file, *targets)` is `transform(Image.open(file).convert("RGB"), *targets)`,
    where `file` is a path or the bytes of a file. While Feedline's loader asks the data set for a
    sample, it gives a placeholder in place of each image, which `__getitem__` must return as it is.
    Anywhere else it gives the images themselves.

    Args:
        transform: Of torchvision or timm, or a function that calls such.
        exif_transpose: Turn photos upright first, as `PIL.ImageOps.exif_transpose` does.
    """

    __module__ = "feedline.plugin.pytorch"

    def __init__(self, transform: Callable[..., Any], *, exif_transpose: bool = False) -> None:
        if not callable(transform):
            raise WrongTypeError(f"the transform is a {type(transform).__name__}, not a callable")
        self.transform, self.exif_transpose = transform, exif_transpose

    def __call__(self, file: File, *targets: Any) -> Any:
        if not isinstance(file, str | os.PathLike | bytes | bytearray | memoryview):
            raise WrongTypeError(
                f"a deferred transform is given a {type(file).__name__}, expected a path or the "
                "bytes of a file; it opens the image itself"
            )
        if (scope := current.scope) is not None:
            deferred = scope.deferred(self.transform, file, targets, self.exif_transpose)
            if deferred is not None:
                return deferred
        from PIL import ImageOps

        with opened(file) as image:
            upright = ImageOps.exif_transpose(image) if self.exif_transpose else image
            return self.transform(upright.convert("RGB"), *targets)

    def __repr__(self) -> str:
        return f"defer({self.transform!r})"
