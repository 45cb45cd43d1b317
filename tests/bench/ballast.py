"""Holds all the available memory but LEAVE_BYTES, until its standard input closes.

    ballast.py LEAVE_BYTES

It asks to be the first process killed if memory runs out. It prints a line once it is full.
"""

import mmap
import sys
from pathlib import Path

PIECE_BYTES = 64 * 2**20


def available_bytes() -> int:
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return int(fields["MemAvailable"].split()[0]) * 1024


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
