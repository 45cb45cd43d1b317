"""The arguments of a search, as the extension takes them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _arguments as check
from . import _columns, _core, _cursor
from ._arguments import Array, Ids
from ._filters import Where, as_filter
from ._results import ReadCounts, Results


class Queries:
    """One query or rows of them, and the arrays that their results are written to."""

    def __init__(self, rows: Array, k: int, threads: int | None) -> None:
        self._shape = (*rows.shape[:-1], check.integer("k", k, 1, _core.MAX_K))
        self._threads = check.thread_count(threads)
        self._rows = rows[None] if rows.ndim == 1 else rows
        self._ids: Ids = np.empty((len(self._rows), self._shape[-1]), np.int64)
        self._scores = np.empty(self._ids.shape, np.float32)
        self._batches: list[_core.QueryBatch] = []

    def batch(self, part: slice | None = None, *, is_stored: bool = False) -> _core.QueryBatch:
        rows, ids, scores = self._rows, self._ids, self._scores
        if part is not None:
            rows, ids, scores = rows[part], ids[part], scores[part]
        batch = _core.QueryBatch(None if is_stored else rows, ids, scores, self._threads)
        self._batches.append(batch)
        return batch

    def _counts(self) -> ReadCounts:
        if len(self._batches) == 1:
            return self._batches[0].counts()
        each = np.reshape([batch.counts() for batch in self._batches], (-1, 3))
        vectors_read, requests, bytes_read = each.sum(axis=0, dtype=np.int64).tolist()
        return vectors_read, requests, bytes_read

    def results(self) -> Results:
        shape = self._shape
        return Results(self._ids.reshape(shape), self._scores.reshape(shape), *self._counts())

    def padded_results(self, hits: list[tuple[bytes, bytes]], worst: float) -> Results:
        """From the ids and scores of each query, in arrays as wide as the longest needs."""
        width = max((len(found) // 8 for found, _ in hits), default=0)
        ids = np.full((len(hits), width), -1, np.int64)
        scores = np.full((len(hits), width), worst, np.float32)
        for row, (found, their_scores) in enumerate(hits):
            ids[row, : len(found) // 8] = np.frombuffer(found, np.int64)
            scores[row, : len(found) // 8] = np.frombuffer(their_scores, np.float32)
        shape = (*self._shape[:-1], width)
        return Results(ids.reshape(shape), scores.reshape(shape), *self._counts())


class Request(Queries):
    """A search of a collection. If `is_stored`, each of `rows` holds only the id of a row."""

    def __init__(
        self,
        rows: Array,
        k: int | None,
        *,
        is_stored: bool = False,
        where: Where | None,
        params: Iterable[object] | None,
        within: float | None,
        group_by: str | None = None,
        cursor: str | None = None,
        allow: Any,
        exact: bool = False,
        ef: int | None,
        epsilon: float | None,
        oversample: float | None = None,
        threads: int | None,
    ) -> None:
        if rows.ndim > 2 or (cursor is not None and rows.size != rows.shape[-1]):
            raise ValueError("give one query with a cursor, and else one or a list of them")
        super().__init__(rows, 10 if k is None else k, threads)
        self.is_capped = k is not None or within is None
        self.earlier_ids = None if cursor is None else _cursor.decode(cursor)
        shared = (
            bool(exact),
            -1 if ef is None else check.integer("ef", ef, 0, 2**31 - 1),
            -1.0 if epsilon is None else float(epsilon),
            -1.0 if oversample is None else float(oversample),
            as_filter(where, params),
            None if within is None else float(within),
            None if group_by is None else _columns.column_name(group_by),
            self.earlier_ids,
        )
        # The library takes one allow list in a call, so queries that have their own go one by one.
        lists: Sequence[Ids | None] = [None]
        if allow is not None:
            lists = check.as_allow_lists(allow, len(self._rows))
        self.calls: list[tuple[_core.SearchOptions, _core.QueryBatch]] = []
        for number, allowed in enumerate(lists):
            part = None if len(lists) == 1 else slice(number, number + 1)
            stored = self._rows[part or slice(None)] if is_stored else None
            options = _core.SearchOptions(*shared, allowed, stored)
            self.calls.append((options, self.batch(part, is_stored=is_stored)))
