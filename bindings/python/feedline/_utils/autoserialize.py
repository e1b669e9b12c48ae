"""Finds the pipeline that `plugin.triton.autoserialize` has marked, and stores its graph."""

from types import FunctionType, ModuleType

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.files import FilePath


def _marked_in(head: ModuleType) -> set[FunctionType]:
    """It reads the modules' dicts, as asking for attributes would import the lazy ones."""
    seen, waiting, marked = {id(head)}, [head], set()
    while waiting:
        for member in list(vars(waiting.pop()).values()):
            if issubclass(type(member), ModuleType) and id(member) not in seen:
                seen.add(id(member))
                waiting.append(member)
            elif type(member) is FunctionType and vars(member).get("_is_autoserialize"):
                marked.add(member)
    return marked


def invoke_autoserialize(head_module: ModuleType, filename: FilePath) -> None:
    """Writes the graph of the one marked pipeline in a module, or in those that it has imported."""
    marked = _marked_in(head_module)
    if len(marked) != 1:
        names = sorted(f"{maker.__module__}.{maker.__name__}" for maker in marked)
        raise InvalidArgumentError(
            f"'{head_module.__name__}' has {len(marked)} pipelines with @autoserialize, expected "
            f"one{': ' * bool(names)}{', '.join(names)}"
        )
    marked.pop()().serialize(filename=filename)
