"""Sharded collections beside one collection, on one machine. See docs/ray.md."""

import argparse
import statistics
import time
from pathlib import Path

import loopback

# isort: split
import data_sets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
import vecstore
import vecstore.ray
from report import figure, table

ROUNDS, SINGLE_QUERIES, FILE_ROWS = 5, 100, 50_000


def build(base, folder, shard_counts):
    """Keeps what an earlier run has built."""
    if not (folder / "one").exists():
        (folder / "parquet").mkdir(parents=True, exist_ok=True)
        for first in range(0, len(base), FILE_ROWS):
            rows = base[first : first + FILE_ROWS]
            column = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
            path = folder / "parquet" / f"{first:012}.parquet"
            pq.write_table(pa.table({"embedding": column}), path, use_dictionary=False)
        started = time.monotonic()
        with vecstore.Writer(folder / "one", dimension=base.shape[1]) as writer:
            writer.add(base)
        print(f"one collection: built in {time.monotonic() - started:.0f} s")
    for count in shard_counts:
        if not (folder / str(count) / "shards.json").exists():
            started = time.monotonic()
            dataset = ray.data.read_parquet(sorted(map(str, (folder / "parquet").iterdir())))
            vecstore.ray.write(dataset, folder / str(count), count)
            print(f"{count} shards: built in {time.monotonic() - started:.0f} s")


def seconds(search, batches, k):
    started = time.perf_counter()
    for batch in batches:
        search(batch, k)
    return time.perf_counter() - started


def compare(one, sharded, queries, truth, k):
    def recall(found):
        return (found.ids[:, :, None] == truth[:, None, :k]).sum() / found.ids.size

    theirs, ours = one.search(queries, k), sharded.search(queries, k)
    row = {
        "top": str(k),
        "recall": f"{recall(ours):.3f} against {recall(theirs):.3f}",
        "rows read": [ours.vectors_read / theirs.vectors_read],
    }
    for calls, batches in (("single", queries[:SINGLE_QUERIES]), ("batch", [queries])):
        rounds = [[seconds(c.search, batches, k) for c in (sharded, one)] for _ in range(ROUNDS)]
        count = SINGLE_QUERIES if calls == "single" else len(queries)
        row[f"{calls}: ms a query"] = figure(1000 * statistics.median(r[0] for r in rounds) / count)
        row[f"{calls}: time against one"] = [statistics.median(r[0] / r[1] for r in rounds)]
    return row


def main():
    parser = argparse.ArgumentParser("scripts/bench-ray", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--set", default="wordpieces", choices=data_sets.MAKERS)
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--direct", choices=["on", "off"], default="on")
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()

    source = data_sets.ensure(options.data / "sets", options.set)
    folder = options.data / "ray" / options.set
    queries, truth = np.load(source / "queries.npy"), np.load(source / "truth_l2.npy")
    with loopback.cluster(2):
        build(np.load(source / "base.npy", mmap_mode="r"), folder, options.shards)
        if options.build_only:
            return
        host = vecstore.Host({"backend.direct": options.direct})
        one, rows = vecstore.Collection(folder / "one", host=host), []
        for count in options.shards:
            with vecstore.ray.ShardedCollection(folder / str(count), host=host) as sharded:
                for k in (10, 100):
                    rows.append({"shards": str(count)} | compare(one, sharded, queries, truth, k))
    print(table(rows))


if __name__ == "__main__":
    main()
