"""`asearch` against `asyncio.to_thread(search)`. It measures in a process of its own."""

import asyncio
import json
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import Harness, run
from report import Row, figure

ROUNDS, TURN_QUERIES = 5, 600
STORAGE = {"SSD": "on", "cached": "off"}


async def timed(search: Callable[[Any], Awaitable[Any]], queries: Any, tasks: int) -> list[float]:
    """Seconds, and seconds of CPU, for a query."""
    waiting = iter(queries)

    async def serve() -> None:
        for query in waiting:
            await search(query)

    before = np.array([time.perf_counter(), time.process_time()])
    await asyncio.gather(*(serve() for _ in range(tasks)))
    return list(([time.perf_counter(), time.process_time()] - before) / len(queries))


async def compare(path: str, queries: Any, storage: str, tasks: int) -> Row:
    import vecstore

    collection = vecstore.Collection(path, host=vecstore.Host({"backend.direct": STORAGE[storage]}))
    if storage == "cached":
        collection.search(queries[0], exact=True)
    contenders = (collection.asearch, partial(asyncio.to_thread, collection.search))
    turns = iter(np.random.default_rng().choice(queries, (2 * ROUNDS, TURN_QUERIES), replace=False))
    rounds = [[await timed(each, next(turns), tasks) for each in contenders] for _ in range(ROUNDS)]
    faster, cheaper = (
        statistics.median(theirs[kind] / ours[kind] for ours, theirs in rounds) for kind in (0, 1)
    )
    return {
        "rows": storage,
        "tasks": str(tasks),
        "queries/s": figure(1 / statistics.median(ours[0] for ours, _ in rounds)),
        "against `to_thread`": [faster],
        "times less CPU": [cheaper],
    }


def against_threads(harness: Harness, name: str) -> Iterator[Row]:
    arguments = (harness.collection(name), harness.data_set(name) / "load_queries.npy")
    printed = run("env", f"PYTHONPATH={harness.package}", sys.executable, __file__, *arguments)
    return map(json.loads, printed.splitlines())


if __name__ == "__main__":
    for storage in STORAGE:
        for tasks in (1, 16):
            row = asyncio.run(compare(sys.argv[1], np.load(sys.argv[2]), storage, tasks))
            print(json.dumps(row))
