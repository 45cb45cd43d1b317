"""Which shard a row belongs to. This is part of the stored format, and can never change."""

import zlib
from collections.abc import Sequence

import numpy as np

from .._arguments import Ids


def shards_of_ids(ids: Ids, shard_count: int) -> Ids:
    """SplitMix64's finalizer, so that ids with a stride spread evenly too."""
    bits = ids.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits ^ (bits >> np.uint64(31))) % np.uint64(shard_count)).astype(np.int64)


def shards_of_keys(keys: Sequence[bytes], shard_count: int) -> Ids:
    return shards_of_ids(np.fromiter(map(zlib.crc32, keys), np.int64, len(keys)), shard_count)
