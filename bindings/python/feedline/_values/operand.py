"""The arithmetic, subscripts and moves that nodes and batches share."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Generic, NoReturn, Self, TypeVar

from feedline._abi.errors import WrongTypeError
from feedline._values.call import call
from feedline._values.targets import Operator, PerSample

_Data = TypeVar("_Data", bound="Operand")

NO_TRUTH_VALUE = "data in a pipeline has a value for each sample, so it is neither true nor false"


def _apply(op: str, *inputs: Any, **args: Any) -> Any:
    return call(Operator(op), inputs, args)


def _binary(op: str, reflected: bool = False) -> Callable[[_Data, Any], _Data]:
    def method(self: _Data, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        return _apply(f"math.{op}", *((other, self) if reflected else (self, other)))

    return method


class Operand(PerSample):
    """A DataNode or a Batch: what operators take and give."""

    __slots__ = ()
    _operand_kind: str

    # So that `array + operand` comes here, while NumPy's functions still take a batch.
    __array_priority__ = 1000

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __floordiv__, __rfloordiv__ = _binary("floor_div"), _binary("floor_div", True)
    __mod__, __rmod__ = _binary("mod"), _binary("mod", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
    __and__, __rand__ = _binary("bit_and"), _binary("bit_and", True)
    __or__, __ror__ = _binary("bit_or"), _binary("bit_or", True)
    __xor__, __rxor__ = _binary("bit_xor"), _binary("bit_xor", True)
    __lshift__, __rlshift__ = _binary("shift_left"), _binary("shift_left", True)
    __rshift__, __rrshift__ = _binary("shift_right"), _binary("shift_right", True)
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __eq__, __ne__ = _binary("eq"), _binary("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def _unary(self, op: str, **args: Any) -> Self:
        result: Self = _apply(op, self, **args)
        return result

    def __neg__(self) -> Self:
        return self._unary("math.neg")

    def __pos__(self) -> Self:
        return self

    def __invert__(self) -> Self:
        return self._unary("math.bit_not")

    def __abs__(self) -> Self:
        return self._unary("math.abs")

    def _moved_to(self, device: str) -> Self:
        return self._unary("copy", device=device)

    def gpu(self) -> Self:
        """The data on the GPU."""
        return self._moved_to("gpu")

    def cpu(self) -> Self:
        """The data on the CPU."""
        return self._moved_to("cpu")


class Symbolic(Operand):
    """An operand in a pipeline's definition, whose subscripts and shape are operators too."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Self:
        """Indexes within each sample, as NumPy's basic indexing does."""
        return Slicer(self)[key]

    def shape(self, *, dtype: Any = None, device: str | None = None) -> Self:
        """Each sample's shape, as a vector."""
        return self._unary("shapes", dtype=dtype, device=device)

    def property(self, key: str, *, device: str | None = None) -> Self:
        """`fn.get_property`: for each sample, its "source_info" or "layout" as text."""
        return self._unary("get_property", key=key, device=device)

    def source_info(self, *, device: str | None = None) -> Self:
        """The file that each sample came from, as text."""
        return self.property("source_info", device=device)

    def __bool__(self) -> NoReturn:
        raise WrongTypeError(
            f"{NO_TRUTH_VALUE}; for `if`, `and`, `or` and `not` to take it, write "
            "@pipeline_def(enable_conditionals=True), or use fn.select(condition, a, b), & or |"
        )


@dataclass(frozen=True)
class NewAxis:
    """In a subscript, `newaxis` adds an axis as None does, and `newaxis("C")` also names it."""

    name: str = ""

    def __call__(self, name: str | None = None) -> "NewAxis":
        return NewAxis(name or "")


class Slicer(Generic[_Data]):
    """Applies a subscript to each sample."""

    def __init__(self, data: _Data) -> None:
        self._data = data

    def __getitem__(self, key: Any) -> _Data:
        indices: list[Operand] = []
        items = key if isinstance(key, tuple) else (key,)
        index = ", ".join(_index_item(item, indices) for item in items) or "..."
        result: _Data = _apply("subscript", self._data, *indices, index=index)
        return result


def _index_item(item: Any, indices: list[Operand]) -> str:
    if item is None or isinstance(item, NewAxis):
        return f"None({item.name})" if item and item.name else "None"
    if isinstance(item, slice):
        parts = (item.start, item.stop, item.step)
        return ":".join("" if part is None else _index_number(part, indices) for part in parts)
    return "..." if item is ... else _index_number(item, indices)


def _index_number(number: Any, indices: list[Operand]) -> str:
    if isinstance(number, Operand):
        indices.append(number)
        return "?"
    if isinstance(number, bool) or not isinstance(number, Integral):
        raise WrongTypeError(
            f"fn.subscript: an index is a {type(number).__name__}, expected an integer, a range, "
            "..., None or an operator's output"
        )
    return str(number)
