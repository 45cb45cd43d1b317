"""Filters, as SQL with parameters or as dictionaries that become that."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _arguments as check
from ._columns import as_value, column_name

Where = str | Mapping[str, Any]
Filter = tuple[str, list[object]]

_MAX_DEPTH = 64

# {} stands for the column.
_TESTS = {
    "$eq": "{} = ?",
    "$ne": "{} != ?",
    "$lt": "{} < ?",
    "$lte": "{} <= ?",
    "$gt": "{} > ?",
    "$gte": "{} >= ?",
    "$like": "{} LIKE ?",
    "$contains": "array_has({}, ?)",
}
_LIST_TESTS = ("$in", "$nin", "$between")


def as_filter(where: Where | None, params: Iterable[object] | None) -> Filter | None:
    if isinstance(where, str):
        check.require_sequence("params", params)
        if isinstance(params, str | bytes):
            raise TypeError("params must be a list, with a value for each ?")
        values = [] if params is None else list(params)
    elif params is not None:
        raise TypeError("params go with a where= that is SQL")
    elif where is None:
        return None
    else:
        values = []
        where = _translate(where, values, 0)
    return where, [as_value(f"parameter {i}", value) for i, value in enumerate(values)]


def _join(word: str, parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    return f"({f' {word} '.join(parts)})" if parts else str(word == "AND")


def as_items(operator: str, operand: object) -> list[Any]:
    if isinstance(operand, str | bytes | Mapping) or not isinstance(operand, Iterable):
        raise TypeError(f"{operator} takes a list, not a {type(operand).__name__}")
    return list(operand)


def _translate(where: object, values: list[object], depth: int) -> str:
    """Appends to `values` what the SQL takes as parameters, which is every value."""
    if not isinstance(where, Mapping):
        raise TypeError(f"a filter is SQL or a dict, not a {type(where).__name__}")
    if depth > _MAX_DEPTH:
        raise ValueError(f"a filter nests at most {_MAX_DEPTH} deep")
    parts = []
    for name, operand in where.items():
        if name in ("$and", "$or"):
            inner = [_translate(item, values, depth + 1) for item in as_items(name, operand)]
            parts.append(_join(name[1:].upper(), inner))
        elif name == "$not":
            negated = operand if isinstance(operand, Mapping) else {"$or": operand}
            parts.append("NOT " + _translate(negated, values, depth + 1))
        elif column_name(name).startswith("$"):
            raise ValueError(f"{name} cannot join filters; use $and, $or or $not")
        else:
            column = '"' + name.replace('"', '""') + '"'
            tests = operand if isinstance(operand, Mapping) else {"$eq": operand}
            if not tests:
                raise ValueError(f"the filter on {name!r} has no operator")
            parts += [_test(column, operator, item, values) for operator, item in tests.items()]
    return _join("AND", parts)


def _test(column: str, operator: str, operand: object, values: list[object]) -> str:
    if operator == "$exists" or (operator in ("$eq", "$ne") and operand is None):
        return f"{column} IS {'NOT ' if operand or operator == '$ne' else ''}NULL"
    if operator in _TESTS:
        values.append(operand)
        return _TESTS[operator].format(column)
    if operator not in _LIST_TESTS:
        known = ", ".join([*_TESTS, *_LIST_TESTS, "$exists"])
        raise ValueError(f"{operator!r} is no operator; choose one of {known}")
    items = as_items(operator, operand)
    values += items
    if operator != "$between":
        return f"{column} {'NOT ' if operator == '$nin' else ''}IN ({', '.join('?' * len(items))})"
    if len(items) != 2:
        raise ValueError("$between takes the least value and the greatest")
    return f"{column} BETWEEN ? AND ?"
