"""Import and search on one data set: recall, memory, the reference recipe, `auto`, checksums."""

import bisect
import json
import re
from collections.abc import Iterator
from functools import cache

import data_sets
import numpy as np
from harness import (
    CORES,
    FOUR_BACKENDS,
    IO_URING,
    MIB,
    MMAP,
    REFERENCE,
    Harness,
    Result,
    Row,
    Unmeasurable,
    compare,
    figure,
    mean_per,
    median,
    ratio_row,
    run,
    sustained,
)

IMPORT_BUDGET_BYTES = 1024 * MIB
OVERSAMPLES = [round(1.05**step, 2) for step in range(64)]  # 1 to about 22
SAMPLES_PER_SECOND = 10_000


def serving_allowance_bytes(harness: Harness, name: str) -> float:
    rows, dimension = np.load(harness.data_set(name) / "base.npy", mmap_mode="r").shape
    return float(rows * (dimension / 8 + 192) + 64 * MIB)


def import_cost(harness: Harness, name: str, *, again: bool = False) -> Result:
    return dict(json.loads(harness.collection(name, again=again).with_suffix(".json").read_text()))


def memory_rows(harness: Harness, name: str) -> Iterator[Row]:
    allowed = serving_allowance_bytes(harness, name)
    for what, used, limit in (
        ("Memory to serve", harness.serving_peak_bytes(name), allowed),
        ("Peak of import", import_cost(harness, name)["peak_bytes"], allowed + IMPORT_BUDGET_BYTES),
    ):
        yield Row(what, f"**{used / MIB:,.0f} MiB**", f"{limit / MIB:,.0f} MiB", used <= limit)


def imports(harness: Harness, name: str) -> Iterator[Row]:
    seconds = import_cost(harness, name, again=True)["seconds"]
    yield from memory_rows(harness, name)
    if name == "clustered":
        tenth = import_cost(harness, "clustered100k")["seconds"]
        yield ratio_row("Import of 1M rows against 100,000", seconds, tenth, "s", most=15)
    record = harness.data_set(name) / "faiss.json"
    if not record.exists():
        raise Unmeasurable(f"the import took {figure(seconds)} s; FAISS's index is not built")
    # FAISS is credited with perfect use of every core, so its build may be from a busy machine.
    faiss_seconds = json.loads(record.read_text())["cpu_seconds"] / CORES
    yield ratio_row("Import against FAISS's build", seconds, faiss_seconds, "s", most=1)


def recall_of(harness: Harness, name: str, variant: str, *words: object) -> float:
    """Recall is the same on every backend, so this takes the quickest."""
    once = ("--batch", data_sets.QUERY_COUNT, "--cache", "as-is", *compare(MMAP))
    return median(harness.search(name, variant, *once, *words), "recall")


def recalls(harness: Harness, name: str) -> Iterator[Row]:
    for metric in data_sets.METRICS:
        top10, top100 = (recall_of(harness, name, metric, "-k", k) for k in (10, 100))
        what = f"Recall@10 and @100, default settings, {metric}"
        yield Row(what, f"**{top10:.4f}, {top100:.4f}**", "0.97", min(top10, top100) >= 0.97)


def equal_oversample(harness: Harness, name: str, goal: float) -> float:
    """The smallest oversample at which the reference recipe reaches the goal."""

    @cache
    def reaches(oversample: float) -> bool:
        return recall_of(harness, name, "reference", "-k", 100, "--oversample", oversample) >= goal

    place = bisect.bisect_left(OVERSAMPLES, True, key=reaches)
    if place == len(OVERSAMPLES):
        raise Unmeasurable(f"the reference recipe stays below our recall of {goal:.4f}")
    return OVERSAMPLES[place]


def reference(harness: Harness, name: str) -> Iterator[Row]:
    goal = recall_of(harness, name, "l2", "-k", 100)
    oversample = equal_oversample(harness, name, goal)
    yield Row("Equal recall@100", f"{goal:.4f}; the reference needs oversample {oversample}")

    common = ("-k", 100, *compare(IO_URING))
    batch = (*common, "--batch", data_sets.QUERY_COUNT)
    ours: list[Result] = []
    theirs: list[Result] = []
    for _ in range(harness.rounds):
        ours += harness.search(name, "l2", *batch)
        theirs += harness.search(name, "reference", *batch, "--oversample", oversample)
    most, least = (1 / 3, 2.0) if name == "fashion" else (2 / 3, 1.3)
    our, their = (mean_per(r, "requests", "queries") for r in (ours, theirs))
    yield ratio_row("Requests against the reference recipe", our, their, "a query", most=most)
    our, their = (median(r, "queries_per_second") for r in (ours, theirs))
    yield ratio_row("Speed from SSD against it", our, their, "queries/s", least=least)

    load = (harness.data_set(name) / "queries.npy", *common, "--seconds", harness.seconds(1.5))
    recipe = (*REFERENCE, "--set", f"search.oversample={oversample}")
    sides = ((harness.collection(name),), (harness.collection(name, "reference"), *recipe))
    rates = [
        [sustained(harness.bench("load", folder, *load, *options)) for folder, *options in sides]
        for _ in range(harness.rounds)
    ]
    our, their = map(float, np.median(rates, axis=0))
    yield ratio_row("Sustained load against it", our, their, "queries/s", least=least)


def auto(harness: Harness, name: str) -> Iterator[Row]:
    for state, contender in (("cold", "auto backend.memory_budget=1MiB"), ("warm", "auto")):
        case = ("-k", 100, "--limit", 200, "--cache", state, *compare(contender, *FOUR_BACKENDS))
        results = [r for _ in range(harness.rounds) for r in harness.search(name, "l2", *case)]
        rates = {c: median(results, "queries_per_second", contender=c) for c in FOUR_BACKENDS}
        best = max(rates, key=rates.__getitem__)
        what = f"auto ({results[0]['backend']}), {state}, against the best ({best})"
        our = median(results, "queries_per_second", contender=contender)
        yield ratio_row(what, our, rates[best], "queries/s", least=0.9)


def checksums(harness: Harness, name: str) -> Iterator[Row]:
    """Samples a cold stream of queries, starting once the index is loaded and checked."""
    source, samples = harness.data_set(name), harness.results / "perf.data"
    inputs = (harness.collection(name), source / "queries.npy", "--truth", source / "truth_l2.npy")
    record = ("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", SAMPLES_PER_SECOND)
    search = (harness.command, "bench", "search", *inputs, "-k", 100, *compare(IO_URING), "--json")
    result = json.loads(run(*record, "-o", samples, *search))["results"][0]
    lines = run("perf", "script", "-i", samples, "-F", "time,ip,sym,dso").splitlines()
    samples.unlink()
    times = [float(line.split(":")[0]) for line in lines]
    timed = lines[bisect.bisect_left(times, times[-1] - result["seconds"]) :]
    hashing = sum(bool(re.search("xxh|checksum", line, re.IGNORECASE)) for line in timed)
    if not hashing:
        raise Unmeasurable("perf saw no checksum code; is the library stripped?")
    share = hashing / SAMPLES_PER_SECOND / result["seconds"]
    yield Row("Checksums' share of a cold query", f"**{share:.1%}**", "under 5%", share < 0.05)


def plots(harness: Harness, name: str) -> Iterator[Row]:
    plot = harness.results / f"recall-{name}.svg"
    sweep = ("--epsilon", "0,0.4,0.8,1.3,1.9,3", "--limit", 200, "--plot", plot)
    harness.search(name, "l2", "-k", 100, *sweep, *compare(*FOUR_BACKENDS))
    yield Row("Speed against recall, one stream, cold", f"[plot](plots/{plot.name})")
