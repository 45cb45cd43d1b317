"""vecstore against FAISS, DiskANN and LanceDB: the same queries, cores and recall, in turns."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (
    CORES,
    IO_URING,
    MIB,
    MMAP,
    Harness,
    Result,
    Row,
    Unmeasurable,
    compare,
    figure,
    listed,
    median,
    ratio_row,
    run,
)

QUERIES = 300
HEAT_QUERIES = 48  # For choosing among settings that all reach the recall.
EPSILONS = (0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.3, 1.6, 1.9, 2.5)
EFS = {10: (0, 16, 24, 40, 64), 100: (0, 110, 140, 200)}


@dataclass(frozen=True)
class Match:
    peer: str
    k: int
    recall: float
    threads: int = CORES


MATCHES = {
    "faiss": [Match("faiss", 100, 0.99, threads=1)],
    "diskann": [Match("diskann", 10, 0.95), Match("diskann", 100, 0.95)],
    "lancedb": [Match("lancedb", 10, 0.95), Match("lancedb", 100, 0.95)],
}


def call_peer(harness: Harness, name: str, peer: str, *words: object) -> str:
    python = harness.data / ("venv-diskann" if peer == "diskann" else "venv") / "bin" / "python"
    if not python.exists():
        raise Unmeasurable(f"{peer} is not installed; see what scripts/bench printed")
    return run(python, Path(__file__).with_name("peers.py"), peer, harness.data_set(name), *words)


def ask_peer(harness: Harness, name: str, match: Match, *words: object) -> list[Any]:
    output = call_peer(harness, name, match.peer, "-k", match.k, "--threads", match.threads, *words)
    return list(json.loads(next(x for x in reversed(output.splitlines()) if x.startswith("["))))


def peer_finalists(harness: Harness, name: str, match: Match) -> list[Any]:
    """The cheapest settings that reach the recall. They depend on no timing, so they are kept."""
    if not (harness.data_set(name) / f"{match.peer}.json").exists():
        raise Unmeasurable(f"the index of {match.peer} is not built")
    record = harness.data_set(name) / f"{match.peer}-top{match.k}-{match.recall}.json"
    if not record.exists():
        found = ask_peer(harness, name, match, "--queries", QUERIES, "--tune", match.recall)
        record.write_text(json.dumps(found))
    return list(json.loads(record.read_text()))


def prepare(harness: Harness, sets: Sequence[str]) -> bool:
    """Builds and tunes the peers' indexes: the slow work, for which the machine may be busy."""
    finished = True
    for name, peer in itertools.product(sets, MATCHES):
        print(f"== {peer} for {name}", flush=True)
        try:
            call_peer(harness, name, peer)
            for match in MATCHES[peer] if peer != "faiss" or name == "fashion" else ():
                peer_finalists(harness, name, match)
        except Unmeasurable as cause:
            print(cause)
            finished = False
    return finished


def peer_settings(harness: Harness, name: str, match: Match) -> list[Any]:
    """The peer's setting with the most queries a second, and that with the lowest p99."""
    finalists = peer_finalists(harness, name, match)
    if not finalists:
        raise Unmeasurable(f"no setting of {match.peer} reaches a recall of {match.recall}")
    if len(finalists) == 1:
        return finalists
    heats = ask_peer(
        harness, name, match, "--queries", HEAT_QUERIES, "--measure", json.dumps(finalists)
    )
    fastest = max(heats, key=lambda heat: heat["queries_per_second"])["setting"]
    steadiest = min(heats, key=lambda heat: heat["p99_ms"])["setting"]
    return [fastest] if fastest == steadiest else [fastest, steadiest]


def our_setting(harness: Harness, name: str, match: Match, case: tuple[object, ...]) -> list[str]:
    grid = ("--epsilon", listed(EPSILONS), "--ef", listed(EFS[match.k]), "--batch", QUERIES)
    results = harness.search(name, "l2", *case, *grid)
    reaching = [result for result in results if result["recall"] >= match.recall]
    if not reaching:
        raise Unmeasurable(f"no setting of ours reaches a recall of {match.recall}")
    best = max(reaching, key=lambda result: result["queries_per_second"])
    return ["--epsilon", f"{best['epsilon']:.3g}", "--ef", str(best["ef"])]


def describe(side: Result) -> str:
    return (
        f"recall {side['recall']:.3f}, {side['peak_bytes'] / MIB:,.0f} MiB of memory, "
        f"{figure(side['bytes_per_query'] / 1024)} KiB read a query, "
        f"p99 {figure(side['p99_ms'])} ms; `{side['setting']}`"
    )


def play(harness: Harness, name: str, match: Match, *contender: str) -> tuple[Result, Result]:
    """Our figures and the peer's: medians over the rounds, the peer's at its best for each."""
    case = ("-k", match.k, "--limit", QUERIES, "--threads", match.threads, *contender)
    settings = peer_settings(harness, name, match)
    setting = our_setting(harness, name, match, case)
    measure = ("--queries", QUERIES, "--measure", json.dumps(settings))
    ours: list[Result] = []
    theirs: list[Result] = []
    for _ in range(harness.rounds):
        ours += harness.search(name, "l2", *case, *setting, "--batch", f"1,{QUERIES}")
        theirs += ask_peer(harness, name, match, *measure)
    our = {
        "setting": " ".join(setting),
        "recall": median(ours, "recall"),
        "queries_per_second": median(ours, "queries_per_second", batch=QUERIES),
        "p99_ms": median(ours, "p99_ms", batch=1),
        "bytes_per_query": median(ours, "bytes_read") / QUERIES,
        "peak_bytes": harness.serving_peak_bytes(name),
    }
    their = theirs[0] | {
        "setting": " ".join(f"{key}={value}" for key, value in settings[0].items()),
        "queries_per_second": max(
            median(theirs, "queries_per_second", setting=s) for s in settings
        ),
        "p99_ms": min(median(theirs, "p99_ms", setting=s) for s in settings),
    }
    return our, their


def speed_row(what: str, our: Result, their: Result, least: float) -> Row:
    key = "queries_per_second"
    return ratio_row(what, our[key], their[key], "queries/s", least=least)


def from_ssd(harness: Harness, name: str, peer: str) -> Iterator[Row]:
    title, least = {"diskann": ("DiskANN", 2), "lancedb": ("LanceDB", 3)}[peer]
    for match in MATCHES[peer]:
        our, their = play(harness, name, match, *compare(IO_URING))
        what = f"Against {title}, top {match.k} at recall {match.recall}"
        yield speed_row(what, our, their, least)
        if peer == "diskann":
            yield ratio_row("… p99", our["p99_ms"], their["p99_ms"], "ms", most=1)
        yield Row("… vecstore", describe(our))
        yield Row(f"… {title}", describe(their))


def faiss(harness: Harness, name: str) -> Iterator[Row]:
    match = MATCHES["faiss"][0]
    what = f"against FAISS in RAM, top {match.k} at recall {match.recall}, one thread"
    our, their = play(harness, name, match, *compare(IO_URING))
    yield speed_row(f"From SSD {what}", our, their, 0.5)
    yield Row("… vecstore", describe(our))
    yield Row("… FAISS", describe(their))
    our, their = play(harness, name, match, *compare(MMAP), "--cache", "warm")
    yield speed_row(f"Cached {what}", our, their, 2)
