"""LanceDB: an IVF index of quantized vectors, cached in RAM; refining reads the full vectors.

One table carries each kind of index as a version of its own, so the vectors are stored once.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from data_sets import Floats, RowNumbers
from lancedb.index import IvfPq, IvfRq
from peers import Ladder, Setting, efforts

BATCH_ROWS = 50_000
FRAGMENT_ROWS = 2**20  # A row id is the fragment's number in the high half, then the offset.
# 0 is no refining: the answer comes from the codes alone, with estimated distances.
REFINE_FACTORS = {"IVF_RQ": (0, 1, 2), "IVF_RQ 1 bit": (2, 4, 8), "IVF_PQ": (2, 4, 8)}


class Index:
    def __init__(self, folder: Path, threads: int) -> None:
        self.folder = folder
        self.database = lancedb.connect(folder)
        self.callers = ThreadPoolExecutor(threads)

    def build(self, base: Floats) -> None:
        dimension = base.shape[1]
        schema = pa.schema([("vector", pa.list_(pa.float32(), dimension))])
        chunks = (base[i : i + BATCH_ROWS].ravel() for i in range(0, len(base), BATCH_ROWS))
        batches = (
            pa.record_batch([pa.FixedSizeListArray.from_arrays(chunk, dimension)], schema=schema)
            for chunk in chunks
        )
        table = self.database.create_table("vectors", batches, schema=schema)
        self.versions = {}
        for name, config in (
            ("IVF_RQ", IvfRq()),
            ("IVF_RQ 1 bit", IvfRq(num_bits=1)),
            ("IVF_PQ", IvfPq(num_sub_vectors=dimension // 8)),
        ):
            table.create_index("vector", config=config)
            self.versions[name] = table.version

    def save(self) -> None:
        (self.folder / "versions.json").write_text(json.dumps(self.versions))

    def open(self, rows: int) -> None:
        self.tables = {}
        for name, version in json.loads((self.folder / "versions.json").read_text()).items():
            self.tables[name] = self.database.open_table("vectors")
            self.tables[name].checkout(version)

    def vector_files(self) -> list[Path]:
        return sorted(self.folder.glob("vectors.lance/data/*"))

    def ladders(self, k: int) -> list[Ladder]:
        return [
            [{"index": name, "refine_factor": factor, "nprobes": n} for n in efforts(1, 128)]
            for name, factors in REFINE_FACTORS.items()
            for factor in factors
        ]

    def search(self, queries: Floats, k: int, setting: Setting) -> RowNumbers:
        def one(vector: Floats) -> RowNumbers:
            query = self.tables[setting["index"]].search(vector).nprobes(setting["nprobes"])
            if setting["refine_factor"]:
                query = query.refine_factor(setting["refine_factor"])
            found = query.limit(k).select(["_distance"]).with_row_id(True).to_arrow()
            ids = found["_rowid"].to_numpy().astype(np.int64)
            rows = (ids >> 32) * FRAGMENT_ROWS + (ids & 0xFFFFFFFF)
            return np.pad(rows, (0, k - len(rows)), constant_values=-1)

        if len(queries) == 1:
            return one(queries[0])[None]
        return np.stack(list(self.callers.map(one, queries)))
