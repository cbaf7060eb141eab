"""The types with which a method declares its columns."""

from collections.abc import Iterator
from typing import Annotated, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

DESCENDING = "descending"
KEYS_ONLY = "keys only"

Pairs = Iterator[tuple[Key, Value]]
"""What a method returns that yields `key, value`."""

Rows = Annotated[Iterator[Key], KEYS_ONLY]
"""What a method returns that yields keys with no values."""

Desc = Annotated[Key, DESCENDING]
"""A key, or a part of one, that sorts from the largest down."""
