"""Hadoop in local mode, from Maven. It needs `mvn` and a JDK, 17 or later."""

import subprocess
from pathlib import Path

from paths import FOLDER, HERE

SOURCE = HERE / "hadoop_job"
BUILD = FOLDER / "hadoop"


def word_count(path: Path) -> list[str]:
    classpath = f"{BUILD}:{BUILD}/*"
    if not (BUILD / "WordCount.class").exists():
        fetch = ["mvn", "-q", "dependency:copy-dependencies", f"-DoutputDirectory={BUILD}"]
        subprocess.run(fetch, cwd=SOURCE, check=True)
        build = ["javac", "-cp", classpath, "-d", str(BUILD), "WordCount.java"]
        subprocess.run(build, cwd=SOURCE, check=True)
    return ["java", "-cp", classpath, "WordCount", str(path)]
