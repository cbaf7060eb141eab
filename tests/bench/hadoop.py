"""Hadoop in local mode, from the jars that `make bench` fetches."""

import os
import shlex
from pathlib import Path

from paths import ROOT

JAVA = ["java", "-Xmx4g", "-cp", f"{ROOT}/target/tools/hadoop:{ROOT}/target/tools/hadoop/*"]


def word_count(path: Path) -> list[str]:
    return [*JAVA, "WordCount", str(path)]


def streaming(flags: list[str]) -> list[str]:
    """On every core, with room to sort, and with its output then on stdout."""
    job = [
        *JAVA,
        "org.apache.hadoop.streaming.HadoopStreaming",
        f"-Dmapreduce.local.map.tasks.maximum={os.cpu_count()}",
        "-Dmapreduce.task.io.sort.mb=512",
        "-Dmapreduce.client.completion.pollinterval=100",
        *flags,
    ]
    return ["sh", "-c", f"rm -rf parts; {shlex.join(job)} -output parts >&2 && cat parts/part-*"]
