"""Measures vecstore against its targets. docs/performance.md describes the parts.

Each step keeps its rows, and is passed over the next time. A step that fails is tried again.
"""

import argparse
import dataclasses
import json
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import io_parts
import large_part
import peer_parts
import search_parts
from harness import SOURCE, Harness, Row, Unmeasurable

SETS = ("fashion", "glosses", "clustered100k", "clustered")
DEFAULT_SETS = ("fashion", "glosses", "clustered")
DOCUMENT = SOURCE / "docs" / "performance.md"
BEGIN, END = "<!-- scripts/bench report: begin -->", "<!-- scripts/bench report: end -->"


@dataclasses.dataclass
class Part:
    title: str
    rows: Callable[..., Iterator[Row]]  # Takes the harness, and a set's name if there are `sets`.
    sets: tuple[str, ...] = ()


PARTS = {
    "large": Part("Larger than RAM", large_part.at_rest),
    "large-merge": Part("Larger than RAM, during a merge", large_part.during_merge),
    "large-import": Part("Importing and serving 3M vectors", large_part.large_import),
    "read": Part("Random reads", io_parts.read),
    "scan": Part("Scans", io_parts.scan),
    "import": Part("Import and memory", search_parts.imports, SETS),
    "recall": Part("Recall", search_parts.recalls, SETS),
    "reference": Part("Against the reference recipe", search_parts.reference, SETS),
    "auto": Part("The choice of auto", search_parts.auto, SETS),
    "checksums": Part("Checksums", search_parts.checksums, SETS),
    "faiss": Part("Against FAISS", peer_parts.faiss, ("fashion",)),
    "diskann": Part("Against DiskANN", partial(peer_parts.from_ssd, peer="diskann"), SETS),
    "lancedb": Part("Against LanceDB", partial(peer_parts.from_ssd, peer="lancedb"), SETS),
    "plots": Part("Plots", search_parts.plots, ("fashion",)),
}


def record_of(harness: Harness, part: str, name: str) -> Path:
    return harness.results / f"{part}{'.' if name else ''}{name}.json"


def run_step(harness: Harness, part: str, name: str, *, again: bool) -> bool:
    record = record_of(harness, part, name)
    if record.exists() and not again and json.loads(record.read_text())["finished"]:
        return True
    print(f"== {part} {name}", flush=True)
    started, rows, finished = time.monotonic(), [], False
    try:
        for row in PARTS[part].rows(harness, *([name] if name else [])):
            rows.append(row)
            print(line(row), flush=True)
        finished = True
    except Unmeasurable as cause:
        rows.append(Row("Not measured", str(cause).replace(f"{harness.data}/", "")))
        print(line(rows[-1]))
    except KeyboardInterrupt:
        rows.append(Row("Not measured", "the rest; the run was interrupted"))
        raise
    finally:
        kept = {"finished": finished, "rows": [dataclasses.asdict(row) for row in rows]}
        record.write_text(json.dumps(kept))
    print(f"({time.monotonic() - started:.0f} s)", flush=True)
    return finished


def line(row: Row, *first_cells: str) -> str:
    verdict = {True: "met", False: "**missed**", None: ""}[row.met]
    return f"| {' | '.join((*first_cells, row.what, row.measured, row.target, verdict))} |"


def table(harness: Harness, part: str) -> Iterator[str]:
    sets = PARTS[part].sets
    heads = ["set"] * bool(sets) + ["what", "measured", "target", ""]
    yield f"\n### {PARTS[part].title}\n\n| {' | '.join(heads)} |\n{'| --- ' * len(heads)}|"
    for name in sets or ("",):
        record, first_cells = record_of(harness, part, name), [name] * bool(sets)
        if record.exists():
            rows = json.loads(record.read_text())["rows"]
            yield from (line(Row(**row), *first_cells) for row in rows)
        elif not name or name in DEFAULT_SETS:
            yield line(Row("Not measured", f"run `scripts/bench {part}`"), *first_cells)


def report(harness: Harness) -> None:
    """Prints every table. Unless the run was a quick one, also puts them into the manual."""
    tables = "\n".join(text for part in PARTS for text in table(harness, part))
    print(tables)
    if harness.quick:
        return
    before, _, rest = DOCUMENT.read_text().partition(BEGIN)
    DOCUMENT.write_text(f"{before}{BEGIN}\n{tables}\n\n{END}{rest.partition(END)[2]}")
    for plot in harness.results.glob("*.svg"):
        (DOCUMENT.parent / "plots").mkdir(exist_ok=True)
        shutil.copy(plot, DOCUMENT.parent / "plots")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["prepare", *PARTS, "report"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=DEFAULT_SETS)
    parser.add_argument("--again", action="store_true", help="repeat finished steps too")
    parser.add_argument("--quick", action="store_true", help="only try the scripts out")
    parser.add_argument("--command", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--data", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    harness = Harness(arguments.command.resolve(), arguments.data.resolve(), arguments.quick)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    harness.results.mkdir(parents=True, exist_ok=True)
    finished = True
    for part in arguments.parts:
        if part == "report":
            report(harness)
        elif part == "prepare":
            finished &= peer_parts.prepare(harness, arguments.sets)
        else:
            sets = PARTS[part].sets
            for name in [s for s in arguments.sets if s in sets] if sets else [""]:
                finished &= run_step(harness, part, name, again=arguments.again)
    return 0 if finished else 1


if __name__ == "__main__":
    raise SystemExit(main())
