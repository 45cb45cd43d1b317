"""DiskANN's disk index: product-quantized codes in RAM, graph and vectors read direct."""

from pathlib import Path

import diskannpy
import numpy as np
from data_sets import Floats, RowNumbers
from peers import Ladder, Setting, efforts

# Within the ranges that diskannpy's manual calls typical.
DEGREE = 64
BUILD_COMPLEXITY = 100
BUILD_MEMORY_GIB = 10.0
# Two bits a dimension and a cache of the busiest nodes: about the RAM that vecstore is allowed.
DIMENSIONS_PER_CODE_BYTE = 4
CACHED_SHARE = 0.01
BEAM_WIDTHS = (2, 4, 8, 16, 32)


class Index:
    def __init__(self, folder: Path, threads: int) -> None:
        self.folder = folder
        self.threads = threads

    def build(self, base: Floats) -> None:
        diskannpy.build_disk_index(
            np.asarray(base),
            distance_metric="l2",
            index_directory=str(self.folder),
            complexity=BUILD_COMPLEXITY,
            graph_degree=DEGREE,
            search_memory_maximum=1.001 * base.size / DIMENSIONS_PER_CODE_BYTE / 2**30,
            build_memory_maximum=BUILD_MEMORY_GIB,
            num_threads=self.threads,
        )

    def save(self) -> None:
        """The build has written the index. Its copies of the input are of no further use."""
        for leftover in ("ann_vectors.bin", "ann_mem.index.data"):
            (self.folder / leftover).unlink(missing_ok=True)

    def open(self, rows: int) -> None:
        self.index = diskannpy.StaticDiskIndex(
            str(self.folder), self.threads, num_nodes_to_cache=int(rows * CACHED_SHARE)
        )

    def vector_files(self) -> list[Path]:
        return []

    def ladders(self, k: int) -> list[Ladder]:
        return [
            [{"complexity": effort, "beam_width": width} for effort in efforts(k, 2000)]
            for width in BEAM_WIDTHS
        ]

    def search(self, queries: Floats, k: int, setting: Setting) -> RowNumbers:
        if len(queries) == 1:
            found = self.index.search(queries[0], k, **setting)
        else:
            found = self.index.batch_search(queries, k, num_threads=self.threads, **setting)
        return np.asarray(found.identifiers, np.int64).reshape(len(queries), k)
