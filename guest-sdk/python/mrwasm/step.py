"""What a job is made of."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from .context import host

Row = TypeVar("Row")
Method = TypeVar("Method", bound=Callable[..., object])


class Step:
    """One round of map, shuffle and reduce. A subclass has some of these methods:

    mapper(self, line)              yields pairs; after an earlier step it takes `key, value`
    combiner(self, key, values)     yields fewer pairs of the same types
    partitioner(self, key, parts)   returns the number of the key's part file
    reducer(self, key, values)      yields the step's result
    mapper_init, reducer_init       run before the first record or key
    mapper_final, reducer_final     run after the last, and can yield
    """

    name: ClassVar[str] = ""
    """For progress, errors and `--step`."""

    columns: ClassVar[Sequence[str]] = ()
    """The names of the result's columns."""

    fold: ClassVar[str | Sequence[str]] = ()
    """`sum`, `min`, `max` or `first`: one for all of the value's columns, or one for each."""

    sort: ClassVar[bool] = False
    """Sorts the pairs by key, as a fold or a reducer also does."""

    secondary_sort: ClassVar[bool] = False
    """With keys `(group, order)`, the reducer takes `group`, and values `(order, value)`."""


def reads(name: str) -> Callable[[Method], Method]:
    """Makes a method the mapper of the inputs that are given as `--input PATH#name`."""

    def mark(method: Method) -> Method:
        if hasattr(method, "input"):
            raise TypeError("a method reads one name. Give that name to all of its inputs.")
        vars(method)["input"] = name
        return method

    return mark


def read_only(init: Method) -> Method:
    """Promises that what this builds is then only read, so that it can run once on each thread."""
    vars(init)["is_read_only"] = True
    return init


class Output(Generic[Row]):
    """As a class attribute, an output beside the main one, in a folder of the attribute's name."""

    def __init__(self, row: type[Row] | Any) -> None:
        self.row = row
        self.rows: list[Row] = []
        """In a unit test, what was emitted."""

    def emit(self, row: Row) -> None:
        host.emit(self, row)
