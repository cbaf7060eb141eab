"""Calls a role's method for each record or group that the host has."""

import inspect
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from types import MethodType
from typing import Any, NoReturn

from wit_world.imports import input as host_input
from wit_world.imports import types

from mrwasm import Step
from mrwasm.context import Origin, host

from .errors import explain, refuse_output
from .outbox import Outbox, Yielding
from .roles import Role
from .shapes import Shape, Tuple
from .signatures import Method

Generate = Callable[..., Yielding]


class Place:
    """Where in its batch a mapper is."""

    position = 0

    @cached_property
    def of_batch(self) -> host_input.Origin:
        return host_input.records_origin()

    def origin(self) -> Origin:
        return Origin(self.of_batch.file, self.of_batch.offsets[self.position])


def refuse_origin() -> NoReturn:
    raise RuntimeError("only a mapper's record has an origin")


def map_records(role: Role) -> None:
    arguments = Tuple(role.takes)
    with running(role) as (mapper, outbox):
        while batch := host_input.next_records():
            records = read(arguments, batch)
            place = Place()
            host.origin = place.origin
            outbox.checks_each_row = len(records) == 1
            for place.position, record in enumerate(records):
                try:
                    outbox.take(mapper(*record))
                except Exception as error:
                    host_input.reject(place.position, explain(error))
            host.origin = refuse_origin
            outbox.send()


class Groups:
    """The reducer's current batch."""

    def __init__(self, role: Role) -> None:
        self.key_shape, self.value_shape = role.takes
        self.position = 0

    def fetch(self) -> bool:
        if not (groups := host_input.next_groups()):
            return False
        self.keys = self.key_shape.read(iter(groups.keys), len(groups.ends))
        self.values = self.value_shape.read(iter(groups.values), groups.ends[-1])
        self.bounds, self.continues = [0, *groups.ends], groups.continues
        self.position = 0
        return True

    def goes_on(self) -> bool:
        return self.continues and self.position + 1 == len(self.keys)

    def values_here(self) -> Sequence[Any]:
        return self.values[self.bounds[self.position] : self.bounds[self.position + 1]]

    def all_values(self) -> Iterator[Any]:
        yield from self.values_here()
        while self.goes_on() and self.fetch():
            yield from self.values_here()


def reduce_groups(role: Role) -> None:
    groups = Groups(role)
    with running(role) as (reducer, outbox):
        while groups.fetch():
            while groups.position < len(groups.keys):
                outbox.checks_each_row = len(groups.keys) == 1
                reduce_group(groups, reducer, outbox)
                groups.position += 1
            outbox.send()


def reduce_group(groups: Groups, reducer: Generate, outbox: Outbox) -> None:
    values = groups.all_values() if groups.goes_on() else iter(groups.values_here())
    failure = None
    try:
        outbox.take(reducer(groups.keys[groups.position], values))
    except Exception as error:
        failure = explain(error)
    while groups.goes_on() and groups.fetch():
        pass
    if failure:
        host_input.reject(groups.position, failure)


def partition(role: Role, keys: list[types.Column], parts: int) -> list[int]:
    step = instance_for(role)
    numbers = [operator.index(role.method(step, key, parts)) for key in read(role.takes[0], keys)]
    for number in numbers:
        if not 0 <= number < parts:
            raise ValueError(f"a partitioner must return 0 to {parts - 1}, not {number}")
    return numbers


def read(shape: Shape, batch: list[types.Column]) -> Sequence[Any]:
    values: Any = batch[0].values.value
    return shape.read(iter(batch), len(values))


@contextmanager
def running(role: Role) -> Iterator[tuple[Generate, Outbox]]:
    """Runs the hooks around a task."""
    outbox = Outbox(role)
    host.emit = outbox.emit_to
    step = instance_for(role)
    outbox.send()
    yield as_generator(role.method, step), outbox
    if final := role.hook("final"):
        outbox.checks_each_row = True
        outbox.take(as_generator(final, step)())
    outbox.send()
    host.emit = refuse_output


def instance_for(role: Role) -> Step:
    step = role.instance or role.step()
    if not role.instance and (init := role.hook("init")):
        if inspect.isgeneratorfunction(init):
            raise TypeError(f"{init.__qualname__} cannot yield; {role.name}_final can")
        init(step)
    if not role.instance and role.is_independent:
        step.__class__ = type(role.step.__name__, (role.step,), {"__setattr__": refuse_state})
        role.instance = step
    return step


def refuse_state(_step: Step, name: str, _value: object) -> None:
    raise AttributeError(
        f"self.{name} would carry state from one call to the next. Set it first in mapper_init or "
        "reducer_init, without @read_only."
    )


def as_generator(method: Method, step: Step) -> Generate:
    bound = MethodType(method, step)
    if inspect.isgeneratorfunction(method):
        return bound

    def generate(*arguments: Any) -> Any:
        rows: Iterable[Any] | None = bound(*arguments)
        if isinstance(rows, str | bytes | tuple):
            raise TypeError(f"{method.__qualname__} must yield its rows, not return one")
        yield from () if rows is None else rows

    return generate
