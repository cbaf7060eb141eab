"""Gathers the rows that a role yields, and sends them to the host in batches."""

import reprlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from types import GeneratorType
from typing import Any

from wit_world.imports import output, types

from mrwasm import Output

from .errors import TaskFailure, explain, refuse_output
from .roles import Role
from .shapes import Leaf, Shape

BATCH_BYTES = 128 << 10
MAX_BATCH_BYTES = 4 << 20
MAX_BATCH_ROWS = 8192
# One record's rows are held back up to this many batches, so that an error can still drop them.
HELD_BATCHES = 16
# CPython counts this far without allocating, which shows when it is done for each row.
SMALL_INTS = 256

type Yielding = GeneratorType[Any, None, None]


class Pending:
    """One output's unsent rows, as a list for each shape."""

    def __init__(self, shapes: list[Shape], emit: Callable[[list[types.Column]], None]) -> None:
        self.shapes, self.emit = shapes, emit
        self.lists: list[list[Any]] = [[] for _ in shapes]
        self.first = self.lists[0]
        # Those before this came from records that have ended well.
        self.settled = 0
        # It follows the size of the rows, which is known only once some have been sent.
        self.batch_rows = 16

    def to_batch(self, lists: list[list[Any]]) -> list[types.Column]:
        written = (shape.write(it) for shape, it in zip(self.shapes, lists, strict=True))
        return [column for columns in written for column in columns]

    def settle(self) -> None:
        if len(self.first) >= self.batch_rows:
            self.send()
        self.settled = len(self.first)

    def take_back(self) -> None:
        for values in self.lists:
            del values[self.settled :]

    def send(self) -> None:
        """After a wrong value here, the host replays the input a record at a time."""
        if not (rows := len(self.first)):
            return
        try:
            size = self.send_in_pieces(self.lists)
        except Exception as error:
            raise TaskFailure(explain(error)) from None
        self.settled = 0
        self.take_back()
        self.batch_rows = min(rows_that_fit(rows, size), 2 * self.batch_rows, MAX_BATCH_ROWS)

    def send_in_pieces(self, lists: list[list[Any]]) -> int:
        """Rows can be far larger than those that set `batch_rows`. Returns their size."""
        batch = self.to_batch(lists)
        rows, size = len(lists[0]), size_of(batch)
        if size <= MAX_BATCH_BYTES or rows == 1:
            self.emit(batch)
            return size
        del batch
        step = rows_that_fit(rows, size)
        for start in range(0, rows, step):
            self.send_in_pieces([values[start : start + step] for values in lists])
        return size


class Outbox:
    def __init__(self, role: Role) -> None:
        key, value = role.result.key, role.result.value
        self.main = Pending(role.result.parts, output.emit)
        self.named = {
            it: Pending([shape], partial(output.emit_to, index))
            for index, (it, shape) in enumerate(role.outputs.values())
        }
        self.all = [self.main, *self.named.values()]
        self.has_pairs = value is not None
        self.gather = self.gather_pairs if self.has_pairs else self.gather_keys
        # Then a string of two characters, or a dict of two keys, could pass for a pair.
        self.is_ambiguous = is_same_column(key, value)
        self.checks_each_row = False
        self.can_take_back = True

    def take(self, rows: Yielding) -> None:
        """Takes one record's rows. If that raises an `Exception`, none of them are kept."""
        main = self.main
        source: Iterator[Any] = self.checked(rows) if self.checks_each_row else rows
        if self.is_ambiguous:
            source = map(as_pair, source)
        main.settled, self.can_take_back = len(main.first), True
        try:
            while self.gather(source, HELD_BATCHES * main.batch_rows):
                self.can_take_back = False
                main.send()
        except Exception as error:
            if rows.gi_suspended:  # So the fault is in what it yielded.
                raise TaskFailure(explain(error, rows.gi_frame)) from None
            if not self.can_take_back:
                raise TaskFailure(explain(error)) from None
            for pending in self.all:
                pending.take_back()
            raise
        if self.named or len(main.first) >= main.batch_rows:
            for pending in self.all:
                pending.settle()

    def gather_pairs(self, rows: Iterator[Any], most: int) -> bool:
        """Returns whether it stopped at `most`."""
        keys, values = self.main.lists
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
        keys = self.main.first
        keys.extend(islice(rows, most - len(keys)))
        return len(keys) >= most

    def checked(self, rows: Iterator[Any]) -> Iterator[Any]:
        """Slow, but it finds a wrong value while the job is still at the line that yields it."""
        for row in islice(rows, MAX_BATCH_ROWS):
            self.main.to_batch([[it] for it in as_pair(row)] if self.has_pairs else [[row]])
            yield row
        yield from rows

    def emit_to(self, named: Output[Any], row: Any) -> None:
        if not (pending := self.named.get(named)):
            refuse_output(named, row)
        if self.checks_each_row:
            pending.to_batch([[row]])
        pending.first.append(row)
        if len(pending.first) >= HELD_BATCHES * pending.batch_rows:
            self.can_take_back = False
            pending.send()

    def send(self) -> None:
        for pending in self.all:
            pending.send()


def is_same_column(key: Shape, value: Shape | None) -> bool:
    return isinstance(key, Leaf) and isinstance(value, Leaf) and key.type is value.type


def as_pair(row: Any) -> Any:
    if isinstance(row, (tuple, list)) and len(row) == 2:
        return row
    raise TypeError(f"expected a pair of key and value, not {reprlib.repr(row)}")


def rows_that_fit(rows: int, size: int) -> int:
    return 1 + BATCH_BYTES * rows // (1 + size)


def size_of(batch: list[types.Column]) -> int:
    size = 0
    for column in batch:
        if isinstance(column.values, types.Values_Joined):
            size += len(column.values.value)
        elif isinstance(column.values, types.Values_Strings):
            size += sum(map(len, column.values.value))
    return size
