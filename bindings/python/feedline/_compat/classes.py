"""Makes the modules of `ops` mirror those of `fn`, with a class for each function on first use."""

import functools
from types import ModuleType
from typing import Any

from feedline._compat.modules import add_module
from feedline._compat.old_names import old_names_in
from feedline._compat.operators import Operator
from feedline._values.call import missing_operator

# The words of which DALI's class names have more than the first letter in capitals.
_SPELLINGS = {
    word.lower(): word
    for word in ("BBox", "COCO", "DL", "MFCC", "MXNet", "RMS", "ROI", "SSD", "TFRecord")
}

_TFRECORD_ARGUMENTS = ("path", "index_path", "features")


def class_name(function: str) -> str:
    return "".join(
        _SPELLINGS.get(word, word[:1].upper() + word[1:]) for word in function.split("_")
    )


def _is_group(functions: ModuleType, name: str) -> bool:
    return name in functions.__all__ and isinstance(getattr(functions, name), ModuleType)


def _public_names(functions: ModuleType) -> list[str]:
    return [name if _is_group(functions, name) else class_name(name) for name in functions.__all__]


def _class_of(function: Any, name: str, module: str) -> type[Operator]:
    members = {"__module__": module, "__doc__": function.__doc__}
    members["_function"] = staticmethod(function)
    if function.__name__ == "tfrecord":
        members["_positional"] = _TFRECORD_ARGUMENTS
    return type(name, (Operator,), members)


def _find(classes: ModuleType, functions: ModuleType, name: str) -> Any:
    """It looks at `fn` as it is now, so it finds the operators of plug-ins too."""
    if name == "__all__":
        return _public_names(functions) + vars(classes).get("_OWN_NAMES", [])
    if _is_group(functions, name):
        group = add_module(
            f"{classes.__name__}.{name}", f"The classes of {functions.__name__}.{name}."
        )
        mirror(group, getattr(functions, name))
        return vars(classes).setdefault(name, group)
    for function in functions.__all__ + old_names_in(functions):
        if class_name(function) == name and not _is_group(functions, function):
            made = _class_of(getattr(functions, function), name, classes.__name__)
            return vars(classes).setdefault(name, made)
    raise missing_operator(classes.__name__, name)


def mirror(classes: ModuleType, functions: ModuleType) -> None:
    vars(classes).update(
        __getattr__=functools.partial(_find, classes, functions), __dir__=lambda: classes.__all__
    )
    for name in functions.__all__:
        if _is_group(functions, name):
            getattr(classes, name)  # So that `import` finds it.
