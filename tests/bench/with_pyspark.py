"""Usage: with_pyspark.py INPUT. Counts words with RDDs on every core, and leaves them unsorted."""

import os
import sys
from operator import add

from pyspark import SparkContext


def main(path: str) -> None:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_SUBMIT_ARGS"] = "--driver-memory 4g -c spark.ui.enabled=false pyspark-shell"
    with SparkContext("local[*]") as spark:
        words = spark.textFile(path).flatMap(str.split)
        counts = words.map(lambda word: (word, 1)).reduceByKey(add)
        sys.stdout.writelines(f"{word}\t{count}\n" for word, count in counts.collect())


if __name__ == "__main__":
    main(sys.argv[1])
