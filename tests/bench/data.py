"""The measurements of formats, codecs, storage and databases."""

import shutil
import sys
from pathlib import Path

from launch import hdfs, postgres, s3, s3_variables, started, tool_variables
from paths import FOLDER, HERE, ROOT
from races import race, verdict
from rows import BINARY, MRWASM, Command, input_path, run
from timing import ENVIRONMENT, time_once

MIN_BZIP2_GAIN = 1.7
MAX_OVER_PSQL = 1.3
MAX_OVER_CAT = 3


def bzip2_threads(runs: int) -> None:
    text = f"{input_path('compressed_text')}/text.bz2"
    commands = {it: run("wordcount", "--input", text, "--threads", it) for it in "12"}
    one, two = (it.seconds for it in race(commands, runs).values())
    print(
        f"{one:.2f} s on one thread and {two:.2f} s on two: {one / two:.2f}x "
        f"({MIN_BZIP2_GAIN}x {verdict(one / two >= MIN_BZIP2_GAIN)})"
    )


def small_files(runs: int) -> None:
    """Both pass on every line, in order."""
    folder = input_path("small_files")
    cat = ["sh", "-c", f"cd {folder} && printf '%s\\0' * | xargs -0 cat"]
    timings = race({MRWASM: run("grep", "-Dpattern=", "--input", folder), "cat": cat}, runs)
    ours, theirs = (it.seconds for it in timings.values())
    print(
        f"{ours:.2f} s against cat's {theirs:.2f} s: {ours / theirs:.2f}x its time "
        f"({MAX_OVER_CAT}x {verdict(ours / theirs < MAX_OVER_CAT)})"
    )


def load_postgres(runs: int) -> None:
    """Each makes the table anew, and then prints a checksum of it, which is not timed."""
    rows = f"{input_path('half_of_sales')}/sales.csv"
    columns = (
        "id bigint, time text, city text, product text, units bigint, unit_price float8, note text"
    )
    checksum = "select count(*), sum(hashtext(sales::text)) from sales"
    with started(postgres) as variables:
        ENVIRONMENT.update(tool_variables())
        url = variables["TEST_POSTGRES"]
        psql = ["psql", url, "--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1"]
        commands = {
            MRWASM: [*probe("sales"), "--input", rows, "--output", url, "--table", "sales"],
            "psql": [*psql, "-c", f"\\copy sales from {rows} csv header"],
        }
        reset = f"drop table if exists sales; create table sales ({columns})"
        before, after = [*psql, "-c", reset, "-c", "checkpoint"], [*psql, "-c", checksum]
        ours, theirs = (
            it.seconds for it in race(commands, runs, before=before, after=after).values()
        )
    print(
        f"{ours:.2f} s against psql's {theirs:.2f} s: {ours / theirs:.2f}x its time "
        f"({MAX_OVER_PSQL}x {verdict(ours / theirs <= MAX_OVER_PSQL)})"
    )


def probe(job: str) -> Command:
    return [BINARY, "run", str(ROOT / "target/test-guests/guest-probe.wasm"), f"-Djob={job}"]


def conversions(runs: int) -> None:
    """DuckDB reads each result back, and prints a checksum of it, which is not timed."""
    rows, out = f"{input_path('half_of_sales')}/sales.csv", "converted"
    duckdb = [sys.executable, str(HERE / "convert_with_duckdb.py")]
    for suffix, flags in [
        ("csv", ["--output-format=csv"]),
        ("csv.gz", ["--output-format=csv", "--compress=gzip"]),
        ("jsonl", ["--output-format=jsonl"]),
        ("parquet", ["--output-format=parquet"]),
    ]:
        commands = {
            MRWASM: [*probe("sales"), "--input", rows, "--output", out, *flags],
            "DuckDB": [*duckdb, rows, f"{out}/all.{suffix}"],
        }
        timings = race(
            commands, runs, before=["rm", "-rf", out], after=[*duckdb, f"{out}/*.{suffix}"]
        )
        ours, theirs = (it.seconds for it in timings.values())
        print(f"to {suffix}: {ours:.2f} s against DuckDB's {theirs:.2f} s: {theirs / ours:.1f}x")
    shutil.rmtree(FOLDER / out)


def remote(runs: int) -> None:
    """The servers share the machine's cores with the job."""
    with started(s3) as store, started(hdfs) as cluster:
        ENVIRONMENT.update(s3_variables(store["TEST_S3"]))
        for job, path in [
            ("wordcount", input_path("zipf_text")),
            ("sales-totals", Path(input_path("sales"), "sales.parquet")),
        ]:
            places = {
                "local": str(path),
                "S3": f"s3://tests/{path.name}",
                "HDFS": f"{cluster['TEST_HDFS']}/{path.name}",
            }
            for place in [places["S3"], places["HDFS"]]:
                time_once([BINARY, "fs", "put", str(path), place])
            timings = race({name: run(job, "--input", it) for name, it in places.items()}, runs)
            print(
                f"{job}:", ", ".join(f"{name} {it.seconds:.2f} s" for name, it in timings.items())
            )
