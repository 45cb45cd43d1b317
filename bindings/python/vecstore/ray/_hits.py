"""The rows found for a batch of queries, in flat arrays, since their number differs by query."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import Array, Ids, Metric
from .._results import Results

Distances = NDArray[np.float32]


def sign_of(metric: Metric) -> np.float32:
    """A score times this is a distance: the less, the nearer."""
    return np.float32(1 if metric == "l2" else -1)


class Hits(NamedTuple):
    queries: NDArray[np.uint32]  # the number of each one's query
    ids: Ids
    distances: Distances

    @staticmethod
    def of(found: Results, metric: Metric) -> "Hits":
        is_hit = found.ids >= 0
        queries = np.repeat(np.arange(len(is_hit), dtype=np.uint32), is_hit.sum(axis=1))
        return Hits(queries, found.ids[is_hit], sign_of(metric) * found.scores[is_hit])

    @staticmethod
    def join(parts: Iterable["Hits"]) -> "Hits":
        return Hits(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Array) -> "Hits":
        return Hits(self.queries[chosen], self.ids[chosen], self.distances[chosen])

    def within(self, limits: Distances) -> NDArray[np.bool_]:
        return self.distances <= limits[self.queries]

    def nth_distances(self, n: int, query_count: int) -> Distances:
        """The n-th least of each query, or infinity if it has fewer."""
        # One sort of integers that hold both columns is many times quicker than a lexsort.
        bits = _flip_negative(self.distances.view(np.int32))
        keys = np.sort((self.queries.astype(np.int64) << 32) + bits + 2**31)
        counts = np.bincount(self.queries, minlength=query_count)
        has_n = counts >= n
        nth = (keys[(np.cumsum(counts) - counts + n - 1)[has_n]] & 0xFFFFFFFF) - 2**31
        distances = np.full(query_count, np.inf, np.float32)
        distances[has_n] = _flip_negative(nth.astype(np.int32)).view(np.float32)
        return distances


def _flip_negative(bits: Array) -> Array:
    """Makes the bits of floats sort as the floats do, and undoes that."""
    flipped: Array = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return flipped


def measure(metric: Metric, queries: Array, vectors: Array) -> Distances:
    """From each query to the vector in the same row. May overwrite `queries`."""
    distances: Array
    if metric == "l2":
        queries -= vectors
        distances = np.einsum("ij,ij->i", queries, queries)
    elif metric == "ip":
        distances = -np.einsum("ij,ij->i", queries, vectors)
    else:  # in float64, since cosine serves vectors of any length
        queries, vectors = queries.astype(np.float64), vectors.astype(np.float64)
        pairs = ((queries, vectors), (queries, queries), (vectors, vectors))
        dots, *squares = (np.einsum("ij,ij->i", *pair) for pair in pairs)
        lengths = np.sqrt(squares[0] * squares[1])
        distances = -np.divide(dots, lengths, out=np.zeros_like(dots), where=lengths > 0)
    return distances.astype(np.float32)
