"""FAISS IndexHNSWFlat: graph and full vectors, all in RAM."""

from pathlib import Path

import faiss
import numpy as np
from data_sets import Floats, RowNumbers
from peers import Ladder, Setting, efforts

DEGREE = 16
EF_CONSTRUCTION = 100


class Index:
    def __init__(self, folder: Path, threads: int) -> None:
        self.path = folder / "hnsw.faiss"
        faiss.omp_set_num_threads(threads)

    def build(self, base: Floats) -> None:
        self.index = faiss.IndexHNSWFlat(base.shape[1], DEGREE)
        self.index.hnsw.efConstruction = EF_CONSTRUCTION
        self.index.add(base)

    def save(self) -> None:
        faiss.write_index(self.index, str(self.path))

    def open(self, rows: int) -> None:
        self.index = faiss.read_index(str(self.path))

    def vector_files(self) -> list[Path]:
        return []

    def ladders(self, k: int) -> list[Ladder]:
        return [[{"efSearch": effort} for effort in efforts(max(k // 2, 10), 4000)]]

    def search(self, queries: Floats, k: int, setting: Setting) -> RowNumbers:
        self.index.hnsw.efSearch = setting["efSearch"]
        return np.asarray(self.index.search(queries, k)[1], np.int64)
