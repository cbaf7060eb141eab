"""Times mrwasm beside its peers, checks that their outputs are the same, and prints a table."""

import argparse
import os

from checks import CHECKS
from races import race, verdict
from rows import MAX_BOUNDED_MB, MRWASM, ROWS, Row
from timing import OUTPUT

COLUMNS = [MRWASM, "DuckDB", "Polars", "GNU sort"]


def compare(row: Row, runs: int) -> None:
    timings = race(dict(row.commands()), runs, is_ordered=row.is_ordered)
    ours = timings[MRWASM]
    ratio = min(timings[peer].seconds for peer in row.peers) / ours.seconds
    is_bounded = not row.memory_mib or ours.peak_mb < MAX_BOUNDED_MB
    floor = f"{row.floor:g}x {verdict(ratio >= row.floor and is_bounded)}" if row.floor else ""
    seconds = [f"{timings[name].seconds:.2f}" if name in timings else "" for name in COLUMNS]
    print_cells(row.name, *seconds, f"{ratio:.1f}x", floor, f"{ours.peak_mb:.0f}")


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    known = [row.name for row in ROWS] + list(CHECKS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; by default all")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each; the median counts")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no {', '.join(unknown)}")
    names = options.names or known

    print(f"Seconds, the median of {options.runs} runs on {os.cpu_count()} cores.\n")
    print_cells("Work", *COLUMNS, "Ratio", "Floor", "Peak MB")
    print_cells("---", *["--:"] * (len(COLUMNS) + 3))
    for row in ROWS:
        if row.name in names:
            compare(row, options.runs)
    for name, check in CHECKS.items():
        if name in names:
            print(f"\n{name}:", flush=True)
            check(options.runs)
    OUTPUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
