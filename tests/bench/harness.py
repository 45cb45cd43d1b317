"""What the parts of the benchmark share: the command, cached collections, and rows of results."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import data_sets

Result = dict[str, Any]  # One element of the "results" of `vecstore bench --json`.

SOURCE = Path(__file__).resolve().parents[2]
REFERENCE = ("--config", SOURCE / "configs" / "reference.toml")
CORES = len(os.sched_getaffinity(0))
MIB = 2**20

IO_URING = "io_uring"
LIBAIO = "libaio"
PREAD_POOL = "pread"
PREAD_CACHED = "pread backend.direct=off"
MMAP = "mmap"
FOUR_BACKENDS = (IO_URING, LIBAIO, PREAD_POOL, MMAP)


class Unmeasurable(Exception):
    """A figure cannot be had here. The message says why, and goes into the report."""


@dataclass
class Row:
    """A line of the report. One without a target only informs."""

    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio_row(
    what: str, ours: float, theirs: float, unit: str, *, least: float = 0, most: float = 0
) -> Row:
    if not theirs:
        return Row(what, f"no ratio: {figure(ours)} against 0 {unit}")
    ratio = ours / theirs
    measured = f"**{ratio:.2f}** ({figure(ours)} against {figure(theirs)} {unit})"
    if most:
        return Row(what, measured, f"at most {most:.3g}", ratio <= most)
    return Row(what, measured, f"at least {least:.3g}", ratio >= least)


def compare(*contenders: str) -> list[str]:
    return [word for contender in contenders for word in ("--compare", contender)]


def listed(values: Iterable[object]) -> str:
    return ",".join(map(str, values))


def select(results: Sequence[Result], **fields: object) -> list[Result]:
    found = [r for r in results if all(r[key] == value for key, value in fields.items())]
    if not found:
        raise Unmeasurable(f"no result for {fields}")
    return found


def median(results: Sequence[Result], key: str, **fields: object) -> float:
    return float(statistics.median(r[key] for r in select(results, **fields)))


def mean_per(results: Sequence[Result], key: str, divisor: str, **fields: object) -> float:
    found = select(results, **fields)
    return float(sum(r[key] for r in found) / sum(r[divisor] for r in found))


def run(*words: object) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        last_line = done.stderr.strip().rpartition("\n")[2]
        print(f"{' '.join(command)}\n{done.stderr}", file=sys.stderr)
        raise Unmeasurable(f"{Path(command[0]).name} ended with {done.returncode}: {last_line}")
    return done.stdout


def cost_of(*words: object) -> Result:
    """Runs a command under GNU time: a child of ours would inherit our own peak memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        started = time.perf_counter()
        run("time", "-o", report.name, "-f", "%M %U %S", *words)
        seconds = time.perf_counter() - started
        peak_kib, user, system = map(float, report.read().split())
    return {"seconds": seconds, "cpu_seconds": user + system, "peak_bytes": 1024 * peak_kib}


@dataclass
class Harness:
    command: Path  # The vecstore program.
    data: Path
    quick: bool  # Only shows that the scripts work: short runs, and small sets for large ones.

    @property
    def rounds(self) -> int:
        return 1 if self.quick else 3

    @property
    def results(self) -> Path:
        return self.data / ("results-quick" if self.quick else "results")

    def seconds(self, full: float) -> float:
        return full / 5 if self.quick else full

    def data_set(self, name: str) -> Path:
        if self.quick and name.startswith("clustered"):
            name = "clustered100k"
        return data_sets.ensure(self.data / "sets", name)

    def bench(self, *words: object) -> list[Result]:
        report = json.loads(run(self.command, "bench", *words, "--json"))
        with (self.results / "raw.jsonl").open("a") as log:
            print(json.dumps({"command": list(map(str, words)), **report}), file=log)
        for skipped in report["skipped"]:
            print(f"{skipped['contender']} did not run: {skipped['reason']}", file=sys.stderr)
        return list(report["results"])

    def collection(self, name: str, variant: str = "l2", *, again: bool = False) -> Path:
        """Imports a set once. The variant is a metric, or "reference" for that recipe under l2."""
        source = self.data_set(name)
        folder = self.data / "collections" / f"{source.name}-{variant}"
        record = folder.with_suffix(".json")
        if again or not record.exists():
            record.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(exist_ok=True)
            options = REFERENCE if variant == "reference" else ("--metric", variant)
            cost = cost_of(self.command, "import", folder, source / "base.npy", *options)
            record.write_text(json.dumps(cost))
        return folder

    def search(self, name: str, variant: str, *words: object) -> list[Result]:
        source = self.data_set(name)
        truth = source / f"truth_{'l2' if variant == 'reference' else variant}.npy"
        inputs = (self.collection(name, variant), source / "queries.npy", "--truth", truth)
        return self.bench("search", *inputs, *(REFERENCE if variant == "reference" else ()), *words)

    def serving_peak_bytes(self, name: str) -> float:
        queries = self.data_set(name) / "queries.npy"
        search = (self.command, "search", self.collection(name), queries, "-k", 100)
        cost = cost_of(*search, "--direct", "on", "--out", self.results / "ids.npy")
        return float(cost["peak_bytes"])


def sustained(trials: Sequence[Result]) -> float:
    """The highest rate that passed in a load test of one contender; 0 if none did."""
    return float(max((t["offered_per_second"] for t in trials if t["passed"]), default=0))
