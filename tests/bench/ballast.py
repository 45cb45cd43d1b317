"""Holds all the available memory but LEAVE_BYTES, until its standard input closes.

    ballast.py LEAVE_BYTES

It asks to be the first process killed if memory runs out. It prints a line once it is full.
"""

import mmap
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import MIB, Harness, Unmeasurable

PIECE_BYTES = 64 * MIB


def available_bytes() -> int:
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return int(fields["MemAvailable"].split()[0]) * 1024


@contextmanager
def ballast(harness: Harness, leave_bytes: int) -> Iterator[int]:
    """Gives the bytes of memory that are left."""
    if harness.quick:
        leave_bytes = available_bytes() - 256 * MIB
    command = [sys.executable, __file__, str(leave_bytes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        left = process.stdout.readline()
        if left:
            yield int(left)
        if not left or process.poll() is not None:
            raise Unmeasurable("the ballast was killed, so the figures above are void")


def main() -> None:
    leave_bytes = int(sys.argv[1])
    Path("/proc/self/oom_score_adj").write_text("1000")
    pieces = []
    while available_bytes() > leave_bytes + PIECE_BYTES:
        pieces.append(mmap.mmap(-1, PIECE_BYTES, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    print(available_bytes(), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
