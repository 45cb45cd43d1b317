"""Untidy metadata as typed attributes, and filters on those.

An attribute has one type, and a field of metadata may have another in each document. So a field
gets an attribute for each type that it has, such as "int:year" and "str:year", and a test of the
field is a test of those. The filters made here are dicts, so no text is ever parsed as SQL, and
they are true or false for every row, never null.

The names of the attributes and the tokens in them are stored, and so can never change.
"""

import contextlib
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from . import _tagged_json
from ._collection import Collection
from ._tagged_json import as_builtin

Condition = dict[str, Any]

_NUMBERS = ("int", "float")
_KINDS = ("bool", *_NUMBERS, "str", "time", "list", "object")
# The fields of a row that no attribute holds. A filter on one of them is refused.
_UNINDEXED = "unindexed"
_EMPTY_LIST = "[]"  # stands in an empty list, so that a filter can find it

# A collection has room for 1,024 attributes. Nested objects, whose keys may be data, get less.
_MAX_ATTRIBUTES, _MAX_NESTED_ATTRIBUTES, _MAX_NESTED_KEYS = 1000, 256, 64
_MAX_NAME_BYTES, _MAX_VALUE_BYTES, _MAX_ELEMENTS = 200, 1 << 20, 25_000
_SCANNED_ROWS = 4096


def _token(value: Any) -> str:
    """A short string that equal values share."""
    value = as_builtin(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return hashlib.blake2b(_tagged_json.dumps(value, sort_keys=True), digest_size=16).hexdigest()


def _attribute(kind: str, field: str) -> str:
    if field.isprintable() and len(field.encode()) <= _MAX_NAME_BYTES:
        return f"{kind}:{field}"
    return f"{kind}#{_token(field)}"


def _typed(value: Any) -> tuple[str, Any] | None:
    """The kind of attribute that can hold a value, and the value as that holds it."""
    if isinstance(value, bool):
        return "bool", value
    if isinstance(value, int):
        return ("int", int(value)) if -(2**63) <= value < 2**63 else None
    if isinstance(value, float):
        return "float", float(value)
    if isinstance(value, date):
        return "time", value
    if isinstance(value, str):
        with contextlib.suppress(UnicodeEncodeError):
            return ("str", value) if len(value.encode()) <= _MAX_VALUE_BYTES else None
    if isinstance(value, list | tuple | set | frozenset) and len(value) <= _MAX_ELEMENTS:
        return "list", [_token(item) for item in value] or [_EMPTY_LIST]
    if isinstance(value, Mapping) and len(value) <= _MAX_NESTED_KEYS:
        return "object", True
    return None


def _fields(metadata: Mapping[Any, Any]) -> Iterator[tuple[str, Any, bool]]:
    """Each name, value, and whether it is nested. The key "a.b" hides the "b" of an object "a"."""
    seen = set()
    objects = [("", metadata)]
    for prefix, members in objects:  # which grows meanwhile
        for key, value in members.items():
            field, value = f"{prefix}{key}", as_builtin(value)
            if field in seen or value is None:
                continue
            seen.add(field)
            yield field, value, bool(prefix)
            if isinstance(value, Mapping) and len(value) <= _MAX_NESTED_KEYS:
                objects.append((field + ".", value))


def as_attributes(
    metadatas: Sequence[Mapping[Any, Any]], existing: Iterable[str]
) -> dict[str, list[Any]]:
    """The columns for a batch of documents, in a collection with the `existing` attributes."""
    known = set(existing)
    columns: dict[str, list[Any]] = {}

    def store(name: str, row: int, value: object) -> None:
        if name not in columns:
            columns[name] = [None] * len(metadatas)
        columns[name][row] = value

    for row, metadata in enumerate(metadatas):
        unindexed = []
        for field, value, is_nested in _fields(metadata):
            room = _MAX_NESTED_ATTRIBUTES if is_nested else _MAX_ATTRIBUTES
            typed = _typed(value)
            if typed and ((name := _attribute(typed[0], field)) in known or len(known) < room):
                known.add(name)
                store(name, row, typed[1])
            else:
                unindexed.append(_token(field))
        if unindexed:
            store(_UNINDEXED, row, unindexed)
    return columns


def all_of(conditions: Iterable[Condition]) -> Condition:
    return {"$and": list(conditions)}


def any_of(conditions: Iterable[Condition]) -> Condition:
    return {"$or": list(conditions)}


def none_of(conditions: Iterable[Condition]) -> Condition:
    return {"$not": any_of(conditions)}


class Field:
    """Makes conditions on one field. Values of different types are unequal and unordered."""

    def __init__(self, collection: Collection, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a filter names a field by a str, not by {name!r}")
        self._collection, self._name = collection, name
        self._attributes = collection.attributes
        if _UNINDEXED in self._attributes:
            self._require_indexed()

    def _require_indexed(self) -> None:
        parents = [self._name[:at] for at, sign in enumerate(self._name) if sign == "."]
        tests = ({_UNINDEXED: {"$contains": _token(name)}} for name in [*parents, self._name])
        if count := self._collection.count(any_of(tests)):
            raise ValueError(
                f"cannot filter on {self._name!r}, which is not indexed in {count} documents: "
                "there it is too large, or is no str, number, bool, time, list or dict, or it came "
                "after too many other fields. Add them again with a plainer value."
            )

    def _test(self, kinds: Iterable[str], tests: Mapping[str, Any]) -> list[Condition]:
        names = (_attribute(kind, self._name) for kind in kinds)
        return [{name: {"$exists": True, **tests}} for name in names if name in self._attributes]

    def _operands(self, value: Any) -> dict[str, Any]:
        """A value for each kind of attribute that it can be compared with."""
        typed = _typed(value := as_builtin(value))
        kind = typed and typed[0]
        if kind in (None, "list", "object") or (kind == "float" and math.isnan(value)):
            raise ValueError(
                f"cannot compare {self._name!r} with this {type(value).__name__}; give a str, a "
                "number, a bool or a time, or test an element of a list, or a field such as 'a.b'"
            )
        operands = dict.fromkeys(_NUMBERS if kind in _NUMBERS else [str(kind)], value)
        if kind == "str":
            with contextlib.suppress(ValueError):
                operands["time"] = datetime.fromisoformat(value)
        return operands

    def exists(self) -> Condition:
        return any_of(self._test(_KINDS, {}))

    def is_empty(self) -> Condition:
        """Missing, None, "" or []."""
        return any_of([self.is_in([None, ""]), *self._test(["list"], {"$contains": _EMPTY_LIST})])

    def is_in(self, values: Iterable[Any]) -> Condition:
        conditions = []
        by_kind: dict[str, list[Any]] = {}
        for value in values:
            if value is None:
                conditions.append(none_of([self.exists()]))
                continue
            for kind, operand in self._operands(value).items():
                by_kind.setdefault(kind, []).append(operand)
        for kind, operands in by_kind.items():
            conditions += self._test([kind], {"$in": operands})
        return any_of(conditions)

    def compare(self, operator: str, value: Any) -> Condition:
        """`operator` is $lt, $lte, $gt or $gte."""
        operands = self._operands(value).items()
        return any_of(test for kind, x in operands for test in self._test([kind], {operator: x}))

    def like(self, pattern: str) -> Condition:
        return any_of(self._test(["str"], {"$like": pattern}))

    def has(self, value: Any) -> Condition:
        """A list with this element. A single value counts as a list of one."""
        in_list = self._test(["list"], {"$contains": _token(value)})
        is_single = value is not None and not isinstance(value, list | tuple | Mapping)
        return any_of([*in_list, *([self.is_in([value])] if is_single else [])])

    def matches(self, predicate: Callable[[str], bool]) -> Condition:
        """A string that passes a test which the library lacks. Reads all of them."""
        name = _attribute("str", self._name)
        ids = self._collection.ids(any_of(self._test(["str"], {})))
        passed = []
        for start in range(0, len(ids), _SCANNED_ROWS):
            part = ids[start : start + _SCANNED_ROWS]
            texts = self._collection.fetch(part, columns=name)[name]
            passed += [int(row) for row, text in zip(part, texts, strict=True) if predicate(text)]
        return {"_id": {"$in": passed}} if passed else any_of([])
