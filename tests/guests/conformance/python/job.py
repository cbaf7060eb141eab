"""The reference jobs of ../src/lib.rs. `-D job=` chooses one."""

import os
import random
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mrwasm import (
    Desc,
    Output,
    Pairs,
    Rows,
    Step,
    count,
    origin,
    parameter,
    read_only,
    reads,
    words,
)


class Value(NamedTuple):
    data: bytes
    number: float | None
    flag: bool


Key = tuple[int | None, Desc[str | None]]


class Kinds(Step):
    columns = "int", "text", "bytes", "float", "bool"

    def mapper(self, line: str) -> Pairs[Key, Value]:
        whole, text, data, number, flag = line.split("|")
        key = None if whole == "-" else int(whole), None if text == "-" else text
        real = None if number == "-" else float(number)
        yield key, Value(data.encode() + b"\x00\xff", real, flag == "true")

    def reducer(self, key: Key, values: Iterator[Value]) -> Pairs[Key, Value]:
        for value in values:
            yield key, Value(value.data, value.number, value.flag)


class Folds(Step):
    columns = "key", "sum", "min", "max", "first"
    fold = "sum", "min", "max", "first"

    def mapper(self, line: str) -> Pairs[str, tuple[int, int, float, str]]:
        key, _, text = line.partition(" ")
        yield key, (int(text), int(text), int(text) / 2, text)


class CopyText(Step):
    columns = ("line",)

    def mapper(self, line: str) -> Rows[str]:
        yield line


class Distinct(CopyText):
    fold = "first"


class SecondarySort(Step):
    columns = "key", "number", "line"
    secondary_sort = True

    def mapper(self, line: str) -> Pairs[tuple[str, Desc[int]], str]:
        key, _, number = line.partition(" ")
        yield (key, int(number)), line

    def reducer(self, key: str, rows: Iterator[tuple[int, str]]) -> Pairs[str, tuple[int, str]]:
        for row in islice(rows, parameter("most", int, 2**30)):
            yield key, row


class EachWord(Step):
    def mapper(self, line: str) -> Pairs[str, int]:
        for word in words(line):
            yield word, 1


class Lend(Step):
    columns = "word", "count"

    def reducer(self, word: str, counts: Iterator[int]) -> Pairs[str, int]:
        yield word, sum(counts)

    def partitioner(self, word: str, parts: int) -> int:
        return parts - 1 if "a" <= word[0] <= "m" else 0


class EveryRole(EachWord, Lend):
    combiner = Lend.reducer


class Count(EachWord):
    name = "count"
    fold = "sum"


class Tally(Step):
    name = "tally"
    columns = "count", "words"

    def mapper(self, word: str, times: int) -> Pairs[Desc[int], str]:
        yield times, word

    def reducer(self, times: int, words: Iterator[str]) -> Pairs[int, int]:
        yield times, sum(1 for _ in words)


class Hooks(EachWord):
    columns = "word", "total"

    def mapper_init(self) -> None:
        self.lines = 0

    def mapper(self, line: str) -> Pairs[str, int]:
        self.lines += 1
        return super().mapper(line)

    def mapper_final(self) -> Pairs[str, int]:
        yield "(lines)", self.lines

    def reducer_init(self) -> None:
        self.total = 0

    def reducer(self, word: str, counts: Iterator[int]) -> Pairs[str, int]:
        self.total += sum(counts)
        yield word, self.total

    def reducer_final(self) -> Pairs[str, int]:
        yield "(total)", self.total


class Context(Step):
    columns = "file", "offset", "line"

    def mapper(self, line: str) -> Pairs[tuple[str, int], str]:
        print("saw", line)
        count("lines")
        yield origin(), prefix + line


class Join(Step):
    columns = "key", "left", "right"
    unmatched = Output[str](str)

    @reads("left")
    def left(self, line: str) -> Pairs[str, tuple[bool, str]]:
        key, _, value = line.partition(" ")
        yield key, (False, value)

    @reads("right")
    def right(self, line: str) -> Pairs[str, tuple[bool, str]]:
        key, _, value = line.partition(" ")
        yield key, (True, value)

    def reducer(self, key: str, values: Iterator[tuple[bool, str]]) -> Pairs[str, tuple[str, str]]:
        sides: tuple[list[str], list[str]] = [], []
        for is_right, value in values:
            sides[is_right].append(value)
        if not all(sides):
            self.unmatched.emit(key)
        yield from ((key, (left, right)) for left in sides[0] for right in sides[1])


class SideFiles(Step):
    columns = "names", "text"

    @read_only
    def mapper_init(self) -> None:
        self.names = " ".join(sorted(os.listdir("/cache")))

    def mapper(self, path: str) -> Pairs[str, str]:
        with open(path, newline="") as file:
            yield self.names, file.read()


class Errors(Step):
    columns = "line", "count"

    def mapper(self, line: str) -> Pairs[str, int]:
        yield line, 1
        if line == "bad":
            raise ValueError("a bad line")

    def reducer(self, key: str, counts: Iterator[int]) -> Pairs[str, int]:
        yield key, sum(counts)
        if key == "worse":
            raise ValueError("a bad key")


class FanOut(Step):
    columns = ("number",)

    def mapper(self, line: str) -> Rows[int]:
        yield from range(int(line))


class CopyBytes(Step):
    columns = ("line",)

    def mapper(self, line: bytes) -> Rows[bytes]:
        yield line


class Columns(Step):
    columns = "units_sold", "other_columns"

    def mapper(self, units_sold: int | None, other_columns: str) -> Pairs[int | None, str]:
        yield None if units_sold is None else 2 * units_sold, other_columns


class Random(Step):
    columns = ("number",)

    def mapper(self, line: str) -> Rows[int]:
        yield random.getrandbits(63)


class Crash(CopyText):
    def mapper(self, line: str) -> Rows[str]:
        if line == "boom":
            raise SystemExit(line)
        yield line


class WrongType(Step):
    def mapper(self, line: str) -> Rows[int]:
        yield line if line == "boom" else 1


class TooBig(Step):
    def mapper(self, line: str) -> Rows[int]:
        yield 2**63 if line == "boom" else 2**63 - 1


job = parameter("job")
prefix = parameter("prefix") if job == "context" else ""
steps = [Count, Tally] if job == "steps" else [globals()[job.title().replace("-", "")]]
