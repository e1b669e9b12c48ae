"""Hands other libraries' tables, and dicts of columns, over to the library."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from feedline import _native
from feedline._abi.args import TableKey, make_args, set_array
from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.warnings import warn
from feedline._arrays.exports import host_array_of

# By the identities of a table and of its user. A key holds its table, whose id thus stays its own.
_keys: WeakValueDictionary[tuple[int, int], TableKey] = WeakValueDictionary()
os.register_at_fork(after_in_child=_keys.clear)


def _is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of a module that the program may not have imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_table(value: object) -> bool:
    return (
        isinstance(value, Mapping)
        or hasattr(value, "__arrow_c_stream__")
        or _is_a(value, "pandas", "DataFrame")
        or _is_a(value, "datasets", "Dataset")
    )


def _with_paths_as_text(values: Any) -> Any:
    if not isinstance(next(iter(values), None), os.PathLike):
        return values
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in values]


def _as_plain(values: Any) -> tuple[str, ...] | Array | None:
    """None if it needs Arrow: for nulls, bytes, or lists of different lengths."""
    is_series = _is_a(values, "pandas", "Series")
    if (is_series and values.hasnans) or _is_a(values, "numpy.ma", "MaskedArray"):
        return None
    if is_series or isinstance(values, list | tuple | range | np.ndarray):
        if len(values) > 0 and all(isinstance(item, str) for item in values):
            return tuple(values)
        if isinstance(next(iter(values), None), bytes):
            return None
        try:
            array = np.asarray(values)
        except ValueError:
            return None
        is_list = isinstance(values, list | tuple) and len(values) > 0
        if is_list and array.dtype.kind == "f" and all(type(item) is int for item in values):
            return None  # NumPy takes integers on both sides of 2^63 for floats.
    elif hasattr(values, "__dlpack__") and not hasattr(values, "__arrow_c_array__"):
        array = host_array_of(values)
    else:
        return None
    return array if array.dtype.kind in "biuf" else None


def _plain_columns(columns: Mapping[str, Any]) -> object | None:
    plain = {name: _as_plain(values) for name, values in columns.items()}
    if any(values is None for values in plain.values()):
        return None
    args = make_args(tuple(item for item in plain.items() if isinstance(item[1], tuple)))
    for name, values in plain.items():
        if isinstance(values, np.ndarray):
            set_array(args, name, values)
    return args


def _arrow_array(values: Any) -> Any:
    """It shares no memory that the program could go on to change."""
    pyarrow = importlib.import_module("pyarrow")
    if _is_a(values, "pandas", "Series"):
        return pyarrow.array(values.copy())
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        array = pyarrow.array(values.flatten())
        for length in reversed(values.shape[1:]):
            array = pyarrow.FixedSizeListArray.from_arrays(array, length)
        return array
    return values if isinstance(values, pyarrow.ChunkedArray) else pyarrow.array(values)


def _arrow_table(columns: Mapping[str, Any]) -> Any:
    """A column that Arrow cannot hold is an error only if it is asked for."""
    try:
        pyarrow = importlib.import_module("pyarrow")
    except ImportError as error:
        raise WrongTypeError(
            "a table with nulls, bytes or lists of different lengths needs pyarrow; install it"
        ) from error
    fields, arrays = [], []
    for name, values in columns.items():
        try:
            arrays.append(_arrow_array(values))
            fields.append(pyarrow.field(name, arrays[-1].type))
        except (pyarrow.ArrowException, OverflowError) as error:
            arrays.append(pyarrow.nulls(len(values)))
            refusal = {"feedline.refusal": f"Arrow cannot hold it: {error}"}
            fields.append(pyarrow.field(name, pyarrow.null(), metadata=refusal))
    return pyarrow.Table.from_arrays(arrays, schema=pyarrow.schema(fields))


def _columns_of(table: Any) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for title, values in table.items():
        if (name := str(title)) in columns:
            raise InvalidArgumentError(f"argument 'table' has two columns named '{name}'")
        columns[name] = values
        if _is_a(values, "datasets", "Dataset"):
            raise WrongTypeError(f"argument 'table' has several splits; give one, as in [{name!r}]")
        if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
            raise WrongTypeError(
                f"argument 'table' has a {type(values).__name__} as its column '{name}', expected "
                "a list or an array"
            )
    return {name: _with_paths_as_text(values) for name, values in columns.items()}


def hand_over(table: Any) -> TableKey:
    stream, columns, options = table, None, _native.fdl_args_create()
    if _is_a(table, "datasets", "Dataset"):
        # After shuffle, select or filter, the rows stay where they are and are only listed.
        stream = table.data.table
        if table._indices is not None:
            set_array(options, "rows", table._indices.column(0).to_numpy())
        if table.format["type"] == "custom":
            warn("readers.table reads a data set's stored columns, and applies no set_transform")
    elif _is_a(table, "pandas", "DataFrame") or isinstance(table, Mapping):
        named = _columns_of(table)
        is_frame = not isinstance(table, Mapping)
        if is_frame:
            index = table.index
            levels = (name for name in index.names if name is not None and str(name) not in named)
            named |= {str(name): index.get_level_values(name).to_series() for name in levels}
        if not is_frame or importlib.util.find_spec("pyarrow") is None:
            columns = _plain_columns(named)
        stream = _arrow_table(named) if columns is None else None
    elif not is_table(table):
        raise WrongTypeError(
            f"argument 'table' is a {type(table).__name__}, expected a DataFrame, a pyarrow Table, "
            "a datasets.Dataset or a dict of columns"
        )
    owner = _native.fdl_args_create()
    capsule = None if stream is None else stream.__arrow_c_stream__()
    key = TableKey(_native.fdl_args_set_table(owner, "table", capsule, columns, options))
    key.owner, key.table = owner, table
    return key


def key_for(table: Any, user: object) -> TableKey:
    """The key under which the library knows the table.

    It is the same in each eager call and each step of a debug body, so that the reader goes on.
    """
    key = _keys.get((id(table), id(user)))
    if key is None:
        key = _keys[id(table), id(user)] = hand_over(table)
    return key
