"""Gathers the rows that a role yields, and sends them to the host in batches."""

import reprlib
from collections.abc import Iterator
from itertools import islice
from types import GeneratorType
from typing import Any, NoReturn

from wit_world.imports import context, output, types

from .errors import explain
from .roles import Role
from .shapes import Leaf, Shape

BATCH_BYTES = 128 << 10
MAX_BATCH_ROWS = 8192
# One record's rows are held back up to this many batches, so that an error can still drop them.
HELD_BATCHES = 16
# CPython counts this far without allocating, which shows when it is done for each row.
SMALL_INTS = 256

type Rows = GeneratorType[Any, None, None]


class Outbox:
    def __init__(self, role: Role) -> None:
        self.keys: list[Any] = []
        self.values: list[Any] = []
        self.key_shape, self.value_shape = role.result.key, role.result.value
        self.gather = self.gather_pairs if self.value_shape else self.gather_keys
        # Then a string of two characters, or of two bytes, could pass for a pair.
        self.is_ambiguous = is_same_column(self.key_shape, self.value_shape)
        self.named = [(output.rows, shape) for output, shape in role.outputs.values()]
        self.named_settled = [0] * len(self.named)
        # It follows the size of the rows, which is known only once some have been sent.
        self.batch_rows = 16
        self.checks_each_row = False

    def take(self, rows: Rows) -> None:
        """Takes one record's rows. If that raises, none of them are kept."""
        settled = len(self.keys)
        source: Iterator[Any] = self.checked(rows) if self.checks_each_row else rows
        if self.is_ambiguous:
            source = map(as_pair, source)
        try:
            has_more = self.gather(source, settled + HELD_BATCHES * self.batch_rows)
        except Exception as error:
            if rows.gi_suspended:  # So the fault is in what it yielded.
                abort(explain(error, rows.gi_frame))
            self.take_back(settled)
            raise
        if has_more:
            self.take_rest(source)
        if len(self.keys) >= self.batch_rows:
            self.send()
        elif self.named:
            self.named_settled = [len(named) for named, _ in self.named]
            if max(self.named_settled) >= self.batch_rows:
                self.send()

    def gather_pairs(self, rows: Iterator[Any], most: int) -> bool:
        """Returns whether it stopped at `most`."""
        keys, values = self.keys, self.values
        while (room := most - len(keys)) > 0:
            left = min(room, SMALL_INTS)
            for key, value in rows:
                keys.append(key)
                values.append(value)
                left -= 1
                if not left:
                    break
            else:
                return False
        return True

    def gather_keys(self, rows: Iterator[Any], most: int) -> bool:
        self.keys.extend(islice(rows, most - len(self.keys)))
        return len(self.keys) >= most

    def take_back(self, settled: int) -> None:
        del self.keys[settled:], self.values[settled:]
        for (named, _), length in zip(self.named, self.named_settled, strict=True):
            del named[length:]

    def take_rest(self, rows: Iterator[Any]) -> None:
        """From here on, the record's rows cannot be taken back."""
        try:
            self.send()
            while self.gather(rows, self.batch_rows):
                self.send()
        except Exception as error:
            abort(explain(error))

    def checked(self, rows: Iterator[Any]) -> Iterator[Any]:
        """Slow, but it finds a wrong value while the job is still at the line that yields it."""
        for row in islice(rows, MAX_BATCH_ROWS):
            key, value = as_pair(row) if self.value_shape else (row, None)
            self.to_batch([key], [value])
            yield row
        yield from rows

    def to_batch(self, keys: list[Any], values: list[Any]) -> list[types.Column]:
        batch = self.key_shape.write(keys)
        return batch + self.value_shape.write(values) if self.value_shape else batch

    def send(self) -> None:
        """After a wrong value here, the host replays the input a record at a time."""
        rows, size = len(self.keys), 0
        try:
            if self.keys:
                output.emit(batch := self.to_batch(self.keys, self.values))
                size += size_of(batch)
            for index, (named, shape) in enumerate(self.named):
                if named:
                    output.emit_to(index, batch := shape.write(named))
                    rows, size = rows + len(named), size + size_of(batch)
        except Exception as error:
            abort(explain(error))
        self.named_settled = [0] * len(self.named)
        self.take_back(0)
        if rows:
            fitting = 1 + BATCH_BYTES * rows // (1 + size)
            self.batch_rows = min(fitting, 2 * self.batch_rows, MAX_BATCH_ROWS)


def is_same_column(key: Shape, value: Shape | None) -> bool:
    return isinstance(key, Leaf) and isinstance(value, Leaf) and key.type is value.type


def as_pair(row: Any) -> tuple[Any, Any]:
    try:
        if not isinstance(row, (str, bytes)):
            key, value = row
            return key, value
    except TypeError, ValueError:
        pass
    raise TypeError(f"expected a pair of key and value, not {reprlib.repr(row)}")


def size_of(batch: list[types.Column]) -> int:
    size = 0
    for column in batch:
        if isinstance(column.values, types.Values_Joined):
            size += len(column.values.value)
        elif isinstance(column.values, types.Values_Strings):
            size += sum(map(len, column.values.value))
    return size


def abort(message: str) -> NoReturn:
    context.abort(message)
    raise AssertionError("the host does not return from that")
