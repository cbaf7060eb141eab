"""Turns a type annotation into columns, and values of that type into a batch and back."""

import reprlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat, starmap
from operator import itemgetter
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    NewType,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from wit_world.imports import types
from wit_world.imports.types import Kind

from mrwasm.annotations import DESCENDING

from .errors import Mistake, in_64_bits

KINDS = {str: Kind.TEXT, bytes: Kind.BYTES, int: Kind.INT, float: Kind.FLOAT, bool: Kind.BOOLEAN}


@dataclass
class Leaf:
    """One column."""

    name: str
    type: type
    is_nullable: bool = False
    is_descending: bool = False

    def leaves(self) -> list[Leaf]:
        return [self]

    def field(self) -> types.Field:
        return types.Field(self.name, KINDS[self.type], self.is_nullable)

    def read(self, columns: Iterator[types.Column], rows: int) -> Sequence[Any]:
        column = next(columns)
        values: Any = column.values.value
        if self.type is bytes:
            values = [text.encode("latin-1") for text in values]
        if column.nulls:
            return [None if null else it for it, null in zip(values, column.nulls, strict=True)]
        return list(values)

    def write(self, values: list[Any]) -> list[types.Column]:
        nulls = []
        if self.is_nullable and None in values:
            nulls = [value is None for value in values]
            values = [self.type() if value is None else value for value in values]
        try:
            return [types.Column(self.pack(values), nulls)]
        except (TypeError, OverflowError, UnicodeError) as error:
            failure = error
        for value in values:
            self.refuse(value)
        raise failure

    def pack(self, values: list[Any]) -> types.Values:
        """Checks all of the values at once, in C."""
        if self.type is str:
            return pack_strings(values)
        if self.type is bytes:
            return pack_strings(list(map(bytes.decode, values, repeat("latin-1"))))
        if self.type is int:
            return pack_ints(values)
        if self.type is float:
            return types.Values_Floats(array("d", values).tolist())
        if set(map(type, values)) != {bool}:
            raise TypeError
        return types.Values_Booleans(values)

    def refuse(self, value: object) -> None:
        """Raises if this is a value that the column cannot take."""
        column = f"the column {self.name}"
        if not isinstance(value, (int, float) if self.type is float else self.type):
            found = f"{type(value).__name__}: {reprlib.repr(value)}"
            raise TypeError(f"{column} takes {self.type.__name__}, not {found}")
        if self.type is int and isinstance(value, int):
            in_64_bits(value, column)
        if isinstance(value, str):
            value.encode()


@dataclass
class Tuple:
    """Several columns, or none."""

    parts: list[Shape]
    named_type: type | None = None

    def leaves(self) -> list[Leaf]:
        return [leaf for part in self.parts for leaf in part.leaves()]

    def read(self, columns: Iterator[types.Column], rows: int) -> Sequence[Any]:
        if not self.parts:
            return [None] * rows
        tuples = zip(*[part.read(columns, rows) for part in self.parts], strict=True)
        return list(starmap(self.named_type, tuples) if self.named_type else tuples)

    def write(self, values: list[Any]) -> list[types.Column]:
        if not self.parts:
            if wrong_values := [it for it in values if it is not None]:
                raise TypeError(f"expected None, as annotated, not {reprlib.repr(wrong_values[0])}")
            return []
        width = len(self.parts)
        if not has_only_tuples(values, width):
            wrong = next(it for it in values if not has_only_tuples([it], width))
            names = ", ".join(leaf.name for leaf in self.leaves())
            raise TypeError(f"expected a tuple of {width} for ({names}), not {reprlib.repr(wrong)}")
        if self.named_type:
            self.refuse_other_fields(set(map(type, values)))
        parts = enumerate(self.parts)
        return list(chain(*(it.write(list(map(itemgetter(at), values))) for at, it in parts)))

    def refuse_other_fields(self, found: set[type]) -> None:
        """Another named tuple's values would land under the wrong names."""
        wanted = getattr(self.named_type, "_fields", None)
        for other in found:
            if (fields := getattr(other, "_fields", wanted)) != wanted:
                raise TypeError(f"expected the fields {wanted}, not {other.__name__}'s {fields}")


Shape = Leaf | Tuple


def pack_strings(values: list[str]) -> types.Values:
    """Each element of a list costs more to hand over than to compute."""
    joined = "\0".join(values)
    joined.encode()  # It refuses lone surrogates.
    is_separable = joined.count("\0") == len(values) - 1
    return types.Values_Joined(joined) if is_separable else types.Values_Strings(values)


def pack_ints(values: list[int]) -> types.Values:
    if values.count(values[0]) == len(values):
        return types.Values_Repeated(types.Repeated(array("q", values[:1])[0], len(values)))
    return types.Values_Ints(array("q", values).tolist())


def has_only_tuples(values: list[Any], width: int) -> bool:
    try:
        return set(map(tuple.__len__, values)) == {width}
    except TypeError:
        return False


def unaliased(annotation: Any) -> Any:
    if isinstance(annotation, TypeAliasType):
        return unaliased(annotation.__value__)
    return unaliased(annotation.__supertype__) if isinstance(annotation, NewType) else annotation


def shape_of(annotation: Any, name: str) -> Shape:
    """Its columns are called `name`, unless they are a named tuple's fields."""
    annotation = unaliased(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        shape = shape_of(arguments[0], name)
        for leaf in shape.leaves():
            leaf.is_descending ^= DESCENDING in arguments[1:]
        return shape
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        shape = shape_of(next(it for it in arguments if it is not NoneType), name)
        if isinstance(shape, Leaf):
            shape.is_nullable = True
            return shape
    if origin is tuple and ... not in arguments:
        return Tuple([shape_of(part, name) for part in arguments])
    if isinstance(annotation, type) and hasattr(annotation, "_fields"):
        fields = get_type_hints(annotation, include_extras=True)
        if tuple(fields) != annotation._fields:
            raise Mistake(f"{annotation.__name__} needs types. Make it a typing.NamedTuple.")
        return Tuple([shape_of(part, field) for field, part in fields.items()], annotation)
    if annotation in (None, NoneType):
        return Tuple([])
    if annotation in KINDS:
        return Leaf(name, annotation)
    raise Mistake(
        f"{annotation} cannot be a {name}. Use str, bytes, int, float or bool, each also with "
        "`| None`, or a tuple or NamedTuple of them. Anything else can go as JSON in a str."
    )


def number_namesakes(shape: Shape) -> Shape:
    names = [leaf.name for leaf in shape.leaves()]
    for index, leaf in enumerate(shape.leaves()):
        if names.count(leaf.name) > 1:
            leaf.name += f"_{names[: index + 1].count(leaf.name)}"
    return shape


def fields_of(*shapes: Shape) -> list[types.Field]:
    return [leaf.field() for shape in shapes for leaf in shape.leaves()]
