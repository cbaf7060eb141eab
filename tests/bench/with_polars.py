"""Usage: with_polars.py WORK INPUT. Writes what the job called WORK does to stdout."""

import sys

import polars as pl


def count_words(lines: pl.LazyFrame, line: pl.Expr) -> pl.LazyFrame:
    words = lines.select(word=line.str.split(" ")).explode("word").filter(pl.col("word") != "")
    return words.group_by("word").len().sort("word")


def main(work: str, path: str) -> None:
    lines, line = pl.scan_lines(path, name="line"), pl.col("line")
    queries = {
        "wordcount": count_words(lines, line),
        "wordcount-with-tabs": count_words(lines, line.str.replace_all("\t", " ", literal=True)),
        "sort": lines.sort("line"),
    }
    queries[work].sink_csv("/dev/stdout", separator="\t", include_header=False, quote_style="never")


if __name__ == "__main__":
    main(*sys.argv[1:])
