"""Usage: inputs.py NAME. Makes an input: from a fixed seed, or from one of Debian's packages."""

import gzip
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from launch import tool_variables
from paths import FOLDER

MB = 1_000_000

# The peers read lines through CSV readers, so real text loses the bytes that those would misread.
CONTROL_BYTES = bytes(byte for byte in range(32) if byte not in b"\t\n")

Input = Callable[[], Path]
INPUTS: dict[str, Input] = {}


def kept(write: Callable[[Path], None]) -> Input:
    """Makes an input on first use, and keeps it under the function's name."""

    def path() -> Path:
        target = FOLDER / write.__name__
        if not target.exists():
            print(f"making {target.name}", file=sys.stderr)
            FOLDER.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=FOLDER) as unfinished:
                write(Path(unfinished, "input"))
                Path(unfinished, "input").rename(target)
        return target

    INPUTS[write.__name__] = path
    return path


@cache
def vocabulary() -> pl.Series:
    """A million random words, commonest first. As in English, the common ones are shorter."""
    random = np.random.default_rng(1)
    ranks = np.arange(1, 1_000_001)
    lengths = np.clip(random.normal(2.2 + 0.45 * np.log(ranks), 1.6), 1, 20).astype(int)
    letters = random.integers(97, 123, (len(ranks), 20), dtype=np.uint8)
    return pl.Series([row[:length].tobytes().decode() for row, length in zip(letters, lengths)])


def zipf(random: np.random.Generator, distinct: int, count: int) -> NDArray[np.int64]:
    """Numbers below `distinct`, each about as likely as one over its rank."""
    return np.array(np.exp(random.random(count) * np.log(distinct + 1)) - 1, dtype=np.int64)


def zipf_lines(random: np.random.Generator, lines: int) -> bytes:
    lengths = random.integers(4, 21, lines)
    words = vocabulary().gather(zipf(random, len(vocabulary()), int(lengths.sum())))
    frame = pl.DataFrame({"line": np.repeat(np.arange(lines), lengths), "word": words})
    joined = frame.group_by("line", maintain_order=True).agg(pl.col("word").str.join(" "))
    return ("\n".join(joined["word"]) + "\n").encode()


@kept
def three_lines(path: Path) -> None:
    path.write_text("hello world\nhello hadoop\nhello mapreduce\n")


@kept
def zipf_text(path: Path) -> None:
    random = np.random.default_rng(2)
    with path.open("wb") as file:
        while file.tell() < 400 * MB:
            file.write(zipf_lines(random, 50_000))


@kept
def documents(path: Path) -> None:
    random = np.random.default_rng(3)
    path.mkdir()
    for number in range(1000):
        (path / f"{number:04}.txt").write_bytes(zipf_lines(random, 1500))


def write_random_lines(
    path: Path, millions: int, shape: Callable[[NDArray[np.uint8]], None]
) -> None:
    """Lines of 99 random printable characters, which `shape` may change a million at a time."""
    random = np.random.default_rng(4)
    with path.open("wb") as file:
        for _ in range(millions):
            lines = random.integers(33, 127, (1_000_000, 100), dtype=np.uint8)
            shape(lines)
            lines[:, 99] = ord("\n")
            file.write(lines.tobytes())


@kept
def random_lines(path: Path) -> None:
    write_random_lines(path, 10, lambda _: None)


@kept
def random_lines_10x(path: Path) -> None:
    write_random_lines(path, 100, lambda _: None)


@kept
def shared_prefix_lines(path: Path) -> None:
    write_random_lines(path, 10, lambda lines: lines[:, :80].fill(ord("p")))


@kept
def equal_lines(path: Path) -> None:
    write_random_lines(path, 10, lambda lines: lines.fill(ord("e")))


@kept
def sorted_lines(path: Path) -> None:
    subprocess.run(["sort", "-o", path, random_lines()], env={"LC_ALL": "C"}, check=True)


def unpack_debian(package: str, into: Path) -> None:
    if not shutil.which("apt-get"):
        raise SystemExit(f"real text comes from Debian's {package}, which needs apt-get")
    subprocess.run(["apt-get", "update", "-qq"], check=False)  # Only root can; others' lists do.
    if package == "linux-source":
        depends = subprocess.check_output(["apt-cache", "depends", package], text=True)
        package = depends.split("Depends:")[1].split()[0]
    subprocess.run(["apt-get", "download", "-qq", package], cwd=into, check=True)
    subprocess.run(["dpkg-deb", "--extract", next(into.glob("*.deb")), into], check=True)


def as_clean_text(data: bytes) -> bytes:
    text = data.decode("utf-8-sig", errors="ignore").encode().translate(None, CONTROL_BYTES)
    return text if text.endswith(b"\n") or not text else text + b"\n"


def linux_files(scratch: Path) -> Iterator[bytes]:
    unpack_debian("linux-source", scratch)
    with tarfile.open(next(scratch.glob("usr/src/linux-source-*.tar.xz")), "r|xz") as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield as_clean_text(file.read())


@kept
def linux_source(path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(linux_files(path.parent))


@kept
def linux_archive(path: Path) -> None:
    """Some 80,000 files. They are stored, not deflated, so that the archive itself is 1.4 GB."""
    unpack_debian("linux-source", path.parent)
    path.mkdir()
    packed = next(path.parent.glob("usr/src/linux-source-*.tar.xz"))
    with lzma.open(packed) as tar, gzip.open(path / "linux.tar.gz", "wb", compresslevel=0) as copy:
        shutil.copyfileobj(tar, copy)


@kept
def linux_source_400mb(path: Path) -> None:
    with linux_source().open("rb") as source:
        path.write_bytes(source.read(400 * MB) + source.readline())


@kept
def dictionary_10x(path: Path) -> None:
    unpack_debian("dict-gcide", path.parent)
    text = gzip.decompress((path.parent / "usr/share/dictd/gcide.dict.dz").read_bytes())
    path.write_bytes(as_clean_text(text) * 10)


def write_columns(path: Path, *columns: pl.Series) -> None:
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    frame.write_csv(path, separator=" ", include_header=False, quote_style="never")


@kept
def join_tables(path: Path) -> None:
    random = np.random.default_rng(5)
    path.mkdir()
    ids = pl.Series(random.permutation(1_000_000))
    write_columns(path / "addresses", ids, "city-" + vocabulary())
    names = "factory-" + pl.Series(np.arange(10_000_000)).cast(pl.String)
    write_columns(path / "factories", names, pl.Series(random.integers(0, len(ids), len(names))))


@kept
def web_log(path: Path) -> None:
    """Ten million requests in a day, roughly in time order, from half a million visitors."""
    random = np.random.default_rng(6)
    count = 10_000_000
    seconds = 1_767_225_600 + np.arange(count) * 86_400 // count + random.integers(0, 60, count)
    times = pl.from_epoch(pl.Series(seconds)).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    visitors = "v" + pl.Series(zipf(random, 500_000, count)).cast(pl.String)
    pages = "/wiki/" + vocabulary().gather(zipf(random, 100_000, count))
    log = pl.DataFrame({"time": times, "visitor": visitors, "page": pages})
    # SQL leaves the order of a visitor's requests within a second open, so there are no such ties.
    write_columns(path, *log.unique(["time", "visitor"], keep="first", maintain_order=True))


@kept
def scores(path: Path) -> None:
    random = np.random.default_rng(7)
    games = "game-" + pl.Series(zipf(random, 100_000, 30_000_000)).cast(pl.String)
    write_columns(path, games, pl.Series(random.integers(0, 1_000_000, len(games))))


def sales_table(count: int) -> pl.DataFrame:
    """Prices are in quarters, so that their sums are exact in any order. A tenth of the notes
    need quotes."""
    random = np.random.default_rng(8)

    def words(distinct: int) -> pl.Series:
        return vocabulary().gather(zipf(random, distinct, count))

    seconds = 1_767_225_600 + random.integers(0, 365 * 86_400, count)
    joints = pl.Series([", ", " "]).gather(np.minimum(random.integers(0, 10, count), 1))
    columns = {
        "id": np.arange(count),
        "time": pl.from_epoch(pl.Series(seconds)).dt.strftime("%Y-%m-%d %H:%M:%S"),
        "city": words(20_000) + "ton",
        "product": "sku-" + words(500_000),
        "units": random.integers(1, 20, count),
        "unit_price": random.integers(1, 40_000, count) / 4,
        "note": words(50_000) + joints + words(50_000) + " " + words(50_000),
    }
    return pl.DataFrame(columns)


@kept
def sales(path: Path) -> None:
    path.mkdir()
    table = sales_table(10_000_000)
    table.write_csv(path / "sales.csv")
    table.write_csv(path / "quoted.csv", quote_style="always")
    table.write_ndjson(path / "sales.jsonl")
    table.write_parquet(path / "sales.parquet", compression="snappy")


@kept
def half_of_sales(path: Path) -> None:
    path.mkdir()
    sales_table(5_000_000).write_csv(path / "sales.csv")


@kept
def compressed_text(path: Path) -> None:
    """Each is one stream, as its usual tool writes it."""
    path.mkdir()
    for tool, suffix in [("gzip", "gz"), ("zstd", "zst"), ("bzip2", "bz2")]:
        with zipf_text().open("rb") as text, (path / f"text.{suffix}").open("wb") as file:
            environment = os.environ | tool_variables()
            subprocess.run([tool], stdin=text, stdout=file, env=environment, check=True)


@kept
def small_files(path: Path) -> None:
    """Of twenty lines, or about a kilobyte."""
    random = np.random.default_rng(9)
    lines = zipf_lines(random, 2_000_000).splitlines(keepends=True)
    path.mkdir()
    for number in range(100_000):
        (path / f"{number:06}.txt").write_bytes(b"".join(lines[20 * number : 20 * number + 20]))


if __name__ == "__main__":
    INPUTS[sys.argv[1]]()
