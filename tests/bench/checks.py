"""The measurements that are not a row of the table. Each takes a number of runs, and prints."""

import shutil
import subprocess
import sys
from collections.abc import Callable

import data
import hadoop
from paths import FOLDER, HERE, ROOT
from races import race, verdict
from rows import BINARY, MAX_BOUNDED_MB, MRWASM, SCALING, Command, input_path, run
from timing import ENVIRONMENT, OUTPUT, time_once

MAX_SCALING = 13
PAUSE = 8
MAX_STARTUP_MS = 20
MAX_CACHE_HIT_MS = 50
MAX_EDIT_MS = 300
MAX_C_OVER_RUST = 1.3
MIN_OVER_PYSPARK = 2
MIN_OVER_STREAMING = 5


def startup(runs: int) -> None:
    command = run("wordcount", "--input", input_path("three_lines"))
    ms = 1000 * race({MRWASM: command}, 20 * runs)[MRWASM].seconds
    print(f"three lines in {ms:.1f} ms ({MAX_STARTUP_MS} ms {verdict(ms <= MAX_STARTUP_MS)})")


def scaling(runs: int) -> None:
    """Twice over, as a virtual machine may take back the memory that one run has just freed.

    Back to back, the small run finds all of its memory ready and the large one does not.
    """
    for label, pause in [("back to back", 0), (f"after a pause of {PAUSE} s", PAUSE)]:
        small, large = (race(dict(it.commands()), runs, pause=pause)[MRWASM] for it in SCALING)
        ratio = large.seconds / small.seconds
        is_met = ratio <= MAX_SCALING and large.peak_mb < MAX_BOUNDED_MB
        print(
            f"{label}: 1 GB in {small.seconds:.2f} s at {small.peak_mb:.0f} MB, "
            f"10 GB in {large.seconds:.2f} s at {large.peak_mb:.0f} MB: {ratio:.1f}x the time "
            f"({MAX_SCALING}x {verdict(is_met)})"
        )
    subprocess.run(["sort", "--check", OUTPUT], env=ENVIRONMENT, check=True)
    if OUTPUT.stat().st_size != (FOLDER / SCALING[1].input).stat().st_size:
        raise SystemExit("scaling: the output is not the size of the input")


def archive(runs: int) -> None:
    plain = run("wordcount", "--input", input_path("three_lines"))
    with_archive = [*plain, "--archive", f"{input_path('linux_archive')}/linux.tar.gz"]
    time_once([BINARY, "cache", "clear"])
    first, second = time_once(with_archive), time_once(with_archive)
    later = race({"plain": plain, "archive": with_archive}, 20 * runs)
    added = [1000 * (it.seconds - later["plain"].seconds) for it in (second, later["archive"])]
    print(
        f"the first run takes {first.seconds:.1f} s; the second adds {added[0]:.1f} ms, and later "
        f"ones {added[1]:.1f} ms ({MAX_CACHE_HIT_MS} ms {verdict(max(added) < MAX_CACHE_HIT_MS)})"
    )
    time_once([BINARY, "cache", "clear"])


def languages(runs: int) -> None:
    text = input_path("zipf_text")
    suffixes = {"Rust": "", "C": "-c", "Go": "-go", "Python": "-py", "JavaScript": "-js"}
    commands = {name: run(f"wordcount{it}", "--input", text) for name, it in suffixes.items()}
    commands["PySpark"] = [sys.executable, str(HERE / "with_pyspark.py"), str(text)]
    seconds = {name: it.seconds for name, it in race(commands, runs, is_ordered=False).items()}
    print(", ".join(f"{name} {time:.2f} s" for name, time in seconds.items()))
    c, python = seconds["C"] / seconds["Rust"], seconds["PySpark"] / seconds["Python"]
    print(f"C takes {c:.2f}x Rust's time ({MAX_C_OVER_RUST}x {verdict(c <= MAX_C_OVER_RUST)})")
    is_met = python >= MIN_OVER_PYSPARK
    print(f"Python is {python:.1f}x PySpark ({MIN_OVER_PYSPARK}x {verdict(is_met)})")


def python_edit(runs: int) -> None:
    shutil.copy(ROOT / "examples/wordcount/python/job.py", FOLDER)
    script = f"date +'# %N' >> job.py; exec {BINARY} run job.py --input {input_path('three_lines')}"
    ms = 1000 * race({MRWASM: ["sh", "-c", script]}, 5 * runs)[MRWASM].seconds
    print(f"edit to result in {ms:.0f} ms ({MAX_EDIT_MS} ms {verdict(ms < MAX_EDIT_MS)})")


def streaming(_runs: int) -> None:
    program = ROOT / "target/test-guests/guest-c-words"

    def flags(suffix: str, roles: dict[str, str]) -> Command:
        commands = [(f"-{role}", f"{program}{suffix} {mode}") for role, mode in roles.items()]
        return ["-input", str(input_path("zipf_text")), *(it for pair in commands for it in pair)]

    plain = {"mapper": "map", "reducer": "sum"}
    for label, roles in [("no combiner", plain), ("a combiner", plain | {"combiner": "sum"})]:
        ours, theirs = [BINARY, "streaming", *flags(".wasm", roles)], flags("", roles)
        report_on_hadoop(label, ours, hadoop.streaming(theirs), MIN_OVER_STREAMING)


def java(_runs: int) -> None:
    text = input_path("zipf_text")
    report_on_hadoop("word count", run("wordcount", "--input", text), hadoop.word_count(text))


def report_on_hadoop(label: str, ours: Command, theirs: Command, floor: float = 1) -> None:
    """From one timed run, as Hadoop takes minutes."""
    timings = race({MRWASM: ours, "Hadoop": theirs}, 1)
    fast, slow = timings[MRWASM].seconds, timings["Hadoop"].seconds
    print(
        f"{label}: {fast:.2f} s against Hadoop's {slow:.1f} s: {slow / fast:.1f}x "
        f"({floor}x {verdict(slow / fast >= floor)})"
    )


CHECKS: dict[str, Callable[[int], None]] = {
    "startup": startup,
    "scaling": scaling,
    "archive": archive,
    "languages": languages,
    "python-edit": python_edit,
    "streaming": streaming,
    "hadoop": java,
    "bzip2": data.bzip2_threads,
    "small-files": data.small_files,
    "postgres": data.load_postgres,
    "conversions": data.conversions,
    "remote": data.remote,
}
