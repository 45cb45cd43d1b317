"""Builds, tunes and times a peer's index for a data set, and prints the outcome as JSON.

Each peer is a module, peer_NAME.py, with a class Index. They are imported one to a process,
because their packages need different versions of NumPy.
"""

import argparse
import bisect
import importlib
import json
import os
import resource
import shutil
import time
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from data_sets import Floats, RowNumbers

PEERS = ("faiss", "diskann", "lancedb")
# Between evictions, in a cold batch. A longer batch would soon be served from the page cache.
COLD_BATCH_QUERIES = 32
TUNING_STEP_QUERIES = 20

Setting = dict[str, Any]
Ladder = list[Setting]  # Settings in rising order of effort and recall.


class Index(Protocol):
    """A peer's index under the l2 metric."""

    def build(self, base: Floats) -> None:
        """The timed part of a build."""

    def save(self) -> None: ...

    def open(self, rows: int) -> None: ...

    def vector_files(self) -> list[Path]:
        """The files that hold the full vectors, if it reads them through the page cache."""

    def ladders(self, k: int) -> list[Ladder]:
        """The sweep: the lowest rung of each ladder that reaches the recall is timed."""

    def search(self, queries: Floats, k: int, setting: Setting) -> RowNumbers: ...


def efforts(lowest: int, highest: int) -> list[int]:
    """Whole numbers about 2% apart."""
    steps = int(np.log(highest / lowest) / np.log(1.02)) + 1
    return sorted({round(lowest * 1.02**step) for step in range(steps)})


def make_index(peer: str, data_set: Path, threads: int) -> Index:
    index: Index = importlib.import_module(f"peer_{peer}").Index(data_set / peer, threads)
    return index


def ensure_built(peer: str, data_set: Path, threads: int) -> None:
    """Writes PEER/ and then PEER.json, whose presence marks a finished build."""
    record = data_set / f"{peer}.json"
    if record.exists():
        return
    shutil.rmtree(data_set / peer, ignore_errors=True)
    (data_set / peer).mkdir()
    base = np.load(data_set / "base.npy", mmap_mode="r")
    index = make_index(peer, data_set, threads)
    started, cpu_started = time.perf_counter(), time.process_time()
    index.build(base)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    index.save()
    record.write_text(
        json.dumps({"threads": threads, "seconds": seconds, "cpu_seconds": cpu_seconds}) + "\n"
    )


def recall(found: RowNumbers, truth: RowNumbers) -> float:
    k = found.shape[1]
    return sum(len(set(a) & set(b[:k])) for a, b in zip(found, truth, strict=True)) / found.size


def tune(index: Index, queries: Floats, truth: RowNumbers, k: int, goal: float) -> list[Setting]:
    """The lowest rung of each ladder that reaches the goal, found from below in growing steps."""

    def reaches(setting: Setting) -> bool:
        # Gives up as soon as the misses so far are more than all the queries may have.
        allowed_misses = (1 - goal) * len(queries)
        for first in range(0, len(queries), TUNING_STEP_QUERIES):
            part = slice(first, first + TUNING_STEP_QUERIES)
            found = index.search(queries[part], k, setting)
            allowed_misses -= (1 - recall(found, truth[part])) * len(found)
            if allowed_misses < -1e-9:
                return False
        return True

    finalists = []
    for ladder in index.ladders(k):
        low, high = 0, 0
        while low < len(ladder) and not reaches(ladder[high]):
            low, high = high + 1, min(2 * high + 2, len(ladder) - 1)
        if low < len(ladder):
            finalists.append(ladder[bisect.bisect_left(ladder, True, low, high, key=reaches)])
    return finalists


def evict(files: list[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(
    index: Index, queries: Floats, truth: RowNumbers, k: int, setting: Setting
) -> dict[str, Any]:
    """Times a batch, then one query at a time, with the index loaded and the vectors cold."""
    files = index.vector_files()

    def timed(batch: Floats) -> float:
        evict(files)
        started = time.perf_counter()
        index.search(batch, k, setting)
        return time.perf_counter() - started

    found = index.search(queries, k, setting)
    step = COLD_BATCH_QUERIES if files else len(queries)
    batch_seconds = sum(timed(queries[i : i + step]) for i in range(0, len(queries), step))
    blocks_before = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
    latencies = [timed(query[None]) for query in queries]
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "setting": setting,
        "recall": recall(found, truth),
        "queries_per_second": len(queries) / batch_seconds,
        "p99_ms": 1000 * float(np.percentile(latencies, 99, method="inverted_cdf")),
        "bytes_per_query": 512 * (usage.ru_inblock - blocks_before) / len(queries),
        "peak_bytes": 1024 * usage.ru_maxrss,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("set", type=Path, help="a folder made by data_sets.py")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("-k", type=int, default=100)
    parser.add_argument("--queries", type=int, default=1000, help="how many of them to use")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--tune", type=float, metavar="RECALL")
    action.add_argument("--measure", type=json.loads, metavar="SETTINGS", help="a JSON list")
    arguments = parser.parse_args()
    folder, k = arguments.set, arguments.k
    ensure_built(arguments.peer, folder, arguments.threads)
    if arguments.tune is None and arguments.measure is None:
        return

    index = make_index(arguments.peer, folder, arguments.threads)
    index.open(len(np.load(folder / "base.npy", mmap_mode="r")))
    queries = np.load(folder / "queries.npy")[: arguments.queries]
    truth = np.load(folder / "truth_l2.npy")[: arguments.queries]
    if arguments.tune is not None:
        outcome = tune(index, queries, truth, k, arguments.tune)
    else:
        outcome = [measure(index, queries, truth, k, setting) for setting in arguments.measure]
    print("\n" + json.dumps(outcome))  # On the last line: DiskANN writes to standard output too.


if __name__ == "__main__":
    main()
