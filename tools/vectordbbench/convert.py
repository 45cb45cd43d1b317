"""Writes three .npy files as one of VectorDBBench's custom data sets."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BATCH_ROWS = 50_000


def convert(source: Path, target: Path, column: str, dtype: str) -> None:
    rows = np.load(source, mmap_mode="r")
    if rows.ndim != 2:
        raise SystemExit(f"{source}: has the shape {rows.shape}; give a matrix")
    lists = pa.list_(pa.from_numpy_dtype(np.dtype(dtype)))
    schema = pa.schema({"id": pa.int64(), column: lists})
    with pq.ParquetWriter(target, schema, use_dictionary=False) as writer:
        for first in range(0, len(rows), BATCH_ROWS):
            batch = rows[first : first + BATCH_ROWS].astype(dtype)
            writer.write_table(
                pa.table([first + np.arange(len(batch)), list(batch)], schema=schema)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", type=Path, help="the rows")
    parser.add_argument("queries", type=Path)
    parser.add_argument("truth", type=Path, help="the numbers of each query's nearest rows")
    parser.add_argument("directory", type=Path, help="for --custom-dataset-dir")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    convert(arguments.base, arguments.directory / "train.parquet", "emb", "f4")
    convert(arguments.queries, arguments.directory / "test.parquet", "emb", "f4")
    convert(arguments.truth, arguments.directory / "neighbors.parquet", "neighbors_id", "i8")


if __name__ == "__main__":
    main()
