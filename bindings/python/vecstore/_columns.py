"""Keys and attributes: from Python's many kinds of column to plain lists, and back."""

import numbers
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

import numpy as np

from . import _arguments as check
from . import _core

ID = "_id"
KEY = "_key"
PAYLOAD = "_payload"

Columns = list[tuple[str, list[Any]]]
Keys = str | Iterable[str]

# By vs_type.
TYPES = ("null", "bool", "int64", "float64", "string", "timestamp", "list of strings")

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_INT64 = range(-(2**63), 2**63)


def as_value(what: str, value: Any) -> object:
    """None, a bool, an int, a float, a str, a list of str, or a Timestamp."""
    if check.is_missing(value):
        return None
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64):
        if int(value) not in _INT64:
            raise ValueError(f"{what} is {value}, which is too large for int64")
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else _core.Timestamp(int(value.astype("M8[us]").view("i8")))
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        if moment.utcoffset() is None:
            moment = moment.replace(tzinfo=timezone.utc)
        return _core.Timestamp((moment - _EPOCH) // _MICROSECOND)
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(x, str) for x in value):
        return list(value)
    raise TypeError(
        f"{what} is of type {type(value).__name__}; a value is None, a bool, an int, a float, "
        "a str, a datetime or a list of str"
    )


def _as_list(what: str, column: Any) -> list[Any]:
    check.require_sequence(what, column)
    if isinstance(column, str | bytes) or not isinstance(column, Iterable):
        return [column]
    if isinstance(column, np.ndarray) and column.dtype.kind in "Mm":
        return list(column)  # tolist() would turn nanoseconds into integers
    for method in ("to_pylist", "tolist", "to_list"):  # of pyarrow, NumPy and pandas, and Polars
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _as_column(name: str, column: Any) -> list[Any]:
    values = _as_list(f"column {name!r}", column)
    kinds = set(map(type, values))
    if kinds <= {type(None), bool, float, str} or (
        kinds == {int} and min(values) in _INT64 and max(values) in _INT64
    ):
        return values
    return [as_value(f"row {row} of column {name!r}", value) for row, value in enumerate(values)]


def as_columns(keys: Any, attributes: Any) -> Columns:
    """`attributes` maps names to columns, as a dict, a data frame or an Arrow table does."""
    columns = [] if keys is None else [(KEY, _as_column("keys", keys))]
    if attributes is None:
        return columns
    if isinstance(attributes, Mapping):
        names = list(attributes)
    elif hasattr(attributes, "columns"):
        names = list(getattr(attributes, "column_names", attributes.columns))
    else:
        raise TypeError(
            "attributes must map names to columns, like {'year': [2020, 2021]}, and not be a "
            f"{type(attributes).__name__}"
        )
    for name in names:
        if column_name(name) in (ID, KEY):
            raise ValueError(
                f"the name {name!r} is reserved; pass it as {name[1:]}s=, or rename it"
            )
        columns.append((name, _as_column(name, attributes[name])))
    return columns


def require_length(columns: Columns, count: int, of: str) -> None:
    for name, values in columns:
        if len(values) != count:
            what = "keys" if name == KEY else f"values in column {name!r}"
            raise ValueError(f"there are {count} {of} and {len(values)} {what}")


def column_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"the name of a column must be a str, not {type(name).__name__}")
    if "\0" in name:
        raise ValueError(f"{name!r} cannot be the name of a column")
    return name


def column_names(names: str | Iterable[str]) -> list[str]:
    return [column_name(names)] if isinstance(names, str) else [*map(column_name, names)]


def as_keys(keys: Keys, *, ordered: bool = True) -> list[str]:
    """Keys to look up. Only those that need not be `ordered` may be a set."""
    if not ordered and isinstance(keys, set | frozenset):
        keys = list(keys)
    values = _as_list("keys", keys)
    for key in values:
        if not isinstance(key, str):
            raise TypeError(f"a key must be a str, not {type(key).__name__}")
    return values


def find(native: _core.Collection | _core.Writer, keys: Keys) -> check.Ids:
    """One id for a str, and else one for each key."""
    texts = as_keys(keys)
    ids = np.empty(len(texts), np.int64)
    native.find(texts, ids)
    return ids.reshape(()) if isinstance(keys, str) else ids


def nest(values: list[Any], shape: tuple[int, ...]) -> Any:
    if len(shape) <= 1:
        return values if shape else values[0]
    step = len(values) // max(1, shape[0])
    return [nest(values[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0])]


def fetch(native: _core.Collection, ids: check.Ids, names: list[str] | None) -> dict[str, Any]:
    """Each column in lists that are nested like `ids`."""
    columns = {}
    for name, kind, values in native.fetch(ids.reshape(-1), names):
        if TYPES[kind] == "timestamp":
            values[:] = (None if us is None else _EPOCH + us * _MICROSECOND for us in values)
        columns[name] = nest(values, ids.shape)
    return columns
