"""What a job can ask of the host, or tell it, at any time."""

import operator
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

T = TypeVar("T", str, int, float, bool)

_FLAGS = {"true": True, "false": False}
_REQUIRED: Any = object()


class Origin(NamedTuple):
    file: str
    offset: int


class Host:
    """The interpreter replaces these. In a unit test, so can you."""

    def __init__(self) -> None:
        self.parameter: Callable[[str], str | None] = lambda _: None
        self.origin: Callable[[], Origin] = lambda: Origin("", 0)
        self.emit: Callable[[Any, Any], None] = lambda output, row: output.rows.append(row)
        self.counters: Counter[str] = Counter()


host = Host()


@overload
def parameter(name: str) -> str: ...
@overload
def parameter(name: str, *, default: T) -> T: ...
@overload
def parameter(name: str, *, default: None) -> str | None: ...
@overload
def parameter(name: str, kind: type[T], default: T = ...) -> T: ...
@overload
def parameter(name: str, kind: type[T], default: None) -> T | None: ...
def parameter(name: str, kind: type | None = None, default: object = _REQUIRED) -> object:
    """The value of `-D name=value`, as a `str`, `int`, `float` or `bool`, like the default."""
    if kind is None:
        kind = type(default) if isinstance(default, int | float) else str
    if not isinstance(kind, type):
        raise TypeError(f"expected a type and then a default, as in parameter({name!r}, int, 10)")
    text = host.parameter(name)
    if text is None:
        if default is _REQUIRED:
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
