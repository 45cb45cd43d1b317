"""vecstore as one of VectorDBBench's databases."""

import contextlib
import functools
import math
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import vecstore
from vectordb_bench.backend.clients.api import DBConfig, VectorDB
from vectordb_bench.backend.clients.test.config import TestIndexConfig
from vectordb_bench.backend.filter import Filter, FilterOp


class Config(DBConfig):
    directory: str

    def to_dict(self) -> dict[str, Any]:
        return {"directory": self.directory}


class CaseConfig(TestIndexConfig):
    """The harness sets its metric_type."""

    dtype: str = "f32"
    ef: int | None = None
    epsilon: float | None = None

    def index_param(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "metric": self.metric_type.value.lower()}

    def search_param(self) -> dict[str, Any]:
        return {"ef": self.ef, "epsilon": self.epsilon}


class VecStore(VectorDB):
    """The harness copies this into its processes, each of which opens the collection itself."""

    name = "vecstore"
    supported_filter_types = [FilterOp.NonFilter, FilterOp.NumGE, FilterOp.StrEqual]
    thread_safe = False  # a collection has one writer, so more threads would only wait

    def __init__(
        self,
        dim: int,
        db_config: dict[str, Any],
        db_case_config: CaseConfig,
        collection_name: str = "vectordbbench",
        drop_old: bool = False,
        **kwargs: Any,
    ) -> None:
        self._path = Path(db_config["directory"], collection_name)
        self._search_options = db_case_config.search_param()
        if drop_old and self._path.exists():
            shutil.rmtree(self._path)
        self._path.mkdir(parents=True, exist_ok=True)
        vecstore.Writer(self._path, dimension=dim, **db_case_config.index_param()).commit()

    @functools.cached_property
    def _writer(self) -> vecstore.Writer:
        return vecstore.Writer(self._path, lock_timeout=math.inf)

    @functools.cached_property
    def _collection(self) -> vecstore.Collection:
        return vecstore.Collection(self._path)

    @contextlib.contextmanager
    def init(self) -> Iterator[None]:
        try:
            yield
        finally:
            for name in ("_writer", "_collection"):
                if (opened := self.__dict__.pop(name, None)) is not None:
                    opened.close()

    def insert_embeddings(
        self,
        embeddings: list[list[float]],
        metadata: list[int],
        labels_data: list[str] | None = None,
        **kwargs: Any,
    ) -> tuple[int, None]:
        """Each batch is a commit: durable and searchable when this returns."""
        attributes = None if labels_data is None else {"label": labels_data}
        self._writer.add(np.array(embeddings, np.float32), metadata, attributes=attributes)
        self._writer.commit()
        return len(metadata), None

    def optimize(self, data_size: int | None = None) -> None:
        self._writer.merge()

    def prepare_filter(self, filters: Filter) -> None:
        """Comes before the timed searches, and so also loads the index."""
        where = None
        if filters.type == FilterOp.NumGE:
            where = {"_id": {"$gte": filters.int_value}}
        elif filters.type == FilterOp.StrEqual:
            where = {"label": filters.label_value}
        self._search_options["where"] = where
        self._collection.count(where)

    def search_embedding(self, query: list[float], k: int = 100, **kwargs: Any) -> list[int]:
        ids = self._collection.search(np.array(query, np.float32), k, **self._search_options).ids
        return [row for row in ids.reshape(-1).tolist() if row >= 0]
