"""The tuple that an operator with several outputs returns, which says so when taken for one."""

from typing import Any, NoReturn

from feedline._abi.errors import WrongTypeError
from feedline._values.targets import Operator


class Several(tuple[Any, ...]):
    advice: str

    @classmethod
    def of(cls, op: Operator, outputs: tuple[Any, ...], given: tuple[str, ...]) -> "Several":
        made = cls(outputs)
        names = ", ".join(given)
        made.advice = (
            f"fn.{op.name} gives {len(outputs)} outputs; write `{names} = fn.{op.name}(...)`"
        )
        return made

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a tuple has no attribute '{name}': {vars(self).get('advice')}")

    def _refuse(self, *_: Any) -> NoReturn:
        raise WrongTypeError(f"a tuple takes no arithmetic: {self.advice}")

    # DALI gives a list, so its programs add lists to this.
    def __add__(self, other: Any) -> Any:
        return [*self, *other] if isinstance(other, list) else super().__add__(other)

    def __radd__(self, other: Any) -> Any:
        return [*other, *self] if isinstance(other, list) else NotImplemented

    # Otherwise, adding and multiplying keep the meaning that they have for any tuple.
    __sub__ = __truediv__ = __floordiv__ = __pow__ = __neg__ = __abs__ = _refuse


def advice_for(values: Any) -> str | None:
    """What to write instead, if one of the values is a tuple that has not been unpacked."""
    return next((value.advice for value in values if type(value) is Several), None)
