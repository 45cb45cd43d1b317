"""Builds a sharded collection from Parquet files in the directory "rows", and searches it."""

import os

import numpy as np
import ray
import vecstore.ray

query = np.ones(64)

dataset = ray.data.read_parquet(os.path.abspath("rows"))  # embedding, name, text and year
vecstore.ray.write(dataset, "docs", shards=2, vector="embedding", key="name", payload="text")

docs = vecstore.ray.ShardedCollection("docs", replicas=1)
found = docs.search(query, k=5, where="year >= ?", params=[2020], columns=["year"], payloads=True)
assert len(found.keys) == 5 and min(found.columns["year"]) >= 2020

vecstore.ray.delete("docs", keys=found.keys)
assert docs.refresh().count() == docs.count() - 5
