"""Vector files, read in place."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arguments as check
from . import _core
from ._arguments import Array, Direct, DType, Ids, IdsLike, Metric, PathLike, Progress
from ._handle import Handle
from ._host import Host, native_host
from ._request import Queries
from ._results import Batch, ReadsDirect, Results, RowType
from ._searcher import searcher_for


@dataclass(frozen=True)
class FileInfo(ReadsDirect):
    """The layout of a vector file, and the backend that serves it now."""

    dtype: DType
    direct_state: Direct
    dimension: int
    row_count: int
    offset_bytes: int
    stride_bytes: int
    format: str
    backend: str


def _rerank_arguments(
    queries: ArrayLike, candidates: IdsLike, k: int, threads: int | None
) -> tuple[Queries, Ids]:
    vectors = check.as_vectors("queries", queries)
    rows = check.as_ids("candidates", candidates, ordered=False)
    if rows.ndim == 0 or np.atleast_2d(rows).shape[:-1] != np.atleast_2d(vectors).shape[:-1]:
        raise ValueError(
            f"queries has the shape {vectors.shape} and candidates {rows.shape}; "
            "give one row of candidates for each query"
        )
    return Queries(vectors, k, threads), np.atleast_2d(rows)


class VectorFile(Handle[_core.File]):
    """A file of vectors, read where it lies. Share one between threads and processes.

    A list of paths, a directory or a glob opens shards as one file. The layout comes from the
    file: .npy, .safetensors (`tensor` names one of several), .fvecs, .bvecs, .ivecs, .fbin, .ibin,
    .u8bin or .i8bin.

    With a `dimension`, the file holds raw rows instead, which the other arguments describe: by
    default float32, back to back, from the start of the file to its end.
    """

    def __init__(
        self,
        path: PathLike | Iterable[PathLike],
        *,
        tensor: str | None = None,
        dimension: int | None = None,
        dtype: DTypeLike | None = None,
        offset_bytes: int = 0,
        stride_bytes: int | None = None,
        row_count: int | None = None,
        host: Host | None = None,
    ) -> None:
        check.require_sequence("path", path)
        shards = [path] if isinstance(path, str | bytes | os.PathLike) else path
        paths = [check.absolute_path(shard) for shard in shards]
        described = any(value is not None for value in (dtype, stride_bytes, row_count))
        if dimension is None and (described or offset_bytes != 0):
            raise ValueError("to describe raw rows, give their dimension too")
        for name in paths if dimension is not None and offset_bytes == 0 else ():
            if name.endswith((".npy", ".safetensors")):
                raise ValueError(f"{name} states its own layout; leave the dimension out")
        layout = (
            check.optional_count("dimension", dimension),
            check.dtype_code("f32" if dtype is None else dtype),
            check.integer("offset_bytes", offset_bytes),
            check.optional_count("stride_bytes", stride_bytes),
            -1 if row_count is None else check.integer("row_count", row_count),
            tensor or "",
        )
        self.__setstate__((paths, layout, host))

    def __getstate__(self) -> tuple[Any, ...]:
        return self._paths, self._layout, self._host

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._paths, self._layout, self._host = state
        self._open = _core.File.open(
            native_host(self._host), [os.fsencode(path) for path in self._paths], *self._layout
        )
        info = self.info()
        self._rows = RowType(info.dimension, info.dtype)
        self._row_count = info.row_count

    def __repr__(self) -> str:
        paths = ", ".join(map(repr, self._paths))
        return f"<VectorFile {paths}: {len(self)} x {self.dimension} {self._rows.dtype}>"

    def __len__(self) -> int:
        return self._row_count

    @property
    def dimension(self) -> int:
        """The number of elements in a row."""
        return self._rows.dimension

    def info(self) -> FileInfo:
        """The layout, and the backend that serves the file now."""
        dtype, direct, *rest = self._native.describe()
        return FileInfo(check.DTYPES[dtype - 1], check.DIRECT[direct], *rest)

    def read(self, rows: IdsLike) -> Array:
        """The vectors of these row numbers, as stored; bf16 comes as float32.

        The result has the shape of `rows`, and one more axis.
        """
        return self._rows.read(check.as_ids("rows", rows), self._native.read)

    def scan(
        self, first_row: int = 0, count: int | None = None, *, batch_rows: int | None = None
    ) -> Iterator[Batch]:
        """Yields consecutive rows in order, with readahead; by default all, 16 MiB at a time.

        The batches have no ids, so a writer numbers the rows of several files one after another.
        """
        first_row = check.integer("first_row", first_row, 0, len(self))
        left = len(self) - first_row
        count = left if count is None else check.integer("count", count, 0, left)
        scan = self._native.scan(self._rows.bytes, first_row, count)
        return (Batch(batch.vectors) for batch in self._rows.scan(scan, count, batch_rows))

    def rerank(
        self,
        queries: ArrayLike,
        candidates: IdsLike,
        k: int = 10,
        *,
        metric: Metric = "l2",
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Results:
        """Scores each query against its own row of candidates, exactly, and keeps the best k.

        A candidate of -1 is skipped, so the ids from FAISS can be passed as they are. The queries
        are shared among `threads`, by default every core.
        """
        asked, rows = _rerank_arguments(queries, candidates, k, threads)
        _core.rerank(self._native, check.metric_code(metric), rows, asked.batch(), progress)
        return asked.results()

    async def arerank(
        self, queries: ArrayLike, candidates: IdsLike, k: int = 10, *, metric: Metric = "l2"
    ) -> Results:
        """As `rerank`, on the running event loop. Cancelling the task cancels the reads."""
        asked, rows = _rerank_arguments(queries, candidates, k, 1)
        code = check.metric_code(metric)
        await searcher_for(self._native).rerank(self._native, code, rows, asked.batch())
        return asked.results()

    def evict(self) -> int:
        """Drops the file from the page cache, for a cold run. Returns the bytes that stayed."""
        return self._native.evict()


class Reader(Handle[_core.Reader]):
    """Prefetching and readahead for the thread that made it, over any files of its host."""

    def __init__(self, *, host: Host | None = None) -> None:
        self._open = _core.Reader.open(native_host(host))
        self._owner = (os.getpid(), threading.get_ident())

    @property
    def _native(self) -> _core.Reader:
        if self._owner != (os.getpid(), threading.get_ident()):
            raise RuntimeError("a Reader belongs to the thread that made it; make one for each")
        return super()._native

    def prefetch(self, file: VectorFile, rows: IdsLike) -> int:
        """Starts reading rows for a later read(). Returns how many, from the front, it started."""
        if isinstance(rows, range) and rows.step == 1:
            return self._native.prefetch_range(file._native, rows.start, len(rows))
        return self._native.prefetch(file._native, check.as_ids("rows", rows, ordered=False))

    def read(self, file: VectorFile, first_row: int, count: int = 1) -> Array:
        """Consecutive rows, prefetched or not. Sequential calls are read ahead of."""
        first_row = check.integer("first_row", first_row, 0, len(file))
        count = check.integer("count", count, 0, len(file) - first_row)
        stored, step = file._rows.empty(count), file._rows.piece_rows
        for start in range(0, count, step):
            self._native.read(file._native, first_row + start, stored[start : start + step])
        return file._rows.decode(stored)

    def gather(self, files: Sequence[VectorFile], rows: IdsLike) -> Array:
        """Row rows[i] of files[i] for every i, in one batch. The files' rows must be alike."""
        check.require_sequence("files", files)
        numbers = check.as_ids("rows", rows)
        if numbers.shape != (len(files),) or len(files) == 0:
            raise ValueError("give one or more files, and one row number for each")
        row_type = files[0]._rows
        if any(file._rows != row_type for file in files):
            raise ValueError("the files differ in dimension or dtype; gather each kind apart")
        stored = row_type.empty(len(files))
        self._native.gather([file._native for file in files], numbers, stored)
        return row_type.decode(stored)
