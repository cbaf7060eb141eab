"""Times mrwasm beside its peers, checks that their outputs are the same, and prints a table."""

import argparse
import os
import subprocess

from paths import FOLDER
from rows import HADOOP, MRWASM, ROWS, SCALING, STARTUP, Row
from timing import ENVIRONMENT, OUTPUT, Timing, digest, summarise, time_once

COLUMNS = [MRWASM, "DuckDB", "Polars", "GNU sort"]
MAX_BOUNDED_MB = 320
MAX_SCALING = 13
PAUSE = 8
MAX_STARTUP_SECONDS = 0.020


def race(row: Row, runs: int, pause: float = 0) -> dict[str, Timing]:
    """The contestants take turns, after one untimed run each whose output is compared."""
    commands = dict(row.commands())
    digests = {}
    for name, command in commands.items():
        time_once(command)
        digests[name] = digest(OUTPUT, is_ordered=row.is_ordered)
    if len(set(digests.values())) > 1:
        raise SystemExit(f"{row.name}: the outputs differ: {digests}")
    rounds = [
        {name: time_once(command, pause) for name, command in commands.items()} for _ in range(runs)
    ]
    return {name: summarise([timings[name] for timings in rounds]) for name in commands}


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def compare(row: Row, runs: int) -> None:
    timings = race(row, runs)
    ours = timings[MRWASM]
    ratio = min(timings[peer].seconds for peer in row.peers) / ours.seconds
    is_bounded = not row.memory_mib or ours.peak_mb < MAX_BOUNDED_MB
    floor = f"{row.floor:g}x {verdict(ratio >= row.floor and is_bounded)}" if row.floor else ""
    seconds = [f"{timings[name].seconds:.2f}" if name in timings else "" for name in COLUMNS]
    print_cells(row.name, *seconds, f"{ratio:.1f}x", floor, f"{ours.peak_mb:.0f}")


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def check_scaling(runs: int) -> None:
    """Twice over, as a virtual machine may take back the memory that one run has just freed.

    Back to back, the small run finds all of its memory ready and the large one does not.
    """
    for label, pause in [("back to back", 0), (f"after a pause of {PAUSE} s", PAUSE)]:
        small, large = (race(row, runs, pause)[MRWASM] for row in SCALING)
        ratio = large.seconds / small.seconds
        is_met = ratio <= MAX_SCALING and large.peak_mb < MAX_BOUNDED_MB
        print(
            f"scaling, {label}: 1 GB in {small.seconds:.2f} s at {small.peak_mb:.0f} MB, "
            f"10 GB in {large.seconds:.2f} s at {large.peak_mb:.0f} MB: {ratio:.1f}x the time "
            f"({MAX_SCALING}x {verdict(is_met)})",
            flush=True,
        )
    subprocess.run(["sort", "--check", OUTPUT], env=ENVIRONMENT, check=True)
    if OUTPUT.stat().st_size != (FOLDER / SCALING[1].input).stat().st_size:
        raise SystemExit("scaling: the output is not the size of the input")


def check_startup(runs: int) -> None:
    seconds = race(STARTUP, 20 * runs)[MRWASM].seconds
    floor = f"{1000 * MAX_STARTUP_SECONDS:.0f} ms {verdict(seconds <= MAX_STARTUP_SECONDS)}"
    print(f"startup: three lines in {1000 * seconds:.1f} ms ({floor})")


def compare_with_hadoop(_runs: int) -> None:
    timings = race(HADOOP, 1)
    ours, theirs = timings[MRWASM].seconds, timings["Hadoop"].seconds
    print(f"hadoop: word count in {theirs:.1f} s against {ours:.2f} s: {theirs / ours:.0f}x")


def main() -> None:
    extras = {"startup": check_startup, "scaling": check_scaling, "hadoop": compare_with_hadoop}
    known = [row.name for row in ROWS] + list(extras)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"of {', '.join(known)}; by default all but hadoop"
    )
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each; the median counts")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no {', '.join(unknown)}")
    names = options.names or [name for name in known if name != "hadoop"]

    print(f"Seconds, the median of {options.runs} runs on {os.cpu_count()} cores.\n")
    print_cells("Work", *COLUMNS, "Ratio", "Floor", "Peak MB")
    print_cells("---", *["--:"] * (len(COLUMNS) + 3))
    for row in ROWS:
        if row.name in names:
            compare(row, options.runs)
    print()
    for name, measure in extras.items():
        if name in names:
            measure(options.runs)
    OUTPUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
