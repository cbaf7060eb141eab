"""Reads what a method takes and yields from its annotations."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from mrwasm.annotations import KEYS_ONLY

from .errors import Mistake
from .shapes import Shape, Tuple, number_namesakes, shape_of, unaliased

Method = Callable[..., Any]


@dataclass
class Result:
    """What a method yields."""

    key: Shape
    value: Shape | None

    @property
    def parts(self) -> list[Shape]:
        return [self.key, self.value] if self.value else [self.key]

    @property
    def row(self) -> Shape:
        return Tuple(self.parts) if self.value else self.key


def hints_of(method: Method) -> dict[str, Any]:
    """One that is not needed can name what is imported only for a type checker."""
    hints = get_type_hints(method, include_extras=True, format=Format.FORWARDREF)
    return {name: unaliased(it) for name, it in hints.items()}


def result_of(method: Method) -> Result | None:
    """`None` if it has no return annotation."""
    annotation = hints_of(method).get("return")
    if annotation is None:
        return None
    has_keys_only = get_origin(annotation) is Annotated and KEYS_ONLY in get_args(annotation)
    row = item_of(get_args(annotation)[0] if has_keys_only else annotation, method)
    if has_keys_only or get_origin(row) is not tuple or len(get_args(row)) != 2:
        result = Result(shape_of(row, "key"), None)
    else:
        key, value = get_args(row)
        result = Result(shape_of(key, "key"), shape_of(value, "value"))
    number_namesakes(result.row)
    return result


def item_of(annotation: Any, method: Method) -> Any:
    if get_origin(annotation) not in (Iterator, Iterable, Generator, list) or not get_args(
        annotation
    ):
        raise needs_annotation(method)
    return unaliased(get_args(annotation)[0])


def needs_annotation(method: Method) -> Mistake:
    return Mistake(
        f"{method.__qualname__} must say what it yields, as in `-> Pairs[str, int]`, or "
        "`-> Rows[str]` for keys with no values."
    )


def argument_names(method: Method) -> list[str]:
    """Those after `self`."""
    parameters = inspect.signature(method, annotation_format=Format.FORWARDREF).parameters
    return list(parameters)[1:]


def arguments_of(method: Method) -> list[Any]:
    """The annotation of each, or `None`."""
    return list(map(hints_of(method).get, argument_names(method)))


def records_taken(method: Method, before: Result | None) -> list[Shape]:
    """A shape for each of a mapper's arguments."""
    annotations = arguments_of(method)
    given = before.parts if before else [shape_of(str, "line")]
    if annotations and all(annotations):
        return list(map(shape_of, annotations, argument_names(method)))
    if len(annotations) != len(given):
        wanted = "key, value" if len(given) == 2 else "row" if before else "line"
        raise Mistake(
            f"{method.__qualname__} must take (self, {wanted}), or give the type of each column "
            "that it takes from another job."
        )
    return given


def groups_taken(method: Method) -> Result:
    """What a role takes that has no mapper to go by."""
    annotations = arguments_of(method)
    if len(annotations) != 2 or not all(annotations):
        raise Mistake(f"with no mapper, both arguments of {method.__qualname__} need annotations.")
    key, second = annotations
    value = shape_of(get_args(second)[0], "value") if get_args(second) else None
    return Result(shape_of(key, "key"), value)
