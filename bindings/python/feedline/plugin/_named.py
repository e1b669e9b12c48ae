"""What the frameworks' iterators share: a name for each output."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from feedline._abi.errors import Error, InvalidArgumentError
from feedline._abi.messages import reword
from feedline._values.batch import Batch
from feedline._values.outputs import Outputs
from feedline.plugin.base_iterator import _DaliBaseIterator


class NamedIterator(_DaliBaseIterator):
    """Gives a dict for each pipeline. `arguments` are those of its base."""

    def __init__(self, output_map: Sequence[str], *arguments: Any) -> None:
        if isinstance(output_map, str) or len(set(output_map)) < len(output_map):
            raise InvalidArgumentError(f"'output_map' is {output_map!r}, expected distinct names")
        self.output_map = list(output_map)
        self._output_categories = set(output_map)
        super().__init__(*arguments)
        for pipe in self._pipes:
            if names := pipe._props().output_names:  # A debug body that waits for a feed has none.
                self._check_count(len(names))

    def _check_count(self, count: int) -> None:
        if count != len(self.output_map):
            raise InvalidArgumentError(
                f"the pipeline has {count} outputs, but the iterator names {self.output_map}"
            )

    @abstractmethod
    def _output(self, name: str, batch: Batch, count: int) -> Any:
        """The first `count` samples, as the framework has them."""

    def _advice_for_ragged(self, name: str, batch: Batch) -> str:
        """What else a user can do about samples of different shapes than to pad them."""
        return ""

    def _convert(self, outputs: Outputs, count: int) -> dict[str, Any]:
        self._check_count(len(outputs))
        converted = {}
        for name, batch in zip(self.output_map, outputs, strict=True):
            try:
                converted[name] = self._output(name, batch, count)
            except Error as error:
                is_ragged = isinstance(error, InvalidArgumentError) and not batch.is_dense_tensor()
                advice = self._advice_for_ragged(name, batch) if is_ragged else ""
                raise reword(error, f"output '{name}': {error}{advice}") from None
        return converted
