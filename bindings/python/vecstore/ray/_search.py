"""One search over many shards, which reads about as many rows as one collection would."""

import dataclasses
import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import numpy as np
import ray

from .._arguments import Array, Ids, Metric
from .._results import ReadCounts
from ._hits import Distances, Hits, sign_of
from ._replicas import Request

Ask = Callable[[Mapping[int, Request]], Awaitable[dict[int, Any]]]

# The first round reads this many times k rows. With fewer, their k-th distance is a loose limit
# for the next; with more, it reads rows that the limit would have spared.
_FIRST_READS = 1.5
_GROWTH = 4  # from one round to the next, so that the second is usually the last
_INLINE_BYTES = 64 << 10  # Ray copies larger arguments into its object store, on every call


@dataclasses.dataclass(frozen=True)
class Query:
    """What is asked of every shard, apart from the vectors."""

    metric: Metric
    k: int | None
    options: dict[str, Any]  # of Collection.search, without those that are None
    columns: list[str]
    seconds: float

    @property
    def exchanges_bounds(self) -> bool:
        """Without a cap no shard reads a row in vain, and groups need their rows read."""
        return self.k is not None and not {"exact", "group_by"} & self.options.keys()


@dataclasses.dataclass(frozen=True)
class Found:
    """The hits of each query, best first, in the order of the queries."""

    hits: Hits
    columns: dict[str, list[Any]]
    counts: list[ReadCounts]


class Search:
    """Of one batch of queries."""

    def __init__(self, ask: Ask, shards: Sequence[int], query: Query, vectors: Array) -> None:
        self._ask, self._shards, self._query = ask, shards, query
        self._query_count = len(vectors)
        self._vectors = ray.put(vectors) if vectors.nbytes > _INLINE_BYTES else vectors
        self._scored = [Hits(np.empty(0, np.uint32), np.empty(0, np.int64), np.empty(0, "f4"))]
        self._owners = [np.empty(0, np.int64)]  # the shard of each scored row
        self._groups: list[Any] = []
        self._counts: list[ReadCounts] = []

    async def run(self) -> Found:
        if self._query.exchanges_bounds and len(self._shards) > 1:
            await self._exchange_bounds()
        else:
            await self._search_each()
        hits = Hits.join(self._scored)
        best = self._choose_best(hits)
        hits, owners = hits.take(best), np.concatenate(self._owners)[best]
        return Found(hits, await self._fetch(hits.ids, owners), self._counts)

    def _note(self, shard: int, hits: Hits, counts: ReadCounts) -> None:
        self._scored.append(hits)
        self._owners.append(np.full(len(hits.ids), shard))
        self._counts.append(counts)

    async def _search_each(self) -> None:
        query = self._query
        request = ("search", self._vectors, query.k, query.options, query.seconds)
        answers = await self._ask(dict.fromkeys(self._shards, request))
        for shard, (hits, counts, groups) in answers.items():
            self._note(shard, hits, counts)
            self._groups += groups

    async def _exchange_bounds(self) -> None:
        """Shards scan their codes once, and say how near each candidate can be at best.

        Rows are then read in the order of these bounds, in rounds. The k-th distance so far is a
        limit that no later row can raise, so those whose bounds are beyond it are never read.
        """
        request = ("shortlist", self._vectors, self._query.k, self._query.options)
        answers = await self._ask(dict.fromkeys(self._shards, request))
        unread = {shard: hits for shard, (hits, _) in answers.items()}
        self._counts += [counts for _, counts in answers.values()]

        count = math.ceil(_FIRST_READS * (self._query.k or 0))
        while any(len(hits.ids) for hits in unread.values()):
            cuts = Hits.join(unread.values()).nth_distances(count, self._query_count)
            is_next = {shard: hits.within(cuts) for shard, hits in unread.items()}
            await self._score({shard: hits.take(is_next[shard]) for shard, hits in unread.items()})
            limits = self._limits(Hits.join(self._scored))
            unread = {
                shard: hits.take(hits.within(limits) & ~is_next[shard])
                for shard, hits in unread.items()
            }
            count *= _GROWTH

    async def _score(self, wanted: Mapping[int, Hits]) -> None:
        requests = {
            shard: ("score", self._vectors, hits.queries, hits.ids)
            for shard, hits in wanted.items()
            if len(hits.ids) > 0
        }
        for shard, (distances, counts) in (await self._ask(requests)).items():
            self._note(shard, wanted[shard]._replace(distances=distances), counts)

    def _limits(self, scored: Hits) -> Distances:
        """For each query, the distance beyond which no row can be among its results."""
        query = self._query
        limits: Distances = np.full(self._query_count, np.inf, np.float32)
        if query.k is not None and "group_by" not in query.options:
            limits = scored.nth_distances(query.k, self._query_count)
        if "within" in query.options:
            with np.errstate(over="ignore"):
                within = sign_of(query.metric) * np.float32(query.options["within"])
            np.minimum(limits, within, out=limits)
        return limits

    def _choose_best(self, scored: Hits) -> Array:
        """The places in `scored` of the results. As on one machine, ties go to the smaller id."""
        places = np.flatnonzero(scored.within(self._limits(scored)))
        near = scored.take(places)
        places = places[np.lexsort((near.ids, near.distances, near.queries))]
        if self._groups:
            best: dict[tuple[int, object], int] = {}
            for place in map(int, places):
                group = self._groups[place]
                hashable = tuple(group) if isinstance(group, list) else group
                best.setdefault((int(scored.queries[place]), hashable), place)
            places = np.array(list(best.values()), np.int64)
        if self._query.k is None:
            return places
        chosen: Array = places[ranks(scored.queries[places]) < self._query.k]
        return chosen

    async def _fetch(self, ids: Ids, owners: Ids) -> dict[str, list[Any]]:
        names = self._query.columns
        columns: dict[str, list[Any]] = {name: [None] * len(ids) for name in names}
        if not names:
            return columns
        places = {int(shard): np.flatnonzero(owners == shard) for shard in np.unique(owners)}
        requests = {shard: ("fetch", ids[own], names) for shard, own in places.items()}
        for shard, fetched in (await self._ask(requests)).items():
            for name, column in columns.items():
                for place, value in zip(map(int, places[shard]), fetched[name], strict=True):
                    column[place] = value
        return columns


def ranks(queries: Array) -> Array:
    """The place of each hit among those of its query, given their ascending numbers."""
    return np.arange(len(queries)) - np.searchsorted(queries, queries)
