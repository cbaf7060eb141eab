"""Times whole processes, with stdout redirected to a file."""

import hashlib
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from paths import FOLDER
from rows import Command

OUTPUT = FOLDER / "output"
ENVIRONMENT = {**os.environ, "LC_ALL": "C", "MRWASM_HOME": str(FOLDER / "home")}


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float


def time_once(command: Command, pause: float = 0) -> Timing:
    """Leaves the command's output in OUTPUT."""
    OUTPUT.unlink(missing_ok=True)
    os.sync()  # So that no run pays for writing back what the one before it left.
    time.sleep(pause)
    with OUTPUT.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=subprocess.PIPE, cwd=FOLDER, env=ENVIRONMENT
        )
        assert process.stderr
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.decode()}")
    return Timing(seconds, usage.ru_maxrss * 1024 / 1e6)


def summarise(timings: list[Timing]) -> Timing:
    """The median time, and the highest peak."""
    return Timing(
        statistics.median(it.seconds for it in timings), max(it.peak_mb for it in timings)
    )


def digest(path: Path, *, is_ordered: bool = True) -> str:
    if not is_ordered:
        subprocess.run(["sort", "-o", path, path], env=ENVIRONMENT, check=True)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
