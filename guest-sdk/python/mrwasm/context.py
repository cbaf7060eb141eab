"""What a job can ask of the host, or tell it, at any time."""

import operator
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeVar, overload

T = TypeVar("T", str, int, float, bool)

_FLAGS = {"true": True, "false": False}


class Origin(NamedTuple):
    file: str
    offset: int


class Host:
    """The interpreter replaces these. In a unit test, so can you."""

    def __init__(self) -> None:
        self.parameter: Callable[[str], str | None] = lambda _: None
        self.origin: Callable[[], Origin] = lambda: Origin("", 0)
        self.counters: Counter[str] = Counter()


host = Host()


@overload
def parameter(name: str) -> str: ...
@overload
def parameter(name: str, kind: type[T], default: T | None = None) -> T: ...
def parameter(name: str, kind: type = str, default: object = None) -> object:
    """The value of `-D name=value`, as a `str`, `int`, `float` or `bool`."""
    if not isinstance(kind, type):
        raise TypeError(f"expected a type and then a default, as in parameter({name!r}, int, 10)")
    text = host.parameter(name)
    if text is None:
        if default is None:
            raise LookupError(f"the parameter {name} is missing. Pass it as -D {name}=VALUE.")
        return default
    try:
        return _FLAGS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise ValueError(f"the parameter -D {name}={text} is not a valid {kind.__name__}") from None


def origin() -> Origin:
    """In a mapper, the record's file and byte offset. A file's first line is at 0."""
    return host.origin()


def count(name: str, amount: int = 1) -> None:
    """Adds to a counter, which the summary and the report show."""
    host.counters[name] += operator.index(amount)
