"""Usage: with_polars.py WORK INPUT. Writes what the job called WORK does to stdout."""

import sys
from collections.abc import Callable

import polars as pl


def count_words(lines: pl.LazyFrame, line: pl.Expr) -> pl.LazyFrame:
    words = lines.select(word=line.str.split(" ")).explode("word").filter(pl.col("word") != "")
    return words.group_by("word").len().sort("word")


def total_sales(path: str) -> pl.LazyFrame:
    scan: dict[str, Callable[[str], pl.LazyFrame]]
    scan = {"csv": pl.scan_csv, "jsonl": pl.scan_ndjson, "parquet": pl.scan_parquet}
    cities = scan[path.rpartition(".")[2]](path).group_by("city")
    revenue = (pl.col("units") * pl.col("unit_price")).sum()
    return cities.agg(pl.len(), pl.col("units").sum(), revenue=revenue).sort("city")


def main(work: str, path: str) -> None:
    lines, line = pl.scan_lines(path, name="line"), pl.col("line")
    queries = {
        "wordcount": lambda: count_words(lines, line),
        "wordcount-with-tabs": lambda: count_words(
            lines, line.str.replace_all("\t", " ", literal=True)
        ),
        "sort": lambda: lines.sort("line"),
        "sales-totals": lambda: total_sales(path),
    }
    rows = queries[work]()
    rows.sink_csv("/dev/stdout", separator="\t", include_header=False, quote_style="never")


if __name__ == "__main__":
    main(*sys.argv[1:])
