"""The actor that serves one replica of one shard."""

import contextlib
import hashlib
import itertools
import os
import shutil
import time
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._arguments import Array, Ids, Metric
from .._backup import snapshot
from .._collection import Collection
from .._host import Host
from .._results import ReadCounts, Results
from ._directory import try_lock
from ._hits import Distances, Hits, measure

# Rows are read in batches that keep a device's queue full, and scored in runs that fit the cache.
_READ_BYTES, _SCORED_BYTES = 4 << 20, 256 << 10


class NotLoadedError(Exception):
    """The actor has been restarted since it loaded this view."""


class _LocalCopy:
    """A snapshot of a shard, which stays on the node for the next actor that serves that shard."""

    def __init__(self, local_dir: Path, shard: Path) -> None:
        local_dir.mkdir(parents=True, exist_ok=True)
        root = hashlib.blake2b(os.fsencode(shard.parent.parent), digest_size=8).hexdigest()
        for slot in itertools.count():
            self._path = local_dir / f"{root}-{shard.name}-{slot}"
            self._lock: BinaryIO = self._path.with_suffix(".lock").open("ab")
            if try_lock(self._lock):
                break
            self._lock.close()
        self._latest: Collection | None = None

    def open(self, shard: Path, host: Host) -> Collection:
        """Copies and loads only the segments that are new."""
        try:
            snapshot(shard, self._path, host=host)
        except ValueError:  # the copy is no earlier state of this version
            self._latest = None
            shutil.rmtree(self._path, ignore_errors=True)
            snapshot(shard, self._path, host=host)
        latest = self._latest
        self._latest = Collection(self._path, host=host) if latest is None else latest.refresh()
        return self._latest


def _counts(found: Results) -> ReadCounts:
    return found.vectors_read, found.requests, found.bytes_read


class ShardServer:
    """Holds a commit for each view, which is one ShardedCollection.

    `load` and `release` run on a thread of their own, and all else on one other thread.
    """

    def __init__(self, shard: int, replica: int, host: Host | None, local_dir: Path | None) -> None:
        self._name = f"ShardServer(shard={shard}, replica={replica})"
        self._host, self._local_dir = host or Host(), local_dir
        self._copy: _LocalCopy | None = None
        self._views: dict[int, tuple[Path, Collection, Metric]] = {}

    def __repr__(self) -> str:
        return self._name

    def load(self, view: int, shard: Path) -> None:
        same = [loaded for loaded in self._views.values() if loaded[0] == shard]
        self._views[view] = same[0] if same else self._open(shard)

    def _open(self, shard: Path) -> tuple[Path, Collection, Metric]:
        if self._local_dir is None:
            collection = Collection(shard, host=self._host)
        else:
            self._copy = self._copy or _LocalCopy(self._local_dir, shard)
            collection = self._copy.open(shard, self._host)
        return shard, collection, collection.info().metric

    def release(self, view: int) -> None:
        self._views.pop(view, None)

    def _view(self, view: int) -> tuple[Collection, Metric]:
        if (loaded := self._views.get(view)) is None:
            raise NotLoadedError
        return loaded[1:]

    def search(
        self, view: int, queries: Array, k: int | None, options: dict[str, Any], seconds: float
    ) -> tuple[Hits, ReadCounts, list[Any]]:
        """Also gives the group of each hit, if there are groups. Gives up after `seconds`."""
        collection, metric = self._view(view)
        deadline = time.monotonic() + seconds

        def progress(stage: str, done: int, total: int) -> None:
            if time.monotonic() > deadline:
                raise TimeoutError("the search passed its deadline")

        found = collection.search(queries, k, progress=progress, **options)
        hits, name = Hits.of(found, metric), options.get("group_by")
        groups = [] if name is None else collection.fetch(hits.ids, columns=name)[name]
        return hits, _counts(found), groups

    def shortlist(
        self, view: int, queries: Array, k: int, options: dict[str, Any]
    ) -> tuple[Hits, ReadCounts]:
        """The rows that may be among the nearest, each with the least distance that it can have."""
        collection, metric = self._view(view)
        found = collection.shortlist(queries, k, **options)
        return Hits.of(found, metric), _counts(found)

    def score(
        self, view: int, queries: Array, numbers: Array, ids: Ids
    ) -> tuple[Distances, ReadCounts]:
        """Reads each row, and measures its distance from the query with that number."""
        collection, metric = self._view(view)
        row_bytes = 4 * collection.dimension
        read_rows, scored_rows = (1 + size // row_bytes for size in (_READ_BYTES, _SCORED_BYTES))
        distances = np.empty(len(ids), np.float32)
        before = self._host.counters()
        for first in range(0, len(ids), read_rows):
            vectors = collection.get(ids[first : first + read_rows])
            for start in range(0, len(vectors), scored_rows):
                run = vectors[start : start + scored_rows]
                part = slice(first + start, first + start + len(run))
                distances[part] = measure(metric, queries[numbers[part]], run)
        after = self._host.counters()
        requests, size = after.requests - before.requests, after.bytes_read - before.bytes_read
        return distances, (len(ids), requests, size)

    def fetch(self, view: int, ids: Ids, columns: list[str]) -> dict[str, Any]:
        return self._view(view)[0].fetch(ids, columns=columns)

    def count(self, view: int, where: Any, params: Any) -> int:
        return self._view(view)[0].count(where, params)

    def get_by_keys(self, view: int, keys: list[str]) -> tuple[Array, Array]:
        """Which of them are here, and the vectors of those."""
        collection = self._view(view)[0]
        ids = collection.find(keys)
        return ids >= 0, collection.get(ids[ids >= 0])

    def get_by_ids(self, view: int, ids: Ids) -> tuple[Array, Array]:
        collection = self._view(view)[0]
        is_here = np.zeros(len(ids), bool)
        for place in np.flatnonzero(ids >= 0):
            with contextlib.suppress(KeyError):
                collection.fetch(ids[place], columns="_id")
                is_here[place] = True
        return is_here, collection.get(ids[is_here])
