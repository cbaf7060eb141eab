"""The component's exports. This module is imported while the interpreter is built."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.reducer import Pass
from wit_world.imports import context, plan, types

from mrwasm.context import host

from . import errors, stdlib, tasks
from .loader import load_steps

stdlib.keep()
errors.read_only_job_sources()
host.parameter = context.parameter
host.origin = tasks.refuse_origin
host.emit = errors.refuse_output
gc.collect()
gc.freeze()


@contextmanager
def call_from_host() -> Iterator[None]:
    try:
        yield
        for name, amount in host.counters.items():
            context.count(str(name), errors.in_64_bits(amount, f"the counter {name}"))
        host.counters.clear()
    except BaseException as error:
        raise Err(errors.explain(error)) from None
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


class Descriptor(exports.Descriptor):
    def describe(self) -> list[plan.Step]:
        with call_from_host():
            return [step.describe() for step in load_steps()]


class Mapper(exports.Mapper):
    def run(self, step: int, mapper: int) -> None:
        with call_from_host():
            tasks.map_records(load_steps()[step].mappers[mapper])


class Reducer(exports.Reducer):
    def run(self, step: int, pass_: Pass) -> None:
        with call_from_host():
            loaded = load_steps()[step]
            role = loaded.combiner if pass_ == Pass.COMBINE else loaded.reducer
            assert role, "it was described"
            tasks.reduce_groups(role)


class Partitioner(exports.Partitioner):
    def partition(self, step: int, keys: list[types.Column], partitions: int) -> list[int]:
        with call_from_host():
            role = load_steps()[step].partitioner
            assert role, "it was described"
            return tasks.partition(role, keys, partitions)
