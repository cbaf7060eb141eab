"""Write mrwasm jobs in Python.

A job is a file with a subclass of `Step`, whose methods are generators:

    class WordCount(Step):
        fold = "sum"

        def mapper(self, line: str) -> Pairs[str, int]:
            for word in words(line):
                yield word, 1

This package also imports in an ordinary Python, so that a job's methods can be unit-tested.
"""

from .annotations import Desc, Pairs, Rows
from .context import count, origin, parameter
from .step import Output, Step, read_only, reads
from .words import words

__all__ = [
    "Desc",
    "Output",
    "Pairs",
    "Rows",
    "Step",
    "count",
    "origin",
    "parameter",
    "read_only",
    "reads",
    "words",
]
