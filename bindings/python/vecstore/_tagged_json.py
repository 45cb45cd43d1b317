"""JSON that also keeps the Python types which are common in metadata.

A value that JSON lacks is an object with one member, such as {"$date": "2024-03-01"}. A dict that
could be taken for one, or has a key that is no str, is a list of pairs under "$dict". Unlike a
pickle, stored text can run no code.
"""

import base64
import json
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import numpy as np

from ._arguments import is_missing

# Each tag's type, encoder and decoder. A datetime is also a date, so it comes first.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "$tuple": (tuple, list, tuple),
    "$set": (set, list, set),
    "$frozenset": (frozenset, list, frozenset),
    "$dict": (Mapping, lambda pairs: [list(pair) for pair in pairs.items()], dict),
    "$bytes": (bytes, lambda raw: base64.b64encode(raw).decode(), base64.b64decode),
    "$datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "$date": (date, date.isoformat, date.fromisoformat),
    "$time": (time, time.isoformat, time.fromisoformat),
    "$timedelta": (
        timedelta,
        lambda t: [t.days, t.seconds, t.microseconds],
        lambda t: timedelta(*t),
    ),
    "$decimal": (Decimal, str, Decimal),
    "$uuid": (UUID, str, UUID),
    "$path": (PurePath, str, Path),
}


def as_builtin(value: Any) -> Any:
    """Python's own number, string, time or list for one of NumPy's, and None for pandas's gaps."""
    if is_missing(value) and not isinstance(value, float | np.floating):
        return None
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]")  # or nanoseconds would become an int
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _is_tagged(members: Mapping[Any, Any]) -> bool:
    return len(members) == 1 and next(iter(members)) in _TAGS


def _tag(value: Any) -> Any:
    value = as_builtin(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_tag(item) for item in value]
    if isinstance(value, Mapping) and not _is_tagged(value):
        if all(isinstance(key, str) for key in value):
            return {key: _tag(item) for key, item in value.items()}
    for tag, (kind, encode, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: _tag(encode(value))}
    raise TypeError(f"a {type(value).__name__} cannot be stored; convert it to a str or a dict")


def _untag(members: dict[str, Any]) -> Any:
    if not _is_tagged(members):
        return members
    [(tag, value)] = members.items()
    return _TAGS[tag][2](value)


def dumps(value: object, *, sort_keys: bool = False) -> bytes:
    text = json.dumps(_tag(value), ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)
    return text.encode(errors="surrogatepass")


def loads(stored: bytes) -> Any:
    return json.loads(stored.decode(errors="surrogatepass"), object_hook=_untag)
