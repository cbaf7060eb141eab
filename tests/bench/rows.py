"""What is measured: each row is one piece of work, and the commands that do it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paths import FOLDER, HERE, ROOT

Command = list[str]

MRWASM = "mrwasm"
BINARY = str(ROOT / "target/release/mrwasm")
MAX_BOUNDED_MB = 320


def input_path(name: str) -> Path:
    """Relative to FOLDER, where commands run."""
    # In a process of its own: a child's peak memory starts from that of the one that starts it.
    if not (FOLDER / name).exists():
        subprocess.run([sys.executable, HERE / "inputs.py", Path(name).parts[0]], check=True)
    return Path(name)


def run(job: str, *flags: str | Path) -> Command:
    return [BINARY, "run", str(ROOT / f"target/jobs/{job}.wasm"), *map(str, flags)]


@dataclass(frozen=True)
class Row:
    name: str
    job: str
    input: str
    peers: tuple[str, ...]
    # The least acceptable ratio of the fastest peer's time to mrwasm's.
    floor: float | None = None
    memory_mib: int | None = None
    # The peers' name for the work, where it is not the job's.
    work: str | None = None
    is_ordered: bool = True

    def commands(self) -> Iterator[tuple[str, Command]]:
        path = input_path(self.input)
        yield MRWASM, self.mrwasm(path)
        work = [self.work or self.job, str(path)]
        if "DuckDB" in self.peers:
            limit = [f"{self.memory_mib}MiB"] if self.memory_mib else []
            yield "DuckDB", [sys.executable, str(HERE / "with_duckdb.py"), *work, *limit]
        if "Polars" in self.peers:
            yield "Polars", [sys.executable, str(HERE / "with_polars.py"), *work]
        if "GNU sort" in self.peers:
            buffer = f"--buffer-size={self.memory_mib or 8192}M"
            yield "GNU sort", ["sort", buffer, f"--parallel={os.cpu_count()}", str(path)]

    def mrwasm(self, path: Path) -> Command:
        inputs = {
            "reduce-join": [f"{path}/factories#factories", f"{path}/addresses#addresses"],
            "map-join": [f"{path}/factories", "--file", f"{path}/addresses"],
        }
        limit = ["--memory", f"{self.memory_mib}M"] if self.memory_mib else []
        return run(self.job, *limit, "--input", *inputs.get(self.job, [str(path)]))


FRAMES = ("DuckDB", "Polars")
SORTS = ("DuckDB", "Polars", "GNU sort")
BOUNDED_SORTS = ("DuckDB", "GNU sort")
WITH_TABS = "wordcount-with-tabs"

ROWS = [
    Row("wordcount-zipf", "wordcount", "zipf_text", FRAMES, 2),
    Row("wordcount-dictionary", "wordcount", "dictionary_10x", FRAMES, 2),
    Row("wordcount-linux", "wordcount", "linux_source_400mb", FRAMES, 2, work=WITH_TABS),
    Row("sort-random", "sort", "random_lines", SORTS, 2),
    Row("sort-linux", "sort", "linux_source", SORTS, 2),
    Row("sort-dictionary", "sort", "dictionary_10x", SORTS, 2),
    Row("sort-shared-prefix", "sort", "shared_prefix_lines", SORTS),
    Row("sort-sorted", "sort", "sorted_lines", SORTS),
    Row("sort-equal", "sort", "equal_lines", SORTS),
    Row("sort-random-256M", "sort", "random_lines", BOUNDED_SORTS, 1.5, memory_mib=256),
    Row("sort-linux-256M", "sort", "linux_source", BOUNDED_SORTS, 1.5, memory_mib=256),
    Row("join", "reduce-join", "join_tables", ("DuckDB",), 1, is_ordered=False),
    Row(
        "map-join", "map-join", "join_tables", ("DuckDB",), 1, work="reduce-join", is_ordered=False
    ),
    Row("sessionize", "sessionize", "web_log", ("DuckDB",), 1),
    Row("inverted-index", "inverted-index", "documents", ("DuckDB",), 1),
    Row("combiner", "top-scores", "scores", ("DuckDB",), 1),
    Row("group-csv", "sales-totals", "sales/sales.csv", FRAMES, 1),
    Row("group-csv-quoted", "sales-totals", "sales/quoted.csv", FRAMES, 1),
    Row("group-jsonl", "sales-totals", "sales/sales.jsonl", FRAMES, 1),
    Row("group-parquet", "sales-totals", "sales/sales.parquet", FRAMES, 0.5),
    Row("wordcount-gzip", "wordcount", "compressed_text/text.gz", FRAMES, 1.5),
    Row("wordcount-zstd", "wordcount", "compressed_text/text.zst", FRAMES, 1.5),
]

SCALING = [
    Row("sort-1x-256M", "sort", "random_lines", (), memory_mib=256),
    Row("sort-10x-256M", "sort", "random_lines_10x", (), memory_mib=256),
]
