"""Gathers the rows that a role yields, and sends them to the host in batches."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

from wit_world.imports import context, output, types

from .errors import explain
from .roles import Role
from .shapes import Shape

BATCH_BYTES = 128 << 10
MAX_BATCH_ROWS = 4096
# One record's rows are held back up to this many batches, so that an error can still drop them.
HELD_BATCHES = 16


class Outbox:
    def __init__(self, role: Role) -> None:
        self.shape = role.result.row
        self.rows: list[Any] = []
        self.named = [(output.rows, shape) for output, shape in role.outputs.values()]
        self.named_settled = [0] * len(self.named)
        # It follows the size of the rows, which is known only once some have been sent.
        self.batch_rows = 16
        self.checks_each_row = False

    def take(self, rows: Iterator[Any]) -> None:
        """Takes one record's rows. If that raises, none of them are kept."""
        settled, most = len(self.rows), HELD_BATCHES * self.batch_rows
        if self.checks_each_row:
            rows = self.checked(rows)
        try:
            self.rows.extend(islice(rows, most))
        except Exception:
            del self.rows[settled:]
            for (named, _), length in zip(self.named, self.named_settled, strict=True):
                del named[length:]
            raise
        if len(self.rows) >= self.batch_rows:
            if len(self.rows) - settled == most:
                self.take_many(rows)
            self.send()
        elif self.named:
            self.named_settled = [len(named) for named, _ in self.named]
            if max(self.named_settled) >= self.batch_rows:
                self.send()

    def take_many(self, rows: Iterator[Any]) -> None:
        try:
            while self.rows:
                self.send()
                self.rows.extend(islice(rows, self.batch_rows))
        except Exception as error:
            abort(explain(error))

    def checked(self, rows: Iterator[Any]) -> Iterator[Any]:
        """Slow, but it finds a wrong value while the job is still at the line that yields it."""
        for row in islice(rows, MAX_BATCH_ROWS):
            try:
                self.shape.write([row])
            except Exception as error:
                abort(explain(error, getattr(rows, "gi_frame", None)))
            yield row
        yield from rows

    def send(self) -> None:
        sent_rows, sent_bytes = 0, 0
        for index, (rows, shape) in enumerate([*self.named, (self.rows, self.shape)]):
            if rows:
                batch = to_batch(rows, shape)
                if rows is self.rows:
                    output.emit(batch)
                else:
                    output.emit_to(index, batch)
                sent_rows += len(rows)
                sent_bytes += sum(map(size_of, batch))
                rows.clear()
        self.named_settled = [0] * len(self.named)
        if sent_rows:
            fitting = 1 + BATCH_BYTES * sent_rows // (1 + sent_bytes)
            self.batch_rows = min(fitting, 2 * self.batch_rows, MAX_BATCH_ROWS)


def to_batch(rows: list[Any], shape: Shape) -> list[types.Column]:
    """The host answers a wrong value by replaying the batch, a record at a time."""
    try:
        return shape.write(rows)
    except Exception as error:
        abort(explain(error))


def size_of(column: types.Column) -> int:
    """An estimate, from a sample."""
    if not isinstance(column.values, types.Values_Strings):
        return 0
    strings = column.values.value
    stride = 1 + len(strings) // 64
    return stride * sum(map(len, strings[::stride]))


def abort(message: str) -> NoReturn:
    context.abort(message)
    raise AssertionError("the host does not return from that")
